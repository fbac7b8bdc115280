"""Finding the table of a learner that we could not watch: in its result, on an object, or in a variable."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gymnasium

from mcspec_check.load.names import meaning
from mcspec_check.load.role import Raised
from mcspec_check.load.stubs import Stub
from mcspec_check.record.cells import Path, flatten, path
from mcspec_check.record.launch import Outcome
from mcspec_check.record.probe_env import Flavour

RESULT = "the result"
# A trial pays so much that a table of values stands out from those of counts and of probabilities.
PAY = 1_000_000.0
_LARGE = PAY / 200


@dataclass(frozen=True)
class TablePlace:
    where: str  # in the words that a report uses
    is_paid: bool  # the trial's rewards reached it

    def rows(self, outcome: Outcome, flavour: Flavour) -> list[tuple[int, int, float]]:
        """Its cells, as the protocol gives them."""
        try:
            cells, pairs = flatten(_places(outcome)[self.where]), _pairs(flavour)
        except (KeyError, TypeError):
            raise Raised(f"{self.where} is no longer a table of numbers") from None
        return [(*pairs[key], q) for key, q in cells.items() if q and key in pairs]


def find_table(outcome: Outcome, flavour: Flavour) -> TablePlace | None:
    """The table that a trial's rewards reached, or else the one that they should have reached."""
    pairs, found = _pairs(flavour), {}
    for where, value in _places(outcome).items():
        with contextlib.suppress(TypeError):
            cells = {key: q for key, q in flatten(value).items() if q}
            size, is_named = max(map(abs, cells.values()), default=0), _is_named_q(where)
            is_policy = len(cells) > 1 and size <= 1
            if cells.keys() <= pairs.keys() and (size > _LARGE or is_named or where == RESULT and not is_policy):
                # What it returns is its answer. Where no name tells the means from their sums, they are the smaller.
                found[TablePlace(where, size > _LARGE)] = RESULT not in where, not is_named, size <= _LARGE, size
    return min(found, key=found.__getitem__, default=None)


def _places(outcome: Outcome) -> dict[str, Any]:
    result = outcome.result
    found = {RESULT: result}
    if isinstance(result, tuple):
        found = {f"item {at} of {RESULT}": item for at, item in enumerate(result)}
    elif isinstance(result, Mapping):
        found |= {
            f"{RESULT}'s {key}": item for key, item in result.items() if isinstance(key, str) and _is_named_q(key)
        }
    found |= (outcome.binder.objects if outcome.binder else {}) | outcome.namespace
    return dict(pair for where, value in found.items() if where[:2] != "__" for pair in _opened(where, value, 2))


def _opened(where: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, type | Stub | gymnasium.Env | str) or inspect.ismodule(value) or inspect.isroutine(value):
        return
    if hasattr(value, "__len__") and hasattr(value, "__getitem__"):
        yield where, value
    elif depth:
        for name in [*getattr(value, "__dict__", ()), *filter(_is_named_q, dir(type(value)))]:
            with contextlib.suppress(Exception):  # a property or a getter may raise anything
                found = getattr(value, name)
                yield from _opened(f"{where}.{name}", found() if inspect.ismethod(found) else found, depth - 1)


@lru_cache(maxsize=32)
def _pairs(flavour: Flavour) -> dict[Path, tuple[int, int]]:
    return {(*path(shown), a): (x, a) for x, shown in enumerate(flavour.shown) for a in range(flavour.actions)}


def _is_named_q(where: str) -> bool:
    return meaning(where.rpartition(".")[2].removeprefix("get")) in ("q", "v")
