"""A table saved without the headings state, action and q: a matrix, or such rows under other headings or none.

Such a grid of cells can be read in several ways. We take the one that agrees with the log on which pairs were played.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcspec_check.errors import InputError
from mcspec_check.record.logs.columns import folded, is_unnamed, is_word, number
from mcspec_check.record.logs.labels import Labels, listed, text
from mcspec_check.replay.steps import Bools, Floats, Ints

# A reading fits if nearly all of its values are near those that the log gives. The judge then looks closely.
NEARLY_ALL, NEAR = 0.9, 0.01
SAMPLE = 100  # rows that show whether a column holds states or values


@dataclass(frozen=True)
class Played:
    """What the log says of each of its pairs, as states by actions."""

    states: Labels
    actions: Labels
    taken: Bools
    q: Floats


@dataclass(frozen=True)
class Naming:
    """One way to tell which state, or which action, each row or column stands for."""

    labels: Labels
    numbers: Ints  # in `labels`, for each row or column
    first: int | None = None  # if they are simply counted, the number that they are counted from
    overrules: bool = False  # the file has numbers of its own for them
    must_fit: bool = False  # the file has words of its own for them, which may be in any order

    @classmethod
    def of(cls, names: Sequence[object], **how: Any) -> "Naming":
        labels = Labels()
        return cls(labels, labels.number(names), **how)


@dataclass(frozen=True)
class Reading:
    """One way to read a grid."""

    states: Naming
    actions: Naming
    state: Ints  # for each value
    action: Ints
    cell: Ints  # where each value is in the flattened grid
    row_for: str  # "state", "action" or "pair"

    def __str__(self) -> str:
        counted = {"states": self.states.first, "actions": self.actions.first}
        ways = [f", counting the {what} from {first}" for what, first in counted.items() if first is not None]
        return f"a row for each {self.row_for}{''.join(ways)}"


def best_reading(grid: Any, played: Played, actions: Sequence[object] | None, title: str) -> Reading:
    """Choose how to read a grid, or raise InputError. `actions` names the columns of a matrix, if the user did."""
    values = np.array([number(cell) for cell in grid.flat]) if grid.dtype == object else grid.astype(float).ravel()
    trials = [
        _Trial.of(reading, np.nan_to_num(values[reading.cell]), played)
        for reading in _readings(grid, played, actions)
        if not any(map(is_word, grid.flat[reading.cell[:2]]))  # or else it takes a heading or a row name for a value
        and _names_enough(reading.states, played.states)
        and _names_enough(reading.actions, played.actions)
    ]
    trials = [trial for trial in trials if trial.fits or not trial.reading.actions.must_fit]
    if not trials:
        raise InputError(
            f"{title} does not name the log's states ({listed(played.states.names)}) and actions "
            f"({listed(played.actions.names)}): give it the columns state, action and q, or save a matrix with the "
            f"actions as its header and the states as its first column; it begins {listed(list(map(text, grid[0])))}"
        )
    # Where Q starts at random, every reading has values for pairs that were not played, and they show nothing.
    count_strays = min((trial.gaps, trial.strays) for trial in trials)[1] <= 1
    best = min(trials, key=lambda trial: trial.rank(count_strays))
    for other in trials:
        if other.rank(count_strays) == best.rank(count_strays) and not np.array_equal(best.q, other.q):
            raise InputError(
                f"{title} may have {best.reading}, or {other.reading}, and the log does not settle which: save it with "
                "the columns state, action and q, or with the states as row names and the actions as its header"
            )
    return best.reading


@dataclass(frozen=True)
class _Trial:
    """How well a reading agrees with the log."""

    reading: Reading
    q: Floats  # the values that it gives the pairs that were played
    fits: bool
    gaps: int  # pairs that were played, and have no value or have two
    strays: int  # values of pairs that were not played; 0 does not count, and the commonest other counts once

    @classmethod
    def of(cls, reading: Reading, values: Floats, played: Played) -> "_Trial":
        x = played.states.find(reading.states.labels)[reading.state]
        a = played.actions.find(reading.actions.labels)[reading.action]
        is_played = (x >= 0) & (a >= 0) & played.taken[x, a]
        q = np.full(played.q.shape, np.nan)
        q[x[is_played], a[is_played]] = values[is_played]
        gaps = played.taken.sum() + is_played.sum() - 2 * np.count_nonzero(~np.isnan(q))
        _, repeats = np.unique(values[~is_played & (values != 0)], return_counts=True)
        strays = repeats.sum() - repeats.max(initial=1) + 1
        return cls(reading, np.nan_to_num(q[played.taken]), _fits(q, played), int(gaps), int(strays))

    def rank(self, count_strays: bool) -> tuple[int, ...]:
        """Give a key by which the likeliest reading sorts first."""
        states, actions = self.reading.states, self.reading.actions
        liberties = ("pair", "state", "action").index(self.reading.row_for) + states.overrules + actions.overrules
        return not self.fits, self.gaps + self.strays * count_strays, len(actions.labels), liberties


def _names_enough(naming: Naming, played: Labels) -> bool:
    """Tell whether a naming has the log's labels. A matrix has room for all, but a faulty dict may lack some."""
    found = naming.labels.find(played) >= 0
    return bool(found.all() if naming.first is not None else found.mean() >= 0.5)


def _fits(q: Floats, played: Played) -> bool:
    telling = played.taken & (played.q != 0)
    return bool(telling.any() and np.isclose(q, played.q, rtol=NEAR, atol=0)[telling].mean() >= NEARLY_ALL)


def _readings(grid: Any, played: Played, actions: Sequence[object] | None) -> Iterator[Reading]:
    cell = np.arange(grid.size).reshape(grid.shape)
    parts = _parts(played.states)
    for top in range(min(2, len(grid))):  # rows of header
        if grid.shape[1] - 2 in (1, 2, parts, parts + 1) and (not top or _may_head_values(grid[0, -1])):
            for by_state in _named(grid[top:, :-2], played.states):
                by_action = Naming.of(grid[top:, -2])
                if by_state.numbers.min() >= 0 <= by_action.numbers.min():
                    yield Reading(by_state, by_action, by_state.numbers, by_action.numbers, cell[top:, -1], "pair")
    if "action" not in folded(grid[0, 1:]):
        yield from _matrices(grid, cell, played.states, actions, "state")
    if 2 * grid.shape[1] >= len(played.states) and len(grid) <= 2 * len(played.actions) + 1:
        yield from _matrices(grid.T, cell.T, played.states, actions, "action")


def _may_head_values(heading: object) -> bool:
    return is_unnamed(heading) or folded([heading])[0] in ("q", "freq", "x")


def _matrices(
    grid: Any, cell: Ints, states: Labels, actions: Sequence[object] | None, row_for: str
) -> Iterator[Reading]:
    """Read a grid as states by actions, with or without a header, and with or without columns of row names."""
    for top in range(min(2, len(grid))):
        for left in range(min(grid.shape[1], _parts(states) + 2)):
            names, header = grid[top:, :left], grid[0, left:] if top else None
            if header is None and left and not text(grid[0, 0]):
                continue  # an empty corner marks a header
            by_columns = list(_action_namings(header, grid.shape[1] - left, actions))
            is_from_r = header is not None and not text(grid[0, 0]) and is_word(header[0])  # "", V1, V2
            for by_state in _state_namings(names, states, is_from_r):
                for by_action in by_columns:
                    state, action = np.meshgrid(by_state.numbers, by_action.numbers, indexing="ij")
                    kept = (state >= 0) & (action >= 0)
                    if kept.any():
                        yield Reading(by_state, by_action, state[kept], action[kept], cell[top:, left:][kept], row_for)


def _state_namings(names: Any, states: Labels, is_from_r: bool) -> Iterator[Naming]:
    """Give the ways to name the rows. R numbers them from 1 and pandas from 0, whatever the states are."""
    if not names.shape[1]:
        yield from _counted(len(names), (0, 1))
        return
    yield from _named(names, states)
    if names.shape[1] == 1 and _is_count(names[:, 0]):
        is_from_one = number(names[0, 0]) == 1
        yield from _counted(len(names), (0, 1) if is_from_r or not is_from_one else (), overrules=True)


def _action_namings(header: Any, count: int, actions: Sequence[object] | None) -> Iterator[Naming]:
    if header is not None:
        yield Naming.of(header)
    if header is None or _is_count(header):
        yield from _counted(count, (0, 1), overrules=header is not None)
        if actions and len(actions) == count:
            yield Naming.of(actions, overrules=True)
    elif all(map(is_word, header)):
        yield from _counted(count, (0, 1), overrules=True, must_fit=True)


def _named(names: Any, played: Labels) -> Iterator[Naming]:
    """Name each row by its cells, and also by all but the first if that only numbers the rows."""
    are_values = played.whole_numbers() and any(number(name) % 1 > 0 for name in names[:SAMPLE].flat)
    if names.shape[1] in (1, _parts(played)) and not are_values:
        yield Naming.of(names[:, 0] if names.shape[1] == 1 else [f"({', '.join(map(text, row))})" for row in names])
    if names.shape[1] > 1 and _is_count(names[:, 0]):
        yield from _named(names[:, 1:], played)


def _parts(states: Labels) -> int:
    """Count the parts of a state such as (3, 4), each of which may have a column."""
    return len(re.split(r"[,\s]+", states.names[0].strip("()[] ,")))


def _counted(count: int, firsts: Sequence[int], **how: bool) -> Iterator[Naming]:
    return (Naming.of(range(first, first + count), first=first, **how) for first in firsts)


def _is_count(names: Any) -> bool:
    """Tell whether names only count from 0 or from 1, as do 0, 1, 2 and V1, V2, V3."""
    found = (re.fullmatch(r"\D*(\d{1,9})(?:\.0*)?\D*", text(name)) for name in names)
    offsets = (int(match[1]) - at if match else None for at, match in enumerate(found))
    first = next(offsets)
    return first in (0, 1) and all(offset == first for offset in offsets)
