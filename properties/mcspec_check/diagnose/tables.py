"""Whether a table is right, and if not, why.

Both `differences` and `explain` take a `Run`, or a `Recording` for a log too long to hold in memory:

    Recording(blocks=log.blocks, q=table, slack=rounding)

`blocks()` must give the same `Steps` each time that it is called. `q` is states by actions, numbered as in the blocks,
with 0 where the table has no entry. `slack` is an extra absolute tolerance, one number or one for each cell, for values
that were rounded when they were written. A caller who has already fed the whole log to a `Replay`, such as the one
in `Judge.begin(...)`, passes it in `replays`; a right table then costs no second pass.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mcspec_check.diagnose.readings import Hints as Hints
from mcspec_check.diagnose.readings import Reading, conventions, declared, with_faults
from mcspec_check.diagnose.search import Search
from mcspec_check.faults import TABLE_FAULTS
from mcspec_check.record.recording import LONG
from mcspec_check.record.recording import Recording as Recording
from mcspec_check.replay.model import Model, name
from mcspec_check.replay.pipeline import BLOCK
from mcspec_check.replay.samples import first_visits
from mcspec_check.replay.steps import Run
from mcspec_check.spec import Spec

NO_HINTS = Hints()
CONVENTION_FAULTS = {"first-visit", "every-visit", "sum-not-mean"}  # each is right under some convention
THIN_STEPS = 1_000_000
THOROUGH_STEPS = 2000  # in a longer run, no fault fits by chance beside a convention


@dataclass(frozen=True)
class Difference:
    state: int
    action: int
    expected: float
    observed: float


@dataclass(frozen=True)
class Explanation:
    model: Model | None  # reproduces the first run's table; None if nothing that we know reproduces them all
    right: bool  # the declared convention does
    faults: tuple[str, ...] = ()
    flags: str = ""  # of another convention that fits
    note: str = ""
    reading: Reading | None = None

    def model_for(self, run: Run | Recording) -> Model | None:
        """The model with the γ and α of any run of the same learner."""
        return self.reading.model(run) if self.reading else None

    def reproduces(self, run: Run | Recording) -> bool:
        return self.reading is not None and Recording.of(run).fits(self.reading.model(run), self.reading.any_start)

    def reordered(self) -> "Explanation":
        """With each episode's updates the other way round. At α = 1 both orders can end in the same table."""
        return replace(self, reading=self.reading and replace(self.reading, backward=not self.reading.backward))


def expected(run: Run | Recording, spec: Spec, hints: Hints = NO_HINTS) -> Model:
    """The declared convention. Where that leaves γ or the order of updates open, the choice nearest to the table."""
    return _nearest(Recording.of(run), spec, hints)


def differences(
    run: Run | Recording, spec: Spec, hints: Hints = NO_HINTS, limit: int | None = None
) -> list[Difference]:
    """The cells that differ from `expected`, worst first."""
    recording = Recording.of(run)
    model = _nearest(recording, spec, hints)
    due, observed, wrong = recording.against(recording.replay(model), any_start=spec.spec == "sutton-barto")
    cells = np.argwhere(wrong)
    gaps = np.nan_to_num(np.abs(due[wrong] - observed[wrong]), nan=np.inf)
    worst = cells[np.argsort(-gaps, kind="stable")[:limit]].tolist()
    return [Difference(x, a, float(due[x, a]), float(observed[x, a])) for x, a in worst]


def _nearest(recording: Recording, spec: Spec, hints: Hints) -> Model:
    readings = declared(spec, hints, recording)
    if len(readings) == 1 and not readings[0].open:
        return readings[0].model(recording)
    return Search([recording], hints).nearest(readings).model(recording)


def explain(runs: Sequence[Run | Recording], spec: Spec, hints: Hints = NO_HINTS) -> Explanation:
    """The simplest account that reproduces the table of every run. There must be at least one run."""
    recordings = [Recording.of(run) for run in runs]
    search, first = Search(recordings, hints), recordings[0]
    own = declared(spec, hints, first)
    # A constant α never forgets the initial Q, which Sutton and Barto leave free.
    restarted = [replace(r, open=(*r.open, "initial")) for r in own if r.constant and r.any_start and not hints.spread]
    if fits := search.fitting(own, first_only=True) or _shown(search, restarted):
        note = _joined(_assumed(fits[0], hints), _thin(recordings))
        return Explanation(fits[0].model(first), True, note=note, reading=fits[0])

    plain, constant = (conventions(spec, hints, first, constant) for constant in (False, True))
    # Code that has a γ and sums its rewards has not forgotten to divide: it follows the other book.
    unlikely = {"sum-not-mean"} if first.gamma is not None or hints.gamma is not None else set()
    twins = cache(lambda: _shown(search, constant if own[0].constant else plain))
    deaf = [r for kind in (False, True) for r in conventions(spec, hints, first, kind, deaf=True)]
    accounts: tuple[Callable[[], list[Reading]], ...] = (
        lambda: search.fitting(with_faults(own, 1, unlikely)),
        twins,
        lambda: [fit for fit in _shown(search, plain if own[0].constant else constant) if fit.alpha != 1],
        lambda: _shown(search, [reading for reading in deaf if reading not in own + plain + constant]),
        lambda: search.fitting(with_faults(own, 2, unlikely)),
        lambda: search.fitting(with_faults(plain, 1, CONVENTION_FAULTS)),
        lambda: search.fitting(with_faults(constant, 1, CONVENTION_FAULTS)),
    )
    # Two departures at once would show in most runs, and the last three accounts take most of the time.
    is_rare = sum(run.fits(own[0].model(run), own[0].any_start) for run in recordings) > len(recordings) / 2
    # Another convention would show in most cells of a long log, too. If one fits, it must not wait for the budget.
    is_local = (
        len(recordings) == 1 and first.size > LONG and first.share_wrong(own[0].model(first), own[0].any_start) < 0.1
    )
    if not is_local and first.size > THOROUGH_STEPS and twins():
        unlikely |= set(TABLE_FAULTS) - CONVENTION_FAULTS - {"discount-ignored"}
    for account in accounts[: 1 if is_local else -3 if is_rare else None]:
        if fits := [fit for fit in account() if not fit.open or search.cells > len(fit.open) + 1]:
            has_twin = not search.long or set(fits[0].faults) & (CONVENTION_FAULTS | {"discount-ignored"})
            return _account(fits, twins() if has_twin else [], spec, recordings)
    return Explanation(None, False, note=_unexplained(search, own[0]))


def _shown(search: Search, readings: list[Reading]) -> list[Reading]:
    """The first that fits, leaving out those with so many open values that they could fit anything."""
    return search.fitting([r for r in readings if not r.open or search.cells > len(r.open) + 1], first_only=True)


def _account(fits: list[Reading], twins: list[Reading], spec: Spec, recordings: list[Recording]) -> Explanation:
    names = list(dict.fromkeys(tuple(map(name, fit.faults)) for fit in fits))
    fit, first = fits[0], recordings[0]
    flags = (twins[0] if twins else fit).flags(spec)
    if len(names) > 1:
        shared = tuple(fault for fault in names[0] if all(fault in others for others in names))
        listed = "; ".join(" with ".join(faults) for faults in names[:6]) + ("; ..." if len(names) > 6 else "")
        return Explanation(None, False, shared, flags, f"too little data to name the mistake, as these fit: {listed}")
    passed = {"γ": first.gamma is not None and "gamma" in fit.open, "α": first.alpha and "alpha" in fit.open}
    passed["α"] = passed["α"] or (first.alpha and not fit.constant)
    unused = [f"the {value} that it is given has no effect" for value, ignored in passed.items() if ignored]
    note = _joined(*unused, _thin(recordings) if flags else "")
    return Explanation(fit.model(first), False, names[0], flags, note, fit)


def _unexplained(search: Search, own: Reading) -> str:
    if not own.any_start and search.fitting([replace(own, any_start=True)]):
        return "the pairs that were visited are right for the Q that it starts from, but Fig. 16.10 starts from 0"
    tried = "that there was time to try on so long a run " if search.cut_short else ""
    return f"no known mistake or other convention {tried}reproduces this table"


def _assumed(fit: Reading, hints: Hints) -> str:
    beside = f", though the code mentions {hints.gamma:g}" if hints.gamma not in (None, fit.gamma) else ""
    return _joined(
        f"no γ was declared, and the table is right for γ = {fit.gamma:g}{beside}" if "gamma" in fit.open else "",
        f"the table is right for an initial Q of {fit.hints.initial:g}" if "initial" in fit.open else "",
    )


def _thin(recordings: list[Recording]) -> str:
    """Which conventions give one and the same table on these episodes."""
    repeats = pays_later = False
    read = 0
    for steps in (steps for recording in recordings for block in recording.blocks() for steps in block.split(BLOCK)):
        repeats = repeats or not first_visits(steps, by_state=False).all()
        pays_later = pays_later or bool(steps.reward[steps.t > 0].any())
        if (repeats and pays_later) or (read := read + len(steps.state)) > THIN_STEPS:
            break
    if repeats and pays_later:
        return ""
    return f"{f'the first {THIN_STEPS:,}' if read > THIN_STEPS else 'these'} steps are too thin " + _joined(
        "" if repeats else "to tell first-visit from every-visit, as no episode repeats a pair",
        "" if pays_later else "to tell one γ from another, as no step after the first pays",
    ).replace("; ", ", or ")


def _joined(*notes: str) -> str:
    return "; ".join(note for note in notes if note)
