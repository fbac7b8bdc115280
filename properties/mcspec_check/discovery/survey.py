"""What a Python program offers to be judged: its learners, and its functions in the other roles.

We look in the order of trust: the program's own run, the run of a sibling that imports it, and last a call of ours.
"""

import contextlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

from mcspec_check.diagnose.lines import locate_helper
from mcspec_check.discovery import obstacles
from mcspec_check.discovery.drivers import drivers
from mcspec_check.discovery.roll import Roll
from mcspec_check.errors import InputError
from mcspec_check.findings import Kind
from mcspec_check.load.binding import Unbound
from mcspec_check.load.candidates import Candidate, callables, candidates
from mcspec_check.load.gym_api import apis_of
from mcspec_check.load.names import another_algorithm, is_test
from mcspec_check.load.program import File, Program
from mcspec_check.load.recognition import Recognition, add_functions
from mcspec_check.load.role import ROLES, Learner, Offer
from mcspec_check.record.launch import Outcome, Start, launch
from mcspec_check.record.learners import describe
from mcspec_check.record.probe_env import Flavour, ProbeEnv
from mcspec_check.record.stand_in import Undriven, in_our_world
from mcspec_check.record.watch.trace import Trace
from mcspec_check.spec import Spec

ENDLESS = 20_000  # steps past the truncation of a first episode that we had to cut short
LONGEST_SURVEY = 12.0  # seconds, after which no more functions are called


def discover(program: Program, wanted: str, spec: Spec, seed: int = 0) -> Offer:
    """`wanted` is the name after the colon of a target. Raises InputError if there is no such name."""
    return _Survey(program, wanted, spec, seed).offer()


class _Survey:
    def __init__(self, program: Program, wanted: str, spec: Spec, seed: int) -> None:
        self._program, self._wanted, self._spec, self._seed = program, wanted, spec, seed
        self._roll, self._deadline = Roll(program, wanted), process_time() + LONGEST_SURVEY
        start, self._outcome = self._run_as_written(Start(program))
        self._crashes = obstacles.crashes_in_training(self._roll, start, self._outcome)
        self._loading = replace(start, skipped=self._outcome.needless(start))

    def offer(self) -> Offer:
        program, roll, outcome = self._program, self._roll, self._outcome
        found = candidates(program, outcome.namespace, self._wanted)
        if not (roll.has(Kind.CONTROL) or self._crashes or self._spec.env):
            self._run_drivers(found)
        if not roll.learners and any(world.overrun > ENDLESS for world in outcome.worlds):
            roll.add(Learner("its first episode", runs_past_truncation=True))
        undriven = {each: why for each in found if self._is_open(each) and (why := self._call(each))}
        offer = Offer(learners=roll.learners, remarks=[*program.remarks])
        helpers = self._add_functions(offer, found)
        if program.path:
            offer.roles = {key: replace(role, locate=partial(locate_helper, role)) for key, role in offer.roles.items()}
        for error in self._crashes:
            offer.problem("error", f"its training crashed on its own world: {program.describe(error)}")
        for candidate, why in undriven.items():
            if candidate.is_likely and self._is_open(candidate) and "train" not in [x.name for x in roll.learners]:
                obstacles.explain_undriven(offer, roll, candidate, why)
        if not (offer.problems or roll.has(Kind.CONTROL) or self._wanted and (offer.roles or roll.learners)):
            obstacles.explain_no_control(offer, roll, outcome, helpers)
        if offer.roles or roll.has(Kind.CONTROL, Kind.PREDICTION):
            offer.remarks += obstacles.remarks_on_errors(program, [x for x in outcome.errors if x not in self._crashes])
        return offer

    def _run_as_written(self, start: Start) -> tuple[Start, Outcome]:
        """Run a file as its author does. One that breaks is tried from a folder above, and with Gym's other APIs."""
        program, tried = self._program, []
        if not (isinstance(program, File) and program.path):
            return start, launch(start, Trace([]), self._seed)
        for api in apis_of(program.reachable(start.file)):
            start = replace(start, api=api)
            outcome = launch(start, Trace(program.sites), self._seed)
            if folder := obstacles.folder_above(outcome, (start.file or program.path).parent):
                start = replace(start, folder=folder)
                outcome = launch(start, Trace(program.sites), self._seed)
            has_learned = self._roll.add_run(start, outcome)
            if has_learned or not (outcome.worlds and obstacles.crashes_in_training(self._roll, start, outcome)):
                return start, outcome
            tried.append((start, outcome))
        return tried[0]

    def _is_open(self, candidate: Candidate) -> bool:
        """Whether it is still to be judged: it was seen neither to learn nor to crash."""
        if not candidate.is_likely and self._roll.has(Kind.CONTROL):
            return False  # it only plays, most likely to test what was learned
        lines = range(candidate.node.lineno, (candidate.node.end_lineno or 0) + 1) if candidate.node else ()
        crashed = any(line in lines for error in self._crashes for _, line in self._program.places(error))
        return not (crashed or self._roll.covers(candidate))

    def _run_drivers(self, found: list[Candidate]) -> None:
        """Run the siblings that import the file, until its learners have been seen."""
        ours = [each for each in found if each.is_likely and not another_algorithm(each.name)]
        if not self._program.path or self._wanted.isdigit() or any(each.is_adapter for each in found):
            return
        for file, names in drivers(self._program.path, [each.name for each in ours]):
            is_open = any(self._is_open(each) and each.name in names for each in ours)
            if (is_open or not self._roll.has(Kind.CONTROL)) and process_time() < self._deadline:
                with contextlib.suppress(InputError):
                    self._drive(file)

    def _drive(self, driver: Path) -> None:
        """Run a sibling. If it trains nothing, call the functions of its own that would."""
        start, outcome = self._run_as_written(Start(self._program, file=driver))
        for each in candidates(self._program, outcome.namespace, ""):
            if each.is_likely and not (self._roll.has(Kind.CONTROL) or another_algorithm(each.name)):
                self._call_in_its_world(replace(start, skipped=outcome.needless(start), callee=each))

    def _call(self, candidate: Candidate) -> Unbound | Undriven | None:
        """Call a function that the program does not. Gives what stood in the way, if it was not judged."""
        program, name = self._program, candidate.name
        line = program.line(str(program.path), candidate.node.lineno).line if candidate.node and program.path else None
        if name != self._wanted and (algorithm := another_algorithm(name)):
            self._roll.add(Learner(name, line, Kind.OTHER, resembles=algorithm))
            return None
        start = replace(self._loading, callee=candidate)
        if (program.path or self._spec.env) and self._call_in_its_world(start):
            return None
        try:
            prober, role, run = in_our_world(start, self._spec, self._deadline)
        except (Unbound, Undriven) as why:
            return why
        if prober.sighting:
            if any(known.kind is Kind.OTHER for _, known in self._roll.sharing_code_with(prober.sighting)):
                return None
            learner = describe(program, prober.sighting, has_own_world=False)
        elif (
            candidate.is_likely
            and not candidate.is_called
            or prober.place
            and prober.place.is_paid
            and not is_test(name)
        ):
            learner = Learner(name, binding=f"the table is {prober.place.where if prober.place else 'unknown'}")
        else:
            return Undriven(run)
        role_if_ours = None if learner.kind is Kind.OTHER else role
        self._roll.add(replace(learner, name=name, line=line, role=role_if_ours), prober.sighting)
        return None

    def _call_in_its_world(self, start: Start) -> bool:
        """Call it on the world of `--env`, or on one that the file has. Gives whether it was seen to learn."""
        ways = start.variants() if self._spec.env else start.variants(apis=[start.api])
        for way in (way for way in ways if self._program.path and process_time() < self._deadline):
            way = replace(way, world=self._spec.env)
            outcome = launch(way, Trace(self._program.sites), self._seed)
            if not outcome.error:
                return self._roll.add_run(way, outcome)
        return False

    def _add_functions(self, offer: Offer, learners: list[Candidate]) -> set[str]:
        """Offer the functions that have a role, and give their names."""
        namespace, wanted = self._outcome.namespace, self._wanted
        nodes = {name: node for name, _, node in callables(self._program, namespace) if "." not in name}
        names = dict.fromkeys([*(role for role in ROLES if callable(namespace.get(role))), *nodes])
        if wanted and not (offer.learners or learners or wanted in names):
            exists = wanted.partition(".")[0] in namespace
            if wanted.isdigit():
                raise InputError(f"no statement at line {wanted} trains when the file is run; name a function instead")
            raise InputError(f"`{wanted}` is not a learner that we could find" if exists else f"it has no `{wanted}`")
        taken = {candidate.name for candidate in learners}
        own = {name: nodes.get(name) for name in names if wanted in ("", name) and name not in taken}
        has_own_world = any(learner.runs for learner in offer.learners) and not self._spec.env
        recognition = Recognition(self._program, self._load, {name for name, _ in self._roll.used}, has_own_world)
        return add_functions(offer, recognition, own, is_wanted=bool(wanted))

    def _load(self, actions: int) -> tuple[dict[str, Any], ProbeEnv]:
        """The file's definitions, beside a world with so many actions."""
        env = ProbeEnv(Flavour(actions=actions))
        return launch(self._loading, Trace(self._program.sites, live=set()), self._seed, env).namespace, env
