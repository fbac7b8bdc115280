"""Whether a logged run's actions were ε-greedy. A verdict is withheld where the log leaves its premise in doubt."""

from dataclasses import replace

import numpy as np

from mcspec_check.findings import Finding, Verdict
from mcspec_check.judge.actions import CITES, RATE, SHAPE
from mcspec_check.record.logged_run import LoggedRun
from mcspec_check.replay.pipeline import Model
from mcspec_check.spec import Spec

# What a learner that declared nothing, and left no table, most often follows.
USUAL = [Spec("sutton-barto", visits, gamma) for gamma in (1.0, 0.9) for visits in (None, "every")]
UNSEEN = 1e-7  # the chance allowed that a right learner has an action which it never took


def action_findings(run: LoggedRun, model: Model | None) -> list[Finding]:
    if model is None:
        doubt = "the actions are judged against Q, which is unknown while the table is unexplained"
        return [Finding(law, Verdict.INCONCLUSIVE, CITES, doubt) for law in (SHAPE, RATE)]
    findings = _judged(run, model)
    if _fails(findings) and (doubt := _doubt_of_q(run, named=any(finding.faults for finding in findings))):
        findings = [_withheld(finding, doubt) if finding.verdict is Verdict.FAIL else finding for finding in findings]
    shape, rate = findings
    if _count_in_doubt(run, rate):
        n = len(run.actions.names)
        rate = _withheld(rate, f"a log does not show how many actions there are: if {n} is all, give --actions {n}")
    return [shape, rate]


def _judged(run: LoggedRun, model: Model) -> list[Finding]:
    """A constant α may be applied in either order. Unless the table tells which, the actions must fail under both."""
    findings = _watched(run, model)
    if not _fails(findings) or not (model.convention.alpha or model.faults):
        return findings
    other = replace(model, convention=replace(model.convention, backward=not model.convention.backward))
    if run.table:
        recording = replace(run.recording, slack=run.recording.slack + run.reward_slack)
        if not recording.fits(other, any_start=model.convention.gamma is not None):
            return findings
    return min(findings, _watched(run, other), key=lambda found: (_fails(found), not any(f.faults for f in found)))


def _watched(run: LoggedRun, model: Model) -> list[Finding]:
    findings = run.watch(model).findings()
    if _fails(findings) and run.reward_slack.any():
        return run.watch(model, slack=2 * float(run.reward_slack.max())).findings()
    return findings


def _fails(findings: list[Finding]) -> bool:
    return any(finding.verdict is Verdict.FAIL for finding in findings)


def _withheld(finding: Finding, doubt: str) -> Finding:
    return replace(finding, verdict=Verdict.INCONCLUSIVE, message=f"{doubt}\n{finding.message}".strip(), faults=())


def _doubt_of_q(run: LoggedRun, named: bool) -> str:
    """Why the replayed Q may not be the one that the learner acted on."""
    spec = run.spec
    if run.log.disorder and not (named and run.table):
        return "the actions do not fit, but episodes may be missing or out of order"
    if not named and (pair := _never_offered(run)):
        return f"{pair} is never played and has no value, so that state may offer fewer actions; we cannot judge that"
    declared = spec.gamma is not None if spec.discounted else {"spec", "visits", "alpha"} & _given(run)
    if run.table or declared:
        return ""
    for other in USUAL:
        if not _fails(_judged(run, Model(other.convention(alpha=spec.alpha)))):
            return f"the actions do not fit this convention, but they fit {' '.join(other.flags())}"
    advice = "--gamma" if spec.discounted else "--spec"
    return "" if named else f"the actions do not fit, but the Q behind them is a guess: give --q or {advice}"


def _never_offered(run: LoggedRun) -> str:
    """An action that is missing from one much-visited state, and from its row of the table, but not from all."""
    if not run.table:
        return ""
    taken = run.call.replay.taken
    due = taken.sum(axis=1, keepdims=True) * (run.spec.epsilon or 0.1) / taken.shape[1]
    missing = (taken == 0) & ~run.tabled & (due > 10) & taken.any(axis=0)
    return next((f"({run.states[x]}, {run.actions.names[a]})" for x, a in np.argwhere(missing)), "")


def _given(run: LoggedRun) -> set[str]:
    return {name for name, value in run.fields.items() if value is not None}


def _count_in_doubt(run: LoggedRun, rate: Finding) -> bool:
    """The actions taken need not be all there are, and the rate of exploring depends on their number."""
    n, epsilon = len(run.actions.names), run.spec.epsilon
    if run.spec.actions or run.table and run.table.positional:
        return False
    if rate.verdict is Verdict.FAIL:
        return bool(epsilon and (1 - epsilon / (n + 1)) ** run.log.steps * (n + 1) > UNSEEN)
    return rate.verdict is Verdict.PASS and (n == 1 or not run.table)
