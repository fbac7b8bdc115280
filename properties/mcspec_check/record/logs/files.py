"""The one streaming reader of CSV, TSV and Parquet."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mcspec_check.errors import InputError
from mcspec_check.record.logs.columns import BATCH_ROWS, Batch, Column, locate, number
from mcspec_check.record.logs.labels import Labels, text
from mcspec_check.record.logs.layout import HEAD_BYTES, Layout, layout
from mcspec_check.replay.steps import Floats, Ints

BLOCK = 1 << 20  # characters
LINES_IN_A_CELL = 100

Rows = tuple[list[Any], range | Ints]  # Arrow arrays, and the number of each row


def read(path: Path, names: Sequence[str]) -> Iterator[Batch]:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file" if path.exists() else f"{path}: no such file")
    try:
        with pa.input_stream(path) as stream:
            head = stream.read(HEAD_BYTES)
        form = None if head.startswith(b"PAR1") else layout(head, names, str(path))
        readings = [_Reading(decimal_comma=form is not None and form.delimiter == ";") for _ in names]
        for arrays, rows in _delimited(path, form) if form else _parquet(path, names):
            if len(rows):
                columns: list[Column] = [_Arrow(*pair) for pair in zip(arrays, readings, strict=True)]
                yield Batch(str(path), dict(zip(names, columns, strict=True)), rows)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {str(error)[:200]}") from None


def _parquet(path: Path, names: Sequence[str]) -> Iterator[Rows]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, buffer_size=BLOCK, pre_buffer=False) as file:
        found = file.schema_arrow.names
        wanted = [found[i] for i in locate(names, found, str(path))]
        row = 1
        for batch in file.iter_batches(BATCH_ROWS, columns=wanted, use_threads=False):
            yield [_plain(batch[name]) for name in wanted], range(row, row + len(batch))
            row += len(batch)


def _plain(array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        return array.dictionary_decode()
    if pa.types.is_nested(array.type):
        cells = array.to_pylist()
        return pa.array([text(tuple(cell.values()) if isinstance(cell, dict) else cell) for cell in cells])
    return array


def _delimited(path: Path, form: Layout) -> Iterator[Rows]:
    """Arrow's own streaming decodes in a thread, which aborts the process if Python exits in mid-file."""
    with io.TextIOWrapper(pa.input_stream(path), form.encoding, "backslashreplace", newline="") as file:
        for _ in range(form.header_row):
            file.readline(BLOCK)
        row = form.header_row + 1
        while lines := _lines(file, f"{path}, after row {row - 1}"):
            arrays, rows, row = _parse(lines, row, form, path)
            yield _filled(arrays, rows)


def _lines(file: io.TextIOWrapper, where: str) -> bytes:
    """A block of whole rows."""
    lines = file.read(BLOCK) + (rest := file.readline(BLOCK))
    if len(rest) == BLOCK:
        raise InputError(f"{where}: a row is longer than {BLOCK:,} characters")
    parts, quotes = [lines], lines.count('"') if '"' in lines else 0
    while quotes % 2 and len(parts) < LINES_IN_A_CELL:
        parts.append(file.readline(HEAD_BYTES))
        quotes += parts[-1].count('"')
    return "".join(parts).encode(errors="backslashreplace")


def _parse(lines: bytes, row: int, form: Layout, path: Path) -> tuple[list[Any], range | Ints, int]:
    """Our columns, their rows' numbers and the next. Cells stay bytes, so no label is taken for a missing value."""
    blanks: list[int] = []
    misfits: list[Any] = []

    def on_odd_row(odd: Any) -> str:
        if odd.text.strip(" \t\x1a" + form.delimiter):
            misfits.append(odd)
        blanks.append(odd.number - 1)
        return "skip"

    names = [str(i) for i in range(form.width)]
    wanted = [names[i] for i in form.positions]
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
        hint = "; quote labels that hold the delimiter" if odd.actual_columns > form.width else ""
        counts = f"{odd.actual_columns} fields where the header has {form.width}"
        raise InputError(f"{path}, row {row + odd.number - 1}: {counts}{hint}: {odd.text[:60]}")
    stop = row + len(table) + len(blanks)
    rows = np.delete(np.arange(row, stop), blanks) if blanks else range(row, stop)
    if not len(table):
        return [], rows, stop
    if b'"' in lines and (at := _open_quote(table[names[-1]].chunk(0), form)) >= 0:
        raise InputError(f"{path}, row {rows[at]}: a quote is not closed, and takes in the rows below")
    return [table[name].chunk(0) for name in wanted], rows, stop


def _open_quote(last: Any, form: Layout) -> int:
    """In any column but the last, a quote left open gives a row of the wrong width."""
    if b"\n" not in last.buffers()[2].to_pybytes():
        return -1
    whole_row = rf"\n([^\n]*[{form.delimiter}]){{{min(form.width - 1, 100)}}}"
    return int(pc.index(pc.match_substring_regex(last, whole_row), True).as_py())


def _filled(arrays: list[Any], rows: range | Ints) -> Rows:
    """Leave out the rows in which all our cells are empty."""
    if not len(rows) or pc.min(pc.binary_length(arrays[0])).as_py():
        return arrays, rows
    kept = np.flatnonzero(sum(_numpy(pc.binary_length(array)) for array in arrays))
    return [array.take(_arrow(kept)) for array in arrays], np.asarray(rows)[kept]


@dataclass
class _Reading:
    """What the earlier batches of a column have settled."""

    decimal_comma: bool
    labels: Any = None
    numbers: Ints = field(default_factory=lambda: np.empty(0, np.intp))


@dataclass(frozen=True)
class _Arrow:
    values: Any
    reading: _Reading

    def cells(self, at: Ints) -> list[Any]:
        return list(self.values.take(_arrow(at)).to_pylist())

    def numbers(self) -> Floats:
        with suppress(pa.ArrowException):
            self.values[:8].cast(pa.float64())  # a cast that fails is slow, so try a little first
            return _floats(self.values)
        with suppress(pa.ArrowException):
            return _floats(self._respelled())
        return np.array([number(text(cell)) for cell in self.values.to_pylist()])

    def _respelled(self) -> Any:
        """With a decimal point and no padding. Null for what is no number, or could be two: 1,234."""
        cells = pc.utf8_trim_whitespace(self.values.cast(pa.string()))
        cells = pc.replace_substring(cells, "−", "-")
        if not self.reading.decimal_comma:
            only_decimal = r"^[-+]?(0,\d+|\d+,(\d\d?|\d{4,})([eE].*)?)$"
            self.reading.decimal_comma = bool(pc.any(pc.match_substring_regex(cells, only_decimal)).as_py())
        if self.reading.decimal_comma:
            cells = pc.replace_substring(cells, ",", ".")
        return pc.if_else(pc.match_substring_regex(cells, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"), cells, None)

    def numbered(self, labels: Labels) -> Ints:
        """Only a label not met before passes through Python."""
        known = self.reading
        both = pa.concat_arrays([self.values[:0] if known.labels is None else known.labels, self.values])
        encoded, before = both.dictionary_encode(null_encoding="encode"), len(known.numbers)
        known.labels = encoded.dictionary
        if len(known.labels) > before:
            known.numbers = np.concatenate([known.numbers, labels.number(known.labels[before:].to_pylist())])
        return np.asarray(known.numbers.take(_numpy(encoded.indices)[before:]))

    def runs(self) -> tuple[Ints, "_Arrow"]:
        runs = pc.run_end_encode(self.values, run_end_type=pa.int64())
        return np.r_[0, _numpy(runs.run_ends)[:-1]], _Arrow(runs.values, self.reading)


def _floats(array: Any) -> Floats:
    floats = array.cast(pa.float64(), safe=False)
    return np.asarray(_numpy(floats.fill_null(np.nan) if floats.null_count else floats))


def _numpy(array: Any) -> Any:
    """Arrow's own conversions to and from NumPy import pandas, which takes longer than a small audit."""
    return np.from_dlpack(array)


def _arrow(at: Ints) -> Any:
    return pa.Array.from_buffers(pa.int64(), len(at), [None, pa.py_buffer(at.astype(np.int64))])
