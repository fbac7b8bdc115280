"""The imports of a checked program: `gym` is Gymnasium, siblings do not train, and absent modules are stubs."""

import builtins
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from mcspec_check.load.stubs import DISPLAYS, TQDM, Stub

# These are imported only on first use, since most learners need them for their plots at most.
SLOW = {"pandas", "scipy", "sklearn", "tensorflow", "torch"}


class Imports(MetaPathFinder, Loader):
    def __init__(self, folder: Path, execute: Callable[[ModuleType], None]) -> None:
        self.guarded: set[str] = set()  # imported under `try`, so the program has its own fallback
        self.absent_calls: set[str] = set()
        self.starred = False  # `from stub import *` left names undefined
        self._folder, self._execute = folder, execute
        self._installed = list(sys.path)
        self._siblings: set[str] = set()
        self._specs: dict[str, ModuleSpec | None] = {}
        self._absent: set[str] = set()
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def forget(self) -> None:
        """Siblings are run afresh with the program, since they may hold its state."""
        for name in self._siblings:
            sys.modules.pop(name, None)
        sys.path[:] = self._installed
        self.absent_calls.clear()

    def __call__(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """The program's `__import__`. Libraries keep the real one."""
        top = name.partition(".")[0]
        if level and not (globals or {}).get("__package__"):
            level = 0  # a file taken out of its package: its siblings are still beside it
        if not level and top == "tqdm":
            return TQDM
        if not level and top in DISPLAYS:
            return self._stub(top, fromlist, set())
        if name in SLOW and not (level or fromlist or name in sys.modules) and find_spec(name):
            module = ModuleType(name)
            vars(module)["__getattr__"] = lambda attribute: getattr(import_module(name), attribute)
            return module
        real = f"gymnasium{name[3:]}" if top == "gym" and not level else name
        try:
            if name in self._absent:
                raise ModuleNotFoundError(f"No module named {name!r}")
            module = (
                builtins.__import__(real, globals, locals, fromlist, level) if name or level else self._beside(fromlist)
            )
        except ImportError:
            if top in self.guarded:
                raise
            self._absent.add(name)
            return self._stub(name, fromlist, self.absent_calls)
        if top == "gym":
            for missing in {item for item in fromlist or () if not hasattr(module, item)} - {"*"}:
                setattr(module, missing, Stub(f"{name}.{missing}", set()))
        return module

    def _beside(self, names: Sequence[str]) -> ModuleType:
        package = ModuleType("siblings")
        vars(package).update({name: self(name) for name in names})
        return package

    def _stub(self, name: str, fromlist: Sequence[str] | None, calls: set[str]) -> Stub:
        self.starred |= "*" in (fromlist or ())
        stub = Stub(name, calls)
        vars(stub)["__all__"] = ()
        return stub

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if path is not None and name.rpartition(".")[0] not in self._siblings:
            return None
        if name not in self._specs:
            self._specs[name] = PathFinder.find_spec(name, path) if path else self._find(name)
        if spec := self._specs[name]:
            self._siblings.add(name)
            if spec.origin and spec.origin.endswith(".py"):
                spec.loader = self
        return spec

    def _find(self, name: str) -> ModuleSpec | None:
        """The program runs in a scratch folder, so paths that it adds are read from its own folder."""
        if name in sys.stdlib_module_names:
            return None
        added = [str(self._folder / entry) for entry in sys.path if entry not in self._installed]
        spec = PathFinder.find_spec(name, [str(self._folder), *added])
        if spec and spec.origin:
            return spec
        if PathFinder.find_spec(name, self._installed):
            return None
        # Notebooks reach a course's shared code through the working folder's parent.
        return spec or PathFinder.find_spec(name, [str(folder) for folder in self._folder.parents][:2])

    def exec_module(self, module: ModuleType) -> None:
        self._execute(module)
