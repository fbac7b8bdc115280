"""The accounts that might be given of a learner's tables: conventions, with and without faults."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from mcspec.conventions import Convention
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import FORMS, Model, name
from mcspec_check.replay.steps import Floats, Run
from mcspec_check.spec import Spec

# Two faults of one group replace the same line of code, so no learner has both.
_RIVALS = (
    {"sum-not-mean", "divides-by-horizon"},
    {"discount-ignored", "discounts-own-reward"},
    {"first-visit", "every-visit", "last-visit", "start-only"},
    {"first-visit", "every-visit", "first-visit-by-state", "start-only"},
    {"every-visit", "repeat-drops-reward"},
    {"start-only", "repeat-drops-reward"},
    {"count-by-episode", "count-by-state", "count-starts-at-one", "counts-before-updating", "keeps-last-return"},
)
_COUNTS = _RIVALS[-1] - {"keeps-last-return"}
_ORDERED = (_RIVALS[-1] - {"count-starts-at-one"}) | {"integer-table", "aliased-rows"}


@dataclass(frozen=True)
class Hints:
    """What is known of a learner beside what was declared and what it was called with."""

    gamma: float | None = None  # read from its code, so only a first guess
    alpha: float | None = None  # likewise
    initial: float = 0.0  # its Q before any update
    spread: float = 0.0  # how far from `initial` a cell may start
    horizon: int | None = None  # the T to which it pads its episodes


@dataclass(frozen=True)
class Reading:
    """A `Model` for each run of one learner. A γ or α of None is the one that the run was called with."""

    discounted: bool
    first_visit: bool
    constant: bool  # the step size
    backward: bool = False
    gamma: float | None = None
    alpha: float | None = None
    open: tuple[str, ...] = ()  # which of "gamma", "alpha" and "initial" are to be fitted
    faults: tuple[str, ...] = ()
    any_start: bool = False  # unvisited pairs may hold anything
    hints: Hints = Hints()

    def model(self, run: Run | Recording) -> Model:
        gamma = next(g for g in (self.gamma, run.gamma, 1.0) if g is not None) if self.discounted else None
        alpha = (self.alpha or run.alpha) if self.constant else None
        convention = Convention(gamma, self.first_visit, alpha, self.backward, self.hints.horizon)
        start = (self.hints.initial, self.hints.spread) if self.any_start else ()
        return Model(convention, self.faults, *start)

    def at(self, values: Sequence[float] | Floats) -> "Reading":
        """With these for the open values."""
        given = dict(zip(self.open, map(float, values), strict=True))
        hints = replace(self.hints, initial=given["initial"]) if "initial" in given else self.hints
        return replace(self, gamma=given.get("gamma", self.gamma), alpha=given.get("alpha", self.alpha), hints=hints)

    def flags(self, spec: Spec) -> str:
        """The options that declare this, or nothing if `spec` already does."""
        kind = self.discounted, self.first_visit, self.any_start
        same = kind == (spec.discounted, spec.first_visit, spec.spec == "sutton-barto")
        same &= not self.discounted or spec.gamma in (None, self.gamma)
        same &= self.alpha == spec.alpha or (not self.constant and spec.alpha is None)
        if same:
            return ""
        visits = None if self.first_visit == self.any_start else ("first" if self.first_visit else "every")
        book = "sutton-barto" if self.any_start else "zhou"
        gamma = self.gamma if self.discounted else None
        words = Spec(book, visits, gamma, self.alpha, horizon=spec.horizon).flags()
        return " ".join(words if self.any_start or (words and spec.spec == book) else ["--spec", book, *words])


def declared(spec: Spec, hints: Hints, run: Recording) -> list[Reading]:
    """What `spec` allows: one reading, or with a constant α one for each order of updates."""
    constant = (spec.alpha or run.alpha) is not None
    reading = Reading(
        spec.discounted,
        spec.first_visit,
        constant,
        gamma=spec.gamma,
        alpha=spec.alpha,
        open=("gamma",) if spec.discounted and spec.gamma is None and run.gamma is None else (),
        any_start=spec.spec == "sutton-barto",
        hints=replace(hints, horizon=spec.horizon or hints.horizon),
    )
    return _orders(reading) if constant else [reading]


def conventions(spec: Spec, hints: Hints, run: Recording, constant: bool, deaf: bool = False) -> list[Reading]:
    """The other conventions with or without a constant α, each book's own first.

    A γ or α that was not passed to the learner is left open. With `deaf`, so is one that was.
    """
    own, found = declared(spec, hints, run), []
    for discounted, first_visit in (True, True), (False, False), (True, False), (False, True):
        unknown = {"gamma": discounted and (deaf or run.gamma is None), "alpha": constant and (deaf or not run.alpha)}
        reading = Reading(
            discounted,
            first_visit,
            constant,
            gamma=spec.gamma,
            alpha=spec.alpha if constant else None,
            open=tuple(value for value, is_open in unknown.items() if is_open),
            any_start=discounted,
            hints=own[0].hints,
        )
        found += _orders(reading) if constant else [reading]
    return [reading for reading in found if reading not in own]


def with_faults(readings: Sequence[Reading], count: int, skipped: set[str]) -> list[Reading]:
    """Each reading with each set of so many faults that could show under it."""
    return [faulty for reading in readings for faulty in _faulty(reading, count, skipped)]


def _faulty(reading: Reading, count: int, skipped: set[str]) -> Iterator[Reading]:
    skipped = skipped | (
        {"sum-not-mean", "divides-by-horizon", "sums-the-past/steps-left"}
        if reading.discounted
        else {"discount-ignored", "discounts-own-reward"}
    )
    skipped |= {"first-visit"} if reading.first_visit else {"every-visit"}
    skipped |= _COUNTS if reading.constant else set()
    skipped |= {"discount-ignored"} if "gamma" in reading.open else set()
    for forms in combinations([form for form in FORMS if not {form, name(form)} & skipped], count):
        names = set(map(name, forms))
        if len(names) == count and not any(len(names & rivals) > 1 for rivals in _RIVALS):
            faulty = replace(reading, faults=tuple(sorted(forms, key=lambda form: FORMS.index(name(form)))))
            yield from _orders(faulty) if names & _ORDERED and not reading.constant else [faulty]


def _orders(reading: Reading) -> list[Reading]:
    return [reading, replace(reading, backward=True)]
