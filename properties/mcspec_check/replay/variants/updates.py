"""Mistakes in how returns are averaged into the table."""

from itertools import islice
from math import modf

import numpy as np

from mcspec_check.replay.arrays import Groups, changes
from mcspec_check.replay.samples import DOUBT, FIELDS, SCALE, SPARE, UPDATES, Q, Updates
from mcspec_check.replay.steps import Bools, Floats, Ints, Steps
from mcspec_check.replay.tolerance import FLOAT32
from mcspec_check.replay.variants.base import Variant


class Miscounts(Variant):
    """The mean has the wrong divisor."""

    line, only, ordered = "count", "counted", True


class DividesItsSum(Miscounts):
    """It keeps a sum of returns and divides that, where the plain form has the recurrence 16.50."""

    def weights(self, updates: Updates, divisors: Floats) -> Floats:
        pairs, earlier = updates.pairs, np.roll(divisors, 1)
        earlier[pairs.first] = updates.by_pair[SPARE, pairs.keys]
        updates.by_pair[SPARE, pairs.keys] = divisors[pairs.last]
        return earlier


class CountByEpisode(Miscounts, form="count-by-episode"):
    sentence = "the mean divides by the episode number, not by the pair's own count (E2)"
    reads = "state"

    def divisors(self, updates: Updates) -> Floats:
        return updates.episode.astype(float)


class SumByEpisode(DividesItsSum, CountByEpisode, form="count-by-episode/sum"):
    pass


class SumByEpisodesAtEnd(Miscounts, form="count-by-episode/at-end"):
    """The sums are divided once, when training ends."""

    reads, watchable, ordered = "state", False, False

    def finish(self, cells: Floats, episodes: int) -> Floats:
        cells = super().finish(cells, episodes).copy()
        cells[Q] *= cells[UPDATES] / np.maximum(self.total(cells, episodes), 1)
        return cells

    def total(self, cells: Floats, episodes: int) -> Floats | int:
        return episodes


class CountByState(Miscounts, form="count-by-state"):
    sentence = "one count is shared by all the actions of a state"
    reads = "state"

    def divisors(self, updates: Updates) -> Floats:
        states, place = updates.regrouped(updates.found.steps.state)
        before, divisors = np.zeros(updates.cells.shape[2]), np.empty(len(place))
        before[states.keys] = updates.cells[UPDATES][:, states.keys].sum(axis=0) - states.sizes
        divisors[place] = states.count(before)
        return divisors


class SumByState(DividesItsSum, CountByState, form="count-by-state/sum"):
    pass


class SumByStateAtEnd(SumByEpisodesAtEnd, form="count-by-state/at-end"):
    def total(self, cells: Floats, episodes: int) -> Floats | int:
        return np.asarray(cells[UPDATES].sum(axis=0))


class CountStartsAtOne(Miscounts, form="count-starts-at-one"):
    sentence = "the initial Q counts as a sample"
    ordered = False

    def divisors(self, updates: Updates) -> Floats:
        return updates.count + 1


class CountsBeforeUpdating(Miscounts, form="counts-before-updating"):
    sentence = "counts rise while acting, so each update divides by visits not yet averaged"

    def divisors(self, updates: Updates) -> Floats:
        steps = updates.found.steps
        keys = steps.action * updates.cells.shape[2] + steps.state
        played = Groups(keys)
        so_far = played.count(updates.by_pair[SPARE])
        stops = np.roll(changes(keys[played.order]) | changes(steps.episode[played.order]), -1).nonzero()[0]
        return played.unsort(so_far[stops].repeat(np.diff(stops, prepend=-1))).take(updates.step)


class KeepsLastReturn(Miscounts, form="keeps-last-return"):
    sentence = "the latest return replaces Q, with no averaging"
    only, forgets = "", True

    def divisors(self, updates: Updates) -> Floats:
        return np.ones_like(updates.count)


class CountsReset(Miscounts, form="counts-reset"):
    """With first visits alone this is keeps-last-return."""

    sentence = "the sums or counts start again with each episode"
    only, ordered, forgets = "every-visit counted", False, True

    def divisors(self, updates: Updates) -> Floats:
        visits = updates.visits()
        return visits.count(np.zeros(len(visits.keys)))


class OnlyCountsReset(DividesItsSum, CountsReset, form="counts-reset/counts"):
    only = "counted"


class OnlySumsReset(Miscounts, form="counts-reset/sums"):
    ordered = False

    def weights(self, updates: Updates, divisors: Floats) -> Floats:
        weights = divisors - 1
        weights[updates.visits().first] = 0
        return weights


class ReturnsByState(Miscounts, form="returns-by-state"):
    sentence = "one list of returns serves all of a state's actions"
    reads, forgets = "run", True
    shared = np.zeros((len(FIELDS), 0))

    def update(self, updates: Updates) -> None:
        states, place = updates.regrouped(updates.found.steps.state)
        self.shared = _widened(self.shared, updates.cells.shape[2])
        count = states.count(self.shared[UPDATES])
        updates.after[:, place] = self.average(self.shared, states, count - 1, count, updates.after[:, place])[:2]
        super().update(updates)

    divisors = KeepsLastReturn.divisors


class FirstReturnOfState(Variant, form="returns-by-state/first"):
    """Every pair gets the return of its state's first visit."""

    def returns(self, steps: Steps, counted: Bools | None) -> Floats:
        visits = Groups(steps.episode * (int(steps.state.max()) + 1) + steps.state)
        return super().returns(steps, counted)[:, visits.unsort(visits.order[visits.first].repeat(visits.sizes))]


class IntegerTable(Variant, form="integer-table"):
    sentence = "Q has an integer type, so each update is cut to a whole number"
    ordered = True

    def average(self, cells: Floats, groups: Groups, weights: Floats, divisors: Floats, returns: Floats) -> Floats:
        """A value that is whole but for rounding may be cut either way, so both outcomes are followed, as DOUBT."""
        cut, each = [], zip(divisors.tolist(), *returns.tolist(), strict=True)
        for q, doubt, size in zip(*cells[[Q, DOUBT]][:, groups.keys].tolist(), groups.sizes.tolist(), strict=True):
            low, high = q - doubt, q + doubt
            for s, r, scale in islice(each, size):
                error = 4 * FLOAT32 * (abs(q) + scale / s)
                low, q, high = low + (r - low) / s - error, q + (r - q) / s, high + (r - high) / s + error
                low, q, high = modf(low)[1], modf(q)[1], modf(high)[1]
                cut.append((q, max(q - low, high - q)))
        self.has_doubt = True
        after = super().average(cells, groups, weights, divisors, returns)
        after[[Q, DOUBT]] = np.array(cut).T
        cells[Q, groups.keys], cells[DOUBT, groups.keys] = after[Q, groups.last], after[DOUBT, groups.last]
        return after

    @staticmethod
    def could_give(q: Floats, steps: int) -> bool:
        return bool((q == np.trunc(q)).all())


class IntegerMean(Variant, form="integer-table/sum"):
    """The sums are kept as floats, and only their mean is cut."""

    watchable = False
    could_give = staticmethod(IntegerTable.could_give)

    def finish(self, cells: Floats, episodes: int) -> Floats:
        cells = super().finish(cells, episodes).copy()
        whole = cells[Q].round()
        cells[DOUBT] += (np.abs(cells[Q] - whole) <= FLOAT32 * cells[SCALE] * (cells[UPDATES] + 2)) & (whole != 0)
        cells[Q] = np.trunc(cells[Q])
        return cells


class AliasedRows(Variant, form="aliased-rows"):
    sentence = "all states share one row of Q"
    line, reads, ordered, watchable, writes_elsewhere = "store", "run", True, False, True
    shared = np.zeros((len(FIELDS), 0))

    def update(self, updates: Updates) -> None:
        actions, place = updates.regrouped(updates.found.steps.action)
        self.shared = _widened(self.shared, updates.cells.shape[1], updates.cells[: DOUBT + 1, 0, 0])
        divisors = self.shared_divisors(updates, place, actions.count(self.shared[UPDATES]))
        self.average(self.shared, actions, divisors - 1, divisors, updates.after[:2, place])

    def shared_divisors(self, updates: Updates, place: Ints, shared_count: Floats) -> Floats:
        return self.divisors(updates).take(place)

    def finish(self, cells: Floats, episodes: int) -> Floats:
        cells, shared = cells.copy(), _widened(self.shared, cells.shape[1])[:, : cells.shape[1], None]
        cells[: DOUBT + 1] = shared[: DOUBT + 1]
        cells[DOUBT] += FLOAT32 * shared[SCALE] * shared[UPDATES]
        return super().finish(cells, episodes)

    @staticmethod
    def could_give(q: Floats, steps: int) -> bool:
        return all(len(np.unique(column[column != 0])) <= 1 for column in q.T)


class AliasedCounts(AliasedRows, form="aliased-rows/counts"):
    """The counts share one row too."""

    only = "counted"

    def shared_divisors(self, updates: Updates, place: Ints, shared_count: Floats) -> Floats:
        return shared_count


class AliasedMeans(AliasedRows, form="aliased-rows/sum"):
    """Each pair keeps its own sum, and writes its mean to the shared row."""

    def shared_divisors(self, updates: Updates, place: Ints, shared_count: Floats) -> Floats:
        Variant.update(self, updates)
        return np.ones_like(shared_count)


def _widened(cells: Floats, size: int, start: Floats | float = 0.0) -> Floats:
    """Fields by at least `size` cells. New ones have `start` as their Q, SCALE and DOUBT."""
    new = np.zeros((len(cells), max(size - cells.shape[1], 0)))
    new.T[:, : DOUBT + 1] = start
    return np.hstack([cells, new])
