"""Running a law's Hypothesis test from a command: seeded, quiet, on a budget, and writing no file."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from threading import Lock
from typing import Any, TypeAlias

import hypothesis
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

from mcspec_check.errors import InputError
from mcspec_check.load.role import Lost
from mcspec_laws.index import Law

# A test's arguments, by name.
Case: TypeAlias = dict[str, Any]

# Each stage of a search stops once its cases have held this many numbers, counting each call as CALL_COST more.
BUDGET, CALL_COST = 100_000, 100
SHORT = 3  # steps or numbers; an edge case that is this short needs no shrinking
DRAWS_AFTER_LONG_FAILURE = 200

_ONE_AT_A_TIME = Lock()  # Hypothesis reseeds and restores the generators that all threads share


@dataclass(frozen=True)
class Failure:
    """`message` is given where the code raised or gave no number, and not where its answer was merely wrong."""

    counterexample: Case
    message: str = ""


class _Falsified(Exception):
    pass


class _Stop(BaseException):
    """Ends a stage. Hypothesis has no setting that caps shrinking, and lets only a BaseException through."""


@dataclass
class Search:
    """A search for the simplest input on which a law fails.

    `fit` reshapes an input for the subject, and `attempt` runs the test on the result. `settings` are further inputs,
    such as γ, each with its values: the first two are tried on every edge case, and all may be drawn. `goes_on` keeps
    the search going after an edge case has failed, since a mistake is named from all the answers.
    """

    law: Law
    attempt: Callable[[Case], Failure | None]
    seed: int
    draws: int
    fit: Callable[[Case], Case] = dict
    settings: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    goes_on: bool = False
    _simplest: tuple[Case, Failure] | None = None
    _spent: int = 0

    def run(self) -> Failure | None:
        """Try the test's edge cases, and then the inputs that Hypothesis draws from its strategies."""
        if not __debug__:
            raise InputError("the laws are `assert` statements, which -O and PYTHONOPTIMIZE switch off")
        try:
            self._search(self.law.test)
        except Lost:
            if not self._simplest:  # a time-out on a later case never erases a failure
                raise
        return self._simplest[1] if self._simplest else None

    def _search(self, test: Any) -> None:
        with self._stage():
            for example in reversed(getattr(test, "hypothesis_explicit_examples", [])):
                for values in product(*(values[:2] for values in self.settings.values())):
                    case = example.kwargs | dict(zip(self.settings, values, strict=True))
                    if self._fails(case) and not self.goes_on:
                        return
        sampled = {name: st.sampled_from(values) for name, values in self.settings.items()}
        strategies = test.hypothesis._given_kwargs | sampled
        if not self._simplest:
            self._draw(strategies, self.draws)
        elif _length(edge_case := self._simplest[0]) <= SHORT:
            self._draw(strategies, self.draws, shrink=False)
        else:  # Hypothesis shrinks only what it drew, so let it draw the edge case's beginnings too
            self._draw({name: _beginnings(value) for name, value in edge_case.items()}, DRAWS_AFTER_LONG_FAILURE)
            self._draw(strategies, DRAWS_AFTER_LONG_FAILURE)

    def _draw(self, strategies: Mapping[str, st.SearchStrategy[Any]], draws: int, shrink: bool = True) -> None:
        @hypothesis.seed(f"{self.seed} {self.law.id}")
        @hypothesis.settings(
            max_examples=draws,
            deadline=None,
            report_multiple_bugs=False,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(st.fixed_dictionaries(dict(strategies)))
        def test(case: Case) -> None:
            try:
                failed = self._fails(case, replaces=shrink)
            except Exception as error:  # no fault of the input, so nothing for Hypothesis to shrink
                errors.append(error)
                raise _Stop from None
            if failed and shrink:
                raise _Falsified

        errors: list[Exception] = []
        # Code that breaks ties at random may pass on a second try, which Hypothesis calls flaky. It has still failed.
        with self._stage(), _isolated(), contextlib.suppress(_Falsified, hypothesis.errors.Flaky):
            test()
        if errors:
            raise errors[0]

    def _stage(self) -> contextlib.suppress:
        self._spent = 0
        return contextlib.suppress(_Stop)

    def _fails(self, drawn: Case, replaces: bool = False) -> bool:
        """Try one input. Keep its failure if it is the first, or if it `replaces` one that is no shorter."""
        if self._spent > BUDGET:
            raise _Stop
        case = self.fit(drawn)
        self._spent += _length(case) + CALL_COST
        failure = self.attempt(case)
        if failure and (not self._simplest or replaces and _length(drawn) <= _length(self._simplest[0])):
            self._simplest = drawn, failure
        return failure is not None


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    """Keep Hypothesis from mining the loaded modules for constants to draw, which it has no setting for.

    Mining is slow, writes a cache in the user's folder, and makes a seed's inputs depend on what has been imported.
    """
    with _ONE_AT_A_TIME:
        names = vars(providers)
        mine = names.get("_get_local_constants")
        names["_get_local_constants"] = lambda: names["Constants"]()
        try:
            yield
        finally:
            names["_get_local_constants"] = mine


def _beginnings(value: Any) -> st.SearchStrategy[Any]:
    """A list cut short, with any lists in it cut short too."""
    if not isinstance(value, list):
        return st.just(value)
    counts = st.integers(1, len(value))
    if not isinstance(value[0], list):
        return counts.map(lambda count: value[:count])
    lengths = st.integers(1, max(map(len, value)))
    return st.builds(lambda count, length: [item[:length] for item in value[:count]], counts, lengths)


def _length(case: Case) -> int:
    """How many numbers or steps its lists hold."""
    lists = [value for value in case.values() if isinstance(value, list)]
    return sum(len(item) if isinstance(item, list) else 1 for items in lists for item in items)
