"""The bets of the sequential test. docs/method.md gives the argument.

A bet multiplies the odds of some event by θ. Against right code its capital is a supermartingale, so by Ville's
inequality it reaches 1/δ with probability at most δ. Evidence is always the logarithm of such a capital.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import accumulate
from math import log
from typing import Any

import numpy as np

from mcspec_check.replay.steps import Floats

LOG_THETAS = np.geomspace(0.01, 12, 16)
# Ruling a fault out accuses no one, so it takes less evidence than a failure. Intervals are at this level too.
RULED_OUT = log(1e3)


def too_often(draws: Any, hits: Any, due: Any) -> Floats:
    """The evidence that an event was likelier than it may be. `due` is the sum of its greatest chance at each draw."""
    return np.where((np.asarray(due) == 0) & (hits > 0), np.inf, _capital(draws, hits, due, LOG_THETAS))


def too_seldom(draws: Any, hits: Any, due: Any) -> Floats:
    """The evidence that an event was rarer than it may be. `due` is the sum of its least chance at each draw."""
    return _capital(draws, hits, due, -LOG_THETAS)


def either_way(draws: Any, hits: Any, least: Any, most: Any) -> Floats:
    """Half of the stake on each of `too_seldom` and `too_often`."""
    evidence: Floats = np.logaddexp(too_seldom(draws, hits, least), too_often(draws, hits, most)) - log(2)
    return evidence


def _capital(draws: Any, hits: Any, due: Any, log_thetas: Floats) -> Floats:
    """A draw with chance P multiplies the capital by θ^hit / (1 + (θ-1)P).

    The logarithm of that divisor is concave in P, so using the mean chance for every draw can only understate it.
    """
    chance = np.minimum(due / np.maximum(draws, 1), 1)
    divisors = np.log1p(np.multiply.outer(chance, np.expm1(log_thetas))) * np.asarray(draws)[..., None]
    return log_sum(np.multiply.outer(hits, log_thetas) - divisors) - log(len(log_thetas))


def log_sum(logs: Floats) -> Floats:
    """The evidence of several capitals added up, along the last axis."""
    top = np.minimum(logs.max(axis=-1, keepdims=True, initial=-1e300), 1e300)
    with np.errstate(divide="ignore"):
        total: Floats = np.log(np.exp(logs - top).sum(axis=-1)) + top[..., 0]
    return total


def log_mean(logs: Iterable[float]) -> float:
    """The evidence of several bets with equal stakes."""
    each = list(logs)
    return float(reduce(np.logaddexp, each, -np.inf)) - log(max(len(each), 1))


def over_runs(logs: Iterable[float], enough: float = np.inf) -> float:
    """The weighted mean over the runs of one learner. It stops early on reaching `enough`.

    A learner that seeds itself repeats its draws in every run, so the evidence of two runs must not be multiplied.
    The weights sum to 1 however many runs there are.
    """
    total = -np.inf
    for total in accumulate((e + log(8 / ((i + 8) * (i + 9))) for i, e in enumerate(logs)), np.logaddexp):
        if total >= enough:
            break
    return float(total)


def ruled_out(logs: Iterable[float], level: float = RULED_OUT) -> bool:
    """Whether the evidence of a learner's runs reaches this level."""
    return over_runs(logs, level) >= level
