"""The syntax tree of a Python file or a notebook."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

from mcspec_check.errors import InputError

MAX_SOURCE_BYTES = 2 << 20
MAX_NOTEBOOK_BYTES = 200 << 20  # most of a notebook is its pictures
_TIMED = re.compile(r"^(\s*)%time\s+", re.MULTILINE)
_MAGIC = re.compile(r"(\s*)(?:[\w, ]+=\s*)?[%!?]|(\s*)[\w.]+\?\??$|(\s*)(?:pip3?|conda|cd|ls|pwd)(?: [^=]|$)")
_RUNS_ITS_BODY = ("%%time", "%%capture", "%%prun")


def parse(path: Path) -> ast.Module:
    """A notebook's lines are numbered as if its code cells stood in one file."""
    notebook = path.suffix.lower() == ".ipynb"
    limit = MAX_NOTEBOOK_BYTES if notebook else MAX_SOURCE_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path.name} is over the limit of {limit >> 20} MB")
    try:
        if notebook:
            return ast.Module([statement for cell in _cells(path) for statement in cell.body], [])
        return ast.parse(path.read_bytes(), path.name)
    except SyntaxError as error:
        place = f" at line {error.lineno} of {error.filename}" if error.lineno else ""
        raise InputError(f"{type(error).__name__}{place}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path.name} cannot be read: {str(error) or 'it is nested too deeply'}") from None


def _cells(path: Path) -> Iterator[ast.Module]:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (KeyError, TypeError):
        raise InputError("it has no list of cells, as notebooks of format 4 do") from None
    if sum(map(len, sources)) > MAX_SOURCE_BYTES:
        raise InputError(f"its code is over the limit of {MAX_SOURCE_BYTES >> 20} MB")
    lines_before = 0
    for number, source in enumerate(sources, start=1):
        if not source.lstrip().startswith("%%") or source.lstrip().startswith(_RUNS_ITS_BODY):
            yield ast.increment_lineno(_without_magics(source, f"code cell {number}"), lines_before)
        lines_before += len(source.splitlines())


def _without_magics(source: str, name: str) -> ast.Module:
    """Only a line that Python rejects is taken as a magic: `% n` may continue an expression."""
    lines = _TIMED.sub(r"\1", source).split("\n")
    indent = next((line[: -len(line.lstrip())] for line in lines if line.strip()), "")
    lines = [line.removeprefix(indent) for line in lines]  # as IPython does
    while True:
        try:
            return ast.parse("\n".join(lines), name)
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if not (magic := _MAGIC.match(lines[at])):
                raise
            while lines[at].endswith("\\") and at + 1 < len(lines):
                lines[at : at + 2] = "", lines[at + 1]
                at += 1
            lines[at] = f"{magic[magic.lastindex or 1]}pass"
