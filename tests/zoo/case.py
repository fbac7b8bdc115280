"""A subject is one of the right learners in `learners/`, with a few substitutions."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from mcspec_check.faults import TABLE_FAULTS

S, Z = "--spec sutton-barto", "--spec zhou"

# The options under which each learner is right.
FLAGS = {
    "agent": S,
    "driver": f"{S} --visits every --alpha 0.1",
    "factory": S,
    "figure": Z,
    "global_env": Z,
    "pairs": S,
    "script": f"{S} --gamma 0.9 --epsilon 0.3",
    "vectorised": Z,
}


@dataclass(frozen=True)
class Case:
    base: str
    label: str
    # Old text, which occurs once, and new. Further lines of the new text are indented as the old line was.
    edits: dict[str, str] = field(default_factory=dict)
    verdict: str = "pass"
    # One fault must be named. Of two, either may be. No other may.
    faults: tuple[str, ...] = ()
    # In place of the base's options.
    options: str | None = None
    # Words that the report must hold.
    says: str = ""
    notebook: bool = False
    # Its verdict with no options, where that differs: it is another textbook's algorithm, or may be.
    undeclared: str | None = None
    assumes: tuple[str, ...] = ()

    @property
    def name(self):
        return f"{self.label}--{self.base}"

    @property
    def keywords(self):
        """Its options, as `check` takes them."""
        return keywords_of(FLAGS[self.base] if self.options is None else self.options)

    @property
    def shrinks(self):
        """Whether three steps must show the fault."""
        return len(self.faults) == 1 and self.faults[0] in TABLE_FAULTS

    def source(self):
        text = (Path(__file__).parent / "learners" / f"{self.base}.py").read_text(encoding="utf-8")
        for old, new in self.edits.items():
            if text.count(old) != 1:
                raise ValueError(f"{self.name}: {old!r} occurs {text.count(old)} times")
            line = next(line for line in text.splitlines() if old in line)
            text = text.replace(old, new.replace("\n", "\n" + line.removesuffix(line.lstrip())))
        return text

    def write(self, folder):
        """Save the subject in a folder of its own, and return its path."""
        path = Path(folder, self.name, "mc.ipynb" if self.notebook else "mc.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(as_notebook(self.source()) if self.notebook else self.source(), encoding="utf-8")
        return path


def keywords_of(options):
    words = options.split()
    values = [json.loads(word) if word[0].isdigit() else word for word in words[1::2]]
    return {option.removeprefix("--"): value for option, value in zip(words[::2], values, strict=True)}


def as_notebook(source):
    """Cut a file into cells at its top-level paragraphs, and add the magics that people leave in."""
    cells = ["%matplotlib inline\n!echo ready\n%load_ext autoreload"]
    for paragraph in source.split("\n\n"):
        if paragraph.startswith(" "):
            cells[-1] += "\n\n" + paragraph
        else:
            cells.append(paragraph.strip())
    cells = ["%%time\n" + cell if cell.startswith(("for ", "values, ")) else cell for cell in cells]
    code = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    title = {"cell_type": "markdown", "metadata": {}, "source": ["# Homework 3"]}
    cells = [title, *(code | {"source": cell.splitlines(keepends=True)} for cell in cells)]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
