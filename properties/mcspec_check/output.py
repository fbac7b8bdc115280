"""Printing in any console, and writing files whole or not at all."""

import csv
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from mcspec_check.errors import InputError

_SPELLED = {"α": "alpha", "γ": "gamma", "ε": "epsilon", "π": "pi", "≈": "~", "≤": "<=", "≥": ">="}


def for_stdout(text: str) -> str:
    """The text as standard output can encode it: Greek letters that it lacks are spelled, and the rest escaped."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(letter): name for letter, name in _SPELLED.items() if not letter.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)


def echo(text: str) -> None:
    """Print a text whatever the encoding of standard output, and even if its reader has gone."""
    try:
        click.echo(for_stdout(text), sys.stdout)
    except BrokenPipeError:  # the reader has seen enough, and the exit status must still be the verdict's
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Give a scratch file beside `path`, which takes its place only if the block ends without an error."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # a pipe or a device cannot be replaced
        return
    path = path.resolve()
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        scratch.touch()
        if path.exists():
            shutil.copymode(path, scratch)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield scratch
        try:
            scratch.replace(path)
        except PermissionError:  # as on Windows, while Excel shows the file
            raise InputError(f"cannot write {path}: close it if another program has it open") from None
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file whole."""
    with whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


@contextmanager
def sheet(path: Path, *columns: str, encoding: str = "utf-8") -> Iterator[Any]:
    """The writer of a CSV file that is written whole."""
    with whole(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        yield writer
