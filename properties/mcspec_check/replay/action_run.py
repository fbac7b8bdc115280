"""The actions of one run, or of one batch from a sampler, counted as they come."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mcspec_check.replay import evidence
from mcspec_check.replay.choices import Choices
from mcspec_check.replay.contexts import rows_of
from mcspec_check.replay.evidence import Evidence, Rate
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.steps import BLOCK, Floats, Steps
from mcspec_check.replay.tally import DRAWS, HITS, Tally
from mcspec_check.replay.watching import Watcher

T = TypeVar("T")

# Every step counts towards the overall rate, step 0, the episode and each action's share. The other bets, and the
# naming of a fault, look at the start of a long run and at a regular sample of the rest. A cell is an action at a step.
THOROUGH_CELLS, KEPT_CELLS, BLOCK_CELLS = 500_000, 1_000_000, 1_000_000
SAMPLE_EVERY = 64


class ActionRun:
    """Feed it blocks of whole episodes: it folds them into `replay`, and counts their actions.

    With no replay, hand each block's rows of Q to `examine`. `epsilon` is the ε that the run was asked for.
    """

    def __init__(self, replay: Replay | None, epsilon: float | None, masks: bool = True, slack: float = 0.0) -> None:
        self.epsilon = epsilon
        self.ends = 0, -1  # our numbers for the learner's first and last actions
        self.names: Sequence[str] = ()  # of the actions, for messages
        self.row: Sequence[float] = ()  # of a sampler
        self.tally = Tally(masks)
        self.kept: list[tuple[Choices, int]] = []  # each with its place in the run
        self._watcher = replay and Watcher(replay, slack)
        self._blocks = self._width = 0
        self._memo: dict[object, Any] = {}

    @property
    def replay(self) -> Replay:
        assert self._watcher, "this run replays no table"
        return self._watcher.replay

    @property
    def n(self) -> int:
        """The number of actions. Where some are never taken, say so with `replay.reserve`."""
        return max(self.replay.n_actions if self._watcher else self._width, 1)

    @property
    def draws(self) -> float:
        """The steps that offered a worse action."""
        return float(self.tally.counts[DRAWS, :, 0].sum())

    @property
    def hits(self) -> float:
        """The steps that took one."""
        return float(self.tally.counts[HITS, :, 0].sum())

    @property
    def is_full(self) -> bool:
        """Whether later steps will no longer be kept."""
        return sum(seen.low.size for seen, _ in self.kept) >= KEPT_CELLS

    def feed(self, steps: Steps, keep_all: bool = False) -> None:
        """With `keep_all`, which an ε for each step needs, it stops when no more can be kept."""
        replay, watcher = self.replay, self._watcher
        if not watcher or not replay.model.watchable:
            replay.feed(steps)
            return
        self._memo.clear()
        n = max(self.n, int(steps.action.max(initial=0)) + 1)
        for block in steps.split(min(BLOCK, BLOCK_CELLS // n + 1)):
            if keep_all and self.is_full:
                return
            offset = replay.steps
            thorough = keep_all or offset * n < THOROUGH_CELLS or self._blocks % SAMPLE_EVERY == 0
            self._blocks += 1
            (found,) = replay.sample(block)
            if thorough:
                self.examine(watcher.watch(found), offset)
                continue
            totals, left = watcher.skim(found)
            if totals:
                self.tally.add_totals(totals)
            if left is None or len(left):
                seen = watcher.watch(found, left)
                self.tally.add(seen, seen.worse, rows_of(seen, thorough=False))

    def examine(self, seen: Choices, offset: int = 0) -> None:
        """Count a block in every context, and keep it for the naming of a fault."""
        self._width, keep = len(seen.low), not self.is_full
        self.tally.add(seen, seen.worse, rows_of(seen, thorough=True), offset if keep else None)
        self.tally.add_untried(seen, seen.worse, seen.untried)
        self.kept += [(seen, offset)] * keep

    def remember(self, key: object, work: Callable[[], T]) -> T:
        """Do the work once for each key. A judge is asked after every run, and the earlier ones have not changed."""
        if (key := (key, self.n, self.ends, self.tally.taken_elsewhere)) not in self._memo:
            self._memo[key] = work()
        result: T = self._memo[key]
        return result

    def against_shape(self) -> Evidence:
        return self.remember("shape", lambda: evidence.against_shape(self.tally, self.n))

    def against_rate(self, rate: Rate) -> Evidence:
        return self.remember(("rate", rate.key), lambda: evidence.against_rate(self.tally, self.n, rate))

    def expected(self, rate: Rate) -> Floats:
        """Draws, hits, and the least and the most hits due at this rate, as `evidence.expected` gives them."""
        return self.remember(("expected", rate.key), lambda: evidence.expected(self.tally, self.n, rate))
