"""What a report says to people, as lines. A terminal, plain text and a page all show these same lines."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mcspec_check.faults import FAULTS
from mcspec_check.findings import Finding, SubjectReport, Verdict
from mcspec_check.text import decimal, printable

STEPS_SHOWN = 12
NUMBERS_SHOWN = 20
EPISODES_SHOWN = 6
UNNAMED_SHOWN = 2
WIDEST_NAME = 60


class Line(NamedTuple):
    """Both parts are printable. A label that is no verdict is a field's name."""

    label: str
    text: str
    verdict: Verdict | None = None


def rows(subjects: Sequence[SubjectReport]) -> list[Line]:
    """One for each subject."""
    from rich.cells import cell_len

    names = [printable(subject.target) for subject in subjects]
    width = max((cell_len(name) for name in names if cell_len(name) <= WIDEST_NAME), default=0)
    return [
        Line(f"{s.verdict.upper():<14}", f"{name}{' ' * (width - cell_len(name))}  {printable(summary(s))}", s.verdict)
        for s, name in zip(subjects, names, strict=True)
    ]


def total(subjects: Sequence[SubjectReport]) -> Line:
    counts = {verdict: sum(subject.verdict is verdict for subject in subjects) for verdict in reversed(Verdict)}
    return Line("", f"{len(subjects)} subjects: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.items() if n))


def summary(subject: SubjectReport) -> str:
    """The faults, or else what the worst law says."""
    if not (causes := _by_cause(subject.results)):
        return subject.convention
    worst = causes[0][0]
    if subject.faults:
        return ", ".join(subject.faults) + (f" (fits {worst.flags})" if worst.flags else "")
    if worst.flags:
        return _fits(worst.flags)
    message = worst.message.partition("\n")[0]
    return ": ".join(filter(None, [worst.law, message])) if worst.verdict is Verdict.FAIL else message


def details(subject: SubjectReport) -> Iterator[Line]:
    for first, *others in _by_cause(subject.results):
        if first.verdict is Verdict.INCONCLUSIVE and subject.verdict is not Verdict.INCONCLUSIVE:
            laws = ", ".join(result.law for result in (first, *others))
            yield _field("undecided", f"{laws}: " + first.message.partition("\n")[0])
            continue
        cites = f" ({', '.join(first.cites)})" if first.cites else ""
        yield _heading(first.verdict, f"{subject.target}  {first.law}{cites}")
        yield from (_field(*field) for field in _explain(first))
        if others:
            yield _field("also", ", ".join(result.law for result in others))
    passed = [result for result in subject.results if result.verdict is Verdict.PASS]
    if subject.verdict is Verdict.PASS:
        yield _heading(subject.verdict, f"{subject.target}  {subject.convention}")
    else:
        yield _field("again", subject.again)
        yield _field("held to", subject.convention)
    for binding in dict.fromkeys(subject.bindings.values()):
        roles = ", ".join(role for role, bound in subject.bindings.items() if bound == binding)
        yield _field("bound", f"{roles} = {binding}")
    if subject.verdict is not Verdict.FAIL:
        yield from (_field("found", message) for message in dict.fromkeys(r.message for r in passed) if message)
    yield from (_field("remark", remark) for remark in subject.remarks)
    yield _field("laws", f"{len(passed)} of {len(subject.results)} passed, {subject.laws_not_run} not run")


def _by_cause(results: Sequence[Finding]) -> list[list[Finding]]:
    """Those that did not pass, the worst first. One mistake often breaks several laws, and is spelled out once."""
    groups: dict[object, list[Finding]] = {}
    unnamed: list[object] = []
    for result in sorted(results, key=lambda result: (list(Verdict).index(result.verdict), len(result.flags))):
        convention = result.flags and re.sub(r"--gamma \S+", "γ", result.flags).removesuffix(" γ")
        cause: object = (result.verdict, result.faults or convention or result.message or result.law)
        if result.verdict is Verdict.FAIL and not (result.faults or result.flags) and cause not in groups:
            unnamed.append(cause)
            cause = unnamed[:UNNAMED_SHOWN][-1]
        if result.verdict is not Verdict.PASS:
            groups.setdefault(cause, []).append(result)
    return list(groups.values())


def _fits(flags: str) -> str:
    whose = "Sutton and Barto's" if re.fullmatch(r"--spec sutton-barto( --gamma \S+)?", flags) else "another"
    return f"its values are right by {whose} convention; if you meant that one, use {flags}"


def _explain(result: Finding) -> Iterator[tuple[str, str]]:
    case = dict(result.counterexample or {})
    expected, observed = case.pop("expected", None), case.pop("observed", None)
    pair, working, episodes = case.pop("pair", None), case.pop("working", None), case.pop("episodes", [])
    yield from (("episode", _episode(steps)) for steps in episodes[:EPISODES_SHOWN])
    if len(episodes) > EPISODES_SHOWN:
        yield "", f"... and {len(episodes) - EPISODES_SHOWN:,} more, all in --json"
    if case:
        yield "input", ", ".join(f"{name} = {_value(value)}" for name, value in case.items())
    if expected is not None:
        label = f"Q({pair[0]},{pair[1]})" if pair else "result"
        yield label, f"expected {expected}{f' = {working}' if working else ''}    got {observed}"
    yield from (("", line) for line in result.message.split("\n") if line)
    yield from (("cause", f"{fault}: {FAULTS[fault]}") for fault in result.faults)
    if result.flags:
        yield "fits", _fits(result.flags)


def _episode(steps: list[list[Any]]) -> str:
    arrows = [f"(x={x}, a={a}) -{f'({_value(r)})' if r < 0 else _value(r)}->" for x, a, r in steps]
    return " ".join([*_abridged(arrows, STEPS_SHOWN), "end"])


def _abridged(items: list[str], most: int) -> list[str]:
    """Both ends are kept, since the one reward that matters is often the last."""
    if len(items) <= most:
        return items
    return [*items[: most // 2], f"... {len(items) - most // 2 - most // 4:,} more ...", *items[-(most // 4) :]]


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(_abridged(list(map(_value, value)), NUMBERS_SHOWN))}]"
    return decimal(value) if isinstance(value, float) else str(value)


def _heading(verdict: Verdict, text: str) -> Line:
    return Line(f"{verdict.upper()}  ", printable(text), verdict)


def _field(label: str, text: str) -> Line:
    return Line(f"  {printable(label):<9} ", printable(text))
