"""Pairing the loops that play with the containers that learn from them."""

from dataclasses import dataclass

from mcspec_check.load.names import is_test, meaning
from mcspec_check.record.watch.episodes import Play, Timeline, plays, step_loops, timeline
from mcspec_check.record.watch.keys import SURE, Layout, layout
from mcspec_check.record.watch.sessions import sessions
from mcspec_check.record.watch.stores import Stores, stores_between
from mcspec_check.record.watch.streams import Events
from mcspec_check.record.watch.trace import Loop

MOST_TABLES = 3  # that are tried for one learner
OFTEN = 0.3  # of its stores: so many in the middle of episodes are no accident
# A loop goes on from episode to episode if it learns far more often than it ends, and less often than it steps.
LEARNS_MORE_OFTEN, STEPS_BETWEEN_LEARNING = 3, 2.5


@dataclass(frozen=True)
class Match:
    """Steps, and a container whose keys are theirs."""

    loops: list[Loop]
    timeline: Timeline
    stores: Stores
    layout: Layout

    @property
    def stores_while_playing(self) -> bool:
        return bool(self.timeline.is_playing(self.stores.times).mean() > OFTEN)

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """The steps are where actions are drawn. The loop that updates the table goes over the same pairs again."""
        return _draws(self.loops), not self.stores_while_playing, round(self.layout.overlap, 2)


def all_matches(events: Events, since: int) -> list[list[Match]]:
    """For each loop over steps that something learns from: its containers, with the likeliest table first."""
    groups = [(loops, list(plays(events, loops))) for loops in step_loops(events, since)]
    groups.sort(key=lambda group: (not _draws(group[0]), not _calls_step(events, group[1]), -group[0][0].depth))
    found: list[list[Match]] = []
    for loops, ways in groups:
        if not any(_explains(known[0], loops) for known in found):
            tried = (matches(events, play, loops) for play in ways)
            found += filter(None, [next(filter(None, tried), None)])
    kept: list[list[Match]] = []
    for own in sorted(found, key=lambda own: own[0].rank, reverse=True):
        if not any(_is_rival(own[0], match) for other in kept for match in other):
            kept.append(own)
    return kept


def _draws(loops: list[Loop]) -> bool:
    return any(loop.draws for loop in loops)


def _calls_step(events: Events, ways: list[Play]) -> bool:
    return any(events.program_sites[result].name == "step" for play in ways for result in play.results)


def _explains(known: Match, loops: list[Loop]) -> bool:
    """Whether a match leaves no more to find in a loop: one around its steps, or one that it ran while training."""
    if known.layout.visited < SURE:
        return False
    around = list(known.loops[0].ancestors())
    is_within = bool(around) and around[0] in loops[0].ancestors()
    is_certain = known.layout.overlap >= SURE and not known.stores_while_playing
    return loops[0] in around or is_within and (is_certain or not _draws(loops))


def _is_rival(match: Match, better: Match) -> bool:
    """Whether the two claim the same stores, as when the episodes that test a table are taken for its training."""
    if match.stores.sites != better.stores.sites:
        return False
    overlap = match.stores.times[0] <= better.stores.times[-1] and better.stores.times[0] <= match.stores.times[-1]
    return bool(overlap) or match.layout.overlap < better.layout.overlap / 2


def matches(events: Events, play: Play, loops: list[Loop]) -> list[Match]:
    """The containers that these steps key. Tables of pairs come first, and then those of states."""
    whole = timeline(events, play, loops)
    runs = sessions(whole) if whole else []
    if not whole or not runs:
        return []
    start, first = int(whole.starts[0]), runs[0] if len(runs[0].timeline.lengths) > 1 else runs[-1]
    end = max(first.until, loops[-1].end if runs[1:] else 0)
    containers = stores_between(events, start, first.until)
    containers.sort(key=lambda stores: (not stores.holds_values, name_rank(stores.name), -stores.times[0]))
    found: list[Match] = []
    for stores in containers:
        if found and (len(found) == MOST_TABLES or found[0].layout.visited >= SURE and not stores.holds_values):
            break
        share = whole.is_playing(stores.times).mean()
        if stores.sites == play.marks or share > OFTEN and not stores.holds_values:
            continue  # it is the episode's record, or a count of visits
        if is_test(events.program_sites[play.loop].scope) and stores.times[0] >= first.end:
            continue  # it learns from other episodes than these
        steps = _divided(whole, stores) if share else whole
        if keyed := layout(steps, stores):
            found.append(Match(loops, steps, Stores.of(events, stores.sites, start, end), keyed))
    return sorted(found, key=lambda match: (not match.stores.holds_values, not match.layout.action))


def _divided(whole: Timeline, stores: Stores) -> Timeline:
    """A loop that goes on from episode to episode is divided where it learns."""
    divided = whole.split_at(stores.times)
    learns_often = len(divided.lengths) > LEARNS_MORE_OFTEN * len(whole.lengths)
    has_episodes = len(whole.lengths) < LEARNS_MORE_OFTEN or divided.lengths.mean() > STEPS_BETWEEN_LEARNING
    return divided if learns_often and has_episodes else whole


def name_rank(name: str) -> int:
    """How unlike a table's a container's name is: 0 for Q, 1 for V, 2 for any other, and 3 for sums."""
    is_sum = any(word in name.lower() for word in ("sum", "total", "return", "cum"))
    return {"q": 0, "v": 1}.get(meaning(name) or "", 2 + is_sum)
