"""The one place where a verdict on a learner is made. `check`, the protocol, `audit` and the recorder all call it."""

from dataclasses import dataclass, field, replace

import numpy as np

from mcspec_check.diagnose.example import smallest_example
from mcspec_check.diagnose.shrinking import smallest_crash, smallest_wrong_table
from mcspec_check.diagnose.tables import Explanation
from mcspec_check.findings import Finding, Kind, Part, Verdict
from mcspec_check.judge.exam import Exam
from mcspec_check.judge.table import algorithm, unseen, with_cells
from mcspec_check.laws.training import COUNT, ENDS, LAWS, TABLE
from mcspec_check.load.role import Learner
from mcspec_check.record.playing import Played
from mcspec_check.replay.model import Model
from mcspec_check.replay.variants import PAYS_AT_THE_END
from mcspec_check.spec import Spec

REWARDS_IN_RANGE = "rewards-in-range"
SHORT_ENOUGH = 3  # steps: an example from the learner's own run is not bettered by a probe


@dataclass
class Judgement:
    """All that was found of one learner. Another algorithm has no findings."""

    findings: list[Finding] = field(default_factory=list)
    kind: Kind = Kind.CONTROL
    algorithm: str = ""
    assumes: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    played: list[Played] = field(default_factory=list)  # its probes, in which the faulty line is looked for
    held: Model | None = None  # the right model that its table was held to


@np.errstate(all="ignore")  # a wrong table may overflow
def judge(learner: Learner, spec: Spec, seed: int = 0) -> Judgement:
    """Hold a learner's own runs, and its runs on our probes, to the laws of training."""
    if learner.kind is Kind.OTHER or (exam := Exam(learner, spec, seed)).is_another_algorithm:
        return Judgement(kind=Kind.OTHER, algorithm=learner.resembles or "a method that updates at every step")
    judgement, findings = Judgement(kind=learner.kind), exam.findings()
    if narrow := _within_its_world(exam, findings, seed):
        exam, findings = narrow
        judgement.assumes.append(REWARDS_IN_RANGE)
    if exam.found:
        _describe(judgement, exam, exam.found, findings[TABLE].verdict)
    if TABLE in findings and findings[TABLE].verdict is Verdict.FAIL:
        findings[TABLE] = _illustrated(findings[TABLE], exam)
    if len(learner.merged_states) > 1:
        findings[TABLE] = _with_merged_states(findings[TABLE], *learner.merged_states[:2])
    judgement.findings = _labelled(_as_far_as_known(list(findings.values()), exam), learner)
    if learner.kind is Kind.CONTROL:
        judgement.unseen += exam.actions.unseen()
        judgement.remarks += exam.actions.remarks()
    if exam.probing:
        judgement.remarks += exam.probing.remarks
        judgement.played = exam.probing.played
    return judgement


def _failed(findings: dict[str, Finding]) -> set[str]:
    return {law for law, finding in findings.items() if finding.verdict is Verdict.FAIL}


def _within_its_world(exam: Exam, findings: dict[str, Finding], seed: int) -> tuple[Exam, dict[str, Finding]] | None:
    """A second exam with only such rewards as the learner's world pays, if that clears it of some failure."""
    # A named fault in the table does not depend on the size of rewards.
    doubtful = _failed(findings) - ({TABLE} if exam.found and exam.found.models and not exam.found.right else set())
    doubtful = {law for law in doubtful if _part(law) is not Part.POLICY or not exam.actions.fails_on_any_rewards}
    if exam.spec.is_strict or not (doubtful and exam.probing and not exam.probing.lost):
        return None
    world = exam.world
    if not world or world.low == world.high:
        return None
    narrow = Exam(exam.learner, exam.spec, seed, (world.low, world.high))
    found = narrow.findings()
    # Only a pass clears a part: with fewer kinds of rewards, the same mistake may just be harder to see.
    passed = {_part(law) for law in doubtful if law in found and found[law].verdict is Verdict.PASS}
    return (narrow, found) if passed - set(map(_part, _failed(found))) else None


def _describe(judgement: Judgement, exam: Exam, found: Explanation, verdict: Verdict) -> None:
    """Say what the learner was found to be, what that rests on, and what its runs could not show."""
    open_parts = unseen(exam.runs, found.models[0]) if found.right else {}
    judgement.held, judgement.unseen = found.held, list(open_parts.values())
    judgement.algorithm = algorithm(found.held, judgement.kind, shows_visits="visits" not in open_parts)
    if found.right and found.models[0].faults and verdict is Verdict.PASS:
        judgement.assumes.append(PAYS_AT_THE_END)
    if found.right and found.held.convention.horizon != exam.spec.horizon:
        judgement.remarks.append(f"it pads short episodes with zeros up to T = {found.held.convention.horizon} (E7)")


def _illustrated(failure: Finding, exam: Exam) -> Finding:
    """The failure of the table's law with its shortest example."""
    learner, probing, found = exam.learner, exam.probing, exam.found
    if not exam.has_wrong_table:
        if not (probing and probing.raised):
            return failure
        message, case = smallest_crash(probing)
        return replace(failure, message=message, counterexample=case)
    assert found
    examples = [example for run in learner.runs if (example := smallest_example(run, found.held))]
    if probing and not any(example.size <= SHORT_ENOUGH for example in examples):
        smallest = smallest_wrong_table(probing, found.held, is_named=bool(failure.faults))
        examples += [smallest[0]] if smallest else []
    if not examples:
        return failure
    example = min(examples, key=lambda each: each.size)
    is_v = learner.kind is Kind.PREDICTION and example.run.q.shape[1] == 1
    failure = replace(failure, counterexample=example.shown(is_v))
    return with_cells(failure, example.run, found.held) if example.run.log else failure


def _with_merged_states(finding: Finding, state: str, other: str) -> Finding:
    message = f"the states {state} and {other} get one row of the table"
    if finding.verdict is not Verdict.FAIL:
        return Finding(TABLE, Verdict.FAIL, message=message, faults=("states-share-a-row",))
    faults = (*finding.faults, "states-share-a-row") if finding.faults else ()  # a name must not hide what has none
    return replace(finding, message=f"{finding.message}\n{message}", faults=faults, flags="")


def _as_far_as_known(findings: list[Finding], exam: Exam) -> list[Finding]:
    """Withhold each failure on steps that may not be those played, and each pass of a learner that hung or died."""
    if doubt := next((run.log.unsure_steps for run in exam.learner.runs if run.log), ""):
        return [Finding(f.law, Verdict.INCONCLUSIVE, (), doubt) if f.verdict is Verdict.FAIL else f for f in findings]
    if lost := exam.probing and exam.probing.lost:
        failures = [finding for finding in findings if finding.verdict is Verdict.FAIL]
        law = next((finding.law for finding in findings if finding.verdict is not Verdict.FAIL), None)
        return failures + ([Finding(law, Verdict.ERROR, message=str(lost))] if law else [])
    return findings


def _labelled(findings: list[Finding], learner: Learner) -> list[Finding]:
    is_prediction = learner.kind is Kind.PREDICTION
    return [
        replace(
            f,
            cites=LAWS[f.law][0],
            learner=learner.name,
            part=Part.PREDICTION if is_prediction else f.part or _part(f.law),
        )
        for f in findings
    ]


def _part(law: str) -> Part:
    return Part.TABLE if law in (TABLE, ENDS, COUNT) else Part.POLICY
