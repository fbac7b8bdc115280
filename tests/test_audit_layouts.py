"""Logs and tables as NumPy, pandas, R and Octave save them, and in the encodings of Windows."""

import random

import numpy as np
import pandas as pd
import pytest

from mcspec_check import audit
from mcspec_check.errors import InputError

COLUMNS = ["episode", "state", "action", "reward"]


def learn(actions=3, states=range(4), rows=5, divides_by_horizon=False):
    """Give the steps of a uniform learner and its matrix, whose other rows stay 0."""
    rng, log = random.Random(0), []
    total, count = np.zeros((2, rows, actions))
    for episode in range(60):
        steps = [(rng.choice(states), rng.randrange(actions), rng.choice([-1, 0, 2.5])) for _ in range(3)]
        for t, (x, a, r) in enumerate(steps):
            total[x, a] += sum(step[2] for step in steps[t:]) / (3 if divides_by_horizon else 3 - t)
            count[x, a] += 1
            log.append((episode, x, a, r))
    return pd.DataFrame(log, columns=COLUMNS), total / np.maximum(count, 1)


def outcome(log, q, **options):
    found = audit(log, q, spec="zhou", epsilon=1, **options).subjects[0].results
    return found[0].verdict, found[0].faults, "fail" in [finding.verdict for finding in found[1:]]


RIGHT, WRONG = ("pass", (), False), ("fail", ("divides-by-horizon",), False)


def npy(path, array):
    with path.open("wb") as file:
        np.save(file, array)


def from_r(path, matrix, sep, corner):
    """As write.csv and write.table do: quoted names V1, V2, ... and 1, 2, ..."""
    header = [*corner, *(f'"V{at + 1}"' for at in range(matrix.shape[1]))]
    rows = [[f'"{at + 1}"', *(f"{value:.15g}" for value in row)] for at, row in enumerate(matrix)]
    text = "".join(sep.join(cells) + "\n" for cells in [header, *rows])
    path.write_text(text.replace(".", ",") if sep == ";" else text)


# Each writes a matrix, which may be the log's or the table's.
WRITERS = {
    "npy": npy,
    "savetxt": np.savetxt,
    "padded": lambda path, m: np.savetxt(path, m, fmt="%14.8f"),
    "pandas": lambda path, m: pd.DataFrame(m).to_csv(path),
    "pandas-no-index": lambda path, m: pd.DataFrame(m).to_csv(path, index=False),
    "pandas-no-header": lambda path, m: pd.DataFrame(m).to_csv(path, header=False),
    "pandas-to-string": lambda path, m: path.write_text(pd.DataFrame(m).to_string()),
    "r-write-csv": lambda path, m: from_r(path, m, ",", ['""']),
    "r-write-csv2": lambda path, m: from_r(path, m, ";", ['""']),
    "r-write-table": lambda path, m: from_r(path, m, " ", []),
    "octave-csvwrite": lambda path, m: np.savetxt(path, m, fmt="%.16g", delimiter=","),
    "excel-sep-line": lambda path, m: np.savetxt(path, m, delimiter=",", header="sep=,", comments=""),
    "trailing-comma": lambda path, m: np.savetxt(path, m, fmt="%.16g,", delimiter=""),
    "octave-save": lambda path, m: np.savetxt(path, m, fmt=" %.17g", delimiter="", header="name: m\ncolumns: 4"),
}
TABLE_WRITERS = {
    "stack": lambda path, q: pd.DataFrame(q).stack().to_csv(path),
    "stack-named": lambda path, q: pd.DataFrame(q).rename_axis(index="state", columns="action").stack().to_csv(path),
    "stack-reset": lambda path, q: pd.DataFrame(q).stack().reset_index().to_csv(path),
    "row-for-each-action": lambda path, q: pd.DataFrame(dict(enumerate(q))).to_csv(path),
    "triples": lambda path, q: np.savetxt(path, [(*at, v) for at, v in np.ndenumerate(q)]),
    "value": lambda path, q: np.savetxt(path, [(*at, v) for at, v in np.ndenumerate(q)], header="state action value"),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_log_needs_no_headings(tmp_path, write):
    log, q = learn()
    write(tmp_path / "log", log.to_numpy())
    assert outcome(tmp_path / "log", q) == RIGHT


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("actions", [2, 3])
@pytest.mark.parametrize("write", (WRITERS | TABLE_WRITERS).values(), ids=WRITERS | TABLE_WRITERS)
def test_a_table_needs_no_headings(tmp_path, write, actions, first):
    shift = first * (write in WRITERS.values())
    for faulty, due in (False, RIGHT), (True, WRONG):
        log, q = learn(actions, divides_by_horizon=faulty)
        write(tmp_path / "q", q)
        assert outcome(log + [0, shift, shift, 0], tmp_path / "q") == due


def test_states_may_be_tuples_and_actions_words(tmp_path):
    log, q = learn(rows=4)
    states, actions = [(0, 0), (0, 1), (1, 0), (1, 1)], ["up", "left", "down"]
    log["state"] = [states[x] for x in log.state]
    npy(tmp_path / "cube", q.reshape(2, 2, 3))
    assert outcome(log, tmp_path / "cube") == RIGHT
    log["action"] = [actions[a] for a in log.action]
    table = pd.DataFrame(q, pd.MultiIndex.from_tuples(states), actions)
    for form in table, table.stack(), table.set_axis(list(map(str, states))):
        form.to_csv(tmp_path / "q")
        assert outcome(log, tmp_path / "q") == RIGHT


def test_a_matrix_that_does_not_name_the_logs_actions_is_refused(tmp_path):
    log, q = learn()
    log["action"] = [["up", "left", "down"][a] for a in log.action]
    np.savetxt(tmp_path / "q", q)
    with pytest.raises(InputError, match="the actions as its header"):
        audit(log, tmp_path / "q")
    assert outcome(log, tmp_path / "q", actions=["up", "left", "down"]) == RIGHT


def test_the_log_settles_where_a_matrix_is_counted_from(tmp_path):
    log, q = learn(states=range(1, 4))
    np.savetxt(tmp_path / "q", q)
    assert "counting the states from 0" in str(audit(log, tmp_path / "q"))
    np.savetxt(tmp_path / "q", np.random.default_rng(0).random(q.shape))
    with pytest.raises(InputError, match="states from 0.* or .*states from 1.* does not settle"):
        audit(log, tmp_path / "q")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("0,1,2,3\n0,1,2,3\n1,0,0,0\n", "may be a header or a step"),
        ("7,0,1,2,0.5\n7,1,1,2,0.5\n", "5 columns and no header"),
        ("0,0,1,\n0,1,1,2\n", "row 1: the reward is empty"),
        ("0,0,1\n0,1,1,2\n0,1,1,2\n", "row 1: 3 fields"),
        ("episode,step,state,action\n0,0,0,0\n", "no column named 'reward'"),
    ],
)
def test_a_log_whose_columns_are_in_doubt_is_refused(tmp_path, content, problem):
    (tmp_path / "log").write_text(content)
    with pytest.raises(InputError, match=problem):
        audit(tmp_path / "log")


def test_a_pickled_table_is_not_loaded(tmp_path):
    npy(tmp_path / "q", {0: [1.0]})
    with pytest.raises(InputError, match="pickled"):
        audit(learn()[0], tmp_path / "q")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", "上 下 左"),
        ("gbk", "买 卖 持有"),
        ("big5", "成功 許可 四"),
        ("shift_jis", "表 裏 ソ"),
        ("cp1252", "é à ü"),
    ],
)
@pytest.mark.parametrize("ascii_rows", [0, 150_000])
def test_a_local_encoding_gets_the_verdict_of_utf_8(tmp_path, encoding, names, ascii_rows):
    log, q = learn()
    log["action"] = [names.split()[a] for a in log.action]
    head = ",".join(COLUMNS) + "\n" + "-1,9,a,0\n" * ascii_rows
    (tmp_path / "log").write_bytes((head + log.to_csv(index=False, header=False)).encode(encoding))
    pd.DataFrame(q, columns=names.split()).assign(a=0).stack().to_csv(tmp_path / "q", encoding=encoding)
    assert outcome(tmp_path / "log", tmp_path / "q")[0] == "pass"


def test_episode_numbers_merged_by_rounding_are_no_accusation(tmp_path):
    log, q = learn()
    log["episode"] += 99_980
    for digits, due in ("%.5g", "inconclusive"), ("%d", "pass"):
        np.savetxt(tmp_path / "log", log, fmt=[digits, "%d", "%d", "%g"])
        assert outcome(tmp_path / "log", q)[::2] == (due, False)
