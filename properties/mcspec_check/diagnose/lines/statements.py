"""What a program's text says of each statement: what it reads, and the tests and loops that it runs under."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from mcspec_check.load.names import name_of

Position: TypeAlias = tuple[int, int]  # a line and a column

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_JUMPS = (ast.Continue, ast.Break, ast.Return)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(eq=False)
class Statement:
    """A simple statement, or the first line of a compound one."""

    file: str
    node: ast.stmt
    scope: str
    guards: list["Statement"]  # the innermost first
    parts: list[ast.AST]  # its own expressions, without the statements within it

    @property
    def is_loop(self) -> bool:
        return isinstance(self.node, ast.For | ast.While)

    @property
    def loop(self) -> "Statement | None":
        """The innermost one that it is in."""
        return next((guard for guard in self.guards if guard.is_loop), None)


def statements(file: str, block: list[ast.stmt], scope: str = "", guards: list[Statement] = []) -> Iterator[Statement]:  # noqa: B006
    """All within a block. An `if` that may leave the block guards the statements after it, as well as its own."""
    for node in block:
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr | ast.arguments)]
        yield (own := Statement(file, node, scope, guards, list(parts)))
        inner = [each for name in _BLOCKS for each in getattr(node, name, [])]
        if isinstance(node, _SCOPES):
            yield from statements(file, inner, f"{scope}.{node.name}".lstrip("."))
            continue
        is_if = isinstance(node, ast.If)
        blocks = (node.body, node.orelse) if isinstance(node, ast.If | ast.For | ast.While) else [inner]
        within = [x for each in blocks for x in statements(file, each, scope, [own] * (is_if or own.is_loop) + guards)]
        yield from within
        jumps = [each for each in within if is_if and isinstance(each.node, _JUMPS) and each.loop is own.loop]
        guards = jumps[-1].guards if jumps else guards


def position(node: ast.AST) -> Position:
    """Where a node starts. The instrumented copy of a tree keeps these."""
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def reads(node: ast.AST, handed_on: Collection[str], as_key: bool = False) -> Iterator[tuple[str, bool]]:
    """The variables that an expression reads, and whether each only picks an item. An attribute is `.name`.

    A call of a function in `handed_on` gives `name()`, and not its arguments: it is the function that reads those.
    """
    if isinstance(node, ast.Call) and name_of(node.func) in handed_on:
        yield f"{name_of(node.func)}()", as_key
        return
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        yield variable(node), as_key
    is_lookup = isinstance(node, ast.Call) and name_of(node.func) in ("get", "setdefault")
    keys = [node.slice] if isinstance(node, ast.Subscript) else node.args[:1] if is_lookup else []  # type: ignore[attr-defined]
    for child in ast.iter_child_nodes(node):
        yield from reads(child, handed_on, as_key or child in keys)


def variable(node: ast.AST) -> str:
    """The variable that an expression is, or is an item of.

    >>> [variable(ast.parse(text, mode="eval").body) for text in ("self.Q[s][a]", "returns.get(key)", "1 + x")]
    ['.Q', 'returns', '']
    """
    if isinstance(node, ast.Subscript):
        return variable(node.value)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return variable(node.func.value)
    return "." * isinstance(node, ast.Attribute) + name_of(node)
