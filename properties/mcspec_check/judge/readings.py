"""The readings of a learner's ε under which its actions would be right. It fails only if they refute every one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import product
from math import log

import numpy as np

from mcspec_check.judge.schedules import Schedule, Use, first_wrong
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.contexts import MANY, ROWS
from mcspec_check.replay.evidence import Rate, steps_under
from mcspec_check.replay.sequential import RULED_OUT, either_way, log_mean, over_runs, ruled_out, too_often, too_seldom
from mcspec_check.replay.steps import Floats
from mcspec_check.replay.tally import DRAWS, FIRST, HITS, LATER, OFFERED

# Where ε cannot be read: one step of decay may come before any episode, and a probe may ask for less than a floor.
ONE_DECAY, USUAL_FLOOR = 0.97, 0.1
# The evidence of a fall that withholds a failure, and that allows a pass.
FALL_SUSPECTED, FALL_SEEN = log(3), log(20)
SHOWS_A_FALL = 50  # exploring steps, with fewer of which even a steep fall may not be seen
# A steady decay shows in the mean rate with a third of the steps that it takes to show as a fall.
PATIENCE = 4.0


class Source(Enum):
    """Where a reading takes ε from."""

    DRAWN = auto()  # the chance that each draw used
    HELD = auto()  # the learner's variable
    ASKED = auto()  # the ε asked for, throughout
    UNREAD = auto()  # nowhere: some schedule that does not rise, and starts at the ε asked for if there is one


@dataclass(frozen=True)
class Watched:
    """One run, with the values of ε that were seen in it."""

    run: ActionRun
    held: Schedule | None = None
    drawn: Schedule | None = None


@dataclass(frozen=True, eq=False)
class Reading:
    source: Source
    runs: Sequence[ActionRun]
    rates: Sequence[Rate]  # one for each run
    uses: Sequence[Use] = ()  # of the runs in which the source was seen
    wrong: Use | None = None  # the first of those whose schedule is not a right one
    greedy_chance: bool = False  # the learner's variable is the chance of being greedy
    passable: bool = True  # if not, it only keeps the learner from failing

    @property
    def pairs(self) -> Iterator[tuple[ActionRun, Rate]]:
        return zip(self.runs, self.rates, strict=True)

    @property
    def random_start(self) -> bool:
        return self.rates[0].random_start

    @property
    def is_tied(self) -> bool:
        """Whether its schedule starts at the ε asked for, in some run, or is the variable that the learner held."""
        return not self.uses or any(use.is_tied or use.is_held for use in self.uses)

    @cached_property
    def evidence(self) -> float:
        return over_runs(run.against_rate(rate).log for run, rate in self.pairs)

    def refuted(self, level: float = RULED_OUT) -> bool:
        return ruled_out((run.against_rate(rate).log for run, rate in self.pairs), level)

    def with_random_start(self) -> "Reading":
        return replace(self, rates=[replace(rate, random_start=True) for rate in self.rates])


@dataclass
class Readings:
    """`declared` says that the user gave ε, and `own` is the author's value for it."""

    watched: Sequence[Watched]
    schedule: str | None
    declared: bool
    own: float | None
    runs: list[ActionRun] = field(init=False)

    def __post_init__(self) -> None:
        self.runs = [each.run for each in self.watched]

    def accepted(self) -> Iterator[Reading]:
        """The likeliest first. Each is worked out only when the one before it has not been enough."""
        for reading in self._without_starts():
            yield from self._with_starts(reading)
        if self._starts_at_random and not self.declared:  # exploring starts need no ε
            yield Reading(Source.UNREAD, self.runs, [Rate(0, 0, random_start=True)] * len(self.runs))

    @cached_property
    def wrongly_drawn(self) -> Reading | None:
        """A reading of the draws that the actions follow, but that is no right schedule."""
        # If the draws can also be read as right, only the actions tell which side of the threshold explores.
        can_be_right = any(not reading.wrong and reading.is_tied for reading in self._drawn)
        forms = [each for each in self._drawn if each.wrong and (each.wrong.schedule.rises or not can_be_right)]
        wrong = (each for reading in forms for each in self._with_starts(reading))
        is_tested = any(run.draws for run in self.runs)
        return next((reading for reading in wrong if is_tested and not reading.refuted()), None)

    def _with_starts(self, reading: Reading) -> list[Reading]:
        if any(run.row for run in self.runs):  # a sampler has no episodes
            return [reading]
        both = [reading, reading.with_random_start()]
        return both[::-1] if self._starts_at_random else both

    def _without_starts(self) -> Iterator[Reading]:
        yield from (reading for reading in self._drawn if not reading.wrong)
        for flip in self._flips:
            if any(each.held for each in self.watched):
                held = self._read(Source.HELD, [each.held and each.held.turned(flip) for each in self.watched], flip)
                yield from [] if held.wrong else [held]
            if all(run.epsilon is not None for run in self.runs):
                rates = [Rate(asked, asked) for run in self.runs if (asked := _flipped(run.epsilon, flip)) is not None]
                yield Reading(Source.ASKED, self.runs, rates, greedy_chance=flip)
        if not self.draws_are_believed:
            yield from self._unread()

    @cached_property
    def _flips(self) -> list[bool]:
        """Whether the learner's variable may be the chance of being greedy, as in `e_greedy = 0.9`."""
        may_be = 0.5 < (self.own or 0) < 1 or any(each.held and each.held.rises for each in self.watched)
        is_watched = any(each.held or each.drawn for each in self.watched)
        return [False, True] if may_be and is_watched and not self.declared else [False]

    @cached_property
    def _drawn(self) -> list[Reading]:
        """A draw may be compared with ε or with 1-ε, and may explore all n actions or the n-1 that are not greedy."""
        readings = []
        forms = product((False, True), self._flips, (False, True)) if any(each.drawn for each in self.watched) else ()
        for scaled, flip, turned in forms:
            scales = [run.n / max(run.n - 1, 1) if scaled else 1 for run in self.runs]
            drawn = [
                each.drawn and each.drawn.turned(turned, by) for each, by in zip(self.watched, scales, strict=True)
            ]
            reading = self._read(Source.DRAWN, drawn, flip)
            is_meant = all(use.is_held or use.asked is not None for use in reading.uses)
            if not scaled or (is_meant and not reading.wrong and any(use.is_tied for use in reading.uses)):
                readings.append(reading)
        return readings

    @cached_property
    def draws_are_believed(self) -> bool:
        """Whether the draws that we saw are the policy's: on the whole, it explores about as often as they say."""

        def misfit(each: Watched, turned: bool, random_start: bool) -> float:
            if not each.drawn:
                return -np.inf
            seen, n = each.drawn.turned(turned).values, each.run.n
            most = np.maximum(seen * n / max(n - 1, 1), seen * (2 - seen))  # a listed fault may add this much
            counts = each.run.expected(Rate(_plain(np.nan_to_num(seen)), _plain(np.nan_to_num(most, nan=1))))
            return float(either_way(*steps_under(counts, random_start)[:, 0]))

        forms = product((False, True), repeat=2) if any(each.drawn for each in self.watched) else ()
        return any(not ruled_out(misfit(each, *form) for each in self.watched) for form in forms)

    def _read(self, source: Source, schedules: Sequence[Schedule | None], flip: bool) -> Reading:
        rates, uses = [], []
        for each, schedule in zip(self.watched, schedules, strict=True):
            asked, held = _flipped(each.run.epsilon, flip), each.held and each.held.turned(flip)
            rates.append(_rate(schedule, asked, held))
            uses += [Use(schedule, asked, held)] if schedule else []
        wrong = first_wrong(uses, self.declared, self.schedule == "constant")
        return Reading(source, self.runs, rates, uses, wrong, flip)

    def _unread(self) -> Iterator[Reading]:
        asked = {run.epsilon for run in self.runs}
        if None in asked:
            rate = Rate(0, 1, never_rises=True, never_falls=self.schedule == "constant")
            yield Reading(Source.UNREAD, self.runs, [rate] * len(self.runs))
            return
        if self.schedule == "constant":
            return
        floor = USUAL_FLOOR if len(asked) > 1 else 0
        # A probe that starts below the floor of a decay may be drawn up to it.
        near = [Rate(ONE_DECAY * e, max(e, floor), never_rises=e >= floor) for e in (r.epsilon or 0 for r in self.runs)]
        yield Reading(Source.ASKED, self.runs, near)
        hits = sum(run.hits for run in self.runs)
        is_said = self.schedule == "any" and len(asked) == 1 and hits > 0
        if is_said or self.fall >= FALL_SUSPECTED or 0 < hits < SHOWS_A_FALL:
            rates = [replace(rate, low=0, head_start=not self.runs[0].row) for rate in near]
            yield Reading(Source.UNREAD, self.runs, rates, passable=is_said or self.fall >= FALL_SEEN)
        else:
            patience = [PATIENCE if run.hits else 1 for run in self.runs]
            rates = [replace(rate, patience=each) for rate, each in zip(near, patience, strict=True)]
            yield Reading(Source.ASKED, self.runs, rates, passable=False)

    @cached_property
    def fall(self) -> float:
        """The evidence that early steps explore more than their run does as a whole. It accuses no one."""
        bets = []
        for context in "episode", "visits", "step":
            early, late = np.zeros((2, 3, MANY))
            for run in self.runs:
                counts = steps_under(run.tally.counts, self._starts_at_random)[:, ROWS[context]]
                draws, hits, offered, _ = counts.cumsum(axis=1)
                so_far = np.array([draws, hits, offered * hits[-1] / max(offered[-1], 1)])
                is_split = (draws > 0) & (draws < draws[-1])
                early += so_far * is_split
                late += (so_far[:, -1:] - so_far) * is_split
            bets += (too_often(*early) + too_seldom(*late))[early[DRAWS] > 0].tolist()
        return log_mean(bets)

    @cached_property
    def _starts_at_random(self) -> bool:
        """Whether step 0 looks uniform, and later steps do not."""
        counts = sum(run.tally.counts[:, :, 0] / [[1], [1], [run.n], [1]] for run in self.runs) + np.zeros((4, 2))
        not_uniform = too_seldom(counts[DRAWS], counts[HITS], counts[OFFERED]) >= RULED_OUT
        looks_uniform = counts[HITS, FIRST] > 0.7 * counts[OFFERED, FIRST] and not not_uniform[FIRST]
        later = counts[HITS, LATER] / max(counts[OFFERED, LATER], 1)
        differs = too_often(counts[DRAWS, FIRST], counts[HITS, FIRST], counts[OFFERED, FIRST] * later) >= RULED_OUT
        return bool(looks_uniform and not_uniform[LATER] and differs)


def _flipped(epsilon: float | None, flip: bool) -> float | None:
    return 1 - epsilon if flip and epsilon is not None else epsilon


def _rate(schedule: Schedule | None, asked: float | None, held: Schedule | None) -> Rate:
    """The schedule's ε. Where that is unknown, anything between its extremes and what was held or asked for."""
    known = [] if asked is None else [asked]
    if schedule:
        known += [np.nanmin(schedule.values), np.nanmax(schedule.values)]
    if not known:
        return Rate(0, 1)
    low, high = np.fmin(min(known), held.values if held else np.nan), np.full((), max(known))
    if schedule:
        low, high = (np.where(np.isnan(schedule.values), end, schedule.values) for end in (low, high))
    return Rate(_plain(np.asarray(low)), _plain(high))


def _plain(values: Floats) -> Floats | float:
    """One number if they are all the same, which is quicker to test."""
    return values if np.ptp(values) else float(values.flat[0])
