"""A process of our own that judges one subject after another, so that start-up is paid once and cores are used.

It runs none of a subject's code. It starts each subject's process, on Linux by forking itself with NumPy loaded.
"""

import contextlib
import gc
import itertools
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

from mcspec_check.load import targets
from mcspec_check.load.process import GRACE, MARK, TICK, is_running, kill_all
from mcspec_check.load.role import Cause, Lost

# Python's own 700 is slow for imports and recordings, and each collection makes a fork copy the pages that it visits.
ALLOCATIONS_PER_COLLECTION = 50_000
Result = TypeVar("Result")


class Server:
    """The caller's end."""

    def __init__(self) -> None:
        self._setting = _setting()
        self._scratch = tempfile.mkdtemp(prefix="mcspec-")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid()), self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | targets.python_environment() | {MARK: self._scratch},
            start_new_session=True,  # Ctrl-C is for the caller, who then closes the server
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._root = psutil.Process(self._process.pid)

    @property
    def is_usable(self) -> bool:
        """It is alive, and would import the same modules as a new one."""
        return self._setting == _setting() and self._process.poll() is None

    def call(self, job: Callable[[], Result]) -> Result:
        """Run a job there, with this process's working folder and environment. Raises Lost if the server dies."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            pickle.dump((job, os.getcwd(), dict(os.environ)), requests)
            requests.flush()
            result: Result = pickle.load(replies)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.close()
            raise Lost(f"its own process ended with status {self._process.returncode}", Cause.EXIT) from None
        return result

    def close(self) -> None:
        """End it and all that it started. Any thread may call this."""
        kill_all(self._root, self._scratch)
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        _remove(self._scratch)


def _setting() -> tuple[object, ...]:
    return targets.python_environment(), tempfile.gettempdir()


def _remove(scratch: str) -> None:
    """A process that was just killed may hold its files for a moment."""
    deadline = time.monotonic() + GRACE
    while True:
        shutil.rmtree(scratch, ignore_errors=True)
        if not os.path.exists(scratch) or time.monotonic() > deadline:
            return
        time.sleep(TICK / 10)


def _serve(caller: psutil.Process, scratch: str) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    tempfile.tempdir = scratch
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    threading.Thread(target=_end_with, args=[caller, scratch], daemon=True).start()
    with contextlib.suppress(EOFError, BrokenPipeError):
        for served in itertools.count():
            os.chdir(os.path.dirname(scratch))  # Windows could not remove the caller's folder while we waited in it
            job, folder, environment = pickle.load(requests)
            if served == 1:  # not sooner: the first worker imports its own modules while we import ours
                targets.preload()
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment | {MARK: scratch, "OPENBLAS_NUM_THREADS": "1"})
            pickle.dump(job(), replies)
            replies.flush()
    _end(scratch)


def _end_with(caller: psutil.Process, scratch: str) -> None:
    """If the caller is killed outright, nobody else is left to stop a subject that hangs."""
    while is_running(caller):
        time.sleep(TICK)
    _end(scratch)


def _end(scratch: str) -> None:
    kill_all(psutil.Process(), scratch)
    _remove(scratch)
    os._exit(0)


if __name__ == "__main__":
    _serve(psutil.Process(int(sys.argv[1])), sys.argv[2])
