"""The reference's exact values for a whole problem: in fractions where that is practical, and otherwise in floats."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import lcm, log10

from mcspec.arithmetic import Number
from mcspec.models import values
from mcspec.models.mdp import MDP, Action, Model
from mcspec.models.values import Values
from mcspec.trajectory import State
from mcspec_check.errors import InputError

# Work is counted in rows × steps. Each of these takes some seconds.
MAX_WORK = 4_000_000
MAX_EXACT_WORK = 150_000
MAX_DIGITS = 1_500
TIE = 1e-12  # floats this close, relative to their size, may differ by rounding alone


@dataclass(frozen=True)
class Solution:
    exact: bool
    optimal: Values
    policy: Values
    limit: Values
    plan: dict[State, dict[int, list[Action]]]  # the best actions, at each number of steps left where they change


def longest_horizon(model: Model) -> int:
    """Give the largest T for which a model can be solved in some seconds."""
    overhead = 10  # of a step, however small the problem
    return MAX_WORK // (sum(len(outcomes) for row in model.values() for outcomes in row.values()) + overhead)


def require_horizon(model: Model, T: int) -> None:
    if longest_horizon(model) < T:
        raise InputError(f"--horizon {T} would take too long; the limit for this problem is {longest_horizon(model):,}")


def solve(mdp: MDP, T: int, epsilon: Fraction) -> Solution:
    """Give the optimal values, and those of the policy π that is ε-greedy on Q*_T (uniform at ε = 1)."""
    require_horizon(mdp.model, T)
    exact = _fractions_are_practical(mdp, T, epsilon)
    if not exact:
        mdp = mdp.in_floats()
    plan: dict[State, dict[int, list[Action]]] = {x: {} for x in mdp.model}
    best: dict[State, list[Action]] = {}
    for k, optimal in enumerate(values.optimal_stages(mdp, T), start=1):
        for x, row in optimal.items():
            if (now := greedy(row)) != best.get(x):
                plan[x][k] = best[x] = now
    ranks = {x: {a: int(a in best[x]) for a in row} for x, row in mdp.model.items()}
    pi = values.epsilon_greedy_policy(ranks, epsilon if exact else float(epsilon))
    return Solution(exact, optimal, values.policy_values(mdp, pi, T), values.limit(mdp, pi, T), plan)


def greedy(row: Mapping[Action, Number]) -> list[Action]:
    """Give the best actions of a row, counting floats that differ by rounding alone as tied.

    >>> greedy({"a": 0.1 + 0.2, "b": 0.3, "c": 0.2})
    ['a', 'b']
    """
    top = max(row.values())
    least = top - TIE * abs(top) if isinstance(top, float) else top
    return [a for a, q in row.items() if q >= least]


def _fractions_are_practical(mdp: MDP, T: int, epsilon: Fraction) -> bool:
    """Estimate the work: each step lengthens the denominators, and a fraction costs the square of its length."""
    rows = list(mdp.rows())
    n = max(map(len, mdp.model.values()))
    shares = range(1, n + 1) if epsilon < 1 else map(len, mdp.model.values())  # ties share 1-ε
    per_step = _digits(p for *_, p, _ in rows) + _digits(epsilon / k for k in shares) + 0.5  # 0.5 for lcm(1..T)
    digits = T * per_step + _digits(r for *_, r in rows) + _digits(mdp.start.values())
    return digits <= MAX_DIGITS and len(rows) * T * (1 + digits / 500) ** 2 <= MAX_EXACT_WORK


def _digits(numbers: Iterable[Number]) -> float:
    """Give the number of digits in a common denominator, stopping once it is past the limit."""
    common = 1
    for denominator in {Fraction(x).denominator for x in numbers}:
        common = lcm(common, denominator)
        if log10(common) > MAX_DIGITS:
            break
    return log10(common)
