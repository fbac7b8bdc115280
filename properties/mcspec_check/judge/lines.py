"""Asking a watched learner for the lines behind a failure. This picks the runs in which it shows best."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from mcspec_check.findings import Finding, SourceLine, Verdict
from mcspec_check.judge.learner import Judgement
from mcspec_check.laws.training import TABLE
from mcspec_check.load.role import Learner, Lost, Raised

TABLE_STEPS = 60  # enough for a wrong value not to look right by chance
ACTION_STEPS, TELLING_EPSILON = 2500, 0.3
MOST_PROBES = 4


def with_lines(finding: Finding, learner: Learner, judgement: Judgement) -> Finding:
    """The finding with its lines, if it is a failure of this learner and they can be found."""
    if learner.locate and finding.verdict is Verdict.FAIL and finding in judgement.findings:
        with suppress(Raised, Lost):
            return replace(finding, lines=as_lines(learner.locate(question(finding, learner, judgement))))
    return finding


def as_lines(found: list[dict[str, Any]]) -> tuple[SourceLine, ...]:
    """Undo `asdict`, and JSON's turning of tuples into lists."""
    return tuple(SourceLine(**x | {"before": tuple(x["before"]), "after": tuple(x["after"])}) for x in found)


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
