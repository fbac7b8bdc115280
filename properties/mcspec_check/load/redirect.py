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

from mcspec_check.load.mirror import Mirror, failure, is_large

Function = Callable[..., Any]
_DBM_SUFFIXES = ("", ".db", ".dat", ".dir", ".pag")


class _Calls(threading.local):
    """While one of our functions runs in a thread, the file functions that it calls are the real ones."""

    are_real = False
    were_real = False

    def on_collection(self, phase: str, info: object) -> None:
        """The garbage collector can run the program's `__del__` methods in the middle of our functions."""
        if phase == "start":
            self.were_real, self.are_real = self.are_real, False
        else:
            self.are_real = self.were_real


_calls = _Calls()


@contextlib.contextmanager
def real_files(are_real: bool = True) -> Iterator[None]:
    """Within this block, the file functions act on the real disk."""
    before = _calls.are_real
    try:
        _calls.are_real = are_real
        yield
    finally:
        _calls.are_real = before


class Redirection:
    """Each handler takes the real function, and then the arguments that the program gave it."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._opened: dict[int, str] = {}  # the path of each descriptor from `os.open`
        self._written: weakref.WeakSet[IO[Any]] = weakref.WeakSet()

    def install(self) -> None:
        """Put our functions in place of the real ones, also where a library has already taken one for itself."""
        in_os: dict[str, Function] = {
            "stat lstat access readlink statvfs listxattr getxattr": self._read,
            "chmod lchmod fchmod chown lchown fchown chflags lchflags utime setxattr removexattr": self._leave_as_it_is,
            "truncate mkfifo mknod mkdir": self._write,
            "open": self._open_descriptor,
            "remove unlink": self._remove,
            "rmdir": self._rmdir,
            "rename replace": self._rename,
            "link": self._link,
            "symlink": self._symlink,
            "chdir fchdir": self._chdir,
            "listdir": self._listdir,
            "scandir": self._scandir,
        }
        handlers = {vars(os)[name]: in_os[names] for names in in_os for name in vars(os).keys() & names.split()}
        handlers |= {io.open: self._open, os.path.expanduser: self._expanduser}
        handlers |= {sqlite3.connect: self._connect, dbm.open: self._open_dbm}
        if sys.platform == "win32":  # these ask Windows directly, not through the functions above
            vars(sys.modules["_winapi"]).pop("CopyFile2", None)
            tests = (os.path.exists, os.path.lexists, os.path.isdir, os.path.isfile, os.path.islink)
            handlers |= dict.fromkeys(tests, self._test)
        ours = {real: _redirected(real, handler) for real, handler in handlers.items()}
        for supported in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids:
            supported.update([ours[real] for real in supported if real in ours])
        _replace_everywhere(ours)
        vars(io)["FileIO"] = _FileIO
        gc.callbacks.append(_calls.on_collection)

    def close_files(self) -> None:
        """Close what the last run left open for writing."""
        for file in list(self._written):
            with contextlib.suppress(OSError, ValueError):
                file.close()
        self._written.clear()

    def _meant(self, path: Any, dir_fd: int | None = None) -> str:
        """The absolute path that the program means by a path or a descriptor."""
        if isinstance(path, int):
            return self._opened[path]
        if not os.fspath(path):
            raise failure(errno.ENOENT)
        return self._mirror.original(os.path.join("" if dir_fd is None else self._opened[dir_fd], os.fsdecode(path)))

    def _read(self, real: Function, path: Any, *arguments: Any, dir_fd: int | None = None, **options: Any) -> Any:
        is_path = path and not isinstance(path, int)
        return real(self._mirror.to_read(self._meant(path, dir_fd)) if is_path else path, *arguments, **options)

    def _test(self, real: Function, path: Any) -> Any:
        try:
            return self._read(real, path)
        except (OSError, ValueError):
            return False

    def _write(self, real: Function, path: Any, *arguments: Any, dir_fd: int | None = None, **options: Any) -> Any:
        place = path if isinstance(path, int) else self._mirror.to_write(self._meant(path, dir_fd))
        return real(place, *arguments, **options)

    def _leave_as_it_is(self, real: Function, path: Any, *arguments: Any, **options: Any) -> None:
        self._read(os.stat, path, dir_fd=options.get("dir_fd"))

    def _to_open(self, path: str, writes: bool, truncates: bool, only_appends: bool) -> str:
        source = self._mirror.to_read(path)
        if not writes:
            return source
        return self._mirror.to_write(path, keep_contents=not (truncates or only_appends and is_large(source)))

    def _open(self, real: Function, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        writes = bool(set(mode) & set("wax+"))
        if not isinstance(file, int) and not options.get("opener"):
            file = self._to_open(self._meant(file), writes, "w" in mode, "a" in mode and "+" not in mode)
        with real_files(False):  # an opener calls `os.open` in its turn
            opened = real(file, mode, *arguments, **options)
        if writes and not isinstance(file, int):
            self._written.add(opened)
        return opened

    def _open_descriptor(
        self, real: Function, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None
    ) -> int:
        path = self._meant(path, dir_fd)
        writes = bool(flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | getattr(os, "O_TEMPORARY", 0)))
        only_appends = bool(flags & os.O_APPEND and flags & os.O_WRONLY)
        descriptor: int = real(self._to_open(path, writes, bool(flags & os.O_TRUNC), only_appends), flags, mode)
        self._opened[descriptor] = path
        return descriptor

    def _expanduser(self, real: Function, path: Any) -> Any:
        """pandas, PyArrow and Polars hand a path to compiled code just after this call, so it leads to the copy."""
        given, path = path, real(path)
        if not isinstance(path, str):
            return path
        with contextlib.suppress(OSError, ValueError):
            if path == given and os.path.splitext(path)[1]:  # pandas refuses to save in a folder that is missing
                os.makedirs(self._mirror.copy_of(os.path.dirname(self._meant(path))), exist_ok=True)
            self._mirror.have_ready(self._meant(path))
        return self._mirror.respelled(path) if os.path.isabs(path) else path

    def _connect(self, real: Function, database: Any, *arguments: Any, **options: Any) -> Any:
        """SQLite opens its files from C."""
        name = os.fsdecode(database)
        if name.startswith("file:") and not name.startswith("file::memory:"):
            uri = urlsplit(name)
            path = unquote(uri.path).removeprefix("/" if os.name == "nt" else "")
            name = f"file:{self._mirror.to_write(self._meant(path))}?{uri.query}"
        elif name and ":memory:" not in name:
            name = self._mirror.to_write(self._meant(name))
        return real(name, *arguments, **options)

    def _open_dbm(self, real: Function, file: Any, *arguments: Any, **options: Any) -> Any:
        """So do the databases behind `shelve`, and each adds its own suffixes."""
        copies = [self._mirror.to_write(self._meant(file) + suffix) for suffix in _DBM_SUFFIXES]
        return real(copies[0], *arguments, **options)

    def _remove(self, real: Function, path: Any, *, dir_fd: int | None = None) -> None:
        if stat.S_ISDIR(self._read(os.lstat, path, dir_fd=dir_fd).st_mode):
            raise failure(errno.EISDIR)
        self._mirror.discard(self._meant(path, dir_fd), real)

    def _rmdir(self, real: Function, path: Any, *, dir_fd: int | None = None) -> None:
        if self._mirror.entries(self._meant(path, dir_fd)):
            raise failure(errno.ENOTEMPTY)
        self._mirror.discard(self._meant(path, dir_fd), real)

    def _ends(self, src: Any, dst: Any, options: dict[str, Any]) -> tuple[str, str]:
        return self._meant(src, options.get("src_dir_fd")), self._meant(dst, options.get("dst_dir_fd"))

    def _rename(self, real: Function, src: Any, dst: Any, **options: Any) -> None:
        source, destination = self._ends(src, dst, options)
        if os.path.isdir(self._mirror.to_read(destination)) and self._mirror.entries(destination):
            raise failure(errno.ENOTEMPTY)
        os.lstat(self._mirror.to_read(source))
        real(self._mirror.to_move(source), self._mirror.to_write(destination))
        self._mirror.hide(source)

    def _link(self, real: Function, src: Any, dst: Any, **options: Any) -> None:
        real(*map(self._mirror.to_write, self._ends(src, dst, options)))

    def _symlink(self, real: Function, src: Any, dst: Any, *arguments: Any, **options: Any) -> None:
        path = self._meant(dst, options.get("dir_fd"))
        if os.path.lexists(self._mirror.to_read(path)):
            raise failure(errno.EEXIST)
        self._mirror.link(self._meant(os.path.join(os.path.dirname(path), os.fsdecode(src))), path)

    def _chdir(self, real: Function, path: Any) -> None:
        """A folder that only the author's machine has is most likely the one that the program is in now."""
        if os.path.exists(self._mirror.to_read(self._meant(path))):
            os.chdir(self._mirror.to_write(self._meant(path)))

    def _listdir(self, real: Function, path: Any = None) -> list[Any]:
        names = self._mirror.entries(self._meant(os.curdir if path is None else path))
        return [os.fsencode(name) if isinstance(path, bytes) else name for name in names]

    def _scandir(self, real: Function, path: Any = None) -> "_Listing":
        path = os.curdir if path is None else path
        entries = self._mirror.entries(self._meant(path)).values()
        return _Listing(_Entry(entry, "" if isinstance(path, int) else os.fspath(path)) for entry in entries)


class _Entry:
    """An `os.DirEntry` whose path starts as the program spelled the folder."""

    def __init__(self, entry: os.DirEntry[str], folder: Any) -> None:
        self._entry = entry
        self.name: Any = os.fsencode(entry.name) if isinstance(folder, bytes) else entry.name
        self.path = os.path.join(folder, self.name)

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


class _AnyRawFile(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.__mro__[1])


class _FileIO(io.FileIO, metaclass=_AnyRawFile):  # type: ignore[metaclass]
    """An `io.FileIO` that opens by `os.open`, and still has the files of `open` among its instances."""

    def __init__(self, file: Any, mode: str = "r", closefd: bool = True, opener: Any = None) -> None:
        super().__init__(file, mode, closefd, opener or (lambda path, flags: os.open(path, flags, 0o666)))


class _Unbound(staticmethod):  # type: ignore[type-arg]
    """Like a built-in function, it is not bound when a class keeps it, and it is pickled by its name."""

    def __reduce__(self) -> str:
        return str(self.__qualname__)


def _redirected(real: Function, handler: Function) -> Function:
    @functools.wraps(real, updated=())
    def function(*arguments: Any, **options: Any) -> Any:
        if _calls.are_real:
            return real(*arguments, **options)
        try:
            _calls.are_real = True
            return handler(real, *arguments, **options)
        except OSError as error:
            if arguments and isinstance(arguments[0], str | os.PathLike):
                error.filename = os.fspath(arguments[0])  # as the program spelled it
            raise
        finally:
            _calls.are_real = False

    return _Unbound(function)


def _replace_everywhere(ours: dict[Any, Function]) -> None:
    """NumPy, for one, keeps `open` in a table once it is imported, and tempfile has `unlink` as a default."""
    by_id = {id(real): function for real, function in ours.items()}
    holders = gc.get_referrers(*ours)
    for holder in holders:
        if type(holder) is dict and holder is not ours and "__wrapped__" not in holder:
            holder.update({key: by_id[id(value)] for key, value in list(holder.items()) if id(value) in by_id})
        elif type(holder) is staticmethod:  # as in `glob`
            staticmethod.__init__(holder, by_id[id(holder.__func__)])
    for function in gc.get_referrers(*(holder for holder in holders if type(holder) is tuple)):
        if type(function) is FunctionType and function.__defaults__:
            function.__defaults__ = tuple(by_id.get(id(value), value) for value in function.__defaults__)
