"""Starting a subject's process: a user's command, or our worker on a Python file or module."""

import glob
import os
import sys
from dataclasses import dataclass

from mcspec_check.errors import InputError
from mcspec_check.load.process import Process

# A pool of BLAS threads takes longer to start than a check takes to run.
WORKER = {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "Agg", "PYTHONHASHSEED": "0", "PYTHONOPTIMIZE": ""}


@dataclass(frozen=True)
class Command:
    """A program in any language that speaks the protocol, as a line for the shell."""

    line: str


def start(subject: str | Command, timeout: float) -> Process:
    if isinstance(subject, Command):
        return Process(subject.line, timeout, {})
    environment = dict(WORKER)
    if entries := os.environ.get("PYTHONPATH"):  # the worker runs in another folder
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, entries.split(os.pathsep)))
    words = [sys.executable, "-P", "-m", "mcspec_check.load.worker", *_located(subject), os.getcwd()]
    return Process(words, timeout, environment)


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
