"""A subject's process, with limits on its time, output and memory. It guards against accidents, not against attack."""

import contextlib
import os
import queue
import re
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Self

import psutil

from mcspec_check.load.role import Cause, Lost

MAX_REPLY_BYTES = 32 << 20
MAX_MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 1 << 30
MAX_BLANK_LINES = 100
STDERR_KEPT = 4000
TICK = 0.1  # seconds between looks at it
GRACE = 2.0  # seconds that a process or a thread is given to end
MARK = "MCSPEC_SCRATCH"  # its children inherit this variable, however they detach themselves


class Process:
    """A user's command line runs in a shell, where they typed it. A list of words runs in a scratch folder, and so
    does a function, in a fork of this process. Only the time that we spend waiting counts towards the time-out.
    """

    def __init__(
        self, command: Sequence[str] | str | Callable[[], object], timeout: float, environment: dict[str, str]
    ) -> None:
        self._timeout = self._left = timeout
        self._is_foreign = isinstance(command, str)
        self._scratch = tempfile.TemporaryDirectory(prefix="mcspec-", ignore_cleanup_errors=True)
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._stderr = b""
        self._excess: tuple[str, Cause] | None = None
        self._mark = os.environ.get(MARK, self._scratch.name)
        environment = environment | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch.name) | {MARK: self._mark}
        (stdin, requests), (replies, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
        pipes = os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), os.fdopen(errors, "rb")
        try:
            self._process = _start(command, (stdin, stdout, stderr), self._scratch.name, environment)
        except (OSError, ValueError) as error:
            self._scratch.cleanup()
            raise Lost(f"it could not be started: {error}", Cause.EXIT) from None
        finally:
            for descriptor in stdin, stdout, stderr:
                os.close(descriptor)
        self._listener = threading.Thread(target=self._listen, args=pipes[2:], daemon=True)
        self._listener.start()
        threading.Thread(target=self._converse, args=pipes[:2], daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def exchange(self, line: bytes, doing: str) -> bytes:
        """Send a line and give the next one back. Raises Lost if none comes."""
        self._requests.put(line)
        reply, deadline = None, time.monotonic() + self._left
        while reply is None and time.monotonic() < deadline:
            try:
                reply = self._replies.get(timeout=TICK)
            except queue.Empty:
                if not is_running(self._process):
                    self._kill()  # a child of its still holds the pipe
        self._left = deadline - time.monotonic()
        if reply and reply.endswith(b"\n"):
            return reply
        role = doing.partition(" ")[0]  # a file's learners are called "train 1", "train 2" and so on
        raise self._loss(reply, "while loading or on its own run" if role == "hello" else f"during {role}")

    def _loss(self, reply: bytes | None, when: str) -> Lost:
        """Why no whole line came. `reply` is what did come, or None if time ran out."""
        if self._excess:
            return Lost(f"it was stopped {when}: {self._excess[0]}", self._excess[1])
        if reply is None:
            why, cause = f"it timed out {when}: no reply within the {self._timeout:g} s of --timeout", Cause.TIMEOUT
            self._kill()  # which frees what it has written of a line
            with contextlib.suppress(queue.Empty):
                reply = self._replies.get(timeout=GRACE)
            if not reply and self._is_foreign:
                why += "; does it read one line at a time, and flush each reply?"
        elif len(reply) > MAX_REPLY_BYTES:
            return Lost(f"its reply {when} is over the limit of {MAX_REPLY_BYTES >> 20} MB")
        else:
            why, cause = self._how_it_ended(when), Cause.EXIT
        if reply and not reply.endswith(b"\n"):
            why += f"; it left a partial line with no newline: {reply[:60].decode(errors='replace')!r}"
        return Lost(why, cause)

    def _how_it_ended(self, when: str) -> str:
        try:
            status = int(self._process.wait(GRACE) or 0)
        except psutil.TimeoutExpired:
            return f"it closed its standard output {when}"
        self._listener.join(GRACE / 4)
        how = f"with status {status}" if status >= 0 else f"killed by signal {-status} ({signal.strsignal(-status)})"
        lines = [line for line in self._stderr.decode(errors="replace").splitlines() if line.strip()]
        said = [line for line in lines if re.match(r"(?!\s).*(error|exception)", line, re.I)] or lines  # not a frame
        return f"it exited early {when}, {how}" + (f", saying {said[-1].strip()[:200]!r}" if said else "")

    def _converse(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        """In a thread, since a subject that does not read would block our writes."""
        with contextlib.suppress(OSError), requests, replies:
            while request := self._requests.get():
                with contextlib.suppress(OSError):  # it may have left a reason before it went
                    requests.write(request)
                    requests.flush()
                for _ in range(MAX_BLANK_LINES):
                    if not (line := replies.readline(MAX_REPLY_BYTES + 1)).isspace():
                        break
                self._replies.put(line)

    def _listen(self, stderr: IO[bytes]) -> None:
        with stderr:
            while chunk := os.read(stderr.fileno(), 1 << 16):
                self._stderr = (self._stderr + chunk)[-STDERR_KEPT:]

    def _watch(self) -> None:
        """By looking, since not every system can set limits, and those that can also count memory that is not used."""
        while not self._excess and not self._closed.wait(TICK):
            with contextlib.suppress(psutil.Error, OSError):
                if sum(process.memory_info().rss for process in _family(self._process)) > MAX_MEMORY_BYTES:
                    self._excess = f"it used over {MAX_MEMORY_BYTES >> 20:,} MB of memory", Cause.MEMORY
                elif sum(path.lstat().st_size for path in Path(self._scratch.name).rglob("*")) > MAX_FILE_BYTES:
                    self._excess = f"it wrote over {MAX_FILE_BYTES >> 20:,} MB of files", Cause.FILES
        if self._excess:
            self._kill()

    def _kill(self) -> None:
        kill_all(self._process, self._mark)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        self._kill()
        self._requests.put(b"")
        self._process.wait()
        self._scratch.cleanup()


def is_running(process: psutil.Process) -> bool:
    """False once it has ended, even if nobody has collected its status."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_all(root: psutil.Process, mark: str) -> None:
    """End a process, its descendants, and any younger process that has inherited the mark. This one is spared."""
    doomed = _family(root)
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.create_time() >= root.create_time() and process.environ().get(MARK) == mark:
                doomed.append(process)
    for process in doomed:
        with contextlib.suppress(psutil.Error, OSError):
            if process.pid != os.getpid():
                process.kill()


def _family(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def _start(
    command: Sequence[str] | str | Callable[[], object], streams: Sequence[int], scratch: str, added: dict[str, str]
) -> psutil.Process:
    if not callable(command):
        is_line = isinstance(command, str)
        stdin, stdout, stderr = streams
        return psutil.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            shell=is_line,
            cwd=None if is_line else scratch,
            env=os.environ | added,
            start_new_session=True,
        )
    assert sys.platform != "win32"
    if pid := os.fork():
        return psutil.Process(pid)
    try:
        os.setsid()
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
        os.closerange(len(streams), os.sysconf("SC_OPEN_MAX"))
        os.chdir(scratch)
        os.environ.update(added)
        tempfile.tempdir = scratch
        command()
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(1)
