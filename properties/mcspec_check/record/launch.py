"""One run of a program: the file from top to bottom, and then perhaps a call of ours."""

import ast
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import gymnasium

from mcspec_check.load import gym_api
from mcspec_check.load.binding import GENERATORS, POLICY_ANSWERS, Binder, Manner, seed_everything
from mcspec_check.load.candidates import Candidate
from mcspec_check.load.gym_api import Adapted, Api
from mcspec_check.load.names import is_display
from mcspec_check.load.program import Program
from mcspec_check.load.stubs import Stub
from mcspec_check.record.probe_env import Likeness, ProbeEnv
from mcspec_check.record.watch.sessions import Session
from mcspec_check.record.watch.trace import Stop, Trace
from mcspec_check.record.watch.values import frozen

MOST_STATES_MET = 500  # of a Gymnasium world, that are kept for probes to show
LONG_STATEMENT, SLOW_STATEMENT = 20_000, 0.1  # events, and seconds
LONGEST_EPISODE = 1000
DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


@dataclass(frozen=True)
class Start:
    """How a run is started."""

    program: Program
    api: Api = Api()  # of the environments that it makes or is handed
    file: Path | None = None  # the sibling that is run in its place
    folder: str = os.curdir  # where it runs, from the program's own folder
    skipped: frozenset[int] = frozenset()  # top-level statements
    upto: int | None = None
    callee: Candidate | None = None
    manner: Manner = Manner()
    world: str | None = None  # the id of the Gymnasium world that the callee is handed

    def variants(self, apis: Sequence[Api] = ()) -> list["Start"]:
        """The ways to call the callee that are worth trying, the likeliest first."""
        assert self.callee
        node, kinds = self.callee.node, set(self.callee.kinds.values())
        apis = apis or gym_api.likeliest_apis([node, *self.program.outline.reach(node).functions] if node else [])
        generators = list(GENERATORS)[: None if "rng" in kinds else 1]
        manners = [Manner(each, answer) for each in generators for answer in POLICY_ANSWERS[: 1 + ("policy" in kinds)]]
        return [replace(self, api=api, manner=manner) for api in apis for manner in manners]


class Ran(NamedTuple):
    """One top-level statement, or our call. Times are places in the trace."""

    start: int = 0
    end: int = 0
    error: BaseException | None = None
    seconds: float = 0.0


@dataclass
class Outcome:
    """What came of a run."""

    trace: Trace
    namespace: dict[str, Any] = field(default_factory=dict)
    statements: dict[int, Ran] = field(default_factory=dict)
    call: Ran = Ran()
    binder: Binder | None = None
    result: Any = None
    error: BaseException | None = None  # of the last thing that was run
    stopped: bool = False  # by us, before it had finished
    worlds: list["Met"] = field(default_factory=list)

    @property
    def errors(self) -> list[BaseException]:
        """Those of its statements."""
        return [ran.error for ran in self.statements.values() if ran.error]

    def worlds_in(self, session: Session) -> list["Met"]:
        return [world for world in self.worlds if any(session.loop.start <= t <= session.end for t in world.times)]

    def statement_at(self, time: int) -> int:
        return max(at for at, ran in self.statements.items() if ran.start <= time)

    def needless(self, start: Start) -> frozenset[int]:
        """The statements that played episodes, and the long ones that only display or set what nothing later reads."""
        statements, outline = start.program.statements(start.file), start.program.outline
        found = {self.statement_at(loop.start) for loop in self.trace.loops if loop.plays or loop.was_cut}
        read: set[str] = set()
        for at, ran in reversed(self.statements.items()):
            node = statements[at].node
            is_long = ran.end - ran.start > LONG_STATEMENT or ran.seconds > SLOW_STATEMENT
            is_idle = self._displays(node) if isinstance(node, ast.Expr) else not _assigned(node) & read
            found |= {at} if is_long and is_idle else set()
            read |= set() if at in found else outline.reach(node).names
        return frozenset(at for at in found if not isinstance(statements[at].node, DEFINITIONS))

    def _displays(self, call: ast.Expr) -> bool:
        called = ast.unparse(getattr(call.value, "func", call.value))
        return isinstance(self.namespace.get(called.partition(".")[0]), Stub) or is_display(called)


def _assigned(statement: ast.stmt) -> set[str]:
    """The names that stand anywhere in the targets of its assignments."""
    targets = [node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store)]
    return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}


class Met(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A real environment, which keeps the observations that it showed and the times at which it was reset."""

    def __init__(self, env: gymnasium.Env[Any, Any], name: str, trace: Trace) -> None:
        super().__init__(env)
        self.name, self.times = name, list[int]()
        self.overrun = 0  # steps of this episode since it was truncated
        self._trace, self._shown, self._final = trace, dict[Any, Any](), list[Any]()

    def reset(self, **options: Any) -> Any:
        self.times.append(len(self._trace.sites))
        self.overrun = 0
        return self._keep(self.env.reset(**options))

    def step(self, action: Any) -> Any:
        observation, _, terminated, truncated, info = answer = self.env.step(action)
        self.overrun = (self.overrun + bool(truncated)) * (not terminated)
        if terminated:
            self._final = [(observation, info)]
        elif not truncated:
            self._keep((observation, info))
        return answer

    def _keep(self, shown: tuple[Any, dict[str, Any]]) -> Any:
        if len(self._shown) < MOST_STATES_MET:
            self._shown.setdefault(frozen(shown[0]), shown)
        return shown

    def likeness(self) -> Likeness | None:
        """For probes to show. None if there is too little of it."""
        met = [*self._shown.values(), *(self._final or list(self._shown.values())[:1])]
        if len(met) < 3 or not isinstance(self.action_space, gymnasium.spaces.Discrete):
            return None
        return Likeness("its own", len(met), int(self.action_space.n), self.name, met, self.env)


def launch(
    start: Start, trace: Trace, seed: int, env: ProbeEnv | None = None, values: Mapping[str, Any] = {}
) -> Outcome:
    """Run it. `env` stands in for its Gymnasium world, and `values` are the settings that our call passes."""
    outcome, program = Outcome(trace), start.program

    def make(id: Any, *arguments: Any, **options: Any) -> Any:
        name = gym_api.registered(id)
        if env and (not isinstance(env.flavour, Likeness) or env.flavour.id == name):
            return Adapted(env, start.api)
        if not name:
            return Stub(f"the Gymnasium world {id}", is_absent=True)
        outcome.worlds.append(Met(gym_api.make(name, *arguments, **options), name, trace))
        return Adapted(outcome.worlds[-1], start.api)

    seed_everything(seed)
    outcome.namespace = program.begin(start.file, trace.hooks())
    if program.path:
        gymnasium.make = make
        os.chdir(start.folder)
    try:
        _run_statements(start, outcome)
        if start.callee:
            world = make(start.world, **_time_limit(start.world)) if start.world else env and Adapted(env, start.api)
            outcome.binder = Binder(outcome.namespace, program, world, {"seed": seed, **values}, start.manner)
            seed_everything(seed + 3)
            outcome.call = Ran(len(trace.sites))
            outcome.call = _attempt(outcome, partial(start.callee.call, outcome.namespace, outcome.binder))
    except Stop:
        outcome.stopped, outcome.error = True, None
        trace.crashes.append(len(trace.sites))
    return outcome


def _time_limit(world: str) -> dict[str, int]:
    """For a world that we chose and that has none, since a wrong learner may never reach its goal."""
    name = gym_api.registered(world)
    return {"max_episode_steps": LONGEST_EPISODE} if name and not gymnasium.spec(name).max_episode_steps else {}


def _run_statements(start: Start, outcome: Outcome) -> None:
    """A statement that fails does not end the run: it may only have plotted. After `exit()`, only definitions count."""
    has_left = False
    for at, statement in enumerate(start.program.statements(start.file)[: start.upto]):
        if at not in start.skipped and (not has_left or isinstance(statement.node, DEFINITIONS)):
            outcome.statements[at] = _attempt(outcome, partial(exec, statement.code, outcome.namespace))
            has_left |= isinstance(outcome.error, SystemExit) and not outcome.error.code


def _attempt(outcome: Outcome, action: Callable[[], Any]) -> Ran:
    events = outcome.trace.sites
    began, clock = len(events), process_time()
    try:
        outcome.result, outcome.error = action(), None
    except (Exception, SystemExit) as error:
        outcome.error = error
        outcome.trace.crashes.append(len(events))
    return Ran(began, len(events), outcome.error, process_time() - clock)
