"""How far the numbers in a column may have been rounded, going by the digits that they show."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from mcspec_check.record.logs.columns import Batch
from mcspec_check.replay.steps import Bools, Floats

SAMPLE = 100  # cells in each batch
LARGE = 1e4  # from here on, keeping four significant digits rounds even an integer


@dataclass
class Rounding:
    """The most decimal places and significant digits seen in a column. Its writer may have kept either fixed."""

    places: int = 0
    digits: int = 0
    whole: bool = True  # every number is a small integer, and so taken as exact

    def see(self, batch: Batch, name: str, values: Floats) -> None:
        """Take in a sample of the column `name`, whose numbers are `values`."""
        size = np.abs(values)
        fractions = np.flatnonzero((size > np.floor(size)) | (size >= LARGE) & (size < np.inf))
        if not len(fractions):
            return
        self.whole = False
        sample = np.r_[fractions[:: len(fractions) // SAMPLE + 1], fractions[size[fractions].argmax()]]
        for numeral in set(batch.texts(name, sample)):
            try:
                _, digits, exponent = _shortest(Decimal(numeral.replace(",", ".").replace("−", "-"))).as_tuple()
            except ArithmeticError:  # such as a Fraction, which is exact
                digits, exponent = (0,) * 17, -17
            self.places = max(self.places, -int(exponent))
            self.digits = max(self.digits, len(digits))

    def error(self, values: Floats) -> Floats:
        """Give half a unit in the last place of each value.

        >>> Rounding(places=2, digits=4, whole=False).error(np.array([0.25, 1234.0])).tolist()
        [0.005, 0.5]
        """
        if self.whole:
            return np.zeros_like(values)
        with np.errstate(divide="ignore"):
            last = np.floor(np.log10(np.abs(np.nan_to_num(values, posinf=0, neginf=0)))) + 1 - self.digits
        error: Floats = 0.5 * 10.0 ** np.fmax(last, -self.places)
        return error


def _shortest(number: Decimal) -> Decimal:
    """Drop the false digits of a number that was rounded and then printed in full.

    >>> _shortest(Decimal("4.802000000000000157e-01")), _shortest(Decimal("0.5979999899864197"))
    (Decimal('0.4802'), Decimal('0.598'))
    """
    if len(number.as_tuple().digits) < 15 or not 1e-30 < abs(value := float(number)) < 1e30:
        return number
    return Decimal(str(single if float(single := np.float32(value)) == value else value))


def plain(values: Floats) -> Bools:
    """Tell which numbers a person would have chosen, and no rounding is likely to have left.

    >>> plain(np.array([3, -0.04, 1.25, 0.333])).tolist()
    [True, True, True, False]
    """
    with np.errstate(all="ignore"):
        leading = np.abs(values) / 10.0 ** np.floor(np.log10(np.abs(values)))
    return np.asarray((values % 0.25 == 0) & (np.abs(values) < LARGE) | (np.abs(leading - leading.round()) < 1e-12))
