"""The records that the stages of a replay hand on."""

from dataclasses import dataclass

import numpy as np

from mcspec_check.replay.arrays import Groups, changes
from mcspec_check.replay.steps import Floats, Ints, Steps

# What is kept for each pair. SCALE is Q on absolute rewards, which sets the rounding. DOUBT is how far off Q may be
# for other reasons, such as an unknown initial value. SPARE is for a variant's own use.
Q, SCALE, DOUBT, UPDATES, TAKEN, SPARE = FIELDS = range(6)


class CannotReplay(Exception):
    """The recording lacks what a model needs, or is too long for it."""


@dataclass(frozen=True)
class Samples:
    """One block's returns."""

    steps: Steps  # as the learner stored them
    episode: Ints  # for each stored list, the number of the episode in which it updates, from 1
    used: Ints | None  # the steps that update, in order; None for all of them as they came
    returns: Floats  # two rows: each step's return, and the same on absolute rewards


@dataclass
class Updates:
    """One block's updates, sorted by action, then state, then time."""

    found: Samples
    cells: Floats  # the replay's own: fields by actions by states
    pairs: Groups
    step: Ints  # the step that each comes from
    count: Floats  # of its pair's updates, itself included
    after: Floats  # the pair's Q, SCALE and, where there is any, DOUBT; the returns, until they have been averaged

    @property
    def by_pair(self) -> Floats:
        """`cells` as fields by the keys of `pairs`."""
        return self.cells.reshape(len(self.cells), -1)

    @property
    def episode(self) -> Ints:
        """The number of the episode in which each is made, from 1."""
        return self.found.episode[self.found.steps.episode[self.step]]

    def regrouped(self, labels: Ints) -> tuple[Groups, Ints]:
        """Group them by another label of their steps. Also gives the place here of each update in the new order."""
        groups = Groups(self.pairs.unsort(labels.take(self.step)))
        return groups, self.pairs.unsort(np.arange(len(self.step))).take(groups.order)

    def visits(self) -> Groups:
        """Group them by pair and episode. They are already in that order."""
        starts = changes(self.episode)
        starts[self.pairs.first] = True
        return Groups(starts.cumsum() - 1)
