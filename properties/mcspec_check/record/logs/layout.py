"""Finding the header of a delimited file, under whatever a spreadsheet or a person put above it."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import chardet

from mcspec_check.errors import InputError
from mcspec_check.record.logs.columns import folded, locate

HEAD_BYTES = 65_536
HEAD_LINES = 100
DELIMITERS = ",\t;| "


@dataclass(frozen=True)
class Layout:
    encoding: str
    delimiter: str
    header_row: int  # from 1
    width: int
    positions: list[int]  # of the columns asked for


def layout(head: bytes, names: Sequence[str], source: str) -> Layout:
    """The header is the first line that, split by one of the usual delimiters, has the most of `names`."""
    encoding = chardet.detect(head)["encoding"]
    if encoding is None:
        raise InputError(f"{source} is not CSV, TSV or Parquet: save it as CSV")
    encoding = "utf-8" if encoding == "ascii" else encoding  # the rest of the file may need more
    content = head.decode(encoding, errors="replace")
    if not content.strip():
        raise InputError(f"{source} is empty")
    lines = re.split(r"\r\n?|\n", content, maxsplit=HEAD_LINES)[:HEAD_LINES]

    def merit(choice: tuple[int, str]) -> tuple[int, bool]:
        fields = _split(lines[choice[0]], choice[1])
        return len(set(names) & set(folded(fields))), choice[1] != " " and len(fields) > 1

    at, delimiter = max(((at, d) for at in range(len(lines)) for d in DELIMITERS), key=merit)
    header = _split(lines[at], delimiter)
    first = next((line for line in lines[at + 1 :] if line.strip()), "")
    fields = _split(first, delimiter)
    if len(fields) == len(header) + 1 and not fields[-1].strip():
        header.append("")  # each row ends in a delimiter
    elif len(fields) == len(header) + 1 and first.startswith(('"1"', "1\t")):
        header.insert(0, "")  # R's write.table gives its row names no heading
    return Layout(encoding, delimiter, at + 1, len(header), locate(names, header, source))


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter), [])
