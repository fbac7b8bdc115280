"""Finding the learners in a trace, and a reading of each.

The steps are found from the table's keys and the world's calls, never from Q's values. Those only choose among a few
readings that are left: a fit shows that a reading is right, and a misfit shows nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mcspec_check.diagnose.tables import explain, is_right
from mcspec_check.load.names import meaning
from mcspec_check.load.sites import Noted
from mcspec_check.record.recording import Recording
from mcspec_check.record.watch.contents import Contents
from mcspec_check.record.watch.episodes import Play, Timeline, plays, step_loops, timeline
from mcspec_check.record.watch.keys import SURE, Layout, layout
from mcspec_check.record.watch.observations import observation
from mcspec_check.record.watch.reading import Kept, Reading, TableSource, Transcript
from mcspec_check.record.watch.rewards import rewards
from mcspec_check.record.watch.sessions import Session, sessions
from mcspec_check.record.watch.settings import Setting, find_coin, find_setting
from mcspec_check.record.watch.stores import Stores, stores_between
from mcspec_check.record.watch.streams import Events
from mcspec_check.record.watch.trace import Loop
from mcspec_check.spec import Spec

MOST_TABLES = 3  # that are tried for one learner


@dataclass(frozen=True)
class Sighting:
    """A learner as one session shows it."""

    reading: Reading
    session: Session
    doubt: str = ""

    @property
    def finished(self) -> int:
        """When its table was last written."""
        events, table = self.session.timeline.events, self.reading.table
        sites = [*self.reading.stores, *[table.site] * (table.kept is Kept.ASSIGNED)]
        return int(events.times(sites, 0, self.session.until).max(initial=0))


@dataclass(frozen=True)
class _Match:
    """Steps, and a container whose keys are theirs."""

    loops: list[Loop]
    timeline: Timeline
    stores: Stores
    layout: Layout

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """The steps are where actions are drawn. The loop that updates the table goes over the same pairs again."""
        updates = self.timeline.is_playing(self.stores.times).mean() > 0.3
        return any(loop.draws for loop in self.loops), not updates, round(self.layout.overlap, 2)


def sightings(events: Events, since: int = 0) -> list[Sighting]:
    """One for each session of each learner, in order of time."""
    found: list[list[_Match]] = []
    explained: set[Loop] = set()
    for loops in sorted(
        step_loops(events, since), key=lambda loops: (not any(x.draws for x in loops), -len([*loops[0].ancestors()]))
    ):
        if loops[0] in explained or not any(x.draws for x in loops) and explained & set(loops[0].ancestors()):
            continue
        if matches := next(filter(None, (_matches(events, play, loops) for play in plays(events, loops))), None):
            found.append(matches)
            explained |= {x for loop in loops for x in loop.ancestors()} if matches[0].layout.visited >= SURE else set()
    claimed: set[int] = set()
    seen = []
    for matches in sorted(found, key=lambda matches: matches[0].rank, reverse=True):
        times = {time for match in matches for time in match.stores.times[:50].tolist()}
        if not times & claimed:
            claimed |= {time for match in matches for time in match.stores.times.tolist()}
            seen += _sighted(matches)
    return sorted(seen, key=lambda sighting: sighting.session.loop.start)


def episodes_of(events: Events, reading: Reading, loops: list[Loop]) -> Timeline | None:
    """The episodes of another run, under a reading."""
    found = timeline(events, reading.play, loops)
    return found.split_at(events.times(reading.stores)) if found and reading.play.is_flat else found


def _divided(whole: Timeline, stores: Stores) -> Timeline:
    """A loop that runs on from episode to episode is divided where it learns."""
    divided = whole.split_at(stores.times) if whole.is_playing(stores.times).any() else whole
    is_flat = len(divided.lengths) > 3 * len(whole.lengths) and (len(whole.lengths) < 3 or divided.lengths.mean() > 2.5)
    return divided if is_flat else whole


def _matches(events: Events, play: Play, loops: list[Loop]) -> list[_Match]:
    """The containers that these steps key, with those that may be the table first."""
    whole = timeline(events, play, loops)
    first = sessions(whole) if whole else []
    if not whole or not first:
        return []
    until = first[0].until if len(first[0].timeline.lengths) > 1 else first[-1].until
    containers = stores_between(events, int(whole.starts[0]), until)
    found: list[_Match] = []
    for stores in sorted(
        containers, key=lambda stores: (not stores.holds_values, _rank(stores.name), -stores.times[0])
    ):
        if found and (len(found) == MOST_TABLES or not stores.holds_values and found[0].layout.visited >= SURE):
            break
        is_record = (
            stores.sites == play.marks or whole.is_playing(stores.times).mean() > 0.3 and not stores.holds_values
        )
        steps = whole if is_record else _divided(whole, stores)
        if not is_record and steps and (keyed := layout(steps, stores)):
            found.append(
                _Match(
                    loops,
                    steps,
                    Stores.of(
                        events, stores.sites, int(whole.starts[0]), max(until, loops[-1].end if len(first) > 1 else 0)
                    ),
                    keyed,
                )
            )
    return sorted(found, key=lambda match: (not match.stores.holds_values, not match.layout.action))


def _rank(name: str) -> int:
    """How likely a container of this name is to be the table, from 0 down."""
    is_sum = any(word in name.lower() for word in ("sum", "total", "return", "cum"))
    return {"q": 0, "v": 1}.get(meaning(name) or "", 2 + is_sum)


def _sighted(matches: list[_Match]) -> list[Sighting]:
    first = matches[0]
    events, loop = first.timeline.events, sessions(first.timeline)[0].loop
    owners = {events.program_sites[site].scope.partition(".")[0] for site in (loop.site, *first.stores.sites)}
    epsilon = find_setting("epsilon", events, loop, owners)
    every = sessions(first.timeline, first.stores, epsilon)
    found: list[Sighting] = []
    for session in every:
        if found:
            found.append(replace(found[0], session=session))
        elif sighting := _chosen(
            matches, session, (epsilon, *(find_setting(k, events, loop, owners) for k in ("gamma", "alpha")))
        ):
            found.append(sighting)
    return found


def _chosen(matches: list[_Match], session: Session, settings: tuple[Setting, ...]) -> Sighting | None:
    """The reading that fits, or else the likeliest."""
    readings, doubt = _readings(matches, session, settings)
    if not readings:
        return None
    first = readings[0]
    if not first.reward.is_sure:
        doubt = (
            doubt
            or f"we could not tell for certain which value is the reward: we took `{first.reward.column.stream.name}`"
        )
    if is_right(recording := _recording(first, session)) and (recording.q.any() or _is_played(first, session)):
        return Sighting(first, session, doubt)
    if not _is_played(first, session):
        return None
    others = [(reading, session) for reading in readings[1:]] + list(_of_the_record(matches, session, settings))
    for reading, own in others:
        if is_right(_recording(reading, own)):
            departs = reading.reward.is_shaped or own is not session
            if not (departs and _has_a_name(_recording(first, session))):
                return Sighting(reading, own)
    for reading in readings[1:]:
        if (
            reading.reward.is_shaped
            and reading.table == first.table
            and reading.reward.column.stream.meaning == "reward"
        ):
            return Sighting(first if _has_a_name(_recording(first, session)) else reading, session, doubt)
    return Sighting(first, session, doubt)


def _is_played(reading: Reading, session: Session) -> bool:
    """Whether its steps are drawn, or follow each other in a world. A sweep over a model's states does neither."""
    return any(loop.draws for loop in session.timeline.loops) or reading.observation is not None


def _recording(reading: Reading, session: Session) -> Recording:
    return Transcript(reading, session).recording()


def _has_a_name(recording: Recording) -> bool:
    return bool(explain([recording], Spec()).faults)


def _readings(matches: list[_Match], session: Session, settings: tuple[Setting, ...]) -> tuple[list[Reading], str]:
    """Each table with each reward, and any doubt that the first table is the learner's."""
    steps, found = session.timeline, []
    usable = [match for match in matches if bool(match.layout.action) == bool(matches[0].layout.action)]
    for match in usable:
        parts = [steps.sample.read(part.column) for part in match.layout.action]
        coin = find_coin(steps, list(zip(*parts, strict=True))) if parts else ()
        seen = observation(steps, match.layout)
        paid = rewards(steps, match.layout, match.stores.times)
        plain = TableSource(Kept.STORED, match.stores.name)
        bases = [
            Reading(steps.play, match.stores.sites, match.layout, reward, plain, *settings, coin, seen)
            for reward in paid
        ]  # type: ignore[arg-type, call-arg]
        tables = list(_tables(match.stores, Transcript(bases[0], session))) if bases else []
        found += [replace(base, table=table) for table, base in product(tables, bases)]

    def rank(reading: Reading) -> tuple[int, int]:
        kept = reading.table.kept
        return 0 if kept is Kept.RETURNED else 2 if kept is Kept.LISTS else 1, min(_rank(reading.table.name), 2)

    best = min(map(rank, found), default=None)
    found = sorted(
        (r for r in found if rank(r) == best or best and rank(r)[0] == best[0] == 0),
        key=lambda r: (rank(r), not r.table.is_stored),
    )
    names = list(dict.fromkeys(reading.table.name for reading in found if _rank(reading.table.name) < 3))
    is_sure = best is None or best[0] == 0 or best[1] < 2 or len(names) == 1 and bool(matches[0].layout.action)
    if found and matches[0].layout.visited < 0.7:
        return found, f"we could not match the keys of `{matches[0].stores.name}` with its steps for certain"
    return (
        found,
        ""
        if is_sure
        else f"we could not tell for certain which container is its table: we took `{found[0].table.name}`",
    )


def _tables(stores: Stores, transcript: Transcript) -> Iterator[TableSource]:
    """Where the table may be, given a container with its keys."""
    session, keys = transcript.session, list(transcript.cells.values())[:200]
    root = (
        stores.stores[-1].root
        if session.until > stores.times[-1]
        else transcript.stores.stores[-1].root
        if keys
        else None
    )

    def is_table(name: str, contents: Contents) -> bool:
        values = [value for key in keys if (value := contents.number(key)) is not None]
        if meaning(name) in ("policy", "visits", "count") or 2 * len(values) <= len(keys) and meaning(name) != "q":
            return False
        return (
            meaning(name) in ("q", "v")
            and bool(values)
            or contents.container is root
            and stores.holds_values
            or bool(values)
            and not all(0 <= v <= 1 or v >= 1 and v % 1 == 0 for v in values)
            and not contents.holds_labels
        )

    for given in session.returns[:1]:
        for item, (name, contents) in enumerate(zip(given.site.given_to, given.items, strict=False)):
            if (
                is_table(name, contents)
                or len(given.items) == 1
                and not name
                and not stores.holds_values
                and not contents.holds_labels
                and any(contents.number(key) is not None for key in keys)
            ):
                same = stores.holds_values and all(
                    contents.number(key) == transcript.stores.stores[at].value
                    for key, at in zip(keys, transcript.last.values(), strict=False)
                )
                yield TableSource(Kept.RETURNED, name or "the result", given.site.number, item, is_stored=same)
    if stores.holds_values:
        is_shared = _is_shared(transcript.stores)
        yield from (
            TableSource(kept, stores.name, is_stored=kept is Kept.STORED)
            for kept in ([Kept.LEFT] if is_shared else [Kept.STORED, Kept.LEFT])
        )
    for number, container in session.assigned.items():
        site = transcript.events.program_sites[number]
        if (
            site.kind is Noted.ASSIGNMENT
            and container is not root
            and meaning(site.name) in ("q", "v")
            and is_table(site.name, Contents(container))
        ):
            yield TableSource(Kept.ASSIGNED, site.name, number, is_stored=False)
    if stores.holds_lists:
        yield TableSource(Kept.LISTS, stores.name, is_stored=False)


def _is_shared(stores: Stores) -> bool:
    """Whether a cell changed between two stores into it, as it does where rows are one list."""
    last: dict[object, object] = {}
    for key, row, store in zip(stores.keys, stores.rows, stores.stores, strict=True):
        if last.get((key, row), store.before) != store.before and store.before == store.before:
            return True
        last[key, row] = store.value
    return False


def _of_the_record(
    matches: list[_Match], session: Session, settings: tuple[Setting, ...]
) -> Iterator[tuple[Reading, Session]]:
    """Readings by the learner's own record, where that leaves steps out on purpose, such as an opponent's moves."""
    first, events, played = matches[0], session.timeline.events, session.timeline
    for play in (play for play in plays(events, first.loops) if play != played.play):
        others = _matches(events, play, first.loops)
        for own in sessions(others[0].timeline, others[0].stores, settings[0])[:1] if others else []:
            lengths = own.timeline.lengths
            is_one_short = (
                len(lengths) == len(played.lengths)
                and bool(np.all(played.lengths - lengths <= 1))
                and lengths.sum() < played.lengths.sum()
            )
            if not played.play.results or lengths.sum() < played.lengths.sum() and not is_one_short:
                yield from ((reading, own) for reading in _readings(others, own, settings)[0])
