"""The places that may have made a table wrong, the likeliest first.

Each store into the table implies a return. Holding those to the right ones tells which stage went wrong: choosing the
steps to learn from, computing a return, or averaging. Within that stage, the values that ran tell the line.
"""

import ast
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import dropwhile, islice, product
from typing import Any

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.diagnose.lines.places import Place, walk
from mcspec_check.diagnose.lines.training import Training
from mcspec_check.diagnose.lines.updates import Episode, Kinds, episodes, parts_of_returns
from mcspec_check.diagnose.lines.values import among, numbers, sources_first
from mcspec_check.load.sites import Noted
from mcspec_check.record.watch.values import as_key

EPISODES = 8  # from the start, and from the first wrong one, in which the places' values are looked at


def table_suspects(run: Training, held: Convention, is_guess: bool) -> list[Place]:
    """Where no known fault fits a table, the convention that it was `held` to `is_guess`, and its code tells better."""
    first = _Search(run, list(islice(episodes(run, held), EPISODES)))
    if not first.wrong:
        later = islice(dropwhile(lambda episode: episode.is_right, episodes(run, held)), EPISODES)
        return _Search(run, [*first.episodes, *later]).suspects()
    searches = [_Search(run, list(islice(episodes(run, each), EPISODES))) for each in _meant(run, held) * is_guess]
    return max([*(search for search in searches if search.wrong), first], key=_Search.likeness).suspects()


def _meant(run: Training, held: Convention) -> list[Convention]:
    """The conventions that its code may be meant to follow, the likeliest first."""
    is_tested = any(not guard.statement.is_loop for store in run.stores for guard in run.guards(store))
    gammas = [held.gamma, None, 1] if run.recording.gamma is None else [run.recording.gamma]
    alphas = [None, held.alpha] if not run.recording.alpha else [min(run.recording.alpha, 1), None]
    kinds = dict.fromkeys(product(gammas, alphas, [is_tested, not is_tested]))
    return [replace(held, gamma=gamma, alpha=alpha, first_visit=first) for gamma, alpha, first in kinds]


class _Search:
    def __init__(self, run: Training, some: list[Episode]) -> None:
        self._run, self._stores, self.episodes = run, run.stores, some
        self.wrong = [episode for episode in some if not episode.is_right]
        sources = self._sources(run.stores)
        inner = [p for p in sources if p not in run.playing and not p.statement.is_loop and not self._is_cell(p)]
        # The places that held the returns that it averaged in, and those that held the right ones.
        self._used = [place for place in inner if self._holds(place, lambda e: e.targets)]
        self._due = [place for place in inner if self._holds(place, lambda e: [G for _, G in e.due])]

    def likeness(self) -> tuple[bool, int]:
        """How much of the run its convention accounts for."""
        return all(episode.has_the_pairs for episode in self.episodes), bool(self._used) + bool(self._due)

    def suspects(self) -> list[Place]:
        run, sources = self._run, self._sources(self._stores)
        if not self.wrong:  # then the table that it gave is not what these stores made
            table = run.transcript.reading.table
            made = self._sources(run.at([table.site] * (not table.is_stored)), until=self._stores)
            return [*filter(self._forgets, sources), *_computing(made), *self._stores]
        if not all(episode.has_the_pairs for episode in self.wrong) or all(map(Episode.has_own_returns, self.wrong)):
            return self._in_selecting() + sources
        return (self._in_returns() if self._used else self._in_averaging()) + sources

    def _sources(self, first: Iterable[Place], until: Iterable[Place] = ()) -> list[Place]:
        """All that these places are computed from, back to the episode's record and the making of each container."""

        def further(place: Place) -> list[Place]:
            is_end = place in self._run.playing or place.changes and not place.container
            return [] if is_end else [each for each in place.operands if each not in until]

        return walk(first, further)

    def _is_cell(self, place: Place) -> bool:
        """Whether it stores into a container that lasts from episode to episode."""
        return place.is_store and not (place.container and self._values(place.container, self.episodes[-1]))

    def _values(self, place: Place, episode: Episode) -> list[Any]:
        return self._run.values(place, episode.start, episode.end)[1]

    def _holds(self, place: Place, wanted: Callable[[Episode], list[float]]) -> bool:
        return all(among(wanted(episode), numbers(self._values(place, episode))) for episode in self.wrong)

    def _is_foreign(self, place: Place, kinds: Callable[[Episode], Kinds]) -> bool:
        """Whether its numbers are of none of the kinds that right code computes. A setting must be the run's own."""
        is_row = place.container and place.keys and tuple in map(type, self._values(place, self.episodes[-1]))
        if place in self._run.playing or place.statement.is_loop or place.changes or is_row:
            return False
        if place.meaning == "gamma" and (gamma := self.episodes[0].convention.gamma) is not None:
            return not among(numbers(self._run.values(place, 0, self.episodes[-1].end)[1][-1:]), [float(gamma)])
        own = ((numbers(self._values(place, episode)), kinds(episode)) for episode in self.episodes)
        return not np.all([[among(found, kind) for kind in allowed] for found, allowed in own], axis=0).any()

    def _behind(self, first: Iterable[Place]) -> list[Place]:
        """All that these places read, keys included, back to the episode's record."""
        return walk(first, lambda p: [] if p in self._run.playing else [x for x in p.inputs if x not in self._stores])

    def _in_selecting(self) -> list[Place]:
        """It updates other pairs than it should, or with the returns of the wrong visits."""
        run = self._run
        guards = [guard for store in self._stores for guard in run.guards(store)]
        keys = self._behind(key for store in self._stores for key in store.keys)
        loops = self._miscounting([*guards, *keys])
        if all(update.pair in dict(episode.due) for episode in self.wrong for update in episode.updates):
            return [*loops, *self._in_testing(guards), *guards, *keys]
        computed = _computing(place for place in keys if place not in run.playing)
        return [*self._misrecording(keys), *loops, *computed[:2], *self._stores, *keys]

    def _in_testing(self, guards: list[Place]) -> list[Place]:
        """The tests that let an update through and what they read or, if there is none, what picks the visit."""
        run, tests = self._run, [guard for guard in guards if not guard.statement.is_loop]
        picks = [key for place in self._sources(self._used) if place not in run.playing for key in place.keys]
        read = [place for place in self._behind(tests or picks) if place not in (*tests, *run.playing)]
        never_emptied = [p for p in read if p.changes and self.episodes[1:] and not self._values(p, self.episodes[-1])]
        exits = [test for guard in guards if guard.statement.is_loop for test in run.exits(guard)]
        asked = _computing(each for test in tests if not test.computes for each in test.operands)
        marks = [place for place in read if place.container and place in place.container.changes]
        near = [p for p in read if not (p.item or p.statement.is_loop) and p.statement.scope == read[0].statement.scope]
        picking = [each for p in near if not tests for each in (p, *run.guards(p)[:1]) if each not in guards]
        near.sort(key=lambda place: bool(place.changes))
        return [*never_emptied, *exits, *asked, *tests, *marks, *picking, *near]

    def _in_returns(self) -> list[Place]:
        """It averages rightly, but what it averages are not the returns."""
        sources = self._sources(self._used, until=self._stores)
        foreign = [p for p in sources if self._is_foreign(p, lambda e: parts_of_returns(e.rewards, e.convention))]
        used = [place for place in self._used if place not in self._due]
        used.sort(key=lambda place: any(map(self._run.is_record, place.inputs)) and not place.computes)
        wrong = sources_first(foreign) or sources_first(used[:-1] if used[1:] and not used[-1].computes else used)
        if (
            not foreign and set(self._used) & set(self._due) or not wrong
        ):  # its returns are right, and go to other steps
            between = [
                place for place in self._sources(self._stores, until=self._due) if place not in self._run.playing
            ]
            between.sort(key=lambda p: (not set(p.operands) & set(self._due), not p.container, not p.computes))
            return [*between[:1], *(p for p in self._due if p.container and p in p.container.changes), *between]
        inner = [place for place in (*wrong, *sources) if place not in self._run.playing]
        loops = [guard for place in inner for guard in self._run.guards(place) if guard.statement.is_loop]
        odd = self._losing_rewards(sources) + self._miscounting([*sources, *loops])
        if all(among(e.targets, map(float, e.convention.returns(e.rewards[::-1]))) for e in self.wrong):
            odd += loops[:1] * (wrong[0] in wrong[0].operands)  # they are the returns of the episode played backwards
        first = wrong[0]
        odd += [place for place in first.starts if any(numbers(self._run.values(place)[1]))]
        inputs = [place for place in first.inputs if place.statement.guards and place not in first.starts]
        near = sorted([*inputs, *self._run.guards(first)[:1]], key=lambda place: place.statement.is_loop)
        return [*odd, first, *[p for p in wrong[1:] if p.computes and not p.is_relay][:1], *near, *wrong]

    def _in_averaging(self) -> list[Place]:
        """What it averages in is no value that it has computed."""
        so_far = [G for episode in self.episodes for G in episode.returns]

        def kinds(episode: Episode) -> Kinds:
            return [*episode.parts_of_means(), so_far, *parts_of_returns(episode.rewards, episode.convention)]

        places = self._sources(self._stores, until=self._due)
        others = [place for place in places if place not in self._stores]
        wrong = [p for p in others if (self._miskept(p) if p.is_store else self._is_foreign(p, kinds))]
        odd = [*filter(self._forgets, places), *self._losing_rewards(places), *self._miscounting(places)]
        return [*odd, *sources_first(wrong), *self._stores, *_computing(others)]

    def _miskept(self, place: Place) -> bool:
        """Whether a container beside the table is given neither the pairs' counts, nor their sums or returns."""
        fits = []
        for episode in self.episodes:
            found, visits = numbers(self._values(place, episode)), [update.visits for update in episode.updates]
            is_count = among(found, visits) and among(visits, found)
            fits.append([is_count, among(found, episode.sums), not found])
        return not np.all(fits, axis=0).any()

    def _misrecording(self, places: list[Place]) -> list[Place]:
        """The records among these places that garble the steps, and then the arguments that they were given."""
        found = [place for place in places if self._run.is_record(place) and self._misrecords(place)]
        return found + [each for place in found for each in place.operands if each.is_argument]

    def _losing_rewards(self, places: list[Place]) -> list[Place]:
        """The same, unless one of them has the rewards: states may well be recorded in another form."""
        records = filter(self._run.is_record, places)
        has_rewards = any(all(e.rewards in _fields(self._values(p, e)) for e in self.wrong) for p in records)
        return [] if has_rewards else self._misrecording(places)

    def _miscounting(self, places: list[Place]) -> list[Place]:
        """The loops among these places that leave steps out, each after any slice that it was given."""
        found = []
        for loop in places:
            if isinstance(loop.statement.node, ast.For) and loop not in self._run.playing and self._miscounts(loop):
                found += [*(p for p in loop.operands if p.has(ast.Slice) and p not in self._run.playing), loop]
        return found

    def _misrecords(self, place: Place) -> bool:
        """Whether it keeps fewer of the steps' states, actions and rewards than it has fields for."""
        transcript = self._run.transcript
        for episode in self.wrong:
            kept, first = self._values(place, episode), int(transcript.timeline.times.searchsorted(episode.start))
            steps = slice(first, first + len(episode.steps))
            due = [transcript.step_states[steps], episode.rewards]
            due += [transcript.step_actions[steps]] if transcript.reading.layout.action else []
            fields = _fields(kept)
            is_led = place.container and any(self._values(place.container, episode)) and kept[:-1] == due[0][1:]
            if not (is_led or kept in due or sum(each in fields for each in due) >= min(len(fields), len(due))):
                return True
        return False

    def _miscounts(self, loop: Place) -> bool:
        """Whether a loop goes over neither an episode's steps, nor its pairs, nor the steps left from each visit."""
        runs = [each for each in self._run.events.trace.loops if loop.site and each.site == loop.site.number]
        fits = []
        for episode in self.episodes:
            turns = Counter(each.turns for each in runs if episode.start < each.start < episode.end)
            length, pairs = len(episode.steps), [step[:2] for step in episode.steps]
            left = [length - pairs.index(pair) for pair in set(pairs)]
            due: list[Iterable[int]] = [[length], [len(left)], left, range(1, length + 1), []]
            fits.append([turns == Counter(each) for each in due])
        return not np.all(fits, axis=0).any()

    def _forgets(self, place: Place) -> bool:
        """Whether it makes a container whose cells do not start empty, or do not keep what is stored in them."""
        run, held = self._run, dict[Any, Any]()
        is_table = bool(run.recording.writes and set(place.changes) & set(self._stores))
        stores = [site for change in place.changes for site in change.notes(Noted.STORE)]
        sites = [site.number for site in stores if site.name == place.name.rpartition(".")[2]]
        for time in run.events.times(sites, self.episodes[0].start, self.episodes[-1].end).tolist():
            store = run.events.trace.values[time]
            if isinstance(store.holder, np.ndarray) and store.holder.dtype != float and is_table:
                return True
            if not isinstance(store.before, int | float | None):
                continue
            before, key = store.before or 0, as_key(store.keys)
            if before == before and before != held.get(key, before if is_table else 0):
                return True
            held[key] = before + 1 if type(store.value) is list else store.value
        return False


def _computing(places: Iterable[Place]) -> list[Place]:
    return [place for place in places if place.computes]


def _fields(kept: list[Any]) -> list[list[Any]]:
    """The columns of a record's entries."""
    return list(map(list, zip(*kept, strict=False))) if {tuple} == set(map(type, kept)) else [kept]
