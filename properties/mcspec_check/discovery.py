"""What a Python program offers to be judged: its learners, and its functions in the other roles.

We look in the order of trust: the program's own run, the run of a sibling that imports it, and last a call of ours.
"""

import ast
import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcspec_check.diagnose.lines import Locator
from mcspec_check.diagnose.tables import is_right
from mcspec_check.errors import InputError
from mcspec_check.findings import Kind
from mcspec_check.load import gym_api
from mcspec_check.load.binding import Unbound
from mcspec_check.load.candidates import Candidate, callables, candidates
from mcspec_check.load.drivers import drivers
from mcspec_check.load.names import another_algorithm, meaning
from mcspec_check.load.program import File, Program
from mcspec_check.load.recognition import Recognition, add_functions
from mcspec_check.load.role import ROLES, Learner, Offer
from mcspec_check.load.stubs import Absent
from mcspec_check.record.launch import Outcome, Start, launch
from mcspec_check.record.learners import describe
from mcspec_check.record.probe_env import Flavour, NoSuchAttribute, ProbeEnv
from mcspec_check.record.trials import Undriven, in_its_world, in_our_world, manners, needless
from mcspec_check.record.watch.identify import Sighting, sightings
from mcspec_check.record.watch.streams import Events
from mcspec_check.record.watch.trace import Trace
from mcspec_check.spec import Spec

ADVICE = (
    "If it can take a Gymnasium environment, add `def train(env, episodes, epsilon)`, which calls it and returns Q."
)
MOST_REMARKS = 2  # on statements that failed


def discover(program: Program, wanted: str, spec: Spec, seed: int = 0) -> Offer:
    """`wanted` is the name after the colon of a target. Raises InputError if there is no such name."""
    return _Search(program, wanted, spec, seed).offer


class _Search:
    def __init__(self, program: Program, wanted: str, spec: Spec, seed: int) -> None:
        self.offer = Offer()
        self._program, self._wanted, self._spec, self._seed = program, wanted, spec, seed
        self._seen: list[tuple[Sighting, Learner]] = []
        self._covered: set[tuple[str, int]] = (
            set()
        )  # the functions that have run as part of a learner, by name and line
        start, outcome = self._run_as_written(Start(program))
        self._namespace = outcome.namespace
        self._crashes = self._crashes_in_learners(start, outcome)
        self._loading = replace(start, skipped=needless(start, outcome))
        found = candidates(program, outcome.namespace, wanted)
        if not self._has_control() and not self._crashes and not spec.env:
            self._run_a_driver(
                [
                    c
                    for c in found
                    if c.is_likely and not self._is_covered(c) and c.name != "train" and not another_algorithm(c.name)
                ]
            )
        undriven = {c: why for c in found if not self._is_covered(c) and (why := self._call(c))}
        helpers = self._add_functions(found)
        self._explain(start, outcome, undriven, helpers)

    def _has_control(self) -> bool:
        return any(learner.kind is Kind.CONTROL for learner in self.offer.learners)

    def _run_as_written(self, start: Start) -> tuple[Start, Outcome]:
        """Run a file as its author does. One that breaks is tried from a folder above, and with Gym's other APIs."""
        program = start.program
        if not isinstance(program, File):
            return start, launch(start, Trace([]), self._seed)
        trees = program.reachable(start.file)
        is_for_gym = any(
            name.name.partition(".")[0] == "gym"
            for tree in trees
            for node in ast.walk(tree)
            if isinstance(node, ast.Import)
            for name in node.names
        )
        first = None
        for api in gym_api.likeliest_apis(trees) if is_for_gym else [gym_api.Api()]:
            start = replace(start, api=api)
            outcome = launch(start, Trace(program.sites), self._seed)
            if folder := _folder_above(outcome, (start.file or program.path).parent):  # type: ignore[union-attr]
                start = replace(start, folder=folder)
                outcome = launch(start, Trace(program.sites), self._seed)
            first = first or (start, outcome)
            if self._add_sighted(start, outcome) or not outcome.worlds or not self._crashes_in_learners(start, outcome):
                return start, outcome
        assert first
        return first

    def _add_sighted(self, start: Start, outcome: Outcome) -> bool:
        """Add the learners of a run on their own world. Gives whether there were any."""
        since = outcome.statements[-1].start if start.callee else 0
        found = sightings(Events(outcome.trace), since)
        found = [sighting for sighting in found if self._is_wanted(sighting, start, outcome)]
        for sighting in sorted(found, key=lambda sighting: bool(sighting.doubt)):
            if sighting.doubt and self.offer.learners and meaning(sighting.reading.table.name) not in ("q", "v"):
                continue  # some other tally by state
            learner = describe(self._program, sighting, has_own_world=True)
            twins = [
                known
                for seen, known in self._seen
                if seen.reading.stores == sighting.reading.stores and known.name.partition(",")[0] == learner.name
            ]
            if same := [known for known in twins if _is_alike(known, learner)]:
                same[0].runs += learner.runs * (len(same[0].runs) < 3)
                continue
            learner.name += f", run {len(twins) + 1}" * bool(twins)
            learner.role = None if learner.kind is Kind.OTHER else in_its_world(start, outcome, sighting)
            self._add(sighting, learner)
        return bool(found)

    def _add(self, sighting: Sighting | None, learner: Learner) -> None:
        learner.binding += f"; {learner.role.binding}" if learner.role else ""
        self.offer.learners.append(learner)
        if sighting:
            learner.locate = Locator(self._program, sighting, learner.role)
            self._seen.append((sighting, learner))
            session = sighting.session
            within = session.timeline.events.sites_between(session.loop.start, session.end)
            self._covered |= {(site.function.name, site.function.lineno) for site in within if site.function}

    def _is_wanted(self, sighting: Sighting, start: Start, outcome: Outcome) -> bool:
        """Whether it is the file's own, and has the name that was asked for."""
        program, session = self._program, sighting.session
        own = [
            program.sites[site] for site in (session.loop.site, sighting.reading.play.loop, *sighting.reading.stores)
        ]
        places = [(site.file, site.line) for site in own] + [*session.loop.context]
        if start.callee or not self._wanted:
            is_imported = (
                all(
                    isinstance(s.node, ast.Import | ast.ImportFrom)
                    for s in program.statements(start.file)
                    if (str(start.file or program.path), s.node.lineno) == places[-1]
                )
                and bool(session.loop.context)
                and any(
                    isinstance(s.node, ast.Import | ast.ImportFrom) and s.node.lineno == places[-1][1]
                    for s in program.statements(start.file)
                )
            )
            return bool(start.callee) or any(
                file == str(program.path) for file, _ in places[: 3 if is_imported else None]
            )
        lines = [line for file, line in places if file == str(program.path)]
        if self._wanted.isdigit():
            spans = [(s.node.lineno, s.node.end_lineno or 0) for s in program.statements(None)]
            return any(
                low <= int(self._wanted) <= high and low <= line <= high for low, high in spans for line in lines
            )
        nodes = program.outline.functions.get(self._wanted.rpartition(".")[2], [])
        is_named = any(self._wanted in (site.scope, *site.scope.split(".")) for site in own)
        return (
            is_named
            or "." not in self._wanted
            and any(n.lineno <= line <= (n.end_lineno or 0) for n in nodes for line in lines)
        )

    def _is_covered(self, candidate: Candidate) -> bool:
        """Whether it was seen to learn, or only calls a function that was. An adapter is always called."""
        if not candidate.node:
            return False
        own = (candidate.node.name, candidate.node.lineno)
        loops = {
            (f.name, f.lineno) for seen, _ in self._seen if (f := self._program.sites[seen.session.loop.site].function)
        }
        reached = {(f.name, f.lineno) for f in self._program.outline.reach(candidate.node).functions}
        crashed = any(
            candidate.node.lineno <= line <= (candidate.node.end_lineno or 0)
            for error in self._crashes
            for _, line in self._program.places(error)
        )
        return own in self._covered or crashed or candidate.name != "train" and bool(reached & loops)

    def _run_a_driver(self, uncalled: list[Candidate]) -> None:
        program = self._program
        for file in (
            drivers(program.path, [c.name for c in uncalled])
            if isinstance(program, File) and program.path and not self._wanted.isdigit()
            else []
        ):
            with contextlib.suppress(InputError):
                self._run_as_written(Start(program, file=file))
            if all(map(self._is_covered, uncalled)) or self._has_control() and len(uncalled) < 3:
                return

    def _call(self, candidate: Candidate) -> Exception | None:
        """Call a function that the program does not. Gives what stood in the way, if it was not judged."""
        line = (
            self._program.line(str(self._program.path), candidate.node.lineno).line
            if candidate.node and self._program.path
            else None
        )
        if algorithm := another_algorithm(candidate.name) if candidate.name != self._wanted else "":
            self._add(None, Learner(candidate.name, line, Kind.OTHER, resembles=algorithm))
            return None
        start = replace(self._loading, callee=candidate)
        if self._program.path and self._call_in_its_world(start):
            return None
        try:
            prober, role, run = in_our_world(start, self._spec.actions)
        except (Unbound, Undriven) as why:
            return why
        if prober.sighting:
            if any(
                seen.reading.stores == prober.sighting.reading.stores and known.kind is Kind.OTHER
                for seen, known in self._seen
            ):
                return None
            learner = describe(self._program, prober.sighting, has_own_world=False)
        elif not candidate.is_likely and not (prober.place and prober.place.is_paid):
            return Undriven(run)
        else:
            learner = Learner(
                candidate.name,
                line,
                binding=f"{candidate.name}: Q is {prober.place.where if prober.place else 'unknown'}",
            )
        learner.name, learner.line, learner.role = candidate.name, line, None if learner.kind is Kind.OTHER else role
        self._add(prober.sighting, learner)
        return None

    def _call_in_its_world(self, start: Start) -> bool:
        """On the world of `--env`, or on one that the file has."""
        assert start.callee
        functions = (
            [start.callee.node, *self._program.outline.reach(start.callee.node).functions] if start.callee.node else []
        )
        apis = gym_api.likeliest_apis(functions) if self._spec.env else [start.api]
        for way in (
            replace(start, api=api, manner=manner, world=self._spec.env) for api in apis for manner in manners(start)
        ):
            outcome = launch(way, Trace(self._program.sites), self._seed)
            if not outcome.error and self._add_sighted(way, outcome):
                return True
        return False

    def _add_functions(self, learners: list[Candidate]) -> set[str]:
        """Gives the names of the functions that have a role."""
        program = self._program
        nodes = {name: node for name, _, node in callables(program, self._namespace) if "." not in name}
        nodes = {
            name: nodes.get(name) for name in [*(role for role in ROLES if callable(self._namespace.get(role))), *nodes]
        }
        if self._wanted and not self.offer.learners and not learners and self._wanted not in nodes:
            exists = self._wanted.partition(".")[0] in self._namespace
            raise InputError(
                f"`{self._wanted}` is not a learner that we could find" if exists else f"it has no `{self._wanted}`"
            )
        own = {
            name: node
            for name, node in nodes.items()
            if self._wanted in ("", name) and name not in [c.name for c in learners]
        }
        has_own_world = any(learner.runs for learner in self.offer.learners) and not self._spec.env
        recognition = Recognition(program, self._load, {name for name, _ in self._covered}, has_own_world)
        return add_functions(self.offer, recognition, own, is_wanted=bool(self._wanted))

    def _load(self, actions: int) -> tuple[dict[str, Any], ProbeEnv]:
        env = ProbeEnv(Flavour(actions=actions))
        return launch(self._loading, Trace(self._program.sites, live=set()), self._seed, env).namespace, env

    def _crashes_in_learners(self, start: Start, outcome: Outcome) -> list[BaseException]:
        """The exceptions that training code raised on its own world, while all before it had gone well."""
        program, found = start.program, []
        for at, ran in outcome.statements.items():
            if not ran.error or at < 0 or self._is_ours(ran.error, outcome):
                continue
            is_first = not any(
                other.error for before, other in outcome.statements.items() if before < at
            ) or not isinstance(ran.error, NameError)
            broke_off = any(
                not seen.session.is_whole
                and seen.session.end in outcome.trace.crashes
                and seen.session.timeline.events.trace is outcome.trace
                and ran.start
                <= seen.session.loop.start
                < next((r.start for b, r in outcome.statements.items() if b > at), 1 << 62)
                and learner.kind is not Kind.OTHER
                for seen, learner in self._seen
            )
            node = program.statements(start.file)[at].node
            in_a_loop = any(
                loop.end in outcome.trace.crashes and not loop.ran_out and loop.start >= ran.start
                for loop in outcome.trace.loops
            )
            never_learned = not self.offer.learners and program.outline.learns(node) and in_a_loop
            if is_first and (broke_off or never_learned):
                found.append(ran.error)
        return found

    def _is_ours(self, error: BaseException, outcome: Outcome) -> bool:
        """Whether it comes of something that is missing here: a module, a world, a file, or someone at the keyboard."""
        imports = self._program.imports if isinstance(self._program, File) else None
        is_missing = isinstance(error, Absent | ImportError | EOFError | OSError | NoSuchAttribute | SystemExit)
        return (
            is_missing
            or outcome.lacks_world
            or bool(
                imports
                and imports.absent
                and (imports.starred or not isinstance(error, NameError))
                and _meets_a_stub(error)
            )
        )

    def _explain(self, start: Start, outcome: Outcome, undriven: dict[Candidate, Exception], helpers: set[str]) -> None:
        """Say what broke, and what could not be judged."""
        offer, program = self.offer, self._program
        offer.remarks += [remark for source in list(program.sources.values())[:1] for remark in source.remarks]
        for error in self._crashes:
            offer.problem("error", f"its training crashed on its own world: {program.describe(error)}")
        others = [
            ran.error
            for ran in outcome.statements.values()
            if ran.error and ran.error not in self._crashes and not isinstance(ran.error, SystemExit)
        ]
        is_judged = any(learner.kind is not Kind.OTHER for learner in offer.learners)
        has_adapter = any(learner.name == "train" for learner in offer.learners)
        for candidate, why in undriven.items():
            error = why.run.error if isinstance(why, Undriven) else None
            reason = (
                program.describe(error)
                if error
                else str(why)
                if isinstance(why, Unbound)
                else "it ran, but we found no table that its steps key"
            )
            if not candidate.is_likely or self._is_covered(candidate) or has_adapter:
                continue
            if self._has_control():
                offer.remarks.append(f"{candidate.name} was not judged, as we could not call it: {reason}")
            elif (
                error
                and isinstance(why, Undriven)
                and not self._is_ours(error, why.run.outcome)
                and (
                    candidate.name == "train"
                    or isinstance(error, NameError)
                    or any(map(len, why.run.env.played if why.run.env else []))
                )
            ):
                offer.problem("error", f"{candidate.name} failed on a trivial probe: {reason}")
            else:
                offer.problem("inconclusive", f"we could not run {candidate.name}: {reason}\n{ADVICE}")
        if not offer.problems and not self._has_control() and not (self._wanted and (offer.roles or is_judged)):
            self._explain_nothing_found(outcome, others, helpers, is_judged)
        offer.remarks += [
            f"code that is not a learner failed: {program.describe(error)}"
            for error in others[:MOST_REMARKS]
            if is_judged or offer.roles
        ]

    def _explain_nothing_found(
        self, outcome: Outcome, errors: list[BaseException], helpers: set[str], is_judged: bool
    ) -> None:
        """Right helpers must not pass for a file whose training we never saw."""
        offer, program = self.offer, self._program
        training = next(self._training_code(helpers), "")
        if training and not (offer.learners and not is_judged):
            why = f"; its run failed: {program.describe(errors[0])}" if errors else ""
            offer.problem(
                "inconclusive",
                f"{training} looks like training, but we found no table whose keys are its states and actions{why}\n{ADVICE}",
            )
        elif errors and not offer.roles and not offer.learners:
            offer.problem("inconclusive" if self._is_ours(errors[0], outcome) else "error", program.describe(errors[0]))
        elif not offer.roles and not offer.learners:
            offer.problem("inconclusive", f"it has no learner, and no function named {', '.join(ROLES)}\n{ADVICE}")

    def _training_code(self, helpers: set[str]) -> Iterator[str]:
        """The parts that draw, store and loop, and are no part of a learner that was found."""
        program = self._program
        listed = {learner.name for learner in self.offer.learners}
        loops = [program.sites[seen.session.loop.site] for seen, _ in self._seen]
        parts: dict[str, ast.AST] = {
            f"`{name}`": node
            for name, _, node in callables(program, self._namespace)
            if node
            and name not in helpers | listed
            and not another_algorithm(name)
            and (node.name, node.lineno) not in self._covered
        }
        parts |= {
            f"line {program.line(str(program.path), s.node.lineno).line}": s.node
            for s in program.statements(None)
            if not isinstance(s.node, ast.FunctionDef | ast.ClassDef)
        }
        if callable(self._namespace.get("train")) and not self.offer.learners:
            yield "`train`"
        for name, node in parts.items():
            facts = program.outline.reach(node, without=helpers)
            is_known = any(
                node.lineno <= loop.line <= node.end_lineno
                or loop.function
                and any(f.lineno == loop.function.lineno for f in facts.functions)
                for loop in loops
            )  # type: ignore[attr-defined]
            acts = facts.marks & {"draw", "step"} or facts.names & helpers
            keeps = "store" in facts.marks or "accumulate" in facts.marks and not self.offer.learners
            if (
                not is_known
                and acts
                and keeps
                and len(facts.loops)
                >= (
                    1 if isinstance(node, ast.FunctionDef) and "store" in facts.marks and not self.offer.learners else 2
                )
            ):
                yield name


def _is_alike(one: Learner, other: Learner) -> bool:
    """Whether two runs of the same code need only one verdict."""
    if one.kind is not other.kind or one.kind is Kind.OTHER:
        return one.kind is other.kind
    return bool(one.runs) and is_right(one.runs[0]) == is_right(other.runs[0]) and _visits(one) == _visits(other)


def _visits(learner: Learner) -> bool:
    """Whether it stores once for every step."""
    run = learner.runs[0]
    return run.writes is not None and len(run.writes.value) == run.size


def _meets_a_stub(error: BaseException) -> bool:
    from mcspec_check.load.stubs import Stub

    if isinstance(error, NameError):
        return True
    tb = error.__traceback__
    while tb:
        frame, tb = tb.tb_frame, tb.tb_next
        if frame.f_locals is not frame.f_globals and any(isinstance(value, Stub) for value in frame.f_locals.values()):
            return True
    return "Stub" in str(error)


def _folder_above(outcome: Outcome, folder: Path) -> str:
    """The way up to the folder in which a file that it could not find does exist."""
    for error in (ran.error for ran in outcome.statements.values()):
        if (
            isinstance(error, FileNotFoundError)
            and isinstance(error.filename, str)
            and not Path(error.filename).is_absolute()
        ):
            for steps, parent in enumerate(folder.parents[:3], start=1):
                if (parent / error.filename).exists():
                    return "/".join([".."] * steps)
    return ""
