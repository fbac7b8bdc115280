"""Which columns of the steps make up a table's keys. That tells the states and the actions, whatever Q holds.

After an episode, a learner stores into the cells of the pairs that it visited. So a part of the key goes with the
column that, episode by episode, holds the same values.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from mcspec_check.load.sites import Noted, Part
from mcspec_check.record.watch.episodes import Column, Timeline
from mcspec_check.record.watch.stores import Stores, opened
from mcspec_check.record.watch.streams import Stream, determines, part_of, streams_of, with_parts

MOST_KEY_PARTS = 6  # a longer tuple, such as a board, is one part
BEAM = 4  # partial matches that are kept, since x and y may each match alone
SURE, LIKELY = 0.98, 0.5  # shares of the cells stored into that the steps visited
LONGEST_BATCH = 20_000  # steps that are played before the first store
MOST_ACTIONS = 256
RECENT = 200  # events before a store, in which the variables behind its key were set
ROW: Part = (-1,)  # the part of a key that is the row which the store began from


@dataclass(frozen=True)
class KeyPart:
    """One coordinate of a cell, and the column that gives it at each step."""

    column: Column
    part: Part = ()  # where it is among the store's subscripts
    offset: int = 0  # added to the subscript to give the column's value
    variable: Stream | None = None  # or else the variable that the subscript was computed from
    is_binned: bool = False  # several values of that variable give one subscript

    def of_steps(self, stores: Stores, timeline: Timeline) -> list[Any]:
        """Its value at each step."""
        values = timeline.read(self.column)
        if not self.is_binned:
            return values
        exact = replace(self, is_binned=False).of_stores(stores, timeline)
        bins = dict(zip(exact, _subscripts(stores, self.part), strict=True))
        return [bins.get(value, ("unbinned", value)) for value in values]

    def of_stores(self, stores: Stores, timeline: Timeline) -> list[Any]:
        """Its value for each store, in the column's terms."""
        if self.variable and not self.is_binned:
            return timeline.events.at(self.variable, timeline.events.last(self.variable.sites, 0, stores.times))
        values = _subscripts(stores, self.part)
        return [x + self.offset if isinstance(x, Integral) else x for x in values] if self.offset else values


@dataclass(frozen=True)
class Layout:
    """How a container's cells go with the steps. A table of V has no action."""

    state: tuple[KeyPart, ...]
    action: tuple[KeyPart, ...]
    visited: float  # the share of the cells stored into that the episode had visited
    overlap: float  # the share of the cells stored into or visited that were both


@dataclass(frozen=True)
class _Match:
    parts: tuple[KeyPart, ...]
    of_steps: list[Any]  # for each step, its stretch and its values so far
    of_stores: list[Any]
    visited: float = 0.0
    overlap: float = 0.0

    def extended(self, part: KeyPart, column: list[Any], stored: list[Any]) -> "_Match":
        of_steps, of_stores = (
            list(zip(self.of_steps, column, strict=True)),
            list(zip(self.of_stores, stored, strict=True)),
        )
        steps, cells = set(of_steps), set(of_stores)
        both = len(steps & cells)
        overlap = both / len(steps | cells)
        if overlap == 1 and len(of_steps) == len(of_stores) and Counter(of_steps) == Counter(of_stores):
            overlap += 1e-3  # where every episode visits everything, only the numbers of visits tell columns apart
        return _Match((*self.parts, part), of_steps, of_stores, both / len(cells), overlap)


def layout(timeline: Timeline, stores: Stores) -> Layout | None:
    """None if the container's keys are not those of these steps."""
    sample = timeline.sample
    first = int(timeline.episode_at(stores.times[:1])[0])
    if first >= len(sample.lengths) and timeline.lengths[:first].sum() < LONGEST_BATCH:
        sample = timeline.only(np.arange(len(timeline.lengths)) <= first)
    later = timeline.starts[len(sample.starts) :]
    stores = stores.only((stores.times >= sample.starts[0]) & (stores.times < later[0] if len(later) else True))
    found = _Matcher(sample, stores).layout() if stores.stores else None
    if (not found or found.visited < SURE) and stores.changed.any() and not stores.changed.all():
        # It may store into every cell after every episode.
        again = _Matcher(sample, stores.only(stores.changed)).layout()
        found = again if again and (not found or again.visited > found.visited) else found
    return found if found and found.visited >= LIKELY else None


class _Matcher:
    def __init__(self, sample: Timeline, stores: Stores) -> None:
        self._sample, self._stores = sample, stores
        # Episodes and stores are compared in stretches that end with some stores, as a batch of episodes does.
        after = sample.episode_at(stores.times)
        stretches = np.unique(after)
        of_steps, of_stores = (stretches.searchsorted(episodes).tolist() for episodes in (sample.episode, after))
        self._start = _Match((), of_steps, of_stores)
        place = (np.arange(len(sample.times)) - (sample.lengths.cumsum() - sample.lengths)[sample.episode]).tolist()
        clocks = {tuple(place), tuple(t + 1 for t in place)} if sample.lengths.max() > 1 else set()
        first: dict[tuple[Any, ...], Column] = {}
        for column, values in sample.columns.items():
            if tuple(values) not in clocks or column.stream.meaning == "state":
                first.setdefault(tuple(values), column)
        self._columns = {column: sample.columns[column] for column in first.values()}

    def layout(self) -> Layout | None:
        parts = list(_parts([opened(key) for key in self._stores.keys], ()))
        best = self._best(parts)
        whole = sorted({part[:1] for part in parts})  # such as `divmod(x, 4)`, which stands for x only as a pair
        if whole != parts and (not best or best.visited < SURE or best.overlap < LIKELY):
            other = self._best(whole)
            parts, best = (whole, other) if other and (not best or other.overlap > best.overlap) else (parts, best)
        action = self._action(best.parts) if best else None
        if best and len(action or ()) == len(best.parts) and len(set(self._stores.rows)) > 1:
            best = self._best([ROW, *parts])
            action = self._action(best.parts) if best else None
        if not best or action is None or len(set(self._stores.keys)) == len(set(self._stores.rows)) == 1:
            return None
        taken = [each.part for each in action]
        state = [part for part in best.parts if part.part not in taken or part.variable and part not in action]
        return Layout(tuple(map(self._acted_in, state)), action, best.visited, best.overlap)

    def _best(self, parts: Sequence[Part]) -> _Match | None:
        beam = [self._start]
        for part in parts:
            stored = _subscripts(self._stores, part)
            found = [] if part == ROW else [x for match in beam for x in self._matches(match, stored, part=part)]
            if not any(match.visited == 1 and match.overlap > LIKELY for match in found):
                found += self._encoded(beam[0], part, stored, max((match.visited for match in found), default=0))
            found.sort(key=lambda match: -round(match.overlap, 3))
            beam = [x for x in found[:BEAM] if x.visited >= LIKELY and x.overlap > found[0].overlap - 0.1]
            if not beam:
                return None
        return beam[0]

    def _matches(self, match: _Match, stored: list[Any], **origin: Any) -> Iterator[_Match]:
        taken, some = {part.column for part in match.parts}, set(stored)
        for column, values in self._columns.items():
            if (column not in taken or len(some) == 1) and 2 * len(some.intersection(values)) >= len(some):
                yield match.extended(KeyPart(column, **origin), values, stored)

    def _encoded(self, match: _Match, part: Part, stored: list[Any], visited: float) -> Iterator[_Match]:
        """Matches for a subscript that is computed from the state: `x - 1`, `x * width + y`, `index[x]`, `bin(x)`."""
        if part != ROW and all(isinstance(value, Integral) for value in stored):
            for offset in (1, -1) if visited < SURE else ():
                yield from self._matches(match, [value + offset for value in stored], part=part, offset=offset)
        together, known, coarse = match, list[Any]([()] * len(stored)), list[tuple[int, int, _Match]]()
        for variable, values in self._variables:
            is_decoded = determines(stored, values) and len(set(values)) > 1
            if is_decoded or visited < LIKELY and determines(values, stored):
                origin = {"part": part, "variable": variable, "is_binned": not is_decoded}
                best = max(self._matches(match, values, **origin), key=lambda x: x.overlap, default=None)
                if not best or best.visited < SURE:
                    continue
                if not is_decoded:
                    coarse.append((len(set(values)), len(coarse), best))
                elif determines(values, stored):
                    yield best
                elif not determines(known, values):
                    together = together.extended(best.parts[-1], self._columns[best.parts[-1].column], values)
                    known = list(zip(known, values, strict=True))
        if together is not match and determines(known, stored):
            yield together
        elif coarse:
            yield replace(fewest := min(coarse)[2], overlap=fewest.overlap - 0.01)

    @cached_property
    def _variables(self) -> list[tuple[Stream, list[Any]]]:
        """The values at hand at each store."""
        events, times, found = self._sample.events, self._stores.times, list[tuple[Stream, list[Any]]]()
        ends = self._sample.times[np.maximum(self._sample.times.searchsorted(times) - 1, 0)]
        for stream in streams_of(events.with_other_branches(max(int(times[0]) - RECENT, 0), int(times[-1]))):
            reached = events.last(stream.sites, 0, times)
            if stream.kind is not Noted.STORE and np.mean(reached >= np.minimum(ends, times - RECENT)) > 0.9:
                found += with_parts(stream, events.at(stream, reached))
        return list({tuple(values): (stream, values) for stream, values in reversed(found)}.values())[::-1]

    def _action(self, parts: tuple[KeyPart, ...]) -> tuple[KeyPart, ...] | None:
        """The parts of the key that the action decides."""
        columns = self._sample.columns
        named = [column for column in columns if column.stream.meaning == "action" and not column.is_after]
        choices = [*named, *self._sample.arguments[-1:]]
        # A variable called `action` may also hold the chances, which with a falling ε tell the episode.
        choices.sort(key=lambda choice: not any(columns[choice] == columns[part.column] for part in parts))
        for choice in choices:
            found = tuple(x for x in parts if _decides(columns[choice], columns[x.column], is_last=x is parts[-1]))
            if found and (len(found) < len(parts) or len(found) == 1):
                return found
        is_of_states = named or self._sample.arguments or self._stores.meaning == "v"
        if is_of_states and self._stores.meaning != "q" or len(parts) < 2:
            return ()
        # A learner that credits another action than it took is held to the one that the world was handed.
        taken = [c for c in self._sample.arguments[-1:] if set(columns[parts[-1].column]) <= set(columns[c])]
        return (replace(parts[-1], column=taken[0]) if taken else parts[-1],)

    def _acted_in(self, part: KeyPart) -> KeyPart:
        """A record that holds the state reached is held to the state acted in."""
        sample, reached = self._sample, self._columns[part.column]
        going_on = np.flatnonzero(~sample.is_last).tolist()
        shown = [values for c, values in sample.columns.items() if c.stream.kind is Noted.RESULT and c.is_after]
        if not (part.column.is_after and sample.play.results and going_on and reached in shown):
            return part
        earlier = [c for c in self._columns if not c.is_after and c.stream != part.column.stream]
        acted_in = (c for c in earlier if all(reached[t] == self._columns[c][t + 1] for t in going_on))
        return replace(part, column=next(acted_in, part.column))


def _decides(actions: list[Any], keys: list[Any], is_last: bool) -> bool:
    """Whether a part of the key follows from the action. One that never changes must be the last, and equal to it."""
    is_telling = len(set(keys)) > 1 or keys == actions and is_last
    return is_telling and len(set(actions)) <= MOST_ACTIONS and determines(actions, keys)


def _parts(values: list[Any], at: Part) -> Iterator[Part]:
    widths = {len(value) if type(value) is tuple else 0 for value in values}
    if len(widths) > 1 or not 0 < max(widths) <= MOST_KEY_PARTS:
        yield at
        return
    for index in range(widths.pop()):
        yield from _parts([value[index] for value in values], (*at, index))


def _subscripts(stores: Stores, part: Part) -> list[Any]:
    if part == ROW:
        return list(stores.rows)
    found = {key: part_of(opened(key), part) for key in set(stores.keys)}
    return [found[key] for key in stores.keys]
