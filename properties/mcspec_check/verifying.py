"""Every law, proof and witness, run on the reference."""

import random
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import mcspec
from mcspec_check.findings import Finding, SubjectReport, Verdict
from mcspec_check.laws import sampler, training
from mcspec_check.laws.functions import judge_function
from mcspec_check.laws.runner import Failure, Search
from mcspec_check.load.role import Role
from mcspec_check.report import Report
from mcspec_check.spec import Spec
from mcspec_laws.errata import ERRATA
from mcspec_laws.index import Law, laws
from mcspec_laws.proofs import PROOFS
from mcspec_laws.subject import reference_for

# By id, a function that runs the check and gives its findings.
Checks: TypeAlias = dict[str, Callable[[], list[Finding]]]

DRAWS = 40  # inputs that Hypothesis draws for each law
ABOUT_A_POLICY = "returns-its-greedy-policy"  # the reference returns a table, and no policy


def verify(seed: int = 0) -> Report:
    """Hold the reference to every law, proof and witness."""
    subject = SubjectReport("mcspec", f"specification {mcspec.SPEC_VERSION}", again=f"mcspec verify --seed {seed}")
    for run in checks(seed).values():
        findings = run()
        subject.results += [finding for finding in findings if finding not in subject.results]
        subject.laws_not_run += not findings
    return Report([subject])


def checks(seed: int) -> Checks:
    """All of them, with nothing run yet."""
    found: Checks = {law.id: partial(_test, law, seed) for law in laws()}
    found |= oracle_checks(seed)
    found |= {proof.id: partial(_establish, proof.id, proof.cites, proof.run) for proof in PROOFS}
    return found | {erratum.id: partial(_establish, erratum.id, erratum.cites, erratum.witness) for erratum in ERRATA}


def oracle_checks(seed: int) -> Checks:
    """The laws about random draws and whole training runs, which need the oracle's statistics and replay."""

    @cache
    def trained() -> list[Finding]:
        from mcspec_check import check

        return check(mcspec, seed=seed, laws=training.LAWS, spec="zhou").subjects[0].results

    def of_training(id: str) -> list[Finding]:
        return [finding for finding in trained() if finding.law == id or finding.law not in training.LAWS]

    role = Role("choose_action", _draw_actions, takes=frozenset({"epsilon"}))
    found: Checks = {sampler.ID: lambda: judge_function(role, Spec("zhou"), seed).findings}
    return found | {id: partial(of_training, id) for id in training.LAWS if id != ABOUT_A_POLICY}


def _draw_actions(arguments: dict[str, Any]) -> list[int]:
    rng = random.Random(arguments["seed"])
    return [mcspec.choose_action(arguments["q_values"], arguments["epsilon"], rng) for _ in range(arguments["draws"])]


def _test(law: Law, seed: int) -> list[Finding]:
    """Run a law's Hypothesis test on the reference, in exact numbers."""
    subject = {} if law.role == "reference" else {"subject": reference_for(law)}

    def attempt(case: dict[str, Any]) -> Failure | None:
        try:
            law.test.hypothesis.inner_test(**subject, **case)
        except Exception as error:  # whatever a changed reference raises, the law does not hold
            shown = {name: repr(value) for name, value in case.items()}
            return Failure(shown, f"it breaks this law: {law.statement}\n{error!r}")
        return None

    if failure := Search(law, attempt, seed, DRAWS).run():
        return [Finding(law.id, Verdict.FAIL, law.cites, failure.message, failure.counterexample)]
    return [Finding(law.id, Verdict.PASS, law.cites)]


def _establish(id: str, cites: tuple[str, ...], run: Callable[[], str | None]) -> list[Finding]:
    try:
        return [Finding(id, Verdict.PASS, cites, run() or "")]
    except Exception as error:  # whatever a changed reference raises, the claim is not established
        return [Finding(id, Verdict.FAIL, cites, f"{type(error).__name__}: {error}")]
