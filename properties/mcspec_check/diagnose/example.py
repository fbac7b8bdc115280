"""The smallest example of a wrong table, in the author's own names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcspec_check.diagnose.working import counterexample, plain, working
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.replay.samples import CannotReplay, Q
from mcspec_check.replay.steps import Floats
from mcspec_check.text import decimal, exact

STEPS_WORKED = 400  # the longest example whose episodes are shown


@dataclass(frozen=True)
class Example:
    """A pair whose value is wrong after one episode of a run."""

    run: Recording
    model: Model
    state: int
    action: int
    episode: int  # from 0
    expected: float
    observed: float
    size: float  # the steps of the episodes that have visited it by then

    def shown(self, is_v: bool) -> dict[str, Any]:
        """The counterexample of a finding. A table of V has no actions."""
        run, convention = self.run, self.model.convention
        pair = self._named(self.state, self.action, is_v)
        case = {"expected": exact(self.expected), "observed": decimal(self.observed)}
        if self.size <= STEPS_WORKED:
            episodes = [[(*self._named(x, a, is_v), r) for x, a, r in steps] for steps in self._episodes()]
            worked = counterexample(episodes, pair, convention, self.observed)
            start = float(run.begin(self.model).q[self.state, self.action])
            if (start and convention.alpha) or self.model.scheduled:
                step = "its own α" * self.model.scheduled
                worked |= case | {"working": working(episodes, pair, convention, start, step)}
            case = worked
        used = {name: getattr(convention, name) for name in ("gamma", "alpha", "horizon")}
        return case | {"pair": [*pair[: 2 - is_v]]} | {k: plain(v) for k, v in used.items() if v is not None}

    def _named(self, state: int, action: int, is_v: bool) -> tuple[Any, Any]:
        states, actions = self.run.states, self.run.actions
        return states[state] if states else state, None if is_v else actions[action] if actions else action

    def _episodes(self) -> list[list[tuple[int, int, float]]]:
        """Those that visit the pair, or all of a short run in which it has a value although none does."""
        played = [steps for block in self.run.blocks() for steps in block.episodes()][: self.episode + 1]
        return [steps for steps in played if (self.state, self.action) in {step[:2] for step in steps}] or played


def smallest_example(run: Recording, model: Model) -> Example | None:
    """The wrong pair that takes the fewest steps to show, or None if the run fits the model."""
    model = run.settled(model)
    try:
        replay = run.replay(model)
    except CannotReplay:
        return None
    due, observed, wrong = run.against(replay)
    if not wrong.any():
        return None
    if run.log and run.size > STEPS_WORKED:  # a log is not read again for this: its worst cell stands for the rest
        sizes = np.full(due.shape, np.inf)
        cell = np.argmax(np.where(wrong, np.nan_to_num(np.abs(due - observed), nan=np.inf), -1))
    else:
        sizes = np.zeros(due.shape)
        for steps in run.blocks():
            visits = np.unique(np.column_stack([steps.episode, steps.state, steps.action]), axis=0)
            np.add.at(sizes, (visits[:, 1], visits[:, 2]), steps.lengths[visits[:, 0]])
        sizes[sizes == 0] = run.size + 0.5  # a pair that was played is the better example
        cell = np.argmin(np.where(wrong, sizes, np.inf))
    x, a = map(int, np.unravel_index(cell, due.shape))
    at_end = Example(run, model, x, a, replay.episodes - 1, float(due[x, a]), float(observed[x, a]), sizes[x, a])
    tolerance = np.where(wrong, replay.tolerance(), np.inf)
    return min([at_end, *_first_wrong_update(run, model, tolerance)], key=lambda example: example.size)


def _first_wrong_update(run: Recording, model: Model, tolerance: Floats) -> Iterator[Example]:
    """Where the run's stores were seen: the soonest that a pair's value differs, after an episode that visits it."""
    if not run.writes:
        return
    (steps,) = run.blocks()
    if not run.writes.follow(steps):
        return
    replay = run.begin(model)
    (found,) = replay.sample(steps)
    updates = replay.fold(found)
    last = updates.visits().last
    step, due = updates.step[last], updates.after[Q, last]
    x, a, episode = steps.state[step], steps.action[step], steps.episode[step]
    store = run.writes.find(x, a, episode)
    held = np.where(store >= 0, run.writes.value[store], run.begin(model).q[x, a])
    lengths = steps.lengths[episode].cumsum()
    first = np.searchsorted(last, updates.pairs.first)
    sizes = lengths - (lengths - steps.lengths[episode])[first].repeat(np.diff(first, append=len(last)))
    if len(wrong := np.flatnonzero(np.abs(due - held) > tolerance[x, a])):
        at = wrong[np.argmin(sizes[wrong])]
        yield Example(run, model, int(x[at]), int(a[at]), int(episode[at]), due[at], held[at], sizes[at])
