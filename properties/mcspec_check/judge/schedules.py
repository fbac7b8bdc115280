"""The values of ε that a watched program held or drew with, and whether they are a right schedule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcspec_check.replay.steps import Floats, Ints

SAME = 1e-6  # two values of ε this near are equal: one may be float32, or have been through 1-ε
HIGHEST_FLOOR = 0.25
FEW_EPISODES = 10
GONE = 1e-6


@dataclass(frozen=True, eq=False)
class Schedule:
    """One run's ε at each step, NaN where it is unknown. At least one step has one."""

    values: Floats
    state: Ints
    episode: Ints  # from 0

    def turned(self, flip: bool, scale: float = 1.0) -> "Schedule":
        """The same, if each value is really 1-ε, or ε divided by `scale`."""
        return replace(self, values=np.clip((1 - self.values if flip else self.values) * scale, 0, 1))

    @property
    def episodes(self) -> int:
        return int(self.episode[-1]) + 1

    @cached_property
    def _counted(self) -> Ints:
        """The known steps after the first episode. In that one nothing has been learnt, so its ε changes nothing."""
        known = np.flatnonzero(~np.isnan(self.values))
        later = known[self.episode[known] > 0]
        return later if len(later) else known

    @cached_property
    def series(self) -> Floats:
        return self.values[self._counted]

    @cached_property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.series) <= SAME * self.series.max())

    @cached_property
    def _rises(self) -> Ints:
        return np.flatnonzero(np.diff(self.series) > SAME * np.abs(self.series[1:]) + 1e-15) + 1

    @cached_property
    def by_state(self) -> bool:
        """Whether it goes up and down over time, but only falls in each state."""
        if not len(self._rises):
            return False
        state = self.state[self._counted]
        order = state.argsort(kind="stable")
        return not ((np.diff(self.series[order]) > SAME) & (np.diff(state[order]) == 0)).any()

    @cached_property
    def rises(self) -> bool:
        """Going back up is allowed as a fresh start, in each episode or each call, if no higher than the last one."""
        peaks = np.append(self.start, self.series[self._rises])
        return bool((np.diff(peaks) > SAME).any()) and not self.by_state

    @cached_property
    def start(self) -> float:
        """Its first value, or its first after the first episode if that is higher."""
        return float(max(self.values[~np.isnan(self.values)][0], self.series[0]))

    def starts_at(self, asked: float) -> bool:
        """Whether it starts at this ε, or one step of decay below it."""
        start = float(np.nanmax(self.values)) if self.by_state else self.start
        if start > asked + SAME:
            return bool(abs(self.series[0] - asked) <= SAME)  # max(ε, 1/k) may be down to it by the second episode
        # One step may be a hundredth of ε, or a share of a decay over all the episodes: 0.1 of it, or all if 0 is hit.
        if self.by_state or asked - start <= max(0.01 * asked, (0.1 if start else 2) / self.episodes) + SAME:
            return True
        lower = self.values[self.values < start * (1 - SAME)]
        return bool(len(lower)) and asked * lower[0] ** 2 <= start**3  # two of its first drops would cover the gap

    def agreement(self, other: "Schedule | float | None") -> float:
        """The share of its known steps at which another has the same value."""
        values = other.values if isinstance(other, Schedule) else np.nan if other is None else other
        return float(np.mean((np.abs(self.values - values) <= SAME)[self._counted]))

    def gone_at(self) -> int | None:
        """The episode, from 1, after which it is as good as 0, if that is within the first half of the run."""
        alive = self.episode[self.values >= GONE]
        is_early = (
            len(alive)
            and self.start >= 0.05
            and 2 * alive[-1] + FEW_EPISODES < self.episodes
            and self.series[-1] < GONE
        )
        return int(alive[-1]) + 1 if is_early else None

    def __str__(self) -> str:
        first, last, episodes = self.series[0], self.series[-1], self.episodes
        if self.is_constant:
            return f"stays at {first:.4g}"
        if self.by_state:
            return f"is set by state, and falls from {self.series.max():.4g} to as little as {self.series.min():.4g}"
        if self.rises:
            return f"rises from {self.series.min():.4g} to {self.series.max():.4g} within {episodes:,} episodes"
        return f"falls from {self.start:.4g} to {last:.4g} in {episodes:,} episodes"


@dataclass(frozen=True)
class Use:
    """A run's schedule, beside the ε that it was asked for and the variable for ε that it held."""

    schedule: Schedule
    asked: float | None
    held: Schedule | None

    @cached_property
    def is_tied(self) -> bool:
        return self.asked is None or self.schedule.starts_at(self.asked)

    @cached_property
    def is_held(self) -> bool:
        return self.schedule.agreement(self.held) > 0.9

    @property
    def held_falls(self) -> bool:
        """Whether the variable starts at the ε asked for, and loses a tenth of it."""
        held, asked = self.held, self.asked
        return bool(held and asked and held.starts_at(asked) and not held.rises and held.series[-1] < 0.9 * asked)


def first_wrong(uses: Sequence[Use], binds: bool, constant: bool) -> Use | None:
    """The first run whose schedule is not a right one for the ε that it was asked for.

    With `binds` the user declared that ε, and with `constant` that it does not change.
    """
    # A decay that is spread over the episodes asked for is all but over after the first of a few.
    uses = [use for use in uses if use.schedule.episodes >= FEW_EPISODES] or uses
    if constant:
        return next((use for use in uses if not (use.schedule.is_constant and use.is_tied)), None)
    return next((use for use in uses if not _is_right(use, uses, binds)), None)


def _is_right(use: Use, uses: Sequence[Use], binds: bool) -> bool:
    schedule, asked = use.schedule, use.asked
    falling = [each for each in uses if not (each.schedule.is_constant or each.schedule.rises)]
    if schedule.rises:  # a probe that starts below the floor of a decay is drawn up to that floor
        lows = [each.schedule.series.min() for each in falling]
        return bool(lows) and not binds and schedule.series.max() <= min(HIGHEST_FLOOR, *lows) + SAME
    if asked is None:
        return True
    if use.is_tied:  # but a helper may have kept the first value of an ε that has since fallen
        return not (schedule.is_constant and asked > HIGHEST_FLOOR and use.held_falls)
    if schedule.is_constant:
        floor = schedule.series[0]
        if binds or floor > HIGHEST_FLOOR or any(each.schedule.start < 0.8 * floor for each in uses):
            return False
        if floor < asked:  # one step of decay took it to the floor that other runs come down to
            return any(each.is_tied and abs(each.schedule.series[-1] - floor) <= SAME for each in falling)
        return use.is_held or any(each.is_tied for each in uses)
    # It falls from a value of its own. That is the same in every run, which a multiple of ε would not be.
    starts = [each.schedule.start for each in falling if not each.is_tied]
    if max(starts) > 1.05 * min(starts):
        return False
    if schedule.series.min() >= asked - SAME:  # down to the ε asked for, as max(ε, 1/k) does
        return use.is_held or not use.held or use.held.is_constant
    return use.is_held and not binds  # its own schedule overwrites the ε asked for
