"""One run of a learner: its steps, and the table that it left. Every route to a verdict ends in these."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.samples import SCALE, CannotReplay
from mcspec_check.replay.steps import Bools, Floats, Ints, Steps
from mcspec_check.replay.steps import Writes as Writes
from mcspec_check.replay.tolerance import OVERFLOW, roundings


@dataclass
class LogFacts:
    """What a log, or the recorder, leaves in doubt that a watched program does not."""

    has_table: bool
    counts_actions: bool  # there are known to be no more actions than it names
    ends: tuple[int, int]  # our numbers for the learner's first and last actions
    first_reading: Any  # the `ActionRun` that was fed while the log was first read
    # How far each reward may have been rounded when it was written; None if they are exact.
    reward_error: Callable[[Floats], Floats] | None = None
    unsure_steps: str = ""  # why the steps may not be those that were played
    unsure_order: str = ""  # why the episodes may not be in the order played
    oddities: list[str] = field(default_factory=list)  # of the files, to be shown beside a wrong table


@dataclass
class Recording:
    """`blocks()` gives the same whole episodes each time, so a long log need not be held in memory."""

    blocks: Callable[[], Iterable[Steps]]
    q: Floats  # states by actions; 0 where the table has no entry
    slack: Floats | float = 0.0  # how far each value may have been rounded when it was written
    # What was asked for: by us, or by the author's own call or setting. None where the code has no such value.
    gamma: float | None = None
    alpha: float | None = None
    epsilon: float | None = None
    replays: list[Replay] = field(default_factory=list)  # those that have been fed all its steps
    # The author's own names, by our numbers. A table of V has one action.
    states: Sequence[str] = ()
    actions: Sequence[str] = ()
    ends_episodes: bool | None = None  # whether its world ends episodes, rather than a count of steps
    log: LogFacts | None = None
    only: Bools | None = None  # in an excerpt of a run, the cells to compare
    # The rest is known only of a Python program that we watched.
    start: Floats | None = None  # the table before the first episode; NaN where unknown
    writes: Writes | None = None
    held_epsilon: Floats | None = None  # at each step, the learner's own variable for ε; NaN where it had none
    drawn_epsilon: Floats | None = None  # at each step, the chance that its draw used: ε, or 1-ε; NaN where unknown
    states_replaced: bool = False  # on a probe of its own world, we repeated earlier observations
    policy: Ints | None = None  # the action that the returned policy favours in each state; -1 where it has none

    @classmethod
    def of(cls, steps: Steps, q: Floats, **fields: Any) -> "Recording":
        """The recording of one block of steps."""
        return cls(lambda: [steps], q, **fields)

    @cached_property
    def size(self) -> int:
        """The number of steps."""
        return self.replays[0].steps if self.replays else sum(len(block.state) for block in self.blocks())

    @cached_property
    def longest(self) -> int:
        """The number of steps in the longest episode."""
        if self.replays:
            return self.replays[0].longest
        return max((int(block.lengths.max(initial=0)) for block in self.blocks()), default=0)

    def settled(self, model: Model) -> Model:
        """The model with this run's own values for those that it follows."""
        if not (model.follows or model.fitted):
            return model
        values = {name: self.longest if name == "horizon" else getattr(self, name) for name in model.follows}
        known: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
        return replace(model, convention=replace(model.convention, **known), follows=(), fitted=())

    def begin(self, model: Model) -> Replay:
        """A replay that is ready to be fed this run's steps."""
        return Replay(self.settled(model), self.q.shape[1], len(self.q), self.start, self.writes)

    def replay(self, model: Model) -> Replay:
        """A replay of all this run's steps."""
        model = self.settled(model)
        for replay in self.replays:
            if replay.model == model:
                return replay
        replay = self.begin(model)
        for block in self.blocks():
            replay.feed(block)
        if not model.faults:
            self.replays[2:] = [replay]  # the first few and the latest are the ones asked for again
        return replay

    def judged(self, replay: Replay) -> Bools:
        """The pairs that were played, and that an excerpt holds every visit of."""
        judged = replay.taken > 0
        if self.only is not None:
            judged &= _widened(self.only, self.only.shape, judged.shape) > 0
        return judged

    def against(self, replay: Replay) -> tuple[Floats, Floats, Bools]:
        """The replayed table, the recorded one in the same shape, and where they differ."""
        replay.reserve(*self.q.shape)
        due, judged = replay.q, self.judged(replay)
        observed, slack = (_widened(cells, self.q.shape, due.shape) for cells in (self.q, self.slack))
        with np.errstate(all="ignore"):
            tolerance = replay.tolerance(roundings(observed, slack, replay.visits.astype(float)))
            wrong = ~(np.abs(due - observed) <= tolerance + slack)
            if replay.model.faults:  # where a fault's values overflow, any huge value or NaN agrees with them
                wrong = np.where(replay.cells[SCALE].T < OVERFLOW, wrong, np.abs(observed) < OVERFLOW**0.5)
        if replay.model.any_start or replay.rule.writes_elsewhere or self.only is not None:
            return due, observed, wrong & judged
        # Code that divides all its sums at the end leaves 0/0 for a pair never played.
        return due, observed, wrong & (judged | ~np.isnan(observed))

    def fits(self, model: Model) -> bool:
        """Whether the model gives this run's table."""
        try:
            return not self.against(self.replay(model))[2].any()
        except CannotReplay:
            return False


def _widened(cells: Floats | Bools | float, held: tuple[int, ...], shape: tuple[int, ...]) -> Floats:
    wide = np.zeros(shape)
    wide[tuple(map(slice, held))] = cells
    return wide
