"""What each part of a program may do, read from its syntax. Names are matched loosely, across files and classes."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from mcspec_check.load.names import DRAWS, name_of

Function: TypeAlias = ast.FunctionDef
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)
_COMPARES = {"max", "argmax", "amax", "idxmax", "argsort", "sorted", "min", "argmin"}


@dataclass
class Facts:
    names: set[str] = field(default_factory=set)  # of the variables and attributes read
    marks: set[str] = field(default_factory=set)  # of step, reset, draw, compare, store and accumulate
    attributes: set[tuple[str, str]] = field(default_factory=set)  # each `x.y` in the node itself
    loops: list[ast.AST] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)  # reached


class Outline:
    def __init__(self) -> None:
        self.functions: dict[str, list[Function]] = defaultdict(list)  # a class stands for its constructor
        self._own: dict[ast.AST, tuple[Facts, set[str]]] = {}

    def add(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            if isinstance(node, Function):
                self.functions[node.name].append(node)
            elif isinstance(node, ast.ClassDef):
                methods = {item.name: item for item in node.body if isinstance(item, Function)}
                self.functions[node.name] += [methods[name] for name in ("__init__", "__call__") if name in methods]

    def reach(self, node: ast.AST, without: Collection[str] = ()) -> Facts:
        """The facts of a statement or a function, and of all that it may call."""
        total, seen, waiting = Facts(), {*without, "__init__"}, [node]
        while waiting:
            facts, called = self._facts(waiting.pop())
            total.names |= facts.names
            total.marks |= facts.marks
            total.loops += facts.loops
            reached = [f for name in sorted(called - seen) for f in self.functions.get(name, ()) if f is not node]
            seen |= called
            total.functions += reached
            waiting += reached
        return total

    def attributes(self, function: Function) -> set[tuple[str, str]]:
        return self._facts(function)[0].attributes

    def plays_episodes(self, node: ast.AST) -> bool:
        return any({"step", "reset"} <= self.reach(loop).marks for loop in self.reach(node).loops)

    def learns(self, node: ast.AST) -> bool:
        """Whether it looks like training, in a world of any kind."""
        facts = self.reach(node)
        if {"step", "store"} <= facts.marks and facts.loops:
            return True
        return {"draw", "store", "accumulate"} <= facts.marks and len(facts.loops) >= 2

    def _facts(self, root: ast.AST) -> tuple[Facts, set[str]]:
        if root not in self._own:
            facts, called = Facts(), set[str]()
            for node in _walk(root):
                facts.marks.update(_marks(node))
                if isinstance(node, _LOOPS):
                    facts.loops.append(node)
                elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                    facts.names.add(name_of(node))
                    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                        facts.attributes.add((node.value.id, node.attr))
                elif isinstance(node, ast.Call):
                    called.add(name_of(node.func))
                    if name_of(node.func) not in ("partial", "print"):
                        called.update(argument.id for argument in node.args if isinstance(argument, ast.Name))
            self._own[root] = facts, facts.names if isinstance(root, Function) else called
        return self._own[root]


def _walk(root: ast.AST) -> Iterator[ast.AST]:
    """A statement only defines the functions inside it; a function may well call them."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(root, Function) or not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            waiting += ast.iter_child_nodes(node)


def _marks(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        yield "store"
    elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Subscript):
        yield "accumulate"
    elif isinstance(node, ast.Attribute) and node.attr == "reset":
        yield "reset"
    elif isinstance(node, ast.Call):
        name = name_of(node.func)
        if name == "step" and isinstance(node.func, ast.Attribute) and len(node.args) + len(node.keywords) == 1:
            yield "step"
        for mark, names in ("draw", DRAWS), ("compare", _COMPARES), ("accumulate", {"append"}):
            if name in names:
                yield mark
