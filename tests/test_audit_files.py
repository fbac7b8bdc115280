"""Logs and tables as programs and people save them."""

import enum
import gzip
import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mcspec_check import audit
from mcspec_check.errors import InputError

HEAD = "episode,state,action,reward\n"
LOG = HEAD + "1,健康,浇水,1.5\n1,缺水,不浇水,-1\n2,缺水,浇水,2\n"
Q = {"健康": {"浇水": 0.25}, "缺水": {"不浇水": -1, "浇水": 2}}
TABLE = "state,action,q\n健康,浇水,0.25\n缺水,不浇水,-1\n缺水,浇水,2\n"


@pytest.fixture
def file(tmp_path):
    def write(content, name="log.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def matches(log, q, **options):
    return audit(log, q, **options).subjects[0].results[0].verdict == "pass"


def frame(text):
    return pd.read_csv(io.StringIO(text))


FORMS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "excel": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel-unicode": lambda text: text.replace(",", "\t").encode("utf-16"),
    "excel-chinese": lambda text: text.encode("gbk"),
    "old-mac": lambda text: text.replace("\n", "\r"),
    "title-and-empty-rows": lambda text: "My run\n\n" + text.replace("\n", "\n,,\n\n"),
    "spaces-and-case": lambda text: text.replace(",", " , ").upper(),
    "no-last-newline": str.strip,
    "pandas-index-reordered": lambda text: frame(text).iloc[:, ::-1].assign(note="a, b").to_csv(),
    "r-write-csv2": lambda text: frame(text).to_csv(sep=";", decimal=",", quoting=2),
    "parquet": lambda text: frame(text).astype({"state": "category"}).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_form_reads_as_the_clean_file_does(file, form):
    assert matches(file(form(LOG)), Q)
    assert matches(file(LOG), file(form(TABLE), "q.csv"))


def test_windows_1252_and_gzip(file):
    log = HEAD + "0,séché,arroser,1\n1,noyé,arroser,2\n"
    q = {"séché": {"arroser": 1}, "noyé": {"arroser": 2}}
    assert matches(file(log.encode("cp1252")), q)
    assert matches(file(gzip.compress(log.encode()), "log.csv.gz"), q)


def test_columns_in_memory():
    log = frame(LOG)
    for columns in (log, log.to_dict("list"), log.to_records(index=False), pa.table(log)):
        assert matches(columns, frame(TABLE))
    assert matches(log, frame(TABLE).pivot(index="state", columns="action", values="q"))
    grid = {"episode": np.arange(2), "state": np.array([[0, 1], [1, 0]]), "action": [0, 0], "reward": np.array([3, 4])}
    assert matches(grid, np.array([[[0], [3]], [[4], [0]]]))


@pytest.mark.parametrize(
    ("logged", "tabled"),
    [
        ("1", "1.0"),
        ("100000", "1e+05"),
        ("(12, 3, False)", "(12,3,False)"),
        ("(12, 3, False)", "[12 3 0]"),
        ("(np.int64(12), 3, np.False_)", "c(12, 3, FALSE)"),
        ("((1, 2), 'key')", "1 2 key"),
        ("Healthy", "healthy"),
        ("0.5", "0.50"),
        ("NA", "NA"),
    ],
)
def test_labels_match_however_they_are_printed(file, logged, tabled):
    log = file(f'{HEAD}0,"{logged}",0,1\n1,other,0,2\n')
    assert matches(log, file(f'state,action,q\n"{tabled}",0.0,1\nother,0.0,2\n', "q.csv"))


@pytest.mark.parametrize("states", [("a", "A"), ("01", "1"), ("1.1", "1.10"), ("((1,2),())", "((1,),(2,))")])
def test_labels_that_differ_stay_apart(file, states):
    log = file(HEAD + "".join(f'{i},"{x}",0,{i + 1}\n' for i, x in enumerate(states)))
    assert matches(log, file("state,action,q\n" + "".join(f'"{x}",0,{i + 1}\n' for i, x in enumerate(states)), "q.csv"))


def test_a_label_typed_in_two_ways_is_no_accusation():
    found = audit([[("dry", 0, 1)], [("Dry", 0, 2)]], {"dry": [1.5]}).subjects[0].results[0]
    assert found.verdict == "inconclusive" and "'dry' and 'Dry'" in found.message


def test_an_episode_may_span_many_blocks(file):
    log = file(HEAD + "first,a,0,1\n" * 300_000 + "second,b,0,2\n" * 100_000)
    assert matches(log, {"a": [1], "b": [2]})


def test_a_cell_of_several_lines_may_span_two_blocks(file):
    log = file("note," + HEAD + ('"' + "words\n" * 50 + '",0,a,0,1\n') * 8000)
    assert audit(log).subjects[0].bindings["log"].startswith("steps: 8,000,")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "is empty"),
        (HEAD, "has no steps"),
        ("episode,state,reward\n0,a,1\n", "no column named 'action'"),
        ("episode,state,action,reward,Reward\n0,a,0,1,1\n", "more than one column named 'reward'"),
        (HEAD + "0,a,0,1\n\n0,a,0,x\n", "row 4: the reward 'x'"),
        (HEAD + "0,a,0,nan\n", "row 2: the reward 'nan'"),
        (HEAD + "0,a,0,1e300\n", "row 2: .* beyond the limit"),
        (HEAD + '0,a,0,"1,234"\n', "row 2: .* thousands"),
        (HEAD + "0,a,0,\n", "row 2: the reward is empty"),
        (HEAD + "0,a,0,1\n0,,0,1\n", "row 3: the state is empty"),
        (HEAD + "0,a,0,1\n,a,0,1\n", "row 3: the episode is empty"),
        (HEAD + "0,a,0,1\n0,a", "row 3: 2 fields"),
        (HEAD + "0,(1, 2),0,1\n", "row 2: 5 fields .* quote"),
        (HEAD + "0,a,0,1\n1,a,0,1\n0,a,0,1\n", "row 4: episode 0 .* interleaved"),
        (HEAD + "x,a,0,1\ny,a,0,1\nx,a,0,1\n", "row 4: .* interleaved"),
        (HEAD.strip() + ',note\n0,a,0,1,"open\n0,a,0,1,\n', "row 2: a quote is not closed"),
        (HEAD + "0,a,0,1\n" * 200_000 + "0,a,0,?\n", "row 200002"),
        (HEAD + "0," + "a" * 3_000_000 + ",0,1\n", "longer than"),
        (HEAD + "".join(f"0,a,{a},1\n" for a in range(10_001)), "past the limit"),
        (b"PK\3\4\0\0\0\0\1\2\3", "not CSV"),
        (b"PAR1 cut short", "cannot read"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_log_is_refused_by_row_or_column(file, content, problem):
    with pytest.raises(InputError, match=problem):
        audit(file(content))


@pytest.mark.parametrize(
    ("rows", "problem"),
    [("健康,浇水,high\n", "row 5: the q 'high'"), ("健康,浇水,9\n", "row 5: .* another value in row 2")],
)
def test_a_bad_table_is_refused_by_row(file, rows, problem):
    with pytest.raises(InputError, match=problem):
        audit(file(LOG), file(TABLE + rows, "q.csv"))


@pytest.mark.parametrize("log", [[], 5, [[(0, 0)]], {"episode": [0], "state": [0], "action": [0], "reward": []}])
def test_a_bad_log_in_memory_is_refused(log):
    with pytest.raises(InputError):
        audit(log)


@pytest.mark.parametrize("kept", [float, np.float32])
def test_a_rounded_table_that_is_printed_in_full_is_still_rounded(file, kept):
    log = file("episode,state,action,reward\n0,0,0,1\n0,1,0,0\n0,2,0,0\n", "log.csv")
    q = file(f"state,action,q\n0,0,{float(kept(0.3333)):.18e}\n", "q.csv")
    assert matches(log, q)


class Move(enum.Enum):
    LEFT = "left"


class Square:
    def __init__(self, x):
        self.x = x

    def __eq__(self, other):
        return self.x == other.x

    def __hash__(self):
        return hash(self.x)


def test_keys_may_be_enums_and_objects_that_are_equal():
    log = [[(Square(0), Move.LEFT, 1)], [(Square(1), Move.LEFT, 2)], [(Square(0), Move.LEFT, 3)]]
    assert matches(log, {Square(0): {Move.LEFT: 2}, Square(1): {Move.LEFT: 2}})
    assert not matches(log, {(Square(0), Move.LEFT): 3, (Square(1), Move.LEFT): 2}, spec="zhou")


def test_redirected_output_is_utf_8_under_any_code_page(file):
    command = [sys.executable, "-m", "mcspec_check", "audit", file(LOG), "--q", file(TABLE, "q.csv")]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert "浇水" in done.stdout.decode("utf-8")
