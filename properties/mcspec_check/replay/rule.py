"""The right way from steps to a table, cut into small stages. Each fault in `variants` overrides one or two."""

from collections.abc import Iterator

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.replay.arrays import Groups, changes, scan, sort
from mcspec_check.replay.samples import SCALE, Samples, Updates
from mcspec_check.replay.steps import Bools, Floats, Ints, Steps
from mcspec_check.replay.tolerance import CANCELLATION


class Rule:
    """Lines 4-8 of Fig. 16.10 under a convention, on arrays."""

    from_end = False  # the one visit that counts is sought from the end of the episode
    forgets = False  # one update may replace most of Q
    watchable = True  # the replay says what Q was at the start of each episode
    writes_elsewhere = False  # pairs that the replay never updates may have changed

    def __init__(self, convention: Convention, has_doubt: bool = False) -> None:
        self.convention, self.has_doubt = convention, has_doubt
        self.gamma = 1.0 if convention.gamma is None else float(convention.gamma)

    def stored(self, steps: Steps, episode: Ints) -> Iterator[tuple[Steps, Ints]]:
        """The lists of steps that the learner updates from, and the number of the episode in which it does."""
        yield steps, episode

    def samples(self, steps: Steps, episode: Ints) -> Samples:
        """Which steps update the table, in what order, and with what return."""
        counted = self.counted(steps)
        used = None if counted is None else counted.nonzero()[0]
        if self.convention.backward:
            used = (steps.stops.take(steps.episode) - 1 - steps.t).astype(np.intp)
            used = used if counted is None else used[counted[used]]
        return Samples(steps, episode, used, self.returns(steps, counted))

    def counted(self, steps: Steps) -> Bools | None:
        """The visits that count, or None if all do."""
        return self.new_visits(steps) if self.convention.first_visit else None

    def new_visits(self, steps: Steps) -> Bools:
        """The steps that pass the first-visit test."""
        return first_in_episode(steps, steps.pair, self.from_end)

    def returns(self, steps: Steps, counted: Bools | None) -> Floats:
        """Two rows: each step's return, and the same on absolute rewards."""
        G = np.empty((2, len(steps.reward)))
        G[0] = self.rewards(steps, counted)
        np.abs(G[0], out=G[1])
        G[1, steps.stops - 1] += CANCELLATION * np.add.reduceat(G[1], steps.starts)
        self.add_up(steps, self.discounts(steps, counted), G)
        if self.convention.gamma is None:
            G /= self.steps_left(steps)
        return G

    def rewards(self, steps: Steps, counted: Bools | None) -> Floats:
        """The r of G = r + γG at each step."""
        return steps.reward

    def discounts(self, steps: Steps, counted: Bools | None) -> Floats:
        """The γ of G = r + γG at each step."""
        return np.full(len(steps.reward), self.gamma)

    def add_up(self, steps: Steps, discounts: Floats, G: Floats) -> None:
        """Turn the rewards in `G` into sums, from the end of each episode."""
        discounts[steps.stops - 1] = 0
        scan(discounts[::-1], G[:, ::-1])

    def steps_left(self, steps: Steps) -> Ints:
        """T-t, where T is the horizon for an episode that ended before it (E7)."""
        left = (steps.starts + np.maximum(steps.lengths, self.convention.horizon or 0)).repeat(steps.lengths)
        left -= np.arange(len(left))
        return left

    def update(self, updates: Updates) -> None:
        """Average the returns into the cells, and leave in `updates.after` what each update gave."""
        divisors = self.divisors(updates)
        weights = self.weights(updates, divisors)
        updates.after = self.average(updates.by_pair, updates.pairs, weights, divisors, updates.after)

    def divisors(self, updates: Updates) -> Floats:
        """The s of 16.50 for each update."""
        alpha = self.convention.alpha
        return updates.count if alpha is None else np.full_like(updates.count, 1 / float(alpha))

    def weights(self, updates: Updates, divisors: Floats) -> Floats:
        """The s-1 of 16.50 for each update."""
        return divisors - 1

    def average(self, cells: Floats, groups: Groups, weights: Floats, divisors: Floats, returns: Floats) -> Floats:
        """16.50 along each group's updates, going on from `cells`, which is brought up to date."""
        first, keep = groups.first, np.divide(weights, divisors, out=weights)
        after = np.vstack([returns, np.zeros_like(keep)]) if self.has_doubt else returns
        after /= divisors
        # Q + (R-Q) is rounded at the size of the old Q, even where nothing else is left of that.
        if self.forgets or (self.convention.alpha or 0) > 0.5:
            earlier = np.roll(after[SCALE], 1)
            earlier[first] = 0
            after[SCALE] += earlier
        after[SCALE, first] += (keep[first] < 0.5) * cells[SCALE].take(groups.keys)
        for field, values in enumerate(after):
            values[first] += keep[first] * cells[field].take(groups.keys)
        keep[first] = 0
        scan(keep, after)
        for field, values in enumerate(after):
            cells[field][groups.keys] = values.take(groups.last)
        return after

    def finish(self, cells: Floats, episodes: int) -> Floats:
        """The cells as the learner gives them after so many episodes. They must not be changed in place."""
        return cells


def first_in_episode(steps: Steps, labels: Ints, from_end: bool = False) -> Bools:
    """The steps whose label no earlier step of their episode has, or with `from_end` no later one."""
    order, keys = sort(labels)
    first = changes(keys) | changes(steps.episode.take(order))
    found = np.empty_like(first)
    found[order] = np.roll(first, -1) if from_end else first
    return found
