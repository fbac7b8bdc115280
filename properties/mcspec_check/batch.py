"""Checking any number of subjects, several at a time."""

import atexit
import contextlib
import math
import os
import secrets
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from mcspec_check.checking import TIMEOUT, Examiner
from mcspec_check.errors import InputError
from mcspec_check.findings import SubjectReport
from mcspec_check.load.role import Lost
from mcspec_check.load.server import Server
from mcspec_check.load.targets import Command
from mcspec_check.report import Report
from mcspec_check.spec import Spec, refuse_large_probes

PROGRESS_SECONDS = 0.2
_idle: list[Server] = []  # one is kept between calls, so that a second `check` starts at once


def check(
    *subjects: Any,
    seed: int | None = None,
    timeout: float = TIMEOUT,
    jobs: int = 1,
    laws: Collection[str] | None = None,
    **spec_fields: Any,
) -> Report:
    """Judge code against the convention that the keywords declare, which are the options of `mcspec check`.

    A path or a module's name, with an optional `:name`, and a `Command` each run in a process of their own. A module,
    function, class or other object runs in this process, with no time limit. `laws` keeps only those ids.
    """
    checker = Checker(Spec(**spec_fields), seed, timeout, laws)
    checker.run([each for s in subjects for each in (s if isinstance(s, list | tuple | Iterator) else [s])], jobs)
    return checker.report


class Checker:
    """If `run` is interrupted, it leaves no subject running, and `report` has those that were finished."""

    def __init__(self, spec: Spec, seed: int | None, timeout: float, laws: Collection[str] | None = None) -> None:
        if not 0 < timeout < math.inf:
            raise InputError(f"--timeout must be a number of seconds above 0, not {timeout}")
        if seed is not None and seed < 0:
            raise InputError(f"--seed cannot be negative: {seed}")
        refuse_large_probes(spec.horizon, spec.actions or 2)
        seed = secrets.randbelow(10_000) if seed is None else seed
        self._examiner = Examiner(spec, seed, timeout, None if laws is None else set(laws))
        self._finished: dict[int, SubjectReport] = {}
        self._busy: set[Server] = set()
        self._lock, self._is_stopping = threading.Lock(), False

    @property
    def report(self) -> Report:
        return Report([report for _, report in sorted(self._finished.items())])

    def run(self, subjects: Sequence[Any], jobs: int, progress: Callable[[int], None] = lambda done: None) -> None:
        """Judge the subjects, `jobs` at a time. `progress` is told a few times a second how many are done."""
        if not subjects:
            raise InputError('name a file to check, or a program with --exec "COMMAND"')
        if jobs < 1:
            raise InputError(f"jobs must be at least 1, not {jobs}")
        subjects = [os.fspath(s) if isinstance(s, os.PathLike) else s for s in subjects]
        apart = {index: each for index, each in enumerate(subjects) if isinstance(each, str | Command)}
        self._finished = {at: self._examiner.judge(each) for at, each in enumerate(subjects) if at not in apart}
        # Even one job runs in a thread, where Ctrl-C cannot fall between a server's start and our note of it.
        with ThreadPoolExecutor(jobs) as pool:
            try:
                futures = [pool.submit(self._judge_apart, *each) for each in apart.items()]
                while wait(futures, PROGRESS_SECONDS).not_done:
                    progress(len(self._finished))
                for future in futures:
                    future.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                with self._lock:
                    self._is_stopping = True
                    for server in self._busy:
                        server.close()
                _close_idle(keep=1)

    def _judge_apart(self, index: int, subject: str | Command) -> None:
        with self._lock:
            if self._is_stopping:
                return
            self._busy.add(server := _take_server())
        try:
            report = server.call(partial(self._examiner.judge, subject))
        except Lost as lost:
            report = self._examiner.unjudged(subject, str(lost))
        with self._lock:
            self._busy.remove(server)
            if not self._is_stopping:
                self._finished[index] = report
                _idle.append(server)


def _take_server() -> Server:
    with contextlib.suppress(IndexError):
        while not (server := _idle.pop()).is_usable:
            server.close()
        return server
    return Server()


@atexit.register
def _close_idle(keep: int = 0) -> None:
    with contextlib.suppress(IndexError):
        while True:
            _idle.pop(keep).close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # they are the parent's
