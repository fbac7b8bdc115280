"""The table that a run left, under its own labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.errors import InputError
from mcspec_check.record.cells import flatten, path
from mcspec_check.record.logs.columns import NO_VALUE, Array, Batch, InMemory, Source
from mcspec_check.record.logs.labels import Labels, listed
from mcspec_check.record.logs.log import Log
from mcspec_check.record.logs.rounding import Rounding
from mcspec_check.record.logs.sources import is_path, opened
from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.steps import Floats, Ints

COLUMNS = ("state", "action", "q")


@dataclass
class Table:
    """A table with one entry for each cell. A value may be NaN or infinite."""

    title: str
    positional: bool = False  # its rows are sequences, whose actions have only a place
    note: str = ""  # how it was read, where the file does not say
    states: Labels = field(default_factory=Labels)
    actions: Labels = field(default_factory=Labels)
    rounding: Rounding = field(default_factory=Rounding)
    state: Ints = field(init=False)
    action: Ints = field(init=False)
    q: Floats = field(init=False)


def read_table(q: Any, log: Log, convention: Convention, actions: object = None) -> Table:
    """Read a table from a file, from columns, or as a learner keeps it.

    The other arguments serve a file that does not name its columns. `actions` may list the actions' names in order.
    """
    table = Table(str(q) if is_path(q) else "the table")
    source = opened(q, COLUMNS, table.title, log.encodings)
    if source.names_its_columns():
        batches = list(source.batches())
    elif is_path(q) and (grid := source.grid()):
        return _from_grid(table, *grid, log, convention, actions if isinstance(actions, list) else None)
    else:
        batches = list(_own_table(table, source).batches())
    if not batches:
        raise InputError(f"{table.title} has no values")
    table.state = np.concatenate([batch.labels("state", table.states) for batch in batches])
    table.action = np.concatenate([batch.labels("action", table.actions) for batch in batches])
    return _filled(table, batches)


def _from_grid(
    table: Table, grid: Any, rows: Ints, log: Log, convention: Convention, actions: Sequence[object] | None
) -> Table:
    from mcspec_check.record.logs.grids import Played, best_reading

    replay = Replay(Model(convention), 1)
    for block in log.blocks():
        replay.feed(block)
    reading = best_reading(grid, Played(log.states, log.actions, replay.taken > 0, replay.q), actions, table.title)
    table.states, table.actions = reading.states.labels, reading.actions.labels
    table.state, table.action = reading.state, reading.action
    table.note = f"{table.title} was read as {reading}"
    return _filled(
        table, [Batch(table.title, {"q": Array(grid.flat[reading.cell])}, rows[reading.cell // len(grid.T)])]
    )


def _filled(table: Table, batches: list[Batch]) -> Table:
    """Give the table its values, and refuse it if a pair has two that differ."""
    table.q = np.concatenate([_values(batch, table.rounding) for batch in batches])
    pairs = table.state * len(table.actions) + table.action
    order = np.argsort(pairs, kind="stable")
    for at in np.flatnonzero(np.diff(pairs[order]) == 0):
        twice = order[at : at + 2]
        if not np.array_equal(table.q[twice[0]], table.q[twice[1]], equal_nan=True):
            first, second = np.concatenate([batch.rows for batch in batches])[twice]
            names = table.states.names[table.state[twice[0]]], table.actions.names[table.action[twice[0]]]
            raise InputError(f"{table.title}, row {second}: Q({listed(names)}) has another value in row {first}")
    return table


def _values(batch: Batch, rounding: Rounding) -> Floats:
    values = batch.columns["q"].numbers()
    blanks = np.flatnonzero(np.isnan(values))
    for at, cell in zip(blanks.tolist(), batch.texts("q", blanks), strict=True):
        if cell.lower() not in NO_VALUE:
            batch.refuse_number("q", at)
    rounding.see(batch, "q", values)
    return values


def _own_table(table: Table, source: Source) -> Source:
    """Turn a table as a learner keeps it into columns. Any other source is given back, to say what it lacks."""
    if not isinstance(source, InMemory):
        return source
    table.positional = _is_positional(source.content)
    try:
        # Keys stay whole, since ((1, 2), ()) and ((1,), (2,)) are two states.
        cells = flatten(source.content, lambda key: (key,))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"cannot read {table.title}: {error}") from None
    paths = [at if len(at) != 1 else at[0] if isinstance(at[0], tuple) else path(at[0]) for at in cells]
    if any(len(at) < 2 for at in paths):
        raise InputError(f"{table.title} must hold a value for each state and action, not for each state")
    columns = {
        "state": [at[0] if len(at) == 2 else at[:-1] for at in paths],
        "action": [at[-1] for at in paths],
        "q": np.array(list(cells.values())),
    }
    return InMemory(columns, COLUMNS, table.title)


def _is_positional(q: Any) -> bool:
    if isinstance(q, Mapping):
        return any(_is_positional(row) for row in islice(q.values(), 1))
    if isinstance(q, list | tuple):
        return not any(isinstance(row, Mapping) for row in q[:1])
    return isinstance(q, np.ndarray) and q.ndim > 0
