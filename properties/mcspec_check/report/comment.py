"""The comment on one subject, as lines. A terminal, a page and Gradescope all show these same lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcspec_check.findings import Finding, LearnerReport, Part, SourceLine, SubjectReport, Verdict
from mcspec_check.report.causes import causes, found_to_be, place, reason, what_is_wrong
from mcspec_check.report.example import example
from mcspec_check.text import printable

ASSUMPTIONS = {
    "pays-at-the-end": "its world pays a reward only at the last step of an episode",
    "rewards-in-range": "rewards stay within the range that its world pays",
}
_OUTCOMES = {
    Verdict.PASS: "right",
    Verdict.FAIL: "wrong",
    Verdict.ERROR: "did not finish",
    Verdict.INCONCLUSIVE: "undecided",
    None: "another algorithm, not judged",
}


class Line(NamedTuple):
    """A verdict and its sentence, or an indented label and its text. `source` is the code that the text quotes."""

    label: str
    text: str
    verdict: Verdict | None = None
    source: SourceLine | None = None

    def __str__(self) -> str:
        return self.label + self.text


def comment(subject: SubjectReport, verbose: bool = False) -> Iterator[Line]:
    """What is wrong, where, and an example; then what was judged. `verbose` adds the bindings and every law."""
    if subject.verdict is Verdict.PASS:
        unseen = f"; this run could not show {'; or '.join(subject.unseen)}" if subject.unseen else ""
        yield _heading(Verdict.PASS, subject, found_to_be(subject) + unseen)
    for cause in causes(subject.results):
        yield from explanation(cause, subject, verbose)
    yield from background(subject, verbose)


def explanation(cause: Finding, subject: SubjectReport, verbose: bool = False) -> Iterator[Line]:
    """One thing that went wrong: a sentence, the likeliest lines, the example, and what to do."""
    sentence = reason(cause)
    if cause.verdict is Verdict.FAIL:
        names = ", ".join([*cause.faults, *cause.cites])
        sentence = ": ".join(filter(None, [what_is_wrong(cause), sentence])) + (f" ({names})" if names else "")
        sentence = re.sub(r"\((E\d+)\) \((.*)\)$", r"(\2, \1)", sentence)  # an erratum joins the other citations
    if cause.verdict is Verdict.INCONCLUSIVE and subject.verdict is not Verdict.INCONCLUSIVE:
        yield _field("unsure", sentence)
    else:
        yield _heading(cause.verdict, subject, sentence)
    if cause.learner and cause.part is not Part.HELPERS and len(subject.learners) > 1:
        yield _field("in", cause.learner)
    for rank, line in enumerate(cause.lines):
        yield _field("or " * (rank > 0) + place(line, subject), line.text.strip(), line)
    yield from (_field(label, text) for label, text in example(cause.counterexample or {}))

    first, *evidence = cause.message.split("\n")
    # A fault's sentence has taken the place of the first line, which a worked example makes needless.
    if cause.faults and (verbose or "expected" not in (cause.counterexample or {})):
        evidence.insert(0, first)
    yield from (_field("", line) for line in evidence if line)
    if cause.flags:
        yield _field("advice", f"its values fit another convention; if you meant that one, use {cause.flags}")
    if cause.advice:
        yield _field("advice", cause.advice)


def background(subject: SubjectReport, verbose: bool = False) -> Iterator[Line]:
    """What was judged and on what assumptions, the remarks, and how to repeat the check."""
    yield from (_field("learner", _learner(learner)) for learner in subject.learners)
    helpers = dict.fromkeys(r.learner for r in subject.results if r.part is Part.HELPERS and r.learner)
    if helpers:
        yield _field("helpers", ", ".join(helpers))
    if verbose or not (subject.learners or helpers):
        yield from (_field("taken as", f"{role} = {binding}") for role, binding in subject.bindings.items())
    is_named = any(learner.algorithm == subject.convention for learner in subject.learners)
    if subject.verdict is Verdict.FAIL and subject.convention and not is_named:
        yield _field("held to", subject.convention)
    yield from (_field("assumes", f"{ASSUMPTIONS[id]} ({id})") for id in subject.assumes)

    passed = [result for result in subject.results if result.verdict is Verdict.PASS]
    if verbose or subject.verdict is not Verdict.FAIL:
        yield from (_field("found", message) for message in dict.fromkeys(r.message for r in passed) if message)
    yield from (_field("remark", remark) for remark in subject.remarks)
    if subject.again and (verbose or subject.verdict is not Verdict.PASS):
        yield _field("again", subject.again)
    if verbose:
        for result in subject.results:
            yield _field("law", f"{result.law}{f' of {result.learner}' if result.learner else ''}: {result.verdict}")
        yield _field("laws", f"{len(passed)} of {len(subject.results)} passed, {subject.laws_not_run} not run")


def _learner(learner: LearnerReport) -> str:
    where = "" if learner.line is None or "line" in learner.name.split() else f" (line {learner.line})"
    return f"{learner.name}{where}: {learner.algorithm or learner.kind}; {_OUTCOMES[learner.verdict]}"


def _heading(verdict: Verdict, subject: SubjectReport, sentence: str) -> Line:
    return Line(f"{verdict.upper()}  ", printable(f"{subject.target}  {sentence}"), verdict)


def _field(label: str, text: str, source: SourceLine | None = None) -> Line:
    return Line(f"  {printable(label):<8}  ", printable(text), source=source)
