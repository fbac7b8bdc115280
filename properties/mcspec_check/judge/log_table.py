"""Whether a logged run's table is the one that its steps give."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcspec_check.diagnose.tables import Difference, Explanation, differences, expected, explain
from mcspec_check.diagnose.working import counterexample
from mcspec_check.findings import Finding, Verdict
from mcspec_check.record.logged_run import LoggedRun
from mcspec_check.record.logs.labels import likeness, listed
from mcspec_check.replay.pipeline import Model, Replay
from mcspec_check.text import decimal, exact

LAW, CITES = "table-matches-replay", ("16.50", "16.52")
CELLS_SHOWN, CELLS_KEPT = 8, 1000
STEPS_WORKED = 100  # the longest log whose working is shown
# As shares of a usual value of Q: rounding below FINE hides no mistake, and above COARSE it may hide most.
FINE, COARSE = 1e-4, 0.05


@dataclass(frozen=True)
class WrongTable(Finding):
    cells_differing: int = 0
    cells: tuple[dict[str, Any], ...] = ()  # the worst first


def table_finding(run: LoggedRun) -> tuple[Finding, Model | None]:
    """The verdict, and the model that reproduces the table, if there is one."""
    recording, spec = run.recording, run.spec
    model = expected(recording, spec)
    replay = recording.replay(model)
    recording.replays.append(replay)
    due = np.sort(np.abs(replay.q[replay.q != 0]))
    usual = float(due[len(due) * 3 // 4]) if len(due) else 0.0

    if not differences(recording, spec, limit=1):
        why = explain([recording], spec)
    elif doubt := _misspelt(run, replay) or _relabelled(run, replay):
        return Finding(LAW, Verdict.INCONCLUSIVE, CITES, doubt), None
    else:
        recording = replace(recording, slack=recording.slack + run.reward_slack)
        why = _exact_account(run, usual) or explain([recording], spec)
    if not why.right:
        return _failure(run, replay, why), why.model

    gap = float(np.abs(replay.q - recording.q)[replay.taken > 0].max())
    verdict, notes = Verdict.PASS, [why.note]
    if not usual:
        verdict, notes = Verdict.INCONCLUSIVE, ["every return is 0, so almost any learner would leave this table"]
    elif gap > COARSE * usual and np.any(recording.slack):
        verdict, notes = Verdict.INCONCLUSIVE, [f"rounding may explain a gap of {gap:.2g}: write more digits"]
    elif gap > FINE * usual and np.any(recording.slack):
        notes.insert(0, f"the table is right to within {gap:.2g}, which the rounding of its input allows")
    return Finding(LAW, verdict, CITES, "; ".join(filter(None, notes))), why.model


def _exact_account(run: LoggedRun, usual: float) -> Explanation | None:
    """A mistake that fits the rewards as they stand, to many more digits, is a better account than their rounding."""
    if run.reward_slack.max() <= max(FINE * usual, 30 * np.max(run.recording.slack)):
        return None
    why = explain([run.recording], run.spec)
    return why if why.reading and not why.reading.open else None


def _misspelt(run: LoggedRun, replay: Replay) -> str:
    """Two labels that look alike, of which the log or the table has only one."""
    tabled, logged = run.tabled, replay.taken > 0
    for kind, names, axis in (("states", run.states, 1), ("actions", run.actions.names, 0)):
        shared = np.asarray(tabled.any(axis=axis) & logged.any(axis=axis))
        first: dict[str, int] = {}
        for i, name in enumerate([] if shared.all() else names):
            j = first.setdefault(likeness(name), i)
            if j != i and not (shared[i] and shared[j]):
                return f"the table differs, but {names[j]!r} and {name!r} were read as two {kind}: spell them alike"
    return ""


def _strays(run: LoggedRun) -> str:
    """The states that have steps but no row, beside those that have values but no steps."""
    seen, has_row = len(run.log.states), run.tabled.any(axis=1)
    lacking = [run.states[x] for x in np.flatnonzero(~has_row)[:7]]
    extra = [run.states[seen + x] for x in np.flatnonzero(np.nan_to_num(run.recording.q[seen:]).any(axis=1))[:7]]
    return (
        f"only the log has the states {listed(lacking)}, and only the table {listed(extra)}"
        if lacking and extra
        else ""
    )


def _relabelled(run: LoggedRun, replay: Replay) -> str:
    if not (strays := _strays(run)):
        return ""
    recording = run.recording
    due, observed = (np.sort(np.nan_to_num(q), axis=0) for q in (replay.q, recording.q))
    if not np.allclose(due, observed, rtol=0, atol=np.max(recording.slack + replay.tolerance + run.reward_slack)):
        return ""
    return (
        f"the table has the right values under other names: {strays}\n"
        "name the states alike, counting from the same number, and record the state acted in, not the one reached"
    )


def _failure(run: LoggedRun, replay: Replay, why: Explanation) -> Finding:
    def pair(cell: Difference) -> list[str]:
        return [run.states[cell.state], run.actions.names[cell.action]]

    wrong = differences(run.recording, run.spec)
    worst = wrong[0]
    case = {"pair": pair(worst), "expected": exact(worst.expected), "observed": decimal(worst.observed)}
    if run.log.steps <= STEPS_WORKED:
        episodes = [
            [(run.states[x], run.actions.names[a], r) for x, a, r in steps]
            for block in run.log.blocks()
            for steps in block.episodes()
            if any((x, a) == (worst.state, worst.action) for x, a, _ in steps)
        ]
        case = counterexample(episodes, pair(worst), replay.model.convention, worst.observed)

    cells = tuple(
        dict(
            zip(("state", "action"), pair(cell), strict=True),
            expected=exact(cell.expected),
            observed=decimal(cell.observed),
        )
        for cell in wrong[:CELLS_KEPT]
    )
    lines = ["Q({state},{action})  expected {expected}    got {observed}".format(**c) for c in cells[1:CELLS_SHOWN]]
    lines.append(
        f"{len(wrong):,} of {replay.q.size:,} cells differ" + "; --json lists more" * (len(wrong) > CELLS_SHOWN)
    )
    absent = int(((replay.taken > 0) & ~run.tabled).sum())
    lines += [f"{absent:,} of the pairs played are missing from the table, and read as 0"] * bool(absent)
    lines += ["every episode has one step: is each end noted once, after the last step?"] * (
        replay.longest == 1 and not why.model
    )
    lines += [why.note, _strays(run)]
    message = "\n".join(filter(None, lines))
    return WrongTable(
        LAW, Verdict.FAIL, CITES, message, case, why.faults, why.flags, cells_differing=len(wrong), cells=cells
    )
