"""The report on one or more subjects: as text, JSON, a grade sheet, a page, or Gradescope's results."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from mcspec import SPEC_VERSION
from mcspec_check import __version__
from mcspec_check.errors import InputError
from mcspec_check.findings import SourceLine, SubjectReport, Verdict
from mcspec_check.output import echo, for_stdout, write_text
from mcspec_check.report import gradescope, overview, page, sheet
from mcspec_check.report.comment import Line, comment

FORMAT = 1
COLOURS = {Verdict.FAIL: "red", Verdict.ERROR: "magenta", Verdict.INCONCLUSIVE: "yellow", Verdict.PASS: "green"}


@dataclass(repr=False)
class Report:
    """What was found about some subjects. It is true only if they all pass, and prints as on the command line."""

    subjects: list[SubjectReport]

    @property
    def verdict(self) -> Verdict:
        """The worst of the subjects' verdicts."""
        return Verdict.worst(subject.verdict for subject in self.subjects)

    @property
    def faults(self) -> list[str]:
        """The id of each named mistake, once."""
        return list(dict.fromkeys(fault for subject in self.subjects for fault in subject.faults))

    @property
    def exit_status(self) -> int:
        """0 if all pass, 1 if any fails, and otherwise 2."""
        return {Verdict.PASS: 0, Verdict.FAIL: 1}.get(self.verdict, 2)

    def as_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return {
            "format": FORMAT,
            "version": __version__,
            "specification": SPEC_VERSION,
            "subjects": [_subject_json(subject) for subject in self.subjects],
        }

    def show(self, as_json: bool = False, verbose: bool = False) -> None:
        """Print one subject in full, or several as a row each. `verbose` prints each in full, with every law."""
        if as_json:
            echo(json.dumps(self.as_json(), indent=1))
        else:
            echo("\n".join(map(str if os.environ.get("NO_COLOR") else _coloured, self._lines(verbose))))

    def write_csv(self, path: str | Path) -> None:
        """Write a grade sheet, with a row for each subject."""
        sheet.write(self.subjects, Path(path))

    def write_html(self, path: str | Path) -> None:
        """Write the whole report as one page."""
        write_text(Path(path), page.page(self.subjects))

    def write_gradescope(self, path: str | Path) -> None:
        """Write Gradescope's `results.json`. Raises InputError unless there is exactly one subject."""
        if len(self.subjects) != 1:
            raise InputError(f"Gradescope's results are for one submission, not {len(self.subjects)}")
        write_text(Path(path), json.dumps(gradescope.results(self.subjects[0]), indent=1) + "\n")

    def _lines(self, verbose: bool = False) -> list[Line]:
        if len(self.subjects) == 1:
            return list(comment(self.subjects[0], verbose))
        total = Line("", overview.total(self.subjects))
        if verbose:
            return [*(line for subject in self.subjects for line in [*comment(subject, verbose), Line("", "")]), total]
        return [*overview.rows(self.subjects), total]

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __repr__(self) -> str:
        return "\n".join(map(str, self._lines()))

    def __str__(self) -> str:
        return for_stdout(repr(self))  # so that print(report) works in any console

    def _repr_html_(self) -> str:
        return page.fragment(self.subjects)


def _coloured(line: Line) -> str:
    return click.style(line.label, COLOURS[line.verdict], bold=True) + line.text if line.verdict else str(line)


def _subject_json(subject: SubjectReport) -> dict[str, Any]:
    return asdict(subject) | {
        "verdict": subject.verdict,
        "faults": subject.faults,
        "results": [asdict(result) | {"lines": list(map(_line_json, result.lines))} for result in subject.results],
        "learners": [{"name": x.name, "line": x.line, "kind": x.kind, "verdict": x.verdict} for x in subject.learners],
    }


def _line_json(line: SourceLine) -> dict[str, Any]:
    cell = {} if line.cell is None else {"cell": line.cell}
    return {"file": line.file, "line": line.line, "text": line.text.strip(), **cell}
