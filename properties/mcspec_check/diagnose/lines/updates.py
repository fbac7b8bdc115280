"""What a learner stored after each episode, beside what right code stores."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.diagnose.lines.training import Training
from mcspec_check.diagnose.lines.values import NEGLIGIBLE, among

LONGEST_SUM = 150  # steps, up to which every partial sum of a return is worked out
Kinds = list[list[float]]  # a right variable takes values of only one of these kinds


class Update(NamedTuple):
    """One store into the table."""

    pair: Any
    before: float
    visits: int  # stores into this pair, with this one
    step: float
    target: float  # the return that it has in effect averaged in


@dataclass(eq=False)
class Episode:
    """All from one episode's start to the next's."""

    start: int
    end: int
    steps: list[tuple[int, int, float]]
    convention: Convention
    updates: list[Update] = field(default_factory=list)
    sums: list[float] = field(default_factory=list)  # of each pair's right returns, as they are added up

    @cached_property
    def rewards(self) -> list[float]:
        return [reward for _, _, reward in self.steps]

    @cached_property
    def returns(self) -> list[float]:
        return list(map(float, self.convention.returns(self.rewards)))

    @cached_property
    def due(self) -> list[tuple[Any, float]]:
        """The pairs and returns that right code averages in."""
        return [(pair, float(G)) for pair, G in self.convention.samples(self.steps)]

    @cached_property
    def targets(self) -> list[float]:
        return [update.target for update in self.updates]

    @cached_property
    def has_the_pairs(self) -> bool:
        """Whether each pair was updated as often as it should be."""
        return Counter(update.pair for update in self.updates) == Counter(pair for pair, _ in self.due)

    @cached_property
    def is_right(self) -> bool:
        stored = sorted((update.pair, update.target) for update in self.updates)
        pairs = zip(stored, sorted(self.due), strict=False)
        return self.has_the_pairs and all(among([target], [G]) for (_, target), (_, G) in pairs)

    def has_own_returns(self) -> bool:
        """Whether each update used the return of some visit to its pair."""
        own = list(zip(self.steps, self.returns, strict=True))
        return all(among([each.target], [G for step, G in own if step[:2] == each.pair]) for each in self.updates)

    def parts_of_means(self) -> Kinds:
        """What right code may compute on the way from returns to their means."""
        before, visits, step = np.array([update[1:4] for update in self.updates], float).reshape(-1, 3).T
        errors = np.array(self.returns[:LONGEST_SUM])[:, None] - before
        kinds = [visits, visits - 1, step, 1 - step, before, before * (visits - 1), errors, errors * step]
        means = before + step * (np.array(self.targets) - before)
        return [self.sums, *(kind.ravel().tolist() for kind in (*kinds, means))]


def parts_of_returns(rewards: list[float], convention: Convention) -> Kinds:
    """What right code may compute on the way from rewards to their returns."""
    length, gamma = len(rewards), 1.0 if convention.gamma is None else float(convention.gamma)
    powers = gamma ** np.arange(length + 1.0)
    terms = [np.array(rewards[t:]) * powers[: length - t] for t in range(min(length, LONGEST_SUM))]
    sums = np.concatenate([each.cumsum() for each in terms])
    kinds = convention.returns(rewards), sums, np.concatenate(terms), rewards, powers, range(length + 2)
    return [[0, *map(float, kind)] for kind in kinds]


def episodes(run: Training, convention: Convention) -> Iterator[Episode]:
    """Where the stores are into sums or lists of returns, what each adds is its target."""
    transcript, writes = run.transcript, run.recording.writes
    stores, borders = transcript.stores, [*transcript.timeline.starts.tolist(), transcript.session.until]
    firsts = stores.times.searchsorted(borders).tolist()
    visits, sums = Counter[Any](), defaultdict[Any, float](float)
    for at, steps in enumerate(run.steps.episodes()):
        episode = Episode(borders[at], borders[at + 1], steps, convention)
        for order in (episode.due[::-1], episode.due):
            running = {pair: sums[pair] for pair, _ in order}
            for pair, G in order:
                running[pair] += G
                episode.sums.append(running[pair])
        sums |= running
        for n in range(firsts[at], firsts[at + 1]):
            pair, before, after = transcript.stored_pairs[n], stores.stores[n].before or 0, stores.stores[n].value
            before, after = (0, after[before]) if stores.holds_lists else (before, after)
            if before != after or pair in running:  # a sweep over the whole table leaves the other pairs as they are
                visits[pair] += 1
                step = 1 / visits[pair] if writes else 1.0
                if writes and convention.alpha:
                    step = writes.alpha[n] if writes.alpha[n] > 0 else float(convention.alpha)
                target = before + (after - before) / step if writes else after - before
                target = 0 if abs(target) < NEGLIGIBLE * abs(before) else target
                episode.updates.append(Update(pair, before, visits[pair], step, target))
        yield episode
