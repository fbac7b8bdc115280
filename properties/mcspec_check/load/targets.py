"""Starting a subject's process: a user's command, or our worker on a Python file or module."""

import glob
import os
import sys
from dataclasses import dataclass
from importlib import import_module

from mcspec_check.errors import InputError
from mcspec_check.load.process import Process

WORKER = "mcspec_check.discovery.worker"
CAN_FORK = sys.platform == "linux"  # Windows has no fork, and macOS's own libraries can crash after one


@dataclass(frozen=True)
class Command:
    """A program in any language that speaks the protocol, as a line for the shell."""

    line: str


def start(subject: str | Command, timeout: float) -> Process:
    """Start a subject's process, which the caller ends by leaving a `with` block."""
    if isinstance(subject, Command):
        return Process(subject.line, timeout, {})
    arguments = (*_located(subject), os.getcwd())
    if CAN_FORK:
        import_module("numpy.random")  # once, for both the worker and its judge
        return Process(lambda: import_module(WORKER).main(*arguments), timeout, python_environment())
    return Process([sys.executable, "-P", "-m", WORKER, *arguments], timeout, python_environment())


def preload() -> None:
    """Import what every worker needs, so that those that are forked from now on have it already."""
    if CAN_FORK:
        import_module("gymnasium")
        import_module(WORKER)


def python_environment() -> dict[str, str]:
    """The variables that our own interpreters get besides the user's."""
    # A pool of BLAS threads takes longer to start than a check takes to run.
    environment = {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "Agg", "PYTHONHASHSEED": "0", "PYTHONOPTIMIZE": ""}
    if entries := os.environ.get("PYTHONPATH"):  # they run in another folder
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, entries.split(os.pathsep)))
    return environment


def expanded(target: str) -> list[str]:
    """The targets that a pattern stands for. No shell expands `*/mc.py:train`, and that of Windows expands nothing."""
    where, name = _split(target)
    found = [] if os.path.exists(where) else sorted(glob.glob(where, recursive=True))
    return [f"{path}:{name}" if name else path for path in found] or [target]


def _split(target: str) -> tuple[str, str]:
    where, colon, name = target.rpartition(":")
    has_name = colon and not os.path.exists(target) and (_is_dotted(name) or name.isdigit())
    return (where, name) if has_name else (target, "")


def _located(target: str) -> tuple[str, str]:
    """An absolute path or a module's name, and the name after the colon."""
    where, name = _split(target)
    is_module = _is_dotted(where) and not where.lower().endswith((".py", ".ipynb"))
    for path in [where, where.replace(".", os.sep) + ".py"][: 1 + is_module]:
        if os.path.isfile(path):
            return os.path.join(os.getcwd(), path), name
    if os.path.isdir(where) and not (is_module and os.path.isfile(os.path.join(where, "__init__.py"))):
        raise InputError(f"it is a folder: name the files in it, as in {os.path.join(where, '*.py')}")
    if not is_module:
        raise InputError("no such file")
    return where, name


def _is_dotted(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))
