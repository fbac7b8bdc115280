"""Mistakes in which steps update the table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcspec_check.replay.arrays import changes
from mcspec_check.replay.rule import first_in_episode
from mcspec_check.replay.samples import CannotReplay
from mcspec_check.replay.steps import BLOCK, LONG, Bools, Floats, Ints, Steps
from mcspec_check.replay.variants.base import Variant

MAX_REPLAYED = 30_000_000  # steps, for the two faults whose work is quadratic


class FirstVisit(Variant, form="first-visit"):
    sentence = "only the first visit of a pair was counted"
    line, only = "visit", "every-visit"

    def counted(self, steps: Steps) -> Bools | None:
        return self.new_visits(steps)


class EveryVisit(Variant, form="every-visit"):
    sentence = "every visit of a pair was counted, where only the first is due"
    line, only = "visit", "first-visit"

    def counted(self, steps: Steps) -> Bools | None:
        return None


class LastVisit(FirstVisit, form="last-visit"):
    sentence = "only the last visit of a pair was counted, as a seen-set on a backward pass does"
    only, from_end = "", True


class FirstVisitByState(FirstVisit, form="first-visit-by-state"):
    sentence = "the first-visit test looks at the state and ignores the action"
    line, only = "test", ""

    def new_visits(self, steps: Steps) -> Bools:
        return first_in_episode(steps, steps.state, self.from_end)


class PairTestedApart(FirstVisitByState, form="pair-tested-apart"):
    sentence = "the first-visit test asks whether the state and the action are new, each by itself"

    def new_visits(self, steps: Steps) -> Bools:
        return super().new_visits(steps) | first_in_episode(steps, steps.action, self.from_end)


class BothMustBeNew(PairTestedApart, form="pair-tested-apart/both"):
    def new_visits(self, steps: Steps) -> Bools:
        states, actions = (first_in_episode(steps, labels, self.from_end) for labels in (steps.state, steps.action))
        return states & actions


class BothMustBeUncounted(PairTestedApart, form="pair-tested-apart/uncounted"):
    """A state or an action is remembered only when its step has counted."""

    def new_visits(self, steps: Steps) -> Bools:
        counted, seen = np.zeros(len(steps.state), bool), set[tuple[int, str, int]]()
        played = list(enumerate(zip(steps.episode.tolist(), steps.state.tolist(), steps.action.tolist(), strict=True)))
        for at, (episode, x, a) in played[::-1] if self.from_end else played:
            if seen.isdisjoint(marks := ((episode, "state", x), (episode, "action", a))):
                counted[at] = True
                seen.update(marks)
        return counted

    @staticmethod
    def could_give(q: Floats, steps: int) -> bool:
        return steps <= LONG


class StartOnly(Variant, form="start-only"):
    sentence = "only step 0 of each episode is updated"
    line = "visit"

    def counted(self, steps: Steps) -> Bools | None:
        return np.equal(steps.t, 0)


class FirstStepSkipped(Variant, form="first-step-skipped"):
    sentence = "the backward loop stops before step 0"

    def counted(self, steps: Steps) -> Bools | None:
        counted, later = super().counted(steps), np.greater(steps.t, 0)
        return later if counted is None else counted & later


class CreditsNextState(Variant, form="credits-next-state"):
    sentence = "the episode stores the state reached, not the state acted in"
    line, reads, watchable, writes_elsewhere = "store", "run", False, True

    def stored(self, steps: Steps, episode: Ints) -> Iterator[tuple[Steps, Ints]]:
        if steps.ends_in is None and 2 * len(steps.lengths) > len(steps.state):
            raise CannotReplay  # most steps would be left out, and a fit would show little
        reached = np.roll(steps.state, -1)
        reached[steps.stops - 1] = steps.state.max() + 1 if steps.ends_in is None else steps.ends_in
        yield replace(steps, state=reached), episode

    def counted(self, steps: Steps) -> Bools | None:
        """Where the state in which an episode ends is unknown, it is taken to be one that is never acted in."""
        counted = super().counted(steps)
        if steps.ends_in is None:
            counted = np.ones(len(steps.state), bool) if counted is None else counted
            counted[steps.stops - 1] = False
        return counted


class UpdatesMidEpisode(Variant, form="updates-mid-episode"):
    sentence = "the update runs after every step, on an unfinished episode"
    line, watchable, quadratic = "store", False, True
    replayed = 0

    def stored(self, steps: Steps, episode: Ints) -> Iterator[tuple[Steps, Ints]]:
        stops = np.arange(len(steps.state)) + 1
        return self.spans(steps, steps.t + 1, stops, episode[steps.episode])

    def spans(self, steps: Steps, lengths: Ints, stops: Ints, episode: Ints) -> Iterator[tuple[Steps, Ints]]:
        """Blocks of the overlapping lists of steps that have these lengths and end at these places."""
        self.replayed += int(lengths.sum())
        if self.replayed > MAX_REPLAYED:
            raise CannotReplay
        for part in np.split(np.arange(len(lengths)), changes(lengths.cumsum() // BLOCK).nonzero()[0][1:]):
            sizes = lengths[part]
            at = np.arange(sizes.sum()) + (stops[part] - sizes.cumsum()).repeat(sizes)
            yield Steps(sizes, steps.state[at], steps.action[at], steps.reward[at]), episode[part]


class BufferNotCleared(UpdatesMidEpisode, form="buffer-not-cleared"):
    sentence = "the episode list is never emptied, so earlier episodes are replayed"
    reads, buffer = "run", Steps.of([])

    def stored(self, steps: Steps, episode: Ints) -> Iterator[tuple[Steps, Ints]]:
        stops = steps.stops + len(self.buffer.state)
        parts = (np.append(getattr(self.buffer, part), getattr(steps, part)) for part in ("state", "action", "reward"))
        self.buffer = Steps(stops[-1:], *parts)
        return self.spans(self.buffer, stops, stops, episode)

    @staticmethod
    def could_give(q: Floats, steps: int) -> bool:
        return steps <= LONG  # or the run itself would hardly have ended
