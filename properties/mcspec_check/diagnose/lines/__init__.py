"""Finding the faulty line from what ran. This runs in the worker, where the program's trace is."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.diagnose.lines.actions import ActionSearch
from mcspec_check.diagnose.lines.flow import Flow
from mcspec_check.diagnose.lines.helpers import helper_suspects
from mcspec_check.diagnose.lines.places import Place
from mcspec_check.diagnose.lines.table import table_suspects
from mcspec_check.diagnose.lines.training import Training
from mcspec_check.laws.training import COUNT, ENDS, TABLE
from mcspec_check.load.functions import Caller
from mcspec_check.load.program import Program
from mcspec_check.load.role import Role
from mcspec_check.record.prober import Prober
from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.streams import Events
from mcspec_check.record.watch.transcript import Transcript

MOST_LINES = 3
# The failures that point to a part of the program, whatever values it took. A right table fails if states share a row.
_PARTS: dict[str, Callable[[Training], list[Place]]] = {
    TABLE: Training.of_keys,
    COUNT: Training.of_count,
    ENDS: Training.of_ending,
    "returns-its-greedy-policy": Training.of_returned_policy,
}


@dataclass(frozen=True)
class Locator:
    """`Learner.locate` for a Python learner. `sighting` is None if it was never seen to store into a table."""

    program: Program
    sighting: Sighting | None
    role: Role | None

    @np.errstate(all="ignore")
    def __call__(self, question: dict[str, Any]) -> list[dict[str, Any]]:
        """The question has the `law` that failed, and the `probes` to look at in turn.

        For a wrong table, it also has the `convention` that it was held to, and whether that `is_guess`.
        """
        return as_json(self.program, self._suspects(**question))

    def _suspects(
        self, law: str, probes: list[Any], convention: dict[str, Any] | None = None, is_guess: bool = False
    ) -> list[Place]:
        suspects: list[Place] = []
        for probe in probes:
            run = self._run(probe)
            if not isinstance(run, Training) or not len(run.transcript.stores.times):
                suspects = suspects or (run.held_back() if run else [])
            elif convention:
                return table_suspects(run, Convention(**convention), is_guess)
            elif law in _PARTS:
                return _PARTS[law](run)
            else:
                search = ActionSearch(run, probe and probe.get("epsilon"))
                suspects = search.suspects(is_rate=law == "actions-explore-at-epsilon")
                if any(search.symptoms):
                    break
        return suspects

    def _run(self, probe: dict[str, Any] | None) -> Flow | None:
        """A probe, played again with everything noted; or for None, the run in which the learner was found."""
        if probe and self.role and isinstance(self.role.call, Prober):
            played = self.role.call.play(probe, in_full=True)
            transcript = played.transcript()
            return (
                Training(self.program, transcript) if transcript else Flow(self.program, Events(played.outcome.trace))
            )
        seen = self.sighting
        return Training(self.program, Transcript(seen.reading, seen.session)) if seen else None


def locate_helper(role: Role, question: dict[str, Any]) -> list[dict[str, Any]]:
    """`Role.locate` for a Python function, which needs nothing of the question."""
    assert isinstance(role.call, Caller)
    return as_json(role.call.program, helper_suspects(role, role.call))


def as_json(program: Program, places: Iterable[Place]) -> list[dict[str, Any]]:
    """The first few lines of these places."""
    lines = dict.fromkeys((place.statement.file, place.statement.node.lineno) for place in places)
    return [asdict(program.line(*line)) for line in list(lines)[:MOST_LINES]]
