"""The models that might account for a learner's tables: those that are right, and those with named faults."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, permutations

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.diagnose.search import Search
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.replay.steps import Floats
from mcspec_check.replay.tolerance import is_float32
from mcspec_check.replay.variants import FORMS, PAYS_AT_THE_END
from mcspec_check.spec import Spec

USUAL_GAMMA, USUAL_ALPHA = 0.9, 0.1  # these stand in until a value is fitted
# An initial Q that nothing shows is taken to be at most this many times the table's largest value, or 1.
WIDEST_START = 10
ASSUMPTIONS = tuple(form for form, variant in FORMS.items() if variant.id == PAYS_AT_THE_END)
FAULTS = tuple(form for form in FORMS if form not in ASSUMPTIONS)


@dataclass
class Candidates:
    """`takes` names the values that we can pass to the learner. Each list has the likeliest first."""

    spec: Spec
    runs: Sequence[Recording] = ()
    takes: Collection[str] = ()

    def has(self, name: str) -> bool:
        """Whether the code is known to have a gamma, or an alpha."""
        return any(getattr(run, name) is not None for run in self.runs)

    @cached_property
    def search(self) -> Search:
        """A search of the runs that starts from the likeliest model."""
        return Search(self.runs, self.stated[0])

    @cached_property
    def textbook(self) -> list[Model]:
        """The returns and the visits that the options allow, with the mean as the update."""
        spec = self.spec
        mean = [Model(Convention(None, spec.visits == "first", horizon=spec.horizon))]
        if spec.spec == "zhou" and not spec.discounted:
            return mean
        visits = [spec.first_visit] if spec.spec or spec.visits else [spec.gamma is None, spec.gamma is not None]
        gamma = 1.0 if spec.gamma is None else spec.gamma
        sums = [
            Model(Convention(gamma, first, horizon=spec.horizon), any_start=spec.spec != "zhou") for first in visits
        ]
        if self.has("gamma") and (spec.gamma is None or "gamma" in self.takes):
            sums = [replace(model, follows=("gamma",)) for model in sums]
        elif spec.gamma is None:
            sums += self.with_any_gamma(sums)
        return sums if spec.discounted else sums + mean if self.has("gamma") else mean + sums

    @cached_property
    def stated(self) -> list[Model]:
        """The same, with the step size that is declared or that the code shows. An α is applied in either order."""
        alpha = self.spec.alpha or next((run.alpha for run in self.runs if run.alpha), None)
        if alpha is None:
            return self.textbook
        follows = ("alpha",) if self.spec.alpha is None or "alpha" in self.takes else ()
        constant = [replace(model.having(alpha=alpha), follows=model.follows + follows) for model in self.textbook]
        return _both_orders(constant) + ([] if self.spec.alpha else self.textbook)

    @cached_property
    def started(self) -> list[Model]:
        """The same, from the initial Q that the unplayed pairs show."""
        return self._from_start(self.stated)

    @cached_property
    def any_alpha(self) -> list[Model]:
        """With a constant step size that is fitted."""
        constant = [replace(m.having(alpha=USUAL_ALPHA), fitted=(*m.fitted, "alpha")) for m in self.textbook]
        return sorted(self._from_start(_both_orders(constant)), key=lambda model: len(model.fitted))

    @cached_property
    def unstated(self) -> list[Model]:
        """`any_alpha`, where that is right: no α is declared or passed, and Fig. 16.10 is not required."""
        return [] if self.spec.alpha or "alpha" in self.takes or self.spec.spec == "zhou" else self.any_alpha

    @cached_property
    def scheduled(self) -> list[Model]:
        """With the program's own α, if that is seen to change."""
        held = (run.writes.alpha for run in self.runs if run.writes)
        if self.spec.alpha or self.spec.spec == "zhou" or not any(len(set(a[a > 0].tolist())) > 1 for a in held):
            return []
        return self._from_start(_both_orders([replace(model, scheduled=True) for model in self.textbook]))

    def right(self) -> Iterator[list[Model]]:
        """Lists of right models, from the plainest to the freest."""
        yield [model for model in self.stated if not model.fitted]
        yield [model for model in self.started if model.fitted or model not in self.stated]
        if not self.spec.horizon:  # episodes that end early may be padded to the longest (E7)
            means = [model for model in self.stated if model.convention.gamma is None]
            yield [model.having(horizon=max(run.longest for run in self.runs)) for model in means]
            yield [replace(model, follows=(*model.follows, "horizon")) for model in means if "horizon" in self.takes]
        restarted = (model for model in self.started if model.convention.alpha and model.any_start and not model.spread)
        yield [replace(model, fitted=(*model.fitted, "initial")) for model in restarted]
        yield self.unstated
        yield self.varied(self.started, ASSUMPTIONS)

    def lenient(self) -> list[Model]:
        """Right models that are so free that a named fault which fits is the better account."""
        models = self.scheduled + self.varied(self.scheduled + self.unstated, ASSUMPTIONS)
        if not self._unpaid and not (self.runs[0].log and len(self._unplayed) > 1 and np.ptp(self._unplayed) == 0):
            q = np.concatenate([run.q[np.isfinite(run.q)] for run in self.runs])
            # A mean forgets the initial Q, but for the rounding of Q + (R - Q) in float32.
            rounds = bool(q.any()) and is_float32(q[q != 0], float(np.max(self.runs[0].slack)))
            spread = WIDEST_START * float(np.abs(q).max(initial=1))
            models += [replace(m, spread=spread) for m in self.stated if m.any_start and (rounds or m.convention.alpha)]
        return models

    def with_any_gamma(self, models: Sequence[Model]) -> list[Model]:
        """The discounted models, with a γ that is fitted whatever was asked for."""
        return [
            replace(model.having(gamma=USUAL_GAMMA), fitted=("gamma",), follows=model.follows[1:])
            for model in models
            if model.convention.gamma is not None
        ]

    def varied(self, models: Sequence[Model], forms: tuple[str, ...], count: int = 1) -> list[Model]:
        """Each model with each set of so many variants that could show under it."""
        if self.has("gamma"):  # code that has a γ and sums its rewards has not forgotten to divide
            forms = tuple(form for form in forms if form != "sum-not-mean")
        found = []
        for model in models:
            counted = not (model.convention.alpha or model.scheduled)
            for faults in _sets_of(applicable(forms, model), count):
                faulty = replace(model, faults=faults)
                found += _both_orders([faulty]) if counted and any(v.ordered for v in faulty.variants) else [faulty]
        return found

    def _from_start(self, models: list[Model]) -> list[Model]:
        if not self._unplayed.any():
            return models
        low, high = float(self._unplayed.min()), float(self._unplayed.max())
        spread = (high - low) * 1.5  # the other cells may have started a little outside the range seen
        return [replace(m, initial=(low + high) / 2, spread=spread) if m.any_start else m for m in models]

    @cached_property
    def _unplayed(self) -> Floats:
        """The values of the pairs that were never played in states that were, which are still the initial Q."""
        values = []
        for run in self.runs:
            replay = run.replay(self.stated[0])
            played = replay.taken[: len(run.q)] > 0
            values.append(run.q[~played & played.any(axis=1, keepdims=True) & np.isfinite(run.q)])
        found = np.concatenate(values)
        if not self._unpaid:
            return found
        # A mistake may also write to such pairs, but not when nothing is paid. A watched table shows no unplayed pair.
        shown = self._unpaid.q[np.isfinite(self._unpaid.q)]
        found = found[np.abs(found) <= WIDEST_START * np.abs(shown).max(initial=0)]
        return found if found.any() else shown

    @cached_property
    def _unpaid(self) -> Recording | None:
        """A probe on which nothing was paid, beside others on which something was."""
        unpaid = (run for run in self.runs if not run.log and not any(steps.reward.any() for steps in run.blocks()))
        return next(unpaid, None) if len(self.runs) > 1 else None


def applicable(forms: Iterable[str], model: Model) -> tuple[str, ...]:
    """Those of the variants that would be a mistake in a learner that otherwise follows the model."""
    convention = model.convention
    traits = {
        "mean" if convention.gamma is None else "discounted",
        "first-visit" if convention.first_visit else "every-visit",
        "constant" if convention.alpha or model.scheduled else "counted",
    }
    return tuple(form for form in forms if traits.issuperset(FORMS[form].only.split()))


@cache
def _sets_of(forms: tuple[str, ...], count: int) -> list[tuple[str, ...]]:
    """The sets of so many variants that one learner could have."""
    return [
        chosen
        for chosen in combinations(forms, count)
        if len({FORMS[form].id for form in chosen}) == len({FORMS[form].line or form for form in chosen}) == count
        and not any(issubclass(FORMS[a], FORMS[b]) for a, b in permutations(chosen, 2))
    ]


def _both_orders(models: list[Model]) -> list[Model]:
    return [each for model in models for each in (model, model.reordered())]
