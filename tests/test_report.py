"""What a report says in a terminal, as JSON, on a sheet, on a page and to Gradescope."""

import csv
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from mcspec_check import Report
from mcspec_check.errors import InputError
from mcspec_check.faults import FAULTS
from mcspec_check.findings import Finding, Kind, LearnerReport, Part, SourceLine, SubjectReport, Verdict

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
ALGORITHM = "every-visit control with mean returns"
DIVIDES = SourceLine("ann/mc.py", 21, "\tR = sum(r[t:]) / T", before=("for t in range(T):",), after=("\tif R <b:",))
RIGHT_TABLE = Finding("table-matches-replay", Verdict.PASS, part=Part.TABLE, learner="train")
RIGHT_POLICY = Finding("actions-favour-the-best", Verdict.PASS, part=Part.POLICY, learner="train")
NAMED = replace(
    RIGHT_TABLE,
    verdict=Verdict.FAIL,
    cites=("16.52",),
    message="its table is not the one that its episodes give",
    faults=("divides-by-horizon",),
    lines=(DIVIDES, SourceLine("ann/world.py", 4, "T = 2")),
    counterexample={
        "episodes": [[["健康", "浇水", -1], [[3, True], "不浇水", 1.0]]],
        "pair": [[3, True], "不浇水"],
        "expected": "1",
        "working": "1/(2-1)",
        "observed": "0.5",
    },
)
UNNAMED = Finding(
    "table-matches-replay",
    Verdict.FAIL,
    message="a value is not the mean of its returns",
    counterexample={"episodes": [[["dry", None, 2]]], "pair": ["dry"], "expected": "2", "observed": "3"},
    lines=(SourceLine("bo/mc.ipynb", 2, "V[s] = G + 1", cell=5),),
    part=Part.PREDICTION,
    learner="predict",
)
UNDECIDED = replace(RIGHT_POLICY, verdict=Verdict.INCONCLUSIVE, message="too few steps", advice="train for longer")

ANN = SubjectReport(
    "ann/mc.py",
    ALGORITHM,
    [NAMED, RIGHT_POLICY],
    bindings={"train": "train(env, episodes)"},
    again="mcspec check ann/mc.py --seed 1",
    learners=[LearnerReport("train", 7, Kind.CONTROL, Verdict.FAIL, ALGORITHM)],
)
BO = SubjectReport("bo/mc.ipynb", ALGORITHM, [replace(NAMED, lines=()), UNNAMED, UNDECIDED])
CY = SubjectReport(
    "cy/mc.py",
    ALGORITHM,
    [RIGHT_TABLE, RIGHT_POLICY],
    bindings=ANN.bindings,
    laws_not_run=22,
    learners=[
        LearnerReport("train", 7, Kind.CONTROL, Verdict.PASS, ALGORITHM),
        LearnerReport("td", 40, Kind.OTHER, None, "Sarsa"),
    ],
    assumes=["pays-at-the-end"],
    unseen=["which visits it counts, as no pair repeated"],
)
DI = SubjectReport("=di.py", results=[Finding("loads", Verdict.ERROR, message="<script>\x1b[2J\nPASS  di.py")])
CLASS = Report([ANN, BO, CY, DI])


def verdict_lines(text):
    return re.findall(r"(?m)^(?:PASS|FAIL|ERROR|INCONCLUSIVE)\b", text)


def test_a_failure_says_what_is_wrong_then_where_then_an_example():
    assert repr(Report([ANN])).splitlines() == [
        f"FAIL  ann/mc.py  Q is wrong: {FAULTS['divides-by-horizon']} (divides-by-horizon, 16.52)",
        "  line 21   R = sum(r[t:]) / T",
        "  or world.py, line 4  T = 2",
        "  episode   (健康, 浇水) -(-1)-> ((3, True), 不浇水) -1-> end",
        "  Q((3, True), 不浇水)  expected 1 = 1/(2-1)    got 0.5",
        f"  learner   train (line 7): {ALGORITHM}; wrong",
        "  again     mcspec check ann/mc.py --seed 1",
    ]


def test_a_pass_says_what_was_found_assumed_and_not_judged():
    assert repr(Report([CY])).splitlines() == [
        f"PASS  cy/mc.py  {ALGORITHM}; this run could not show which visits it counts, as no pair repeated",
        f"  learner   train (line 7): {ALGORITHM}; right",
        "  learner   td (line 40): Sarsa; another algorithm, not judged",
        "  assumes   its world pays a reward only at the last step of an episode (pays-at-the-end)",
    ]


def test_only_verdicts_start_with_a_verdict():
    assert verdict_lines(repr(Report([DI]))) == ["ERROR"]
    assert verdict_lines(repr(Report([BO]))) == ["FAIL", "FAIL"]
    assert verdict_lines(repr(CLASS)) == ["FAIL", "FAIL", "PASS", "ERROR"]
    assert "\x1b" not in repr(CLASS)


def test_a_named_fault_hides_no_other():
    alone, row = repr(Report([BO])), repr(CLASS).splitlines()[1]
    assert "V is wrong: a value is not the mean" in alone and "V(dry)" in alone and "train for longer" in alone
    assert "divides-by-horizon; V is wrong: a value is not the mean of its returns (cell 5, line 2)" in row


def test_one_mistake_in_a_helper_is_told_once():
    laws = [Finding(law, Verdict.FAIL, message=law, part=Part.HELPERS, learner="mean") for law in "abc"]
    assert verdict_lines(repr(Report([SubjectReport("mc.py", results=laws)]))) == ["FAIL"]


def test_verbose_adds_the_laws_and_bindings(capsys):
    CLASS.show(verbose=True)
    shown = capsys.readouterr().out
    assert "table-matches-replay of train: pass" in shown and "train(env, episodes)" in shown and "22 not run" in shown


def test_json_has_the_released_fields_and_the_new():
    ann, bo, cy, _ = json.loads(json.dumps(CLASS.as_json()))["subjects"]
    assert {
        *["target", "verdict", "faults", "results", "convention", "bindings", "remarks", "laws_not_run", "again"]
    } <= {*ann}
    assert {*["law", "verdict", "cites", "message", "faults", "flags", "counterexample"]} <= {*ann["results"][0]}
    assert ann["results"][0]["lines"][0] == {"file": "ann/mc.py", "line": 21, "text": "R = sum(r[t:]) / T"}
    assert bo["results"][1]["lines"] == [{"file": "bo/mc.ipynb", "line": 2, "text": "V[s] = G + 1", "cell": 5}]
    assert cy["learners"][1] == {"name": "td", "line": 40, "kind": "other", "verdict": None}
    assert cy["assumes"] == ["pays-at-the-end"]


def test_the_sheet_has_a_verdict_and_a_line_for_each_part(tmp_path):
    CLASS.write_csv(tmp_path / "grades.csv")
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        ann, bo, cy, di = csv.DictReader(file)
    assert list(ann)[:7] == ["target", "verdict", "faults", "laws_passed", "laws_run", "summary", "again"]
    assert [bo[part] for part in Part] == ["fail", "fail", "inconclusive", ""]
    assert [cy[part] for part in Part] == ["", "pass", "pass", ""]
    assert ann["table_line"] == "line 21: R = sum(r[t:]) / T"
    assert bo["prediction_line"] == "cell 5, line 2: V[s] = G + 1"
    assert "pays-at-the-end" in cy["summary"] and di["target"] == "'=di.py"


def test_the_page_counts_mistakes_first_and_shows_lines_in_context(tmp_path):
    CLASS.write_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    counts = re.findall(r"<b>(\d)</b> of 4</td><td>(.*?)<", page[: page.index("<details")])
    assert counts == [("2", "divides-by-horizon"), ("1", "no name")]
    assert "  20  for t in range(T):\n<mark>  21      R = sum(r[t:]) / T</mark>\n  22      if R &lt;b:" in page
    assert "<script" not in page and "&lt;script&gt;" in page


def gradescope(subject, folder):
    """Its results, held to what Gradescope's specification requires."""
    Report([subject]).write_gradescope(folder / "results.json")
    results = json.loads((folder / "results.json").read_text(encoding="ascii"))
    assert {*results} <= {"score", "output", "output_format", "extra_data", "tests"}
    assert results["output_format"] == "text"
    assert results["score"] == sum(test.get("score", 0) for test in results["tests"])
    for test in results["tests"]:
        assert {*test} <= {"name", "score", "max_score", "status", "output", "tags"} and test["output"]
    return results


def marks(results):
    return [(test["name"], test.get("score"), test.get("max_score"), test.get("status")) for test in results["tests"]]


def test_gradescope_gives_each_part_one_mark_and_its_reason(tmp_path):
    results = gradescope(ANN, tmp_path)
    assert marks(results) == [("table", 0, 1, "failed"), ("policy", 1, 1, "passed")]
    assert "line 21" in results["tests"][0]["output"] and not results["extra_data"]["needs_review"]


@pytest.mark.parametrize("subject, name", [(BO, "policy"), (DI, "submission"), (SubjectReport("x.py"), "submission")])
def test_gradescope_leaves_what_was_not_judged_to_a_person(tmp_path, subject, name):
    results = gradescope(subject, tmp_path)
    assert marks(results)[-1] == (f"{name}: needs review", None, None, None)
    assert results["output"].startswith("NEEDS REVIEW") and results["extra_data"]["needs_review"]


def test_gradescope_takes_one_submission(tmp_path, mcspec):
    with pytest.raises(InputError, match="one submission"):
        CLASS.write_gradescope(tmp_path / "results.json")
    done = mcspec("check", "a.py", "b.py", "--gradescope", "results.json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and "one submission" in done.stderr
    assert not list(tmp_path.iterdir())


def test_two_outputs_cannot_share_a_file(tmp_path, mcspec):
    done = mcspec("check", "a.py", "--csv", "out", "--html", tmp_path / "out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and "would overwrite" in done.stderr


def test_a_sheet_that_is_held_open_loses_nothing_else(tmp_path):
    held_open = """
import pathlib, mcspec_check.cli
replace = pathlib.Path.replace
def as_on_windows(self, target):
    if target.suffix == ".csv":
        raise PermissionError(13, "Access is denied")
    return replace(self, target)
pathlib.Path.replace = as_on_windows
mcspec_check.cli.main()
"""
    (tmp_path / "grades.csv").write_text("last week's")
    words = "check", EXAMPLES / "by_episode.py", "--seed=1", "--csv=grades.csv", "--html=a.html", "--gradescope=a.json"
    done = subprocess.run([sys.executable, "-c", held_open, *words], cwd=tmp_path, capture_output=True)
    assert done.returncode == 2 and done.stdout.startswith(b"FAIL") and done.stderr.count(b"\n") == 1
    assert b"grades.csv: close it" in done.stderr and (tmp_path / "grades.csv").read_text() == "last week's"
    assert {path.name for path in tmp_path.iterdir()} == {"grades.csv", "a.html", "a.json"}
    assert "count-by-episode" in (tmp_path / "a.json").read_text()


def test_the_api_prints_in_a_narrow_encoding():
    code = """
from mcspec_check import Report
from mcspec_check.findings import SubjectReport
report = Report([SubjectReport("mc.py", remarks=["\\u03b5 fell in \\u74dc caf\\xe9"])])
report.show()
print(report)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, done.stdout.count(b"epsilon fell in \\u74dc caf\xe9")) == (0, 2)
