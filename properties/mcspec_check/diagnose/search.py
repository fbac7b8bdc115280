"""Trying models against the recorded tables, on the shortest runs first."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np

from mcspec_check.diagnose.excerpts import excerpt, prefix, sample
from mcspec_check.diagnose.fitting import length, nearest_values
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.samples import CannotReplay
from mcspec_check.replay.steps import LONG, Floats
from mcspec_check.replay.tolerance import OVERFLOW
from mcspec_check.replay.variants import FORMS

BUDGET = 100_000_000  # steps replayed in one search on a long run
LIST_BUDGET = 8_000_000  # and for one list of models on any other
MIDDLING = 1000  # steps in a witness, past which faults are tried on an excerpt first
# A witness is good enough with this many wrong cells, and episodes of this length. Past SHORT steps, any will do.
TELLING_CELLS, TELLING_LENGTH, SHORT = 6, 3, 200
# Of the models ranked on a sample, this many get a whole pass, if their gaps are at most NEAR times the smallest.
LIKELIEST, NEAR = 10, 3
# A fitted value always closes the gaps a little. It is believed only if it leaves less than this share of them.
FITTED_GAIN = 0.25


class Search:
    """`anchor` is the likeliest model. The cells that it gets wrong are those on which others are tried first."""

    def __init__(self, runs: Sequence[Recording], anchor: Model) -> None:
        self.runs, self.anchor = sorted(runs, key=lambda run: run.size), anchor
        self.cut_short = False
        self._spent = 0
        self._excerpts: dict[str, Recording] = {}
        self._least_gap = np.inf

    def fitting(self, models: Sequence[Model]) -> Iterator[Model]:
        """Those that reproduce every table, with their fitted values filled in."""
        with suppress(CannotReplay):
            if self.anchor in models and self._fits_all(self.anchor, self.runs):
                yield self.anchor
        models = [model for model in models if model != self.anchor and self._is_worth_trying(model)]
        if models and self.is_long and self._screen(self.anchor) is self._witness:
            models = self._likeliest(models)
        budget, is_found = BUDGET if self.is_long else self._spent + LIST_BUDGET, False
        for model in sorted(models, key=self._is_slow):
            if model.faults and (self._spent > budget or (is_found and self._is_slow(model))):
                self.cut_short |= not is_found
                return
            with suppress(CannotReplay):
                for fit in islice(filter(self._fits, self._filled(model)), 1):
                    is_found = True
                    yield fit

    def first(self, models: Sequence[Model]) -> Model | None:
        """The first that reproduces every table."""
        return next(self.fitting(models), None)

    def nearest(self, models: Sequence[Model]) -> Model:
        """The one that leaves the smallest gaps."""
        if self.is_long and self._screen(self.anchor) is self._witness:
            return self._rough.nearest(models)
        gaps = {self.anchor: np.inf}
        for model in filter(self._is_worth_trying, models):
            with suppress(CannotReplay):
                near = next(self._filled(model))
                gaps[near] = length(self._gaps(near)) / FITTED_GAIN ** len(model.fitted)
        return min(gaps, key=gaps.__getitem__)

    @property
    def is_long(self) -> bool:
        return self.runs[0].size > LONG

    def _is_worth_trying(self, model: Model) -> bool:
        """A fit to hardly more values than it has unknowns would show nothing."""
        unknowns = len(model.fitted) + len(model.faults[1:])
        if unknowns and self._values <= unknowns + 1:
            return False
        if not model.faults:
            return True
        is_plain = len(model.faults + model.fitted) == 1
        return self._ruled_out.isdisjoint(model.faults) and (is_plain or not self._is_slow(model))

    def _is_slow(self, model: Model) -> bool:
        return any(
            (variant.quadratic and self._witness.size > MIDDLING) or (variant.reads == "run" and self.is_long)
            for variant in model.variants
        )

    @cached_property
    def _values(self) -> int:
        return sum(len(np.unique(run.q[run.q != 0])) for run in self.runs)

    @cached_property
    def _ruled_out(self) -> set[str]:
        return {form for form, variant in FORMS.items() if not all(variant.could_give(r.q, r.size) for r in self.runs)}

    @cached_property
    def _rough(self) -> "Search":
        return Search([sample(self._witness)], self.anchor)

    def _likeliest(self, models: list[Model]) -> list[Model]:
        """Where no excerpt is short enough, a sample says which few models are worth a whole pass."""
        rough, gaps = self._rough, {}
        for model in models:
            with suppress(CannotReplay):
                gaps[model] = min(length(rough._gaps(near)) for near in islice(rough._filled(model), 5))
        self._spent, rough._spent = self._spent + rough._spent, 0
        self._least_gap = min(self._least_gap, *gaps.values(), np.inf)
        no_effect = length(rough._gaps(self.anchor))
        near = [m for m, gap in gaps.items() if gap <= NEAR * self._least_gap and not (m.faults and gap == no_effect)]
        self.cut_short |= len(near) > LIKELIEST
        return sorted(near, key=lambda model: (len(model.fitted), gaps[model]))[:LIKELIEST]

    def _replay(self, run: Recording, model: Model) -> Replay:
        self._spent += run.size
        return run.replay(model)

    def _fits_all(self, model: Model, runs: Sequence[Recording]) -> bool:
        return not any(run.against(self._replay(run, model))[2].any() for run in runs)

    def _fits(self, model: Model) -> bool:
        # Stores that were misread may cost a fault its name, but must not keep a right model from being tried.
        screen = self._screen(model) if model.faults or self.is_long else self.runs[0]
        return self._fits_all(model, [screen, *(run for run in self.runs if run is not screen)])

    @cached_property
    def _witness(self) -> Recording:
        """A short run whose episodes are long enough to show γ. At best the anchor goes clearly wrong on it."""
        best, most = self.runs[0], 0.0
        for run in self.runs if self.runs[1:] else ():
            if most >= TELLING_CELLS * TELLING_LENGTH or (most and run.size > SHORT):
                break
            wrong, values = int(run.against(run.replay(self.anchor))[2].sum()), int(np.count_nonzero(run.q))
            cells = min(wrong, TELLING_CELLS) + min(values, TELLING_CELLS) / (TELLING_CELLS + 1)
            if (score := cells * min(run.longest, TELLING_LENGTH)) > most:
                best, most = run, score
        return prefix(best, self.anchor) if best.size > SHORT else best

    def _screen(self, model: Model) -> Recording:
        """The little on which a model is tried first: the witness, or an excerpt of a long one."""
        reads = {variant.reads for variant in model.variants}
        is_short = self._witness.size <= (MIDDLING if model.faults else LONG)
        if is_short or "run" in reads or model.scheduled or "horizon" in model.follows:
            return self._witness
        if (kind := "state" if "state" in reads else "pair") not in self._excerpts:
            self._excerpts[kind] = excerpt(self._witness, self.anchor, with_states=kind == "state")
        return self._excerpts[kind]

    def _gaps(self, model: Model) -> Floats:
        screen = self._screen(model)
        replay = self._replay(screen, model)
        due, observed, _ = screen.against(replay)
        with np.errstate(all="ignore"):
            gaps = (due - observed)[screen.judged(replay)]
        return np.where(np.abs(gaps) < OVERFLOW, gaps, 0)

    def _filled(self, model: Model) -> Iterator[Model]:
        return nearest_values(model, self._gaps, thorough=not self.is_long) if model.fitted else iter([model])
