"""The list of laws. It is read from the tests' source, so that looking a law up does not import Hypothesis."""

import ast
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

# The files whose laws can be about other code, and then all the files that have laws.
ROLE_FILES = ("test_means", "test_returns", "test_policy", "test_tables")
FILES = (*ROLE_FILES, "test_control", "test_prediction", "test_domains", "test_models")


@dataclass(frozen=True)
class Law:
    """A test's place, docstring and source, and then the arguments of its `@law`."""

    file: str
    function: str
    statement: str
    source: str
    id: str
    cites: tuple[str, ...]
    role: str = "reference"
    only_if: str = ""

    @cached_property
    def test(self) -> Any:
        return getattr(import_module(f"mcspec_laws.{self.file}"), self.function)

    def applies_to(self, subject: object) -> bool:
        return not self.only_if or bool(getattr(subject, self.only_if))


def laws(files: tuple[str, ...] = FILES) -> list[Law]:
    """In the order in which they are written.

    >>> laws()[0].id
    'incremental-equals-batch'
    """
    return [law for file in files for law in _read(file)]


@cache
def _read(file: str) -> list[Law]:
    text = Path(__file__).with_name(f"{file}.py").read_text(encoding="utf-8")
    lines, found = text.splitlines(), []
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
            mark = node.decorator_list[0]
            assert isinstance(mark, ast.Call), f"{node.name} must begin with @law"
            statement = " ".join((ast.get_docstring(node) or "").split("\n\n")[0].split())
            source = "\n".join(lines[mark.end_lineno : node.end_lineno]) + "\n"
            keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in mark.keywords}
            found.append(Law(file, node.name, statement, source, *map(ast.literal_eval, mark.args), **keywords))
    return found
