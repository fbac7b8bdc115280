"""The book's problems have the values that the docs state, and Fig. 16.10 tends to the limit claimed for it."""

import random
from fractions import Fraction

import pytest

from mcspec import evaluate, train
from mcspec.models import two_step, values
from mcspec.models.examples import WATERMELON, WORST_POLICY
from mcspec.models.mdp import END, MDP, Simulator

AS_DRAWN = MDP.of(
    WATERMELON.start,
    [(x, a, y, p, 1 if (x, y) == ("healthy", "flooded") else r) for x, a, y, p, r in WATERMELON.rows()],
)
WATERING = {"healthy": "water", "dry": "water", "flooded": "wait"}


def choices(Q):
    return {x: max(Q[x], key=Q[x].get) for x in WATERING}


def named(mdp, table):
    return {x: {a: table[x, i] for i, a in enumerate(row)} for x, row in mdp.model.items()}


@pytest.mark.parametrize(("mdp", "best"), [(WATERMELON, "1/5 1/12 1/5"), (AS_DRAWN, "59/75 109/300 13/25")])
def test_the_melon_is_watered_unless_flooded(mdp, best):
    assert all(choices(Q) == WATERING for Q in values.optimal_stages(mdp, 30))
    assert [max(values.optimal_values(mdp, 3)[x].values()) for x in WATERING] == list(map(Fraction, best.split()))


def test_figure_16_10_finds_the_watering_policy_and_nears_its_limit():
    rng = random.Random(0)
    Q = named(WATERMELON, train(Simulator(WATERMELON.in_floats(), rng), 15_000, 0.1, 10, rng))
    limit = values.limit(WATERMELON, values.epsilon_greedy_policy(Q, Fraction(1, 10)), 10)["healthy"]["water"]
    assert choices(Q) == WATERING
    assert round(limit, 2) == Fraction("-1.84")
    assert Q["healthy"]["water"] == pytest.approx(limit, abs=0.4)


def test_figure_16_10_settles_on_the_worst_policy():
    rng = random.Random(0)
    Q = named(WORST_POLICY, train(Simulator(WORST_POLICY.in_floats(), rng), 5_000, 0.2, 3, rng))
    assert Q["x"] == pytest.approx({"A": (4 - 0.1) / 6, "B": (5 - 0.1) / 6}, abs=0.05)


def test_the_limit_holds_for_episodes_that_end_early():
    half = Fraction(1, 2)
    mdp = MDP.of({"x": 1}, [("x", 0, "x", half, 1), ("x", 0, END, half, 4), ("x", 1, "x", 1, -1)])
    rng = random.Random(0)
    env = Simulator(mdp.in_floats(), rng)
    episodes = ([step[:3] for step in two_step.explore(env, lambda x: [0, 1], 4, rng)] for _ in range(5_000))
    limit = values.limit(mdp, values.uniform_policy(mdp), 4)
    assert named(mdp, evaluate(episodes, horizon=4))["x"] == pytest.approx(limit["x"], abs=0.06)


@pytest.mark.parametrize(
    ("start", "rows", "domain"),
    [
        ({"x": 1}, [("x", 0, "x", Fraction(1, 2), 0)], "sum to 1"),
        ({"x": 1}, [("x", 0, "x", 2, 0), ("x", 0, END, -1, 0)], "≥ 0"),
        ({"x": 2}, [("x", 0, "x", 1, 0)], "sum to 1"),
        ({"y": 1}, [("x", 0, "x", 1, 0)], "start state"),
        ({"x": 1}, [("x", 0, "y", 1, 0)], "next state"),
        ({"x": 1}, [("x", 0, "x", 1, float("nan"))], "finite"),
    ],
)
def test_what_is_not_an_mdp_is_refused(start, rows, domain):
    with pytest.raises(ValueError, match=domain):
        MDP.of(start, rows)
