"""Replaying recorded steps into a table, block by block."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from mcspec_check.replay.arrays import Groups
from mcspec_check.replay.model import Model
from mcspec_check.replay.samples import DOUBT, FIELDS, SCALE, TAKEN, UPDATES, CannotReplay, Q, Samples, Updates
from mcspec_check.replay.steps import BLOCK, Floats, Ints, Steps, Writes
from mcspec_check.replay.tolerance import rounding_error
from mcspec_check.replay.variants import rule_with


class Replay:
    """Feed it whole episodes, in order. Its tables are states by actions, and grow as needed.

    `start` is the initial Q, with NaN where it is unknown. `writes` gives a scheduled model its α.
    """

    def __init__(
        self, model: Model, n_actions: int, n_states: int = 0, start: Floats | None = None, writes: Writes | None = None
    ) -> None:
        self.model, self._writes = model, writes
        self.rule = rule_with(model.faults)(model.convention, has_doubt=model.spread > 0)
        self.n_actions, self.n_states = n_actions, n_states
        self.episodes = self.steps = self.longest = 0
        self._blank = np.array([model.initial, abs(model.initial) + model.spread, model.spread, 0, 0, 0], float)
        self._cells = np.empty((len(FIELDS), 0, 0))  # actions by states, with room for more states
        self.reserve(*((n_states, n_actions) if start is None else start.shape))
        if start is not None and model.any_start:
            x, a = np.isfinite(start).nonzero()
            self._cells[Q, a, x], self._cells[SCALE, a, x], self._cells[DOUBT, a, x] = start[x, a], abs(start[x, a]), 0

    def feed(self, steps: Steps) -> None:
        with np.errstate(all="ignore"):  # the returns of some faults overflow
            for block in steps.split(BLOCK):
                for found in self.sample(block):
                    self.fold(found)

    def sample(self, steps: Steps) -> Iterator[Samples]:
        """The returns of one block with no empty episode. They must all be folded before the next block comes."""
        for stored, episode in self.rule.stored(steps, np.arange(len(steps.lengths)) + self.episodes + 1):
            self.reserve(int(stored.state.max()) + 1, int(stored.action.max()) + 1)
            self.longest = max(self.longest, int(stored.lengths.max()))
            self.steps += len(stored.state)
            yield self.rule.samples(stored, episode)
        self.episodes += len(steps.lengths)

    def fold(self, found: Samples) -> Updates:
        """Average a block's returns into the table."""
        steps, used, cells = found.steps, found.used, self._cells.reshape(len(FIELDS), -1)
        keys = steps.action * self._cells.shape[2] + steps.state
        if self.model.faults and not self.rule.writes_elsewhere:
            cells[TAKEN, keys] = 1
        pairs = Groups(keys if used is None else keys.take(used))
        step = pairs.order if used is None else used.take(pairs.order)
        returns = found.returns.take(step, axis=1)
        updates = Updates(found, self._cells, pairs, step, pairs.count(cells[UPDATES]), returns)
        if self.model.scheduled:
            divisors = 1 / self._step_sizes(updates)
            updates.after = self.rule.average(cells, pairs, divisors - 1, divisors, returns)
        elif len(step):
            self.rule.update(updates)
        return updates

    def _step_sizes(self, updates: Updates) -> Floats:
        """The program's α at each update. A pair's last stores in an episode are taken to be its updates."""
        if not self._writes:
            raise CannotReplay
        steps, visits = updates.found.steps, updates.visits()
        from_end = visits.last.repeat(visits.sizes) - np.arange(len(updates.step))
        store = self._writes.find(steps.state[updates.step], steps.action[updates.step], updates.episode - 1, from_end)
        alpha: Floats = self._writes.alpha[store]
        if not ((store >= 0) & (alpha > 0) & (alpha <= 1)).all():
            raise CannotReplay
        return alpha

    def reserve(self, n_states: int, n_actions: int) -> None:
        """Make the tables at least this large."""
        self.n_states, self.n_actions = max(self.n_states, n_states), max(self.n_actions, n_actions)
        _, n, room = self._cells.shape
        if self.n_states > room or self.n_actions > n:
            wanted = room if self.n_states <= room else max(self.n_states, room * 3 // 2)
            cells = np.empty((len(FIELDS), self.n_actions, wanted))
            cells.T[:] = self._blank
            cells[:, :n, :room] = self._cells
            self._cells = cells

    @property
    def q(self) -> Floats:
        return np.array(self._finished()[Q].T, order="C")

    @property
    def visits(self) -> Ints:
        """How often each pair was updated."""
        return np.asarray(self.cells[UPDATES].T, np.intp)

    @property
    def taken(self) -> Ints:
        """`visits`, but at least 1 for a pair that was played, which a fault may keep from being updated."""
        return np.maximum(self._cells[TAKEN, :, : self.n_states].T.astype(np.intp), self.visits)

    @property
    def doubt(self) -> Floats:
        """How far each value may be off for other reasons than rounding."""
        return np.asarray(self._finished()[DOUBT].T)

    def tolerance(self, roundings: Floats | None = None) -> Floats:
        """How far a right table may lie from `q`, if each pair was rounded so many times, or else at every update."""
        cells = self._finished()
        error = rounding_error(cells[SCALE].T, cells[UPDATES].T if roundings is None else roundings, self.longest)
        return np.asarray(error + cells[DOUBT].T)

    @property
    def cells(self) -> Floats:
        """A view of Q, SCALE, DOUBT and UPDATES, each as actions by states."""
        return self._cells[: UPDATES + 1, :, : self.n_states]

    def _finished(self) -> Floats:
        return self.rule.finish(self.cells, self.episodes)


def table(episodes: Iterable[Iterable[tuple[Hashable, Hashable, Any]]], model: Model) -> dict[tuple[Any, Any], float]:
    """Q for each pair that some lists of (state, action, reward) visit. Each ends in a state of its own.

    >>> from mcspec.conventions import Convention
    >>> table([[("x", 0, 1), ("x", 0, 0)]], Model(Convention(), faults=("first-visit",)))
    {('x', 0): 0.5}
    """
    states: dict[Hashable, int] = {}
    actions: dict[Hashable, int] = {}
    lists = [list(steps) for steps in episodes]
    numbered = [
        [(states.setdefault(x, len(states)), actions.setdefault(a, len(actions)), r) for x, a, r in steps]
        for steps in lists
    ]
    replay = Replay(model, len(actions), len(states))
    replay.feed(Steps.of(numbered, ends_in=[len(states)] * len(lists)))
    q = replay.q
    return {(x, a): float(q[states[x], actions[a]]) for steps in lists for x, a, _ in steps}
