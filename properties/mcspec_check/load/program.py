"""A program's files, instrumented once and then run afresh as often as we like."""

import __future__

import ast
import builtins
import contextlib
import inspect
import os
import pickle
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from mcspec_check.errors import InputError
from mcspec_check.findings import SourceLine
from mcspec_check.load import guard
from mcspec_check.load.imports import Imports
from mcspec_check.load.instrument import Instrumenter
from mcspec_check.load.outline import Outline
from mcspec_check.load.sites import Site
from mcspec_check.load.source import Source, read
from mcspec_check.load.stubs import Stub

_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")
LONGEST_MESSAGE = 300
WORLD_FILES = r"\w*(env|environment|world|game|maze|easy21|blackjack)"
MOST_MODULES = 30  # that are read ahead of a run


@dataclass(frozen=True)
class Statement:
    """One statement at a file's top level, or under `if __name__ == "__main__":`."""

    node: ast.stmt  # as it was written
    code: CodeType
    is_main: bool


class Program:
    """Objects that are already loaded. We can read their source, but neither watch them nor run them afresh."""

    def __init__(self, namespace: dict[str, Any], module: object = None) -> None:
        self.namespace = namespace
        self.outline = Outline()
        self.sites: list[Site] = []
        self.sources: dict[str, Source] = {}
        self.path: Path | None = None
        self._nodes: dict[str, dict[object, ast.AST]] = {}
        if inspect.ismodule(module):
            with contextlib.suppress(OSError, TypeError, SyntaxError):
                self.outline.add(ast.parse(inspect.getsource(module)))

    def begin(self, file: Path | None, hooks: dict[str, Any]) -> dict[str, Any]:
        """The namespace in which a new run starts."""
        return self.namespace

    def statements(self, file: Path | None) -> list[Statement]:
        return []

    def worlds_beside(self) -> dict[str, Any]:
        """The names in the modules beside it that are named for a world, for a learner that imports none."""
        return {}

    def line(self, file: str, number: int) -> SourceLine:
        """A line of one of its files, with the file named as it would be from the program's folder."""
        found = self.sources[file].line(number)
        is_beside = not self.path or Path(file).parent == self.path.parent
        return found if is_beside else replace(found, file=os.path.relpath(file, self.path.parent))  # type: ignore[union-attr]

    def where(self, file: str, number: int) -> str:
        """A line in words."""
        at = self.line(file, number)
        return f"line {at.line} of {f'code cell {at.cell}' if at.cell else at.file}"

    def written(self, site: Site, whole_function: bool = False) -> ast.AST:
        """A site's node, or the function that it is in, as it was before it was instrumented."""
        node = site.function if whole_function and site.function else site.node
        if site.file not in self._nodes:
            self._nodes[site.file] = {_place(each): each for each in ast.walk(self.sources[site.file].tree)}
        return self._nodes[site.file].get(_place(node), node)

    @property
    def remarks(self) -> list[str]:
        """On what was left out of the file itself."""
        return self.sources[str(self.path)].remarks if self.path else []

    def places(self, error: BaseException) -> list[tuple[str, int]]:
        """The lines of the program's own files that an exception passed, the innermost last."""
        every = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        return [(file, line) for file, line in every if file in self.sources]

    def describe(self, error: BaseException) -> str:
        """An exception as one line, with the last of those places."""
        where = "".join(f" at {self.where(*place)}" for place in self.places(error)[-1:])
        if isinstance(error, SystemExit):
            return f"it called sys.exit({error.code!r}){where}"
        name, detail = type(error).__name__.replace("Absent", "ModuleNotFoundError"), str(error)[:LONGEST_MESSAGE]
        return f"{name}{where}{detail and ': '}{detail}"


class File(Program):
    """A script or a notebook, with the modules beside it that it imports."""

    def __init__(self, path: Path) -> None:
        super().__init__({})
        self.path = path
        self.imports = Imports(path.parent, self._import)
        self._instrumenter = Instrumenter()
        self.sites = self._instrumenter.sites
        self._statements: dict[Path, list[Statement]] = {}
        self._builtins = vars(builtins) | {"__import__": self.imports}
        self._builtins |= dict.fromkeys(("display", "get_ipython"), Stub("IPython"))
        self.statements(path)

    def begin(self, file: Path | None, hooks: dict[str, Any]) -> dict[str, Any]:
        file = file or self.path
        assert file and self.path
        self._builtins |= hooks
        self.imports.forget()
        self.imports.folders = [file.parent, self.path.parent]
        guard.fresh_folder()
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__ = guard.as_seen(file)
        sys.argv = [module.__file__]
        self.namespace = vars(module)
        self.namespace["__builtins__"] = self._builtins
        return self.namespace

    def statements(self, file: Path | None) -> list[Statement]:
        """Raises InputError if the file is not Python."""
        file = file or self.path
        assert file
        if file not in self._statements:
            source = self.sources[str(file)] = read(file)
            self.outline.add(source.tree)
            tried = [part for node in ast.walk(source.tree) if isinstance(node, ast.Try) for part in node.body]
            self.imports.guarded |= {name.partition(".")[0] for part in tried for name in _imported(part)}
            changed = pickle.loads(pickle.dumps(source.tree))  # a copy, several times as fast as `deepcopy`
            guard.prepare_paths(changed)
            lazy = any(isinstance(s, ast.ImportFrom) and s.names[0].name == "annotations" for s in source.tree.body)
            if file != self.path:  # a file of tests is run by calling them
                plain = [each for each in changed.body if isinstance(each, ast.FunctionDef) and not each.args.args]
                tests = [function.name for function in plain if function.name.startswith("test")]
                calls = [f"if __name__ == '__main__': {name}()" for name in tests if "test" in file.stem]
                for tree in (source.tree, changed):
                    tree.body += ast.parse("\n".join(calls)).body
            flags, found = lazy * __future__.annotations.compiler_flag, []
            rewrite: Callable[[ast.stmt], ast.Module] = self._instrumenter.for_file(changed, str(file))
            for (node, is_main), (copy, _) in zip(_top_level(source.tree.body), _top_level(changed.body), strict=True):
                found.append(Statement(node, compile(rewrite(copy), str(file), "exec", flags, True, 0), is_main))
            self._statements[file] = found
        return self._statements[file]

    def worlds_beside(self) -> dict[str, Any]:
        assert self.path
        found: dict[str, Any] = {}
        for file in sorted(self.path.parent.glob("*.py"))[:MOST_MODULES]:
            if file != self.path and re.fullmatch(WORLD_FILES, file.stem.lower()):
                with contextlib.suppress(InputError):
                    found |= vars(self.imports(file.stem))
        return found

    def reachable(self, file: Path | None) -> list[ast.Module]:
        """The trees of a file, of the program, and of the modules beside them that those import."""
        assert self.path
        waiting, found = [file or self.path, self.path], dict[Path, ast.Module]()
        while waiting and len(found) < MOST_MODULES:
            if (path := waiting.pop()) not in found and path.is_file():
                with contextlib.suppress(InputError):
                    self.statements(path)
                    found[path] = self.sources[str(path)].tree
                    waiting += [path.parent / f"{name.replace('.', '/')}.py" for name in _imported(found[path])]
        return list(found.values())

    def _import(self, module: ModuleType) -> None:
        """Run a sibling, but for any training of its own. A statement that fails does not end the import."""
        path = guard.original(module.__file__ or "")
        vars(module).update(__builtins__=self._builtins, __file__=guard.as_seen(path))
        for statement in self.statements(path):
            with contextlib.suppress(Exception, SystemExit):
                is_definition = isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
                if not statement.is_main and (is_definition or not self.outline.learns(statement.node)):
                    exec(statement.code, vars(module))


def _place(node: ast.AST) -> object:
    return type(node), *(getattr(node, name, 0) for name in ("lineno", "col_offset", "end_col_offset"))


def _imported(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (alias.name for alias in node.names) if isinstance(node, ast.Import) else [node.module or ""]


def _top_level(body: list[ast.stmt], is_main: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_GUARDS:
            yield from _top_level(node.body, is_main=True)
        else:
            yield node, is_main
