"""The table that a run left, under its own labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from mcspec_check.errors import InputError
from mcspec_check.record.cells import Path, flatten, path
from mcspec_check.record.logs.columns import Batch, batches, folded, headings, is_path
from mcspec_check.record.logs.labels import Labels, listed
from mcspec_check.record.logs.rounding import Rounding
from mcspec_check.replay.steps import Floats, Ints

COLUMNS = ("state", "action", "q")
NO_VALUE = ("", "na", "nan", "-nan", "-nan(ind)", "n/a", "#n/a", "#div/0!")  # what 0/0 becomes for a pair never visited


@dataclass
class Table:
    """One entry per cell. A value may be NaN or infinite."""

    title: str
    positional: bool = False  # its rows are sequences, whose actions have only a place
    states: Labels = field(default_factory=Labels)
    actions: Labels = field(default_factory=Labels)
    rounding: Rounding = field(default_factory=Rounding)
    state: Ints = field(init=False)
    action: Ints = field(init=False)
    q: Floats = field(init=False)


def read_table(source: Any) -> Table:
    """From a file, columns or a learner's own Q."""
    table = Table(str(source) if is_path(source) else "the table")
    if not is_path(source) and not set(COLUMNS) <= set(folded(headings(source)[:1000])):
        table.positional = _positional(source)
        source = _columns(source)
    parts = [
        (batch.labels("state", table.states), batch.labels("action", table.actions), _values(batch, table), batch.rows)
        for batch in batches(source, COLUMNS, table.title)
    ]
    if not parts:
        raise InputError(f"{table.title} has no values")
    *columns, rows = zip(*parts, strict=True)
    table.state, table.action, table.q = map(np.concatenate, columns)
    pairs = table.state * len(table.actions) + table.action
    order = np.argsort(pairs, kind="stable")
    for at in np.flatnonzero(np.diff(pairs[order]) == 0):
        twice = order[at : at + 2]
        if str(table.q[twice[0]] + 0) != str(table.q[twice[1]] + 0):  # NaN equals NaN
            first, second = np.concatenate(rows)[twice]
            names = table.states.names[table.state[twice[0]]], table.actions.names[table.action[twice[0]]]
            raise InputError(f"{table.title}, row {second}: Q({listed(names)}) has another value in row {first}")
    return table


def _values(batch: Batch, table: Table) -> Floats:
    values = batch.columns["q"].numbers()
    blanks = np.flatnonzero(np.isnan(values))
    for at, cell in zip(blanks.tolist(), batch.texts("q", blanks), strict=True):
        if cell.lower() not in NO_VALUE:
            batch.refuse_number("q", at)
    table.rounding.see(batch, "q", values)
    return values


def _positional(q: Any) -> bool:
    if isinstance(q, Mapping):
        return any(_positional(row) for row in islice(q.values(), 1))
    if isinstance(q, list | tuple):
        return not any(isinstance(row, Mapping) for row in q[:1])
    return isinstance(q, np.ndarray) and q.ndim > 0


def _columns(q: Any) -> dict[str, Any]:
    try:
        cells = list(_cells(q, ()))
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"cannot read the table: {error}") from None
    if any(len(keys) < 2 for keys, _ in cells):
        raise InputError("the table must hold a value for each state and action, not for each state")
    return {
        "state": [keys[0] if len(keys) == 2 else keys[:-1] for keys, _ in cells],
        "action": [keys[-1] for keys, _ in cells],
        "q": np.array([value for _, value in cells]),
    }


def _cells(q: Any, at: Path) -> Iterator[tuple[Path, float]]:
    """As `flatten`, but a dict's keys stay whole: ((1, 2), ()) and ((1,), (2,)) are two states."""
    if isinstance(q, Mapping):
        for key, item in q.items():
            yield from _cells(item, (*at, key))
    elif q is not None:
        for rest, value in flatten(q).items():
            if len(keys := at + rest) == 1:  # a pair
                keys = keys[0] if isinstance(keys[0], tuple) else path(keys[0])
            yield keys, value
