"""Comparing the values that ran with those that right code computes."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from mcspec_check.diagnose.lines.places import Place, walk

CLOSE = 1e-6  # relative to the value: wide enough for float32
NEGLIGIBLE = 1e-9  # relative to the numbers that a value was computed from


def numbers(values: Iterable[Any]) -> list[float]:
    """The numbers among some values, and in those that are lists of nothing else."""
    flat = (value if type(value) is tuple else (value,) for value in values)
    return [float(x) for items in flat if all(isinstance(x, Real) for x in items) for x in items]


def among(values: Iterable[float], allowed: Iterable[float]) -> bool:
    """Whether each value is one of those allowed, but for rounding."""
    found, known = np.fromiter(values, float), np.sort(np.fromiter(allowed, float))
    slack = CLOSE * np.abs(found) + CLOSE**2 * np.abs(known).max(initial=0)
    return bool(np.all(known.searchsorted(found - slack) < known.searchsorted(found + slack, "right")))


def sources_first(wrong: list[Place]) -> list[Place]:
    """Wrong places, each before those that only inherit its mistake."""
    inherited = {place: set(walk([place], lambda each: each.operands)) & set(wrong) for place in wrong}
    return sorted(wrong, key=lambda place: (len(inherited[place]), not place.computes))
