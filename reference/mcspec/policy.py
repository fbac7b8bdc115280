"""The ε-greedy policy: as a draw (16.53), and as probabilities (16.54). Actions are numbered from 0."""

import random
from collections.abc import Sequence

from mcspec.arithmetic import Number, finite, ratio, require


def require_epsilon(epsilon: Number) -> None:
    require((epsilon >= 0) & (epsilon <= 1), "ε must lie in [0,1]")


def best_actions(q_values: Sequence[Number]) -> list[int]:
    """argmax_a Q(x,a), with every action that ties for it.

    >>> best_actions([2, 0, 2])
    [0, 2]
    """
    require(len(q_values) >= 1, "there must be n ≥ 1 actions")
    require(all(map(finite, q_values)), "Q must be finite, not NaN or infinite")
    top = max(q_values)
    return [a for a, q in enumerate(q_values) if q == top]


def explores(rand1: Number, epsilon: Number) -> bool:
    """When to explore, as the book's Fig. 16.4 has it (E1)."""
    return rand1 < epsilon


def explores_as_printed(rand1: Number, epsilon: Number) -> bool:
    """When the post explores: unless rand1 > 1-ε. That is the wrong way round (E1)."""
    return rand1 <= 1 - epsilon


def in_cell(rand2: Number, a: int, n: int) -> bool:
    """Whether rand2 lies in [a/n, (a+1)/n), the cell of action a (E4)."""
    return (a <= n * rand2) & (n * rand2 < a + 1)


def _cell(rand2: Number, n: int) -> int:
    return next(a for a in range(n) if in_cell(rand2, a, n))


def _require_draws(best: int, n: int, epsilon: Number, rand1: Number, rand2: Number) -> None:
    require(0 <= epsilon <= 1, "ε must lie in [0,1]")
    require(0 <= best < n, "the best action must be one of the n actions")
    require(0 <= rand1 < 1 and 0 <= rand2 < 1, "rand1 and rand2 must lie in [0,1)")


def epsilon_greedy(best: int, n: int, epsilon: Number, rand1: Number, rand2: Number) -> int:
    """(16.53)  π(x) = the action whose cell holds rand2 if rand1 < ε, else argmax_a Q(x,a),  for draws in [0,1).

    [0,1) is cut into n equal cells, one for each action (E4). Both draws are made afresh at every step (E8).

    >>> epsilon_greedy(best=0, n=4, epsilon=0.1, rand1=0.5, rand2=0.6)
    0
    >>> epsilon_greedy(best=0, n=4, epsilon=0.1, rand1=0.05, rand2=0.6)
    2
    """
    _require_draws(best, n, epsilon, rand1, rand2)
    return _cell(rand2, n) if explores(rand1, epsilon) else best


def epsilon_greedy_as_printed(best: int, n: int, epsilon: Number, rand1: Number, rand2: Number) -> int:
    """16.53 as the post prints it: greedy when rand1 > 1-ε, and so with probability ε (E1).

    >>> epsilon_greedy_as_printed(best=0, n=4, epsilon=0.1, rand1=0.5, rand2=0.6)
    2
    """
    _require_draws(best, n, epsilon, rand1, rand2)
    return _cell(rand2, n) if explores_as_printed(rand1, epsilon) else best


def probability(is_best: bool, n: int, epsilon: Number, k: int = 1) -> Number:
    """(16.54)  π(x,a) = 1 - ε + ε/n for the argmax, ε/n otherwise,  for ε in [0,1] and n ≥ 1.

    Where k actions tie for the argmax, they share the 1 - ε equally (E3).

    >>> probability(is_best=True, n=4, epsilon=0.5), probability(is_best=False, n=4, epsilon=0.5)
    (0.625, 0.125)
    """
    require_epsilon(epsilon)
    require((k >= 1) & (k <= n), "there must be 1 ≤ k ≤ n best actions")
    return ratio(1 - epsilon, k) + ratio(epsilon, n) if is_best else ratio(epsilon, n)


def action_probabilities(q_values: Sequence[Number], epsilon: Number) -> list[Number]:
    """16.54 for every action of one state.

    >>> action_probabilities([1, 0], epsilon=0.5)
    [0.75, 0.25]
    """
    best, n = best_actions(q_values), len(q_values)
    return [probability(a in best, n, epsilon, k=len(best)) for a in range(n)]


def choose_action(q_values: Sequence[Number], epsilon: Number, rng: random.Random | None = None) -> int:
    """16.53 on fresh draws, with ties broken at random.

    >>> choose_action([1, 7, 2], epsilon=0)
    1
    """
    rng = rng or random.Random()
    best = rng.choice(best_actions(q_values))
    return epsilon_greedy(best, len(q_values), epsilon, rng.random(), rng.random())
