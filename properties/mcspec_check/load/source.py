"""Reading a Python file or a notebook into one syntax tree of plain Python."""

import ast
import json
import os
import re
import textwrap
import warnings
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path

from mcspec_check.errors import InputError
from mcspec_check.findings import SourceLine
from mcspec_check.load import magics

MAX_SOURCE_BYTES = 2 << 20
MAX_NOTEBOOK_BYTES = 200 << 20  # most of a notebook is its pictures
LINES_AROUND = 2
_CELL_MAGIC = re.compile(r"(\s*)%%(\w+)(.*)")
_PYTHON_2 = re.compile(
    r"(^|:|;)\s*(print|exec)(\s+[^\s(=]|\s*[\"'])"
    r"|^\s*(except|raise) [\w.]+\s*,"
    r"|\blambda\s*\(|^\s*def .*[(,]\s*\(\w+,|\s<>\s|\b\d+L\b|\bur[\"']"
)
_PYTHON_2_CURE = "this is Python 2, and mcspec runs Python 3: convert it, for example with 2to3"


@dataclass(frozen=True)
class _Passage:
    """A file, a cell, or the code that a magic quotes on line `quoted_at` of the tree."""

    file: str
    cell: int | None
    lines: list[str]
    quoted_at: int | None = None


class Source:
    """A notebook's lines are numbered as if its code cells stood in one file, and its code cells are counted from 1.

    Code that is brought in by `%run`, or quoted in an exported magic, has numbers after the file's last line.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.remarks: list[str] = []
        self._places: list[tuple[_Passage, int]] = []  # for each line of the tree
        self._reading: list[Path] = []
        self.tree = ast.Module(self._read(path), [])

    def cell_of(self, line: int) -> int | None:
        """The code cell that holds a line of the tree, or None in a .py file."""
        return self.line(line).cell

    def line(self, line: int) -> SourceLine:
        """A line of the tree as its author sees it."""
        if not 0 < line <= len(self._places):
            return SourceLine(self.path.name, line, "")
        passage, at = self._places[line - 1]
        if passage.quoted_at and len(passage.lines) == 1:
            return self.line(passage.quoted_at)
        before, after = passage.lines[max(0, at - LINES_AROUND) : at], passage.lines[at + 1 : at + 1 + LINES_AROUND]
        found = SourceLine(passage.file, at + 1, passage.lines[at], passage.cell, tuple(before), tuple(after))
        if passage.quoted_at:
            outer = self.line(passage.quoted_at)
            return replace(found, file=outer.file, line=outer.line, cell=outer.cell)
        return found

    def _read(self, path: Path) -> list[ast.stmt]:
        is_notebook = path.suffix.lower() == ".ipynb"
        limit = MAX_NOTEBOOK_BYTES if is_notebook else MAX_SOURCE_BYTES
        if path.stat().st_size > limit:
            raise InputError(f"{path.name} is over the limit of {limit >> 20} MB")
        self._reading.append(path.resolve())
        try:
            if is_notebook:
                return self._read_notebook(path)
            text = _decoded(path)
            return self._statements(text, self._number(_Passage(path.name, None, _lines(text))))
        except SyntaxError as error:
            raise InputError(self._explain(error)) from None
        except InputError:
            raise
        except (ValueError, RecursionError, MemoryError) as error:
            raise InputError(f"{path.name} cannot be read: {str(error) or 'it is nested too deeply'}") from None
        finally:
            self._reading.pop()

    def _read_notebook(self, path: Path) -> list[ast.stmt]:
        cells, is_python_2 = _code_cells(path)
        offsets = [self._number(_Passage(path.name, n, _lines(text))) for n, text in enumerate(cells, start=1)]
        statements, errors = [], []
        for text, offset in zip(cells, offsets, strict=True):
            try:
                statements += self._statements(_without_cell_magic(text), offset)
            except SyntaxError as error:
                if is_python_2 and self._is_python_2(error):
                    raise
                errors.append(error)
        if errors and not statements:
            raise errors[0]
        self.remarks += [f"a cell was left out: {self._explain(error)}" for error in errors]
        return statements

    def _number(self, passage: _Passage) -> int:
        """Give the passage the next line numbers, and return how many come before it."""
        offset = len(self._places)
        self._places += [(passage, at) for at in range(len(passage.lines))]
        return offset

    def _statements(self, text: str, offset: int) -> list[ast.stmt]:
        try:
            tree = ast.increment_lineno(_parse(text), offset)
        except SyntaxError as error:
            error.lineno = offset + min(error.lineno or 1, len(_lines(text)))
            raise
        if any(isinstance(node, ast.Name) and node.id == "get_ipython" for node in ast.walk(tree)):
            tree = magics.PlainCalls(self._quoted, self._included).visit(tree)
        if "await" not in text and "async" not in text:
            return tree.body
        return [plain for statement in tree.body for plain in magics.without_await(statement)]

    def _quoted(self, code: str, line: int) -> list[ast.stmt]:
        return self._statements(_without_cell_magic(code), self._number(_Passage("", None, _lines(code), line)))

    def _included(self, name: str) -> list[ast.stmt]:
        """The statements of the file that `%run` names. Arguments may follow its name, and `.py` may be left off."""
        names = [each + suffix for each in (name, name.partition(" ")[0]) for suffix in ("", ".py", ".ipynb")]
        path = next(filter(os.path.isfile, (self.path.parent / each for each in names)), None)
        try:
            if path is None:
                raise InputError(f"there is no such file beside {self.path.name}")
            return [] if path.resolve() in self._reading else self._read(path)
        except InputError as error:
            self.remarks.append(f"%run {name} was left out: {error}")
            return []

    def _is_python_2(self, error: SyntaxError) -> bool:
        return bool(_PYTHON_2.search(self.line(error.lineno or 1).text))

    def _explain(self, error: SyntaxError) -> str:
        at = self.line(error.lineno or 1)
        place = f"code cell {at.cell}" if at.cell else at.file
        why = _PYTHON_2_CURE if self._is_python_2(error) else error.msg
        return f"{type(error).__name__} at line {at.line} of {place}: {why}"


def read(path: Path) -> Source:
    """Read a .py or .ipynb file. Raises InputError, with the cause, if it cannot be run as Python."""
    with warnings.catch_warnings(action="ignore"):  # such as those of "\d" in a string
        return Source(path)


def _parse(text: str) -> ast.Module:
    """Only text that Python rejects is given to IPython's transformer."""
    try:
        tree = ast.parse(text)
    except SyntaxError:
        tree = ast.parse(text := magics.as_calls(text))
    compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)  # which finds a stray `return`
    return tree


def _lines(text: str) -> list[str]:
    """Unlike `splitlines`, this counts lines as Python does."""
    return text.removesuffix("\n").split("\n") if text else []


def _without_cell_magic(text: str) -> str:
    if magic := _CELL_MAGIC.match(text):
        blank_lines = "\n" * magic[1].count("\n")
        body = text[magic.end() :]
        if magic[2] in magics.RUN_THEIR_CODE:
            return blank_lines + _without_cell_magic(body)
        return blank_lines + magics.cell_magic_code(magic[2], magic[3], body[1:])
    return textwrap.dedent(text) if text.lstrip("\n").startswith((" ", "\t")) else text  # as IPython does


def _decoded(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except (SyntaxError, UnicodeError):
        raise InputError(
            f"{path.name} is not UTF-8, and declares no encoding that fits, so Python cannot read it: "
            "save it as UTF-8, or name its encoding on the first line, as in # coding: gbk"
        ) from None


def _code_cells(path: Path) -> tuple[list[str], bool]:
    """The text of each code cell, and whether the notebook was made for Python 2. Formats 2 to 4 are read."""
    try:
        notebook = json.loads(path.read_bytes())
        cells = [cell for sheet in notebook.get("worksheets") or [notebook] for cell in sheet["cells"]]
        texts = [
            "".join(cell.get("source") or cell.get("input") or "") for cell in cells if cell["cell_type"] == "code"
        ]
        language = notebook.get("metadata", {}).get("language_info", {})
        name, version = str(language.get("name", "python")), str(language.get("version", ""))
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8, as a notebook must be: save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name} is not a notebook, since its JSON breaks at line {error.lineno}: save or download it again"
        ) from None
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path.name} is not a notebook: it has no list of cells") from None
    if "python" not in name.lower():
        raise InputError(f"{path.name} is a notebook in {name[:20]}: other languages are checked with --exec")
    if sum(map(len, texts)) > MAX_SOURCE_BYTES:
        raise InputError(f"the code of {path.name} is over the limit of {MAX_SOURCE_BYTES >> 20} MB")
    texts = [re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")) for text in texts]
    return texts, version.startswith("2") or "worksheets" in notebook
