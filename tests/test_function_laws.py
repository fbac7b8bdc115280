"""The laws of the function roles, on right and wrong code that is called as another process would be: by JSON."""

import json
import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from functions import close_to_best, evaluator, fixed_T, probabilities, returns_of, sampler, small_table

from mcspec_check import check
from mcspec_check.faults import TABLE_FAULTS
from mcspec_check.findings import Verdict
from mcspec_check.laws.functions import judge_function
from mcspec_check.load.role import Lost, Raised, Role
from mcspec_check.spec import Spec

BARTO = {"spec": "sutton-barto"}


def judged(name, function, takes=(), own=None, role=None, seed=1, world=None, **spec):
    def call(arguments):
        try:
            return json.loads(json.dumps(function(**json.loads(json.dumps(arguments))), default=float))
        except (ArithmeticError, LookupError) as error:
            raise Raised(repr(error)) from None

    role = Role(name, call, "", frozenset(takes), own or {}, **role or {})
    found = judge_function(role, Spec(**spec), seed, world=world)
    assert found.findings
    return found


def failures(*arguments, **options):
    return [finding for finding in judged(*arguments, **options).findings if finding.verdict != "pass"]


DISCOUNTED_ONLY = {"every-visit", "repeat-drops-reward", "return-added-twice"} | {
    f for f in TABLE_FAULTS if "discount" in f
}
DISCOUNTED = DISCOUNTED_ONLY | {"skips-own-reward", "sums-the-past", "last-visit", "first-visit-by-state"}
DISCOUNTED |= {"discounts-the-reward", "discounts-from-the-start", "return-added-twice", "own-reward-only"}
DISCOUNTED |= {"pair-tested-apart"}


# The steps that `evaluate` is given hold no next state.
@pytest.mark.parametrize("fault", sorted(set(TABLE_FAULTS) - {"credits-next-state"}))
def test_a_table_fault_is_named_and_shown_in_three_steps(fault):
    options = {"takes": ["gamma"], **BARTO} if fault in DISCOUNTED else {}
    first, *_ = failures("evaluate", evaluator(fault, first=fault in DISCOUNTED), **options)
    assert first.faults == (fault,)
    assert sum(map(len, first.counterexample["episodes"])) <= 3
    assert first.counterexample["expected"] != first.counterexample["observed"]


def test_a_counterexample_shows_its_working():
    first, *_ = failures("evaluate", evaluator("first-visit"))
    assert first.faults == ("first-visit",)
    assert first.counterexample == {
        "episodes": [[[0, 0, 1], [0, 0, 0]]],
        "pair": [0, 0],
        "expected": "1/4",
        "observed": "0.5",
        "working": "mean(1/2, 0)",
    }


EPSILON = {"takes": ["epsilon"]}
RIGHT = {
    "float32 mean": ("batch_mean", lambda values: np.float32(values).cumsum()[-1] / len(values), {}),
    "float32 step": ("incremental_mean", lambda q, s, r: (np.float32(q) * (s - 1) + np.float32(r)) / s, {}),
    "constant step": ("incremental_mean", lambda q, s, r, alpha: q + alpha * (r - q), {"takes": ["alpha"]}),
    "declared step": ("incremental_mean", lambda q, s, r: q + 0.1 * (r - q), {"alpha": 0.1}),
    "float32 returns": ("returns", lambda rewards: returns_of(list(np.float32(rewards)), None, len(rewards)), {}),
    "total less prefix": (
        "returns",
        lambda rewards: [(sum(rewards) - sum(rewards[:t])) / (len(rewards) - t) for t in range(len(rewards))],
        {},
    ),
    "varied γ": ("returns", lambda rewards, gamma: returns_of(rewards, gamma, 0), {"takes": ["gamma"], **BARTO}),
    "hidden γ": ("returns", lambda rewards: returns_of(rewards, 0.9, 0), BARTO),
    "fixed T": ("returns", lambda rewards: [sum(rewards[t:7]) / (7 - t) for t in range(7)], {"horizon": 7}),
    "first tie": ("action_probabilities", probabilities, EPSILON),
    "near ties": ("action_probabilities", lambda **a: probabilities(**a, best=close_to_best, number="f4"), EPSILON),
    "own ε": ("action_probabilities", lambda q_values, epsilon: probabilities(q_values, 0.1), {"epsilon": 0.1}),
    "schedule": ("action_probabilities", lambda q_values, epsilon: probabilities(q_values, 0.3), {"schedule": "any"}),
    "three actions": (
        "action_probabilities",
        lambda q_values, epsilon: probabilities([q_values[a] for a in range(3)], epsilon),
        {"role": {"actions": 3}, **EPSILON},
    ),
    "sampler": ("choose_action", sampler(probabilities), EPSILON),
    "sampler, near ties": ("choose_action", sampler(lambda q, e: probabilities(q, e, close_to_best)), EPSILON),
    "sampler, own ε": ("choose_action", sampler(lambda q, e: probabilities(q, 0.1)), {"epsilon": 0.1}),
    "sampler, schedule": ("choose_action", sampler(lambda q, e: probabilities(q, 0.3)), {"schedule": "any"}),
    "sampler, two actions": ("choose_action", sampler(probabilities), {"actions": 2, **EPSILON}),
    "float32 table": ("evaluate", evaluator(number=np.float32), {}),
    "first visits": ("evaluate", evaluator(first=True), {"visits": "first"}),
    "sutton-barto": ("evaluate", evaluator(first=True, number=np.float32), {"takes": ["gamma"], **BARTO}),
    "hidden γ table": ("evaluate", lambda episodes: evaluator(first=True)(episodes, 0.95), BARTO),
    "starts at 100": ("evaluate", evaluator(first=True, initial=100.0), {"takes": ["gamma"], **BARTO}),
    "α forward": ("evaluate", evaluator(), {"takes": ["alpha"]}),
    "α backward from 5": (
        "evaluate",
        evaluator(backward=True, initial=5.0),
        {"takes": ["alpha", "gamma"], "visits": "every", **BARTO},
    ),
    "pads": ("evaluate", evaluator(), {"takes": ["horizon"]}),
    "pads to 4": ("evaluate", lambda episodes: evaluator()(episodes, horizon=4), {"horizon": 4}),
    "NaN where unvisited": ("evaluate", lambda episodes: [*evaluator()(episodes), [999, 0, math.nan]], {}),
    "γ, no spec": ("returns", lambda rewards, gamma: returns_of(rewards, gamma, 0), {"takes": ["gamma"]}),
    "own γ, no spec": ("returns", lambda rewards: returns_of(rewards, 0.9, 0), {"own": {"gamma": 0.9}}),
    "first visits, no spec": ("evaluate", evaluator(first=True), {"takes": ["gamma"]}),
    "every visit, no spec": ("evaluate", evaluator(), {"takes": ["gamma"]}),
    "long horizon": ("returns", lambda rewards: returns_of(rewards, None, 5000), {"horizon": 5000}),
    "needs T steps": ("evaluate", fixed_T, {"takes": ["horizon"]}),
    "small table": ("evaluate", small_table, {"role": {"states": 2, "actions": 2}}),
}


@pytest.mark.parametrize("case", RIGHT)
def test_right_code_passes(case):
    name, function, options = RIGHT[case]
    assert failures(name, function, **options) == []


def rounded(function):
    return lambda **arguments: np.round(function(**arguments), 3).tolist()


def changed(change):
    return lambda episodes: evaluator()(change(episodes))


UNLISTED = {
    "rounded mean": ("batch_mean", rounded(lambda values: np.mean(values)), {}),
    "median": ("batch_mean", lambda values: np.median(values), {}),
    "window": ("batch_mean", lambda values: np.mean(values[-1000:]), {}),
    "NaN": ("batch_mean", lambda values: math.nan if len(values) > 4 else np.mean(values), {}),
    "no number": ("batch_mean", lambda values: None, {}),
    "rounded step": ("incremental_mean", rounded(lambda q, s, r: q + (r - q) / s), {}),
    "count stops": ("incremental_mean", lambda q, s, r: q + (r - q) / min(s, 100_000), {}),
    "skips zero": ("incremental_mean", lambda q, s, r: q + (r - q) / s if r else q, {}),
    "α unused": ("incremental_mean", lambda q, s, r, alpha: q + (r - q) / s, {"takes": ["alpha"]}),
    "rounded returns": ("returns", rounded(lambda rewards: returns_of(rewards, None, len(rewards))), {}),
    "clipped": ("returns", lambda rewards: returns_of(np.clip(rewards, -1e4, 1e4), None, len(rewards)), {}),
    "looks 500 ahead": ("returns", lambda rewards: [np.mean(rewards[t : t + 500]) for t in range(len(rewards))], {}),
    "one short": ("returns", lambda rewards: returns_of(rewards, None, len(rewards))[1:], {}),
    "γ or 1": ("returns", lambda rewards, gamma: returns_of(rewards, gamma or 1, 0), {"takes": ["gamma"], **BARTO}),
    "rounded π": ("action_probabilities", rounded(probabilities), EPSILON),
    "ε floor": ("action_probabilities", lambda q_values, epsilon: probabilities(q_values, max(epsilon, 0.01)), EPSILON),
    "rounded Q": (
        "action_probabilities",
        lambda **a: probabilities(**a, best=lambda q: [q.round(3).argmax()]),
        EPSILON,
    ),
    "ties unshared": (
        "action_probabilities",
        lambda q_values, epsilon: [(q == max(q_values)) * (1 - epsilon) + epsilon / len(q_values) for q in q_values],
        EPSILON,
    ),
    "ε off by 10%": ("choose_action", sampler(lambda q, e: probabilities(q, 0.9 * e)), EPSILON),
    "draws on whole Q": ("choose_action", sampler(lambda q, e: probabilities(np.trunc(q), e)), EPSILON),
    "numbered from 1": ("choose_action", lambda draws, q_values, **_: [len(q_values)] * draws, EPSILON),
    "rounded table": ("evaluate", rounded(evaluator()), {}),
    "forgets": ("evaluate", changed(lambda episodes: episodes[-1000:]), {}),
    "cuts": ("evaluate", changed(lambda episodes: [episode[:200] for episode in episodes]), {}),
    "drops unpaid": ("evaluate", changed(lambda episodes: [e for e in episodes if any(r for *_, r in e)]), {}),
    "one length": ("evaluate", changed(lambda episodes: [e[: len(episodes[0])] for e in episodes]), {}),
    "NaN where visited": ("evaluate", lambda episodes: [[x, a, math.nan] for x, a, _ in evaluator()(episodes)], {}),
    "above its own ε": (
        "action_probabilities",
        lambda q_values, epsilon: probabilities(q_values, 0.7),
        {"schedule": "any", "own": {"epsilon": 0.1}},
    ),
    "stray row": ("evaluate", lambda episodes: [*evaluator()(episodes), [999, 0, 1.0]], {}),
    "horizon unused": ("evaluate", lambda episodes, horizon: evaluator()(episodes), {"takes": ["horizon"]}),
}


@pytest.mark.parametrize("case", UNLISTED)
def test_a_mistake_on_no_list_fails_without_a_name(case):
    name, function, options = UNLISTED[case]
    found = failures(name, function, **options)
    assert found and all(finding.verdict == "fail" and not finding.faults for finding in found)
    json.dumps([finding.counterexample for finding in found], allow_nan=False)


def others_only(q, e):
    return [1 - e if a == np.argmax(q) else e / (len(q) - 1) for a in range(len(q))] if len(q) > 1 else [1]


def all_but_last(q, e):
    return [(1 - e) * (a == np.argmax(q)) + e * (a < len(q) - 1) / (len(q) - 1) for a in range(len(q))]


POLICIES = {
    "epsilon-swapped": lambda q, e: probabilities(q, 1 - e),
    "explores-non-greedy-only": others_only,
    "never-explores-last": all_but_last,
    "never-explores": lambda q, e: probabilities(q, 0),
    "ignores-q": lambda q, e: probabilities(q, 1),
    "argmin": lambda q, e: probabilities(np.negative(q), e),
    "normal-draw": lambda q, e: probabilities(q, (1 + math.erf(e / math.sqrt(2))) / 2),
    "epsilon-applied-twice": lambda q, e: probabilities(q, 1 - (1 - e) ** 2),
    "max-starts-at-zero": lambda q, e: probabilities(np.maximum(q, 0), e),
    "zero-sum-row-unseen": lambda q, e: probabilities(q, e if sum(q) else 1),
    "probabilities-not-normalised": lambda q, e: [1 - e if a == np.argmax(q) else e / len(q) for a in range(len(q))],
}


@pytest.mark.parametrize("fault", POLICIES)
def test_an_action_fault_is_named_in_probabilities_and_in_draws(fault):
    written = failures("action_probabilities", lambda q_values, epsilon: POLICIES[fault](q_values, epsilon), **EPSILON)
    (drawn,) = failures("choose_action", sampler(POLICIES[fault]), **EPSILON)
    assert written[0].faults == drawn.faults == (fault,)


@pytest.mark.parametrize("name", ["action_probabilities", "choose_action"])
def test_a_policy_with_no_known_epsilon_is_inconclusive(name):
    own = {"action_probabilities": lambda q_values, epsilon: probabilities(q_values, 0.2)}
    (doubt,) = failures(name, own.get(name, sampler(lambda q, e: probabilities(q, 0.2))))
    assert doubt.verdict == "inconclusive" and "--epsilon" in doubt.message + doubt.advice


NAMED = {
    "count-starts-at-one": ("incremental_mean", lambda q, s, r: (q * s + r) / (s + 1), {}),
    "sum-not-mean": ("returns", lambda rewards: returns_of(rewards, 1, 0), {}),
    "divides-by-horizon": (
        "returns",
        lambda rewards: returns_of(rewards, None, len(rewards), "divides-by-horizon"),
        {},
    ),
    "discount-ignored": ("returns", lambda rewards, gamma: returns_of(rewards, 1, 0), {"takes": ["gamma"], **BARTO}),
}


@pytest.mark.parametrize("fault", NAMED)
def test_a_fault_of_a_small_function_is_named(fault):
    name, function, options = NAMED[fault]
    assert {finding.faults for finding in failures(name, function, **options)} == {(fault,)}


@pytest.mark.parametrize(
    ("name", "function", "flags"),
    [
        ("incremental_mean", lambda q, s, r: q + 0.05 * (r - q), "--alpha 0.05"),
        ("returns", lambda rewards: returns_of(rewards, 0.9, 0), "--spec sutton-barto --gamma 0.9"),
        ("evaluate", lambda episodes: evaluator(first=True)(episodes, 0.9), "--spec sutton-barto --gamma 0.9"),
    ],
)
def test_another_convention_is_given_its_flags(name, function, flags):
    first, *_ = failures(name, function)
    assert (first.faults, first.flags) == ((), flags)


def test_an_exception_fails_with_its_input():
    first, *_ = failures("batch_mean", lambda values: sum(values) / sum(map(bool, values)))
    assert "ZeroDivisionError" in first.message and first.counterexample == {"values": [0]}


@pytest.mark.parametrize("kept", [7, 100])
def test_a_long_failure_is_shrunk(kept):
    first, *_ = failures("batch_mean", lambda values: np.mean(values[:kept]))
    assert len(first.counterexample["values"]) == kept + 1
    assert kept > 7 or sum(map(abs, first.counterexample["values"])) == 1


def test_a_lost_subject_is_an_error_that_never_erases_a_failure():
    def hangs_on_long_input(values, wrong=0):
        if len(values) > 50:
            raise Lost("time is up")
        return np.mean(values) + wrong

    for wrong, verdicts in (0, ["error"]), (1, ["fail", "fail"]):
        found = judged("batch_mean", partial(hangs_on_long_input, wrong=wrong)).findings
        assert [finding.verdict for finding in found][:2] == verdicts


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("fault", ["discount-ignored", "discounts-own-reward", "last-visit"])
def test_with_no_spec_a_function_with_a_gamma_is_blamed_for_its_mistake_alone(fault, first):
    found, *_ = failures("evaluate", evaluator(fault, first=first), takes=["gamma"])
    assert found.faults == (fault,)


@pytest.mark.parametrize("declared", [{"visits": "first"}, BARTO, {"spec": "zhou"}])
def test_declared_options_bind(declared):
    assert failures("evaluate", lambda episodes, gamma=0.9: evaluator()(episodes, gamma), takes=["gamma"], **declared)


def searching_from(start):
    """ε-greedy, with a search for the best action that begins at `start` and not at the first value."""
    return lambda q_values, epsilon: probabilities(np.maximum(q_values, start), epsilon)


@pytest.mark.parametrize(("name", "form"), [("action_probabilities", lambda pi: pi), ("choose_action", sampler)])
def test_a_mistake_that_its_world_cannot_reach_is_an_assumption(name, form):
    def outcome(start, world):
        found = judged(name, form(searching_from(start)), world=world, **EPSILON)
        return Verdict.worst(finding.verdict for finding in found.findings), found.assumes

    assert outcome(-1000, (-1, 1.5)) == outcome(0, (0, 1)) == ("pass", ["rewards-in-range"])
    assert outcome(-math.inf, (-1, 1.5)) == ("pass", [])
    for start, world in (-1000, None), (-1000, (-1100, 0)), (0, (-1, 1.5)), (-0.5, (-1, 1.5)), (0, (0, 0)):
        assert outcome(start, world) == ("fail", []), (start, world)


def test_a_seed_repeats_its_inputs_even_in_threads_and_leaves_the_generator_alone():
    def inputs(seed):
        seen = []
        judged("batch_mean", lambda values: seen.append(values) or np.mean(values), seed=seed)
        return seen

    state = random.getstate()
    with ThreadPoolExecutor(3) as pool:
        once, again, other = pool.map(inputs, [5, 5, 6])
    assert once == again != other
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("source", "slow"),
    [
        (
            "def returns(rewards):\n    return [sum(rewards[t:]) / len(rewards[t:]) for t in range(len(rewards))]",
            ["hypothesis"],
        ),
        (
            "import mcspec\ndef choose_action(q_values, epsilon): return mcspec.choose_action(q_values, epsilon)",
            [],
        ),
    ],
)
def test_a_check_imports_only_what_it_needs_and_leaves_no_file(tmp_path, source, slow):
    (tmp_path / "mine.py").write_text(source)
    script = "import sys, mine, mcspec_check; assert mcspec_check.check(mine); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert sorted({"hypothesis", "pytest", "sympy"}.intersection(done.stdout.split())) == slow
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]


def test_nothing_passes_because_asserts_are_switched_off():
    script = "import mcspec_check\ndef returns(rewards): return list(rewards)\nprint(mcspec_check.check(returns))"
    said = subprocess.run([sys.executable, "-O", "-c", script], capture_output=True, text=True, check=True).stdout
    assert said.startswith("ERROR") and "PYTHONOPTIMIZE" in said


def test_a_pass_names_the_convention_that_a_function_follows():
    def returns(rewards, gamma):
        return returns_of(rewards, gamma, 0)

    assert "discounted returns (Sutton and Barto)" in repr(check(returns, seed=1)).splitlines()[0]
    assert judged("evaluate", evaluator(), takes=["gamma"]).convention.startswith("every-visit")


@pytest.mark.parametrize(("rate", "verdict"), [(0.1, "pass"), (0.03, "pass"), (0.9, "fail")])
def test_a_sampler_on_a_schedule_may_not_explore_more_than_it_began(rate, verdict):
    (found,) = judged(
        "choose_action", sampler(lambda q, e: probabilities(q, rate)), epsilon=0.1, schedule="any"
    ).findings
    assert found.verdict == verdict
