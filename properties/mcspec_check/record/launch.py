"""One run of a program: the file from top to bottom, and then perhaps a call of ours."""

import ast
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import gymnasium

from mcspec_check.load import gym_api
from mcspec_check.load.binding import Binder, Manner, seed_everything
from mcspec_check.load.candidates import Candidate
from mcspec_check.load.gym_api import Adapted, Api
from mcspec_check.load.program import Program
from mcspec_check.load.stubs import Stub
from mcspec_check.record.probe_env import Likeness, ProbeEnv
from mcspec_check.record.watch.trace import Stop, Trace
from mcspec_check.record.watch.values import frozen

MOST_STATES_MET = 500  # of a Gymnasium world, that are kept for probes to show
DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


@dataclass(frozen=True)
class Start:
    """How a run is started."""

    program: Program
    api: Api = Api()  # of the environments that it makes or is handed
    file: Path | None = None  # the sibling that is run in its place
    folder: str = os.curdir  # where, from the program's own
    skipped: frozenset[int] = frozenset()  # top-level statements
    upto: int | None = None
    callee: Candidate | None = None
    manner: Manner = Manner()
    world: str | None = None  # the id of the Gymnasium world that the callee is handed


class Ran(NamedTuple):
    """One top-level statement, or our call."""

    start: int  # in the trace
    seconds: float
    error: BaseException | None


@dataclass
class Outcome:
    trace: Trace
    namespace: dict[str, Any] = field(default_factory=dict)
    statements: dict[int, Ran] = field(default_factory=dict)
    binder: Binder | None = None
    result: Any = None
    error: BaseException | None = None  # of the last thing that was run
    stopped: bool = False  # by us, before it had finished
    worlds: list["Met"] = field(default_factory=list)
    lacks_world: bool = False  # it asked for a Gymnasium world that is not installed


class Met(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A real environment, which keeps the observations that it showed."""

    def __init__(self, env: gymnasium.Env[Any, Any], name: str, trace: Trace) -> None:
        super().__init__(env)
        self.name, self.times = name, list[int]()
        self._trace, self._shown, self._final = trace, dict[Any, Any](), list[Any]()

    def reset(self, **options: Any) -> Any:
        self.times.append(len(self._trace.sites))
        return self._keep(self.env.reset(**options))

    def step(self, action: Any) -> Any:
        observation, _, terminated, truncated, info = answer = self.env.step(action)
        if terminated or truncated:
            self._final = [(observation, info)] if terminated or not self._final else self._final
        elif len(self._shown) < MOST_STATES_MET:
            self._keep((observation, info))
        return answer

    def _keep(self, shown: tuple[Any, dict[str, Any]]) -> Any:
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
            outcome.lacks_world = True
            return Stub(f"the Gymnasium world {id}")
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
            world = make(start.world) if start.world else env and Adapted(env, start.api)
            outcome.binder = Binder(outcome.namespace, program.outline, world, {"seed": seed, **values}, start.manner)
            seed_everything(seed + 3)
            _attempt(outcome, -1, lambda: start.callee.call(outcome.namespace, outcome.binder))
    except Stop:
        outcome.stopped, outcome.error = True, None
        trace.crashes.append(len(trace.sites))
    return outcome


def _run_statements(start: Start, outcome: Outcome) -> None:
    """A statement that fails does not end the run: it may only have plotted. After `exit()`, only definitions count."""
    has_left = False
    for at, statement in enumerate(start.program.statements(start.file)[: start.upto]):
        if at not in start.skipped and (not has_left or isinstance(statement.node, DEFINITIONS)):
            _attempt(outcome, at, lambda code=statement.code: exec(code, outcome.namespace))  # type: ignore[misc]
            has_left |= isinstance(outcome.error, SystemExit) and not outcome.error.code


def _attempt(outcome: Outcome, at: int, action: Any) -> None:
    trace, clock = outcome.trace, process_time()
    outcome.statements[at] = Ran(len(trace.sites), 0, None)
    try:
        outcome.result, outcome.error = action(), None
    except (Exception, SystemExit) as error:
        outcome.error = error
        trace.crashes.append(len(trace.sites))
    outcome.statements[at] = Ran(outcome.statements[at].start, process_time() - clock, outcome.error)
