"""A private copy of the disk, made only as far as a program writes to it.

`/home/ann/q.npy` has its copy at `ROOT/home/ann/q.npy`, and either path names the same file. Reading gives the copy if
there is one, and otherwise the original. Writing goes to the copy. A removed original is only hidden.
"""

import contextlib
import gc
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_SPARE_COPY_BYTES = 64 << 20
_LONG_AGO = (1e9, 1e9)  # a folder is given this time, so that any change shows however coarse the clock is
_LONG_PATH = "\\\\?\\"  # Windows allows this before any path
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
        self._fresh: dict[str, tuple[int, ...]] = {}  # the stamp of all that the last reset left in the mirror
        os.makedirs(self._root, exist_ok=True)

    def original(self, path: str) -> str:
        """The absolute path that a program means, whether it names the original or the copy."""
        if not os.path.isabs(path):
            path = os.path.join(self.original(os.getcwd()), path)
        path = os.path.abspath(path).removeprefix(_LONG_PATH)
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

    def respelled(self, path: str) -> str:
        """The copy's path, for a program to use in place of its own. A slash at the end is kept."""
        return self.copy_of(self.original(path)) + os.sep * path.endswith(("/", os.sep))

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
            if keep_contents:
                shutil.copyfile(source, copy)
            else:
                Path(copy).touch()
            status = os.stat(source)
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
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

    def discard(self, path: str, remove: Callable[[str], None]) -> None:
        """Remove the copy, if there is one, with this function, and hide the original."""
        with contextlib.suppress(FileNotFoundError):
            remove(self.copy_of(path))
        self.hide(path)

    def hide(self, path: str) -> None:
        """Put the original out of the program's sight, with all that is in it."""
        self._hidden.add(os.path.normcase(path))

    def _is_hidden(self, path: str) -> bool:
        return bool(self._hidden) and any(each in self._hidden for each in _upwards(os.path.normcase(path)))

    def have_ready(self, path: str) -> None:
        """Copy a file, or make an empty copy of a folder, for compiled code, which sees only what is in the mirror."""
        source = self.to_read(path)
        if os.path.isdir(self.to_read(os.path.dirname(path))):
            self.to_write(os.path.dirname(path) if is_large(source) else path)

    def keep_ready(self, path: str) -> None:
        """Do so now and for every later run."""
        if path not in self._kept:
            self.have_ready(path)
            self._kept.add(path)
            self._fresh.clear()

    def reset(self) -> None:
        """Undo all that was written or removed. If nothing was, this only looks at a few times of change."""
        self._hidden.clear()
        if self._fresh and all(_stamp(path) == stamp for path, stamp in self._fresh.items()):
            return
        os.chdir(self.scratch)
        if not self._clear(self._root):  # Windows removes no open file, and the last run's garbage may hold some
            gc.collect()
            self._clear(self._root)
        for path in self._kept:
            self.have_ready(path)
        self._fresh = {}
        for folder, _, files in os.walk(self._root):
            os.utime(folder, _LONG_AGO)
            self._fresh |= {path: _stamp(path) for path in [folder, *(os.path.join(folder, name) for name in files)]}

    def _clear(self, folder: str) -> bool:
        """Remove what is not as the last reset left it, and say whether all of that could be removed."""
        is_clear = True
        for entry in list(os.scandir(folder)):
            try:
                if entry.is_dir(follow_symlinks=False):
                    is_clear &= self._clear(entry.path)
                    if entry.path not in self._fresh:
                        os.rmdir(entry.path)
                elif _stamp(entry.path) != self._fresh.get(entry.path):
                    os.remove(entry.path)
            except OSError:
                is_clear = False
        return is_clear


def is_large(path: str) -> bool:
    """Whether it is a file too long to copy in case it is read."""
    return os.path.isfile(path) and os.path.getsize(path) > MAX_SPARE_COPY_BYTES


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.lstat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _is_within(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def _upwards(path: str) -> Iterator[str]:
    yield path
    yield from map(str, Path(path).parents)
