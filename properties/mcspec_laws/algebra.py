"""The little that SymPy must be told. Whatever cannot be decided raises Unproved."""

from typing import Any

import sympy

from mcspec.arithmetic import sigma


class Unproved(Exception):
    """A step does not hold, or SymPy cannot tell that it does."""


def real(name: str) -> Any:
    return sympy.Symbol(name, real=True)


def natural(name: str) -> Any:
    """Any of 0, 1, 2, ... SymPy reasons about signs alone, so s ≥ 1 is written s = j + 1."""
    return sympy.Symbol(name, integer=True, nonnegative=True)


def terms(name: str) -> Any:
    """A sequence of any length, numbered from 1."""
    return sympy.IndexedBase(name, real=True)


def unit_interval() -> list[Any]:
    """Every number in [0,1]: the ends, and p/(p+q) for what lies between."""
    p, q = sympy.symbols("p q", positive=True)
    return [sympy.S.Zero, p / (p + q), sympy.S.One]


@sigma.register(sympy.IndexedBase)
def _symbolic_sum(terms: Any, first: Any, last: Any) -> Any:
    i = sympy.Symbol("i", integer=True)
    return sympy.Sum(terms[i], (i, first, last))


def require_equal(left: Any, right: Any) -> None:
    difference = sympy.sympify(left - right).replace(sympy.Sum, _sum_of_prefixes).replace(sympy.Indexed, _term)
    if sympy.cancel(difference) is not sympy.S.Zero:
        raise Unproved(f"{left} is not {right}")


def _sum_of_prefixes(term: Any, limits: Any) -> Any:
    _, first, last = limits
    _greatest([first - 1, last], must_be=last)  # SymPy would negate a sum whose bounds are reversed
    return _prefix(term.base, last) - _prefix(term.base, first - 1)


def _term(base: Any, index: Any) -> Any:
    return _prefix(base, index) - _prefix(base, index - 1)


def _prefix(base: Any, k: Any) -> Any:
    """C(k), the sum of the first k terms."""
    return sympy.Function(f"C_{base}")(sympy.expand(k))


def weighted_terms(expression: Any) -> tuple[Any, Any]:
    """Read an expression as w · Σ terms, and give w and the number of terms."""
    weight, total = expression.as_independent(sympy.Sum, sympy.Indexed, as_Add=False)
    if not isinstance(total, sympy.Sum):
        raise Unproved(f"{expression} is not a weighted sum")
    ((_, first, last),) = total.limits
    return weight, last - first + 1


def length(condition: Any, u: Any) -> Any:
    """The length of the part of [0,1] in which inequalities that are linear in u all hold."""
    lows, highs = [sympy.S.Zero], [sympy.S.One]
    for inequality in sympy.And.make_args(condition):
        margin = inequality.gts - inequality.lts
        slope = margin.diff(u)
        if slope.has(u) or not (slope.is_positive or slope.is_negative):
            raise Unproved(f"{inequality} is not a bound on {u}")
        (lows if slope.is_positive else highs).append(-margin.subs(u, 0) / slope)
    low, high = _greatest(lows), -_greatest([-bound for bound in highs])
    return _greatest([high - low, 0])


def _greatest(values: list[Any], must_be: Any = None) -> Any:
    for value in values if must_be is None else [must_be]:
        if all(sympy.factor(value - other).is_nonnegative for other in values):
            return value
    raise Unproved(f"cannot order {values}")
