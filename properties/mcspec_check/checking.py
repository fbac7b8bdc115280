"""From a subject to its report."""

import contextlib
from collections.abc import Collection, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcspec_check.errors import InputError
from mcspec_check.findings import LOADS, Finding, Kind, LearnerReport, SubjectReport, Verdict
from mcspec_check.laws import training
from mcspec_check.load.protocol import Client
from mcspec_check.load.role import Learner, Lost, Offer, Role
from mcspec_check.load.targets import Command, start
from mcspec_check.spec import Spec
from mcspec_check.text import command_line, operand

if TYPE_CHECKING:
    from mcspec_check.judge.learner import Judgement

TIMEOUT = 30.0


class Examiner:
    """Judges one subject at a time. `batch` sends it to a process of ours for each file or command."""

    def __init__(self, spec: Spec, seed: int, timeout: float, laws: Collection[str] | None = None) -> None:
        self._spec, self._seed, self._timeout, self._wanted = spec, seed, timeout, laws

    def unjudged(self, subject: Any, why: str) -> SubjectReport:
        """The report on a subject that a fault of mcspec's own kept from being judged."""
        report = self._blank(subject)
        report.results.append(Finding(LOADS, Verdict.ERROR, message=f"mcspec could not finish judging it: {why}"))
        return report

    def judge(self, subject: Any) -> SubjectReport:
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
        report.laws_not_run = len(_law_ids() - {finding.law for finding in report.results})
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
        with start(subject, self._timeout) as process:
            _law_ids()
            import_module("mcspec_check.judge.exam")  # these are imported while the subject starts
            client, spec = Client(process), self._spec
            yield client.hello(spec) if isinstance(subject, Command) else client.hello_worker(spec, self._seed)

    def _here(self, subject: Any) -> contextlib.AbstractContextManager[Offer]:
        from mcspec_check.discovery.objects import in_this_process

        return in_this_process(subject, self._spec)

    def _examine(self, offer: Offer, report: SubjectReport) -> None:
        from mcspec_check.judge.lines import with_lines
        from mcspec_check.judge.world import world_of

        report.results += [Finding(LOADS, Verdict(verdict), message=message) for verdict, message in offer.problems]
        report.remarks += offer.remarks
        wrapped = [Learner(key, role=r, binding=r.binding) for key, r in offer.roles.items() if r.name == "train"]
        judgements = [(learner, self._judge_learner(learner, report)) for learner in offer.learners or wrapped]
        judged = [each.algorithm for each in report.learners if each.verdict]
        report.convention = "; ".join(dict.fromkeys(judged)) or report.convention
        if report.learners and not judged:
            others = ", ".join(f"{each.name} is {each.algorithm}" for each in report.learners)
            message = f"it has no on-policy Monte Carlo learner: {others}"
            report.results.append(Finding(LOADS, Verdict.INCONCLUSIVE, message=message))
        helpers = {key: role for key, role in offer.roles.items() if role.name != "train"}
        world = world_of([run for each in offer.learners for run in each.runs], self._spec.env) if helpers else None
        returns = world.returns if world else None
        held = [self._judge_function(key, role, returns, report) for key, role in helpers.items()]
        if held and not report.learners:
            report.convention = "; ".join(dict.fromkeys(held))
        # This comes last, so that a subject that is lost in the search keeps every verdict.
        functions = {_function_name(key, role): role for key, role in helpers.items()}
        report.results = [with_lines(finding, judgements, functions) for finding in report.results]

    def _judge_function(self, key: str, role: Role, returns: tuple[float, float] | None, report: SubjectReport) -> str:
        """Add a helper's findings to the report, and give the name of what it was held to."""
        from mcspec_check.laws.functions import judge_function

        found = judge_function(role, self._spec, self._seed, _function_name(key, role), self._wanted, returns)
        errors = {result.message for result in report.results if result.verdict is Verdict.ERROR}
        findings = [finding for finding in found.findings if finding.message not in errors]
        if any(each.kind is Kind.CONTROL for each in report.learners):  # its actions show the ε that a helper cannot
            findings = [finding for finding in findings if finding.verdict is not Verdict.INCONCLUSIVE]
        if findings:
            report.results += findings
            report.bindings[key] = role.binding
        report.assumes = list(dict.fromkeys(report.assumes + found.assumes))
        report.remarks = list(dict.fromkeys(report.remarks + found.remarks))
        return found.convention

    def _judge_learner(self, learner: Learner, report: SubjectReport) -> "Judgement":
        from mcspec_check.judge.learner import judge

        found = judge(learner, self._spec, self._seed)
        findings = [finding for finding in found.findings if self._wanted is None or finding.law in self._wanted]
        verdict = None if found.kind is Kind.OTHER else Verdict.worst(finding.verdict for finding in findings)
        report.learners.append(LearnerReport(learner.name, learner.line, found.kind, verdict, found.algorithm))
        report.results += findings
        if verdict:
            number = sum(each.verdict is not None for each in report.learners)
            report.bindings["train" + f" {number}" * (number > 1)] = f"{learner.name}: {learner.binding}"
        report.assumes = list(dict.fromkeys(report.assumes + found.assumes))
        report.unseen = list(dict.fromkeys(report.unseen + found.unseen))
        report.remarks = list(dict.fromkeys(report.remarks + found.remarks))
        return found


def _function_name(key: str, role: Role) -> str:
    name, is_call, _ = role.binding.partition("(")
    return name if is_call else key


def _law_ids() -> set[str]:
    from mcspec_check.laws.functions import function_laws

    return {*function_laws(), *training.LAWS}
