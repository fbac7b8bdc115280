"""The exact values and the two-step method, held against every path through small drawn problems."""

import random
from collections import Counter, defaultdict
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from mcspec.models import two_step, values
from mcspec.models.mdp import END, Simulator
from mcspec.models.paths import paths
from mcspec_laws.decorators import law
from mcspec_laws.strategies import PARTS, problems, problems_with_policies, seeds

horizons = st.integers(1, 4)


def most(mdp, x, a, T):
    """The greatest expected sum of T rewards, choosing afresh after every possible history."""
    return sum(
        P * (r + (0 if y is END or T == 1 else max(most(mdp, y, b, T - 1) for b in mdp.model[y])))
        for y, P, r in mdp.model[x][a]
    )


def pairs(mdp):
    return [(x, a) for x, row in mdp.model.items() for a in row]


def by_pair(Q):
    return {(x, a): q for x, row in Q.items() for a, q in row.items()}


@law("policy-value-is-mean-over-paths", cites=("16.48", "16.49"))
@given(problem=problems_with_policies(), T=horizons)
def test_policy_value_is_mean_over_paths(problem, T):
    """Q_T^π, by the book's 16.7 and 16.10, is the expectation of 16.49 over every path that starts with the pair."""
    mdp, pi = problem
    Q = values.policy_values(mdp, pi, T)
    for x, a in pairs(mdp):
        total = sum(
            P * chance * (r + sum(later for _, _, later in rest))
            for y, P, r in mdp.model[x][a]
            for chance, rest in paths(mdp, pi, y, T - 1)
        )
        assert Q[x][a] == total / T


@law("optimum-is-best-over-histories", cites=("16.49",))
@given(mdp=problems(), T=horizons)
def test_optimum_is_best_over_histories(mdp, T):
    """At each number of steps left, backward induction gives the most that any choice after any history can earn."""
    for left, Q in enumerate(values.optimal_stages(mdp, T), start=1):
        assert by_pair(Q) == {(x, a): most(mdp, x, a, left) / left for x, a in pairs(mdp)}


@law("no-policy-beats-the-optimum", cites=("16.49",))
@given(problem=problems_with_policies(), T=horizons)
def test_no_policy_beats_the_optimum(problem, T):
    """Q_T^π lies between the least reward, or the 0 after an early end, and Q*_T."""
    mdp, pi = problem
    Q, best = values.policy_values(mdp, pi, T), values.optimal_values(mdp, T)
    least = min(0, *(r for *_, r in mdp.rows()))
    for x, a in pairs(mdp):
        assert least <= Q[x][a] <= best[x][a]


@law("limit-is-mean-over-visits", cites=("16.52", "fig-16.10"))
@given(problem=problems_with_policies(), T=horizons)
def test_limit_is_mean_over_visits(problem, T):
    """The table's limit is the expected sum of a pair's returns in an episode, over its expected number of visits."""
    mdp, pi = problem
    total, visits = defaultdict(Fraction), defaultdict(Fraction)
    for start, p in mdp.start.items():
        for chance, steps in paths(mdp, pi, start, T):
            for t, (x, a, _) in enumerate(steps):
                total[x, a] += p * chance * sum(r for _, _, r in steps[t:]) / (T - t)
                visits[x, a] += p * chance
    assert by_pair(values.limit(mdp, pi, T)) == {pair: total[pair] / visits[pair] for pair in visits}


@law("two-step-recovers-the-optimum", cites=("16.48",))
@given(mdp=problems(), T=horizons)
def test_two_step_recovers_the_optimum(mdp, T):
    """From samples in exactly the true proportions, the two-step method plans Q*_T."""
    model = two_step.estimate((x, a, r, y) for x, a, y, P, r in mdp.rows() for _ in range(int(P * PARTS)))
    assert by_pair(two_step.plan(model, T)) == {(x, a): most(mdp, x, a, T) / T for x, a in pairs(mdp)}


@law("two-step-estimates-by-counting", cites=("16.48",))
@given(mdp=problems(), T=horizons, seed=seeds)
def test_two_step_estimates_by_counting(mdp, T, seed):
    """The estimated P is the share of a pair's tries that reached a state, and R is the mean of their rewards."""
    rng = random.Random(seed)
    env = Simulator(mdp, rng)
    steps = [step for _ in range(8) for step in two_step.explore(env, lambda x: list(mdp.model[x]), T, rng)]
    tries, paid = Counter((x, a) for x, a, _, _ in steps), defaultdict(list)
    for x, a, r, y in steps:
        paid[x, a, y].append(Fraction(r))
    model = by_pair(two_step.estimate(steps))
    estimated = {(x, a, y): (P, R) for (x, a), outcomes in model.items() for y, P, R in outcomes}
    assert estimated == {(x, a, y): (Fraction(len(r), tries[x, a]), sum(r) / len(r)) for (x, a, y), r in paid.items()}


@law("two-step-values-nothing-untried", cites=("16.48",))
@given(mdp=problems(), T=horizons, seen=st.integers(1, 12))
def test_two_step_values_nothing_untried(mdp, T, seen):
    """Untried pairs are reported and left out of the plan: if every step seen paid -1, every planned value is -1."""
    steps = [(x, a, -1, 0 if y is END else y) for x, a, y, _, _ in mdp.rows()][:seen]
    tried, model = {(x, a) for x, a, _, _ in steps}, two_step.estimate(steps)
    untried = two_step.untried(model, lambda x: list(mdp.model[x]), mdp.model)
    assert untried == [pair for pair in pairs(mdp) if pair not in tried]
    planned = by_pair(two_step.plan(model, T))
    looping = {(x, a) for x, a, _, y in steps if y == x}  # these have a value however many steps are left
    assert looping <= planned.keys() <= tried
    assert set(planned.values()) <= {-1}
