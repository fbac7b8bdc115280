"""Finding the learners in a trace, and a reading of each.

The steps are found from the table's keys and the world's calls, never from Q's values. Those only choose among the few
readings that are left: a fit shows that a reading is right, and a misfit shows nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from mcspec_check.diagnose.tables import explain, is_right
from mcspec_check.record.recording import Recording
from mcspec_check.record.watch.episodes import plays
from mcspec_check.record.watch.matches import Match, all_matches, matches, name_rank
from mcspec_check.record.watch.observations import observation
from mcspec_check.record.watch.reading import Kept, Reading, TableSource
from mcspec_check.record.watch.rewards import rewards
from mcspec_check.record.watch.sessions import Session, sessions
from mcspec_check.record.watch.settings import Settings, find_coin, find_settings
from mcspec_check.record.watch.streams import Events
from mcspec_check.record.watch.transcript import Transcript
from mcspec_check.record.watch.whereabouts import table_sources
from mcspec_check.spec import Spec

CERTAIN_KEYS = 0.7  # the share of the cells stored into that must have been visited, where the world does not say
TRAINING = 20  # episodes; with fewer between them, new counts are a mistake
UNNAMED = 2  # `name_rank` of a container that is called neither Q nor V


@dataclass(frozen=True)
class Sighting:
    """A learner as one session shows it."""

    reading: Reading
    session: Session
    doubt: str = ""  # what we had to guess

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript(self.reading, self.session)

    @cached_property
    def recording(self) -> Recording:
        return self.transcript.recording()

    @cached_property
    def is_right(self) -> bool:
        """Whether some right algorithm gives its table."""
        return is_right(self.recording)

    @cached_property
    def setting_up(self) -> set[int]:
        """The loops before its training that draw but take no step, as one that fills a policy at random does."""
        events, marks = self.session.timeline.events, self.reading.play.marks
        steps = events.times([*marks, *(site.number for site in events.program_sites if site.name == "step")])
        earlier = [loop for loop in events.trace.loops if loop.plays and loop.end <= self.session.loop.start]
        busy = [x for x in earlier if x.was_cut or steps.searchsorted(x.start) < steps.searchsorted(x.end)]
        return {loop.site for loop in earlier} - {loop.site for loop in busy}

    @property
    def finished(self) -> int:
        """When its table was last written."""
        events, table = self.session.timeline.events, self.reading.table
        sites = [*self.reading.stores, *[table.site] * (table.kept is Kept.ASSIGNED)]
        return int(events.times(sites, 0, self.session.until).max(initial=0))


def sightings(events: Events, since: int = 0) -> list[Sighting]:
    """One for each session of each learner, in order of time."""
    found = []
    for own in all_matches(events, since):
        settings = find_settings(sessions(own[0].timeline)[0].loop, own[0].timeline, own[0].stores.sites)
        runs = sessions(own[0].timeline, own[0].stores, settings.epsilon)
        if runs and (sighting := _chosen(own, runs[0], settings)):
            apart = sessions(own[0].timeline)
            if len(runs[0].timeline.lengths) > len(apart[0].timeline.lengths) >= TRAINING and not sighting.is_right:
                # It may take the table on to a new training, with new counts.
                first = replace(sighting, session=apart[0])
                sighting, runs = (first, apart) if first.is_right else (sighting, runs)
            found += [sighting, *(replace(sighting, session=each) for each in runs[1:] if sighting.session is runs[0])]
    return sorted(found, key=lambda sighting: sighting.session.loop.start)


def _chosen(own: list[Match], session: Session, settings: Settings) -> Sighting | None:
    """The reading that fits, or else the likeliest. None if this is no learner."""
    if not (readings := _readings(own, session, settings)):
        return None
    first, *others = readings
    is_learner = _is_played(first) and (first.reading.layout.action or _is_named(first.reading.table))
    if first.is_right and (is_learner or first.recording.q.any() and first.recording.longest > 1):
        return first
    if not is_learner:
        return None
    for other in _alternatives(others, own, first, settings):
        departs = other.reading.reward.is_shaped or other.session is not session
        if other.is_right and other.recording.q.any() and not (departs and _has_a_known_fault(first)):
            return replace(other, doubt="")
    shaped = [x for x in others if x.reading.reward.is_renamed and x.reading.table == first.reading.table]
    return shaped[0] if shaped and not _has_a_known_fault(first) else first


def _is_played(sighting: Sighting) -> bool:
    """Whether its steps are drawn, or follow each other in a world. A sweep over a model's states does neither."""
    return any(loop.draws for loop in sighting.session.timeline.loops) or sighting.reading.observation is not None


def _is_named(table: TableSource) -> bool:
    return table.kept in (Kept.RETURNED, Kept.SUMS) or name_rank(table.name) < UNNAMED


def _has_a_known_fault(sighting: Sighting) -> bool:
    return bool(explain([sighting.recording], Spec()).faults)


def _readings(own: list[Match], session: Session, settings: Settings) -> list[Sighting]:
    """Each table of the likeliest kind, with each column that may be the reward."""
    steps, found = session.timeline, list[Reading]()
    for match in (match for match in own if bool(match.layout.action) == bool(own[0].layout.action)):
        layout, stores = match.layout, match.stores
        coin, shown = find_coin(steps, layout), observation(steps, layout)
        stored = TableSource(Kept.STORED, stores.name)
        paid = rewards(steps, layout, stores.times)
        bases = [Reading(steps.play, stores.sites, layout, reward, stored, settings, coin, shown) for reward in paid]
        tables = table_sources(Transcript(bases[0], session)) if bases else []
        found += [replace(base, table=table) for table in tables for base in bases]
    found.sort(key=lambda reading: (_table_rank(reading.table), not reading.table.is_stored))
    best = [r for r in found if _table_rank(r.table) == _table_rank(found[0].table) or r.table.kept is Kept.RETURNED]
    return [Sighting(reading, session, _doubt(reading, best)) for reading in best]


def _table_rank(table: TableSource) -> tuple[bool, bool, int]:
    """What it returns is its answer, even if it keeps a better table to itself."""
    return table.kept is not Kept.RETURNED, table.kept in (Kept.LISTS, Kept.SUMS), min(name_rank(table.name), UNNAMED)


def _doubt(reading: Reading, rivals: list[Reading]) -> str:
    unnamed = {rival.table.name for rival in rivals if name_rank(rival.table.name) == UNNAMED}
    if reading.layout.visited < CERTAIN_KEYS and not (reading.observation and _is_named(reading.table)):
        return f"we could not match the keys of `{reading.table.name}` with the steps for certain"
    if not _is_named(reading.table) and unnamed != {reading.table.name}:
        return f"we could not tell for certain which container is its table: we took `{reading.table.name}`"
    if not (reading.reward.is_sure or reading.reward.is_shaped):
        return f"we could not tell for certain which value is the reward: we took `{reading.reward.column.stream.name}`"
    return ""


def _alternatives(others: list[Sighting], own: list[Match], first: Sighting, settings: Settings) -> Iterator[Sighting]:
    """The other readings of the same steps, and then those by the learner's own record.

    A record may leave out steps on purpose, such as an opponent's moves. One step of each episode is a slip.
    """
    yield from others
    played = first.session.timeline
    for play in (play for play in plays(played.events, own[0].loops) if play != played.play):
        count = len(played.events.times(play.marks, int(played.starts[0]), first.session.end))
        left_out = len(played.times) - count
        if played.play.results and (left_out <= 0 or abs(left_out - len(played.lengths)) <= 1):
            continue
        for other in filter(None, [matches(played.events, play, own[0].loops)]):
            for session in sessions(other[0].timeline, other[0].stores, settings.epsilon)[:1]:
                yield from _readings(other, session, settings)
