"""The places that may have made a table wrong, the likeliest first.

Each store into the table implies a return. Holding those to the right ones tells which stage went wrong: choosing the
steps to learn from, computing a return, or averaging. Within that stage, the values that ran tell the line.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.diagnose.lines.flow import Place, Training, walk
from mcspec_check.diagnose.lines.values import among, numbers, sources_first
from mcspec_check.load.sites import Noted
from mcspec_check.record.watch.reading import Transcript
from mcspec_check.record.watch.trace import Store

EPISODES = 12  # in which the places' values are looked at
LONGEST_SUM = 150  # steps, up to which every partial sum of a return is worked out


class Update(NamedTuple):
    """One store into the table."""

    pair: tuple[int, int]
    before: float
    after: float
    count: int  # of the stores into this pair so far
    step: float  # its step size
    target: float  # the return that it has, in effect, averaged in
    total: float  # of those so far


@dataclass
class Episode:
    """What was played and stored from one episode's start to the next's."""

    start: int
    end: int
    pairs: list[tuple[int, int]]
    rewards: list[float]
    returns: list[float]
    due: list[tuple[Any, Any]]  # the pairs and returns that right code averages in
    updates: list[Update] = field(default_factory=list)

    @cached_property
    def targets(self) -> list[float]:
        return [update.target for update in self.updates]

    @cached_property
    def selects_rightly(self) -> bool:
        return Counter(update.pair for update in self.updates) == Counter(pair for pair, _ in self.due)

    @cached_property
    def is_right(self) -> bool:
        stored = sorted((update.pair, update.target) for update in self.updates)
        return self.selects_rightly and np.allclose([G for _, G in stored], [G for _, G in sorted(self.due)], 1e-7, 0)


def _episodes(transcript: Transcript, convention: Convention) -> Iterator[Episode]:
    recording, stores, timeline = transcript.recording(), transcript.stores, transcript.timeline
    (steps,) = recording.blocks()
    borders = [*timeline.starts.tolist(), transcript.session.until]
    firsts = stores.times.searchsorted(borders).tolist()
    counts, totals = Counter[tuple[int, int]](), defaultdict[tuple[int, int], float](float)
    for at, played in enumerate(steps.episodes()):
        rewards = [r for _, _, r in played]
        returns = list(map(float, convention.returns(rewards)))
        due = [(pair, float(G)) for pair, G in convention.samples(played)]
        episode = Episode(borders[at], borders[at + 1], [step[:2] for step in played], rewards, returns, due)
        for n in range(firsts[at], firsts[at + 1]):
            store, pair = stores.stores[n], transcript.stored_pairs[n]
            before, after = (
                (0, store.value[store.before or 0]) if stores.holds_lists else (store.before or 0, store.value)
            )
            if before == after and pair not in episode.pairs:
                continue
            counts[pair] += 1
            step = 1 / counts[pair] if recording.writes else 1.0
            if recording.writes and convention.alpha:
                own = recording.writes.alpha
                step = float(convention.alpha if own is None or not own[n] > 0 else own[n])
            target = before + (after - before) / step if recording.writes else after - before
            target = 0 if abs(target) < 1e-9 * abs(before) else target
            totals[pair] += target
            episode.updates.append(Update(pair, before, after, counts[pair], step, target, totals[pair]))
        yield episode


class TableSearch:
    """`suspects()` gives the places."""

    def __init__(self, flow: Training, convention: Convention) -> None:
        self._flow, self._transcript, self._convention, self._stores = flow, flow.transcript, convention, flow.stores
        self._episodes: list[Episode] = []
        self._wrong: list[Episode] = []
        episodes = list(islice(_episodes(flow.transcript, convention), EPISODES))
        other = replace(convention, first_visit=not convention.first_visit)
        if not all(episode.selects_rightly for episode in episodes):  # with no fault named, its visits were guessed
            episodes = list(islice(_episodes(flow.transcript, other), EPISODES))
            if all(each.selects_rightly for each in episodes) and not all(each.is_right for each in episodes):
                convention = other
        for episode in _episodes(flow.transcript, convention):
            self._wrong += [episode] * (not episode.is_right)
            if self._wrong or len(self._episodes) < EPISODES // 2:
                self._episodes.append(episode)
            if len(self._episodes) >= EPISODES:
                break

    def suspects(self) -> list[Place]:
        sources = self._sources(self._stores)
        holders = [place for place in sources if self._holds(place, lambda episode: episode.targets)]
        averaging = self._sources(self._stores, until=[*holders, *filter(self._holds_returns, sources)])
        if not self._wrong:
            table = self._flow.at(
                [self._transcript.reading.table.site] * (not self._transcript.reading.table.is_stored)
            )
            return [*filter(self._forgets, sources), *self._sources(table, until=self._stores), *self._stores]
        if not all(episode.selects_rightly for episode in self._wrong):
            return [*self._in_selecting(), *self._stores]
        if all(among(episode.targets, episode.returns) for episode in self._wrong):
            return [*self._in_selecting(), *holders, *self._stores]
        if holders:
            return [*self._in_returns(holders), *self._stores]
        return self._in_averaging(averaging) + sources

    def _sources(self, first: list[Place], until: list[Place] = []) -> list[Place]:  # noqa: B006
        """All that these places are computed from, back to the record of the episode."""

        def further(place: Place) -> list[Place]:
            return [] if self._is_playing(place) else [each for each in place.operands if each not in until]

        return walk(first, further)

    def _is_playing(self, place: Place) -> bool:
        return place in self._flow.playing and place not in self._stores

    def _numbers(self, place: Place, episode: Episode) -> list[float]:
        return numbers(self._flow.values(place, episode.start, episode.end)[1])

    def _holds(self, place: Place, wanted: Callable[[Episode], list[float]]) -> bool:
        """Whether a place outside the table took all these values, in each wrong episode."""
        if place in self._stores and self._transcript.reading.table.is_stored or self._is_playing(place):
            return False
        return all(among(wanted(episode), self._numbers(place, episode)) for episode in self._wrong)

    def _holds_returns(self, place: Place) -> bool:
        return self._holds(place, lambda episode: [G for _, G in episode.due])

    def _is_foreign(self, place: Place, kinds: Callable[[Episode], list[list[float]]]) -> bool:
        """Whether its values are of none of the kinds that right code computes. One that shows no number is not."""
        if self._is_playing(place):
            return False
        earlier = numbers(self._flow.values(place, 0, self._episodes[0].start)[1][-1:])
        fits = [
            [among(earlier * (not own) + own, kind) for kind in kinds(episode)]
            for episode in self._episodes
            for own in [self._numbers(place, episode)]
        ]
        return not np.all(fits, axis=0).any()

    def _in_selecting(self) -> list[Place]:
        """It updates other pairs than it should, or gives them the returns of other steps."""
        guards = [guard for store in self._stores for guard in store.guards if self._is_within_episode(guard)]
        tests = [guard for guard in guards if not guard.statement.is_loop]
        loops = [guard for guard in guards if guard.statement.is_loop]
        inputs = walk([each for test in tests for each in test.inputs], self._inputs_within_update)
        keys = walk([key for store in self._stores for key in store.keys], self._inputs_within_update)
        memory = [place for place in inputs if place not in keys and not self._is_playing(place)]
        records = [place for place in keys if self._is_playing(place) and place.container]
        is_unplayed = any(update.pair not in episode.pairs for episode in self._wrong for update in episode.updates)
        odd = [*filter(self._misrecords, records), *filter(self._miscounts, [*loops, *keys])]
        odd += [place for place in memory if self._outlives_episodes(place)]
        keys.sort(key=lambda place: not place.computes)
        if is_unplayed:
            return [*odd, *keys[:2], *records, *self._stores, *keys]
        memory.sort(key=lambda place: (not place.container, not place.computes))
        return [*odd, *tests, *memory[:1], *loops, *memory, *keys]

    def _inputs_within_update(self, place: Place) -> list[Place]:
        return [] if self._is_playing(place) else [each for each in place.inputs if each not in self._stores]

    def _is_within_episode(self, guard: Place) -> bool:
        own = self._flow.at([self._transcript.session.loop.site])
        return not any(guard.statement in (place.statement, *place.statement.guards) for place in own)

    def _outlives_episodes(self, place: Place) -> bool:
        """Whether it makes a container that is added to, and does so only once."""
        return bool(place.changes) and len(self._flow.values(place, self._episodes[0].end)[0]) == 0

    def _misrecords(self, place: Place) -> bool:
        """Whether what it keeps of each step is neither the state, the action nor the reward that it should be."""
        for episode in self._wrong:
            kept = self._flow.values(place, episode.start, episode.end)[1]
            first = int(self._transcript.timeline.times.searchsorted(episode.start))
            steps = slice(first, first + len(episode.pairs))
            columns = self._transcript.step_states[steps], self._transcript.step_actions[steps], episode.rewards
            own = [list(column) for column in zip(*kept, strict=False)] if all(type(x) is tuple for x in kept) else []
            found = sum(column in [kept, *own] for column in columns)
            is_next = kept[:-1] == columns[0][1:] and len(place.container.parts) > 1 and place.container.computes  # type: ignore[union-attr]
            if found < (min(len(own), 3) if kept != columns[0] else 0) or not (found or is_next):
                return True
        return False

    def _miscounts(self, place: Place) -> bool:
        """Whether it is a loop over an episode that has another number of turns than that has steps, or pairs."""
        if not isinstance(place.statement.node, ast.For) or self._is_playing(place):
            return False
        if not self._is_within_episode(place) or any(
            g.statement.is_loop and self._is_within_episode(g) for g in place.guards
        ):
            return False
        turns = [(self._flow.values(place, e.start, e.end)[1], e) for e in self._episodes]
        if all(len(items) == len(set(e.pairs)) for items, e in turns):
            return False
        return not all(len(items) == len(e.pairs) for items, e in turns)

    def _in_returns(self, holders: list[Place]) -> list[Place]:
        """It averages rightly, but what it averages are not the returns."""
        sources = self._sources(holders)
        loops = [g for p in sources if not self._is_playing(p) for g in p.guards if self._is_within_episode(g)]
        records = [place for place in sources if self._is_playing(place) and place.container]
        foreign = [
            p
            for p in sources
            if p in holders or p.site and self._is_foreign(p, self._parts_of_returns) and not p.statement.is_loop
        ]
        foreign = sources_first(foreign)
        odd = [*filter(self._misrecords, records), *filter(self._miscounts, loops)]
        backwards = [(e.targets, list(map(float, self._convention.returns(e.rewards[::-1])))) for e in self._wrong]
        odd += loops[:1] * all(among(*each) for each in backwards)
        near = walk(foreign[:1], lambda place: [*place.guards[:1], *place.inputs] if place is foreign[0] else [])
        near = sorted(near, key=lambda place: place not in [*foreign, *loops])
        return [*odd, *foreign[:2], *near, *foreign, *sources]

    def _parts_of_returns(self, episode: Episode) -> list[list[float]]:
        """The kinds of number that right code may compute on the way to an episode's returns."""
        rewards, gamma = (
            np.array(episode.rewards),
            float(1 if self._convention.gamma is None else self._convention.gamma),
        )
        powers = gamma ** np.arange(len(rewards) + 1.0)
        terms = [rewards[t:] * powers[: len(rewards) - t] for t in range(min(len(rewards), LONGEST_SUM))]
        sums = [0, *np.concatenate([each.cumsum() for each in terms])]
        steps = list(map(float, range(len(rewards) + 2)))
        return [[0, *episode.returns], sums, [0, *np.concatenate(terms)], [0, *episode.rewards], list(powers), steps]

    def _in_averaging(self, places: list[Place]) -> list[Place]:
        """What it averages in is no value that it has computed."""
        foreign = [p for p in places if p.site and p not in self._stores and not p.statement.is_loop]
        foreign = [p for p in foreign if not p.changes and self._is_foreign(p, self._parts_of_means)]
        foreign += [p for p in places if self._is_playing(p) and p.container and self._misrecords(p)]
        others = [p for p in places if p.container and p.computes] + [p for p in places if p.computes]
        return [*filter(self._forgets, places), *sources_first(foreign), *self._stores, *others]

    def _parts_of_means(self, episode: Episode) -> list[list[float]]:
        """The kinds of number that right code may compute on the way from returns to their means."""
        _, before, _, count, step, _, _ = (
            map(np.array, zip(*episode.updates, strict=True)) if episode.updates else [np.zeros(0)] * 7
        )
        returns, count = np.array(episode.returns), count.astype(float)
        errors = returns[:, None] - before
        sums = [self._sums(episode)[update.pair] for update in episode.updates]
        kinds = [
            count,
            count - 1,
            step,
            1 - step,
            before,
            errors,
            errors * step,
            before * (count - 1),
            np.concatenate([[0], *sums]),
        ]
        so_far = [G for each in self._episodes for G in each.returns]
        return [kind.ravel().tolist() for kind in kinds] + [so_far] + self._parts_of_returns(episode)[:-1]

    def _sums(self, last: Episode) -> dict[tuple[int, int], list[float]]:
        """For each pair, the running sums of its right returns, with those of this episode taken in either order."""
        totals, found = defaultdict[Any, float](float), defaultdict(list)
        for episode in self._episodes[: self._episodes.index(last) + 1]:
            for order in (episode.due[::-1], episode.due):
                running = totals.copy()
                for pair, G in order:
                    running[pair] += G
                    found[pair].append(running[pair])
            totals = running
        return found

    def _forgets(self, place: Place) -> bool:
        """Whether it makes a container whose cells do not start empty, or do not keep what is stored in them."""
        sites = [
            site.number for p in place.changes for site in self._flow.sites[p.statement] if site.kind is Noted.STORE
        ]
        is_table = bool(set(sites) & set(self._transcript.reading.stores)) and self._transcript.reading.table.is_stored
        held: dict[str, Any] = {}
        for time in self._flow.events.times(sites, self._episodes[0].start, self._episodes[-1].end).tolist():
            store: Store = self._flow.events.trace.values[time]
            if (
                isinstance(store.holder, np.ndarray)
                and store.holder.dtype.itemsize < 8
                or is_table
                and getattr(store.holder, "dtype", float) != float
            ):
                return True
            if (
                store.root is not self._flow.events.trace.containers.get((place.site.number, 0), (0, store.root))[1]
                and len(store.keys) == 1
                and not isinstance(store.root, dict)
            ):
                continue
            key = repr(store.keys)
            if (store.before or 0) != held.get(key, (store.before or 0) if is_table else 0):
                return True
            held[key] = (store.before or 0) + 1 if type(store.value) is list else store.value
        return False
