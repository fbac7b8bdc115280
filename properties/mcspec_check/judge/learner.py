"""The one place where a verdict on a learner is made."""

from dataclasses import dataclass, field, replace
from typing import Any

from mcspec.conventions import Convention
from mcspec_check.findings import Finding, Kind, Part, Verdict
from mcspec_check.judge.exam import Exam
from mcspec_check.laws.training import LAWS
from mcspec_check.load.role import BEST_LACKS_ITS_SHARE, MISFIT, Learner, Raised, Role
from mcspec_check.spec import Spec

PASS, UNJUDGED = Finding("", Verdict.PASS), Finding("", Verdict.INCONCLUSIVE, message="no run gave a table to judge")


@dataclass(frozen=True)
class Clue:
    """Where a wrong table shows soonest. The search for the faulty line starts from it."""

    arguments: dict[str, Any] | None  # of the role's call on the smallest failing probe
    run: int | None  # or else, which of the learner's own runs
    episode: int  # from 0: the one after which the pair is wrong
    state: int
    action: int
    convention: Convention


@dataclass
class Judgement:
    """All that was found of one learner. Another algorithm has no findings."""

    findings: list[Finding] = field(default_factory=list)
    kind: Kind = Kind.CONTROL
    algorithm: str = ""
    assumes: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    clue: Clue | None = None


def _unfit(_: object) -> None:
    raise Raised("", MISFIT)


def judge(learner: Learner, spec: Spec, seed: int) -> Judgement:
    """Hold a learner's own runs, and its runs on our probes, to the laws of training."""
    if learner.kind is Kind.OTHER:
        return Judgement(kind=Kind.OTHER, algorithm=learner.resembles)
    role = learner.role or Role("train", _unfit, scripted=False)
    if not spec.spec and ("gamma" in role.takes or any(run.gamma is not None for run in learner.runs)):
        spec = replace(spec, spec="sutton-barto")
    exam = Exam(role, spec, seed, learner.runs)
    if exam.runs and not spec.visits and exam.account[2].faults == ("every-visit",):
        exam.spec = replace(spec, visits="every")
        del exam.account
    laws: dict[str, Any] = {"table-matches-replay": table_matches_replay}
    if learner.kind is Kind.CONTROL:
        laws |= {"actions-favour-the-best": actions_favour_the_best}
        laws |= {"actions-explore-at-epsilon": actions_explore_at_epsilon}
    if role.scripted:
        laws |= {"episodes-end-on-time": episodes_end_on_time, "runs-the-episodes-asked": runs_the_episodes_asked}
    findings = []
    for law, body in laws.items():
        if finding := body(exam):
            part = Part.POLICY if "actions" in law else Part.TABLE if learner.kind is Kind.CONTROL else Part.PREDICTION
            findings.append(replace(finding, law=law, cites=LAWS[law][0], part=part, learner=learner.name))
    if exam.lost and Verdict.worst(f.verdict for f in findings) is not Verdict.FAIL:
        raise exam.lost
    return Judgement(findings, learner.kind, str(exam.spec), remarks=exam.remarks)


def _fail(message: str, fault: str = "", **counterexample: object) -> Finding:
    return Finding("", Verdict.FAIL, (), message, counterexample or None, (fault,) if fault else ())


def _flags(exam: "Exam") -> str:
    """Those of the convention that fits its table, with whatever else it needs to pass under that one."""
    flags = exam.account[2].flags
    if "sutton-barto" in flags and exam.fixed_length and "--horizon" not in flags:
        flags += f" --horizon {exam.fixed_length}"
    return flags


def table_matches_replay(exam: "Exam") -> Finding:
    """The table that a learner gives is the one that its own episodes give when they are replayed."""
    from mcspec_check.diagnose.example import smallest_crash, smallest_wrong_table

    _ = exam.actions  # judging them may add runs, whose tables count too
    if exam.runs and not (found := exam.account[2]).right:
        message = found.note or "its table is not the one that its own episodes give"
        return Finding("", Verdict.FAIL, (), message, smallest_wrong_table(exam), found.faults, _flags(exam))
    if exam.raised:
        message, case = smallest_crash(exam)
        is_listed = any(error.kind == BEST_LACKS_ITS_SHARE for _, error in exam.raised)
        return _fail(message, "probabilities-not-normalised" * is_listed, **case)
    return replace(PASS, message=exam.account[2].note) if exam.runs else UNJUDGED


def actions_favour_the_best(exam: "Exam") -> Finding:
    """A learner prefers the action that was best when its episode began, and explores the others evenly."""
    return exam.actions[0]


def actions_explore_at_epsilon(exam: "Exam") -> Finding:
    """A learner takes each action that was not the best when its episode began with probability ε/n."""
    return exam.actions[1]


def episodes_end_on_time(exam: "Exam") -> Finding:
    """A learner plays each episode to its end or to one fixed cap, and no further. Under `zhou` it may instead run
    a fixed T and look at no flag."""
    is_literal = exam.fixed_length and (exam.spec.spec != "sutton-barto" or exam.spec.horizon)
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
