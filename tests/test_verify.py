"""`mcspec verify`, and the decorator that makes pytest tests of the laws."""

import subprocess
import sys

from mcspec import means, policy
from mcspec_check.catalogue import entries
from mcspec_check.verifying import checks

USERS_TESTS = """
from mcspec_check import parametrize_with_laws

def returns(rewards):
    return [sum(rewards[t:]) / len(rewards) for t in range(len(rewards))]

@parametrize_with_laws("right.py", spec="sutton-barto")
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
    assert {result["law"] for result in subject["results"]} == runnable - {"subject-can-be-judged", "returns-its-greedy-policy"}
    assert not list(tmp_path.iterdir())


def test_a_changed_reference_fails_a_law_a_proof_and_a_witness(monkeypatch):
    monkeypatch.setattr(policy, "explores", policy.explores_as_printed)
    monkeypatch.setattr(means, "ratio", lambda total, count: total / (count - 1))
    found = checks(seed=0)
    for id in ("argmax-area", "argmax-frequency", "mean-is-sum-over-count", "proof-draw-gives-probabilities", "E1"):
        assert [finding.verdict for finding in found[id]()] == ["fail"], id


def test_the_decorator_gives_one_test_for_each_law_that_applies(tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_TESTS)
    (tmp_path / "right.py").write_text(RIGHT)
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "-v"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert "test_right[returns-are-discounted-sums] PASSED" in said
    assert "test_wrong[returns-are-suffix-averages] FAILED" in said and "divides-by-horizon" in said
    assert "no such file" in said and "2 failed, 2 passed" in said
