"""A log, as blocks of whole episodes."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from mcspec_check.errors import InputError
from mcspec_check.record.logs.columns import Batch, headings
from mcspec_check.record.logs.labels import Labels, text
from mcspec_check.record.logs.rounding import Rounding
from mcspec_check.record.logs.sources import is_path, opened
from mcspec_check.replay.steps import Floats, Ints, Steps
from mcspec_check.spec import MAX_ACTIONS

COLUMNS = ("episode", "state", "action", "reward")
MAX_REWARD = 1e150
MAX_CELLS = 20_000_000
STEPS_KEPT = 500_000

Item = TypeVar("Item")


class Log:
    """A log that can be read any number of times. Its labels, counts and remarks cover what has been read."""

    def __init__(self, source: Any) -> None:
        self.title = str(source) if is_path(source) else "the log"
        self.encodings: set[str] = set()  # shared with its table
        has_columns = is_path(source) or headings(source) or isinstance(source, np.ndarray) and source.ndim == 2
        self._source = opened(source if has_columns else _columns(source), COLUMNS, self.title, self.encodings)
        self.states, self.actions = Labels(), Labels()
        self.rounding = Rounding()
        self._kept: list[Steps] = []
        self.steps = self.episodes = 0
        self.disorder = ""  # the first sign that episodes are missing or out of order
        self.doubt = ""  # why its episodes may not be those that were played

    def blocks(self) -> Iterator[Steps]:
        """Give blocks of whole episodes. The first ones are kept, so that a short log is parsed only once."""
        kept = list(self._kept)
        yield from kept
        size = sum(len(block.state) for block in kept)
        if 0 < size == self.steps:
            return
        for block in islice(_ahead(self._blocks()), len(kept), None):
            if size < STEPS_KEPT and not kept:
                self._kept.append(block)
            size += len(block.state)
            yield block

    def _blocks(self) -> Iterator[Steps]:
        episodes = _Episodes()
        held: list[tuple[Ints, Ints, Floats]] = []  # the steps of the episode that is still open
        steps = count = 0
        for batch in _ahead(self._source.batches()):
            columns = batch.labels("state", self.states), batch.labels("action", self.actions), self._rewards(batch)
            refuse_size(len(self.states), len(self.actions))
            starts = episodes.starts(batch)
            steps, count = steps + len(batch.rows), count + len(starts)
            if len(starts):
                waiting = sum(len(part[0]) for part in held)
                lengths = np.diff(starts, prepend=-waiting) if waiting else np.diff(starts)
                if len(lengths):
                    yield _joined(lengths, [*held, [column[: starts[-1]] for column in columns]])
                held, columns = [], (columns[0][starts[-1] :], columns[1][starts[-1] :], columns[2][starts[-1] :])
            held.append(columns)
        if not steps:
            raise InputError(f"{self.title} has no steps")
        episodes.refuse_repeats(self.title)
        self.steps, self.episodes, self.disorder, self.doubt = steps, count, episodes.disorder, episodes.doubt
        yield _joined(np.array([sum(len(part[0]) for part in held)]), held)

    def _rewards(self, batch: Batch) -> Floats:
        rewards = batch.columns["reward"].numbers()
        largest = float(np.maximum(rewards.max(), -rewards.min()))
        if not largest <= MAX_REWARD:
            at = int(np.argmin(np.abs(rewards) <= MAX_REWARD))
            if np.isfinite(rewards[at]):
                batch.refuse(at, f"the reward {rewards[at]:g} is beyond the limit of {MAX_REWARD:g}")
            batch.refuse_number("reward", at)
        self.rounding.see(batch, "reward", rewards)
        return rewards


def refuse_size(states: int, actions: int) -> None:
    if actions > MAX_ACTIONS or states * actions > MAX_CELLS:
        raise InputError(
            f"{states:,} states and {actions:,} actions are past the limit of {MAX_ACTIONS:,} actions and "
            f"{MAX_CELLS:,} pairs: both must be discrete"
        )


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Give the items, making the next one in another thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = worker.submit(next, items, None)
            yield item


def _joined(lengths: Ints, parts: Iterable[Iterable[Any]]) -> Steps:
    return Steps(lengths, *map(np.concatenate, zip(*parts, strict=True)))


def _columns(episodes: Any) -> dict[str, Any]:
    """Give the columns of a log that is a list of episodes of (state, action, reward) steps."""
    try:
        rows = [(i, state, action, reward) for i, steps in enumerate(episodes) for state, action, reward in steps]
    except (TypeError, ValueError):
        raise InputError(
            f"a log is a path, columns named {', '.join(COLUMNS)}, or a list of episodes of (state, action, reward)"
        ) from None
    return {name: [row[i] for row in rows] for i, name in enumerate(COLUMNS)}


def _merged(ids: Floats, jump: float) -> str:
    """Say so if episode numbers, from their first jump on, have lost their last digit. Otherwise say nothing."""
    before = ids[0] - jump
    if not 10 <= jump <= before / 100 or before % 10 or (ids % 10).any():
        return ""
    return (
        f"episode {ids[0]:.15g} follows {before:.15g}, so rounding seems to have merged several episodes under one "
        "number: write the numbers in full (in MATLAB and Octave, with 'precision', 17)"
    )


class _Episodes:
    """Finds where episodes start, and that none starts twice.

    Ids are remembered as ranges of consecutive numbers, so a log that counts its episodes takes no memory.
    """

    def __init__(self) -> None:
        self.disorder = self.doubt = ""
        self._last = np.nan
        self._ranges: list[Floats] = []  # rows of (first id, last id, the row at which it starts)
        self._size = self._checked = 0

    def starts(self, batch: Batch) -> Ints:
        """Give the places in the next batch at which an episode starts."""
        starts, cells = batch.columns["episode"].runs()
        ids = cells.numbers()
        words = np.flatnonzero(~(np.abs(ids) < 2**53))
        if len(words):
            names = [text(cell) for cell in cells.cells(words)]
            for at, name in zip(words, names, strict=True):
                if name.lower() in ("", "nan", "na"):
                    batch.refuse(starts[at], "the episode is empty")
            ids = ids.copy()
            ids[words] = [hash(name) for name in names]
        steps = np.diff(ids, prepend=self._last)
        if not steps.all():
            starts, ids, steps = (array[steps != 0] for array in (starts, ids, steps))
        if not len(ids):
            return starts
        breaks = np.flatnonzero(steps != 1)
        jumps = breaks[~np.isnan(steps[breaks])]
        if len(jumps) and not len(words) and not self.disorder:
            at = jumps[0]
            jump = f"episode {ids[at]:.15g} follows {ids[at] - steps[at]:.15g}"
            self.disorder = f"episodes may be missing or out of order: at row {batch.rows[starts[at]]}, {jump}"
        if len(jumps) and not len(words) and not self.doubt:
            self.doubt = _merged(ids[jumps[0] :], steps[jumps[0]])
        firsts = np.r_[0, breaks[breaks > 0]]
        rows = [batch.rows[at] for at in starts[firsts].tolist()]
        self._ranges.append(np.column_stack([ids[firsts], ids[np.r_[firsts[1:], 0] - 1], rows]))
        self._last, self._size = ids[-1], self._size + len(firsts)
        if self._size > 2 * self._checked:
            self.refuse_repeats(batch.source)
        return starts

    def refuse_repeats(self, source: str) -> None:
        ranges = np.concatenate(self._ranges)
        first, last, row = ranges[np.argsort(ranges[:, 0], kind="stable")].T
        self._checked = self._size
        clashes = np.flatnonzero((first[1:] <= last[:-1]) & ((first[1:] - first[:-1]) % 1 == 0))
        if len(clashes):
            at = clashes[np.argmin(np.maximum(row[clashes], row[clashes + 1]))]
            which = f"episode {first[at + 1]:.15g}" if abs(first[at + 1]) < 2**53 else "an episode"
            raise InputError(
                f"{source}, row {row[at + 1]:.0f}: {which} also has steps elsewhere, so episodes are interleaved or "
                "several runs are joined; each episode's rows must be together, in the order played"
            )
