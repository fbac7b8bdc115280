"""Finding the faulty line from what ran. This runs in the worker, where the program's trace is."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.diagnose.lines.actions import ActionSearch, chooses
from mcspec_check.diagnose.lines.flow import Place, Training, walk
from mcspec_check.diagnose.lines.table import TableSearch
from mcspec_check.laws.training import COUNT, ENDS, TABLE
from mcspec_check.load.program import Program
from mcspec_check.load.role import Role
from mcspec_check.record.prober import Prober
from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.reading import Transcript

MOST_LINES = 3


@dataclass(frozen=True)
class Locator:
    """`Learner.locate` for a learner that was watched."""

    program: Program
    sighting: Sighting
    role: Role | None

    @np.errstate(all="ignore")
    def __call__(self, question: dict[str, Any]) -> list[dict[str, Any]]:
        """The question has the `law` that failed, the `probes` to look at in turn, and for a table its `convention`."""
        law, suspects = question["law"], list[Place]()
        for probe in question["probes"]:
            if not (transcript := self._transcript(probe)):
                continue
            flow = Training(self.program, transcript)
            if "convention" in question:
                return _lines(self.program, TableSearch(flow, Convention(**question["convention"])).suspects())
            if law in _IN_OUTLINE:
                return _lines(self.program, _IN_OUTLINE[law](flow))
            search = ActionSearch(flow, probe and probe.get("epsilon"))
            suspects = search.suspects(is_rate=law == "actions-explore-at-epsilon")
            if any(search.symptoms):
                break
        return _lines(self.program, suspects)

    def _transcript(self, probe: dict[str, Any] | None) -> Transcript | None:
        """Of a probe, played again with everything noted; or with None, of the run in which it was found."""
        if probe and self.role and isinstance(self.role.call, Prober):
            return self.role.call.play(probe, in_full=True).transcript()
        return Transcript(self.sighting.reading, self.sighting.session)


def _in_loop(flow: Training, site: int) -> list[Place]:
    """A loop, the tests that leave it, and what those read. Those that compute come first."""
    loop = flow.loop(site)
    exits = flow.exits(loop)
    found = walk([*exits, loop], lambda place: place.operands if place in [loop, *exits] else [])
    return sorted(found, key=lambda place: not place.computes)


def _in_count(flow: Training) -> list[Place]:
    own = flow.transcript.session.loop
    outer = [flow.loop(each.site) for each in own.ancestors() if each.turns > 1]
    return [*outer[:1], *_in_loop(flow, own.site)]


def _in_keys(flow: Training) -> list[Place]:
    """For two states that get one row: what is computed on the way from the world to the table's keys."""
    keys = [key for store in flow.stores for key in store.keys]
    found = walk(keys, lambda place: place.operands)
    states = flow.at(site for part in flow.transcript.reading.layout.state for site in part.column.stream.sites)
    return [place for place in (*walk(states, lambda place: place.operands), *found) if place.computes] + flow.stores


def _in_returned_policy(flow: Training) -> list[Place]:
    returned = flow.transcript.session.returned
    found = walk([flow.read(returned.site)] if returned else [], lambda p: [] if p in flow.stores else p.operands)
    return sorted(
        (p for p in found if p not in flow.stores), key=lambda place: (not chooses(place), not place.computes)
    )


# The laws whose failure points to a part of the program, whatever values it took.
_IN_OUTLINE: dict[str, Callable[[Training], list[Place]]] = {
    TABLE: _in_keys,
    COUNT: _in_count,
    ENDS: lambda flow: _in_loop(flow, flow.transcript.reading.play.loop),
    "returns-its-greedy-policy": _in_returned_policy,
}


def _lines(program: Program, places: Iterable[Place]) -> list[dict[str, Any]]:
    lines = dict.fromkeys((place.statement.file, place.statement.node.lineno) for place in places)
    return [asdict(program.line(*line)) for line in list(lines)[:MOST_LINES]]
