"""The laws as pytest tests."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

import mcspec
from mcspec_check.findings import Finding, SubjectReport, Verdict
from mcspec_check.report import Report


@dataclass(frozen=True, repr=False)
class LawTest:
    """Call it to fail the test, with the usual report, unless the law passes."""

    id: str
    subject: SubjectReport
    findings: Callable[[], list[Finding]]

    def __call__(self) -> None:
        __tracebackhide__ = True
        results = self.findings()
        if not results:
            pytest.skip(f"{self.id} does not apply")
        if not (report := Report([replace(self.subject, results=results)])):
            pytest.fail(repr(report), pytrace=False)

    def __bool__(self) -> bool:
        """`assert law` must not pass for want of a call."""
        self()
        return True

    def __repr__(self) -> str:
        return f"<law {self.id}>"


def parametrize_with_laws(subject: Any, **options: Any) -> pytest.MarkDecorator:
    """One pytest test for each law that applies to a subject. It takes the arguments of `check`.

        @parametrize_with_laws("mc.py", spec="sutton-barto")
        def test_law(law):
            law()

    A relative path is looked for in the working folder, and then beside the test file.
    The subject is checked once, as the tests are collected. Only a pass passes: an inconclusive law fails its test.
    The module `mcspec` itself also gets the reference's own laws, the proofs and the errata's witnesses.
    """
    seed = options.pop("seed", 0)  # fixed, so that every worker of a parallel run collects the same tests
    if subject is mcspec and not options:
        from mcspec_check.verifying import checks

        report = SubjectReport("mcspec", again=f"mcspec verify --seed {seed}")
        tests = [LawTest(id, report, run) for id, run in checks(seed).items()]
    else:
        from mcspec_check.batch import check

        test_file = sys._getframe(1).f_globals.get("__file__", "")
        (report,) = check(_located(subject, Path(test_file).parent), seed=seed, **options).subjects
        results = report.results or [Finding("any-law", Verdict.INCONCLUSIVE, message="no law was run")]
        tests = [LawTest(result.law, report, partial(list, [result])) for result in results]
    return pytest.mark.parametrize("law", tests, ids=[test.id for test in tests])


def _located(subject: Any, folder: Path) -> Any:
    """A path, with any `:name`, moved to `folder` if only that has the file. Any other subject stays as it is."""
    if isinstance(subject, str | os.PathLike):
        target = os.fspath(subject)
        files = target, target.rpartition(":")[0] or target
        if not any(map(os.path.exists, files)) and any((folder / file).exists() for file in files):
            return str(folder / target)
    return subject
