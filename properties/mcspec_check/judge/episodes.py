"""Whether a learner plays each episode to its end, and as many as it is asked for."""

from contextlib import suppress
from dataclasses import replace

from mcspec_check.faults import FAULTS
from mcspec_check.findings import Finding, Verdict
from mcspec_check.laws.training import COUNT, ENDS
from mcspec_check.load.role import Learner, Lost, Raised
from mcspec_check.record.plans import SMALL, STOPPING
from mcspec_check.record.playing import Played
from mcspec_check.record.probing import Probing


def episode_findings(learner: Learner, probing: Probing | None) -> list[Finding]:
    """The findings of the two laws, where they apply. Their remarks are added to those of `probing`."""
    findings = []
    if learner.runs_past_truncation:
        message = "an episode on its own world never ends, as it steps on after `truncated`"
        findings.append(Finding(ENDS, Verdict.FAIL, message=message, faults=("ignores-truncation",)))
    if probing and probing.role.scripted and probing.played:
        findings = findings or [_ends_on_time(learner, probing)]
        findings += [_runs_the_episodes_asked(probing)] if "episodes" in probing.role.takes else []
    return findings


def runs_a_fixed_length(learner: Learner, probing: Probing) -> bool:
    """Whether it looks at no flag, and may do so: Sutton and Barto's episodes run until their world ends them."""
    is_endless = any(run.ends_episodes is False for run in learner.runs)
    return bool(probing.fixed_length and (probing.spec.spec != "sutton-barto" or probing.spec.horizon or is_endless))


def _ends_on_time(learner: Learner, probing: Probing) -> Finding:
    is_fixed, overshoots = runs_a_fixed_length(learner, probing), probing.overshoots
    for played in ([overshoots[False]] if False in overshoots and not is_fixed else []) + probing.played:
        for episode, taken in played.episodes:
            due = len(episode["rewards"])
            if len(taken) > due or (len(taken) < due and not probing.cap):
                flag = "truncated" if episode["truncated"] else "terminated"
                message = f"it went on after `{flag}`" if len(taken) > due else f"it gave up before `{flag}`"
                steps = {"expected": f"an episode of {due} step{'s' * (due > 1)}", "observed": f"{len(taken)}"}
                advice = "if T is meant to be 1, give --horizon 1" * (len(taken) == 1 < due)
                return Finding(ENDS, Verdict.FAIL, (), message, probing.settings(played.probe) | steps, advice=advice)
    remarks = {
        f"it cuts episodes at {probing.cap} steps": probing.cap,
        f"it runs a fixed T = {probing.limits.length}": is_fixed and probing.limits.length,
        "ignores-truncation: it never reads `truncated`, which matters only in a world with a time limit": (
            True in overshoots and not is_fixed
        ),
        f"reseeds-every-episode: {FAULTS['reseeds-every-episode']}": any(p.reseeds for p in probing.played),
    }
    probing.remarks += [remark for remark, holds in remarks.items() if holds]
    if not any(played.actions for played in probing.played):
        return Finding(ENDS, Verdict.INCONCLUSIVE, message="it played no episode")
    return Finding(ENDS, Verdict.PASS)


def _runs_the_episodes_asked(probing: Probing) -> Finding:
    # A learner that is one step short of a horizon of 1 takes none, which is not a matter of counting.
    counted = [played for played in probing.played if played.actions or played.arguments.get("horizon") != 1]
    many = [played for played in counted if len(played.actions) > len(played.probe.script)]
    few = [played for played in counted if len(played.actions) < len(played.probe.script)]
    if few and not many and _stops_on_rewards(probing, min(few, key=lambda played: len(played.probe.script))):
        probing.remarks.append("it may stop early, on what it has learned")
    elif wrong := many or few:
        asked, ran = len(wrong[0].probe.script), len(wrong[0].actions)
        more = " or more" * (not wrong[0].finished or ran > 2 * asked + 1)
        counts = {"expected": f"{asked} episodes", "observed": f"{ran}{more}"}
        message = f"it ran too {'many' if many else 'few'} episodes"
        return Finding(COUNT, Verdict.FAIL, (), message, counts, ("wrong-episode-count",))
    return Finding(COUNT, Verdict.PASS)


def _stops_on_rewards(probing: Probing, short: Played) -> bool:
    """Whether it runs another number of episodes when it is asked for as many, and paid differently."""
    script = short.probe.script
    for pay in STOPPING:
        plan = replace(SMALL, episodes=len(script), length=max(len(e["rewards"]) for e in script), pay=pay)
        with suppress(Raised, Lost):
            if len(probing.play(probing.draw(plan)).actions) != len(short.actions):
                return True
    return False
