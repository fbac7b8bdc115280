"""Findings sorted into mistakes and parts, and the few words that name each. Every rendering starts from these."""

from collections.abc import Iterable
from pathlib import Path

from mcspec_check.findings import Finding, Part, SourceLine, SubjectReport, Verdict

_WRONG = {
    Part.PREDICTION: "the prediction is wrong",
    Part.TABLE: "the training is wrong",
    Part.POLICY: "the policy is wrong",
}


def causes(results: Iterable[Finding]) -> list[Finding]:
    """One finding for each thing that went wrong, the worst first.

    One mistake often breaks several laws, and is told once. A mistake with no name is never merged with a named one.
    """
    found: dict[object, Finding] = {}
    for result in sorted(results, key=lambda result: (list(Verdict).index(result.verdict), len(result.flags))):
        if result.verdict is Verdict.FAIL:
            # Each law of a helper has a message of its own, though they fail for one reason.
            reason = result.faults or ("" if result.part is Part.HELPERS else result.message)
            found.setdefault((result.learner, result.part, reason), result)
        elif result.verdict is not Verdict.PASS:
            found.setdefault((result.verdict, result.learner, result.message), result)
    return list(found.values())


def by_part(subject: SubjectReport) -> dict[Part, list[Finding]]:
    """The findings about each part that the subject has."""
    parts = {part: [result for result in subject.results if result.part is part] for part in Part}
    return {part: results for part, results in parts.items() if results}


def verdict_of(results: Iterable[Finding]) -> Verdict:
    """The worst verdict among these findings."""
    return Verdict.worst(result.verdict for result in results)


def what_is_wrong(failure: Finding) -> str:
    """The thing that a failure is about, as in "Q is wrong"."""
    if failure.part is Part.HELPERS:
        return f"{failure.learner or 'a helper'} is wrong"
    if pair := (failure.counterexample or {}).get("pair"):
        return f"{table_name(pair)} is wrong"
    return _WRONG[failure.part] if failure.part else "the code is wrong"


def table_name(pair: list[object]) -> str:
    """V for a state alone, and Q for a state and an action."""
    return "V" if len(pair) == 1 else "Q"


def reason(cause: Finding) -> str:
    """The sentences of its faults, or else the first line of its message."""
    return "; ".join(map(sentence, cause.faults)) or cause.message.partition("\n")[0]


def sentence(fault: str) -> str:
    """What a fault is."""
    from mcspec_check.faults import FAULTS  # it loads NumPy, which a report with no fault does not need

    return FAULTS[fault]


def place(line: SourceLine, subject: SubjectReport) -> str:
    """Where a line is, as in "cell 3, line 21". Its file is named only if it is not the one that was checked."""
    file, target = Path(line.file), Path(subject.target)
    is_beside = file.parent.absolute() in (target.parent.absolute(), Path.cwd())
    is_target = is_beside and file.name in (target.name, target.name.rpartition(":")[0])
    words = [] if is_target else [file.name if is_beside else line.file]
    words += [] if line.cell is None else [f"cell {line.cell}"]
    return ", ".join([*words, f"line {line.line}"])


def found_to_be(subject: SubjectReport) -> str:
    """The algorithm of a subject that passes. One that has only helpers may have none."""
    return subject.convention or "no mistake was found"


def summary(subject: SubjectReport) -> str:
    """A subject in one line: what it was found to be if it passes, and otherwise all that went wrong."""
    if subject.verdict is Verdict.PASS:
        return found_to_be(subject) + (f"; assumes {', '.join(subject.assumes)}" if subject.assumes else "")
    return "; ".join(dict.fromkeys(_brief(cause, subject) for cause in causes(subject.results)))


def _brief(cause: Finding, subject: SubjectReport) -> str:
    if cause.verdict is Verdict.FAIL:
        text = f"{what_is_wrong(cause)}: {', '.join(cause.faults) or reason(cause)}"
    else:
        text = reason(cause) if cause.verdict is subject.verdict else f"also {cause.verdict}: {reason(cause)}"
    notes = [place(line, subject) for line in cause.lines[:1]]
    notes += [f"fits {cause.flags}"] if cause.flags else []
    notes += [cause.advice] if cause.advice else []
    return f"{text} ({'; '.join(notes)})" if notes else text
