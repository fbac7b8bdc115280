"""A program, run one top-level statement at a time, so that its training is never waited for."""

import __future__

import ast
import builtins
import contextlib
import inspect
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import gymnasium

from mcspec_check.errors import InputError
from mcspec_check.load.environment import ProbeEnv, Stop
from mcspec_check.load.imports import Imports
from mcspec_check.load.knobs import HOOK, Knobs
from mcspec_check.load.outline import DEFINITIONS, Outline
from mcspec_check.load.source import read
from mcspec_check.load.stubs import Stub

_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")
_FILMS = ("Monitor", "RecordVideo", "HumanRendering")
_ONLY_BINDS = (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.Try)


@dataclass
class Statement:
    node: ast.stmt
    main: bool  # it stands under `if __name__ == "__main__":`
    code: CodeType | None = None
    trains: bool = False


class Program:
    """Objects that are already loaded. We can read their source, but not run it again."""

    def __init__(self, namespace: dict[str, Any], module: object = None) -> None:
        self.namespace = namespace
        self.outline = Outline()
        self.knobs = Knobs(self.outline)
        self.statements: list[Statement] = []
        self.absent_calls: set[str] = set()
        self.env_id: str | None = None
        self.files: set[str] = set()
        if inspect.ismodule(module):
            with contextlib.suppress(OSError, TypeError, SyntaxError):
                self.outline.add(ast.parse(inspect.getsource(module)))

    def load(self, env: ProbeEnv, settings: dict[str, Any], upto: int | None = None) -> dict[str, Any]:
        return self.namespace

    def describe(self, error: BaseException) -> str:
        """An exception as one line, with the last place in the user's own files that it passed."""
        places = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
        own = [f" at line {line} of {Path(file).name}" for file, line in places if file in self.files]
        what = f"it called sys.exit({error.code!r})" if isinstance(error, SystemExit) else type(error).__name__
        detail = "" if isinstance(error, SystemExit) else str(error)[:300]
        return f"{what}{own[-1] if own else ''}{detail and ': '}{detail}"


class File(Program):
    """Each `load` runs it afresh, with `gym.make` giving our environment and its literals turned to `settings`."""

    def __init__(self, path: Path) -> None:
        super().__init__({})
        self._path = path
        self._imports = Imports(path.parent, self._sibling)
        self.absent_calls = self._imports.absent_calls
        self._builtins = vars(builtins) | {"__import__": self._imports}
        if path.suffix.lower() == ".ipynb":
            self._builtins |= dict.fromkeys(("display", "get_ipython"), Stub("IPython", set()))
        self._read: dict[Path, list[Statement]] = {}
        self.statements = self._statements(path)

    def load(self, env: ProbeEnv, settings: dict[str, Any], upto: int | None = None) -> dict[str, Any]:
        """The program as it stands before statement `upto`; by default, all its definitions."""

        def turn(kind: str, own: Any) -> Any:
            return env.replacing(own) if kind == "env" else settings.get(kind, own)

        self._builtins[HOOK] = turn
        gymnasium.make = lambda *arguments, **options: env
        vars(gymnasium.wrappers).update(dict.fromkeys(_FILMS, lambda env, *arguments, **options: env))
        self._imports.forget()
        module = sys.modules["__subject__"] = ModuleType("__subject__")
        module.__file__ = str(self._path)
        self._run(module, self.statements, upto, strict=not self.namespace)
        self.namespace = vars(module)
        return self.namespace

    def _sibling(self, module: ModuleType) -> None:
        self._run(module, self._statements(Path(module.__file__ or "")), None, strict=False)

    def _statements(self, path: Path) -> list[Statement]:
        if path not in self._read:
            tree = read(path).tree
            self.files.add(str(path))
            self.outline.add(tree)
            for node in ast.walk(tree):
                if isinstance(node, ast.Try):
                    self._imports.guarded.update(_imported(node.body))
                elif isinstance(node, ast.Constant) and isinstance(node.value, str) and not self.env_id:
                    self.env_id = _registered(node.value)
            self._read[path] = list(_top_level(tree.body, main=False))
        return self._read[path]

    def _run(self, module: ModuleType, statements: list[Statement], upto: int | None, strict: bool) -> None:
        """An exception is the program's own only until we have skipped or stood in for something."""
        namespace, trained = vars(module), False
        namespace["__builtins__"] = self._builtins
        for statement in statements[:upto]:
            if not statement.code:  # not before now, since the siblings that it uses have only just been read
                self._compile(statement, module.__file__ or "", statements)
            trained |= statement.trains
            needless = upto is None and (statement.main or trained and not isinstance(statement.node, _ONLY_BINDS))
            if statement.trains or needless or not statement.code:
                continue
            try:
                exec(statement.code, namespace)
            except Stop:
                statement.trains = trained = True
            except (Exception, SystemExit) as error:
                if strict and not (trained or self._imports.starred or self._meets_us(statement, namespace)):
                    raise InputError(self.describe(error)) from None
                strict = False

    def _compile(self, statement: Statement, file: str, statements: list[Statement]) -> None:
        statement.trains = self.outline.trains(statement.node)
        is_lazy = any(isinstance(s.node, ast.ImportFrom) and s.node.names[0].name == "annotations" for s in statements)
        tree = ast.Module([self.knobs.visit(statement.node)], [])
        try:
            statement.code = compile(
                tree, file, "exec", is_lazy * __future__.annotations.compiler_flag, dont_inherit=True, optimize=0
            )
        except SyntaxError as error:
            raise InputError(f"SyntaxError at line {error.lineno} of {Path(file).name}: {error.msg}") from None

    def _meets_us(self, statement: Statement, namespace: dict[str, Any]) -> bool:
        names = self.outline.reach(statement.node).names
        values = [namespace.get(name) for name in names]
        return bool(names & self.outline.worlds) or any(
            isinstance(x, Stub | ProbeEnv) or x is gymnasium for x in values
        )


def _top_level(body: list[ast.stmt], main: bool) -> Iterator[Statement]:
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_GUARDS:
            yield from _top_level(node.body, main=True)
        elif isinstance(node, ast.With) and ".make(" in ast.unparse(made := node.items[0]) and made.optional_vars:
            binding = ast.copy_location(ast.Assign([made.optional_vars], made.context_expr), node)
            yield from _top_level([binding, *node.body], main)
        else:
            yield Statement(node, main)


def _imported(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
            yield from (name.partition(".")[0] for name in names)


def _registered(text: str) -> str | None:
    """Today's id for a Gym id of any version."""
    name, separator, version = text.rpartition("-v")
    if not (separator and version.isdigit()):
        return None
    return max(
        (spec.id for spec in gymnasium.registry.values() if spec.name == name and not spec.namespace), default=None
    )
