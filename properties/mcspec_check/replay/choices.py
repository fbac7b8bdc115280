"""Each action, beside the row of Q as it stood when its episode began."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcspec_check.replay.steps import Bools, Floats, Ints, Steps

Singles: TypeAlias = NDArray[np.float32]
Bounds: TypeAlias = NDArray[np.complex64]

# Values this near may be taken for a tie, as np.isclose would.
RELATIVE_TIE, ABSOLUTE_TIE = 5e-5, 5e-8


@dataclass(frozen=True)
class Choices:
    """A block of steps, sorted by state and then by time. Q is known only to lie between two bounds."""

    low: Singles  # actions by steps; NaN for an action not yet tried
    high: Singles
    steps: Steps
    order: Ints  # where in `steps` each one is
    episode: Ints  # within the block
    fresh: Bools  # it is the episode's first visit to this state
    numbers: Ints  # of the block's episodes in the whole run, from 1
    earlier: Floats | None = None  # how often each state was updated before the block

    @classmethod
    def of_row(cls, row: Sequence[float], actions: Sequence[int] | Ints) -> "Choices":
        """A sampler's draws, as one episode in one state."""
        action, order = np.asarray(actions, np.intp), np.arange(len(actions))
        both = bounds(np.array(row, float), 0.0)[:, None].repeat(len(action), axis=1)
        steps = Steps(np.array([len(action)]), np.zeros_like(action), action, np.zeros(len(action)))
        return cls(both.real, both.imag, steps, order, steps.episode, order == 0, np.ones(1, np.intp))

    @cached_property
    def action(self) -> Ints:
        return self.steps.action.take(self.order)

    @cached_property
    def state(self) -> Ints:
        return self.steps.state.take(self.order)

    @cached_property
    def t(self) -> Ints:
        """The place of each step in its episode."""
        return self.order - self.steps.starts.take(self.episode)

    @property
    def visits(self) -> Ints:
        """About how often the state was visited before."""
        in_block = np.arange(len(self.state)) - self.state.searchsorted(self.state)
        return in_block if self.earlier is None else in_block + self.earlier.take(self.state).astype(np.intp)

    @cached_property
    def top(self) -> Singles:
        top: Singles = np.fmax.reduce(self.low, axis=0)
        return top

    @cached_property
    def best(self) -> Ints:
        best: Ints = (self.low == self.top).argmax(axis=0)
        return best

    @cached_property
    def worse(self) -> Bools:
        """The actions that only exploring picks: tried, and below the best beyond doubt."""
        return np.less(self.high, self.top)

    @property
    def above_worst(self) -> Bools:
        return np.greater(self.low, np.fmin.reduce(self.high, axis=0))

    @cached_property
    def untried(self) -> Bools:
        return np.isnan(self.low)

    @cached_property
    def negative(self) -> Bools:
        """No action that was tried is surely worth more than 0."""
        return np.less_equal(self.top, 0)

    @cached_property
    def zero_sum(self) -> Bools:
        with np.errstate(all="ignore"):
            low, high = (np.add.reduce(q, axis=0, where=~self.untried) for q in (self.low, self.high))
        near: Bools = (low <= 0) & (high >= 0)
        return near

    @cached_property
    def _last_time(self) -> Ints:
        """A step of the last episode that visited the same state, if `seen_before`."""
        return np.maximum.accumulate(np.where(self.fresh, np.arange(len(self.fresh)), 0)) - 1

    @cached_property
    def seen_before(self) -> Bools:
        """An earlier episode of the block visited this state."""
        return np.logical_and(self._last_time >= 0, np.equal(self.state[self._last_time], self.state))

    @cached_property
    def just_updated(self) -> Bools:
        """The episode just before this one visited this state."""
        return np.logical_and(self.seen_before, np.equal(self.episode[self._last_time], self.episode - 1))

    def worse_before(self, by_visit: bool) -> Bools:
        """`worse` before the state's last update, or else one episode ago. None is, where that is unknown."""
        before = self.worse.take(self._last_time, axis=1)
        return np.logical_and(before if by_visit else np.where(self.just_updated, before, self.worse), self.seen_before)

    def previous(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each step, the value at the step played before it; 0 at the start of the block."""
        in_time = np.zeros(len(values) + 1, values.dtype)
        in_time[self.order + 1] = values
        return in_time.take(self.order)

    def chosen(self, among: Bools) -> Bools:
        """Whether each step's action is among those marked."""
        size = len(self.action)
        return among.reshape(-1).take(self.action * size + np.arange(size))


@dataclass(frozen=True)
class Totals:
    """A block's steps in the states whose worse actions stayed the same throughout."""

    worse: Bools  # actions by states
    tried: Ints  # the number of actions tried in each state
    taken: Floats  # how often each pair was played: after step 0, and at step 0
    number: int  # of the block's first episode


def bounds(q: Floats, error: Floats | float) -> Bounds:
    """The low and high bounds as one complex number, so that they move together."""
    error += RELATIVE_TIE * np.abs(q) + ABSOLUTE_TIE
    both = np.empty(q.shape, np.complex64)
    with np.errstate(over="ignore", invalid="ignore"):
        both.real, both.imag = q - error, q + error
    return both
