"""Named columns, a batch of rows at a time. Columns in memory need only NumPy; `files` reads the others."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Protocol

import numpy as np

from mcspec_check.errors import InputError
from mcspec_check.record.logs.labels import Labels, frozen, text
from mcspec_check.replay.steps import Floats, Ints

BATCH_ROWS = 65_536


class Column(Protocol):
    def cells(self, at: Ints) -> list[Any]: ...

    def numbers(self) -> Floats:
        """NaN where a cell is not a number."""

    def numbered(self, labels: Labels) -> Ints:
        """-1 where a cell is blank."""

    def runs(self) -> tuple[Ints, "Column"]:
        """Where each run of equal cells starts, and a cell from each."""


@dataclass(frozen=True)
class Batch:
    source: str
    columns: dict[str, Column]
    rows: Sequence[int] | Ints  # as a spreadsheet would number them; from 0 for columns in memory

    def labels(self, name: str, labels: Labels) -> Ints:
        numbers = self.columns[name].numbered(labels)
        if numbers.min() < 0:
            self.refuse(int(numbers.argmin()), f"the {name} is empty")
        return numbers

    def texts(self, name: str, at: Ints) -> list[str]:
        return [text(cell) for cell in self.columns[name].cells(at)]

    def refuse_number(self, name: str, at: int) -> NoReturn:
        (cell,) = self.texts(name, np.array([at]))
        hint = "; write it with a decimal point and no thousands separator" if "," in cell[:20] else ""
        self.refuse(at, f"the {name} {cell[:40]!r} is not a finite number{hint}" if cell else f"the {name} is empty")

    def refuse(self, at: int, problem: str) -> NoReturn:
        raise InputError(f"{self.source}, row {self.rows[at]}: {problem}")


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def headings(source: Any) -> list[Any]:
    """The column names of a dict, a data frame, an Arrow table or a structured array."""
    if isinstance(source, np.ndarray):
        return list(source.dtype.names or ())
    if hasattr(source, "keys"):
        return list(source.keys())
    return list(getattr(source, "column_names", getattr(source, "columns", ())))


def folded(found: Sequence[object]) -> list[str]:
    return [str(heading).strip(" \t\ufeff\xa0#%'\"").casefold() for heading in found]


def locate(names: Sequence[str], found: Sequence[object], source: str) -> list[int]:
    """The position of each named column."""
    headings = folded(found)
    for name in names:
        if headings.count(name) != 1:
            problem = "more than one column" if name in headings else "no column"
            has = ", ".join(str(heading)[:30] for heading in found[:12]) or "none"
            raise InputError(f"{source} has {problem} named {name!r}: it needs {', '.join(names)}, and has {has}")
    return [headings.index(name) for name in names]


def batches(source: Any, names: Sequence[str], title: str) -> Iterator[Batch]:
    """The named columns of a file or of something in memory, which messages call by `title`."""
    if is_path(source):
        try:
            from mcspec_check.record.logs.files import read
        except ImportError as error:
            raise InputError(f"reading {title} needs the extra `logs`: pip install pyarrow chardet ({error})") from None
        yield from read(Path(source), names)
        return
    found = headings(source)
    arrays = {name: _array(source[found[i]]) for name, i in zip(names, locate(names, found, title), strict=True)}
    size, *others = {len(array) for array in arrays.values()}
    if others:
        lengths = ", ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise InputError(f"the columns of {title} differ in length: {lengths}")
    for start in range(0, size, BATCH_ROWS):
        stop = min(start + BATCH_ROWS, size)
        yield Batch(title, {name: Array(array[start:stop]) for name, array in arrays.items()}, range(start, stop))


def _array(column: Any) -> Any:
    if not hasattr(column, "__len__") or isinstance(column, str):
        raise InputError(f"a column must be an array or a list, not {type(column).__name__}")
    return np.asarray(column) if hasattr(column, "__array__") else np.fromiter(column, dtype=object)


@dataclass(frozen=True)
class Array:
    """A column in memory. In a two-dimensional one, each row is a tuple."""

    values: Any

    def cells(self, at: Ints) -> list[Any]:
        return list(self.values[at])

    def numbers(self) -> Floats:
        try:
            return np.asarray(self.values, dtype=float).reshape(len(self.values))
        except (TypeError, ValueError, OverflowError):
            return np.array([number(value) for value in self.values])

    def numbered(self, labels: Labels) -> Ints:
        if self.values.dtype == object or self.values.ndim > 1:
            seen: dict[Any, int] = {}
            cells = self.values.tolist() if self.values.ndim == 1 else map(tuple, self.values.tolist())
            hashable = (cell if type(cell) in (str, int) else frozen(cell) for cell in cells)
            codes = np.array([seen.setdefault(cell, len(seen)) for cell in hashable])
            return labels.number(seen).take(codes)
        distinct, codes = np.unique(self.values, return_inverse=True)
        return labels.number(distinct.tolist()).take(codes)

    def runs(self) -> tuple[Ints, "Array"]:
        changed = (self.values[1:] != self.values[:-1]).any(axis=tuple(range(1, self.values.ndim)))
        starts = np.flatnonzero(np.r_[True, changed])
        return starts, Array(self.values[starts])


def number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
