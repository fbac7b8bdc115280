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
    return {
        "episodes": [[[x, a, plain(r)] for x, a, r in episode] for episode in steps],
        "pair": list(pair),
        "expected": exact(convention.evaluate(steps).get((pair[0], pair[1]), 0)),
        "observed": decimal(observed),
        "working": working(steps, pair, convention),
    }


def plain(value: Number) -> int | float:
    """A number for JSON, with no point if it is whole."""
    return int(value) if value % 1 == 0 and -1e15 < value < 1e15 else float(value)


def working(
    episodes: Sequence[Sequence[Any]],
    pair: Sequence[Hashable],
    convention: Convention,
    start: float = 0,
    step: str = "",
) -> str:
    """How a pair's value comes about. `start` is its initial Q, and `step` describes a step size that changes."""
    returns = [R for steps in episodes for visited, R in convention.samples(steps) if visited == tuple(pair)]
    if not returns:
        return "the initial Q, as the pair was never visited"
    terms = ", ".join(map(exact, returns[:TERMS_SHOWN]))
    if len(returns) > TERMS_SHOWN:
        terms += f", ... {len(returns):,} in all"
    if step or convention.alpha is not None:
        return f"{decimal(start)} moved by {step or f'α = {decimal(convention.alpha or 0)}'} towards each of ({terms})"
    if len(returns) > 1:
        return f"mean({terms})"
    steps, t = next((steps, t) for steps in episodes for t, (x, a, _) in enumerate(steps) if (x, a) == tuple(pair))
    return _one_return([r for *_, r in steps[t:]], t, convention)


def _one_return(rewards: Sequence[Number], t: int, convention: Convention) -> str:
    """The formula for the return at step t, from the rewards that follow it."""
    gamma = 1 if convention.gamma is None else convention.gamma
    terms = [f"({decimal(r)})" if r < 0 else decimal(r) for r in rewards[:TERMS_SHOWN]]
    if gamma != 1:
        terms = [f"{decimal(gamma)}{f'^{k}' * (k > 1)}*" * (k > 0) + term for k, term in enumerate(terms)]
    total = " + ".join(terms + ["..."] * (len(rewards) > TERMS_SHOWN))
    if convention.gamma is not None:
        return total if len(rewards) > 1 else "its own reward, the last"
    return f"{f'({total})' if len(rewards) > 1 else total}/({max(convention.horizon or 0, t + len(rewards))}-{t})"
