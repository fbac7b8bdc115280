"""Trying readings against the recorded tables, and fitting the values that they leave open."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, product

import numpy as np

from mcspec_check.diagnose.readings import Hints, Reading
from mcspec_check.record.recording import LONG, Recording
from mcspec_check.replay.pipeline import CannotReplay
from mcspec_check.replay.steps import Bools, Floats

BUDGET = 100_000_000  # steps replayed in search of one explanation
GUESSES = {"gamma": (0.9, 1.0, 0.99, 0.4), "alpha": (0.1, 0.6, 0.005), "initial": (0.0,)}
# The declared convention gets more starts, since missing its γ would accuse right code.
GAMMAS = (0.02, 0.1, 0.2, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.95, 0.97, 0.997, 0.999)
BOUNDS = {"gamma": (0.0, 1.0), "alpha": (1e-6, 1.0), "initial": (-1e150, 1e150)}
LIKELIEST = 6
SHORT = 200  # steps
NUDGE = 1e-7


class Search:
    def __init__(self, recordings: Sequence[Recording], hints: Hints) -> None:
        self.recordings, self.hints = sorted(recordings, key=lambda run: run.size), hints
        self.cut_short = False
        self._spent = 0
        self._anchor: Reading | None = None  # the first reading tried, which picks the cells worth looking at

    def fitting(self, readings: Sequence[Reading], first_only: bool = False) -> list[Reading]:
        """Those that reproduce every table, with their open values filled in."""
        found: list[Reading] = []
        readings = [r for r in readings if all(run.admits(r.faults) for run in self.recordings)]
        if self._anchor and self.long and self._screen(self._anchor) is self._witness:
            readings = self._likeliest(readings)
        for reading in readings:
            self._anchor = self._anchor or reading
            if self._spent > BUDGET:
                self.cut_short = True
                break
            with suppress(CannotReplay):
                found += islice(filter(self._fits, self._filled(reading)), 1)
            if found and first_only:
                break
        return found

    def nearest(self, readings: Sequence[Reading]) -> Reading:
        """One that fits, or else the one with the smallest gaps."""
        if fits := self.fitting(readings, first_only=True):
            return fits[0]
        near = [next(self._filled(reading)) for reading in readings]
        return min(near, key=lambda reading: _length(self._gaps(reading)))

    @property
    def long(self) -> bool:
        return self._witness.size > LONG

    @property
    def cells(self) -> int:
        """How many different values the tables hold. A fit to as few values as it has unknowns shows nothing."""
        return sum(len(np.unique(recording.q[recording.q != 0])) for recording in self.recordings)

    def _likeliest(self, readings: list[Reading]) -> list[Reading]:
        """Where no excerpt is short enough, a sample says which few readings are worth a whole pass."""
        rough, gaps = Search([self._witness.sample], self.hints), {}
        rough._anchor = self._anchor
        for reading in readings:
            with suppress(CannotReplay):
                gaps[reading] = min(_length(rough._gaps(near)) for near in islice(rough._filled(reading), 5))
        self._spent += rough._spent
        self.cut_short |= len(gaps) > LIKELIEST
        return sorted(gaps, key=gaps.__getitem__)[:LIKELIEST]

    def _compare(self, recording: Recording, reading: Reading) -> tuple[Floats, Floats, Bools]:
        replay = recording.replay(reading.model(recording))
        self._spent += replay.steps
        return recording.against(replay, reading.any_start)

    def _fits(self, reading: Reading) -> bool:
        if reading is not self._anchor and self._compare(self._screen(reading), reading)[2].any():
            return False
        return not any(
            self._compare(recording, reading)[2].any()
            for recording in self.recordings
            if reading is self._anchor or recording is not self._screen(reading)
        )

    @cached_property
    def _witness(self) -> Recording:
        """A short run whose episodes are long enough to show γ. At best the first reading goes clearly wrong on it."""
        assert self._anchor is not None
        best, most = self.recordings[0], 0.0
        for recording in self.recordings if self.recordings[1:] else ():
            if most >= 6 * 3 or (most and recording.size > SHORT):
                break
            replay = recording.replay(self._anchor.model(recording))
            wrong = recording.against(replay, self._anchor.any_start)[2].sum()
            score = (min(wrong, 6) + min(int(np.count_nonzero(recording.q)), 6) / 7) * min(replay.longest, 3)
            if score > most:
                best, most = recording, score
        return best

    def _screen(self, reading: Reading) -> Recording:
        assert self._anchor is not None
        return self._witness.excerpt(self._anchor.model(self._witness), self._anchor.any_start, reading.faults)

    def _gaps(self, reading: Reading) -> Floats:
        screen = self._screen(reading)
        replay = screen.replay(reading.model(screen))
        self._spent += replay.steps
        due, observed, _ = screen.against(replay, reading.any_start)
        gaps = (due - observed)[screen.judged(replay)]
        return np.where(np.isfinite(gaps), gaps, 0)

    def _filled(self, reading: Reading) -> Iterator[Reading]:
        """The reading with likely values for its open ones: those in the code, then those nearest to the table."""
        if not reading.open:
            yield reading
            return
        hinted = [getattr(self.hints, unknown) for unknown in reading.open]
        if None not in hinted:
            yield reading.at(hinted)
        if len(reading.open) + len(reading.faults) > 2:  # there are too many of these to fit each one
            if None in hinted:
                yield reading.at([GUESSES[u][0] if h is None else h for u, h in zip(reading.open, hinted, strict=True)])
            return
        starts = [np.array(start) for start in product(*(GUESSES[unknown] for unknown in reading.open))]
        yield from self._descents(reading, starts, 1 if reading.faults or self.long else 2)
        if reading is self._anchor and reading.open == ("gamma",):
            yield from self._descents(reading, [np.array([gamma]) for gamma in GAMMAS], 1 if self.long else 3)

    def _descents(self, reading: Reading, starts: list[Floats], count: int) -> Iterator[Reading]:
        """Where the best few starts lead, as short decimals first."""
        low, high = np.array([BOUNDS[unknown] for unknown in reading.open]).T
        tried = sorted(((x, self._gaps(reading.at(x))) for x in starts), key=lambda start: _length(start[1]))
        for start in tried[:count]:
            x = self._descend(reading, *start, low, high)
            roundings = (tuple(np.clip(x.round(digits), low, high)) for digits in (2, 3, 4, 9))
            yield from map(reading.at, dict.fromkeys(roundings))

    def _descend(self, reading: Reading, x: Floats, gaps: Floats, low: Floats, high: Floats) -> Floats:
        """Gauss-Newton steps. The true reading leaves no gap, so they stop as soon as the gaps stop closing."""
        for _ in range(20):
            nudges = np.diag(np.where(x > 0.5, -NUDGE, NUDGE))
            slopes = np.array([(self._gaps(reading.at(x + nudge)) - gaps) / nudge.sum() for nudge in nudges]).T
            step = np.linalg.lstsq(slopes, gaps, rcond=None)[0]
            if np.abs(np.clip(x - step, low, high) - x).max() < 1e-10 or self._spent > BUDGET:
                break
            for share in (1, 1 / 4) if reading.faults else (1, 1 / 4, 1 / 16, 1 / 64):
                nearer = np.clip(x - share * step, low, high)
                if _length(left := self._gaps(reading.at(nearer))) < _length(gaps):
                    break
            else:
                break
            x, gaps, stalled = nearer, left, _length(left) > (0.95 if reading.faults else 0.995) * _length(gaps)
            if stalled:
                break
        return x


def _length(gaps: Floats) -> float:
    return float(np.hypot.reduce(gaps, initial=0))
