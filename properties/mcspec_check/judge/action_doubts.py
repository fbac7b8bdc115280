"""What actions that fit a reading could still be hiding, and which probe would show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from math import log

import numpy as np

from mcspec_check.diagnose.action_faults import faulty_rate
from mcspec_check.judge.readings import Reading, Source
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.contexts import CONTEXTS, ROWS, describe
from mcspec_check.replay.evidence import LEAST, MOST, Rate, masked, steps_under
from mcspec_check.replay.sequential import either_way, ruled_out, too_often, too_seldom
from mcspec_check.replay.steps import Floats
from mcspec_check.replay.tally import DRAWS, FIRST, HITS, OFFERED

NEAR = 0.1  # a pass need not rule out a fault that moves ε by less than this share of it
NEARLY_UNIFORM = 0.8  # an ε from which the best action hardly shows
SUSPICIOUS = log(100)
NEGLECTED = 30  # the times that an action should have been explored, for never to be suspicious


class Need(Enum):
    """A kind of probe that could still change a finding."""

    NAME = auto()  # other ε and n, and the rows on which each fault shows
    OTHER_EPSILON = auto()
    CHANGING_BEST = auto()
    NEGATIVE_ROWS = auto()
    ZERO_SUM_ROWS = auto()
    REVISITS = auto()  # to one state within an episode
    DRAWS = auto()


@dataclass(frozen=True)
class Doubt:
    """Something that the actions have not shown. `blocks` says that there is no pass without it."""

    unseen: str  # completes "this run could not show ..."
    need: Need
    blocks: bool = False


# The steps on which a fault misses the best action about as often as uniform choice does, or more.
TELLING = {
    "changed": ([1], Doubt("whether the policy follows a change of the best action at once", Need.CHANGING_BEST)),
    "sign": (range(1, CONTEXTS["sign"][0]), Doubt("how it acts where no Q is positive", Need.NEGATIVE_ROWS)),
    "sum": ([1], Doubt("how it acts where a row of Q sums to 0", Need.ZERO_SUM_ROWS)),
    "return": ([2], Doubt("whether it tosses the ε coin again on coming back to a state", Need.REVISITS)),
}
RATE_DOUBTS = {
    "epsilon-swapped": "whether it explores with chance ε or 1-ε",
    "never-explores": "whether it explores at all",
    "normal-draw": "whether ε is compared with a uniform draw",
    "epsilon-applied-twice": "whether it explores twice as often as ε",
    "explores-non-greedy-only": "whether exploring can pick the best action too",
}


def favours_the_best(reading: Reading) -> bool:
    """Whether uniform choice is ruled out."""
    return _not_uniform(reading, 0)


def is_masked(reading: Reading) -> bool:
    """Whether some states are seen to offer fewer actions than others."""
    return any(masked(run.tally, run.n, float(np.mean(rate.low))) for run, rate in reading.pairs)


def doubts(reading: Reading) -> Iterator[Doubt]:
    """The most pressing first."""
    if not favours_the_best(reading):
        unseen = "whether it prefers the best action"
        if all((run.epsilon or 0) >= NEARLY_UNIFORM for run in reading.runs):
            yield Doubt(unseen, Need.OTHER_EPSILON)
        yield Doubt(unseen, Need.DRAWS)
    if not reading.passable:
        yield Doubt("whether ε falls, or is too low from the start", Need.DRAWS, blocks=True)
    for context, (kinds, doubt) in TELLING.items():
        has_history = context in ("sign", "sum") or not reading.runs[0].row
        # A search that starts at 0 is right wherever its first action is the best, so two best actions must be seen.
        shown = (kind for kind in kinds if _not_uniform(reading, ROWS[context].start + kind))
        if has_history and not all(next(shown, 0) for _ in kinds[:2]):
            yield doubt
    if reading.source is not Source.UNREAD and reading.passable:
        yield from _of_the_rate(reading)
    elif not any(run.hits for run in reading.runs):
        yield Doubt(RATE_DOUBTS["never-explores"], Need.DRAWS, blocks=True)
    elif not reading.random_start and any(map(_neglects, reading.runs)):
        yield Doubt("whether exploring can pick every action: one never was", Need.DRAWS, blocks=True)


def _of_the_rate(reading: Reading) -> Iterator[Doubt]:
    """Where the draws were read, the actions need only confirm them. Masks blur the smaller faults beyond telling."""
    is_read = reading.source is Source.DRAWN
    for name, unseen in RATE_DOUBTS.items():
        rates = [faulty_rate(name, run, rate) for run, rate in reading.pairs]
        moves = (
            abs(_due(run, wrong) - _due(run, rate)) > NEAR * _due(run, rate)
            for (run, rate), wrong in zip(reading.pairs, rates, strict=True)
        )
        if any(moves) and not _rules_out(reading, rates):
            is_small = name in ("epsilon-applied-twice", "explores-non-greedy-only")
            yield Doubt(unseen, Need.DRAWS, blocks=not is_read and not (is_small and is_masked(reading)))
    if not is_read:
        off = [[rate.through(partial(np.multiply, by)) for rate in reading.rates] for by in (1 - NEAR, 1 + NEAR)]
        if not all(_rules_out(reading, rates) for rates in off):
            yield Doubt("whether ε is right to within a tenth", Need.DRAWS)
    twice = (run.expected(faulty_rate("epsilon-applied-twice", run, rate)) for run, rate in reading.pairs)
    if not (
        reading.runs[0].row or reading.random_start or ruled_out(float(either_way(*c[:, FIRST, 0])) for c in twice)
    ):
        yield Doubt("whether the first step of an episode explores as the others do", Need.DRAWS)


def _overall(run: ActionRun, rate: Rate) -> Floats:
    return steps_under(run.expected(rate), rate.random_start)[:, 0]


def _due(run: ActionRun, rate: Rate) -> float:
    return float(_overall(run, rate)[LEAST])


def _rules_out(reading: Reading, rates: list[Rate]) -> bool:
    return ruled_out(float(either_way(*_overall(*pair))) for pair in zip(reading.runs, rates, strict=True))


def _not_uniform(reading: Reading, row: int) -> bool:
    counts = ((steps_under(run.tally.counts, reading.random_start)[:, row], run.n) for run in reading.runs)
    return ruled_out(float(too_seldom(c[DRAWS], c[HITS], c[OFFERED] / n)) if c[DRAWS] else 0 for c, n in counts)


def _neglects(run: ActionRun) -> bool:
    """Whether some action was never explored, though at the rate seen it should have been, many times."""
    due = run.tally.by_action("worse", run.n) * run.hits / max(run.tally.counts[OFFERED, :, 0].sum(), 1)
    return bool(((due > NEGLECTED) & (run.tally.by_action("explored", run.n) == 0)).any())


def suspicion(reading: Reading) -> tuple[str, Need] | None:
    """Where a fault would show, the best action was missed too often for a pass, in too few steps for a failure."""
    pooled = sum(_against_like_steps(run, rate) for run, rate in reading.pairs if run.draws) + np.zeros((3, 1))
    for context, (kinds, doubt) in TELLING.items() if pooled.any() else ():
        for row in (ROWS[context].start + kind for kind in kinds):
            draws, hits, due = pooled[:, row]
            if hits > 2 * due and too_often(draws, hits, due) >= SUSPICIOUS:
                return f"it missed the best action in {hits:.0f} of {draws:.0f} steps {describe(row)}", doubt.need
    return None


def _against_like_steps(run: ActionRun, rate: Rate) -> Floats:
    """Draws, hits and hits due in each row. With no ε to go by, a step is due the rate of the steps of its age."""
    if np.any(rate.low) or not rate.never_rises:
        return np.take(run.expected(rate).sum(axis=1), [DRAWS, HITS, MOST], axis=0)

    def count() -> Floats:
        kept, counts = run.tally.kept, run.tally.counts.sum(axis=1)
        by_age = (counts[HITS] / np.maximum(counts[OFFERED], 1))[kept.rows[:3]].max(axis=0)
        telling = kept.rows[3 : 3 + len(TELLING)].ravel()
        weights = np.ones_like(by_age), kept.explored, kept.offered * by_age
        return np.array([np.bincount(telling, np.tile(each, len(TELLING)), counts.shape[1]) for each in weights])

    return run.remember("like steps", count)
