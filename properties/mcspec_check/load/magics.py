"""Turning what only IPython can run into plain Python: magics, shell commands and `await` outside a function."""

import ast
import functools
import inspect
import re
import sys
from collections.abc import Callable
from importlib import import_module, util
from typing import Any

# The magics that run the code that they are given. Any other that is not handled below is left out.
RUN_THEIR_CODE = ("time", "timeit", "prun", "capture")
_MAY_BE_IPYTHON = re.compile(r"^\s*([%!?]|>>>|In \[)|=\s*[%!]|\?\s*$", re.MULTILINE)
_BARE_COMMAND = re.compile(r"^([ \t]*)(?=(pip3?|conda|cd|ls) +[-\w./~])", re.MULTILINE)
_OPTIONS = re.compile(r"(-[nrps] ?\w+\s+|-\w+\s+)*")
_PYLAB = "import numpy, numpy as np, matplotlib.pyplot as plt; from pylab import *; from numpy import *"


def as_calls(text: str) -> str:
    """Write IPython's syntax as calls of `get_ipython()`, as nbconvert does, but with every line in its place."""
    text = _BARE_COMMAND.sub(r"\1%", text)
    if not _MAY_BE_IPYTHON.search(text):
        return text
    ipython = _transformer()
    lines = ipython.ipython_prompt(ipython.classic_prompt([f"{line}\n" for line in text.split("\n")]))
    manager = ipython.TransformerManager()
    for _ in range(ipython.TRANSFORM_LOOP_LIMIT):
        is_changed, new = manager.do_one_token_transform(lines)
        if not is_changed:
            break
        after = 1 + next(at for at, line in enumerate(new) if line != lines[at])
        lines = new[:after] + ["\n"] * (len(lines) - len(new)) + new[after:]  # a continued line has become one
    return "".join(lines)


@functools.cache
def _transformer() -> Any:
    """IPython's transformer, imported without the package's `__init__`, which loads the whole shell."""
    name, package = "IPython.core.inputtransformer2", util.find_spec("IPython")
    if "IPython" in sys.modules or not package:
        return import_module(name)
    sys.modules["IPython"] = util.module_from_spec(package)
    try:
        return import_module(name)
    finally:
        for loaded in [each for each in sys.modules if each.partition(".")[0] == "IPython"]:
            del sys.modules[loaded]


def cell_magic_code(name: str, options: str, body: str) -> str:
    """The plain Python that stands for a cell that starts with `%%name options`."""
    if name in ("writefile", "file") and options:
        mode = "a" if "-a" in options.split() else "w"
        return f"print({body!r}, file=open({_operand(options)!r}, {mode!r}, encoding='utf-8'), flush=True)"
    return body if name in RUN_THEIR_CODE else ""


def _operand(options: str) -> str:
    return _OPTIONS.sub("", options.strip(), count=1).strip("\"'")


class PlainCalls(ast.NodeTransformer):
    """Replaces each statement that calls `get_ipython()` for a magic or a command.

    `parse(code, line)` gives the statements of code that was quoted on that line, and `include(name)` those of a file.
    """

    def __init__(self, parse: Callable[[str, int], list[ast.stmt]], include: Callable[[str], list[ast.stmt]]) -> None:
        self._parse, self._include = parse, include

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        statements = self._statements(node.value)
        return node if statements is None else statements or ast.copy_location(ast.Pass(), node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match self._statements(node.value):
            case None:
                pass
            case [ast.Expr(value)]:
                node.value = value
            case _:
                node.value = ast.copy_location(ast.List([], ast.Load()), node)  # a command's lines of output
        return node

    def _statements(self, node: ast.expr) -> list[ast.stmt] | None:
        """What to run in place of an expression, or None if it is not IPython's."""
        match node:
            case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
                words = [str(each.value) for each in arguments if isinstance(each, ast.Constant)]
            case _:
                return None
        match method, words:
            case "run_cell_magic", [name, options, body]:
                return self._parse(cell_magic_code(name, options, body), node.lineno)
            case "run_line_magic", [name, rest]:
                return self._line_magic(name, rest, node.lineno)
            case "magic", [line]:
                name, _, rest = line.partition(" ")
                return self._line_magic(name, rest, node.lineno)
            case "system" | "getoutput", _:
                return []
        return None

    def _line_magic(self, name: str, rest: str, line: int) -> list[ast.stmt]:
        if name == "run":
            return self._include(_operand(rest))
        code = {"cd": f"__import__('os').chdir({_operand(rest) or '.'!r})", "pylab": _PYLAB}.get(name, "")
        return self._parse(_OPTIONS.sub("", rest, count=1) if name in RUN_THEIR_CODE else code, line)


def without_await(statement: ast.stmt) -> list[ast.stmt]:
    """A statement that awaits becomes the body of a coroutine that asyncio runs. Its names stay global."""
    code = compile(ast.Module([statement], []), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    if not code.co_flags & inspect.CO_COROUTINE:
        return [statement]
    names = ", ".join(
        name for name in ("_awaited", *code.co_names) if name.isidentifier() and name != "__annotations__"
    )
    tree = ast.parse(f"async def _awaited(): global {names}\n__import__('asyncio').run(_awaited())")
    for node in ast.walk(tree):
        ast.copy_location(node, statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.AnnAssign):
            node.simple = 0  # a global name may have an annotation only in the form `(x): int = 1`
    coroutine: Any = tree.body[0]
    coroutine.body.append(statement)
    return tree.body
