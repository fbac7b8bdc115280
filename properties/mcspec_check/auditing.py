"""Judging a recorded run: is its table right, and were its actions ε-greedy?"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcspec_check.diagnose.tables import expected
from mcspec_check.errors import InputError
from mcspec_check.faults import FAULTS
from mcspec_check.findings import Finding, SubjectReport, Verdict
from mcspec_check.judge.log_actions import action_findings
from mcspec_check.judge.log_table import table_finding
from mcspec_check.output import sheet
from mcspec_check.record.logged_run import LoggedRun
from mcspec_check.record.logs.labels import listed
from mcspec_check.record.logs.sources import is_path
from mcspec_check.report import Report
from mcspec_check.text import command_line, inert, operand


def audit(log: Any, q: Any = None, *, write_q: str | os.PathLike[str] | None = None, **spec_fields: Any) -> Report:
    """Judge a log, and the table that its run left.

    `log` is a path, columns named episode, state, action and reward, or a list of episodes of (state, action, reward).
    `q` is a path, columns named state, action and q, or a learner's own table. `write_q` saves the right table as CSV.
    The other keywords are the options of `mcspec audit`, and `actions` may also list the actions' names in order.

    >>> audit([[("x", 0, 1), ("x", 0, 0)]], {"x": [0.25, 0]}).subjects[0].results[0].verdict.value
    'pass'
    """
    if write_q is None:
        return Report([report_on(LoggedRun(log, q, spec_fields))])
    target = Path(write_q)
    if any(is_path(source) and target.resolve() == Path(source).resolve() for source in (log, q)):
        raise InputError(f"--write-q would overwrite {target}, which is being audited")
    with sheet(target, "state", "action", "q") as rows:
        run = LoggedRun(log, q, spec_fields)
        rows.writerows(_right_table(run))
        return Report([report_on(run)])


def report_on(run: LoggedRun) -> SubjectReport:
    log, table = run.log, run.table
    report = SubjectReport(log.title, f"{run.spec}{'' if table else '; no table was given'}", again=_again(run))
    report.bindings["log"] = f"steps: {log.steps:,}, episodes: {log.episodes:,}, states: {len(log.states):,}"
    if table:
        finding, model = table_finding(run)
        report.results.append(finding)
        report.bindings["table"] = f"{table.title}, " * is_path(run.q) + f"values: {len(table.q):,}"
    else:
        model, report.laws_not_run = run.call.replay.model, 1
    report.results += action_findings(run, model)
    if log.doubt:
        report.results = [
            Finding(found.law, Verdict.INCONCLUSIVE, found.cites, log.doubt) if found.verdict is Verdict.FAIL else found
            for found in report.results
        ]

    assumed = "" if run.spec.actions else "; if there are more, give --actions"
    report.bindings["actions"] = listed(run.actions.in_order) + assumed
    report.remarks += [remark for remark in (table and table.note, run.actions.note, log.disorder) if remark]
    if report.verdict is Verdict.PASS and model and (unseen := [f for f in run.watch(model).standing if f in FAULTS]):
        report.remarks.append(f"too few of these steps could have shown {' or '.join(unseen)}")
    unpassed = [result for result in report.results if result.verdict is not Verdict.PASS]
    if not is_path(run.source) and any("--" in result.message + result.flags for result in unpassed):
        report.remarks.append('in Python an option is a keyword: --spec sutton-barto is spec="sutton-barto"')
    return report


def _again(run: LoggedRun) -> str:
    given = {name: value for name, value in run.fields.items() if value is not None}
    if not is_path(run.source) or not (run.q is None or is_path(run.q)):
        words = ["log"] * (not run.live) + ["Q"] * bool(run.table) + [f"{k}={v!r}" for k, v in given.items()]
        return f"{'recorder.' * run.live}audit({', '.join(words)})"
    words = ["mcspec", "audit", operand(str(run.source))]
    words += ["--q", str(run.q)] if run.table else []
    return command_line(words + run.spec.flags())


def _right_table(run: LoggedRun) -> Iterator[tuple[str, str, float]]:
    replay = run.recording.replay(expected(run.recording, run.spec)) if run.table else run.call.replay
    actions = [(run.actions.names.index(name), inert(name)) for name in run.actions.in_order]
    for state, row in zip(map(inert, run.log.states.names), replay.q.tolist(), strict=False):
        yield from ((state, name, row[a]) for a, name in actions)
