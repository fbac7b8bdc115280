"""The parts of a program that may be its learner: functions, methods and top-level statements."""

import ast
import contextlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from mcspec_check.load.binding import Binder, Unbound, kind_of, parameters, undecorated
from mcspec_check.load.names import is_another_algorithm, meaning
from mcspec_check.load.outline import DEFINITIONS, Function, name_of
from mcspec_check.load.program import Program
from mcspec_check.load.stubs import Stub
from mcspec_check.load.usage import uses


@dataclass(frozen=True)
class Learner:
    name: str  # what follows the colon in `file.py:name`: a function, Class.method, or the line of a statement
    node: ast.AST | None
    upto: int | None  # the top-level statement that is, or first uses, the learner
    is_likely: bool  # it seems to keep a table; other code that plays episodes must show that it does
    kinds: dict[str, str] = field(default_factory=dict, compare=False)  # of its parameters

    @property
    def is_script(self) -> bool:
        return self.name.isdigit()

    def start(self, program: Program, namespace: dict[str, Any], binder: Binder) -> Any:
        if self.is_script:
            return exec(program.statements[self.upto or 0].code or "", namespace)
        owner, _, name = self.name.rpartition(".")
        if (owner or name) not in namespace:
            raise Unbound(f"{self.name} is not defined where the program first uses it")
        found = namespace[owner or name]
        if owner:
            found = getattr(binder.instance(found, "self") if isinstance(found, type) else found, name)
        result = binder.call(found, self.kinds)
        return [None, *result][-1] if inspect.isgenerator(result) else result

    def finish(self, program: Program, namespace: dict[str, Any]) -> None:
        """A script may divide its sums only after its loop."""
        for statement in takewhile(lambda s: not s.trains, program.statements[(self.upto or 0) + 1 :]):
            if self.is_script and statement.code and _divides_into_q(statement.node):
                with contextlib.suppress(Exception):
                    exec(statement.code, namespace)

    def calls(self, other: "Learner", program: Program) -> bool:
        return self.node is not None and other.node in program.outline.reach(self.node).functions

    def adapts(self, other: "Learner", program: Program) -> bool:
        """Whether the two update their tables with the same code."""
        if not (self.node and other.node):
            return True
        shared = set(program.outline.reach(self.node).functions) & set(program.outline.reach(other.node).functions)
        return any(program.outline.reach(function).marks & {"store", "accumulate"} for function in shared)

    def __str__(self) -> str:
        return f"the statement at line {self.name}" if self.is_script else self.name


def _divides_into_q(statement: ast.stmt) -> bool:
    nodes = [] if isinstance(statement, DEFINITIONS) else list(ast.walk(statement))
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    into_q = any(meaning(re.split(r"\W", ast.unparse(node))[0]) == "q" for node in stored)
    return into_q and any(isinstance(node, ast.Div) or name_of(node) in ("mean", "divide") for node in nodes)


def _kinds(function: Any, used_as: dict[str, str], by_position: bool) -> dict[str, str]:
    """By name, then by use. A bare `n` counts episodes if nothing else does, and `train` has its own order."""
    found = [p for p in parameters(function) if p.name != "self"]
    kinds = [kind_of(p) for p in found]
    for at, p in enumerate(found):
        is_number = p.default is p.empty or type(p.default) in (int, float)
        if is_number and kinds[at] in (None, "count", "state") and used_as.get(p.name) not in (None, *kinds):
            kinds[at] = used_as[p.name]
    if "episodes" not in kinds and kinds.count("count") == 1:
        kinds[kinds.index("count")] = "episodes"
    for at, (p, kind) in enumerate(zip(found, ("env", "episodes", "epsilon"), strict=False)):
        if by_position and kinds[at] is None and kind not in kinds and p.default is p.empty and len(found) >= 3:
            kinds[at] = kind if at == 0 or kinds[0] == "env" else None
    return {p.name: kind for p, kind in zip(found, kinds, strict=True) if kind}


def candidates(program: Program, wanted: str) -> list[Learner]:
    """Callees come before their callers, and functions before statements."""
    found = [*_functions(program, wanted), *_statements(program)]
    if wanted:
        return [c for c in found if wanted in (c.name, *c.name.split("."))]
    others = [c for c in found if is_another_algorithm(c.name) and c.is_likely]
    ours = [c for c in found if not is_another_algorithm(c.name)]
    # What only calls another algorithm is not ours either.
    ours = [c for c in ours if _has_a_loop(c) or any(c.calls(o, program) for o in ours) or not others]
    ours += [] if any(c.is_likely for c in ours) else others
    return sorted(ours, key=lambda c: (c.is_script, sum(c.calls(other, program) for other in found)))


def _has_a_loop(learner: Learner) -> bool:
    return learner.node is None or any(isinstance(node, ast.For | ast.While) for node in ast.walk(learner.node))


def callables(program: Program) -> Iterator[tuple[str, Any, Function | None]]:
    """The program's functions and its classes' methods, with their syntax where we have it."""
    for name, value in list(program.namespace.items()):
        if isinstance(value, type):
            if _is_own(program, value):
                methods = inspect.getmembers(value, inspect.isfunction)
                yield from (
                    (f"{name}.{m}", f, _node(program, f)) for m, f in methods if m[:2] != "__" or m == "__call__"
                )
        elif callable(value) and not isinstance(value, Stub) and (name == "train" or _is_own(program, value)):
            yield name, value, _node(program, value)


def _is_own(program: Program, value: Any) -> bool:
    return not program.files or getattr(undecorated(value), "__name__", None) in program.outline.functions


def _node(program: Program, function: Any) -> Function | None:
    function = undecorated(getattr(function, "func", function))
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
    nodes = program.outline.functions.get(getattr(function, "__name__", ""), [])
    return min(nodes, key=lambda node: abs(node.lineno - line), default=None)


def _functions(program: Program, wanted: str) -> Iterator[Learner]:
    outline, seen = program.outline, set()
    # An inherited method belongs to the last class that has it.
    last_first = [*callables(program)][::-1]
    for name, function, node in sorted(last_first, key=lambda found: found[0] != "train"):
        by_name = _kinds(function, uses(node, outline) if node else {}, by_position=name == "train")
        kinds = set(by_name.values())
        steps = node is None or "step" in outline.reach(node).marks
        is_likely = True
        if name in ("train", wanted) and "env" in kinds:
            fits = True
        elif node is None or {"env", "episodes"} <= kinds and not steps:  # perhaps a learner left unfinished
            fits = {"env", "episodes"} <= kinds and (node is None or bool(kinds & {"epsilon", "gamma"}))
        else:
            fits = steps and (outline.plays_episodes(node) or "episodes" in kinds)
            is_likely = outline.learns(node) or {"env", "episodes", "epsilon"} <= kinds
        if fits and (wanted or node is None or node not in seen):
            seen.add(node)
            users = (
                i for i, s in enumerate(program.statements) if s.trains and node in outline.reach(s.node).functions
            )
            yield Learner(name, node, next(users, None), is_likely, by_name)


def _statements(program: Program) -> Iterator[Learner]:
    for at, statement in enumerate(program.statements):
        if statement.trains and program.outline.plays_episodes(statement.node):
            yield Learner(str(statement.node.lineno), statement.node, at, program.outline.learns(statement.node))
