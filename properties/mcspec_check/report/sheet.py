"""The grade sheet, as CSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mcspec_check.findings import Part, SubjectReport, Verdict
from mcspec_check.output import sheet
from mcspec_check.report.causes import by_part, causes, place, summary, verdict_of
from mcspec_check.text import inert, printable

COLUMNS = (
    *("target", "verdict", "faults", "laws_passed", "laws_run", "summary", "again"),
    *(column for part in Part for column in (part.value, f"{part}_line")),
)


def write(subjects: Sequence[SubjectReport], path: Path) -> None:
    """Write a row for each subject."""
    with sheet(path, *COLUMNS, encoding="utf-8-sig") as rows:  # without the BOM, Excel garbles Chinese names
        rows.writerows([inert(printable(str(cell))) for cell in _cells(subject)] for subject in subjects)


def _cells(subject: SubjectReport) -> Iterator[object]:
    passed = sum(result.verdict is Verdict.PASS for result in subject.results)
    yield from (subject.target, subject.verdict, " ".join(subject.faults), passed, len(subject.results))
    yield from (summary(subject), subject.again)
    parts = by_part(subject)
    for part in Part:
        lines = dict.fromkeys(cause.lines[0] for cause in causes(parts.get(part, [])) if cause.lines)
        yield verdict_of(parts[part]) if part in parts else ""
        yield "; ".join(f"{place(line, subject)}: {line.text.strip()}" for line in lines)
