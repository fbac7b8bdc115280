"""The ε, γ and α that a learner was asked to use, those that it held, and the chance that its draws really had."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mcspec_check.load.names import SETTINGS, meaning, meaning_of, name_of
from mcspec_check.load.sites import Noted, Part, Site
from mcspec_check.record.watch.episodes import Timeline
from mcspec_check.record.watch.keys import Layout
from mcspec_check.record.watch.streams import Events, Stream, determines, part_of, streams_of
from mcspec_check.record.watch.trace import Loop
from mcspec_check.replay.steps import Floats, Ints

SMALLEST_SETTING = 1e-6  # `eps = 1e-8` guards a division
SAME_CHANCE = 1e-9


@dataclass(frozen=True)
class Setting:
    """One of ε, γ and α in one learner. It is empty where the learner has none."""

    held: Stream | None = None  # the learner's own variable for it
    source: Stream | None = None  # where its first value is given
    can_change: bool = False  # giving another value there is what the author would do

    def asked(self, events: Events, start: int) -> float | None:
        """Its first value, for a training that starts at this time."""
        if not self.source:
            return None
        times = events.times(self.source.sites)
        values = _numbers(events, self.source, times[max(int(times.searchsorted(start)) - 1, 0) :][:1])
        return float(values[0]) if len(values) and 0 <= values[0] <= 1 else None

    def held_at(self, events: Events, times: Ints) -> Floats:
        """Its value as it stood at these times, or NaN."""
        if not self.held:
            return np.full(len(times), np.nan)
        return _numbers(events, self.held, events.last(self.held.sites, 0, times))


class Settings(NamedTuple):
    epsilon: Setting
    gamma: Setting
    alpha: Setting

    def asked(self, events: Events, start: int) -> dict[str, float]:
        """The first value of each that has one."""
        values = {kind: setting.asked(events, start) for kind, setting in zip(SETTINGS, self, strict=True)}
        return {kind: value for kind, value in values.items() if value is not None}


def _copies(assignment: Site) -> bool:
    """Whether it only hands a value on under the same name, as `self.gamma = cfg.gamma` does."""
    return assignment.name == name_of(assignment.node)


def _numbers(events: Events, stream: Stream, times: Ints) -> Floats:
    return np.array([value if type(value) in (float, int) else np.nan for value in events.at(stream, times)], float)


def find_settings(loop: Loop, timeline: Timeline, stores: Iterable[int]) -> Settings:
    """Those of the learner that has this loop over episodes, and these stores."""
    events = timeline.events
    classes = {events.program_sites[site].scope.partition(".")[0] for site in (loop.site, *stores)}
    return Settings(*(_Finder(kind, events, loop, classes).setting() for kind in SETTINGS))


@dataclass(frozen=True)
class _Given:
    """The last time before training that a site gave a value to a variable with a setting's name."""

    site: Site
    part: Part
    name: str
    time: int
    value: float

    @property
    def stream(self) -> Stream:
        return Stream(Noted.ASSIGNMENT, self.name, ((self.site.number, self.part),))

    @property
    def is_attribute(self) -> bool:
        return "." in self.name

    @property
    def is_global(self) -> bool:
        return not self.site.scope and not self.is_attribute

    @property
    def is_editable(self) -> bool:
        """Whether it is where the value starts, and no copy of one that others hold too."""
        return self.site.kind is Noted.PARAMETER or self.is_global or isinstance(self.site.node, ast.Constant)


class _Finder:
    """Looks for one setting from the outside in, since a helper's value may be the very mistake."""

    def __init__(self, kind: str, events: Events, loop: Loop, classes: set[str]) -> None:
        self._kind, self._events, self._loop, self._classes = kind, events, loop, classes
        self._during = events.sites_between(loop.start, loop.end)
        self._given = sorted(self._given_before(), key=lambda given: given.time)

    def setting(self) -> Setting:
        found = self._of_its_function() or self._shared() or self._of_a_caller_or_unread() or self._innermost()
        # An agent's class often has an α for its other algorithms.
        is_used = any(site.kind is Noted.SETTING and meaning(site.name) == self._kind for site in self._during)
        if not found or self._kind != "alpha":
            return found or Setting()
        # With α = 1, an update may only be its way to assign a mean.
        assigns = found.asked(self._events, self._loop.start) == 1
        return replace(found, can_change=found.can_change and not assigns) if is_used else Setting()

    def _is_setting(self, name: str, value: Any) -> bool:
        is_fraction = type(value) in (float, int) and (SMALLEST_SETTING <= value <= 1 or value == 0)
        return is_fraction and self._kind in (meaning(name.rpartition(".")[2]), meaning_of(name, value))

    def _given_before(self) -> Iterable[_Given]:
        events, start = self._events, self._loop.start
        for site in events.sites_between(0, start):
            for part, name in site.names.items():
                if meaning(name.rpartition(".")[2]) == self._kind or site.kind is Noted.PARAMETER and len(name) == 1:
                    time = int(events.times([site.number], 0, start)[-1])
                    if self._is_setting(name, value := part_of(events.trace.values[time], part)):
                        yield _Given(site, part, name, time, value)

    def _variable(self, given: _Given) -> Stream:
        """Every assignment to it."""
        return next(s for s in streams_of(self._events.program_sites) if given.stream.sources[0] in s.sources)

    def _of_its_function(self) -> Setting | None:
        """A parameter of the function that has the loop, or a variable that this call of it has set."""
        function, loop = self._events.program_sites[self._loop.site].function, self._loop
        earlier = [x.end for x in self._events.trace.loops if x.site == loop.site and x.end <= loop.start]
        own = [g for g in self._given if function and g.site.function is function and not g.is_attribute]
        parameters = [given for given in own if given.site.kind is Noted.PARAMETER]
        found = parameters[:1] or [given for given in own if given.time >= max(earlier, default=0)][-1:]
        return Setting(self._variable(found[0]), found[0].stream, can_change=True) if found else None

    def _shared(self) -> Setting | None:
        """A global, an attribute or a closure's variable that is read while it trains."""
        events = self._events
        reads = [site for site in self._during if site.kind is Noted.SETTING and not self._is_local(site)]
        first = [events.trace.values[events.times([site.number], self._loop.start)[0]] for site in reads]
        reads = [site for site, value in zip(reads, first, strict=True) if self._is_setting(site.name, value)]
        if not reads:
            return None
        read, held = reads[0], streams_of(reads)[0]
        same = [given for given in self._given if given.name.rpartition(".")[2] == read.name]
        same = [g for g in same if g.is_attribute == ("." in read.text)] or [g for g in same if g.site.scope]
        if not same:
            is_computed = any(read.text in site.names.values() for site in self._during)
            return Setting(held, None if is_computed else held)
        source = self._origin(same[-1])
        return Setting(self._variable(same[-1]) if same[-1].is_global else held, source.stream, source.is_editable)

    def _origin(self, given: _Given) -> _Given:
        """For `self.epsilon = epsilon`, the parameter: the constructor may hand that to others too."""
        earlier = [g for g in self._given if g.time < given.time and g.value == given.value and not g.is_attribute]
        named = [g for g in earlier if g.name in map(name_of, ast.walk(given.site.node))]
        return next((g for g in reversed(named) if g.site.function is given.site.function or g.is_global), given)

    def _of_a_caller_or_unread(self) -> Setting | None:
        """One that should have been handed on: a caller's parameter, or a setting that nothing ever reads."""
        reads = [site for site in self._events.program_sites if site.kind is Noted.SETTING]
        copies = {
            id(site.node) for site in self._events.program_sites if site.kind is Noted.ASSIGNMENT and _copies(site)
        }
        read = {site.name for site in reads if not self._is_local(site) and id(site.node) not in copies}
        for given in reversed(self._given):
            is_callers = given.site.kind is Noted.PARAMETER and given.site.is_in_function_at(self._loop.context)
            is_own = given.is_global or given.is_attribute and given.site.scope.partition(".")[0] in self._classes
            if is_callers or is_own and given.name.rpartition(".")[2] not in read:
                source = self._origin(given)
                return Setting(self._variable(given), source.stream, source.is_editable)
        return None

    def _innermost(self) -> Setting | None:
        """One that is worked out while it trains, or a helper's default."""
        events, loop = self._events, self._loop
        streams = [s for s in streams_of(self._during) if s.kind not in (Noted.ARGUMENT, Noted.STORE)]
        times = {s: events.times(s.sites, loop.start, loop.end) for s in streams if s.meaning == self._kind}
        for stream in sorted(times, key=lambda stream: times[stream][0]):
            values = _numbers(events, stream, times[stream])
            if self._is_setting(stream.name, float(values[0])):
                return Setting(stream, stream if np.ptp(values) == 0 else None)
        return None

    def _is_local(self, read: Site) -> bool:
        """Whether a variable that is read belongs to the function that reads it."""
        if not read.function or not isinstance(read.node, ast.Name):
            return False
        is_set = any(s.function is read.function and read.text in s.names.values() for s in self._events.program_sites)
        declared = [node.names for node in read.function.body if isinstance(node, ast.Global | ast.Nonlocal)]
        return is_set and not any(read.text in names for names in declared)


def find_coin(timeline: Timeline, layout: Layout) -> tuple[int, ...]:
    """The sites that show the chance with which each action was drawn."""
    sample, events = timeline.sample, timeline.events
    actions = list(zip(*(sample.read(part.column) for part in layout.action), strict=True))

    def draws_the_action(call: Site) -> bool:
        drawn = events.last([call.number], sample.since, sample.times).tolist()
        pairs = [(events.trace.values[t], action) for t, action in zip(drawn, actions, strict=True) if t >= 0]
        return len({action for _, action in pairs}) > 1 and determines(*zip(*pairs, strict=True))

    tossed: dict[Site, float] = {}  # the share of the steps before which each site was reached, and never twice
    for site in events.sites_between(int(sample.starts[0]), int(sample.ends[-1])) if actions else []:
        if site.kind in (Noted.THRESHOLD, Noted.CHANCES):
            counts = np.diff(events.times([site.number]).searchsorted([sample.since, sample.times + 1]), axis=0)
            tossed |= {site: counts.mean()} if counts.max() == 1 else {}
    coins = [site for site in tossed if site.kind is Noted.THRESHOLD]
    named = [site for site in coins if any(meaning(name_of(n)) == "epsilon" for n in ast.walk(ast.parse(site.text)))]
    vectors = [site for site in tossed if site.call and draws_the_action(site.call)]
    usual = [site for site in coins if tossed[site] > 0.5]
    return tuple(site.number for site in named or vectors or usual * (len(usual) == 1))


def drawn_epsilon(timeline: Timeline, coin: tuple[int, ...]) -> Floats | None:
    """At each step, the threshold of its coin, or the ε for which its least likely action has ε/n."""
    if not coin:
        return None
    values, times = timeline.events.trace.values, timeline.events.last(coin, timeline.since, timeline.times).tolist()
    chances = [values[t] if t >= 0 else None for t in times]
    rates = {chance: _rate(chance) for chance in set(chances)}
    return np.array([rates[chance] for chance in chances])


def _rate(chance: Any) -> float:
    if isinstance(chance, float | int):
        return chance
    if not isinstance(chance, tuple) or not all(isinstance(p, float | int) for p in chance):
        return np.nan
    legal = [p for p in chance if p > 0] or [1]
    low, high = min(legal), max(legal)
    is_two_levels = all(min(p - low, high - p) < SAME_CHANCE * high for p in legal) and high - low > SAME_CHANCE * high
    return float(len(legal) * low / sum(legal)) if is_two_levels else np.nan  # a greedy or uniform draw hides ε
