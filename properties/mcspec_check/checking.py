"""From a subject to its report."""

import contextlib
import math
import os
import secrets
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from typing import Any

from mcspec_check.errors import InputError
from mcspec_check.findings import Finding, Kind, LearnerReport, SubjectReport, Verdict
from mcspec_check.laws.registry import LOADS, Law, Session, all_laws
from mcspec_check.load.process import Process
from mcspec_check.load.protocol import Client
from mcspec_check.load.role import ROLES, Learner, Lost, Offer
from mcspec_check.load.targets import Command, start
from mcspec_check.report import Report
from mcspec_check.spec import Spec, refuse_large_probes
from mcspec_check.text import command_line, operand

TIMEOUT = 30.0
_IMPORTING = threading.Lock()


def check(
    *subjects: Any,
    seed: int | None = None,
    timeout: float = TIMEOUT,
    jobs: int = 1,
    laws: Collection[str] | None = None,
    **spec_fields: Any,
) -> Report:
    """Judge code against the convention that the keywords declare, which are the options of `mcspec check`.

    A path or a module's name, with an optional `:name`, and a `Command` each run in a process of their own. A module,
    function, class or other object runs in this process, with no time limit. `laws` keeps only those ids.
    """
    checker = Checker(Spec(**spec_fields), seed, timeout, laws)
    checker.run([each for s in subjects for each in (s if isinstance(s, list | tuple | Iterator) else [s])], jobs)
    return checker.report


class Checker:
    """If `run` is interrupted, it leaves no process, and `report` has the subjects that were finished."""

    def __init__(self, spec: Spec, seed: int | None, timeout: float, laws: Collection[str] | None = None) -> None:
        if not 0 < timeout < math.inf:
            raise InputError(f"--timeout must be a number of seconds above 0, not {timeout}")
        if seed is not None and seed < 0:
            raise InputError(f"--seed cannot be negative: {seed}")
        refuse_large_probes(spec.horizon, spec.actions or 2)
        self._spec, self._timeout, self._wanted = spec, timeout, laws
        self._seed = secrets.randbelow(10_000) if seed is None else seed
        self._finished: dict[int, SubjectReport] = {}
        self._running: set[Process] = set()
        self._lock, self._stopping = threading.Lock(), False

    @property
    def report(self) -> Report:
        return Report([report for _, report in sorted(self._finished.items())])

    def run(self, subjects: Sequence[Any], jobs: int, progress: Callable[[], None] = lambda: None) -> None:
        if not subjects:
            raise InputError('name a file to check, or a program with --exec "COMMAND"')
        subjects = [os.fspath(s) if isinstance(s, os.PathLike) else s for s in subjects]

        def judge(index: int) -> None:
            report = self._judge(subjects[index])
            with self._lock:
                if not self._stopping:
                    self._finished[index] = report
                    progress()

        apart = {index for index, subject in enumerate(subjects) if isinstance(subject, str | Command)}
        for index in sorted(set(range(len(subjects))) - apart):
            judge(index)
        # Even one job runs in a thread, where Ctrl-C cannot fall between a process's start and our note of it.
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for future in [pool.submit(judge, index) for index in sorted(apart)]:
                    while wait([future], 0.2).not_done:  # on Windows, Ctrl-C does not end a wait that has no limit
                        pass
                    future.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                with self._lock:
                    self._stopping = True
                    for process in self._running:
                        process.kill()

    def _judge(self, subject: Any) -> SubjectReport:
        report, is_apart = self._blank(subject), isinstance(subject, str | Command)
        try:
            with self._apart(subject) if is_apart else self._here(subject) as offer:
                self._examine(offer, report)
        except (Lost, InputError) as error:
            report.results.append(Finding(LOADS, Verdict.ERROR, message=str(error)))
        except Exception as error:  # whatever one subject does to us, the rest of the class is still judged
            message = f"mcspec could not finish judging it: {type(error).__name__}: {str(error)[:300]}"
            report.results.append(Finding(LOADS, Verdict.ERROR, message=message))
        if not report.results:
            report.results.append(Finding(LOADS, Verdict.INCONCLUSIVE, message="no law applies to what it offers"))
        report.laws_not_run = len({law.id for law in _laws()} - {finding.law for finding in report.results})
        return report

    def _blank(self, subject: Any) -> SubjectReport:
        spec = self._spec
        if isinstance(subject, Command):
            target, words = subject.line, ["--exec", subject.line]
        elif isinstance(subject, str):
            target, words = subject, [operand(subject)]
        else:
            target = str(getattr(getattr(subject, "func", subject), "__name__", type(subject).__name__))
            declared = "".join(f", {k}={value!r}" for k, value in vars(spec).items() if value != getattr(Spec, k))
            return SubjectReport(target, str(spec), again=f"check({target}{declared}, seed={self._seed})")
        words = ["mcspec", "check", *words, *spec.flags(), "--seed", str(self._seed)]
        words += ["--timeout", f"{self._timeout:g}"] * (self._timeout != TIMEOUT)
        return SubjectReport(target, str(spec), again=command_line(words))

    @contextlib.contextmanager
    def _apart(self, subject: str | Command) -> Iterator[Offer]:
        with self._lock:
            if self._stopping:
                raise Lost("interrupted")
            self._running.add(process := start(subject, self._timeout))
        with process:
            try:
                _laws()  # imported while the subject starts
                yield Client(process).hello(self._spec, is_foreign=isinstance(subject, Command))
            finally:
                with self._lock:
                    self._running.remove(process)

    def _here(self, subject: Any) -> contextlib.AbstractContextManager[Offer]:
        from mcspec_check.load.objects import in_this_process

        return in_this_process(subject, self._spec)

    def _examine(self, offer: Offer, report: SubjectReport) -> None:
        laws = [law for law in _laws() if self._wanted is None or law.id in self._wanted]
        report.results += [Finding(LOADS, Verdict(verdict), message=message) for verdict, message in offer.problems]
        report.remarks += offer.remarks
        wrapped = [Learner(key, role=r, binding=r.binding) for key, r in offer.roles.items() if r.name == "train"]
        for learner in offer.learners or wrapped:
            self._judge_learner(learner, report)
        judged = [each.algorithm for each in report.learners if each.verdict]
        report.convention = "; ".join(dict.fromkeys(judged)) or report.convention
        if report.learners and not judged:
            others = ", ".join(f"{each.name} is {each.algorithm}" for each in report.learners)
            message = f"it has no on-policy Monte Carlo learner: {others}"
            report.results.append(Finding(LOADS, Verdict.INCONCLUSIVE, message=message))
        for key, role in offer.roles.items():
            session = Session(role, self._spec, self._seed)
            for law in (law for law in laws if law.role == role.name):
                try:
                    finding = law.judge(session)
                except Lost as lost:
                    is_told = any(result.message == str(lost) for result in report.results)
                    finding = None if is_told else Finding(law.id, Verdict.ERROR, law.cites, str(lost))
                if finding:
                    report.results.append(finding)
                    report.bindings[key] = role.binding
            report.remarks += [remark for remark in dict.fromkeys(session.remarks) if remark not in report.remarks]

    def _judge_learner(self, learner: Learner, report: SubjectReport) -> None:
        from mcspec_check.judge.learner import judge

        found = judge(learner, self._spec, self._seed)
        findings = [finding for finding in found.findings if self._wanted is None or finding.law in self._wanted]
        verdict = None if found.kind is Kind.OTHER else Verdict.worst(finding.verdict for finding in findings)
        report.learners.append(LearnerReport(learner.name, learner.line, found.kind, verdict, found.algorithm))
        report.results += findings
        report.bindings[learner.name] = learner.binding
        report.assumes = list(dict.fromkeys(report.assumes + found.assumes))
        report.unseen = list(dict.fromkeys(report.unseen + found.unseen))
        report.remarks = list(dict.fromkeys(report.remarks + found.remarks))


def _laws() -> list[Law]:
    with _IMPORTING:  # two threads that import NumPy at once can each see it half made
        import_module("mcspec_check.judge.learner")
        return [law for law in all_laws() if law.role in ROLES]
