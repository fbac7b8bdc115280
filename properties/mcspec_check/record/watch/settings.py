"""The ε, γ and α that a learner was asked to use, those that it held, and the chance that its draws really had."""

import ast
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mcspec_check.load.names import meaning, meaning_of, name_of
from mcspec_check.load.sites import Noted, Part, Site
from mcspec_check.record.watch.episodes import Timeline
from mcspec_check.record.watch.streams import Events, Stream, determines, part_of, streams_of
from mcspec_check.record.watch.trace import Loop
from mcspec_check.replay.steps import Floats, Ints

SMALLEST_SETTING = 1e-6  # `eps = 1e-8` guards a division


@dataclass(frozen=True)
class Setting:
    """One of ε, γ and α in one learner. All is None where it has none."""

    held: Stream | None = None  # the learner's own variable for it
    source: Stream | None = None  # where its first value is given, before training
    can_change: bool = False  # giving another value there is what the author would do

    def asked(self, events: Events, start: int) -> float | None:
        """Its first value, for a training that starts at this time."""
        if not self.source:
            return None
        times = events.times(self.source.sites)
        at = max(int(times.searchsorted(start)) - 1, 0)
        value = self.values(events, self.source, times[at : at + 1])
        return float(value[0]) if len(value) and 0 <= value[0] <= 1 else None

    def held_at(self, events: Events, times: Ints) -> Floats:
        """Its value as it stood at these times, or NaN."""
        if not self.held:
            return np.full(len(times), np.nan)
        return self.values(events, self.held, events.last(self.held.sites, 0, times))

    @staticmethod
    def values(events: Events, stream: Stream, times: Ints) -> Floats:
        return np.array(
            [value if isinstance(value, float | Real) else np.nan for value in events.at(stream, times)], float
        )


@dataclass(frozen=True)
class _Given:
    """The last time before training that a site gave a value to a variable with the setting's name."""

    site: Site
    part: Part
    name: str
    time: int
    value: float

    @property
    def stream(self) -> Stream:
        return Stream(Noted.ASSIGNMENT, self.name, ((self.site.number, self.part),))

    @property
    def is_global(self) -> bool:
        return not self.site.scope and "." not in self.name


def find_setting(kind: str, events: Events, loop: Loop, owners: set[str]) -> Setting:
    """The outermost variable wins, since a helper's may be the mistake. `owners` are the learner's classes."""
    learner, during = events.program_sites[loop.site].function, events.sites_between(loop.start, loop.end)
    given = _given_before(kind, events, loop.start)

    def variable(one: _Given) -> Stream:
        return next(s for s in streams_of(events.program_sites) if one.stream.sources[0] in s.sources)

    called = max(
        (
            x.end
            for x in events.trace.loops
            if x.site == loop.site and x.end <= loop.start and x.parent is not loop.parent
        ),
        default=0,
    )
    called = (
        called
        if loop.parent
        else max((x.end for x in events.trace.loops if x.site == loop.site and x.end <= loop.start), default=0)
    )
    if own := [
        g
        for g in given
        if learner
        and g.site.function is learner
        and "." not in g.name
        and (g.time >= called or g.site.kind is Noted.PARAMETER)
    ]:
        first = min(own, key=lambda g: (g.site.kind is not Noted.PARAMETER, -g.time))
        return Setting(variable(first), first.stream, can_change=True)
    reads = [s for s in during if s.kind is Noted.SETTING and _is_setting(kind, s.name, _first_value(events, s, loop))]
    if shared := [site for site in reads if not _is_local(site, events)]:
        held = next(s for s in streams_of(shared) if shared[0].number in s.sites)
        same = [
            g
            for g in given
            if g.name.rpartition(".")[2] == shared[0].name
            and ("." in g.name) == ("." in shared[0].text)
            or g.name == shared[0].name
            and g.site.scope
        ]
        if same:
            source = _origin(same[-1], given)
            return Setting(variable(same[-1]) if same[-1].is_global else held, source.stream, _is_editable(source))
        is_computed = any(shared[0].text in site.names.values() for site in during)
        return Setting(held, None if is_computed else held)
    read = {site.name for site in events.program_sites if site.kind is Noted.SETTING and not _is_local(site, events)}
    for one in reversed(given):
        is_callers = one.site.kind is Noted.PARAMETER and _calls(one.site, loop)
        is_unread = one.name.rpartition(".")[2] not in read and (
            one.is_global or one.site.scope.partition(".")[0] in owners and "." in one.name
        )
        if is_callers or is_unread:
            return Setting(variable(one), one.stream, can_change=_is_editable(one))
    inner = [
        s
        for s in streams_of(during)
        if s.kind is not Noted.ARGUMENT and s.kind is not Noted.STORE and s.meaning == kind
    ]
    for stream in sorted(inner, key=lambda s: events.times(s.sites, loop.start)[0]):
        values = Setting.values(events, stream, events.times(stream.sites, loop.start, loop.end))
        if _is_setting(kind, stream.name, values[0]):
            return Setting(stream, stream if np.ptp(values) == 0 else None)
    return Setting()


def _is_setting(kind: str, name: str, value: Any) -> bool:
    is_fraction = (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and (SMALLEST_SETTING <= float(value) <= 1 or value == 0)
    )
    return is_fraction and kind in (meaning(name.rpartition(".")[2]), meaning_of(name, value))


def _first_value(events: Events, site: Site, loop: Loop) -> Any:
    return events.trace.values[events.times([site.number], loop.start)[0]]


def _given_before(kind: str, events: Events, start: int) -> list[_Given]:
    found = []
    for site in events.sites_between(0, start):
        for part, name in site.names.items():
            if meaning(name.rpartition(".")[2]) == kind or site.kind is Noted.PARAMETER and len(name) == 1:
                time = int(events.times([site.number], 0, start)[-1])
                if _is_setting(kind, name, value := part_of(events.trace.values[time], part)):
                    found.append(_Given(site, part, name, time, value))
    return sorted(found, key=lambda given: given.time)


def _is_local(read: Site, events: Events) -> bool:
    """Whether a variable that is read belongs to the function that reads it."""
    own = (site for site in events.program_sites if read.function and site.function is read.function)
    is_declared_global = any(
        isinstance(n, ast.Global) and read.text in n.names for n in getattr(read.function, "body", [])
    )
    return (
        isinstance(read.node, ast.Name)
        and not is_declared_global
        and any(read.text in site.names.values() for site in own)
    )


def _origin(attribute: _Given, given: list[_Given]) -> _Given:
    """For `self.epsilon = epsilon`, the parameter: the constructor may hand that to others too."""
    earlier = [g for g in given if g.time < attribute.time and g.value == attribute.value and "." not in g.name]
    named = [g for g in earlier if g.name == name_of(attribute.site.node)]
    return next((g for g in reversed(named) if g.site.function is attribute.site.function or g.is_global), attribute)


def _is_editable(given: _Given) -> bool:
    return given.site.kind is Noted.PARAMETER or given.is_global or isinstance(given.site.node, ast.Constant)


def _calls(parameter: Site, loop: Loop) -> bool:
    """Whether the loop runs within a call of this parameter's function."""
    function = parameter.function
    return bool(function) and any(
        file == parameter.file and function.lineno <= line <= (function.end_lineno or 0) for file, line in loop.context
    )  # type: ignore[union-attr]


def find_coin(timeline: Timeline, actions: list[Any]) -> tuple[int, ...]:
    """The sites that show the chance with which each action was drawn. `actions` are those of the sample."""
    sample, events = timeline.sample, timeline.events
    sites = events.sites_between(int(sample.starts[0]), int(sample.ends[-1]))

    def before_steps(site: Site) -> Ints:
        return events.last([site.number], sample.since, sample.times)

    def is_once_a_step(site: Site) -> bool:
        counts = np.diff(events.times([site.number]).searchsorted([sample.since, sample.times + 1]), axis=0)
        return bool(counts.max() == 1)

    tossed = [site for site in sites if site.kind in (Noted.THRESHOLD, Noted.CHANCES) and is_once_a_step(site)]
    vectors = []
    for site in (site for site in tossed if site.call):
        drawn = events.last([site.call.number], sample.since, sample.times)  # type: ignore[union-attr]
        pairs = [(events.trace.values[t], action) for t, action in zip(drawn.tolist(), actions, strict=True) if t >= 0]
        if pairs and determines(*zip(*pairs, strict=True)) and len({action for _, action in pairs}) > 1:
            vectors.append(site)
    coins = [site for site in tossed if site.kind is Noted.THRESHOLD]
    named = [
        site for site in coins if any(meaning(name_of(node)) == "epsilon" for node in ast.walk(ast.parse(site.text)))
    ]
    unnamed = [site for site in coins if np.mean(before_steps(site) >= 0) > 0.5]
    chosen = named or vectors or unnamed[:1] * (len(unnamed) == 1)
    return tuple(site.number for site in chosen)


def drawn_epsilon(timeline: Timeline, coin: tuple[int, ...]) -> Floats | None:
    """At each step, the threshold of its coin, or the ε for which its least likely action has ε/n."""
    if not coin:
        return None
    values = timeline.events.trace.values
    times = timeline.events.last(coin, timeline.since, timeline.times).tolist()
    rates = {chance: _rate(chance) for chance in {values[t] for t in times if t >= 0}}
    return np.array([rates[values[t]] if t >= 0 else np.nan for t in times])


def _rate(chance: Any) -> float:
    if isinstance(chance, Real):
        return float(chance)
    if not isinstance(chance, tuple) or not all(isinstance(p, Real) for p in chance):
        return np.nan
    legal = [p for p in chance if p > 0]
    if len(legal) < 2 or max(legal) - min(legal) < 1e-12 * max(legal):
        return np.nan  # it is greedy, or uniform, and so does not show ε
    lowest = sum(p - min(legal) < 1e-9 * max(legal) for p in legal)
    is_two_levels = lowest + sum(max(legal) - p < 1e-9 * max(legal) for p in legal) >= len(legal)
    return float(len(legal) * min(legal) / sum(legal)) if is_two_levels else np.nan
