"""The grade sheet."""

from collections.abc import Sequence
from pathlib import Path

from mcspec_check.findings import SubjectReport, Verdict
from mcspec_check.output import sheet
from mcspec_check.report.comment import summary
from mcspec_check.text import inert, printable

COLUMNS = ("target", "verdict", "faults", "laws_passed", "laws_run", "summary", "again")


def write(subjects: Sequence[SubjectReport], path: Path) -> None:
    with sheet(path, *COLUMNS, encoding="utf-8-sig") as rows:  # without the BOM, Excel garbles Chinese names
        for s in subjects:
            passed = sum(result.verdict is Verdict.PASS for result in s.results)
            said = f"held to {s.convention}" if s.verdict is Verdict.PASS else summary(s)
            cells = s.target, s.verdict, " ".join(s.faults), passed, len(s.results), said, s.again
            rows.writerow(inert(printable(str(cell))) for cell in cells)
