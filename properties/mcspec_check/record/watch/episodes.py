"""Where a run's steps and episodes lie in time, and the columns of values that go with the steps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mcspec_check.load.names import RECORDING_METHODS, meaning
from mcspec_check.load.sites import Noted, Site
from mcspec_check.record.watch.streams import Events, Stream, streams_of, with_parts
from mcspec_check.record.watch.trace import Context, Loop
from mcspec_check.replay.steps import Bools, Ints

# Columns are matched on the first episodes alone: enough to hold so many steps and so many episodes, within a limit.
SAMPLE_STEPS, SAMPLE_EPISODES, SAMPLE_LIMIT = 200, 10, 800
FRESH = 0.3  # the share of the steps at which a column must have been given its value anew
MOST_MARKS = 2  # of each kind, that are tried for one loop


@dataclass(frozen=True)
class Play:
    """Where a program plays: a loop over steps, how it was called, and the sites that it reaches once a step."""

    loop: int
    context: Context
    marks: tuple[int, ...]  # the last argument of a call to the world, or else of an entry in the episode's record
    results: tuple[int, ...] = ()  # what the world's call gave
    is_flat: bool = False  # one run of the loop goes on from episode to episode


@dataclass(frozen=True)
class Column:
    """A stream's value at each step: as it stood when the step was taken, or as the step then left it."""

    stream: Stream
    is_after: bool = False


@dataclass(frozen=True)
class Timeline:
    """The times of some episodes' steps."""

    events: Events
    play: Play
    loops: list[Loop]  # for each episode, the run of the loop that it is in
    starts: Ints  # of each episode, and of all that leads up to its first step
    ends: Ints
    lengths: Ints
    times: Ints  # of each step

    @cached_property
    def episode(self) -> Ints:
        """The episode of each step."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    @cached_property
    def is_last(self) -> Bools:
        return np.diff(self.episode, append=-1).astype(bool)

    @cached_property
    def since(self) -> Ints:
        """For each step, when the one before it ended or its episode began."""
        return np.where(np.roll(self.is_last, 1), self.starts[self.episode], np.roll(self.answered, 1) + 1)

    @cached_property
    def until(self) -> Ints:
        """For each step, when the next is taken or its episode ends."""
        return np.where(self.is_last, np.maximum(self.ends[self.episode], self.answered), np.roll(self.times, -1) - 1)

    @cached_property
    def answered(self) -> Ints:
        """For each step, when the world's call returned."""
        results = self.events.times(self.play.results)
        return np.append(results, self.times[-1])[results.searchsorted(self.times)] if len(results) else self.times

    def read(self, column: Column) -> list[Any]:
        """Its value at each step."""
        return self.events.at(column.stream, self.reached(column))

    def reached(self, column: Column) -> Ints:
        """When the column got its value for each step."""
        if column.is_after:
            return self.events.last(column.stream.sites, self.times, self.until)
        return self.events.last(column.stream.sites, 0, self.times)

    def only(self, kept: Bools) -> "Timeline":
        """With only the episodes marked."""
        loops = [loop for loop, is_kept in zip(self.loops, kept.tolist(), strict=True) if is_kept]
        parts = self.starts[kept], self.ends[kept], self.lengths[kept], self.times[kept[self.episode]]
        return Timeline(self.events, self.play, loops, *parts)

    def split_at(self, stores: Ints) -> "Timeline":
        """For one loop over all steps: an episode ends wherever the table is written."""
        burst = stores.searchsorted(self.times)
        last = np.flatnonzero(self.is_last | (np.diff(burst, append=-1) != 0))
        ends = np.minimum(np.append(stores, self.ends[-1])[burst[last]], self.until[last])
        loops = [self.loops[episode] for episode in self.episode[last].tolist()]
        starts, lengths = np.append(self.starts[0], ends[:-1] + 1), np.diff(last, prepend=-1)
        return Timeline(self.events, replace(self.play, is_flat=True), loops, starts, ends, lengths, self.times)

    def is_playing(self, times: Ints) -> Bools:
        """Whether another step of the same episode was still to come at each of these times."""
        episode = self.episode_at(times)
        return np.logical_and(episode >= 0, times < self.times[self.is_last][episode])

    def episode_at(self, times: Ints) -> Ints:
        """The last episode that had begun at each of these times; -1 before the first."""
        return self.starts.searchsorted(times, side="right") - 1

    @cached_property
    def sample(self) -> "Timeline":
        """The first episodes."""
        before = self.lengths.cumsum() - self.lengths
        wanted = (before < SAMPLE_STEPS) | (np.arange(len(before)) < SAMPLE_EPISODES)
        return self.only(wanted & (before < SAMPLE_LIMIT))

    @cached_property
    def columns(self) -> dict[Column, list[Any]]:
        """Each column that gets a new value at most steps, outside the world. Those before the step come first."""
        events, found = self.events, dict[Column, list[Any]]()
        streams = streams_of(events.with_other_branches(int(self.starts[0]), int(self.ends[-1])))
        streams.sort(key=self._unlikeness_to_a_key)
        later = ~np.roll(self.is_last, 1) | self.is_last.all()
        for column in (Column(stream, is_after) for is_after in (False, True) for stream in streams):
            reached = self.reached(column)
            is_fresh = reached >= self.answered if column.is_after else reached >= self.since - 1
            is_entry = column.stream.kind in (Noted.ARGUMENT, Noted.STORE) and not column.is_after
            lags = is_entry and np.all(reached[np.roll(self.is_last, 1)] < self.starts)  # it is the last step's
            if is_fresh[later].mean() > FRESH and not lags:
                values = [None if type(value) is list else value for value in events.at(column.stream, reached)]
                found |= {replace(column, stream=part): parts for part, parts in with_parts(column.stream, values)}
        for stream in self._states_shown(streams):
            shown = self.read(Column(stream))
            if None not in shown and len({tuple(map(type, x)) if type(x) is tuple else () for x in shown}) == 1:
                found |= {Column(part): values for part, values in with_parts(stream, shown)}
        return dict(sorted(found.items(), key=lambda item: item[0].is_after))

    def _states_shown(self, streams: list[Stream]) -> Iterator[Stream]:
        """What `reset` and then each step gave, for a learner that keeps its state only at the end of a list."""
        calls = [stream for stream in streams if stream.kind is Noted.RESULT]
        steps = [call for call in calls if set(call.sites) & set(self.play.results)]
        resets = [each for call in calls if call.name.endswith("reset") for each in (call, call.part(0))]
        return (replace(step, sources=step.part(0).sources + reset.sources) for step in steps for reset in resets)

    def _unlikeness_to_a_key(self, stream: Stream) -> tuple[bool, bool, bool]:
        is_handed_on = bool(set(stream.sites) & set(self._arguments))
        return not is_handed_on, stream.meaning not in ("state", "action"), stream.kind is not Noted.ASSIGNMENT

    @property
    def _arguments(self) -> list[int]:
        calls = [self.events.program_sites[mark].call for mark in self.play.marks]
        return [argument.number for call in calls if call for argument in call.arguments]

    @property
    def arguments(self) -> list[Column]:
        """The columns that the world is handed, in order."""
        own = [column for column in self.columns if set(column.stream.sites) & set(self._arguments)]
        return [c for c in own if self.play.results and not c.is_after and not c.stream.sources[0][1]]


def step_loops(events: Events, since: int) -> list[list[Loop]]:
    """The runs of each loop that may be over steps, gathered by how it was called. Those that draw come first."""
    groups: dict[tuple[int, Context], list[Loop]] = defaultdict(list)
    for loop in events.trace.loops:
        if loop.start >= since and (loop.draws or loop.parent and loop.parent.draws):
            groups[loop.site, loop.context].append(loop)
    return sorted(groups.values(), key=lambda loops: (not any(loop.draws for loop in loops), loops[0].start))


def plays(events: Events, loops: list[Loop]) -> Iterator[Play]:
    """The ways to mark this loop's steps: by a call that may be the world, and then by an entry in a record."""
    some = loops[:SAMPLE_EPISODES]
    groups: dict[str, list[Site]] = defaultdict(list)
    for site in events.with_other_branches(_lead_in(events, some[0]), some[-1].end):
        is_last_argument = site.kind is Noted.ARGUMENT and (not site.call or site is site.call.arguments[-1])
        if is_last_argument or site.kind is Noted.STORE:
            groups[site.text].append(site)
    found: dict[Play, int] = {}
    for group in groups.values():
        for members in [group] if _is_each_step(events, group, some) else [[site] for site in group]:
            if _is_each_step(events, members, some):
                calls = [site.call for site in members if site.call]
                rank = _likeness_to_a_world(events, calls, some[0].start)
                results = tuple(call.number for call in calls if rank > 0)
                found[Play(some[0].site, some[0].context, tuple(site.number for site in members), results)] = rank
    ranked = sorted(found, key=lambda play: -found[play])
    yield from [play for play in ranked if play.results][:MOST_MARKS]
    yield from [play for play in ranked if not play.results][:MOST_MARKS]


def _likeness_to_a_world(events: Events, calls: list[Site], start: int) -> int:
    """Above 0 for a call that may be the world, 0 for an entry in a record, and below 0 for any other call."""
    times = events.times((call.number for call in calls), start)[:SAMPLE_STEPS]
    answers = [answer for t in times.tolist() if (answer := events.trace.values[t]) is not None]
    if not answers or calls[0].name in RECORDING_METHODS:
        return 0
    pays = any(meaning(name) == "reward" for call in calls for name in call.given_to)
    are_short_tuples = all(type(answer) is tuple and 2 <= len(answer) <= 5 for answer in answers)
    is_transition = are_short_tuples and len(calls[0].given_to) > 1
    return 4 * (calls[0].name == "step") + 2 * pays + is_transition or -1


def _is_each_step(events: Events, sites: list[Site], loops: list[Loop]) -> bool:
    times = events.times(site.number for site in sites)
    counts = times.searchsorted([loop.end for loop in loops]) - times.searchsorted([loop.start for loop in loops])
    turns = np.array([loop.turns for loop in loops])
    return bool((counts <= turns).all() and 4 * counts.sum() >= turns.sum())


def _lead_in(events: Events, loop: Loop) -> int:
    """When the turn of the enclosing loop began."""
    turns = events.times([loop.parent.site], loop.parent.start, loop.start).tolist() if loop.parent else []
    return int(turns[-1]) if turns else loop.start


def timeline(events: Events, play: Play, loops: list[Loop]) -> Timeline | None:
    """An episode is one run of the loop, with any steps taken just before or after it. None if there is no step."""
    starts, ends = np.array([(loop.start, loop.end) for loop in loops]).T
    times, parents = events.times(play.marks), {loop.parent for loop in loops if loop.parent}
    turns = events.times({parent.site for parent in parents})
    others = [x for x in events.trace.loops if x.parent in parents and (x.site, x.context) != (play.loop, play.context)]
    borders = np.sort(np.concatenate([turns, [t for x in parents for t in (x.start, x.end)], [0]]).astype(np.intp))
    if others:  # episodes that it plays to test itself
        begun, ended = np.sort(np.array([(x.start, x.end) for x in others]), axis=0).T
        times = times[begun.searchsorted(times, side="right") == ended.searchsorted(times, side="right")]
    first = np.maximum(borders[borders.searchsorted(starts, side="right") - 1], np.append(0, ends[:-1]))
    first = first if parents else starts
    last = np.append(borders, ends[-1])[borders.searchsorted(ends)] if parents else ends
    last = np.minimum(last, np.append(first[1:], last[-1]))
    episode = first.searchsorted(times, side="right") - 1
    inside = (episode >= 0) & (times < last[episode])
    lengths = np.bincount(episode[inside], minlength=len(loops))
    found = Timeline(events, play, loops, first, ends - 1, lengths, times[inside])
    return found.only(lengths > 0) if lengths.any() else None
