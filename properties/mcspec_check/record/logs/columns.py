"""Named columns, a batch of rows at a time. Those in memory are read here, and need only NumPy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

import numpy as np

from mcspec_check.errors import InputError
from mcspec_check.record.logs.labels import Labels, frozen, text
from mcspec_check.replay.steps import Floats, Ints

BATCH_ROWS = 65_536
NO_VALUE = ("", "na", "nan", "-nan", "-nan(ind)", "n/a", "#n/a", "#div/0!")  # what 0/0 becomes for a pair never visited
MAX_COLUMNS = 1000  # a dict with more keys is a table of states
OTHER_NAMES = {"ep": "episode", "s": "state", "a": "action", "r": "reward"}
OTHER_NAMES |= dict.fromkeys(["value", "q_value", "qvalue", "q value", "q-value", "q(s,a)"], "q")


class Column(Protocol):
    """One column of a batch."""

    def cells(self, at: Ints) -> list[Any]:
        """Give the cells at these places, as they are."""

    def numbers(self) -> Floats:
        """Give the cells as numbers, with NaN for one that is not."""

    def numbered(self, labels: Labels) -> Ints:
        """Give each cell's number among `labels`, or -1 if it is blank."""

    def runs(self) -> tuple[Ints, "Column"]:
        """Give the place where each run of equal cells starts, and a cell from each."""


@dataclass(frozen=True)
class Batch:
    """Some rows of a log or a table."""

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


class Source(Protocol):
    """A file, or something in memory, from which certain columns are wanted."""

    def names_its_columns(self) -> bool:
        """Tell whether each wanted column has its heading."""

    def batches(self) -> Iterator[Batch]:
        """Give the wanted columns. Where they have no headings, they are taken in order."""

    def grid(self) -> tuple[Any, Ints] | None:
        """Give all the cells, with any header, and the number of each row. None if they do not form a matrix."""


def headings(source: Any) -> list[Any]:
    """Give the column names of a dict, a data frame, an Arrow table or a structured array."""
    if isinstance(source, np.ndarray):
        return list(source.dtype.names or ())
    if hasattr(source, "keys"):
        return list(source.keys())
    return list(getattr(source, "column_names", getattr(source, "columns", ())))


def folded(found: Sequence[object]) -> list[str]:
    """Give headings in our own spelling. A column called `value` is `q`, unless another is called `q`."""
    names = [str(heading).strip(" \t\ufeff\xa0#%'\"").casefold() for heading in found]
    return [name if OTHER_NAMES.get(name) in names else OTHER_NAMES.get(name, name) for name in names]


def is_unnamed(heading: object) -> bool:
    """Tell whether a heading is one that pandas, R or MATLAB makes up, such as 0, V1 or Var1."""
    return bool(re.fullmatch(r"((v|x|var|col|column|level|unnamed:)[ _.]?)?\d*", folded([heading])[0]))


def locate(names: Sequence[str], found: Sequence[object], source: str) -> list[int]:
    """Give the position of each named column. Unnamed ones are taken in order, after any column of row names."""
    headings = folded(found)
    first = int(headings[:1] == [""] and len(headings) > len(names))
    in_order = (heading == name or is_unnamed(heading) for heading, name in zip(headings[first:], names, strict=True))
    if len(headings) == first + len(names) and all(in_order):
        return list(range(first, len(headings)))
    for name in names:
        if headings.count(name) != 1:
            problem = "more than one column" if name in headings else "no column"
            has = ", ".join(str(heading)[:30] for heading in found[:12]) or "none"
            raise InputError(f"{source} has {problem} named {name!r}: it needs {', '.join(names)}, and has {has}")
    return [headings.index(name) for name in names]


@dataclass(frozen=True)
class InMemory:
    """A source that is a dict of columns, a data frame, an Arrow table or an array."""

    content: Any
    names: Sequence[str]
    title: str

    def names_its_columns(self) -> bool:
        found = headings(self.content)
        return len(found) <= MAX_COLUMNS and set(self.names) <= set(folded(found))

    def batches(self) -> Iterator[Batch]:
        content = dict(enumerate(self.content.T)) if self.grid() else self.content
        found = headings(content)
        places = locate(self.names, found, self.title)
        arrays = {name: _array(content[found[at]]) for name, at in zip(self.names, places, strict=True)}
        size, *others = {len(array) for array in arrays.values()}
        if others:
            lengths = ", ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
            raise InputError(f"the columns of {self.title} differ in length: {lengths}")
        for start in range(0, size, BATCH_ROWS):
            columns: dict[str, Column] = {name: Array(a[start : start + BATCH_ROWS]) for name, a in arrays.items()}
            yield Batch(self.title, columns, range(start, min(start + BATCH_ROWS, size)))

    def grid(self) -> tuple[Any, Ints] | None:
        cells = self.content
        if not (isinstance(cells, np.ndarray) and cells.ndim == 2 and cells.size and cells.dtype.kind in "biufUO"):
            return None
        return cells.astype(object) if cells.dtype.kind == "U" else cells, np.arange(len(cells))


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


def is_word(cell: object) -> bool:
    """Tell whether a cell is neither a number nor a mark for a missing one."""
    return bool(np.isnan(number(cell))) and text(cell).lower() not in NO_VALUE


def number(value: Any) -> float:
    """Give a cell as a number, or NaN."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
