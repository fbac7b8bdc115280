"""Which roles a program offers, and what stands in the way of the others."""

import ast

from mcspec_check.errors import InputError
from mcspec_check.load.binding import Unbound
from mcspec_check.load.calibration import Calibration
from mcspec_check.load.environment import Flavour, ProbeEnv
from mcspec_check.load.functions import POLICIES
from mcspec_check.load.learners import Learner, callables, candidates
from mcspec_check.load.names import is_another_algorithm, is_policy
from mcspec_check.load.program import Program
from mcspec_check.load.recognition import Recognition
from mcspec_check.load.role import ROLES, Offer, Raised
from mcspec_check.load.trials import Broken, NoTable
from mcspec_check.spec import Spec

ADVICE = """\
If it can take a Gymnasium environment, add an adapter that calls it and returns Q:
    def train(env, episodes, epsilon): ...
If it has a world of its own, record a run of it:
    from mcspec_check import Recorder; recorder = Recorder()
    recorder.step(state, action, reward)   # at each step
    recorder.end()                         # at each episode's end
    recorder.audit(Q, epsilon=epsilon)     # after training"""
RECORDS = "It has a recorder already: run it with python, and it prints its own report."


def discover(program: Program, wanted: str, spec: Spec) -> Offer:
    """`wanted` is the name after the colon of a target. InputError if the program cannot be loaded."""
    namespace = program.load(ProbeEnv.idle(Flavour(), program.env_id), {})
    nodes = {name: node for name, _, node in callables(program)}
    learners = candidates(program, wanted)
    functions = [name for name in ROLES if callable(namespace.get(name))] + [name for name in nodes if "." not in name]
    functions = [name for name in dict.fromkeys(functions) if wanted in ("", name)]
    if wanted and not learners and not functions:
        exists = wanted.partition(".")[0] in namespace
        raise InputError(
            f"`{wanted}` is not a learner that steps an environment" if exists else f"it has no `{wanted}`"
        )
    offer = Offer()
    learner = _add_learner(offer, program, learners, spec)
    others = {name: nodes.get(name) for name in functions if name not in map(str, learners)}
    used = program.outline.reach(learner.node).names if learner and learner.node else set()
    helpers = _add_functions(offer, Recognition(program, spec, used), others, is_wanted=bool(wanted))
    if not offer.problems and "train" not in offer.roles and not (wanted and offer.roles):
        # Right helpers must not pass for a file whose training we never saw.
        parts: dict[str, ast.AST] = {f"`{name}`": node for name, node in nodes.items() if node and name not in helpers}
        parts |= {f"line {statement.node.lineno}": statement.node for statement in program.statements}
        training = ["`train`"] * ("train" in functions)
        training += [part for part, node in parts.items() if _may_train(program, node, helpers)]
        if training:
            advice = RECORDS if "Recorder" in namespace else ADVICE
            offer.problem("inconclusive", f"we could not give the training code at {training[0]} a probe\n{advice}")
        elif not offer.roles:
            offer.problem("inconclusive", f"it has no learner, and no function named {', '.join(ROLES)}\n{ADVICE}")
    return offer


def _may_train(program: Program, node: ast.AST, helpers: set[str]) -> bool:
    """A single loop at top level is likelier to be a try-out of the helpers."""
    own = program.outline.reach(node, without=helpers)
    keeps = own.marks & {"store", "accumulate"}
    acts = "draw" in own.marks or own.names & helpers
    is_function = isinstance(node, ast.FunctionDef) and not is_another_algorithm(node.name)
    if "step" in own.marks:
        return bool(own.loops)
    return bool(acts and keeps) and len(own.loops) >= (1 if is_function and "store" in own.marks else 2)


def _add_learner(offer: Offer, program: Program, learners: list[Learner], spec: Spec) -> Learner | None:
    """Those that only call a learner, or only play, drop out. More than one left is for the user to settle."""

    def is_covered(learner: Learner) -> bool:
        paid = [other for other, calibration in driven.items() if calibration.is_paid]
        return any(
            learner.calls(o, program) or o.calls(learner, program) or o.name == "train" and o.adapts(learner, program)
            for o in paid
        )

    driven: dict[Learner, Calibration] = {}
    failed: dict[Learner, Exception] = {}
    for learner in sorted(learners, key=lambda learner: learner.name != "train"):
        try:
            driven |= {} if is_covered(learner) else {learner: Calibration(program, learner, spec)}
        except (Broken, NoTable, Unbound) as error:
            failed[learner] = error
    failed = {learner: reason for learner, reason in failed.items() if learner.is_likely and not is_covered(learner)}
    driven = {learner: found for learner, found in driven.items() if learner.is_likely or found.is_paid}
    # Of code whose table stays empty, the first part trains and the later ones test.
    chosen = [learner for learner, calibration in driven.items() if calibration.is_paid] or [*driven][:1]
    broken = [learner for learner, reason in failed.items() if isinstance(reason, Broken)]
    rivals = [*chosen, *(learner for learner in broken if not learner.is_script and "train" not in map(str, chosen))]
    if chosen and len(rivals) > 1:
        names = ", ".join(f":{learner.name}" for learner in rivals)
        offer.problem("inconclusive", f"it has several learners; add the name of one to the file's: {names}")
    elif chosen:
        offer.roles["train"] = driven[chosen[0]].role()
        offer.remarks += [f"{learner} was not judged, as we found no Q in it" for learner in failed]
        return chosen[0]
    elif broken and (not program.outline.worlds or broken[0].name == "train"):
        offer.problem("error", f"{broken[0]} failed on a trivial probe: {failed[broken[0]]}")
    elif failed:
        learner = [*broken, *failed][0]
        reason = str(failed[learner]) or "it ran, but we found no Q in what it returns or keeps"
        offer.problem("inconclusive", f"we could not drive {learner}: {reason}\n{ADVICE}")
    return None


def _add_functions(
    offer: Offer, recognition: Recognition, functions: dict[str, ast.FunctionDef | None], is_wanted: bool
) -> set[str]:
    """Gives the names of those that have a role."""
    helpers = set()
    for name, node in functions.items():
        if name == "train":
            continue
        roles = [name] if name in ROLES and name not in POLICIES else POLICIES if is_policy(name) or is_wanted else ()
        errors = []
        for role in sorted(roles, key=lambda role: role != name):
            try:
                if found := recognition.role(name, role, node):
                    offer.roles[f"{role} {name}" if role in offer.roles else role] = found
                    helpers.add(name)
                    break
            except Raised as error:
                errors.append(error)
            if name in ROLES and recognition.is_declared(name):
                break
        if name in ROLES and name not in helpers:
            if errors and ("train" not in offer.roles or recognition.is_declared(name)):
                offer.problem("error", f"{name} failed on a trivial case: {errors[0]}")
            else:
                offer.remarks.append(f"`{name}` was not judged by itself: it is not {name}({', '.join(ROLES[name])})")
    return helpers
