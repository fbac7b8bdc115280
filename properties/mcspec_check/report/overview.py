"""A class at a glance: a row for each subject, the verdicts counted, and the commonest mistakes."""

from collections import Counter
from collections.abc import Sequence

from mcspec_check.findings import SubjectReport, Verdict
from mcspec_check.report.causes import causes, sentence, summary
from mcspec_check.report.comment import Line
from mcspec_check.text import printable

# A longer name is let out of its column, so that it does not widen every row.
WIDEST_NAME = 60


def rows(subjects: Sequence[SubjectReport]) -> list[Line]:
    """A verdict, a name and a summary for each subject, in columns."""
    from wcwidth import wcswidth  # a Chinese character takes two columns

    names = [printable(subject.target) for subject in subjects]
    width = max((wcswidth(name) for name in names if wcswidth(name) <= WIDEST_NAME), default=0)
    return [
        Line(f"{s.verdict.upper():<14}", f"{name}{' ' * (width - wcswidth(name))}  {printable(summary(s))}", s.verdict)
        for s, name in zip(subjects, names, strict=True)
    ]


def total(subjects: Sequence[SubjectReport]) -> str:
    """The verdicts counted, as in "3 subjects: 1 pass, 2 fail"."""
    counts = Counter(subject.verdict for subject in subjects)
    return f"{len(subjects)} subjects: " + ", ".join(f"{counts[v]} {v}" for v in reversed(Verdict) if counts[v])


def commonest(subjects: Sequence[SubjectReport]) -> list[tuple[int, str, str]]:
    """How many subjects make each mistake, its id and its sentence. Those with no name are counted by part."""
    counts: Counter[tuple[str, str]] = Counter()
    for subject in subjects:
        failures = [cause for cause in causes(subject.results) if cause.verdict is Verdict.FAIL]
        named = [(fault, sentence(fault)) for cause in failures for fault in cause.faults]
        unnamed = [("no name", f"another mistake in the {c.part or 'code'}") for c in failures if not c.faults]
        counts.update(list(dict.fromkeys(named + unnamed)))
    return [(count, *mistake) for mistake, count in counts.most_common()]
