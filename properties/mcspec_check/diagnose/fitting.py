"""Finding the γ, α or initial Q that brings a model nearest to a table. No other code infers them."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from mcspec_check.replay.model import Model
from mcspec_check.replay.steps import Floats

GUESSES = {"gamma": (0.9, 1.0, 0.99, 0.4), "alpha": (0.1, 0.6, 0.005), "initial": (0.0,)}
# A model with no fault gets more starts, since missing its γ would accuse right code.
MORE_GAMMAS = (0.02, 0.1, 0.2, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.95, 0.97, 0.997, 0.999)
# A γ of 0 is the fault own-reward-only, and an α of 1 is keeps-last-return, so neither is ever fitted.
BOUNDS = {"gamma": (0.005, 1.0), "alpha": (1e-6, 0.995), "initial": (-1e150, 1e150)}
NUDGE, CONVERGED, MOST_STEPS = 1e-7, 1e-10, 20
PLACES = (2, 3, 4, 9)  # people choose short decimals, so those are tried first

Gaps = Callable[[Model], Floats]


def nearest_values(model: Model, gaps: Gaps, thorough: bool) -> Iterator[Model]:
    """The model with values for its fitted ones that make `gaps` small, the likeliest first."""
    thorough = thorough and not model.faults
    starts = [np.array(start) for start in product(*(GUESSES[name] for name in model.fitted))]
    yield from _descents(model, gaps, starts, 2 if thorough else 1)
    if model.fitted == ("gamma",) and not model.faults:
        yield from _descents(model, gaps, [np.array([gamma]) for gamma in MORE_GAMMAS], 3 if thorough else 1)


def length(gaps: Floats) -> float:
    return float(np.hypot.reduce(gaps, initial=0))


def _descents(model: Model, gaps: Gaps, starts: list[Floats], count: int) -> Iterator[Model]:
    """Where the best `count` starts lead."""

    def at(values: Floats) -> Model:
        return model.having(**dict(zip(model.fitted, map(float, values), strict=True)))

    low, high = np.array([BOUNDS[name] for name in model.fitted]).T
    for x, left in sorted(((x, gaps(at(x))) for x in starts), key=lambda start: length(start[1]))[:count]:
        x = _descend(lambda values: gaps(at(values)), x, left, (low, high), patient=not model.faults)
        yield from dict.fromkeys(at(np.clip(x.round(places), low, high)) for places in PLACES)


def _descend(
    gaps: Callable[[Floats], Floats], x: Floats, left: Floats, bounds: tuple[Floats, Floats], patient: bool
) -> Floats:
    """Take Gauss-Newton steps from `x`. The true model leaves no gap, so they stop once the gaps stop closing."""
    shares, stalled = ((1, 1 / 4, 1 / 16, 1 / 64), 0.995) if patient else ((1, 1 / 4), 0.95)
    for _ in range(MOST_STEPS):
        nudges = np.diag(np.where(x > 0.5, -NUDGE, NUDGE))
        slopes = np.array([(gaps(x + nudge) - left) / nudge.sum() for nudge in nudges]).T
        step = np.linalg.lstsq(slopes, left, rcond=None)[0]
        if np.abs(np.clip(x - step, *bounds) - x).max() < CONVERGED:
            break
        before = length(left)
        tries = (np.clip(x - share * step, *bounds) for share in shares)
        x, left = next(((y, after) for y in tries if length(after := gaps(y)) < before), (x, left))
        if length(left) > stalled * before:
            break
    return x
