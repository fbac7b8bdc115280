"""Judging a recorded run: is its table right, and were its actions ε-greedy?"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcspec_check.errors import InputError
from mcspec_check.findings import SubjectReport
from mcspec_check.judge.learner import Judgement, judge
from mcspec_check.judge.logged_run import LoggedRun
from mcspec_check.output import sheet
from mcspec_check.record.logs.labels import listed
from mcspec_check.record.logs.sources import is_path
from mcspec_check.replay.model import Model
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
        run = LoggedRun(log, q, spec_fields)
        return Report([report_on(run, judge(run.learner(), run.spec))])
    target = Path(write_q)
    if any(is_path(source) and target.resolve() == Path(source).resolve() for source in (log, q)):
        raise InputError(f"--write-q would overwrite {target}, which is being audited")
    with sheet(target, "state", "action", "q") as rows:
        run = LoggedRun(log, q, spec_fields)
        judgement = judge(run.learner(), run.spec)
        rows.writerows(_right_table(run, judgement.held or run.replay.model))
        return Report([report_on(run, judgement)])


def report_on(run: LoggedRun, judgement: Judgement) -> SubjectReport:
    """The report on a logged run, with what was taken for what."""
    log, table = run.log, run.table
    convention = judgement.algorithm if table else "ε-greedy actions; no table was given"
    report = SubjectReport(log.title, convention, judgement.findings, again=_again(run), laws_not_run=int(not table))
    report.assumes, report.unseen = judgement.assumes, judgement.unseen
    report.bindings["log"] = f"steps: {log.steps:,}, episodes: {log.episodes:,}, states: {len(log.states):,}"
    if table:
        report.bindings["table"] = f"{table.title}, " * is_path(run.q) + f"values: {len(table.q):,}"
    assumed = "" if run.spec.actions else "; if there are more, give --actions"
    report.bindings["actions"] = listed(run.actions.in_order) + assumed
    notes = [table.note if table else "", run.actions.note, log.disorder]
    report.remarks = [note for note in notes if note] + judgement.remarks
    if not is_path(run.source) and any(result.flags or result.advice for result in report.results):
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


def _right_table(run: LoggedRun, model: Model) -> Iterator[tuple[str, str, float]]:
    replay = run.recording.replay(model)
    actions = [(run.actions.names.index(name), inert(name)) for name in run.actions.in_order]
    for state, row in zip(map(inert, run.log.states.names), replay.q.tolist(), strict=False):
        yield from ((state, name, row[a]) for a, name in actions)
