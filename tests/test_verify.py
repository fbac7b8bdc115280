"""`mcspec verify`, and the decorator that makes pytest tests of the laws."""

import subprocess
import sys
from pathlib import Path

from mcspec import means, policy
from mcspec_check.catalogue import entries
from mcspec_check.verifying import checks
from mcspec_laws.index import FILES, laws

ROOT = Path(__file__).parents[1]

USERS_TESTS = """
from mcspec_check import parametrize_with_laws

def returns(rewards):
    return [sum(rewards[t:]) / len(rewards) for t in range(len(rewards))]

@parametrize_with_laws("right.py:returns", spec="sutton-barto")
def test_right(law):
    law()

@parametrize_with_laws(returns, laws=["returns-are-suffix-averages"])
def test_wrong(law):
    assert law

@parametrize_with_laws("absent.py")
def test_absent(law):
    law()
"""
RIGHT = """
def returns(rewards, gamma):
    return [sum(gamma**k * r for k, r in enumerate(rewards[t:])) for t in range(len(rewards))]
"""


def test_verify_runs_every_law_proof_and_witness_and_leaves_nothing(mcspec, tmp_path):
    done = mcspec("verify", "--json", cwd=tmp_path)
    (subject,) = done.json["subjects"]
    assert (done.returncode, subject["verdict"]) == (0, "pass")
    runnable = {id for id, entry in entries().items() if entry.kind in ("law", "proof", "erratum", "caveat")}
    assert {result["law"] for result in subject["results"]} == runnable - {
        "subject-can-be-judged",
        "returns-its-greedy-policy",
    }
    assert not list(tmp_path.iterdir())


def test_a_changed_reference_fails_a_law_a_proof_and_a_witness(monkeypatch):
    monkeypatch.setattr(policy, "explores", policy.explores_as_printed)
    monkeypatch.setattr(means, "ratio", lambda total, count: total / (count - 1))
    found = checks(seed=0)
    for id in ("argmax-area", "argmax-frequency", "mean-is-sum-over-count", "proof-draw-gives-probabilities", "E1"):
        assert [finding.verdict for finding in found[id]()] == ["fail"], id


def test_the_decorator_gives_one_test_for_each_law_that_applies(tmp_path):
    (tmp_path / "homework").mkdir()  # pytest runs in the folder above
    (tmp_path / "homework" / "test_mine.py").write_text(USERS_TESTS)
    (tmp_path / "homework" / "right.py").write_text(RIGHT)
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "-v"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert "test_right[returns-are-discounted-sums] PASSED" in said
    assert "test_wrong[returns-are-suffix-averages] FAILED" in said and "divides-by-horizon" in said
    assert "no such file" in said and "2 failed, 2 passed" in said


def run_pytest(*words):
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "properties", "-q", *words]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout


def test_the_hypothesis_marker_selects_just_the_indexed_laws():
    listed = {line for line in run_pytest("-m", "hypothesis", "--collect-only").splitlines() if "::" in line}
    assert listed == {f"properties/mcspec_laws/{law.file}.py::{law.function}" for law in laws()}
    assert len({law.id for law in laws()}) == len(listed)


def test_hypothesis_options_reach_a_law_chosen_by_its_id():
    options = "--hypothesis-seed=1", "--hypothesis-profile=thorough", "--hypothesis-show-statistics"
    said = run_pytest("-k", "incremental-steps-toward-return", *options)
    assert "max_examples=2000" in said and "1 passed" in said


def test_the_laws_import_nothing_of_the_oracle():
    modules = ", ".join(f"mcspec_laws.{name}" for name in (*FILES, "subject", "errata", "proofs", "algebra"))
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "hypothesis" in loaded and "mcspec_check" not in loaded
