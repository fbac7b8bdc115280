"""Asking a Python subject for the lines behind a failure. This picks the runs in which it shows best."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from mcspec_check.findings import Finding, Part, SourceLine, Verdict
from mcspec_check.judge.learner import Judgement
from mcspec_check.laws.training import TABLE
from mcspec_check.load.role import Learner, Lost, Raised, Role

TABLE_STEPS = 60  # enough for a wrong value not to look right by chance
ACTION_STEPS, TELLING_EPSILON = 2500, 0.3
MOST_PROBES = 4


def with_lines(finding: Finding, learners: list[tuple[Learner, Judgement]], helpers: dict[str, Role]) -> Finding:
    """The finding with its lines, if it is a failure and they can be found. `helpers` go by their authors' names."""
    if finding.verdict is not Verdict.FAIL:
        return finding
    found = []
    with suppress(Raised, Lost):
        if finding.part is Part.HELPERS and (locate := helpers[finding.learner].locate):
            found = locate({})
        for learner, judgement in learners:
            if learner.locate and finding in judgement.findings:
                found = learner.locate(question(finding, learner, judgement))
    lines = (SourceLine(**x | {"before": tuple(x["before"]), "after": tuple(x["after"])}) for x in found)
    return replace(finding, lines=tuple(lines))


def question(finding: Finding, learner: Learner, judgement: Judgement) -> dict[str, Any]:
    """What `Learner.locate` is asked. Among its probes, None stands for the run in which the learner was found."""
    runs = [(played.arguments, played.run) for played in judgement.played if played.run]
    if finding.law == TABLE and (held := judgement.held):
        runs.sort(key=lambda each: (each[1].size < TABLE_STEPS / 2, abs(each[1].size - TABLE_STEPS)))
        for arguments, run in [*runs, *((None, run) for run in learner.runs[:1])]:
            if not run.fits(held):
                convention = asdict(run.settled(held).convention)
                return {"law": TABLE, "probes": [arguments], "convention": convention, "is_guess": not finding.faults}
    shown = (finding.counterexample or {}).get("epsilon", TELLING_EPSILON)
    runs = [each for each in runs if each[1].size <= ACTION_STEPS and not each[1].states_replaced]
    runs.sort(key=lambda each: (abs((each[1].epsilon or 0) - shown), -each[1].size))
    probes = [arguments for arguments, _ in runs[:MOST_PROBES]] or [each.arguments for each in judgement.played[:1]]
    return {"law": finding.law, "probes": [*probes, None]}
