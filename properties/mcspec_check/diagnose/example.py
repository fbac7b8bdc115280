"""The smallest input that shows a learner's failure."""

import contextlib
from dataclasses import replace
from typing import Any

from mcspec_check.diagnose.shrinking import shrunk, size
from mcspec_check.diagnose.tables import differences, expected
from mcspec_check.diagnose.working import counterexample, plain
from mcspec_check.judge.exam import Exam
from mcspec_check.load.role import Lost, Raised
from mcspec_check.record.playing import Played, play, settings
from mcspec_check.record.probes import Episode, Probe


def smallest_wrong_table(exam: Exam) -> dict[str, Any] | None:
    spec, hints, found = exam.account
    if spec.discounted and spec.gamma is None and "gamma" not in exam.role.takes:
        # Any γ would fit a tiny run, so hold it to the one that fits best overall.
        model = found.model if found.model and found.model.convention.gamma is not None else None
        spec = replace(spec, gamma=float((model or expected(exam.runs[0], spec, hints)).convention.gamma or 0))

    def wrong(played: Played) -> bool:
        return bool(played.run and differences(played.run, spec, hints, limit=1))

    smallest = next(filter(wrong, sorted(exam.played, key=lambda played: size(played.probe))), None)
    if smallest is None:
        return None

    def fails(probe: Probe) -> Probe | None:
        nonlocal smallest
        with contextlib.suppress(Raised):
            # The table must be right whatever the actions, so a declared ε may give way to one that tries them all.
            played = play(exam.role, exam.spec, probe, epsilon=probe.epsilon)
            if played.actions and wrong(played):
                smallest = played
                return _as_played(played)
        return None

    with contextlib.suppress(Lost):
        shrunk(_as_played(smallest), fails, exam.limits, tries=60 if found.faults else 6)
    assert smallest.run
    cells = differences(smallest.run, spec, hints)
    visited = set(zip(smallest.run.steps.state.tolist(), smallest.run.steps.action.tolist(), strict=True))
    cell = next((cell for cell in cells if (cell.state, cell.action) in visited), cells[0])
    model = expected(smallest.run, spec, hints)
    case = counterexample(smallest.run.steps.episodes(), (cell.state, cell.action), model.convention, cell.observed)
    if model.initial and model.convention.alpha:
        case |= {"expected": f"{cell.expected:.10g}", "working": case["working"].replace("0", f"{model.initial:g}", 1)}
    used = {name: getattr(model.convention, name) for name in ("gamma", "alpha", "horizon")}
    return case | {name: plain(value) for name, value in used.items() if value is not None}


def _as_played(played: Played) -> Probe:
    script = [
        Episode(
            states=episode["states"][: len(taken) + 1],
            rewards=[
                [rewards[a]] * played.probe.actions for rewards, a in zip(episode["rewards"], taken, strict=False)
            ],
            truncated=episode["truncated"],
        )
        for episode, taken in played.episodes[: len(played.probe.script)]
    ]
    return replace(played.probe, script=script)


def smallest_crash(exam: Exam) -> tuple[str, dict[str, Any]]:
    """The exception, and the probe on which it was raised. The actions taken are not known."""
    probe, first = min(exam.raised, key=lambda raised: size(raised[0]))
    message = str(first)

    def fails(smaller: Probe) -> Probe | None:
        nonlocal probe, message
        try:
            play(exam.role, exam.spec, smaller)
        except Raised as error:
            probe, message = smaller, str(error)
            return smaller
        return None

    with contextlib.suppress(Lost):
        shrunk(probe, fails, exam.limits, tries=6)
    return message, settings(exam.role, exam.spec, probe) | {
        "actions": probe.actions,
        "states": [episode["states"][:-1] for episode in probe.script],
        "rewards": [[r[0] if len(set(r)) == 1 else r for r in episode["rewards"]] for episode in probe.script],
    }
