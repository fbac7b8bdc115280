"""The laws of `train`. They are judged on a learner's recorded runs, which `probing` makes."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from mcspec_check.findings import Finding, Verdict
from mcspec_check.laws.registry import Law, Session, register
from mcspec_check.load.role import LACKS_ITS_SHARE

if TYPE_CHECKING:
    from mcspec_check.judge.exam import Exam

PASS, UNJUDGED = Finding("", Verdict.PASS), Finding("", Verdict.INCONCLUSIVE, message="no run gave a table to judge")
Body = Callable[["Exam"], Finding | None]


def training_law(id: str, *cites: str) -> Callable[[Body], Body]:
    def decorate(body: Body) -> Body:
        def judge(session: Session) -> Finding | None:
            from mcspec_check.judge.exam import Exam

            if "exam" not in session.memo:
                session.memo["exam"] = Exam(session.role, session.spec, session.seed)
            exam: Exam = session.memo["exam"]
            finding = body(exam)
            session.remarks[:] = exam.remarks
            if exam.lost and not (finding and finding.verdict is Verdict.FAIL):
                raise exam.lost
            return finding and replace(finding, law=id, cites=cites)

        register(Law(id, "train", cites, " ".join(inspect.cleandoc(body.__doc__ or "").split()), judge))
        return body

    return decorate


def _fail(message: str, fault: str = "", **counterexample: object) -> Finding:
    return Finding("", Verdict.FAIL, (), message, counterexample or None, (fault,) if fault else ())


def _flags(exam: "Exam") -> str:
    """Those of the convention that fits its table, with whatever else it needs to pass under that one."""
    from mcspec_check.judge.actions import DRIFT

    flags = exam.account[2].flags
    if "sutton-barto" in flags and exam.fixed_length and "--horizon" not in flags:
        flags += f" --horizon {exam.fixed_length}"
    if flags and (exam.spec.schedule == "any" or DRIFT in exam.actions[1].message):
        flags += " --schedule any"
    return flags


@training_law("table-matches-replay", "16.50", "16.52", "fig-16.10")
def table_matches_replay(exam: "Exam") -> Finding:
    """The table that a learner gives is the one that its own episodes give when they are replayed."""
    from mcspec_check.diagnose.example import smallest_crash, smallest_wrong_table

    _ = exam.actions  # judging them may add runs, whose tables count too
    if exam.runs and not (found := exam.account[2]).right:
        message = found.note or "its table is not the one that its own episodes give"
        return Finding("", Verdict.FAIL, (), message, smallest_wrong_table(exam), found.faults, _flags(exam))
    if exam.raised:
        message, case = smallest_crash(exam)
        is_listed = any(LACKS_ITS_SHARE in message for _, message in exam.raised)
        return _fail(message, "probabilities-not-normalised" * is_listed, **case)
    return replace(PASS, message=exam.account[2].note) if exam.runs else UNJUDGED


@training_law("actions-favour-the-best", "16.53", "16.54")
def actions_favour_the_best(exam: "Exam") -> Finding:
    """A learner prefers the action that was best when its episode began, and explores the others evenly."""
    return exam.actions[0]


@training_law("actions-explore-at-epsilon", "16.53", "16.54")
def actions_explore_at_epsilon(exam: "Exam") -> Finding:
    """A learner takes each action that was not the best when its episode began with probability ε/n."""
    return exam.actions[1]


@training_law("episodes-end-on-time", "16.47")
def episodes_end_on_time(exam: "Exam") -> Finding:
    """A learner plays each episode to its end or to one fixed cap, and no further. Under `zhou` it may instead run
    a fixed T and look at no flag."""
    is_literal = exam.fixed_length and (exam.spec.spec == "zhou" or exam.spec.horizon)
    surveys = [] if is_literal else [*exam.overshoots.values()][::-1]
    for played in [*surveys, *exam.played]:
        for episode, taken in played.episodes:
            due = len(episode["rewards"])
            if len(taken) > due or len(taken) < due and not exam.cap:
                flag = "truncated" if episode["truncated"] else "terminated"
                ignores = played in surveys and episode["truncated"]
                message = f"it went on after `{flag}`" if len(taken) > due else f"it gave up before `{flag}`"
                message += "; if T is meant to be 1, give --horizon 1" * (len(taken) == 1 < due)
                steps = {"expected": f"an episode of {due} step{'s' * (due > 1)}", "observed": f"{len(taken)}"}
                return _fail(message, "ignores-truncation" * ignores, **played.settings, **steps)
    exam.remarks += [f"it cuts episodes at {exam.cap} steps"] if exam.cap else []
    exam.remarks += [f"it runs a fixed T = {exam.limits.length}"] if exam.fixed_length and exam.limits.length else []
    if any(played.reseeds for played in exam.played):
        from mcspec_check.faults import FAULTS

        exam.remarks.append(f"reseeds-every-episode: {FAULTS['reseeds-every-episode']}")
    return PASS if any(played.actions for played in exam.played) else UNJUDGED


@training_law("runs-the-episodes-asked", "fig-16.10")
def runs_the_episodes_asked(exam: "Exam") -> Finding | None:
    """A learner that takes a number of episodes runs that many."""
    if "episodes" not in exam.role.takes:
        return None
    for played in exam.played:
        asked, ran = len(played.probe.script), len(played.actions)
        # A learner that is one step short of a horizon of 1 takes none, which is not a matter of counting.
        if ran != asked and (ran or played.settings.get("horizon") != 1):
            more = " or more" * (played.q is None or ran > 2 * asked + 1)
            message = f"it ran too {'many' if ran > asked else 'few'} episodes"
            return _fail(message, "wrong-episode-count", expected=f"{asked} episodes", observed=f"{ran}{more}")
    return PASS if exam.played else UNJUDGED
