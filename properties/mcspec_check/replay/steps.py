"""Recorded play, as arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.intp]
Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]

BLOCK = 70_000  # steps replayed at a time
LONG = 200_000  # steps in a run that is too long to replay for every guess


@dataclass(frozen=True)
class Steps:
    """Whole episodes, one entry per step. States and actions are numbered from 0."""

    lengths: Ints  # one entry per episode
    state: Ints
    action: Ints
    reward: Floats
    ends_in: Ints | None = None  # the state in which each episode ended, where that is known

    @classmethod
    def of(cls, episodes: Iterable[Iterable[tuple[int, int, Any]]], ends_in: Iterable[int] | None = None) -> "Steps":
        """From lists of (state, action, reward).

        >>> Steps.of([[(0, 1, 2)], [(1, 0, 0), (0, 0, 3)]]).episodes()
        [[(0, 1, 2.0)], [(1, 0, 0.0), (0, 0, 3.0)]]
        """
        lists = [list(steps) for steps in episodes]
        state, action, reward = np.array([step for steps in lists for step in steps], float).reshape(-1, 3).T
        lengths = np.array([len(steps) for steps in lists], np.intp)
        ends = None if ends_in is None else np.fromiter(ends_in, np.intp)
        return cls(lengths, state.astype(np.intp), action.astype(np.intp), reward.copy(), ends)

    def episodes(self) -> list[list[tuple[int, int, float]]]:
        steps = list(zip(self.state.tolist(), self.action.tolist(), self.reward.tolist(), strict=True))
        return [steps[start:stop] for start, stop in zip(self.starts, self.stops, strict=True)]

    def split(self, size: int) -> Iterator["Steps"]:
        """Blocks of about `size` steps, without the episodes that have none."""
        if 0 < len(self.state) <= size and self.lengths.all():
            yield self
            return
        played = np.flatnonzero(self.lengths)
        size = len(self.state) // (len(self.state) // size + 1) + 1  # so that no small block is left over
        for part in np.split(played, np.flatnonzero(np.diff(self.starts[played] // size)) + 1):
            if len(part):
                span = slice(self.starts[part[0]], self.stops[part[-1]])
                ends = None if self.ends_in is None else self.ends_in[part]
                yield Steps(self.lengths[part], self.state[span], self.action[span], self.reward[span], ends)

    def first(self, episodes: int) -> "Steps":
        """The first so many episodes."""
        span, ends = slice(self.stops[episodes - 1]), None if self.ends_in is None else self.ends_in[:episodes]
        return Steps(self.lengths[:episodes], self.state[span], self.action[span], self.reward[span], ends)

    @cached_property
    def stops(self) -> Ints:
        return self.lengths.cumsum()

    @cached_property
    def starts(self) -> Ints:
        return self.stops - self.lengths

    @cached_property
    def episode(self) -> Ints:
        """The episode of each step."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    @cached_property
    def t(self) -> Ints:
        """The place of each step in its episode."""
        return np.arange(len(self.state)) - self.starts.take(self.episode)

    @property
    def pair(self) -> Ints:
        """A number for each step's state and action together."""
        return self.state * (int(self.action.max()) + 1) + self.action


@dataclass(frozen=True)
class Writes:
    """Every store into the table, in order of time."""

    episode: Ints  # the last one begun, from 0
    state: Ints
    action: Ints
    value: Floats
    alpha: Floats  # the program's own α as it then stood; NaN if it has none

    def follow(self, steps: Steps) -> bool:
        """Whether they were made as each of these episodes ended, rather than all at the end of the run."""
        last = len(steps.lengths) - 1
        return bool(steps.lengths.all() and 2 * len(np.unique(self.episode)) > last and self.episode.max() == last)

    def find(self, state: Ints, action: Ints, episode: Ints, skip: Ints | int = 0) -> Ints:
        """For each pair, its last store by the end of the episode, or the one `skip` before that; -1 if it has none."""
        if not len(self.state):
            return np.full(len(state), -1)
        n, span = (max(int(a.max()), int(b.max())) + 2 for a, b in ((action, self.action), (episode, self.episode)))
        keys = (self.state.astype(np.int64) * n + self.action) * span + self.episode + 1
        order = np.argsort(keys, kind="stable")
        at = np.searchsorted(keys[order], (state * n + action) * span + episode + 1, side="right") - 1 - skip
        store = order[at.clip(min=0)]
        return np.where((at >= 0) & (self.state[store] == state) & (self.action[store] == action), store, -1)
