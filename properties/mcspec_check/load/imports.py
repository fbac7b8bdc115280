"""The imports of a checked program: `gym` is Gymnasium, siblings are watched with it, and absent modules are stubs."""

import builtins
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from mcspec_check.load.guard import original
from mcspec_check.load.gym_api import ONLY_IN_GYM
from mcspec_check.load.stubs import STOOD_IN_FOR, TQDM, Stub

# These are imported only on first use, since most learners need them for their plots at most.
SLOW = {"pandas", "scipy", "sklearn", "tensorflow", "torch"}
PARENTS_SEARCHED = 3


class Imports(MetaPathFinder, Loader):
    def __init__(self, folder: Path, execute: Callable[[ModuleType], None]) -> None:
        self.guarded: set[str] = set()  # imported under `try`, so the program has its own fallback
        self.absent: set[str] = set()
        self.starred = False  # `from stub import *` left names undefined
        self.folders, self._execute = [folder], execute
        self._installed = list(sys.path)
        self._siblings: set[str] = set()
        self._specs: dict[str, ModuleSpec | None] = {}
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def forget(self) -> None:
        """Siblings are run afresh with the program, since they may hold its state."""
        for name in self._siblings:
            sys.modules.pop(name, None)
        sys.path[:] = self._installed

    def __call__(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """The program's `__import__`. Libraries keep the real one."""
        top = name.partition(".")[0]
        if level and not (globals or {}).get("__package__"):
            level = 0  # a file taken out of its package: its siblings are still beside it
        if not level and (top == "tqdm" or name == "rich.progress" and fromlist == ("track",)):
            return TQDM
        if not level and top in STOOD_IN_FOR:
            return Stub(top)
        if fromlist and (old := ONLY_IN_GYM.get(name)):
            return old
        if name in SLOW and not (level or fromlist or name in sys.modules) and find_spec(name):
            module = ModuleType(name)
            vars(module)["__getattr__"] = lambda attribute: getattr(import_module(name), attribute)
            return module
        real = f"gymnasium{name[3:]}" if top == "gym" and not level else name
        try:
            if not (name or level):
                return self._beside(fromlist)
            module = builtins.__import__(real, globals, locals, fromlist, level)
        except ImportError:
            if top in self.guarded:
                raise
            self.absent.add(name)
            self.starred |= "*" in (fromlist or ())
            return Stub(name, is_absent=True)
        if top == "gym":
            old = {item: ONLY_IN_GYM.get(f"{name}.{item}") for item in fromlist or () if item != "*"}
            found = {item: old[item] or getattr(module, item, Stub(f"{name}.{item}")) for item in old}
            return SimpleNamespace(**found) if found else module
        return module

    def _beside(self, names: Sequence[str]) -> ModuleType:
        package = ModuleType("siblings")
        vars(package).update({name: self(name) for name in names})
        return package

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if path is not None and name.rpartition(".")[0] not in self._siblings:
            return None
        if not self._specs.get(name):
            self._specs[name] = PathFinder.find_spec(name, path) if path else self._find(name)
        if spec := self._specs[name]:
            self._siblings.add(name)
            if spec.origin and spec.origin.endswith(".py"):
                spec.loader = self
        return spec

    def _find(self, name: str) -> ModuleSpec | None:
        """Beside the program, on the paths that it adds, or else in the folders above it."""
        if name in sys.stdlib_module_names or name in self.absent and sys.path == self._installed:
            return None
        added = [str(original(os.path.abspath(entry))) for entry in sys.path if entry not in self._installed]
        spec = PathFinder.find_spec(name, [*map(str, self.folders), *added])
        if spec and spec.origin:
            return spec
        if PathFinder.find_spec(name, self._installed):
            return None
        # Notebooks reach a course's shared code through the working folder's parent.
        above = self.folders[0].parents[:PARENTS_SEARCHED]
        return spec or PathFinder.find_spec(name, list(map(str, above)))

    def exec_module(self, module: ModuleType) -> None:
        self._execute(module)
