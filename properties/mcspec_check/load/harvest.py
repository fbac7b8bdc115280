"""Finding the table that a learner left: in its result, on an object, or in a variable."""

import contextlib
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeAlias

import gymnasium

from mcspec_check.load.environment import Flavour, ProbeEnv
from mcspec_check.load.names import meaning
from mcspec_check.load.stubs import Stub
from mcspec_check.record.cells import Path, flatten, path

Pair: TypeAlias = tuple[int, int]
# The key of a cell, from its state's number, that state as it was shown, the action and the number of actions.
Layout: TypeAlias = Callable[[int, Path, int, int], Path]
RESULT = "the result"
LOCAL = "the local variable "
# A trial pays so much that a table of values stands out from those of counts and of probabilities.
PAY = 1_000_000.0
_LARGE = 5000
_MEANS = 16 * PAY  # no return of a trial is larger


def places(result: Any, objects: dict[str, Any], env: ProbeEnv, namespace: dict[str, Any]) -> dict[str, Any]:
    """Everything that might be the table, from the likeliest, under the words that a report uses for it."""
    found = {RESULT: result}
    if isinstance(result, tuple | list) and len(result) < 10:
        is_rows = all(isinstance(item, list) and len(item) == len(result[0]) for item in result)
        found = (found if is_rows else {}) | {f"item {i} of {RESULT}": item for i, item in enumerate(result)}
    elif isinstance(result, Mapping) and len(result) < 20:
        found |= {f"{RESULT}'s {key}": item for key, item in result.items() if isinstance(key, str)}
    found |= objects
    for frame in reversed(env.frames):
        if frame.f_locals is not namespace:
            found |= {LOCAL + name: value for name, value in frame.f_locals.items() if LOCAL + name not in found}
    found |= {name: value for name, value in namespace.items() if not name.startswith("__") and name not in found}
    return dict(pair for where, value in found.items() for pair in _opened(where, value, 2))


def _opened(where: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, type | Stub | gymnasium.Env | str) or inspect.ismodule(value) or inspect.isroutine(value):
        return
    if hasattr(value, "__len__") and hasattr(value, "__getitem__"):
        yield where, value
    elif depth and not type(value).__module__.startswith(("random", "numpy", "typing", "gymnasium", "logging")):
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
        names += filter(is_named_q, dir(type(value)))  # a property, a getter, or a table kept on the class
        for name in names:
            with contextlib.suppress(Exception):
                found = getattr(value, name)
                found = found() if inspect.ismethod(found) and is_named_q(name) else found
                yield from _opened(f"{where.removeprefix(LOCAL)}.{name}", found, depth - 1)


@dataclass(frozen=True)
class Table:
    where: str
    layout: Layout
    paid: bool  # the trial's rewards reached it

    def rows(self, value: Any, flavour: Flavour) -> list[tuple[int, int, float]]:
        pairs = _pairs(self.layout, flavour)
        return [(*pairs[key], q) for key, q in flatten(value).items() if key in pairs]


@lru_cache(maxsize=32)
def _pairs(layout: Layout, flavour: Flavour) -> dict[Path, Pair]:
    n = flavour.actions
    return {layout(x, shown, a, n): (x, a) for x, shown in enumerate(map(path, flavour.shown)) for a in range(n)}


def _usual(x: int, shown: Path, a: int, n: int) -> Path:
    return (*shown, a)


_UNUSUAL: tuple[Layout, ...] = (lambda x, shown, a, n: (a, *shown), lambda x, shown, a, n: (x * n + a,))


def is_named_q(where: str) -> bool:
    return meaning(where.replace(" ", ".").rpartition(".")[2].removeprefix("get")) == "q"


def find(found: dict[str, Any], flavour: Flavour, visited: list[Pair]) -> Table | None:
    """The table that a trial's rewards reached, or else the one that they should have reached."""
    usual = _pairs(_usual, flavour)
    paid_tables: dict[Table, tuple[bool, bool, bool, float]] = {}  # the least is the likeliest
    unpaid: list[Table] = []
    is_unreadable = False
    for where, value, cells in _tables(found):
        paid = {key: q for key, q in cells.items() if not abs(q) < _LARGE}
        if not paid:
            is_due = where == RESULT or is_named_q(where)
            if is_due and all(key in usual for key, q in cells.items() if q) and not _is_policy(value):
                unpaid.append(Table(where, _usual, paid=False))
        elif layout := _usual if paid.keys() <= usual.keys() else _unusual(paid, flavour, visited):
            # Where no name tells the means from the sums behind them, the means are the smaller.
            size, pairs = max(map(abs, paid.values())), set(map(_pairs(layout, flavour).get, paid))
            is_odd = not pairs <= set(visited) or 2 * len(pairs) < len(set(visited))
            if where.endswith(RESULT) or is_named_q(where) or size < _MEANS and not is_odd:
                rank = RESULT not in where, not is_named_q(where), is_odd, size
                paid_tables[Table(where, layout, paid=True)] = rank
        else:
            is_unreadable |= RESULT in where and isinstance(value, Mapping) or is_named_q(where)
    # What it returns is its answer, even if it keeps a better one to itself.
    if unpaid and unpaid[0].where == RESULT:
        return unpaid[0]
    best = min(paid_tables, key=paid_tables.__getitem__, default=None)
    if best and (RESULT in best.where or is_named_q(best.where) or not unpaid):
        return best
    return unpaid[0] if unpaid and not is_unreadable else None


def _tables(found: dict[str, Any]) -> Iterator[tuple[str, Any, dict[Path, float]]]:
    for where, value in found.items():
        with contextlib.suppress(TypeError):
            yield where, value, flatten(value)


def rows(table: Any) -> list[list[float]]:
    """None of them if it is not a table."""
    found: dict[Path, list[float]] = defaultdict(list)
    with contextlib.suppress(TypeError):
        for key, value in flatten(table).items():
            found[key[:-1]].append(value)
    return list(found.values())


def _is_policy(table: Any) -> bool:
    return {round(sum(row), 6) for row in rows(table)} == {1}


def _unusual(paid: dict[Path, float], flavour: Flavour, visited: list[Pair]) -> Layout | None:
    """Another arrangement, believed only if it has exactly the pairs that were visited."""
    return next((layout for layout in _UNUSUAL if set(map(_pairs(layout, flavour).get, paid)) == set(visited)), None)


def learned(found: dict[str, Any], actions: list[int]) -> Table | None:
    """A table whose learner numbers the states in its own way. State x was paid PAY · 1.1^x, once."""
    for where, _, cells in _tables({where: x for where, x in found.items() if RESULT in where or is_named_q(where)}):
        paid = sorted((key for key, q in cells.items() if abs(q) > _LARGE), key=lambda key: abs(cells[key]))
        states = tuple(key[:-1] for key in paid)
        if [key[-1] for key in paid] == actions and len(set(states)) == len(actions) > 0:
            return Table(where, partial(_renamed, states), paid=True)
    return None


def _renamed(states: tuple[Path, ...], x: int, shown: Path, a: int, n: int) -> Path:
    return (*states[x], a) if x < len(states) else (None, a)
