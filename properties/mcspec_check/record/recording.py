"""A table beside the steps that it came from, and how it is compared with a model's."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from mcspec_check.replay.model import Model, name
from mcspec_check.replay.pipeline import FLOAT32, Replay
from mcspec_check.replay.steps import Bools, Floats, Ints, Run, Steps

FEW_ROUNDINGS = 256
LONG, SAMPLE = 200_000, 80_000  # steps
EXCERPT_CELLS, EXCERPT_STEPS = 4, 2_000_000


@dataclass(frozen=True)
class Writes:
    """Every store into the table, in order of time."""

    episode: Ints  # the last one begun, from 0
    state: Ints
    action: Ints
    value: Floats
    alpha: Floats  # the program's own α as it then stood; NaN if it has none


@dataclass
class Recording:
    """A run whose steps can be read again and again. `tables` describes the fields."""

    blocks: Callable[[], Iterable[Steps]]
    q: Floats
    slack: Floats | float = 0.0
    gamma: float | None = None
    alpha: float | None = None
    replays: list[Replay] = field(default_factory=list)
    # The ε that was asked for: by us, or by the author's own call or setting. So are `gamma` and `alpha`.
    epsilon: float | None = None
    # The author's own names, by our numbers. A table of V has one action.
    states: Sequence[str] = ()
    actions: Sequence[str] = ()
    # The rest is known only of a Python program that we watched.
    start: Floats | None = None  # the table before the first episode; NaN where unknown
    writes: Writes | None = None
    held_epsilon: Floats | None = None  # at each step, the learner's own variable for ε; NaN where it had none
    drawn_epsilon: Floats | None = None  # at each step, the chance that its draw used: ε, or 1-ε; NaN where unknown
    policy: Ints | None = None  # the action that the returned policy favours in each state; -1 where it has none
    ends_episodes: bool | None = None  # whether its world ends episodes, rather than a count of steps
    _only: Bools | None = None  # in an excerpt, the cells to compare
    _excerpts: dict[bool, "Recording"] = field(default_factory=dict)

    @classmethod
    def of(cls, run: "Run | Recording") -> "Recording":
        return run if isinstance(run, Recording) else cls(lambda: [run.steps], run.q, 0.0, run.gamma, run.alpha)

    @property
    def steps(self) -> Steps:
        (steps,) = self.blocks()
        return steps

    @cached_property
    def size(self) -> int:
        return self.replays[0].steps if self.replays else sum(len(block.state) for block in self.blocks())

    def replay(self, model: Model) -> Replay:
        for replay in self.replays:
            if replay.model == model:
                return replay
        replay = Replay(model, self.q.shape[1], len(self.q))
        for block in self.blocks():
            replay.feed(block)
        if not model.faults:
            self.replays[2:] = [replay]  # the first few and the latest are the ones asked for again
        return replay

    def judged(self, replay: Replay) -> Bools:
        """The pairs that were played, and that an excerpt holds every visit of."""
        judged = replay.taken > 0
        if self._only is not None:
            judged &= _widened(self._only, self._only.shape, judged.shape) > 0
        return judged

    def against(self, replay: Replay, any_start: bool) -> tuple[Floats, Floats, Bools]:
        """The replayed table, the recorded one in the same shape, and where they differ."""
        replay.reserve(*self.q.shape)
        due, visits, aliased = replay.q, replay.visits, replay.model.has("aliased-rows")
        observed, slack = (_widened(cells, self.q.shape, due.shape) for cells in (self.q, self.slack))
        if visits.max(initial=0) > FEW_ROUNDINGS and not aliased:
            tolerance = replay.tolerance_after(_roundings(observed, slack, visits.astype(float)))
        else:
            tolerance = replay.tolerance
        wrong = ~(np.abs(due - observed) <= tolerance + slack)
        if any_start or aliased or self._only is not None:
            return due, observed, wrong & self.judged(replay)
        # Code that divides all its sums at the end leaves 0/0 for a pair never played.
        return due, observed, wrong & (self.judged(replay) | ~np.isnan(observed))

    def fits(self, model: Model, any_start: bool) -> bool:
        return not self.against(self.replay(model), any_start)[2].any()

    def share_wrong(self, model: Model, any_start: bool) -> float:
        """Of the pairs that were played."""
        replay = self.replay(model)
        return float(self.against(replay, any_start)[2].sum() / max(self.judged(replay).sum(), 1))

    def admits(self, faults: tuple[str, ...]) -> bool:
        """False where a glance rules out a fault that is slow to replay."""
        return not self._excluded.intersection(map(name, faults))

    @cached_property
    def _excluded(self) -> set[str]:
        looks = {
            "integer-table": (self.q == np.trunc(self.q)).all(),
            "aliased-rows": all(len(np.unique(column[column != 0])) <= 1 for column in self.q.T),
            "credits-next-state": all(steps.ends_in is not None for steps in islice(self.blocks(), 1)),
            "buffer-not-cleared": self.size <= LONG,  # or the run itself would hardly have ended
        }
        return {fault for fault, possible in looks.items() if not possible}

    @cached_property
    def sample(self) -> "Recording":
        """Of a long run, episodes from all along it and its last ones. They give nearly the same table."""
        every = self.size // SAMPLE + 1
        parts: list[Steps] = []
        for at, steps in enumerate(part for block in self.blocks() for part in block.split(SAMPLE // 10)):
            parts[at // every :] = [deepcopy(steps)]  # a view would keep its whole block in memory
        return Recording(lambda: parts, self.q, self.slack, self.gamma, self.alpha)

    def excerpt(self, model: Model, any_start: bool, faults: tuple[str, ...]) -> "Recording":
        """Of a long run, just enough to replay a few of the cells that `model` gets wrong, under these faults."""
        names = set(map(name, faults))
        if self.size <= LONG or names & {"aliased-rows", "credits-next-state"}:
            return self
        counts = bool(names & {"count-by-episode", "count-by-state"})
        if counts not in self._excerpts:
            self._excerpts[counts] = self._excerpt(self.replay(model), any_start, counts)
        return self._excerpts[counts]

    def _excerpt(self, replay: Replay, any_start: bool, counts: bool) -> "Recording":
        visits = np.where(self.against(replay, any_start)[2], replay.visits, 0)
        rarest = np.argsort(np.where(visits, visits, np.inf), axis=None)[:EXCERPT_CELLS]
        only = np.zeros(visits.shape, bool)
        only.flat[rarest] = visits.flat[rarest] > 0
        states, parts, size = only.max(axis=1), [], 0
        for steps in (steps for block in self.blocks() for steps in block.split(len(block.state))):
            kept = np.logical_or.reduceat(only[steps.state, steps.action], steps.starts).repeat(steps.lengths)
            if counts:  # of the other episodes, only their number and their steps in the same states matter
                kept |= states[steps.state] | (steps.t == 0)
            lengths = np.add.reduceat(kept, steps.starts)
            parts.append((lengths[lengths > 0], steps.state[kept], steps.action[kept], steps.reward[kept]))
            if (size := size + len(parts[-1][1])) > EXCERPT_STEPS or not only.any():
                return self
        excerpt = Steps(*map(np.concatenate, zip(*parts, strict=True)))
        return Recording(lambda: [excerpt], self.q, self.slack, self.gamma, self.alpha, _only=only)


def _widened(cells: Floats | Bools | float, held: tuple[int, ...], shape: tuple[int, ...]) -> Floats:
    wide = np.zeros(shape)
    wide[tuple(map(slice, held))] = cells
    return wide


def _roundings(q: Floats, slack: Floats, visits: Floats) -> Floats:
    """How many float32 roundings to allow each pair. One for each visit would hide real errors in a long run."""
    often = visits > FEW_ROUNDINGS
    q, slack = q[often], slack[often]
    with np.errstate(all="ignore"):
        single = any(
            np.mean(np.abs(kept.astype(np.float32) - kept) <= slack * times + 1e-15 * np.abs(kept)) > 0.9
            for kept, times in ((q, 1), (q * visits[often], visits[often]))  # the means, or the sums behind them
        )
    if not single:
        return np.minimum(visits, FEW_ROUNDINGS)
    if np.mean(slack <= FLOAT32 * np.abs(q)) > 0.5:
        return visits
    return np.minimum(visits, np.sqrt(FEW_ROUNDINGS * visits))  # too few digits to tell; roundings mostly cancel
