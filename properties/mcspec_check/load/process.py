"""A subject's process, with limits on its time, output and memory. It guards against accidents, not against attack."""

import contextlib
import os
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Self

import psutil

from mcspec_check.load.role import Lost

MAX_REPLY_BYTES = 32 << 20
MAX_MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 1 << 30
MAX_BLANK_LINES = 100
STDERR_KEPT = 4000
TICK = 0.1  # seconds between looks at it
MARK = "MCSPEC_SCRATCH"  # its children inherit this variable, however they detach themselves


class Process:
    """A list of words runs in a scratch folder. A user's command line runs in a shell, where they typed it.

    Only the time that we spend waiting for it counts towards its time-out.
    """

    def __init__(self, command: Sequence[str] | str, timeout: float, environment: dict[str, str]) -> None:
        self._timeout = self._left = timeout
        self._scratch = tempfile.TemporaryDirectory(prefix="mcspec-", ignore_cleanup_errors=True)
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._stderr, self._excess = b"", ""
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                shell=isinstance(command, str),
                cwd=None if isinstance(command, str) else self._scratch.name,
                env=os.environ | environment | dict.fromkeys((MARK, "TMPDIR", "TEMP", "TMP"), self._scratch.name),
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self._scratch.cleanup()
            raise Lost(f"it could not be started: {error}") from None
        self._root = psutil.Process(self._process.pid)
        self._listener = threading.Thread(target=self._listen, args=[self._process.stderr], daemon=True)
        self._listener.start()
        threading.Thread(target=self._converse, args=[self._process.stdin, self._process.stdout], daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def exchange(self, line: bytes, doing: str) -> bytes:
        """Send a line and give the next one back."""
        self._requests.put(line)
        reply, deadline = None, time.monotonic() + self._left
        while reply is None and time.monotonic() < deadline:
            try:
                reply = self._replies.get(timeout=TICK)
            except queue.Empty:
                if self._process.poll() is not None:
                    self.kill()  # a child of its still holds the pipe
        self._left = deadline - time.monotonic()
        if reply and reply.endswith(b"\n"):
            return reply
        raise Lost(self._why(reply, "while loading or on a first trial" if doing == "hello" else f"during {doing}"))

    def _why(self, reply: bytes | None, when: str) -> str:
        if self._excess:
            return f"it was stopped {when}: {self._excess}"
        if reply is None:
            why = f"it timed out {when}: no reply within the {self._timeout:g} s of --timeout"
            self.kill()  # which frees what it has written of a line
            with contextlib.suppress(queue.Empty):
                reply = self._replies.get(timeout=1)
            if not reply and isinstance(self._process.args, str):
                why += "; does it read one line at a time, and flush each reply?"
        elif len(reply) > MAX_REPLY_BYTES:
            return f"its reply {when} is over the limit of {MAX_REPLY_BYTES >> 20} MB"
        else:
            why = self._last_words(when)
        if reply and not reply.endswith(b"\n"):
            why += f"; it left a partial line with no newline: {reply[:60].decode(errors='replace')!r}"
        return why

    def _last_words(self, when: str) -> str:
        try:
            status = self._process.wait(2)
        except subprocess.TimeoutExpired:
            return f"it closed its standard output {when}"
        self._listener.join(0.5)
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
                if sum(process.memory_info().rss for process in self._family()) > MAX_MEMORY_BYTES:
                    self._excess = f"it used over {MAX_MEMORY_BYTES >> 20:,} MB of memory"
                elif sum(path.lstat().st_size for path in Path(self._scratch.name).rglob("*")) > MAX_FILE_BYTES:
                    self._excess = f"it wrote over {MAX_FILE_BYTES >> 20:,} MB of files"
        if self._excess:
            self.kill()

    def _family(self) -> list[psutil.Process]:
        try:
            return [self._root, *self._root.children(recursive=True)]
        except psutil.Error:
            return []

    def kill(self) -> None:
        """End it and all that it started. Any thread may call this."""
        family = self._family()
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in {*family, *psutil.process_iter()}:
            with contextlib.suppress(psutil.Error, OSError):
                is_new = process.create_time() >= self._root.create_time()
                if process in family or is_new and process.environ().get(MARK) == self._scratch.name:
                    process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        self.kill()
        self._requests.put(b"")
        self._process.wait()
        self._scratch.cleanup()
