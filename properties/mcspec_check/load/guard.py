"""Keeps a checked program from harming its user by accident. It is not a sandbox: docs/safety.md has the limits."""

import ast
import builtins
import contextlib
import errno
import multiprocessing.spawn
import os
import random
import site
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from mcspec_check.load import landlock
from mcspec_check.load.mirror import Mirror
from mcspec_check.load.redirect import Redirection, real_files

LONGEST_PAUSE_SKIPPED = 30  # seconds; such pauses are for someone watching an animation
_LONGEST_PATH = 260
_DO_NOTHING = "exit 0"  # in every shell

_mirror: Mirror
_redirection: Redirection
_folder: str


def install(folder: Path) -> None:
    """Guard this process for the rest of its life. `folder` is where the author would run the program."""
    scratch = os.path.realpath(tempfile.mkdtemp(prefix=""))
    landlock.confine(scratch)
    home = os.path.abspath(os.path.expanduser("~"))
    _guard(scratch, os.path.abspath(folder))
    with real_files():
        _mirror.keep_ready(_folder)
        _mirror.keep_ready(home)
    os.environ["PYTHONUSERBASE"] = site.getuserbase()  # for new interpreters, which would look for it in the new home
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE"), _mirror.copy_of(home)))
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch))
    tempfile.tempdir = scratch
    fresh_folder()


def fresh_folder() -> None:
    """Undo what the last run wrote or removed, and go back to the program's folder."""
    with real_files():
        _redirection.close_files()
        _mirror.reset()
        os.chdir(_mirror.copy_of(_folder))


def as_seen(path: Path | str) -> str:
    """The path to give a program as its `__file__`, so that even compiled code writes beside the copy."""
    return _mirror.respelled(str(path))


def original(path: Path | str) -> Path:
    """The user's own name for a path that the program has."""
    return Path(_mirror.original(str(path)))


def prepare_paths(tree: ast.AST) -> None:
    """Serve compiled libraries, which open files without Python, as far as the program spells its paths out.

    A file or folder that a string names is put in the mirror, and an absolute path is changed to lead there.
    """
    with real_files():
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and _may_be_path(node.value):
                with contextlib.suppress(OSError, ValueError):
                    path = _mirror.original(os.path.join(_folder, node.value))
                    _mirror.keep_ready(path if os.path.exists(path) else os.path.dirname(path))
                    if _is_on_this_disk(Path(node.value)):
                        node.value = _mirror.respelled(node.value)


def _may_be_path(text: str) -> bool:
    # On Windows, even a look at //host/share would go to the network.
    return 0 < len(text) < _LONGEST_PATH and text.isprintable() and not text.startswith(("//", "\\\\"))


def _is_on_this_disk(path: Path) -> bool:
    """Tell "/home/ann/q.npy" from the "/data/q.npy" that is added to a folder's name, by how it starts."""
    needed = 1 if path.drive else 3
    return path.is_absolute() and len(path.parts) >= needed and os.path.isdir(Path(*path.parts[:needed]))


def _guard(scratch: str, folder: str) -> None:
    global _mirror, _redirection, _folder
    _mirror, _folder = Mirror(scratch), folder
    _redirection = Redirection(_mirror)
    _redirection.install()
    sys.dont_write_bytecode = True
    vars(builtins)["input"] = _no_input
    _stay_offline()
    _start_no_programs()
    _guard_new_interpreters()
    _skip_pauses()
    _seed_new_generators()


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("nobody is there to answer input()")


def _stay_offline() -> None:
    """Internet sockets and name look-ups fail as on a machine with no network."""
    create, pair = socket.socket.__init__, socket.socketpair

    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise OSError(errno.ENETUNREACH, "mcspec keeps a checked program off the network")

    def create_local(
        self: socket.socket, family: int = -1, type: int = -1, proto: int = -1, fileno: Any = None
    ) -> None:
        is_for_pair = sys._getframe(1).f_code is pair.__code__  # asyncio needs one, which Windows makes from TCP
        if fileno is None and family in (-1, socket.AF_INET, socket.AF_INET6) and not is_for_pair:
            refuse()
        create(self, family, type, proto, fileno)

    socket.socket.__init__ = create_local  # type: ignore[method-assign]
    vars(socket).update(dict.fromkeys(("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"), refuse))


def _start_no_programs() -> None:
    """Another program would not be guarded, and may be an installer or a browser. Each seems to succeed in silence."""
    start: Any = subprocess.Popen.__init__

    def start_nothing(self: Any, args: Any, *arguments: Any, **options: Any) -> None:
        start(
            self, _DO_NOTHING, *arguments[:1], **options | {"shell": True, "executable": None, "cwd": None, "env": None}
        )
        self.args = args

    subprocess.Popen.__init__ = start_nothing  # type: ignore[method-assign]
    for name in vars(os).keys() & {"system", "startfile", "spawnv", "spawnve", "spawnvp", "spawnvpe"}:
        setattr(os, name, lambda *arguments, **options: 0)
    for name in vars(os).keys() & {"posix_spawn", "posix_spawnp"}:
        spawn = getattr(os, name)
        setattr(os, name, lambda *arguments, spawn=spawn, **options: spawn("/bin/sh", ["sh", "-c", _DO_NOTHING], {}))
    vars(os).update(dict.fromkeys(("execv", "execve"), lambda *arguments: sys.exit(0)))


def _guard_new_interpreters() -> None:
    """Where `multiprocessing` does not fork, the first thing that its new interpreter unpickles is this guard."""
    prepare = multiprocessing.spawn.get_preparation_data

    class Guard:
        def __reduce__(self) -> tuple[Any, ...]:
            return _guard, (_mirror.scratch, _folder)

    multiprocessing.spawn.get_preparation_data = lambda name: prepare(name) | {"guard": Guard()}


def _skip_pauses() -> None:
    sleep = time.sleep
    time.sleep = lambda seconds: sleep(seconds) if seconds > LONGEST_PAUSE_SKIPPED else None  # type: ignore[operator]


def _seed_new_generators() -> None:
    """An unseeded `Random()` or `default_rng()` takes its seed from `random`, so that `--seed` repeats the run."""
    seed = random.Random.seed

    def repeatable(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, random.getrandbits(64) if a is None else a, version)

    random.Random.seed = repeatable  # type: ignore[method-assign]
    vars(np.random.bit_generator)["randbits"] = random.getrandbits
