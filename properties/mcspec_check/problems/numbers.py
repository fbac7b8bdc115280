"""Numbers as people write them, made exact."""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

from mcspec_check.errors import InputError
from mcspec_check.text import decimal

MAX_CHARACTERS = 100
MAX_SIZE = 1e100
MAX_DENOMINATOR = 10**1000
_HUGE_EXPONENT = re.compile(r"e[-+]?[\d_]{4}", re.IGNORECASE)


def written(cell: object, what: str) -> str:
    """Give a name or a numeral as it was written. In this file, `what` says where it stood, for a message."""
    if not isinstance(cell, str):
        raise InputError(f"{what} must be a string or a number")
    return cell.strip()


def number(cell: object, what: str) -> Fraction:
    """Read a decimal or a fraction exactly, so that 0.1 is 1/10.

    >>> number("0.1", "ε"), number("3 / 5", "ε")
    (Fraction(1, 10), Fraction(3, 5))
    """
    text = written(cell, what)
    if len(text) > MAX_CHARACTERS or _HUGE_EXPONENT.search(text):
        raise InputError(f"{what} is longer than {MAX_CHARACTERS} characters, or has an exponent of over 3 digits")
    try:
        value = Fraction("/".join(part.strip() for part in text.replace("−", "-").split("/")))
    except (ValueError, ZeroDivisionError):
        raise InputError(f'{what} must be a number such as 0.6 or "3/5", not {text!r}') from None
    if abs(value) > MAX_SIZE:
        raise InputError(f"{what} is {text}, beyond the limit of {MAX_SIZE:g}")
    return value


def probability(cell: object, what: str) -> Fraction:
    value = number(cell, what)
    if not 0 <= value <= 1:
        raise InputError(f"{what} must lie in [0,1], not {cell}")
    return value


def distribution(chances: Sequence[Fraction], what: str) -> list[Fraction]:
    """Give probabilities that sum to exactly 1, from ones that may have passed through floats.

    >>> distribution([Fraction("0.333333"), Fraction(2 / 3)], "the probabilities")
    [Fraction(1, 3), Fraction(2, 3)]
    """
    total = Fraction(0)
    for total in accumulate(chances):
        if total.denominator > MAX_DENOMINATOR:
            raise InputError(f"{what} need a common denominator of over 1,000 digits; write them as decimals")
    meant = [_meant(p, rounded=total != 1) for p in chances]
    if sum(meant) == 1:
        return meant
    if abs(total - 1) > 1e-12:
        raise InputError(f"{what} sum to {decimal(total) if abs(total - 1) > 1e-8 else float(total)}, not 1")
    return [p / total for p in chances]


def _meant(p: Fraction, rounded: bool) -> Fraction:
    """Give the simple fraction whose float p is, or else p. If they were `rounded`, six right digits will do."""
    simple = p.limit_denominator(1000)
    error = abs(simple - p)
    fits = error <= 1e-15 * p or (rounded and simple and error < 1e-6 and error * p.denominator < 1)
    return simple if fits else p
