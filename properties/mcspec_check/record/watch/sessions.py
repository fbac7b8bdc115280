"""A session is the training of one table: one run of the loop over episodes, or several that go on from each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mcspec_check.record.watch.contents import Contents
from mcspec_check.record.watch.episodes import Timeline
from mcspec_check.record.watch.settings import Setting
from mcspec_check.record.watch.stores import Stores
from mcspec_check.record.watch.trace import Loop, Return

MOST_SESSIONS = 4  # of one learner, that are looked at
DEEPEST_NESTING = 3  # of loops between the one over episodes and the one over steps


@dataclass(frozen=True)
class Session:
    timeline: Timeline
    loop: Loop  # over its episodes; the first, if there are several
    end: int  # of the last of those
    until: int  # stores up to here are its own
    is_whole: bool = True  # it was not broken off within an episode

    @property
    def returned(self) -> Return | None:
        """What the learner's function gave back."""
        return next(iter(self.returns), None)

    @cached_property
    def returns(self) -> list[Return]:
        """The same, and then what its callers gave back."""
        trace, own = self.timeline.events.trace, self.timeline.events.program_sites[self.loop.site]
        again = [loop.start for loop in trace.loops if loop.site == own.number and loop.start >= self.end]
        later = [given for given in trace.returns if self.end <= given.time <= min(again, default=len(trace.sites))]
        places = [(own.file, own.line), *self.loop.context]
        return [given for given in later if self.is_whole and given.site.is_in_function_at(places)]

    @cached_property
    def assigned(self) -> dict[int, object]:
        """The last container that each site gave, while it trained or just after."""
        containers = self.timeline.events.trace.containers
        found = sorted((time, site, value) for (site, _), (time, value) in containers.items())
        return {site: value for time, site, value in found if self.loop.start <= time < self.until}

    def contents(self, site: int, item: int) -> Contents | None:
        """What a return gave, or an assignment."""
        if given := [given for given in self.returns if given.site.number == site and item < len(given.items)]:
            return given[0].items[item]
        return Contents(self.assigned[site]) if site in self.assigned else None


def episode_loops(timeline: Timeline) -> list[Loop]:
    """For each episode, the innermost loop that holds several."""
    level = timeline.loops
    for _ in range(DEEPEST_NESTING + 1):
        if len(level) > 1.5 * len(set(level)):
            return level
        level = [loop.parent or loop for loop in level]
    return [loop.parent or loop for loop in timeline.loops]


def sessions(timeline: Timeline, stores: Stores | None = None, epsilon: Setting | None = None) -> list[Session]:
    """With no stores to show that a table was kept on, each run of the loop is a session.

    A run that takes a table up again with a higher ε is an experiment on a trained table, and is left out.
    """
    loops = episode_loops(timeline)
    distinct = list(dict.fromkeys(loops))
    goes_on = _goes_on(distinct, stores) if stores and distinct[1:] else [False] * len(distinct)
    firsts = np.minimum(timeline.times.searchsorted([loop.start for loop in distinct]), len(timeline.times) - 1)
    before, after = ((epsilon or Setting()).held_at(timeline.events, timeline.times[firsts - back]) for back in (1, 0))
    groups: list[list[Loop]] = []
    is_open = False
    for loop, is_kept_on, rises in zip(distinct, goes_on, (after > before).tolist(), strict=True):
        groups += [] if is_kept_on else [[]]
        is_open = not is_kept_on or is_open and not rises
        groups[-1] += [loop] * is_open
    kept = map(dict.fromkeys, groups[:MOST_SESSIONS])
    found = [session(timeline.only(np.array([loop in own for loop in loops])), list(own)) for own in kept]
    return [each for each in found if each]


def session(timeline: Timeline, loops: list[Loop]) -> Session | None:
    """That of these runs of the loop over episodes. None if no episode was finished."""
    trace, end = timeline.events.trace, loops[-1].end
    until = min((loop.start for loop in trace.loops if loop.plays and loop.start >= end), default=len(trace.sites))
    found = _finished(Session(timeline, loops[0], end, until), loops[-1])
    return found if len(found.timeline.lengths) else None


def _goes_on(loops: list[Loop], stores: Stores) -> list[bool]:
    """Whether each run of the loop finds the cells as the one before left them."""
    cells, found = list(zip(stores.keys, stores.rows, strict=True)), []
    left: dict[object, Any] = {}
    for low, high in stores.times.searchsorted([(loop.start, loop.end) for loop in loops]).tolist():
        own = list(zip(cells[low:high], stores.stores[low:high], strict=True))
        first = dict(reversed(own))
        kept = [store.before == left[cell] or stores.holds_lists for cell, store in first.items() if left.get(cell)]
        has_same_rows = low > 0 and stores.rows[low - 1] in stores.rows[low:high]
        found.append(all(kept) if kept else has_same_rows and any(left.values()))
        left = left if found[-1] else {}
        left.update((cell, store.value) for cell, store in own)
    return found


def _finished(session: Session, last: Loop) -> Session:
    """Without the episode in which we stopped the program or it crashed, and any after it."""
    timeline, trace = session.timeline, session.timeline.events.trace
    within = [loop for loop in trace.loops if session.loop.start < loop.start and loop.end <= session.end]
    broken = [loop.end - 1 for loop in within if loop.was_cut and not loop.plays and loop is not last]
    broken += [last.end - 1] * (last.end in trace.crashes and not last.ran_out)
    if not broken:
        return session
    episode = max(int(timeline.episode_at(np.array([min(broken)]))[0]), 0)
    kept = timeline.only(np.arange(len(timeline.lengths)) < episode)
    return replace(session, timeline=kept, until=int(timeline.starts[episode]), is_whole=False)
