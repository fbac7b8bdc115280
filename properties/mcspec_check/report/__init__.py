"""The report on one or more subjects, and its renderings."""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from mcspec import SPEC_VERSION
from mcspec_check import __version__
from mcspec_check.findings import SubjectReport, Verdict
from mcspec_check.output import whole
from mcspec_check.report import page, sheet
from mcspec_check.report.comment import Line, details, rows, total

FORMAT = 1
COLOURS = {Verdict.FAIL: "red", Verdict.ERROR: "magenta", Verdict.INCONCLUSIVE: "yellow", Verdict.PASS: "green"}


@dataclass(repr=False)
class Report:
    """It is true only if every subject passes, and prints as it does on the command line."""

    subjects: list[SubjectReport]

    @property
    def verdict(self) -> Verdict:
        return Verdict.worst(subject.verdict for subject in self.subjects)

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(fault for subject in self.subjects for fault in subject.faults))

    @property
    def exit_status(self) -> int:
        return {Verdict.PASS: 0, Verdict.FAIL: 1}.get(self.verdict, 2)

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": __version__,
            "specification": SPEC_VERSION,
            "subjects": [{**asdict(s), "verdict": s.verdict, "faults": s.faults} for s in self.subjects],
        }

    def show(self, as_json: bool = False) -> None:
        """Print it on standard output: one subject in full, several as a row each."""
        styled = (
            click.style(label, COLOURS[verdict], bold=True) + text if verdict else label + text
            for label, text, verdict in self._lines()
        )
        try:
            text = json.dumps(self.as_json(), indent=1) if as_json else "\n".join(styled)
            click.echo(text, sys.stdout, color=False if os.environ.get("NO_COLOR") else None)
        except BrokenPipeError:  # the reader has seen enough, and the exit status must still be the verdict's
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def write_csv(self, path: str | Path) -> None:
        """A grade sheet, with a row for each subject."""
        sheet.write(self.subjects, Path(path))

    def write_html(self, path: str | Path) -> None:
        """The whole report as one page."""
        with whole(Path(path)) as scratch:
            scratch.write_text(page.page(self.subjects), encoding="utf-8")

    def _lines(self) -> list[Line]:
        if len(self.subjects) == 1:
            return list(details(self.subjects[0]))
        return [*rows(self.subjects), total(self.subjects)]

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __repr__(self) -> str:
        return "\n".join(line.label + line.text for line in self._lines())

    def _repr_html_(self) -> str:
        return page.fragment(self.subjects)
