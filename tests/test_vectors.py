"""The test vectors, as someone with only the JSON would use them."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from test_function_laws import DISCOUNTED_ONLY, evaluator

from mcspec_check.faults import ACTION_FAULTS, TABLE_FAULTS

SHIPPED = Path(__file__).parents[1] / "docs" / "vectors.json"
VECTORS = json.loads(SHIPPED.read_text(encoding="utf-8"))
CASES = VECTORS["cases"]
# The faults that tests/functions.py plants in its form for Sutton and Barto.
DISCOUNTED_HERE = {"sums-the-past", "first-visit-by-state", "own-reward-only", "pair-tested-apart"}
FAULTS_OF = {
    "zhou": set(TABLE_FAULTS) - DISCOUNTED_ONLY,
    "sutton-barto": set(TABLE_FAULTS) - {"sum-not-mean", "divides-by-horizon", "first-visit", "counts-reset"},
}


def tables(spec):
    return [case for case in CASES if (case["role"], case["spec"]) == ("evaluate", spec)]


def failed(spec, fault):
    def passes(case):
        got = sorted(evaluator(fault, first=spec == "sutton-barto")(**case["input"]))
        return all(abs(a[2] - b[2]) <= VECTORS["tolerance"] for a, b in zip(got, case["float"], strict=True))

    return {case["id"] for case in tables(spec) if not passes(case)}


def test_the_shipped_file_has_not_drifted(mcspec, tmp_path):
    assert mcspec("vectors", "-o", tmp_path / "v.json").returncode == 0
    assert (tmp_path / "v.json").read_text("utf-8") == SHIPPED.read_text("utf-8"), "run: python docs/generate.py"


def test_a_part_can_be_chosen(mcspec):
    cases = json.loads(mcspec("vectors", "--spec", "sutton-barto").stdout)["cases"]
    assert {case["spec"] for case in cases} == {"sutton-barto", "both"}
    assert len({case["role"] for case in cases}) == 5


def test_an_unwritable_file_gets_one_line(mcspec, tmp_path):
    done = mcspec("vectors", "-o", tmp_path / "absent" / "v.json")
    assert done.returncode == 2 and done.stderr.count("\n") == 1


def test_exact_and_float_answers_agree():
    def as_float(answer):
        return list(map(as_float, answer)) if isinstance(answer, list) else float(Fraction(answer))

    assert all(as_float(case["exact"]) == case["float"] for case in CASES)


@pytest.mark.parametrize("spec", FAULTS_OF)
def test_the_cases_separate_the_table_faults(spec):
    caught = {frozenset(case["id"] for case in tables(spec) if fault in case["catches"]) for fault in FAULTS_OF[spec]}
    assert len(caught) == len(FAULTS_OF[spec]) and all(caught)


def test_independent_code_fails_just_the_cases_that_name_its_fault():
    assert failed("zhou", "") == failed("sutton-barto", "") == set()
    for fault in set(TABLE_FAULTS) - {"credits-next-state"}:
        spec = "zhou" if fault in FAULTS_OF["zhou"] - DISCOUNTED_HERE else "sutton-barto"
        assert failed(spec, fault) == {case["id"] for case in tables(spec) if fault in case["catches"]}, fault


def test_every_action_fault_that_needs_no_history_is_caught():
    uncaught = set(ACTION_FAULTS) - {fault for case in CASES for fault in case["catches"]}
    assert uncaught == {"stale-policy", "epsilon-rises", "coin-per-episode", "wrong-policy-returned"}
