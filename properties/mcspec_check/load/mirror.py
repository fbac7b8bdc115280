"""A private copy of the disk, made only as far as a program writes to it.

`/home/ann/q.npy` has its copy at `ROOT/home/ann/q.npy`, and either path names the same file. Reading gives the copy if
there is one, and otherwise the original. Writing goes to the copy. A removed original is only hidden.
"""

import contextlib
import gc
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

# A longer file is not copied just in case: for appending to it, or because the program mentions its name.
MAX_SPARE_COPY_BYTES = 16 << 20
_LONG_AGO = (1e9, 1e9)  # a folder is given this time, so that any change shows however coarse the clock is
_DEVICE = re.compile(r"/(dev(?!/shm/)|proc)/|\\\\\.\\")


def failure(code: int) -> OSError:
    """The exception that the system would raise for this error number."""
    return OSError(code, os.strerror(code))


class Mirror:
    """Its methods call the real `os`. Apart from `original`, they take the absolute paths that `original` gives."""

    def __init__(self, scratch: str) -> None:
        self.scratch = scratch
        self._root = os.path.join(scratch, "disk")
        self._hidden: set[str] = set()
        self._kept: set[str] = set()
        self._times: dict[str, int] = {}

    def original(self, path: str) -> str:
        """The absolute path that a program means, whether it names the original or the copy."""
        if not os.path.isabs(path):
            path = os.path.join(self.original(os.getcwd()), path)
        path = os.path.abspath(path)
        if not _is_within(path, self._root):
            return path
        rest = path[len(self._root) :]
        if os.name != "nt":
            return rest or os.sep
        drive, _, rest = rest[1:].partition(os.sep)
        return (drive.replace("+", os.sep) if "+" in drive else f"{drive}:") + os.sep + rest

    def copy_of(self, path: str) -> str:
        """Where the copy is or would be. Devices and temporary files need none, and stand for themselves."""
        if _DEVICE.match(path) or _is_within(path, self.scratch):
            return path
        drive, rest = os.path.splitdrive(path)
        return os.path.normpath(os.sep.join([self._root, drive.rstrip(":").replace(os.sep, "+"), rest]))

    def to_read(self, path: str) -> str:
        """The file that holds what the program should see at `path`."""
        copy = self.copy_of(path)
        return copy if os.path.lexists(copy) or self._is_hidden(path) else path

    def to_write(self, path: str, keep_contents: bool = True) -> str:
        """The file to change in place of `path`. Missing folders are made, as the author's machine will have them."""
        source, copy = self.to_read(path), self.copy_of(path)
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        if source != copy and os.path.isdir(source):
            os.mkdir(copy)
        elif source != copy and os.path.isfile(source):
            shutil.copyfile(source if keep_contents else os.devnull, copy)
        return copy

    def to_move(self, path: str) -> str:
        """Like `to_write`, but a folder's copy gets all that is in the folder."""
        source = self.to_read(path)
        if os.path.islink(source) and source != self.copy_of(path):
            self.link(os.path.realpath(source), path)
        elif os.path.isdir(source) and not os.path.islink(source):
            for name in self.entries(path):
                self.to_move(os.path.join(path, name))
        return self.to_write(path)

    def link(self, target: str, path: str) -> None:
        """Make a symbolic link. It leads to the target's copy, so that nothing is written through it."""
        os.makedirs(os.path.dirname(self.copy_of(path)), exist_ok=True)
        os.symlink(self.to_move(target), self.copy_of(path))

    def entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        """What the program should see in a folder, by name."""
        found, copy = {}, self.copy_of(folder)
        has_copy = os.path.lexists(copy)
        if not has_copy or os.path.isdir(folder) and not self._is_hidden(folder):
            with os.scandir(self.to_read(folder) if not has_copy else folder) as originals:
                found = {entry.name: entry for entry in originals if os.path.normcase(entry.path) not in self._hidden}
        if has_copy:
            with os.scandir(copy) as copies:
                found |= {entry.name: entry for entry in copies}
        return found

    def hide(self, path: str) -> None:
        """Put the original out of the program's sight, with all that is in it."""
        self._hidden.add(os.path.normcase(path))

    def _is_hidden(self, path: str) -> bool:
        return bool(self._hidden) and any(each in self._hidden for each in _upwards(os.path.normcase(path)))

    def keep(self, path: str) -> None:
        """Have a copy of this file, or an empty one of this folder, ready in every run, for code that is not Python."""
        if path not in self._kept:
            self._kept.add(path)
            self._times.clear()
            self.to_write(path)

    def reset(self) -> None:
        """Undo all that was written or removed. If nothing was, this only looks at a few times."""
        self._hidden.clear()
        with contextlib.suppress(OSError):
            if self._times and all(os.stat(path).st_mtime_ns == time for path, time in self._times.items()):
                return
        os.chdir(self.scratch)
        shutil.rmtree(self._root, ignore_errors=True)
        if os.path.exists(self._root):  # Windows removes no open file, and the last run's garbage may hold some
            gc.collect()
            shutil.rmtree(self._root, ignore_errors=True)
        copies = [self.to_write(path) for path in self._kept]
        self._times = {}
        for path in {each for copy in copies for each in _upwards(copy) if _is_within(each, self._root)}:
            with contextlib.suppress(FileNotFoundError):
                os.utime(path, _LONG_AGO)
                self._times[path] = os.stat(path).st_mtime_ns


def _is_within(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def _upwards(path: str) -> Iterator[str]:
    yield path
    yield from map(str, Path(path).parents)
