"""Python's own file functions, changed to work on a `Mirror`. Every library written in Python goes through them."""

import contextlib
import dbm
import errno
import functools
import gc
import io
import os
import sqlite3
import stat
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from mcspec_check.load.mirror import MAX_SPARE_COPY_BYTES, Mirror, failure

Function = Callable[..., Any]
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READERS = "stat lstat access readlink statvfs listxattr getxattr"
_ATTRIBUTE_SETTERS = "chmod lchmod fchmod chown lchown fchown chflags lchflags utime setxattr removexattr"
_PATH_KEYWORDS = ("path", "file", "src", "database")
_DBM_SUFFIXES = ("", ".db", ".dat", ".dir", ".pag")


class _Calls(threading.local):
    """While one of our functions runs in a thread, the file functions that it calls are the real ones."""

    are_real = False


_calls = _Calls()


@contextlib.contextmanager
def real_files() -> Iterator[None]:
    """Within this block, the file functions act on the real disk."""
    before, _calls.are_real = _calls.are_real, True
    try:
        yield
    finally:
        _calls.are_real = before


class Redirection:
    """Each handler takes the real function, the absolute path that the program means, and the other arguments."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._opened: dict[int, str] = {}  # the path of each descriptor from `os.open`
        self._written: weakref.WeakSet[IO[Any]] = weakref.WeakSet()

    def install(self) -> None:
        """Put our functions in place of the real ones, also where a library has already taken one for itself."""
        handlers: dict[str, Function] = {
            _READERS: self._read,
            _ATTRIBUTE_SETTERS: self._set_attribute,
            "truncate mkfifo mknod": self._write,
            "open": self._open_descriptor,
            "mkdir": self._mkdir,
            "remove unlink": self._remove,
            "rmdir": self._rmdir,
            "rename replace": self._rename,
            "link": self._link,
            "chdir fchdir": self._chdir,
        }
        named = {name: handler for names, handler in handlers.items() for name in names.split() if hasattr(os, name)}
        ours = {getattr(os, name): self._wrap(getattr(os, name), handler) for name, handler in named.items()}
        others: dict[Any, Function] = {io.open: self._open, sqlite3.connect: self._connect, dbm.open: self._open_dbm}
        ours |= {real: self._wrap(real, handler) for real, handler in others.items()}
        ours |= {real: self._lister(real) for real in (os.listdir, os.scandir)}
        ours[os.path.expanduser] = self._expander(os.path.expanduser)
        ours[os.symlink] = self._symlink(os.symlink)
        if sys.platform == "win32":  # these ask Windows directly, not through the functions above
            import _winapi

            vars(_winapi).pop("CopyFile2", None)
            tests = (os.path.exists, os.path.lexists, os.path.isdir, os.path.isfile, os.path.islink)
            ours |= {test: self._wrap(test, self._read) for test in tests}
        for supported in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids:
            supported.update([ours[real] for real in supported if real in ours])
        _replace_everywhere(ours)
        vars(io)["FileIO"] = _file_class()

    def close_files(self) -> None:
        """Close what the last run left open for writing."""
        for file in list(self._written):
            with contextlib.suppress(OSError, ValueError):
                file.close()
        self._written.clear()

    def _meant(self, path: Any, folder: int | None = None) -> str:
        if isinstance(path, int):
            return self._opened[path]
        return self._mirror.original(os.path.join("" if folder is None else self._opened[folder], os.fsdecode(path)))

    def _wrap(self, real: Function, handler: Function) -> Function:
        def redirected(*arguments: Any, **options: Any) -> Any:
            if _calls.are_real or options.get("opener"):  # an opener calls `os.open` in its turn
                return real(*arguments, **options)
            arguments = (*(options.pop(key) for key in _PATH_KEYWORDS if key in options), *arguments)
            given = arguments[0] if arguments else None
            if isinstance(given, int) and handler == self._set_attribute:
                return None
            if isinstance(given, int) and handler == self._chdir:
                given = self._opened[given]
            if not isinstance(given, str | bytes | os.PathLike) or not os.fspath(given):
                return real(*arguments, **options)
            with real_files():
                folder = options.pop("dir_fd", options.pop("src_dir_fd", None))
                try:
                    path = os.fsdecode(given) if handler == self._connect else self._meant(given, folder)
                    return handler(real, path, *arguments[1:], **options)
                except OSError as error:
                    error.filename = os.fspath(given)
                    raise

        return _like(real, redirected)

    def _read(self, real: Function, path: str, *arguments: Any, **options: Any) -> Any:
        return real(self._mirror.to_read(path), *arguments, **options)

    def _write(self, real: Function, path: str, *arguments: Any, **options: Any) -> Any:
        return real(self._mirror.to_write(path), *arguments, **options)

    def _set_attribute(self, real: Function, path: str, *arguments: Any, **options: Any) -> None:
        self._status(path)

    def _status(self, path: str) -> os.stat_result:
        return os.lstat(self._mirror.to_read(path))

    def _to_open(self, path: str, writes: bool, truncates: bool, only_appends: bool) -> str:
        source = self._mirror.to_read(path)
        if not writes:
            return source
        is_long_log = only_appends and os.path.isfile(source) and os.path.getsize(source) > MAX_SPARE_COPY_BYTES
        return self._mirror.to_write(path, keep_contents=not (truncates or is_long_log))

    def _open(self, real: Function, path: str, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        writes = bool(set(mode) & set("wax+"))
        file = real(
            self._to_open(path, writes, "w" in mode, "a" in mode and "+" not in mode), mode, *arguments, **options
        )
        if writes:
            self._written.add(file)
        return file

    def _open_descriptor(self, real: Function, path: str, flags: int, *arguments: Any, **options: Any) -> int:
        only_appends = bool(flags & os.O_APPEND and flags & os.O_WRONLY)
        place = self._to_open(path, bool(flags & _WRITES), bool(flags & os.O_TRUNC), only_appends)
        descriptor: int = real(place, flags, *arguments, **options)
        self._opened[descriptor] = path
        return descriptor

    def _connect(self, real: Function, name: str, *arguments: Any, **options: Any) -> Any:
        """SQLite opens its files from C."""
        if options.get("uri") and name.startswith("file:") and "memory" not in name:
            uri = urlsplit(name)
            path = unquote(uri.path).removeprefix("/" if os.name == "nt" else "")
            name = f"file:{self._mirror.to_write(self._meant(path))}?{uri.query}"
        elif not name.startswith((":memory:", "file:")):
            name = self._mirror.to_write(self._meant(name))
        return real(name, *arguments, **options)

    def _open_dbm(self, real: Function, path: str, *arguments: Any, **options: Any) -> Any:
        """So do the databases behind `shelve`, and each adds its own suffixes."""
        copies = [self._mirror.to_write(path + suffix) for suffix in _DBM_SUFFIXES]
        return real(copies[0], *arguments, **options)

    def _mkdir(self, real: Function, path: str, mode: int = 0o777) -> None:
        real(self._mirror.to_write(path))

    def _remove(self, real: Function, path: str) -> None:
        if stat.S_ISDIR(self._status(path).st_mode):
            raise failure(errno.EISDIR)
        self._discard(real, path)

    def _rmdir(self, real: Function, path: str) -> None:
        if self._mirror.entries(path):
            raise failure(errno.ENOTEMPTY)
        self._discard(real, path)

    def _discard(self, real: Function, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            real(self._mirror.copy_of(path))
        self._mirror.hide(path)

    def _rename(self, real: Function, path: str, dst: Any, dst_dir_fd: int | None = None) -> None:
        self._status(path)
        destination = self._meant(dst, dst_dir_fd)
        if os.path.isdir(self._mirror.to_read(destination)) and self._mirror.entries(destination):
            raise failure(errno.ENOTEMPTY)
        real(self._mirror.to_move(path), self._mirror.to_write(destination, keep_contents=False))
        self._mirror.hide(path)

    def _link(self, real: Function, path: str, dst: Any, dst_dir_fd: int | None = None, **options: Any) -> None:
        real(self._mirror.to_write(path), self._mirror.to_write(self._meant(dst, dst_dir_fd)))

    def _chdir(self, real: Function, path: str) -> None:
        """A folder that only the author's machine has is most likely the one that the program is in now."""
        if os.path.exists(self._mirror.to_read(path)):
            os.chdir(self._mirror.to_write(path))

    def _symlink(self, real: Function) -> Function:
        def symlink(src: Any, dst: Any, target_is_directory: bool = False, *, dir_fd: int | None = None) -> None:
            if _calls.are_real:
                real(src, dst, target_is_directory, dir_fd=dir_fd)
                return
            with real_files():
                path = self._meant(dst, dir_fd)
                if os.path.lexists(self._mirror.to_read(path)):
                    raise failure(errno.EEXIST)
                self._mirror.link(self._meant(os.path.join(os.path.dirname(path), os.fsdecode(src))), path)

        return symlink

    def _expander(self, real: Function) -> Function:
        """pandas, PyArrow and Polars hand a path to compiled code just after `expanduser`, so it leads to the copy."""

        def expanduser(path: Any) -> Any:
            path = real(path)
            if _calls.are_real or not isinstance(path, str) or not path:
                return path
            with real_files(), contextlib.suppress(OSError, ValueError):
                meant = self._meant(path)
                if os.path.isdir(self._mirror.to_read(os.path.dirname(meant))):
                    self._mirror.to_write(meant)
                return self._mirror.copy_of(meant) if os.path.isabs(path) else path
            return path

        return expanduser

    def _lister(self, real: Function) -> Function:
        def listing(path: Any = None) -> Any:
            if _calls.are_real or path == "" or isinstance(path, int) and path not in self._opened:
                return real(path)
            path = os.curdir if path is None else path
            with real_files():
                found = self._mirror.entries(self._meant(path))
            prefix = "" if isinstance(path, int) else os.fspath(path)
            spelled = os.fsencode if isinstance(prefix, bytes) else str
            if real.__name__ == "listdir":
                return list(map(spelled, found))
            return _Listing(_Entry(entry, prefix, spelled(name)) for name, entry in found.items())

        return _like(real, listing)


class _Entry:
    """An `os.DirEntry` whose path starts as the program spelled the folder."""

    def __init__(self, entry: os.DirEntry[str], folder: Any, name: Any) -> None:
        self._entry, self.name, self.path = entry, name, os.path.join(folder, name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self.path


class _Listing(contextlib.AbstractContextManager["_Listing"], Iterator[_Entry]):
    """What `os.scandir` gives."""

    def __init__(self, entries: Iterator[_Entry]) -> None:
        self._entries = entries

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __exit__(self, *error: object) -> None:
        pass

    close = __exit__


def _like(real: Function, ours: Function) -> Function:
    """Like a built-in function, a static method is not bound when a class keeps it as an attribute."""
    return staticmethod(functools.wraps(real, updated=())(ours))


def _file_class() -> type:
    """An `io.FileIO` that opens by `os.open`, and still has the files of `open` among its instances."""
    real = io.FileIO

    class AnyRawFile(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

    class FileIO(io.FileIO, metaclass=AnyRawFile):
        def __init__(self, file: Any, mode: str = "r", closefd: bool = True, opener: Any = None) -> None:
            super().__init__(file, mode, closefd, opener or (lambda path, flags: os.open(path, flags, 0o666)))

    return FileIO


def _replace_everywhere(ours: dict[Any, Function]) -> None:
    """NumPy, for one, keeps `open` in a table once it is imported, and tempfile has `unlink` as a default."""
    by_id = {id(real): function for real, function in ours.items()}
    holders = gc.get_referrers(*ours)
    for table in holders:
        if type(table) is dict and table is not ours and "__wrapped__" not in table:
            table.update({key: by_id[id(value)] for key, value in list(table.items()) if id(value) in by_id})
    for function in gc.get_referrers(*(holder for holder in holders if type(holder) is tuple)):
        if type(function) is FunctionType and function.__defaults__:
            function.__defaults__ = tuple(by_id.get(id(value), value) for value in function.__defaults__)
