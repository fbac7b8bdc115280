"""The policy that each action fault follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from mcspec_check.replay.choices import Choices
from mcspec_check.replay.steps import Bools

Rate: TypeAlias = Callable[[float, int], float]

# These are exactly ε-greedy, for another ε. Each gives that ε, from the intended one and the number of actions.
RATES: dict[str, Rate] = {
    "epsilon-swapped": lambda epsilon, n: 1 - epsilon,
    "explores-non-greedy-only": lambda epsilon, n: epsilon * n / max(n - 1, 1),
    "never-explores": lambda epsilon, n: 0.0,
    "ignores-q": lambda epsilon, n: 1.0,
    "normal-draw": lambda epsilon, n: NormalDist().cdf(epsilon),
    "epsilon-applied-twice": lambda epsilon, n: epsilon * (2 - epsilon),
    # As drawn by a sampler that takes weights, and so scales them to sum to 1.
    "probabilities-not-normalised": lambda epsilon, n: epsilon * n / max(n - epsilon, 1),
}


@dataclass(frozen=True)
class Policy:
    """A fault that is ε-greedy, but picks other actions than it should."""

    fault: str
    # The actions that it picks only by exploring, given the numbers of the learner's first and last actions.
    worse: Callable[[Choices, int, int], Bools]
    uniform_in: str = ""  # a context in whose rows it marks no action, and is in fact uniform


def _argmin(seen: Choices, first: int, last: int) -> Bools:
    return np.greater(seen.low, np.fmin.reduce(seen.high, axis=0))


def _stuck_at(seen: Choices, action: int) -> Bools:
    """No Q beats the 0 that the search starts from, so it keeps the action that it started with."""
    worse = seen.worse | (seen.high < 0).all(axis=0)
    worse[action] &= ~seen.negative
    return worse


def _but_last(seen: Choices, first: int, last: int) -> Bools:
    worse = seen.worse.copy()
    worse[last] = False
    return worse


RIGHT = Policy("", lambda seen, first, last: seen.worse)
BUT_LAST = Policy("never-explores-last", _but_last)  # and taking the last action while it is worse refutes it
POLICIES = (
    BUT_LAST,
    Policy("argmin", _argmin),
    Policy("max-starts-at-zero", lambda seen, first, last: _stuck_at(seen, first)),
    Policy("max-starts-at-zero", lambda seen, first, last: _stuck_at(seen, last)),
    Policy("max-starts-at-zero", lambda seen, first, last: seen.worse & ~seen.negative, uniform_in="sign"),
    Policy("zero-sum-row-unseen", lambda seen, first, last: seen.worse & ~seen.zero_sum, uniform_in="sum"),
    Policy("stale-policy", lambda seen, first, last: seen.worse_before(by_visit=False)),
    Policy("stale-policy", lambda seen, first, last: seen.worse_before(by_visit=True)),
)


def wrong_probabilities(row: Sequence[float], epsilon: float) -> dict[str, list[float]]:
    """What each fault makes of one row of Q. Ties share equally. stale-policy needs a history, so it is absent.

    >>> wrong_probabilities([1, 0], epsilon=0.25)["epsilon-swapped"]
    [0.625, 0.375]
    """
    q, n = np.array(row, float), len(row)
    best, uniform = q == q.max(), np.full(n, 1 / n)

    def greedy(cell: Bools, rate: float = epsilon) -> list[float]:
        return list(map(float, (1 - rate) * cell / cell.sum() + rate * uniform))

    found = {fault: greedy(best, rate(epsilon, n)) for fault, rate in RATES.items()}
    but_last = (np.arange(n) < max(n - 1, 1)) / max(n - 1, 1)
    return found | {
        "probabilities-not-normalised": np.where(best, (1 - epsilon) / best.sum(), epsilon / n).tolist(),
        "never-explores-last": ((1 - epsilon) * best / best.sum() + epsilon * but_last).tolist(),
        "argmin": greedy(q == q.min()),
        "max-starts-at-zero": greedy(best if q.max() > 0 else np.arange(n) == 0),
        "zero-sum-row-unseen": greedy(best, 1 if sum(row) == 0 else epsilon),
    }
