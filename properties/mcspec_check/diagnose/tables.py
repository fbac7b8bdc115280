"""Whether a learner's tables are right, and if not, why."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcspec_check.diagnose.candidates import ASSUMPTIONS, FAULTS, Candidates
from mcspec_check.diagnose.search import Search
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.replay.tolerance import COARSE, usual_value
from mcspec_check.replay.variants import FORMS, PAYS_AT_THE_END
from mcspec_check.spec import Spec

NAMES_LISTED = 6
# A table is vouched for only if the initial Q has faded from at least this share of the pairs played.
FADED_SHARE = 0.25
# In a long run that is wrong in less than this share of its cells, only single faults are worth the time.
LOCAL_SHARE = 0.1
MISCOUNTS = ("counts-before-updating", "count-by-state", "count-by-episode")
MAIN_FORMS = tuple(form for form, variant in FORMS.items() if form == variant.id)


@dataclass(frozen=True)
class Explanation:
    held: Model  # the model with no fault that the tables are held to
    right: bool = False
    models: tuple[Model, ...] = ()  # those that reproduce every table
    faults: tuple[str, ...] = ()
    flags: str = ""  # of another convention that fits
    note: str = ""


def explain(
    runs: Sequence[Recording], spec: Spec, takes: Collection[str] = (), ends_episodes: bool = False, quick: bool = False
) -> Explanation:
    """The simplest account that reproduces the table of every run. There must be at least one run.

    `takes` names the values that we can pass to the learner. `ends_episodes` says that its world is known to.
    A `quick` search tries only single faults, with nothing fitted.
    """
    allowed, free = Candidates(spec, runs, takes), Candidates(Spec(horizon=spec.horizon), runs, takes)
    if model := recognise(allowed):
        return _right(model)
    held = nearest(allowed)
    other = recognise(free) if free.stated != allowed.stated or spec.spec else None
    is_advised = other and not other.faults and (ends_episodes or not is_bare_sum(other, free))
    flags = _flags(other, spec, runs) if other and is_advised else ""

    search = allowed.search if held == allowed.stated[0] else Search(runs, held)
    known = sorted((model for model in allowed.started if not model.fitted), key=_first_visits_first)
    fits = list(search.fitting(allowed.varied(known, FAULTS)))
    if not fits and (model := search.first(allowed.lenient())):
        # An α of 1/N from wrong counts would pass for a schedule.
        pairs = allowed.varied(known, (*MISCOUNTS, *ASSUMPTIONS), count=2) if model.scheduled and model.faults else []
        if not (fits := list(search.fitting(pairs))):
            return _right(model)
    if not fits and other:
        return Explanation(
            held, False, (other,), (), flags, "its table follows another convention than the one declared"
        )
    if not fits and (unused := _unused_value(search, allowed, held)):
        return unused
    for models in () if fits or quick else _further_accounts(search, allowed, free):
        if fits := [model for model in search.fitting(models) if not start_hides_the_table(model, runs)]:
            break
    if not fits:
        return Explanation(held, note=_unexplained(search, held))
    bare = replace(fits[0], faults=())
    is_allowed = any(_is_like(bare, model) for model in allowed.stated + allowed.unstated + allowed.scheduled)
    return _named(fits, bare if is_allowed else held, flags)


def recognise(candidates: Candidates) -> Model | None:
    """The plainest right model that reproduces every table. It may rest on the assumption pays-at-the-end."""
    fits = (model for models in candidates.right() for model in candidates.search.fitting(models))
    return next((model for model in fits if not start_hides_the_table(model, candidates.runs)), None)


def nearest(allowed: Candidates) -> Model:
    """The right model that comes nearest to the tables."""
    return allowed.search.nearest(allowed.started + allowed.scheduled + allowed.unstated)


def is_right(run: Recording) -> bool:
    """Whether some right model gives a run's table, with nothing declared. No fault is tried, so this is quick."""
    allowed = Candidates(Spec(), [run])
    return bool(recognise(allowed) or allowed.search.first(allowed.scheduled))


def is_bare_sum(model: Model, candidates: Candidates) -> bool:
    """Whether it sums its rewards though it has no γ and none is declared, so that it may have forgotten to divide."""
    return model.convention.gamma == 1 and not (model.faults or candidates.has("gamma") or candidates.spec.discounted)


def start_hides_the_table(model: Model, runs: Sequence[Recording]) -> bool:
    """Whether so much is left of an initial Q that we do not know that almost any table would fit."""
    if not model.spread:
        return False
    for run in runs:
        replay = run.replay(model)
        played = run.judged(replay)
        if np.mean(replay.doubt[played] <= COARSE * usual_value(run.against(replay)[1][played])) >= FADED_SHARE:
            return False
    return True


def _right(model: Model) -> Explanation:
    return Explanation(replace(model, faults=()), True, (model,))


def _first_visits_first(model: Model) -> bool:
    """A fault in the first-visit test fits under either rule for visits, and was meant to be first-visit."""
    return not model.convention.first_visit


def _is_like(model: Model, other: Model) -> bool:
    """Whether the two are one convention, but for the order of updates and for fitted values."""
    values = {name: getattr(other.convention, name) for name in ("backward", *model.fitted) if name != "initial"}
    return model.fitted == other.fitted and model.having(**values).convention == other.convention


def _unused_value(search: Search, allowed: Candidates, held: Model) -> Explanation | None:
    """The account of a learner that is right but for using a γ or an α of its own in place of the one it is given."""
    if model := search.first(allowed.with_any_gamma([model for model in allowed.started if "gamma" in model.follows])):
        held = replace(model.having(gamma=1.0), fitted=(), follows=("gamma", *model.follows))
        note = f"the γ that it is given has no effect\nit always discounts by {model.convention.gamma:g}"
        return Explanation(held, False, (model,), ("discount-ignored",), note=note)
    if "alpha" in allowed.takes and (model := search.first(allowed.any_alpha + allowed.textbook)):
        return Explanation(held, False, (model,), note="the α that it is given has no effect")
    return None


def _further_accounts(search: Search, allowed: Candidates, free: Candidates) -> Iterator[list[Model]]:
    """The slower lists of faulty models, in the order in which they are believed."""
    held, runs = search.anchor, search.runs
    yield allowed.varied([model for model in allowed.started if model.fitted] + allowed.scheduled, FAULTS)
    # Any further departure would show in most runs, and in most cells of a long one.
    if sum(run.fits(held) for run in runs) > len(runs) / 2:
        return
    if search.is_long:
        replay = runs[0].replay(held)
        if runs[0].against(replay)[2].sum() < LOCAL_SHARE * runs[0].judged(replay).sum():
            return
    known = [model for model in allowed.started if not model.fitted]
    others = [model for model in free.started if model not in allowed.started]
    yield free.varied([model for model in others if not model.fitted], FAULTS)
    constant = [] if allowed.has("alpha") or allowed.spec.alpha else free.unstated
    yield free.varied([model for model in constant if len(model.fitted) == 1], MAIN_FORMS)
    discounted = [model for model in known if "gamma" in model.follows]
    yield allowed.varied(discounted or known, (*MAIN_FORMS, *ASSUMPTIONS[:1]), count=2)
    yield free.varied([model for model in others if model.fitted], FAULTS)
    yield free.varied([model for model in constant if len(model.fitted) > 1], MAIN_FORMS)


def _named(fits: list[Model], held: Model, flags: str) -> Explanation:
    """Name the faults that all these models have."""
    names = list(dict.fromkeys(tuple(id for id in fit.fault_ids if id != PAYS_AT_THE_END) for fit in fits))
    shared = tuple(fault for fault in names[0] if all(fault in others for others in names))
    listed = "; ".join(" with ".join(faults) for faults in names[:NAMES_LISTED]) + "; ..." * (len(names) > NAMES_LISTED)
    note = f"its table is wrong, and too few steps were seen to name the mistake\nthese fit: {listed}"
    return Explanation(held, False, tuple(fits), shared, flags, note if len(names) > 1 else "")


def _unexplained(search: Search, held: Model) -> str:
    if not held.any_start and search.first([replace(held, any_start=True)]):
        return "the pairs that were visited are right for the Q that it starts from, but Fig. 16.10 starts from 0"
    tried = "that there was time to try on so long a run " if search.cut_short else ""
    return f"its table is not the one that its own episodes give, and no known mistake {tried}explains it"


def _flags(model: Model, declared: Spec, runs: Sequence[Recording]) -> str:
    """The options that declare a right model, with a value for each that was declared otherwise."""
    convention, shown = runs[0].settled(model).convention, vars(declared)
    is_mean = convention.gamma is None
    visits = "first" if convention.first_visit else "every"
    gamma, alpha = (
        getattr(convention, name) if name not in model.follows or shown[name] is not None else None
        for name in ("gamma", "alpha")
    )
    named = visits if declared.visits or convention.first_visit == is_mean else None
    return str(Spec("zhou" if is_mean else "sutton-barto", named, gamma, alpha, horizon=declared.horizon))
