"""A wrong table entry, with the working that a person would redo on paper."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from mcspec.arithmetic import Number
from mcspec.conventions import Convention
from mcspec_check.text import decimal, exact

TERMS_SHOWN = 6


def counterexample(
    episodes: Sequence[Sequence[Sequence[Any]]], pair: Sequence[Hashable], convention: Convention, observed: Number
) -> dict[str, Any]:
    """What the reference gives for one pair, beside what was observed.

    >>> counterexample([[(0, 0, 1.0), (0, 0, 0.0)]], (0, 0), Convention(), 0.5)  # doctest: +NORMALIZE_WHITESPACE
    {'episodes': [[[0, 0, 1], [0, 0, 0]]], 'pair': [0, 0], 'expected': '1/4', 'observed': '0.5',
     'working': 'mean(1/2, 0)'}
    """
    # The mean of exact rewards is exact. Powers of a γ would only grow long, so they are left to floats.
    number = Fraction if convention.gamma is None else float
    steps = [[(x, a, number(r)) for x, a, r in episode] for episode in episodes]
    if convention.gamma is not None:
        convention = replace(convention, gamma=float(convention.gamma))
    returns = [R for episode in steps for visited, R in convention.samples(episode) if visited == tuple(pair)]
    return {
        "episodes": [[[x, a, plain(r)] for x, a, r in episode] for episode in steps],
        "pair": list(pair),
        "expected": exact(convention.evaluate(steps).get((pair[0], pair[1]), 0)),
        "observed": decimal(observed),
        "working": _working(returns, convention),
    }


def plain(value: Number) -> int | float:
    """A number for JSON, with no point if it is whole."""
    return int(value) if value % 1 == 0 and -1e15 < value < 1e15 else float(value)


def _working(returns: Sequence[Number], convention: Convention) -> str:
    terms = ", ".join(map(exact, returns[:TERMS_SHOWN]))
    if len(returns) > TERMS_SHOWN:
        terms += f", ... {len(returns):,} in all"
    if not returns:
        return "the initial Q, as the pair was never visited"
    if convention.alpha is not None:
        return f"0 moved by α = {decimal(convention.alpha)} towards each of ({terms})"
    return f"mean({terms})"
