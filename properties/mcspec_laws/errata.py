"""Where the text is wrong or silent (E1-E8), and what the algorithm does not promise (N1-N4), each with a witness."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import prod

from mcspec.arithmetic import Number
from mcspec.control import evaluate
from mcspec.conventions import Convention
from mcspec.means import incremental_mean
from mcspec.models import examples, values
from mcspec.models.paths import paths
from mcspec.policy import action_probabilities, epsilon_greedy, epsilon_greedy_as_printed, in_cell, probability
from mcspec.suffixes import returns, suffix_mean
from mcspec.trajectory import Step, Trajectory

EPSILON = Fraction(1, 10)


@dataclass(frozen=True)
class Erratum:
    """`witness` recomputes the stated values from the reference and says them, or raises if they differ."""

    id: str
    title: str
    problem: str
    reading: str
    cites: tuple[str, ...]
    witness: Callable[[], str]


def _is(computed: object, stated: str) -> str:
    if str(computed) != stated:
        raise AssertionError(f"the reference gives {computed}, not {stated}")
    return stated


def _are(computed: Iterable[object], stated: str) -> str:
    return _is(", ".join(map(str, computed)), stated)


def _outcome(call: Callable[[], object]) -> object:
    try:
        return call()
    except ValueError:
        return "refused"


def _reversed_draw() -> str:
    # Both rules are constant on each square of this grid, so counting its midpoints measures the area.
    grid = [Fraction(2 * i + 1, 20) for i in range(10)]
    printed, corrected = (
        Fraction(sum(rule(0, 2, EPSILON, *draws) == 0 for draws in product(grid, grid)), len(grid) ** 2)
        for rule in (epsilon_greedy_as_printed, epsilon_greedy)
    )
    return (
        f"At ε = 1/10 and n = 2, the printed rule gives the best action {_is(printed, '11/20')}; "
        f"16.54 says {_is(probability(True, 2, EPSILON), '19/20')}, and the corrected rule gives "
        f"{_is(corrected, '19/20')}."
    )


def _whose_count() -> str:
    late = evaluate([[("x", 1, 0)], [("x", 0, 1)]])["x", 0]
    episodes: list[list[Step]] = [[("x", 1, 0), ("x", 1, 0)], [("x", 0, 1), ("x", 1, 1)], [("x", 0, 4), ("x", 0, 0)]]
    by_trajectory: Number = 0
    for s, steps in enumerate(episodes, start=1):
        for pair, R in Convention().samples(steps):
            if pair == ("x", 0):
                by_trajectory = incremental_mean(by_trajectory, s, R)
    first_visit = Convention(first_visit=True).evaluate(episodes)["x", 0]
    return (
        f"A pair first seen in trajectory 2 with R = 1 gets {_is(incremental_mean(0, 2, 1), '1/2')} if s numbers the "
        f"trajectory, not {_is(late, '1')}. After the (action, reward) steps [(1,0),(1,0)], [(0,1),(1,1)] and "
        f"[(0,4),(0,0)] in one state, Q of action 0 is {_is(evaluate(episodes)['x', 0], '1')}; numbering by trajectory "
        f"gives {_is(by_trajectory, '2/3')}, and first visits give {_is(first_visit, '3/2')}."
    )


def _tied_maxima() -> str:
    return (
        f"At ε = 1/10 with two actions, both best, 16.54 sums to {_is(2 * probability(True, 2, EPSILON), '19/10')}; "
        f"shared, the probabilities are {_are(action_probabilities([0, 0], EPSILON), '1/2, 1/2')}."
    )


def _cell_ends() -> str:
    def cells(rand2: Number) -> list[int]:
        return [a for a in range(2) if in_cell(rand2, a, 2)]

    return (
        f"With two actions, rand2 = 0 lies in the cells {_is(cells(0), '[0]')}, rand2 = 1/2 in "
        f"{_is(cells(Fraction(1, 2)), '[1]')}, and rand2 = 1 in {_is(cells(1), '[]')}: that draw is "
        f"{_is(_outcome(lambda: epsilon_greedy(0, 2, 1, 0, 1)), 'refused')}."
    )


def _last_point() -> str:
    trial = Trajectory([("x", 0), ("y", 0), ("z", 0)], [3, 1])
    return (
        f"Three points joined by the rewards 3, 1 have the returns {_are(returns(trial.rewards), '2, 1')}; at t = T "
        f"the mean would be 0/0, and is {_is(_outcome(lambda: suffix_mean(trial.rewards, 2, trial.T)), 'refused')}."
    )


def _not_the_optimum() -> str:
    mdp = examples.MIXED_HORIZONS
    followed = values.policy_values(mdp, values.uniform_policy(mdp), 2)["x"]["A"]
    return (
        f"With one state, actions paying 1 and 0, T = 2 and a uniform π, the first action is worth "
        f"{_is(followed, '3/4')}; its optimal value is {_is(values.optimal_values(mdp, 2)['x']['A'], '1')}."
    )


def _early_end() -> str:
    def first_returns(horizon: int | None) -> list[Number]:
        return [returns(Trajectory.of([("x", 0, 1)] * length, horizon).rewards)[0] for length in (2, 8)]

    return (
        f"Episodes of 2 and 8 steps that pay 1 a step, as CartPole's do, have the returns "
        f"{_are(first_returns(None), '1, 1')}; padded to a horizon of 10 they have "
        f"{_are(first_returns(10), '1/5, 4/5')}."
    )


def _one_coin() -> str:
    # The chance of a poor action at both of two visits to x, summed over a grid of draws that measures it exactly.
    draws = list(product([Fraction(2 * i + 1, 20) for i in range(10)], [Fraction(1, 4), Fraction(3, 4)]))
    actions = [epsilon_greedy(0, 2, EPSILON, rand1, rand2) for rand1, rand2 in draws]

    def both_poor(visits: list[tuple[int, int]]) -> Fraction:
        return Fraction(visits.count((1, 1)), len(visits))

    once, afresh = both_poor([(a, a) for a in actions]), both_poor(list(product(actions, actions)))
    return (
        f"At ε = 1/10 and n = 2, a trajectory that meets x twice takes the worse action both times with probability "
        f"{_is(once, '1/20')} if the draw is made once. By 16.54 it is "
        f"{_is(probability(False, 2, EPSILON) ** 2, '1/400')}, and fresh draws give {_is(afresh, '1/400')}."
    )


def _mixed_horizons() -> str:
    mdp = examples.MIXED_HORIZONS
    pi = values.uniform_policy(mdp)
    return (
        f"With one state, actions paying 1 and 0, T = 2 and a uniform π, the table tends to "
        f"({_are(values.limit(mdp, pi, 2)['x'].values(), '7/8, 1/8')}), while Q_2^π is "
        f"({_are(values.policy_values(mdp, pi, 2)['x'].values(), '3/4, 1/4')})."
    )


def _worst_policy() -> str:
    mdp = examples.WORST_POLICY

    def choosing_a(p: Number) -> values.Policy:
        return {x: {"A": p, "B": 1 - p} for x in mdp.model}

    for p in (Fraction(i, 10) for i in range(1, 10)):
        _are(values.limit(mdp, choosing_a(p), 3)["x"].values(), f"{(4 - p) / 6}, {(5 - p) / 6}")
    always_a, always_b = (values.policy_values(mdp, choosing_a(p), 3)["x"][a] for p, a in ((1, "A"), (0, "B")))
    return (
        "At T = 3 with p = π(x,A), the table tends to Q(x,A) = (4-p)/6 and Q(x,B) = (5-p)/6, so B always wins; yet "
        f"always-A earns {_is(always_a, '1')} and always-B {_is(always_b, '2/3')}."
    )


def _worse_step() -> str:
    mdp = examples.WORSE_STEP
    pi = values.epsilon_greedy_policy({x: {"stay": 0, "go": 1} for x in mdp.model}, EPSILON)
    earned = []
    for _ in range(3):
        Q = values.policy_values(mdp, pi, 2)
        earned.append(values.state_value(pi["x"], Q["x"]))
        pi = values.epsilon_greedy_policy(Q, EPSILON)
    return (
        "At T = 2 and ε = 1/10, from the policy that prefers go, exact ε-greedy steps give V(x) = "
        f"{_are(earned, '609/400, 429/400, 609/400')}: the value falls, and then the policy flips back."
    )


def _biased_visits() -> str:
    mdp = examples.BIASED_VISITS
    pi = values.uniform_policy(mdp)

    def expected(m: int) -> Number:
        runs = product(paths(mdp, pi, "x", 2), repeat=m)
        return sum(prod(p for p, _ in run) * evaluate(steps for _, steps in run)["x", "stay"] for run in runs)

    return (
        f"At T = 2, E[Q(x)] is {_are(map(expected, (1, 2, 3)), '5/16, 35/96, 49/128')} after 1, 2, 3 trajectories; "
        f"the limit is {_is(values.limit(mdp, pi, 2)['x']['stay'], '5/12')}."
    )


ERRATA = (
    Erratum(
        "E1",
        "16.53 has its greedy and exploring cases reversed",
        "As printed, 16.53 is greedy when rand1 > 1-ε, and so with probability ε. The best action's probability then "
        "differs from 16.54's by (2ε-1)(n-1)/n.",
        "Explore if and only if rand1 < ε, as in the book's Fig. 16.4.",
        ("16.53", "16.54"),
        _reversed_draw,
    ),
    Erratum(
        "E2",
        "s has two meanings in 16.52",
        "In 16.52, s names both the trajectory and the divisor.",
        "s counts the updates of that pair.",
        ("16.50", "16.52"),
        _whose_count,
    ),
    Erratum(
        "E3",
        "16.54 sums to more than 1 when actions tie for best",
        "The book assumes that there is one best action, and the post does not repeat that. With k tied for best, "
        "as all are while Q is still 0, 16.54 sums to k(1-ε)+ε.",
        "The reference gives each of them (1-ε)/k + ε/n. Other code may use any tie rule.",
        ("16.54",),
        _tied_maxima,
    ),
    Erratum(
        "E4",
        "16.53 leaves the ends of its cells unassigned",
        "16.53 does not say which action owns a draw that falls on the end of a cell.",
        "Draws lie in [0,1), and cells are half-open.",
        ("16.53",),
        _cell_ends,
    ),
    Erratum(
        "E5",
        "The last point of a trajectory has no return",
        "Every point of a trajectory is said to be updated, but no reward follows (x_T,a_T).",
        "t stops at T-1.",
        ("16.47", "16.52"),
        _last_point,
    ),
    Erratum(
        "E6",
        "16.50 does not approach the optimal value",
        "16.50 is said to approach the optimal value.",
        "For a fixed π, and trials that start at the pair, it approaches Q_T^π.",
        ("16.48", "16.50"),
        _not_the_optimum,
    ),
    Erratum(
        "E7",
        "16.47 does not cover episodes that end early",
        "Every trajectory is taken to have T steps. Dividing by the actual length makes every CartPole return 1.",
        "T is the trajectory's length. Given a horizon, a terminated episode is padded with zeros up to it.",
        ("16.47", "16.49", "16.52"),
        _early_end,
    ),
    Erratum(
        "E8",
        "16.53 does not say that its draws are made at every step",
        "Line 9 of Fig. 16.10 sets π(x) to the argmax with probability 1-ε, and the post makes the draws of 16.53 "
        "there. Read literally, the coin is tossed once, when the policy is updated, and x keeps that action for a "
        "whole trajectory. But 16.54 gives each action its probability whenever x is met.",
        "Line 9 fixes only the argmax. rand1 and rand2 are drawn afresh at every step.",
        ("16.53", "16.54", "fig-16.10"),
        _one_coin,
    ),
    Erratum(
        "N1",
        "The table of Fig. 16.10 mixes horizons",
        "The return at step t covers T-t steps, and all the returns of a pair go into one mean.",
        "Under a fixed π, with d_t the chance of being at (x,a) at step t, Q(x,a) tends to "
        "Σ_t d_t Q^π_{T-t}(x,a) / Σ_t d_t, not to Q_T^π.",
        ("16.52", "fig-16.10"),
        _mixed_horizons,
    ),
    Erratum(
        "N2",
        "Fig. 16.10 can settle on the worst policy",
        "In x, action A pays 0 and leads to y, which pays 3; B pays 1 and leads to z, which pays 0; y and z return to "
        "x. A visit at the last step sees only the first reward, and that favours B.",
        "No law claims that Fig. 16.10 finds an optimal policy.",
        ("16.52", "fig-16.10"),
        _worst_policy,
    ),
    Erratum(
        "N3",
        "An exact ε-greedy step can make things worse",
        "In x, stay pays 1; go pays 3 and leads to an absorbing state that pays 0. Which is better depends on the "
        "steps left. The book derives improvement for discounted returns only.",
        "No law claims that each step improves the policy. Plan by backward induction, with a policy that depends on "
        "the steps left.",
        ("16.54", "fig-16.10"),
        _worse_step,
    ),
    Erratum(
        "N4",
        "Every-visit estimates can be biased",
        "With one action, x stays with probability 1/2 and reward 1, or else falls into an absorbing state that pays "
        "0. The number of visits to x then depends on the rewards.",
        "Unbiasedness and the variance σ²/m belong to 16.48 alone.",
        ("16.48", "16.52", "fig-16.10"),
        _biased_visits,
    ),
)
