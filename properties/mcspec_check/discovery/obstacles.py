"""What broke while a program ran, whose fault that is, and what to say of training that could not be judged."""

import ast
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcspec_check.discovery.roll import Roll
from mcspec_check.findings import Kind
from mcspec_check.load.binding import Unbound
from mcspec_check.load.candidates import Candidate, callables
from mcspec_check.load.names import another_algorithm
from mcspec_check.load.program import File, Program
from mcspec_check.load.role import ROLES, Offer
from mcspec_check.load.stubs import Stub
from mcspec_check.record.launch import Outcome, Start
from mcspec_check.record.probe_env import NoSuchAttribute
from mcspec_check.record.stand_in import Undriven

ADVICE = "If it can take a Gymnasium environment, add `def train(env, episodes, epsilon)`, which calls it and returns Q"
MOST_REMARKS = 2  # on statements that failed
FOLDERS_ABOVE = 3


def is_missing_here(error: BaseException, program: Program) -> bool:
    """Whether it comes of something that only the author has: a module, a world, a file, or a hand at the keyboard."""
    if isinstance(error, ImportError | EOFError | OSError | NoSuchAttribute | SystemExit):
        return True
    if isinstance(error, NameError):
        return isinstance(program, File) and program.imports.starred
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    values = [frame.f_locals.get(name) for frame in frames for name in frame.f_code.co_varnames]
    return any(isinstance(value, Stub) and value.is_absent for value in values + _globals_read(frames[-1:]))


def _globals_read(frames: list[Any]) -> list[Any]:
    return [frame.f_globals.get(name) for frame in frames for name in frame.f_code.co_names]


def folder_above(outcome: Outcome, folder: Path) -> str:
    """The way up to a folder that has a file which the program could not find. Empty if there is none."""
    missing = [error.filename for error in outcome.errors if isinstance(error, FileNotFoundError)]
    for steps, parent in enumerate(folder.parents[:FOLDERS_ABOVE], start=1):
        if any(isinstance(name, str) and not Path(name).is_absolute() and (parent / name).exists() for name in missing):
            return "/".join([".."] * steps)
    return ""


def crashes_in_training(roll: Roll, start: Start, outcome: Outcome) -> list[BaseException]:
    """The exceptions that ended training on the program's own world."""
    trace, found = outcome.trace, []
    own = [seen.session for seen, learner in roll.seen if learner.kind is not Kind.OTHER]
    broken_off = {each.end for each in own if each.timeline.events.trace is trace and not each.is_whole}
    left_early = {loop.end for loop in trace.loops if not loop.ran_out and loop.start < loop.end}
    for at, ran in outcome.statements.items():
        if not ran.error or is_missing_here(ran.error, start.program):
            continue
        follows_another = isinstance(ran.error, NameError) and ran.error is not outcome.errors[0]
        node = start.program.statements(start.file)[at].node
        never_learned = not roll.learners and ran.end in left_early and start.program.outline.learns(node)
        found += [ran.error] if not follows_another and (ran.end in broken_off or never_learned) else []
    return found


def explain_undriven(offer: Offer, roll: Roll, candidate: Candidate, why: Unbound | Undriven) -> None:
    """Say why a function that looks like a learner was not judged."""
    program = roll.program
    error = why.run.error if isinstance(why, Undriven) else None
    reason = program.describe(error) if error else str(why) if isinstance(why, Unbound) else "it left no table"
    took_steps = isinstance(why, Undriven) and why.run.env and any(why.run.env.played)
    is_its_own = candidate.name == "train" or isinstance(error, NameError) or took_steps
    if roll.has(Kind.CONTROL):
        offer.remarks.append(f"{candidate.name} was not judged, as we could not call it: {reason}")
    elif error and is_its_own and not is_missing_here(error, program):
        offer.problem("error", f"{candidate.name} failed on a trivial probe: {reason}")
    else:
        offer.problem("inconclusive", f"we could not run {candidate.name}: {reason}\n{ADVICE}")


def explain_no_control(offer: Offer, roll: Roll, outcome: Outcome, helpers: set[str]) -> None:
    """Right helpers, or a right prediction, must not pass for a file whose training we never saw."""
    program, errors = roll.program, outcome.errors
    is_all_other = roll.learners and not roll.has(Kind.PREDICTION)
    if not is_all_other and (training := next(_training_code(roll, outcome.namespace, helpers), "")):
        failed = f"; its run failed: {program.describe(errors[0])}" if errors else ""
        message = f"{training} looks like training, but we found no table whose keys are its states and actions"
        offer.problem("inconclusive", f"{message}{failed}\n{ADVICE}")
    elif errors and not (offer.roles or roll.learners):
        offer.problem("inconclusive" if is_missing_here(errors[0], program) else "error", program.describe(errors[0]))
    elif not (offer.roles or roll.learners):
        offer.problem("inconclusive", f"it has no learner, and no function named {', '.join(ROLES)}\n{ADVICE}")


def remarks_on_errors(program: Program, errors: list[BaseException]) -> list[str]:
    """For the statements that failed outside any learner."""
    failed = [error for error in errors if not isinstance(error, SystemExit) or error.code]
    return [f"code that is not a learner failed: {program.describe(error)}" for error in failed[:MOST_REMARKS]]


def _training_code(roll: Roll, namespace: dict[str, Any], helpers: set[str]) -> Iterator[str]:
    """The parts that act, store and loop, and are in no learner that was found."""
    program = roll.program
    if callable(namespace.get("train")) and not roll.learners:
        yield "`train`"
    known = helpers | {learner.name for learner in roll.learners}
    parts: dict[str, ast.stmt] = {
        f"`{name}`": node
        for name, _, node in callables(program, namespace)
        if node and name not in known and not another_algorithm(name) and (node.name, node.lineno) not in roll.used
    }
    for node in (s.node for s in program.statements(None) if not isinstance(s.node, ast.FunctionDef | ast.ClassDef)):
        parts[program.where(str(program.path), node.lineno)] = node
    loops = [program.sites[seen.session.loop.site].line for seen, _ in roll.seen]
    likely = {name: program.outline.reach(node, without=helpers) for name, node in parts.items()}
    for name in sorted(parts, key=lambda name: -len(likely[name].loops)):
        facts, nodes = likely[name], [parts[name], *likely[name].functions]
        is_known = any(node.lineno <= line <= (node.end_lineno or 0) for node in nodes for line in loops)
        acts = facts.marks & {"draw", "step"} or facts.names & helpers
        keeps = "store" in facts.marks or "accumulate" in facts.marks and not roll.learners
        is_function = isinstance(parts[name], ast.FunctionDef) and "store" in facts.marks and not roll.learners
        if not is_known and acts and keeps and len(facts.loops) >= (1 if is_function else 2):
            yield name
