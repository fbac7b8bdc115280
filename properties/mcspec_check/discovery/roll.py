"""The roll of a program's learners, as one run after another shows them."""

import ast
from dataclasses import dataclass, field

from mcspec_check.diagnose.lines import Locator
from mcspec_check.findings import Kind
from mcspec_check.load.candidates import Candidate
from mcspec_check.load.names import meaning
from mcspec_check.load.program import Program
from mcspec_check.load.role import Learner
from mcspec_check.record.launch import Outcome, Start
from mcspec_check.record.learners import describe
from mcspec_check.record.own_world import in_its_world
from mcspec_check.record.watch.identify import Sighting, sightings
from mcspec_check.record.watch.streams import Events

MOST_RUNS = 3  # of one learner, that are judged


@dataclass
class Roll:
    """`wanted` is the name or the line after the colon of a target."""

    program: Program
    wanted: str
    learners: list[Learner] = field(default_factory=list)
    seen: list[tuple[Sighting, Learner]] = field(default_factory=list)
    used: set[tuple[str, int]] = field(default_factory=set)  # the functions that ran within them, by name and line

    def has(self, *kinds: Kind) -> bool:
        return any(learner.kind in kinds for learner in self.learners)

    def add(self, learner: Learner, sighting: Sighting | None = None) -> None:
        learner.binding += f"; {learner.role.binding}" if learner.role else ""
        self.learners.append(learner)
        learner.locate = Locator(self.program, sighting, learner.role) if self.program.path else None
        if sighting:
            self.seen.append((sighting, learner))
            within = sighting.session.timeline.events.sites_between(sighting.session.loop.start, sighting.session.end)
            self.used |= {(site.function.name, site.function.lineno) for site in within if site.function}

    def add_run(self, start: Start, outcome: Outcome) -> bool:
        """Add the learners that trained on their own world in this run. Gives whether there were any."""
        if outcome.trace.lacks_a_container:
            return False
        found = sightings(Events(outcome.trace), outcome.call.start if start.callee else 0)
        found = [sighting for sighting in found if start.callee and not start.file or self._is_wanted(sighting)]
        for sighting in sorted(found, key=lambda sighting: bool(sighting.doubt)):
            if sighting.doubt and self.learners and meaning(sighting.reading.table.name) not in ("q", "v"):
                continue  # some other tally by state
            learner, twins = describe(self.program, sighting, has_own_world=True), self.sharing_code_with(sighting)
            same = [known for seen, known in twins if _is_alike(seen, known, sighting, learner)]
            # A second run that earned nothing cannot show what survives from the first, but its probes can.
            is_blank = len(twins) == 1 and not sighting.recording.q.any()
            if learner.kind is not Kind.OTHER and (not same or is_blank):
                learner.role = in_its_world(start, outcome, sighting)
            if same and not learner.role:
                same[0].runs += learner.runs[: MOST_RUNS - len(same[0].runs)]
                continue
            namesakes = sum(known.name.partition(",")[0] == learner.name for known in self.learners)
            learner.name += f", run {namesakes + 1}" * bool(namesakes)
            learner.env_id = next((world.name for world in outcome.worlds_in(sighting.session)), None)
            self.add(learner, sighting)
        return bool(found)

    def sharing_code_with(self, sighting: Sighting) -> list[tuple[Sighting, Learner]]:
        """Those that store into their table on the same lines."""
        return [(seen, known) for seen, known in self.seen if seen.reading.stores == sighting.reading.stores]

    def covers(self, candidate: Candidate) -> bool:
        """Whether it was seen to learn, or only calls a function that was. An adapter is called all the same."""
        if not candidate.node:
            return False
        functions = [self.program.sites[seen.session.loop.site].function for seen, _ in self.seen]
        trainers = {(function.name, function.lineno) for function in functions if function}
        reached = {
            (function.name, function.lineno) for function in self.program.outline.reach(candidate.node).functions
        }
        own = candidate.node.name, candidate.node.lineno
        return own in self.used | trainers or candidate.name != "train" and bool(reached & trainers)

    def _is_wanted(self, sighting: Sighting) -> bool:
        """Whether the file defines it or calls it, and it has the name that was asked for."""
        program, loop = self.program, sighting.session.loop
        own = [program.sites[site] for site in (loop.site, sighting.reading.play.loop, *sighting.reading.stores)]
        imports = [s.node.lineno for s in program.statements(None) if isinstance(s.node, ast.Import | ast.ImportFrom)]
        places = [(site.file, site.line) for site in own] + [*loop.context]
        lines = [line for file, line in places if file == str(program.path) and line not in imports]
        if not (lines and self.wanted):
            return bool(lines)
        nodes: list[ast.stmt] = [*program.outline.functions.get(self.wanted, [])]
        if self.wanted.isdigit():
            nodes = [s.node for s in program.statements(None) if _spans(s.node, int(self.wanted))]
        is_named = any(self.wanted in (site.scope, *site.scope.split(".")) for site in own)
        return is_named or any(_spans(node, line) for node in nodes for line in lines)


def _spans(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _is_alike(seen: Sighting, known: Learner, sighting: Sighting, learner: Learner) -> bool:
    """Whether two runs of the same code need only one verdict: a flag may switch it to another algorithm."""
    if Kind.OTHER in (known.kind, learner.kind) or known.kind is not learner.kind or not known.runs:
        return known.kind is learner.kind is Kind.OTHER
    once_a_step = [len(each.transcript.stores.times) == each.recording.size for each in (seen, sighting)]
    return once_a_step[0] == once_a_step[1] and seen.is_right == sighting.is_right
