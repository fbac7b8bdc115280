"""Reading CSV, TSV and Parquet with Arrow, a block at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mcspec_check.errors import InputError
from mcspec_check.record.logs.columns import BATCH_ROWS, Batch, Column, folded, is_word, locate, number
from mcspec_check.record.logs.decoding import BLOCK, text_blocks
from mcspec_check.record.logs.labels import Labels, text
from mcspec_check.record.logs.layout import Layout, layout, single_spaced
from mcspec_check.replay.steps import Floats, Ints

Rows = tuple[list[Any], range | Ints]  # Arrow arrays, and the number of each row


class ParquetFile:
    """A source whose columns always have headings."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self._path, self._names = path, names

    def names_its_columns(self) -> bool:
        return True

    def batches(self) -> Iterator[Batch]:
        return _batches(self._path, self._names, self._rows(), decimal_comma=False)

    def grid(self) -> None:
        return None

    def _rows(self) -> Iterator[Rows]:
        from pyarrow import parquet

        with parquet.ParquetFile(self._path, buffer_size=BLOCK, pre_buffer=False) as file:
            found = file.schema_arrow.names
            wanted = [found[i] for i in locate(self._names, found, str(self._path))]
            row = 1
            for batch in file.iter_batches(BATCH_ROWS, columns=wanted, use_threads=False):
                yield [_plain(batch[name]) for name in wanted], range(row, row + len(batch))
                row += len(batch)


class TextFile:
    """A source whose cells are set apart by a delimiter or by spaces."""

    def __init__(self, path: Path, names: Sequence[str], encodings: set[str]) -> None:
        self._path, self._names, self._encodings = path, names, encodings
        with _refusing(path):
            head = b"".join(islice(text_blocks(path, encodings), 1 if path.stat().st_size > BLOCK else 2))
        if not head.strip():
            raise InputError(f"{path} is empty")
        self._form = layout(head, names)

    def names_its_columns(self) -> bool:
        return set(self._names) <= set(folded(self._form.top))

    def batches(self) -> Iterator[Batch]:
        form, count = self._form, len(self._names)
        found = form.top
        if not any(cells[-1] for cells in [found, *form.below]):
            found = found[:-1]  # each row ends in a delimiter
        has_header = self._is_header(found)
        if not has_header:
            if len(found) != count and not (len(found) == count + 1 and form.numbers_its_rows()):
                due = ", ".join(self._names)
                raise InputError(f"{self._path} has {len(found)} columns and no header: add one that names {due}")
            found = [""] * len(found)
        rows = self._rows(locate(self._names, found, str(self._path)), form.row + has_header)
        return _batches(self._path, self._names, rows, form.delimiter == ";")

    def grid(self) -> tuple[Any, Ints]:
        form = self._form
        names = [str(at) for at in range(len(form.top))]
        parts, rows = [np.array([form.top], dtype=object)], [np.array([form.row])]
        for batch in _batches(self._path, names, self._rows(range(len(names)), form.row + 1), form.delimiter == ";"):
            parts.append(np.array([batch.texts(name, np.arange(len(batch.rows))) for name in names], dtype=object).T)
            rows.append(np.asarray(batch.rows))
        cells = np.concatenate(parts)
        while cells.shape[1] > 1 and not any(cells[:, -1]):
            cells = cells[:, :-1]  # each row ends in a delimiter
        respelled = _Arrow(pa.array(cells.ravel().tolist(), pa.string()), _Settled(form.delimiter == ";")).respelled()
        cells.flat[:] = [new or old for new, old in zip(respelled.to_pylist(), cells.flat, strict=True)]
        return cells, np.concatenate(rows)

    def _is_header(self, top: list[str]) -> bool:
        """Tell a header from a first row of values. That of pandas' unnamed columns, 0, 1, 2, ..., may be either."""
        count = len(self._names)
        if top[-count:] != [str(at) for at in range(count)]:
            return len(set(self._names) & set(folded(top))) > 1 or all(is_word(c.replace(",", ".")) for c in top if c)
        below = [cells for cells in self._form.below if len(cells) == count]
        if below and all(any(cells[at] == top[at] for cells in below) for at in range(1, count)):
            raise InputError(
                f"{self._path}: the row {', '.join(top)} may be a header or a step: "
                f"begin the file with the header {', '.join(self._names)}"
            )
        return True

    def _rows(self, positions: Iterable[int], row: int) -> Iterator[Rows]:
        """Give these columns from this row on."""
        blocks = text_blocks(self._path, self._encodings)
        for lines in chain([_without_lines(next(blocks), row - 1)], blocks):
            if lines := single_spaced(lines) if self._form.delimiter == " " else lines:
                arrays, rows, row = _parse(lines, row, self._form, positions, self._path)
                yield _filled(arrays, rows)


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {str(error)[:200]}") from None


def _batches(path: Path, names: Sequence[str], parts: Iterator[Rows], decimal_comma: bool) -> Iterator[Batch]:
    settled = [_Settled(decimal_comma) for _ in names]
    with _refusing(path):
        for arrays, rows in parts:
            if len(rows):
                columns: list[Column] = [_Arrow(*pair) for pair in zip(arrays, settled, strict=True)]
                yield Batch(str(path), dict(zip(names, columns, strict=True)), rows)


def _plain(array: Any) -> Any:
    """Give a Parquet column of categories as its values, and one of lists or records as text."""
    if pa.types.is_dictionary(array.type):
        return array.dictionary_decode()
    if pa.types.is_nested(array.type):
        cells = array.to_pylist()
        return pa.array([text(tuple(cell.values()) if isinstance(cell, dict) else cell) for cell in cells])
    return array


def _without_lines(lines: bytes, count: int) -> bytes:
    for _ in range(count):
        lines = lines[re.match(rb"[^\r\n]*\r?\n?", lines).end() :]  # type: ignore[union-attr]
    return lines


def _parse(
    lines: bytes, row: int, form: Layout, positions: Iterable[int], path: Path
) -> tuple[list[Any], range | Ints, int]:
    """Give the columns at `positions`, the numbers of their rows, and that of the next row.

    Cells stay bytes, so that no label is taken for a missing value.
    """
    blanks: list[int] = []
    misfits: list[Any] = []

    def on_odd_row(odd: Any) -> str:
        if odd.text.strip(" \t\x1a" + form.delimiter) and not odd.text.startswith(("# ", "```")):
            misfits.append(odd)
        blanks.append(odd.number - 1)
        return "skip"

    names = [str(i) for i in range(len(form.top))]
    wanted = [names[i] for i in positions]
    table = csv.read_csv(
        pa.py_buffer(lines),
        # With threads, Arrow does not number the rows.
        csv.ReadOptions(use_threads=False, block_size=len(lines) + 1, column_names=names),
        csv.ParseOptions(
            delimiter=form.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_odd_row
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.binary()), include_columns=list(dict.fromkeys([*wanted, names[-1]]))
        ),
    ).combine_chunks()
    for odd in misfits:
        hint = "; quote labels that hold the delimiter" if odd.actual_columns > len(form.top) else ""
        counts = f"{odd.actual_columns} fields where the first row has {len(form.top)}"
        raise InputError(f"{path}, row {row + odd.number - 1}: {counts}{hint}: {odd.text[:60]}")
    stop = row + len(table) + len(blanks)
    rows = np.delete(np.arange(row, stop), blanks) if blanks else range(row, stop)
    if not len(table):
        return [], rows, stop
    if b'"' in lines and (at := _open_quote(table[names[-1]].chunk(0), form)) >= 0:
        raise InputError(f"{path}, row {rows[at]}: a quote is not closed, and takes in the rows below")
    return [table[name].chunk(0) for name in wanted], rows, stop


def _open_quote(last: Any, form: Layout) -> int:
    """Find a cell of the last column whose quote was left open, or give -1. In other columns it shows in the width."""
    if b"\n" not in last.buffers()[2].to_pybytes():
        return -1
    whole_row = rf"\n([^\n]*[{form.delimiter}]){{{min(len(form.top) - 1, 100)}}}"
    return int(pc.index(pc.match_substring_regex(last, whole_row), True).as_py())


def _filled(arrays: list[Any], rows: range | Ints) -> Rows:
    """Leave out the rows in which all our cells are empty."""
    if not len(rows) or pc.min(pc.binary_length(arrays[0])).as_py():
        return arrays, rows
    kept = np.flatnonzero(sum(_numpy(pc.binary_length(array)) for array in arrays))
    return [array.take(_arrow(kept)) for array in arrays], np.asarray(rows)[kept]


@dataclass
class _Settled:
    """What the earlier batches of a column have settled."""

    decimal_comma: bool
    labels: Any = None
    numbers: Ints = field(default_factory=lambda: np.empty(0, np.intp))


@dataclass(frozen=True)
class _Arrow:
    """A column of a file."""

    values: Any
    settled: _Settled

    def cells(self, at: Ints) -> list[Any]:
        return list(self.values.take(_arrow(at)).to_pylist())

    def numbers(self) -> Floats:
        with suppress(pa.ArrowException):
            self.values[:8].cast(pa.float64())  # a cast that fails is slow, so try a little first
            return _floats(self.values)
        with suppress(pa.ArrowException):
            return _floats(self.respelled())
        return np.array([number(text(cell)) for cell in self.values.to_pylist()])

    def respelled(self) -> Any:
        """Give numerals with a decimal point and no padding. Words, and the ambiguous 1,234, become null."""
        cells = pc.utf8_trim_whitespace(self.values.cast(pa.string()))
        cells = pc.replace_substring(cells, "−", "-")
        if not self.settled.decimal_comma:
            only_decimal = r"^[-+]?(0,\d+|\d+,(\d\d?|\d{4,})([eE].*)?)$"
            self.settled.decimal_comma = bool(pc.any(pc.match_substring_regex(cells, only_decimal)).as_py())
        if self.settled.decimal_comma:
            cells = pc.replace_substring(cells, ",", ".")
        return pc.if_else(pc.match_substring_regex(cells, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"), cells, None)

    def numbered(self, labels: Labels) -> Ints:
        """Number the cells. For speed, only a label that was not met before passes through Python."""
        known = self.settled
        both = pa.concat_arrays([self.values[:0] if known.labels is None else known.labels, self.values])
        encoded, before = both.dictionary_encode(null_encoding="encode"), len(known.numbers)
        known.labels = encoded.dictionary
        if len(known.labels) > before:
            known.numbers = np.concatenate([known.numbers, labels.number(known.labels[before:].to_pylist())])
        return np.asarray(known.numbers.take(_numpy(encoded.indices)[before:]))

    def runs(self) -> tuple[Ints, "_Arrow"]:
        runs = pc.run_end_encode(self.values, run_end_type=pa.int64())
        return np.r_[0, _numpy(runs.run_ends)[:-1]], _Arrow(runs.values, self.settled)


def _floats(array: Any) -> Floats:
    floats = array.cast(pa.float64(), safe=False)
    return np.asarray(_numpy(floats.fill_null(np.nan) if floats.null_count else floats))


def _numpy(array: Any) -> Any:
    """Convert to NumPy. Arrow's own conversions import pandas, which takes longer than a small audit."""
    return np.from_dlpack(array)


def _arrow(at: Ints) -> Any:
    return pa.Array.from_buffers(pa.int64(), len(at), [None, pa.py_buffer(at.astype(np.int64))])
