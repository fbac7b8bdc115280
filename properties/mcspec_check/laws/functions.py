"""Judging a function in one of the six roles that are not `train`."""

import traceback
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from mcspec_check.diagnose.working import counterexample, plain
from mcspec_check.findings import Finding, Part, Verdict
from mcspec_check.laws import sampler
from mcspec_check.laws.fitting import fit
from mcspec_check.laws.subject import Inapplicable, Mismatch, RoleSubject, World
from mcspec_check.load.role import Lost, Raised, Role
from mcspec_check.spec import LONGEST_PROBE, VISITS, Spec
from mcspec_check.text import decimal
from mcspec_laws import index

if TYPE_CHECKING:
    from mcspec_check.laws.runner import Failure

# A function under one convention, and what the laws found.
Trial: TypeAlias = tuple[RoleSubject, list[Finding]]

# How many inputs Hypothesis draws for a role's first law, which is its widest, and for each of the others.
DRAWS, FEWER_DRAWS = 30, 10
SETTINGS = {"gamma": (0.5, 1.0, 0.9, 0.99, 0.0, 0.1), "alpha": (0.25, 0.1, 0.02, 0.9, 1.0)}
# What a failure says first. The statement of the law that it broke follows.
COMPLAINTS = {
    "batch_mean": "it does not give the mean of its values",
    "incremental_mean": "its update moves Q by the wrong amount",
    "returns": "its returns are not those that the rewards give",
    "action_probabilities": "its probabilities are not ε-greedy",
    "evaluate": "its table is not the one that the episodes give",
}
# These take time T² and are left out for a very long horizon, where `returns-follow-recurrence` covers every step.
QUADRATIC = ("returns-are-suffix-averages", "returns-are-bounded")
# A failure of these shows the working of the wrong entry.
WORKED = ("table-averages-returns", "short-episodes-are-padded")
# The variables by which a test says where it is. A counterexample gives their values.
PLACES = ("s", "t", "action", "pair")


@dataclass
class Judged:
    findings: list[Finding] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # The ids of the assumptions about its world on which a pass rests.
    assumes: list[str] = field(default_factory=list)
    # What it was held to, as a phrase for the verdict line.
    convention: str = ""


def function_laws() -> list[str]:
    """The ids of all the laws that `judge_function` can run."""
    return [law.id for law in index.laws(index.ROLE_FILES) if law.role != "reference"] + [sampler.ID]


def judge_function(
    role: Role, spec: Spec, seed: int, name: str = "", laws: Collection[str] | None = None, world: World | None = None
) -> Judged:
    """Hold a function to the laws of its role. A function that hangs or dies gets an error.

    `laws` keeps only those ids. `world` is the range of the returns that the code's world can give: a function that
    goes wrong only outside it passes, with the assumption `rewards-in-range`.
    """
    judged = Judged()
    subjects = _conventions(_with_gamma(role, spec, judged.remarks), spec)
    held, findings = _best_findings(subjects, seed, laws)
    if world and world[0] < world[1] and _verdict(findings) is Verdict.FAIL:
        low, high = min(world[0], 0), max(world[1], 0)  # Q starts at 0
        confined = [replace(subject, world=(low, high), calls=[]) for subject in subjects]
        held_inside, inside = _best_findings(confined, seed, laws)
        if _verdict(inside) is Verdict.PASS:
            held, findings, judged.assumes = held_inside, inside, ["rewards-in-range"]
    judged.convention = _name_of_convention(held)
    judged.findings = [replace(finding, part=Part.HELPERS, learner=name or role.name) for finding in findings]
    return judged


def _name_of_convention(subject: RoleSubject) -> str:
    returns = "discounted returns (Sutton and Barto)" if subject.discounts else "mean returns (Zhou's Fig. 16.10)"
    visits = "first-visit" if subject.convention.first_visit else "every-visit"
    return {
        "batch_mean": "a mean",
        "incremental_mean": "an incremental mean" if subject.steps_by_count else "an update with a constant α",
        "returns": returns,
        "evaluate": f"{visits} evaluation with {returns}",
    }.get(subject.role.name, "an ε-greedy policy")


def _verdict(findings: list[Finding]) -> Verdict:
    return Verdict.worst(finding.verdict for finding in findings)


def _conventions(role: Role, spec: Spec) -> list[RoleSubject]:
    """The function under each convention that it may follow. With no spec declared, one that has a γ discounts."""
    specs = [spec]
    if spec.spec is None and _has_gamma(role, spec):
        visits = VISITS[::-1] if role.name == "evaluate" and spec.visits is None else [spec.visits]
        specs = [replace(spec, spec="sutton-barto", visits=each) for each in visits]
    has_order = role.name == "evaluate" and (spec.alpha or "alpha" in role.takes)
    orders = (False, True) if has_order else (False,)
    return [RoleSubject(role=role, spec=each, backward=backward) for each in specs for backward in orders]


def _has_gamma(role: Role, spec: Spec) -> bool:
    return "gamma" in role.takes or "gamma" in role.own or spec.gamma is not None


def _with_gamma(role: Role, spec: Spec, remarks: list[str]) -> Role:
    """Code that is declared to discount, with a γ that we can neither set nor read, is held to the γ that it shows."""
    if role.name not in ("returns", "evaluate") or not spec.discounted or _has_gamma(role, spec):
        return role
    subject = RoleSubject(role=role, spec=spec)
    rewards = [float(t == 1) for t in range(subject.convention.horizon or 2)]
    try:
        if role.name == "returns":
            shown = subject.returns(rewards)[0]
        else:
            Q = subject.evaluate([[(min(t, 1), 0, r) for t, r in enumerate(rewards)]])
            shown = Q.get((0, 0), 0) / (subject.convention.alpha or 1)
    except (Raised, Lost):
        return role  # the laws will meet the same end, and report it
    gamma = float(shown) if 0 < shown <= 1 else 1.0
    remarks.append(f"no γ was declared, so {role.name} is held to {gamma:.6g}")
    return replace(role, own=role.own | {"gamma": gamma})


def _best_findings(subjects: list[RoleSubject], seed: int, wanted: Collection[str] | None) -> Trial:
    """The first convention that it does not fail, or else the one that explains it with the fewest mistakes."""
    failed = []
    for subject in subjects:
        findings = list(_findings(subject, seed, wanted))
        if _verdict(findings) is not Verdict.FAIL:
            return subject, findings
        failed.append((subject, findings))
    return min(failed, key=_how_poorly_explained)


def _how_poorly_explained(trial: Trial) -> tuple[bool, bool, int]:
    failure = next(finding for finding in trial[1] if finding.verdict is Verdict.FAIL)
    return not failure.faults, bool(failure.flags), len(failure.faults)


def _findings(subject: RoleSubject, seed: int, wanted: Collection[str] | None) -> Iterator[Finding]:
    if subject.role.name == "choose_action":
        if wanted is None or sampler.ID in wanted:
            yield sampler.judge_draws(subject, seed)
        return
    from mcspec_check.diagnose.functions import diagnose

    laws = [law for law in index.laws(index.ROLE_FILES) if law.role == subject.role.name]
    laws = [law for law in laws if wanted is None or law.id in wanted]
    is_long = (subject.convention.horizon or 0) > LONGEST_PROBE
    cause, draws = None, DRAWS
    for law in laws:
        if law.id == "argmax-probability" and not subject.knows_epsilon and subject.spec.schedule != "any":
            yield sampler.unknown_epsilon(law.id, law.cites)
        if not law.applies_to(subject) or (is_long and law.id in QUADRATIC):
            continue
        try:
            finding = _judge(law, subject, seed, draws)
        except Lost as lost:
            yield Finding(law.id, Verdict.ERROR, law.cites, str(lost))
            return
        draws = FEWER_DRAWS
        if finding and finding.counterexample and "expected" in finding.counterexample:
            cause = cause or diagnose(subject.role, subject.spec, subject.calls)
            finding = replace(finding, faults=cause.faults, flags=cause.flags)
        if finding:
            yield finding


def _judge(law: index.Law, subject: RoleSubject, seed: int, draws: int) -> Finding | None:
    """Run one law's test on the subject. None if it could answer none of the inputs and did not have to."""
    from mcspec_check.laws.runner import Search

    settings = {name: values for name, values in SETTINGS.items() if subject.varies(name)}
    calls_before = len(subject.calls)
    search = Search(law, partial(_attempt, law, subject), seed, draws, partial(fit, subject), settings, goes_on=True)
    if failure := search.run():
        message = failure.message or f"{COMPLAINTS[law.role]}\n{law.statement}"
        return Finding(law.id, Verdict.FAIL, law.cites, message, failure.counterexample)
    return Finding(law.id, Verdict.PASS, law.cites) if len(subject.calls) > calls_before else None


def _attempt(law: index.Law, subject: RoleSubject, case: dict[str, Any]) -> "Failure | None":
    """Run the body of a law's test on one input, and describe the failure if there is one."""
    from mcspec_check.laws.runner import Failure

    test, subject = law.test.hypothesis.inner_test, subject.given(case)
    try:
        test(subject, **{name: value for name, value in case.items() if name not in SETTINGS})
    except Inapplicable:
        return None
    except Raised as error:
        return Failure(_json(case), str(error))
    except Mismatch as mismatch:
        frames = (frame for frame, _ in traceback.walk_tb(mismatch.__traceback__))
        variables = next(frame.f_locals for frame in frames if frame.f_code is test.__code__)
        shown = case | {name: variables[name] for name in PLACES if name in variables}
        if law.id in WORKED:
            episodes = variables.get("short", case["episodes"])
            convention = replace(subject.convention, horizon=variables.get("horizon"))
            shown |= counterexample(episodes, variables["pair"], convention, mismatch.observed)
        return Failure(_json(shown) | {"expected": mismatch.expected, "observed": decimal(mismatch.observed)})
    return None


def _json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json, value))
    return value if isinstance(value, str) else plain(value)
