"""The functions and methods that look like learners. We call those that the program never calls itself."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from mcspec_check.load.binding import Binder, Unbound, kind_of, parameters, undecorated
from mcspec_check.load.names import is_test
from mcspec_check.load.outline import Function
from mcspec_check.load.program import Program
from mcspec_check.load.stubs import Stub
from mcspec_check.load.usage import uses


@dataclass(frozen=True)
class Candidate:
    name: str  # a function, or Class.method
    node: Function | None
    is_likely: bool  # it seems to keep a table; other code that plays episodes must show that it does
    kinds: dict[str, str] = field(default_factory=dict, compare=False)  # the meanings of its parameters
    is_called: bool = False  # by another that looks like a learner

    @property
    def is_adapter(self) -> bool:
        """Whether it is the role `train` itself."""
        return self.name == "train" and {"env", "episodes", "epsilon"} <= set(self.kinds.values())

    def call(self, namespace: dict[str, Any], binder: Binder) -> Any:
        """Call it, on a new object if it is a method. A generator is run to its end."""
        owner, _, name = self.name.rpartition(".")
        if (owner or name) not in namespace:
            raise Unbound(f"{self.name} is not defined when the program has run")
        found = namespace[owner or name]
        if owner:
            found = getattr(binder.instance(found, "self") if isinstance(found, type) else found, name)
        result = binder.call(found, self.kinds)
        return [None, *result][-1] if inspect.isgenerator(result) else result


def candidates(program: Program, namespace: dict[str, Any], wanted: str) -> list[Candidate]:
    """`train` comes first, and callees come before their callers."""
    outline, found, seen = program.outline, [], set()
    # An inherited method belongs to the last class that has it.
    for name, function, node in [*callables(program, namespace)][::-1]:
        by_name = _kinds(function, uses(node, outline) if node else {}, by_position=name == "train")
        kinds, is_likely = set(by_name.values()), True
        if name in ("train", wanted) and "env" in kinds:
            fits = True
        elif node is None:
            fits = {"env", "episodes"} <= kinds
        else:
            is_likely = outline.learns(node) or {"env", "episodes"} <= kinds and bool(kinds & {"epsilon", "gamma"})
            is_likely &= not is_test(name)
            repeats = "episodes" in kinds or len(outline.reach(node).loops) >= 3
            fits = is_likely and repeats or outline.plays_episodes(node)
        if fits and (wanted or node is None or node not in seen):
            seen.add(node)
            found.append(Candidate(name, node, is_likely, by_name))

    def order(candidate: Candidate) -> tuple[bool, int, int]:
        reached = outline.reach(candidate.node).functions if candidate.node else []
        callees = sum(other.node in reached for other in found)
        return candidate.name != "train", callees, getattr(candidate.node, "lineno", 0)

    callers = [each.node for each in found if each.node and each.is_likely]
    called = [callee for caller in callers for callee in outline.reach(caller).functions if callee is not caller]
    found = [replace(each, is_called=each.node in called) for each in found]
    return sorted((c for c in found if not wanted or wanted in (c.name, *c.name.split("."))), key=order)


def _kinds(function: Any, used_as: dict[str, str], by_position: bool) -> dict[str, str]:
    """By name, then by use. A bare `n` counts episodes if nothing else does, and `train` has its own order."""
    found = [p for p in parameters(function) if p.name != "self"]
    kinds = [kind_of(p) for p in found]
    for at, p in enumerate(found):
        is_number = p.default is p.empty or type(p.default) in (int, float)
        is_vague = kinds[at] in (None, "count", "state", "reward", "action")
        if is_number and is_vague and used_as.get(p.name) not in (None, *kinds):
            kinds[at] = used_as[p.name]
    if "episodes" not in kinds and kinds.count("count") == 1:
        kinds[kinds.index("count")] = "episodes"
    for at, (p, kind) in enumerate(zip(found, ("env", "episodes", "epsilon"), strict=False)):
        if by_position and kinds[at] is None and kind not in kinds and p.default is p.empty and len(found) >= 3:
            kinds[at] = kind if at == 0 or kinds[0] == "env" else None
    return {p.name: kind for p, kind in zip(found, kinds, strict=True) if kind}


def callables(program: Program, namespace: dict[str, Any]) -> Iterator[tuple[str, Any, Function | None]]:
    """The functions of the file itself and its classes' methods, with their syntax where we have it."""
    for name, value in list(namespace.items()):
        if isinstance(value, type):
            if _is_own(program, value):
                for method, function in inspect.getmembers(value, inspect.isfunction):
                    if not method.startswith("__") or method == "__call__":
                        yield f"{name}.{method}", function, _node(program, function)
        elif callable(value) and not isinstance(value, Stub) and (name == "train" or _is_own(program, value)):
            yield name, value, _node(program, value)


def _is_own(program: Program, value: Any) -> bool:
    return not program.path or getattr(undecorated(value), "__module__", None) == "__main__"


def _node(program: Program, function: Any) -> ast.FunctionDef | None:
    function = undecorated(getattr(function, "func", function))
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
    nodes = program.outline.functions.get(getattr(function, "__name__", ""), [])
    return min(nodes, key=lambda node: abs(node.lineno - line), default=None)
