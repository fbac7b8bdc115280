import json
import random
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from table_rl.dp import dp

from mcspec_check.errors import InputError
from mcspec_check.problems import load, problem_file
from mcspec_laws import errata

FALLING = [["x", "stay", "x", "1/2", 1], ["x", "stay", "y", "1/2", 0], ["y", "stay", "y", 1, 0]]
TAXI = next(name for name in gymnasium.registry if name.startswith("Taxi"))


def text(rows, start='{"x": 1}'):
    return f'{{"start": {start}, "transitions": {rows if isinstance(rows, str) else json.dumps(rows)}}}'


def saved(folder, content, encoding="utf-8"):
    path = folder / "problem.json"
    path.write_text(content, encoding=encoding)
    return path


def array(table):
    return np.array([[float(Fraction(q)) for q in row.values()] for row in table.values()])


def test_the_three_tables(mcspec):
    solved = mcspec("solve", "mixed-horizons", "--horizon", 2, "--json").json
    assert solved["exact"]
    assert solved["optimal"] == {"x": {"A": "1", "B": "1/2"}}
    assert solved["policy"] == {"x": {"A": "3/4", "B": "1/4"}}
    assert solved["limit"] == {"x": {"A": "7/8", "B": "1/8"}}


def test_the_plan_depends_on_the_steps_left_and_unreached_pairs_have_no_limit(mcspec):
    solved = mcspec("solve", "worse-step", "--horizon", 5, "--epsilon", 0, "--json").json
    assert solved["plan"]["x"] == {"1": ["go"], "2": ["stay"]}
    assert solved["limit"] == {"x": {"stay": "1"}}


@pytest.mark.parametrize(("horizon", "exact"), [(6, True), (900, False)])
def test_a_random_problem_agrees_with_table_rl(mcspec, tmp_path, horizon, exact):
    rng = np.random.default_rng(horizon)
    P, R = rng.dirichlet(np.ones(4), size=(4, 3)), rng.normal(size=(4, 3, 4))
    rows = [[x, a, y, P[x, a, y], R[x, a, y]] for x, a, y in np.ndindex(P.shape)]
    solved = mcspec("solve", saved(tmp_path, text(rows, "0")), "--horizon", horizon, "--epsilon", 0.3, "--json").json
    best = dp.q_value_iteration(4, 3, R, P, 1.0, horizon)
    pi = 0.1 + 0.7 * (best == best.max(axis=1, keepdims=True))
    assert solved["exact"] == exact
    assert array(solved["optimal"]) == pytest.approx(best / horizon)
    assert array(solved["policy"]) == pytest.approx(dp.policy_q_evaluation(pi, R, P, 1.0, horizon) / horizon)


def test_frozen_lake_agrees_with_table_rl(mcspec):
    P, R = np.zeros((2, 16, 4, 16))
    for x, row in gymnasium.make("FrozenLake-v1").unwrapped.P.items():
        for a, outcomes in row.items():
            for p, y, r, _ in outcomes:
                P[x, a, y] += p
                R[x, a, y] = r
    solved = mcspec("solve", "FrozenLake-v1", "--horizon", 20, "--json").json
    assert array(solved["optimal"]) == pytest.approx(dp.q_value_iteration(16, 4, R, P, 1.0, 20) / 20)
    assert 20 * 3**20 % Fraction(solved["optimal"]["0"]["0"]).denominator == 0  # its thirds are exact


def test_nothing_is_earned_after_the_end(mcspec):
    assert mcspec("solve", "CliffWalking", "--horizon", 20, "--json").json["optimal"]["36"]["0"] == "-13/20"


def test_taxi_is_solved_in_floats_and_says_so(mcspec):
    lines = mcspec("solve", TAXI, "--horizon", 200).stdout.splitlines()
    assert "in floats" in lines[0]
    assert ["16", "5", "0.1", "0.1"] in [line.split()[:4] for line in lines]  # the drop-off pays 20, once


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["watermelon", "--horizon", 10**30], "the limit for this problem"),
        (["watermelon", "--epsilon", "nan"], "--epsilon must be a number"),
        (["Blackjack-v1"], "cannot be solved"),
        (["melon"], "watermelon"),
        (["absent.json"], "cannot read absent.json"),
    ],
)
def test_a_refusal_is_one_line(mcspec, words, cause):
    done = mcspec("solve", *words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file(mcspec, tmp_path, encoding):
    solved = mcspec("solve", saved(tmp_path, text(FALLING), encoding), "--horizon", 2, "--json").json
    assert solved["limit"]["x"] == {"stay": "5/12"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([0.1, 0.2, 0.7], "1/10 1/5 7/10"),
        ([1 / 3] * 3, "1/3 1/3 1/3"),
        ([1 / 3, 1 - 1 / 3], "1/3 2/3"),
        ([0.333333] * 3, "1/3 1/3 1/3"),
        ([0.333333, 0.666667], "0.333333 0.666667"),
        ([0.1 + 0.2, 0.7], "3/10 7/10"),
        ([1e-9, "0.999999999"], "1e-9 0.999999999"),
    ],
)
def test_probabilities_mean_what_they_say(tmp_path, written, meant):
    mdp = load(str(saved(tmp_path, text([["x", "go", None, p, 0.1] for p in written])))).mdp
    assert mdp.model["x"]["go"] == [(None, Fraction(p), Fraction(1, 10)) for p in meant.split()]


MISTAKES = {
    "rows 1, 2: the probabilities of 'stay' in 'x' sum to 0.9": text([FALLING[0], ["x", "stay", "x", 0.4, 0]]),
    "sum to 0.999,": text([["x", "stay", "x", 0.333, 0]] * 3),
    "sum to 0.9999999,": text([FALLING[0], ["x", "stay", "x", 0.4999999, 0]]),
    "row 2: the next state 'y' is undefined": text(FALLING[:2]),
    "row 4 must be a list of five": text([*FALLING, ["y", "go", "y", 1]]),
    "row 1: the probability must lie in [0,1]": text([["x", "a", "x", -1, 0], ["x", "a", "x", 2, 0]]),
    "row 1: the probability must be a number": text([["x", "a", "x", "1/0", 0]]),
    "row 1: the reward must be a number": text([["x", "a", "x", 1, float("nan")]]),
    "row 1: the reward must be a string or a number": text([["x", "a", "x", 1, True]]),
    "row 1: the reward is 1e+200": text([["x", "a", "x", 1, 1e200]]),
    "exponent": text('[["x", "a", "x", 1, 1e999999999]]'),
    "row 1: the action must have": text([["x", " ", "x", 1, 0]]),
    "common denominator": text([["x", "a", "x", f"1/{random.Random(i).getrandbits(200)}", 0] for i in range(99)]),
    "the state 'z' is undefined": text(FALLING, '{"z": 1}'),
    '"start": the probabilities sum to 0.5': text(FALLING, '{"x": 0.5}'),
    "'x' is given twice": text(FALLING, '{"x": 1, "x": 1}'),
    "'gamma' has no meaning": text(FALLING, '"x", "gamma": 0.9'),
    "rows": text([]),
    "'x' has more than 1,000 actions": text([["x", a, "x", 1, 0] for a in range(1001)]),
    "a problem is an object": "[]",
    "line 1, column 1": "",
    "nested too deeply": "[" * 200_000,
    "larger than the limit": " " * (problem_file.MAX_BYTES + 1),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_in_a_file_is_named(tmp_path, cause):
    with pytest.raises(InputError) as refusal:
        load(str(saved(tmp_path, MISTAKES[cause])))
    assert cause in str(refusal.value)


def test_a_witness_fails_if_the_reference_changes(monkeypatch):
    monkeypatch.setattr(errata.values, "limit", errata.values.policy_values)
    for erratum in errata.ERRATA:
        if erratum.id in ("N1", "N2", "N4"):
            with pytest.raises(AssertionError, match="the reference gives"):
                erratum.witness()
