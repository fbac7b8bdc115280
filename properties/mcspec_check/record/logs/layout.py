"""Finding the delimiter and the first row of a text file, under whatever a program or a person put above it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from mcspec_check.record.logs.columns import folded, is_word

HEAD_BYTES, HEAD_LINES = 131_072, 100
DELIMITERS = "\t;|, "  # in this order, since a cell may hold a decimal comma or a space
_SPACES = re.compile(rb'("[^"\r\n]*")|[ \t]+')
_MARGINS = re.compile(rb"(?<![^\r\n]) | (?![^\r\n])")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    row: int  # of the header, or of the first values if there is no header; from 1
    top: list[str]  # the cells of that row, one for each column
    below: list[list[str]]  # those of the next few rows

    def numbers_its_rows(self) -> bool:
        """Tell whether the first column of a file with no header only counts the rows."""
        return _counts_up([self.top, *self.below])


def layout(head: bytes, names: Sequence[str]) -> Layout:
    """Lay out a file by its first lines. The header is the line with the most of `names`, if it has two or more."""
    lines = head[:HEAD_BYTES].splitlines()[:HEAD_LINES]
    at, delimiter, most = 0, ",", 0
    for line, choice in product(range(len(lines)), DELIMITERS):
        if most < len(names) and (named := len(set(names) & set(folded(_cells(lines[line], choice))))) > most:
            at, delimiter, most = line, choice, named
    if most < 2:
        delimiter = next((d for d in DELIMITERS if _usual_width([_cells(line, d) for line in lines]) > 1), ",")
    rows = [_cells(line, delimiter) for line in lines]
    at = _first_row(rows) if most < 2 else at
    top, below = rows[at], [cells for cells in rows[at + 1 :] if any(cells)]
    if below and len(below[0]) == len(top) + 1:
        if not below[0][-1]:
            top = [*top, ""]  # each row ends in a delimiter
        elif most < 2 or _counts_up(below) and (delimiter != "," or lines[at].startswith(b'"')):
            top = ["", *top]  # R's write.table and pandas' to_string give the row names no heading
    return Layout(delimiter, at + 1, top, below)


def single_spaced(text: bytes) -> bytes:
    """Remove the padding from columns that are set apart by spaces."""
    if b"  " in text or b"\t" in text:
        text = _SPACES.sub(lambda found: found[1] or b" ", text) if b'"' in text else re.sub(rb"[ \t]+", b" ", text)
    if any(margin in b"\n" + text + b"\n" for margin in (b"\n ", b" \n", b"\r ", b" \r")):
        text = _MARGINS.sub(b"", text)
    return text


def _cells(line: bytes, delimiter: str) -> list[str]:
    """Split a line. The # or % that marks a header as a comment is left out, and a remark has no cells."""
    if re.match(rb'[#%].*:|# Created by|"?sep=', line):
        return []
    line = re.sub(rb"^[#%] +", b"", line)
    line = single_spaced(line) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line.decode(errors="replace")], delimiter=delimiter), [])]


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in reversed(rows) if any(cells))
    return max(widths, key=widths.__getitem__, default=0)


def _first_row(rows: list[list[str]]) -> int:
    """Find the first row that is no title: it has the usual width or only numbers, or is a header one short."""
    width = _usual_width(rows)
    starts = (any(cells[1:]) and (len(cells) == width or not any(map(is_word, cells))) for cells in rows)
    at = next((at for at, is_start in enumerate(starts) if is_start), 0)
    return at - 1 if at and len(rows[at - 1]) == len(rows[at]) - 1 > 1 else at


def _counts_up(rows: list[list[str]]) -> bool:
    return any(all(cells[0] == str(at) for at, cells in enumerate(rows, start)) for start in (0, 1))
