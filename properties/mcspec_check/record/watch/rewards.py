"""Which column of the steps is the reward."""

from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from numbers import Real
from typing import Any

import numpy as np

from mcspec_check.load.names import meaning
from mcspec_check.load.sites import Noted
from mcspec_check.record.watch.episodes import Column, Timeline
from mcspec_check.record.watch.keys import Layout
from mcspec_check.record.watch.streams import Stream, streams_of
from mcspec_check.replay.steps import Floats, Ints

MOST_REWARDS = 4  # columns that are tried


@dataclass(frozen=True)
class Reward:
    """A column that may be the reward."""

    column: Column
    origin: Stream  # where a probe can pay another reward
    is_sure: bool = False  # by its name, or its place in what the world gives
    is_shaped: bool = False  # the learner makes it from the world's
    is_final: bool = False  # it is given once, after the episode

    @property
    def is_renamed(self) -> bool:
        """Whether it is shaped, and the learner itself calls the result its reward."""
        return self.is_shaped and self.column.stream.meaning == "reward" and self.column.stream.kind is Noted.ASSIGNMENT

    def read(self, timeline: Timeline, stores: Ints) -> Floats:
        """Its value at each step. `stores` are the times at which the table was written."""
        if self.is_final:
            timeline = _until_stored(timeline, stores)
        values = np.array([value if _is_number(value) else 0 for value in timeline.read(self.column)], float)
        return values * timeline.is_last if self.is_final else values


def rewards(timeline: Timeline, layout: Layout, stores: Ints) -> list[Reward]:
    """The likeliest first. What the world gave comes before what the learner made of it."""
    sample = timeline.sample
    numeric = {column: values for column, values in _numeric(sample).items() if _is_of_this_step(sample, column)}
    named = [c for c in numeric if c.stream.kind is Noted.ASSIGNMENT and c.stream.meaning == "reward"]
    named.sort(key=lambda column: None in sample.columns[column])
    given = _of_the_world(sample, numeric, layout)
    named = named or [c for c in numeric if c.stream.kind is not Noted.RESULT and c.stream.meaning == "reward"]
    given = given if not named or given and given[0].is_sure else []
    found = given or [Reward(column, column.stream, is_sure=len(named) == 1) for column in named]
    kept = [c for c in named if given and c.stream.kind is Noted.ASSIGNMENT and numeric[c] == numeric[given[0].column]]
    if kept and None not in sample.columns[kept[0]] and not _is_another_functions(sample, kept[0]):
        # On a probe, the learner may reshape the rewards that it leaves alone on its own world.
        found[0] = replace(given[0], column=kept[0])
    if not found:
        found = _final(sample, stores)
    others = [c for c in numeric if c.stream.kind in (Noted.ARGUMENT, Noted.STORE) and _is_recorded(sample, c)]
    if found and not given and _is_another_functions(sample, found[0].column):
        # The world may add to its variable before it returns it.
        handed_on = [column for column in others if numeric[column] not in _not_rewards(sample, layout, None)]
        if len({tuple(numeric[column]) for column in handed_on}) == 1 and not found[0].is_final:
            found, named = [Reward(handed_on[0], handed_on[0].stream, is_sure=True)], []
    refused = _not_rewards(sample, layout, numeric.get(found[0].column) if found else None)
    refused += [numeric[reward.column] for reward in found if not reward.is_final]
    is_shaped = bool(found) and found[0].is_sure
    for column in (*named, *others):
        if numeric[column] not in refused and any(numeric[column]):
            refused.append(numeric[column])
            found.append(Reward(column, found[0].origin if is_shaped else column.stream, is_shaped=is_shaped))
    if len({tuple(numeric.get(reward.column, ())) for reward in found}) == 1:
        return [replace(found[0], is_sure=True)]
    return found[:MOST_REWARDS]


def _numeric(sample: Timeline) -> dict[Column, list[Any]]:
    """The columns that hold numbers, with 0 where they have none."""
    columns = sample.columns
    kept = [column for column in columns if all(value is None or _is_number(value) for value in columns[column])]
    return {column: [value or 0 for value in columns[column]] for column in kept}


def _is_number(value: Any) -> bool:
    return type(value) is float or isinstance(value, Real | np.bool_)


def _of_the_world(sample: Timeline, numeric: dict[Column, list[Any]], layout: Layout) -> list[Reward]:
    results = sample.play.results
    parts = [c for c in numeric if c.is_after and c.stream.kind is Noted.RESULT and set(results) & set(c.stream.sites)]
    if not parts:
        return []
    call, answer = sample.events.program_sites[results[0]], sample.events.trace.values[sample.answered[0]]
    named = [at for at, name in enumerate(call.given_to) if meaning(name) == "reward"]
    is_gym = call.name == "step" and type(answer) is tuple and len(answer) in (4, 5)
    places = [(at,) if len(call.given_to) > 1 else () for at in named] or [(1,)] * is_gym
    if sure := [c for c in parts if c.stream.sources[0][1] in places]:
        return [Reward(sure[0], sure[0].stream, is_sure=True)]
    refused = _not_rewards(sample, layout, None)
    items = [column for column in parts if len(column.stream.sources[0][1]) < 2]
    left = [column for column in items if numeric[column] not in refused and not _is_flag(sample, column)]
    return [Reward(column, column.stream, is_sure=len(left) == 1) for column in left]


def _is_another_functions(sample: Timeline, column: Column) -> bool:
    sites = sample.events.program_sites
    return sites[column.stream.sites[0]].function is not sites[sample.play.marks[0]].function


def _is_flag(sample: Timeline, column: Column) -> bool:
    return all(isinstance(value, bool | np.bool_) for value in sample.columns[column])


def _is_of_this_step(sample: Timeline, column: Column) -> bool:
    """Whether it is set in the same turn of the loop as the step, and after the world has answered."""
    if sample.play.results and not column.is_after:
        return False
    turns = sample.events.times([sample.play.loop])
    return bool(np.mean(turns.searchsorted(sample.reached(column)) == turns.searchsorted(sample.times)) > 0.5)


def _is_recorded(sample: Timeline, column: Column) -> bool:
    """Whether it goes into a container, or to a call that gives nothing back."""
    site = sample.events.program_sites[column.stream.sites[0]]
    answers = sample.events.times([site.call.number])[:1].tolist() if site.call else []
    return not _is_flag(sample, column) and all(sample.events.trace.values[t] is None for t in answers)


def _not_rewards(sample: Timeline, layout: Layout, paid: list[Any] | None) -> list[list[Any]]:
    """Columns that only a mistake takes for the reward: a state, the action, the time, clipped or late rewards."""
    refused = [sample.columns[part.column] for part in (*layout.state, *layout.action) if part.column in sample.columns]
    going_on = np.flatnonzero(~sample.is_last).tolist()

    def leads(one: list[Any], other: list[Any]) -> bool:
        return len(set(one)) > 1 and bool(going_on) and all(one[t] == (other[t + 1] or 0) for t in going_on)

    columns = list(_numeric(sample).values())
    refused += [values for values in columns if any(leads(values, state) for state in refused[: len(layout.state)])]
    for terms in [[1] * len(sample.times), *([paid] if paid else [])]:
        episodes = groupby(zip(sample.episode.tolist(), terms, strict=True), key=lambda step: step[0])
        totals = [total for _, steps in episodes for total in accumulate(term for _, term in steps)]
        refused += [totals, [total - term for total, term in zip(totals, terms, strict=True)]] if going_on else []
    if paid:
        refused += [each for each in columns if np.array_equal(each, np.clip(paid, min(each), max(each)))]
        refused += [each for each in columns if leads(paid, each) or paid[1:] != paid[:-1] and leads(each, paid)]
        refused += [[0 if is_first else r for is_first, r in zip(np.roll(sample.is_last, 1), paid, strict=True)]]
    return refused


def _final(sample: Timeline, stores: Ints) -> list[Reward]:
    """A game's result, which is known only once it is over."""
    longer = _until_stored(sample, stores)
    streams = streams_of(sample.events.with_other_branches(int(sample.starts[0]), int(longer.ends[-1]) + 1))
    found = []
    for stream in (stream for stream in streams if stream.kind is Noted.ASSIGNMENT and stream.meaning == "reward"):
        reached = sample.events.last(stream.sites, longer.times, longer.until)[sample.is_last]
        if not all(map(_is_number, sample.events.at(stream, reached))):
            continue
        first = sample.events.times(stream.sites, int(sample.times[sample.is_last][0]))[0]
        again = sample.events.times([sample.events.trace.sites[first]], first, int(longer.ends[-1]))
        if len(again) <= len(sample.lengths):  # or it is a return, which is worked out for each step
            found.append((first, Reward(Column(stream, is_after=True), stream, is_sure=True, is_final=True)))
    return [min(found, key=lambda each: each[0])[1]] if found else []


def _until_stored(timeline: Timeline, stores: Ints) -> Timeline:
    """With each episode lasting until the table is next written."""
    following = np.append(stores, timeline.ends[-1])[stores.searchsorted(timeline.ends)]
    return replace(timeline, ends=np.minimum(following, np.append(timeline.starts[1:], following[-1])))
