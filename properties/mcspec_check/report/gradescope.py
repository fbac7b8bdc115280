"""One submission's marks, as Gradescope's `results.json`.

The format is at https://gradescope-autograders.readthedocs.io/en/latest/specs/.
"""

from typing import Any

from mcspec_check.findings import Finding, Part, SubjectReport, Verdict
from mcspec_check.report.causes import by_part, causes, verdict_of
from mcspec_check.report.comment import background, explanation
from mcspec_check.text import printable

MARK = 1.0
REVIEW = "needs-review"


def results(subject: SubjectReport) -> dict[str, Any]:
    """A test for each part of the submission. What could not be judged has no score, and asks for a person."""
    parts = by_part(subject)
    tests = [_test(part.value, findings, subject) for part, findings in parts.items()]
    of_the_file = [result for result in subject.results if result.part is None]
    if causes(of_the_file) or not parts:
        tests.append(_test("submission", of_the_file, subject))

    needs_review = any("score" not in test for test in tests)
    output = ["NEEDS REVIEW: not all of this could be judged, so the score is not yet a grade."] * needs_review
    output.append(printable(f"{subject.target}: {subject.verdict}"))
    if parts and (absent := [part for part in Part if part not in parts]):
        output.append(f"Parts not found: {', '.join(absent)}.")
    output += [printable(f"This run could not show {phrase}.") for phrase in subject.unseen]
    output += map(str, background(subject))
    return {
        "score": sum(test.get("score", 0.0) for test in tests),  # Gradescope requires it if any test has no score
        "output": "\n".join(output),
        "output_format": "text",  # its default would take a student's text for HTML
        "extra_data": {"verdict": subject.verdict.value, "needs_review": needs_review},
        "tests": tests,
    }


def _test(name: str, findings: list[Finding], subject: SubjectReport) -> dict[str, Any]:
    verdict = verdict_of(findings)
    why = "\n".join(str(line) for cause in causes(findings) for line in explanation(cause, subject))
    if verdict is Verdict.PASS:
        judged = ", ".join(dict.fromkeys(finding.learner for finding in findings if finding.learner))
        why = printable(f"No mistake was found in {judged or subject.target}.")
        return {"name": name, "score": MARK, "max_score": MARK, "status": "passed", "output": why}
    if verdict is Verdict.FAIL:
        return {"name": name, "score": 0.0, "max_score": MARK, "status": "failed", "output": why}
    why = f"This could not be judged, which does not mean that it is wrong. A person must look at it.\n{why}"
    return {"name": f"{name}: needs review", "tags": [REVIEW], "output": why}
