"""How far a right table may lie from its replay. Every allowance for rounding is set here."""

import numpy as np

from mcspec_check.replay.steps import Floats

FLOAT32, UNDERFLOW, OVERFLOW = 2.0**-23, 2.0**-126, 2.0**127
# Code that takes a return as the episode's total less a prefix leaves this much of the total in it, in FLOAT32 units.
CANCELLATION = 2.0**-27
# A pair is allowed one float32 rounding for each update up to this many. More would hide real errors in a long run.
FEW_ROUNDINGS = 256
# As shares of a usual value of Q: a doubt below FINE hides no mistake, and one above COARSE may hide most.
FINE, COARSE = 1e-4, 0.05
# A table that agrees with its replay this many times more closely than rounded rewards allow shows them to be exact.
CLEARLY_CLOSER = 30
# Values this close to the best, relatively and absolutely, may be taken for a tie by float32 or by `np.isclose`.
NEAR_TIE, TINY = 1e-4, 1e-7


def rounding_error(scale: Floats, roundings: Floats, longest: int) -> Floats:
    """The error that float32 may leave in values of this scale, after episodes of at most `longest` steps."""
    return FLOAT32 * scale * (roundings + longest + 2) + UNDERFLOW


def roundings(q: Floats, slack: Floats, visits: Floats) -> Floats:
    """How many roundings to allow each pair: one for each visit only if the table is seen to be float32."""
    often = visits > FEW_ROUNDINGS
    if not often.any():
        return visits
    q, slack, count = q[often], slack[often], visits[often]
    if not (is_float32(q, slack) or is_float32(q * count, slack * count)):  # the means, or the sums behind them
        return np.minimum(visits, FEW_ROUNDINGS)
    if np.mean(slack <= FLOAT32 * np.abs(q)) > 0.5:
        return visits
    return np.minimum(visits, np.sqrt(FEW_ROUNDINGS * visits))  # too few digits to tell; roundings mostly cancel


def is_float32(values: Floats, slack: Floats | float) -> bool:
    """Whether nine in ten of the values are float32 numbers, as far as `slack` lets us tell."""
    with np.errstate(all="ignore"):
        return bool(np.mean(np.abs(values.astype(np.float32) - values) <= slack + 1e-15 * np.abs(values)) > 0.9)


def usual_value(q: Floats) -> float:
    """The upper quartile of the sizes of a table's values, leaving out zeros."""
    sizes = np.sort(np.abs(q[q != 0]))
    return float(sizes[len(sizes) * 3 // 4]) if len(sizes) else 0.0
