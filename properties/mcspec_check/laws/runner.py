"""`@law` turns a function that returns the two sides of a claim into a registered law."""

import inspect
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, product
from typing import Any, TypeAlias, TypeVar

from mcspec_check.diagnose.working import plain
from mcspec_check.findings import Finding, Verdict
from mcspec_check.laws.claims import Undecided
from mcspec_check.laws.inputs import Inputs, Pick, one_of, simpler
from mcspec_check.laws.registry import REFERENCE, Law, Session, register
from mcspec_check.laws.subject import Subject
from mcspec_check.load.role import Lost, Raised

Case: TypeAlias = dict[str, Any]
Body = TypeVar("Body", bound=Callable[..., Any])

VARIED = {
    "gamma": one_of(*map(Fraction, ("1/2", "1", "0.9", "0.99", "0", "0.1")), fixed=2),
    "alpha": one_of(*map(Fraction, ("1/4", "0.1", "0.02", "0.9", "1"))),
}
# A law stops once its cases have held so many numbers, which only a long horizon or many actions bring about.
MOST_NUMBERS = 200_000
SHRINKING_NUMBERS = 30_000
CALL_COST = 50  # what a case costs besides, counted as numbers


def law(
    id: str,
    *,
    cites: tuple[str, ...],
    role: str = REFERENCE,
    when: Callable[[Subject], bool] = lambda subject: True,
    examples: int = 20,
    **strategies: Inputs,
) -> Callable[[Body], Body]:
    """Register a law, whose docstring is its statement.

    The function returns a claim, or yields several. It takes one argument for each strategy, after the `Subject`
    if the law is about a role. It runs on the fixed cases, and then on `examples` seeded ones, or on the
    reference, twice as many from Hypothesis.
    """

    def decorate(body: Body) -> Body:
        def judge(session: Session) -> Finding | None:
            subject = Subject(session.role, session.spec, calls=session.memo.setdefault("calls", []))
            if not when(subject):
                return None
            subject = _with_gamma(subject, session)
            varied = {name: inputs for name, inputs in VARIED.items() if subject.varies(name)}
            trial = _Trial(body, role, strategies | varied, tuple(varied), subject, session.exact)
            try:
                failure = (trial.search_exactly if session.exact else trial.search)(session.seed, examples)
            except Undecided as doubt:
                return Finding(id, Verdict.INCONCLUSIVE, cites, str(doubt))
            if failure is None:
                return Finding(id, Verdict.PASS, cites) if trial.claims else None
            finding = Finding(id, Verdict.FAIL, cites, failure.message or statement, failure.counterexample)
            return finding if session.exact or failure.message else _diagnosed(finding, subject, session)

        statement = " ".join(inspect.cleandoc(body.__doc__ or "").split("\n\n")[0].split())
        register(Law(id, role, cites, statement, judge, body))
        return body

    return decorate


def _with_gamma(subject: Subject, session: Session) -> Subject:
    """Discounting code whose γ we can neither set nor read is held to the γ that it shows on the simplest case."""
    unknown = subject.spec.discounted and subject.setting("gamma") is None and not subject.varies("gamma")
    if not unknown or subject.role.name not in ("returns", "evaluate"):
        return subject
    if "gamma" not in session.memo:
        session.memo["gamma"] = subject.apparent_gamma()
        session.remarks.append(f"no γ was declared, so {subject.role.name} is held to {session.memo['gamma']:.6g}")
    return replace(subject, role=replace(subject.role, own=subject.role.own | {"gamma": session.memo["gamma"]}))


def _diagnosed(finding: Finding, subject: Subject, session: Session) -> Finding:
    """Name the mistake from all the calls so far. A role's first law is its widest, so once is enough."""
    from mcspec_check.diagnose.functions import diagnose

    if "cause" not in session.memo:
        session.memo["cause"] = diagnose(session.role, session.spec, subject.calls)
    return replace(finding, faults=session.memo["cause"].faults, flags=session.memo["cause"].flags)


@dataclass(frozen=True)
class _Failure:
    case: Case
    counterexample: Case
    message: str = ""


@dataclass
class _Trial:
    body: Callable[..., Any]
    role: str
    strategies: dict[str, Inputs]
    varied: tuple[str, ...]
    subject: Subject
    exact: bool
    claims: int = 0
    numbers: int = 0

    def search_exactly(self, seed: int, examples: int) -> _Failure | None:
        """The fixed cases, then as many as Hypothesis finds. Its last failure is the one that it has shrunk most."""
        failures = list(islice(filter(None, map(self.run, self.cases(seed, 0))), 1))
        if self.strategies and not failures:
            from mcspec_check.laws.searching import search

            def fails(pick: Pick) -> bool:
                if failure := self.run(self.draw(pick)):
                    failures.append(failure)
                return failure is not None

            search(fails, seed, 2 * examples)
        return failures[-1] if failures else None

    def search(self, seed: int, examples: int) -> _Failure | None:
        """The cases go on after one fails, since a fault is named from all of them."""
        first: _Failure | None = None
        try:
            for case in self.cases(seed, examples):
                failure = self.run(case)
                first = first or failure
                if self.numbers > MOST_NUMBERS:
                    break
            self.numbers = 0
            while first and (smaller := self.smaller(first)):
                first = smaller
        except Lost:
            if first is None:  # a time-out on a later case never erases a failure
                raise
        return first

    def smaller(self, failure: _Failure) -> _Failure | None:
        """A simpler case that fails in the same way. Hypothesis cannot shrink a case that it did not draw."""
        for name in (name for name in failure.case if name not in self.varied):
            for value in simpler(failure.case[name]):
                if self.numbers > SHRINKING_NUMBERS:
                    return None
                found = self.run(failure.case | {name: value})
                if found and bool(found.message) == bool(failure.message):
                    return found
        return None

    def cases(self, seed: int, examples: int) -> Iterator[Case]:
        for values in product(*(inputs.fixed() for inputs in self.strategies.values())):
            yield dict(zip(self.strategies, values, strict=True))
        rng = random.Random(f"{seed} {self.body.__name__}")
        for _ in range(examples):
            yield self.draw(rng.randint)

    def draw(self, pick: Pick) -> Case:
        return {name: inputs.draw(pick) for name, inputs in self.strategies.items()}

    def run(self, drawn: Case) -> _Failure | None:
        case = {name: self.strategies[name].fit(value, self.subject) for name, value in drawn.items()}
        if not self.exact:
            case = _floats(case)
        self.numbers += _size(case) + CALL_COST
        arguments = {name: value for name, value in case.items() if name not in self.varied}
        if self.role != REFERENCE:
            arguments["subject"] = replace(self.subject, varied={name: case[name] for name in self.varied})
        try:
            result = self.body(**arguments)
            for claim in result if isinstance(result, Iterator) else [result]:
                self.claims += 1
                if not claim.holds(self.exact):
                    return _Failure(drawn, _shown(case) | claim.describe())
        except Raised as error:
            return _Failure(drawn, _shown(case), str(error))
        except Exception as error:
            if not self.exact:
                raise
            return _Failure(drawn, _shown(case), f"the reference raised {error!r}")
        return None


def _shown(case: Case) -> Case:
    return {name: _json(value) for name, value in case.items()}


def _floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _floats(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_floats(item) for item in value]
    return float(value) if type(value) is Fraction else value


def _json(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_json, value))
    return plain(value) if isinstance(value, int | float) else str(value)


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    return sum(map(_size, value)) if isinstance(value, list | tuple) else 1
