"""The values that one variable, argument or result took over a run, and those values lined up with the steps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from mcspec_check.load.names import RECORDING_METHODS, meaning, meaning_of_items
from mcspec_check.load.sites import Noted, Part, Site
from mcspec_check.record.watch.trace import Trace
from mcspec_check.replay.steps import Ints

MOST_PARTS, DEEPEST_PART = 8, 4  # a tuple that is longer or deeper is taken whole
_STORED_VALUE = 3  # the place of `value` in a `Store`


@dataclass(frozen=True)
class Stream:
    """The values of some sites, or of one part of them. A variable that is set in several places is one stream."""

    kind: Noted
    name: str
    sources: tuple[tuple[int, Part], ...]

    @property
    def sites(self) -> tuple[int, ...]:
        return tuple(site for site, _ in self.sources)

    @property
    def meaning(self) -> str | None:
        """What its name says that it is. `rewards.append(x)` says that x is a reward."""
        owner, _, name = self.name.rpartition(".")
        if self.kind is Noted.STORE:
            return meaning_of_items(name)
        if self.kind is Noted.ARGUMENT:
            return meaning_of_items(owner.rpartition(".")[2]) if name in RECORDING_METHODS else None
        return meaning(name)

    def part(self, index: int) -> "Stream":
        """The stream of one item of its tuples."""
        sources = tuple((site, (*part, index)) for site, part in self.sources)
        return replace(self, name=f"{self.name}[{index}]", sources=sources)


def streams_of(sites: Iterable[Site]) -> list[Stream]:
    """Gather sites into streams: a variable's by its name, and a call's by the function called."""
    groups: dict[tuple[Noted, str, object], list[tuple[int, Part]]] = defaultdict(list)
    for site in sites:
        for part, name in site.names.items():
            groups[Noted.ASSIGNMENT, name, _owner(site, name)].append((site.number, part))
        if site.kind is Noted.ARGUMENT:
            groups[site.kind, site.text, site.call and site.call.arguments.index(site)].append((site.number, ()))
        elif site.kind in (Noted.RESULT, Noted.SETTING):
            groups[site.kind, site.text, None].append((site.number, ()))
        elif site.kind is Noted.STORE:
            groups[site.kind, site.text, site.scope].append((site.number, (_STORED_VALUE,)))
    return [Stream(kind, name, tuple(sources)) for (kind, name, _), sources in groups.items()]


@cache
def _likenesses(site: Site) -> set[object]:
    """What it shares with the sites that do its job in another branch: a variable, or a call or store beside it."""
    if site.names:
        return {(name, _owner(site, name)) for name in site.names.values()}
    return {(site.kind, site.text, site.function, site.depth)} if site.text else set()


def _owner(site: Site, variable: str) -> str:
    return site.scope.partition(".")[0] if "." in variable else site.scope  # an attribute is its class's


def part_of(value: Any, part: Part) -> Any:
    """The item at these indices, or None if there is none."""
    for index in part:
        if not isinstance(value, tuple) or index >= len(value):
            return None
        value = value[index]
    return value


class Events:
    """A trace, indexed by site."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.program_sites = trace, trace.program_sites
        self._sites = np.array(trace.sites, np.int32 if len(self.program_sites) >> 16 else np.uint16)
        self._order = self._sites.argsort(kind="stable")
        self._first = np.append(0, np.bincount(self._sites, minlength=len(self.program_sites)).cumsum())

    def times(self, sites: Iterable[int], start: int = 0, end: int | None = None) -> Ints:
        """When any of these sites was reached, from `start` up to `end`."""
        each = [self._order[self._first[site] : self._first[site + 1]] for site in set(sites)]
        times = each[0] if len(each) == 1 else np.sort(np.concatenate([self._order[:0], *each]))
        return times[times.searchsorted(start) : None if end is None else times.searchsorted(end)]

    def sites_between(self, start: int, end: int) -> list[Site]:
        """The sites that were reached in this stretch."""
        return [self.program_sites[site] for site in np.bincount(self._sites[start:end]).nonzero()[0].tolist()]

    def with_other_branches(self, start: int, end: int) -> list[Site]:
        """The sites reached in this stretch, and then their like in branches that may be taken only later."""
        reached = dict.fromkeys(self.sites_between(start, end))
        likenesses = set().union(*map(_likenesses, reached))
        return [*reached, *(s for s in self.program_sites if s not in reached and _likenesses(s) & likenesses)]

    def at(self, stream: Stream, times: Ints) -> list[Any]:
        """Its values at times when it was reached. A time of -1 gives None."""
        values, sites, parts = self.trace.values, self.trace.sites, dict(stream.sources)
        if set(parts.values()) == {()}:
            return [values[t] if t >= 0 else None for t in times.tolist()]
        return [part_of(values[t], parts[sites[t]]) if t >= 0 else None for t in times.tolist()]

    def last(self, sites: Iterable[int], since: Ints | int, until: Ints) -> Ints:
        """For each stretch of time, ends included: when one of these sites was last reached in it, or -1."""
        times = np.append(-1, self.times(sites))
        latest = times[times.searchsorted(until, side="right") - 1]
        return np.where(latest >= since, latest, -1)


def with_parts(stream: Stream, values: list[Any], depth: int = DEEPEST_PART) -> Iterator[tuple[Stream, list[Any]]]:
    """A stream with its values, and then each part of its tuples with theirs."""
    if all(value is None for value in values):
        return
    yield stream, values
    width = max((len(value) for value in values if type(value) is tuple), default=0)
    for index in range(width if depth and width <= MOST_PARTS else 0):
        parts = [value[index] if type(value) is tuple and index < len(value) else None for value in values]
        yield from with_parts(stream.part(index), parts, depth - 1)


def determines(cause: Iterable[Any], effect: Iterable[Any]) -> bool:
    """Whether equal values in one list always stand beside equal values in the other."""
    pairs = set(zip(cause, effect, strict=False))
    return len(pairs) == len({value for value, _ in pairs})
