"""Counts of what one run chose. They are enough to place every bet, against any ε."""

from collections import defaultdict
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcspec_check.replay.choices import Choices, Totals
from mcspec_check.replay.contexts import FAVOURITES, KINDS, ROWS, favourites, octave
from mcspec_check.replay.steps import Bools, Floats, Ints

# What is summed over the steps that offered a worse action: 1; whether one was taken; how many there were; and their
# number over that of the actions which the state surely has.
DRAWS, HITS, OFFERED, SHARE = range(4)
LATER, FIRST = range(2)  # step 0 of an episode is counted apart


@dataclass(frozen=True)
class Kept:
    """The steps that offered a worse action, one by one, for an ε that differs from step to step."""

    at: Ints  # in the run
    episode: Ints  # from 1
    first: Bools
    explored: Bools
    offered: Ints
    share: Floats
    rows: NDArray[np.int16]  # contexts by steps


class Tally:
    """`masks` says that a state may have fewer actions than the table has columns."""

    def __init__(self, masks: bool) -> None:
        self.masks = masks
        self.taken_elsewhere: frozenset[int] = frozenset()  # the actions that the learner's other runs took
        self.counts = np.zeros((4, 2, len(KINDS)))
        # Draws, hits and hits due, of the bets on which action an exploring step picks.
        self.favoured = np.zeros((3, len(FAVOURITES)))
        self._by_action: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(0))
        self._kept: list[Kept] = []

    def add(self, seen: Choices, worse: Bools, rows: Ints, offset: int | None = None) -> None:
        """Count a block, whose steps fall in `rows`. It is also kept if its `offset` in the run is given.

        `worse` marks the actions that the policy under test picks only by exploring.
        """
        n, m, explored = len(worse), np.add.reduce(worse, axis=0, dtype=np.int16), seen.chosen(worse)
        first, width = seen.t == 0, int(m.max(initial=0)) + 1
        places = rows + first * len(KINDS)
        outcomes = places * (2 * width) + (2 * m + explored)
        table = np.bincount(outcomes.ravel(), minlength=4 * len(KINDS) * width).reshape(2, len(KINDS), width, 2)
        steps = table[..., 0] + table[..., 1]
        offered = steps @ np.arange(width)
        self.counts += _with_all(
            np.array([steps[..., 1:].sum(axis=2), table[..., 1].sum(axis=2), offered, offered / n])
        )
        share = m / n
        if self.masks:  # a state is sure to have only the actions that were tried there
            at = (seen.untried.any(axis=0) & (m > 0)).nonzero()[0]
            more = m.take(at) / (n - np.add.reduce(seen.untried.take(at, axis=1), dtype=np.int16)) - share.take(at)
            share[at] += more
            self.counts[SHARE] += _sums(places.take(at, axis=1), more)
        if offset is not None:
            at = m.nonzero()[0]
            each = (
                seen.order + offset,
                seen.numbers.take(seen.episode),
                first,
                explored,
                m,
                share,
                rows.astype(np.int16),
            )
            self._kept.append(Kept(*(np.take(part, at, axis=-1) for part in each)))
            self.__dict__.pop("kept", None)

        self._add(taken=np.bincount(seen.action, minlength=n), worse=np.array([np.count_nonzero(w) for w in worse]))
        at = explored.nonzero()[0]
        on_offer, action = worse.take(at, axis=1), seen.action.take(at)
        self._add_picks(on_offer, np.arange(n)[:, None] == action)
        if len(rows) > 1 and n > 2 and len(at):
            named = favourites(seen, at)
            self.favoured += _picks(on_offer[named, np.arange(len(at))], named == action, m.take(at), 1)

    def add_totals(self, totals: Totals) -> None:
        """As `add` with the context "episode" alone, and with all the steps dated to the block's first episode."""
        worse, taken = totals.worse, totals.taken
        m, visits = worse.sum(axis=0), taken.sum(axis=1)
        share = m / (np.maximum(totals.tried, 1) if self.masks else len(worse))
        sums = visits @ (m > 0), (taken * worse).sum(axis=(1, 2)), visits @ m, visits @ share
        for row in 0, ROWS["episode"].start + int(octave(np.array(totals.number))):
            self.counts[:, :, row] += sums
        self._add(taken=taken.sum(axis=(0, 2)), worse=worse @ visits.sum(axis=0))
        self._add_picks(worse, worse * taken.sum(axis=0))

    def add_untried(self, seen: Choices, worse: Bools, untried: Bools) -> None:
        """Count how often each action is taken while untried. A state's first policy may be anything."""
        at = (untried.any(axis=0) & ~np.isnan(seen.top)).nonzero()[0]
        untried, m = untried.take(at, axis=1), worse.take(at, axis=1).sum(axis=0)
        took = untried & (np.arange(len(worse))[:, None] == seen.action.take(at))
        # Of the steps that take this action or one of the m worse ones, at least 1 in m+1 take this one.
        contest = (took | untried & seen.chosen(worse).take(at)) & (m > 0)
        self._add(untried=untried.sum(axis=1), tried_out=took.sum(axis=1))
        self._add(contests=contest.sum(axis=1), won=(contest & took).sum(axis=1), due_to_win=contest @ (1 / (m + 1)))

    def _add_picks(self, worse: Bools, took: NDArray[Any]) -> None:
        draws, hits, due = _picks(worse, took, worse.sum(axis=0), took.sum(axis=0))
        self._add(explored=took.sum(axis=1), on_offer=draws, picked=hits, due_to_pick=due)

    def _add(self, **counts: NDArray[Any]) -> None:
        for name, more in counts.items():  # a log may show new actions as it goes
            self._by_action[name] = self.by_action(name, len(more)) + more

    def by_action(self, name: str, n: int) -> Floats:
        """One of the counts that are kept for each of the n actions."""
        counts = self._by_action[name]
        return counts if len(counts) == n else np.append(counts, np.zeros(n - len(counts)))

    def taken(self, n: int) -> Bools:
        """The actions that the learner is known to have."""
        return np.array([times > 0 or a in self.taken_elsewhere for a, times in enumerate(self.by_action("taken", n))])

    @cached_property
    def kept(self) -> Kept:
        parts = (np.concatenate([getattr(kept, part.name) for kept in self._kept], axis=-1) for part in fields(Kept))
        self._kept = [Kept(*parts)]
        return self._kept[0]

    def weigh(self, weights: Floats) -> Floats:
        """The sums, for later and first steps and for each row, of a weight for each kept step."""
        at = weights.nonzero()[0]
        return _sums(self.kept.rows[:, at] + self.kept.first[at] * len(KINDS), weights[at])


def _sums(places: NDArray[Any], weights: Floats) -> Floats:
    each = np.broadcast_to(weights, places.shape).ravel()
    return _with_all(np.bincount(places.ravel(), each, 2 * len(KINDS)).reshape(2, -1).astype(float))


def _with_all(sums: Floats) -> Floats:
    """Fill in the row "all", from a context that every step is counted in."""
    sums[..., 0] = sums[..., ROWS["episode"]].sum(axis=-1)
    return sums


def _picks(on_offer: Bools, took: NDArray[Any], m: NDArray[Any], times: Any) -> Floats:
    """Draws, hits and hits due of bets on one action. Where it is one of m > 1 worse actions, its chance is 1/m."""
    draws = on_offer * (times * (m > 1))
    return np.array([draws.sum(axis=1), (took * (draws > 0)).sum(axis=1), draws @ (1 / np.maximum(m, 1))], float)
