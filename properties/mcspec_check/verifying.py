"""Every law, proof and witness, run on the reference."""

import random
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import mcspec
from mcspec.conventions import Convention
from mcspec_check.errata import ERRATA
from mcspec_check.findings import Finding, SubjectReport, Verdict
from mcspec_check.laws.registry import Law, Session, all_laws
from mcspec_check.load.role import Role
from mcspec_check.proofs import PROOFS
from mcspec_check.report import Report
from mcspec_check.spec import Spec

Checks: TypeAlias = dict[str, Callable[[], list[Finding]]]


def verify(seed: int = 0) -> Report:
    """Hold the reference to every law, proof and witness."""
    subject = SubjectReport("mcspec", f"specification {mcspec.SPEC_VERSION}", again=f"mcspec verify --seed {seed}")
    for run in checks(seed).values():
        findings = run()
        subject.results += [finding for finding in findings if finding not in subject.results]
        subject.laws_not_run += not findings
    return Report([subject])


def checks(seed: int) -> Checks:
    """By id, with nothing run yet."""
    training = [law.id for law in all_laws() if law.role == "train"]

    @cache
    def trained() -> list[Finding]:
        from mcspec_check.batch import check

        return check(mcspec, seed=seed, laws=training).subjects[0].results

    def of_training(id: str) -> list[Finding]:
        return [finding for finding in trained() if finding.law == id or finding.law not in training]

    found: Checks = {law.id: partial(_exactly, law, seed) for law in all_laws() if law.id not in training}
    found |= {id: partial(of_training, id) for id in training}
    found |= {proof.id: partial(_attempt, proof.id, proof.cites, proof.run) for proof in PROOFS}
    return found | {erratum.id: partial(_attempt, erratum.id, erratum.cites, erratum.witness) for erratum in ERRATA}


def _exactly(law: Law, seed: int) -> list[Finding]:
    """On Fractions, in this process. A law that is about discounting alone is run on that convention."""
    takes = {"evaluate": {"horizon"}, "action_probabilities": {"epsilon"}, "choose_action": {"epsilon"}}
    literal = Role(law.role, partial(_literal, law.role), takes=frozenset(takes.get(law.role, ())))
    discounted = Role(law.role, lambda a: Convention(a["gamma"]).returns(a["rewards"]), takes=frozenset({"gamma"}))
    finding = law.judge(Session(literal, Spec(), seed, exact=True))
    if finding is None and law.role == "returns":
        finding = law.judge(Session(discounted, Spec("sutton-barto"), seed, exact=True))
    return [finding] if finding else []


def _literal(role: str, arguments: dict[str, Any]) -> Any:
    if role == "choose_action":
        rng = random.Random(arguments["seed"])
        return [
            mcspec.choose_action(arguments["q_values"], arguments["epsilon"], rng) for _ in range(arguments["draws"])
        ]
    answer = getattr(mcspec, role)(**arguments)
    return [[*pair, q] for pair, q in answer.items()] if role == "evaluate" else answer


def _attempt(id: str, cites: tuple[str, ...], run: Callable[[], str | None]) -> list[Finding]:
    try:
        return [Finding(id, Verdict.PASS, cites, run() or "")]
    except Exception as error:  # whatever a changed reference raises, the claim is not established
        return [Finding(id, Verdict.FAIL, cites, f"{type(error).__name__}: {error}")]
