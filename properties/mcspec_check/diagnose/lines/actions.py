"""The places that may have made a learner's actions wrong, the likeliest first.

An ε-greedy action comes of three things: a best action, a chance of exploring, and a draw among all actions. The steps
tell which of them went wrong, and the values that ran tell the line.
"""

import ast
from functools import cached_property

import numpy as np

from mcspec_check.diagnose.lines.flow import Place, Training, walk
from mcspec_check.diagnose.lines.values import among, numbers, sources_first
from mcspec_check.load.names import UNIFORM_DRAWS, name_of
from mcspec_check.load.sites import Noted, Site
from mcspec_check.replay.steps import Bools, Floats, Ints

DEVIATIONS = 3.5  # by which a count must be off to be taken as wrong
_CHOOSING = ("max", "min", "sort")


class ActionSearch:
    """`suspects()` gives the places, and `is_sure` says whether this run showed what is wrong."""

    def __init__(self, flow: Training, epsilon: float | None) -> None:
        transcript = flow.transcript
        self._flow, self._transcript, self._timeline = flow, transcript, transcript.timeline
        self._recording, reading = transcript.recording(), transcript.reading
        (self._steps,) = self._recording.blocks()
        self._n = len(transcript.actions)
        self._asked = self._recording.epsilon if epsilon is None else epsilon
        self._table = flow.at(reading.stores)
        chosen = [(site, item) for part in reading.layout.action for site, item in part.column.stream.sources]
        self._slice = walk([p for p in flow.places if p.site and p.site.number in dict(chosen)], self._causes)
        made = {place.container for place in self._table}
        self._from_table = [p for p in self._slice if {*self._table, *made} & set(walk([p], self._causes))]
        self._slice = [place for place in self._slice if place not in self._table and place.parts]
        self._weights = self._sites(Noted.CHANCES)
        self._coins = [p for p in self._slice if any(s.name in (*UNIFORM_DRAWS, "binomial") for s in self._own(p))]
        self._coins += [p for p in self._slice if any(s.kind is Noted.THRESHOLD for s in self._own(p))]
        self._draws = [p for p in self._slice if p not in self._coins and any(s.is_chance for s in self._own(p))]
        self._draws = [p for p in self._draws if not self._breaks_ties(p)]

    def _causes(self, place: Place) -> list[Place]:
        """They lead neither into the table's making, nor back to the episodes that were played."""
        if place in self._table:
            return []
        causes = [*place.inputs, *(guard for guard in place.guards[:1] if not guard.statement.is_loop)]
        return [
            each
            for each in causes
            if place in self._flow.playing or each not in self._flow.playing or not each.container
        ]

    def _operands(self, place: Place) -> list[Place]:
        return [] if place in self._table else [each for each in place.operands if each in self._causes(place)]

    def _own(self, place: Place) -> list[Site]:
        is_argument = place.parts is not place.statement.parts
        world = self._transcript.reading.play.results
        sites = self._flow.sites[place.statement]
        return [] if is_argument else [site for site in sites if site.number not in world and site.name != "step"]

    def _sites(self, kind: Noted) -> list[int]:
        return [site.number for place in self._slice for site in self._own(place) if site.kind is kind]

    def _breaks_ties(self, place: Place) -> bool:
        return any(
            chooses(each) or each.statement.has(ast.Compare)
            for each in walk([place], self._operands)
            if each in self._from_table and each not in self._table
        )

    @cached_property
    def _rows(self) -> Floats:
        """The row of the table that each step acted on."""
        recording, stores = self._recording, self._transcript.stores
        q = np.zeros(recording.q.shape) if recording.start is None else recording.start.copy()
        known = q[np.isfinite(q)]
        q[~np.isfinite(q)] = known[0] if len(set(known.tolist())) == 1 else np.nan
        rows, done = np.zeros((len(self._timeline.times), self._n)), 0
        for step, upto in enumerate(stores.times.searchsorted(self._timeline.times).tolist()):
            for at in range(done, upto if recording.writes else 0):
                q[self._transcript.stored_pairs[at]] = stores.stores[at].value
            rows[step], done = q[self._steps.state[step]], upto
        return rows

    def _is_best(self, actions: Ints) -> Bools:
        taken = self._rows[np.arange(len(actions)), actions]
        return ~(taken < self._rows.max(axis=1) - 1e-9 * np.abs(taken))

    def _last(self, sites: list[int]) -> Ints:
        """For each step, when one of these sites was last reached on the way to it, or -1."""
        return self._flow.events.last(sites, self._timeline.since, self._timeline.times)

    @cached_property
    def _epsilons(self) -> Floats:
        """The ε that is due at each step: the program's own, if that starts as asked and does not rise."""
        held = self._recording.held_epsilon
        if held is not None and np.isfinite(held).all() and held.max() <= held[0] and self._asked in (None, held[0]):
            return held
        return np.full(len(self._steps.state), np.nan if self._asked is None else self._asked)

    @cached_property
    def symptoms(self) -> tuple[bool, bool, bool]:
        """Whether the best action, the chance of exploring, and the draw among all actions were seen to be wrong."""
        values, epsilon, n = self._flow.events.trace.values, self._epsilons, self._n
        weights = [values[time] if time >= 0 else None for time in self._last(self._weights).tolist()]
        if (is_weighed := np.array([len(each or ()) == n for each in weights])).mean() > 0.5:
            rows = np.array([each if len(each or ()) == n else [1 / n] * n for each in weights], float)
            rows /= rows.sum(axis=1, keepdims=True)
            is_flat, is_tied = np.ptp(rows, axis=1) < 1e-9, ~(np.ptp(self._rows, axis=1) > 0)
            misplaced = np.where(is_flat, ~is_tied & (epsilon < 1), ~self._is_best(rows.argmax(axis=1)))
            is_off = ~is_flat & (np.abs(rows.min(axis=1) * n - epsilon) > 1e-6)
            return bool((misplaced & is_weighed).any()), bool(is_off.any()), False
        explores = self._last([s.number for place in self._draws for s in self._own(place) if s.is_chance]) >= 0
        counts = np.bincount(self._steps.action[explores], minlength=n)
        is_uneven = _is_off(counts, explores.sum() / n, explores.sum() / n * (1 - 1 / n))
        is_known = np.ptp(self._rows, axis=1) > 0  # code may draw where it has learned nothing
        is_off = _is_off(explores[is_known].sum(), epsilon[is_known].sum(), (epsilon * (1 - epsilon))[is_known].sum())
        return bool((~explores & ~self._is_best(self._steps.action)).any()), is_off, is_uneven

    def suspects(self, is_rate: bool) -> list[Place]:
        """`is_rate` says that the verdict was on how often it explores, and not on what it then takes."""
        stages = [self._in_best(), self._in_chance(), self._in_draw()]
        order = sorted(range(3), key=lambda stage: (not self.symptoms[stage], (stage == 1) != is_rate))
        first, *others = (stages[stage] for stage in order)
        return [
            *first[: 3 if any(self.symptoms) else 1],
            *(p for stage in others for p in stage[:1]),
            *first,
            *self._slice,
        ]

    def _in_best(self) -> list[Place]:
        own = [place for place in self._slice if place in self._from_table and place not in self._coins[:0]]
        choosing = [p for p in own if chooses(p) or p.statement.has(ast.Compare) and p.parts is p.statement.parts]
        wrong = sources_first([place for place in own if self._misreads(place)])
        cleared = [place for place in choosing if self._misreads(place) is False]
        choosing = [place for place in choosing if place not in cleared]
        stores = [
            place for place in own if place.container and place.computes or place in self._flow.playing and place.keys
        ]
        choosing.sort(key=lambda place: not chooses(place))
        near = [each for place in choosing for each in (*place.guards[:1], *place.inputs) if each in self._slice]
        near = [each for each in near if each not in self._coins]
        return [*wrong[:1], *choosing, *stores, *wrong, *sorted(near, key=lambda p: not p.computes), *cleared, *own]

    def _misreads(self, place: Place) -> bool | None:
        """Whether, at some step, it held neither the step's row nor a best value or action. None if we cannot tell."""
        times = self._last([place.site.number] if place.site else [])
        if place.statement.is_loop or (times >= 0).mean() < 0.05 or len(self._flow.values(place)[0]) > 1.5 * len(times):
            return None
        if any(
            each in (*self._coins, *self._draws) or self._sites_weigh(each) for each in walk([place], self._operands)
        ):
            return None
        noted = dict(zip(*self._flow.values(place), strict=True))
        fits = []
        for row, time in zip(self._rows[:400], times.tolist(), strict=False):
            if time >= 0 and np.ptp(row) > 0 and (own := numbers([noted[time]])):
                best = np.flatnonzero(row == row.max())
                is_policy = len(own) == len(row) and np.argmax(own) in best and np.ptp(own) > 0
                fits.append([among(own, best), among(own, [row.max()]), is_policy])
        return not np.all(fits, axis=0).any() if fits else None

    def _sites_weigh(self, place: Place) -> bool:
        return any(site.kind is Noted.CHANCES for site in self._own(place))

    def _in_chance(self) -> list[Place]:
        weighing = [place for place in self._slice if self._sites_weigh(place)]
        own = walk([*self._coins, *weighing], lambda p: [x for x in p.operands if x in self._slice and not chooses(x)])
        wrong = sources_first([p for p in own if p not in [*self._coins, *weighing] and self._is_no_chance(p)])
        tests = [
            place for place in self._slice if set(place.inputs) & set(self._coins) and place.statement.has(ast.Compare)
        ]
        return [*wrong, *tests, *self._coins, *sorted(own, key=lambda place: (place in weighing, not place.computes))]

    def _is_no_chance(self, place: Place) -> bool:
        """Whether it held a number that has no place in an ε-greedy policy."""
        epsilon, n = np.unique(self._epsilons)[:, None], self._n
        ties = np.arange(1, n + 1)
        right = [
            epsilon,
            1 - epsilon,
            epsilon / ties,
            (1 - epsilon) / ties,
            epsilon / n + (1 - epsilon) / ties,
            1 - epsilon / n,
        ]
        right += [1 / ties, np.array([0, n])]
        values = self._flow.values(place, 0, int(self._timeline.times[-1]))[1][-300:]
        if place in self._from_table and not place.container and not place.computes or np.isnan(epsilon).any():
            return False
        own = [x for x in numbers(values) if x % 1 or not place.statement.is_loop and place.computes]
        return not among(own, np.concatenate([each.ravel() for each in right]))

    def _in_draw(self) -> list[Place]:
        inputs = walk(self._draws, lambda place: [each for each in place.operands if each in self._slice])
        wrong = [p for p in inputs if p not in self._draws and self._is_no_count(p)]
        return [*sources_first(wrong), *self._draws, *sorted(inputs, key=lambda place: not place.computes)]

    def _is_no_count(self, place: Place) -> bool:
        """Whether it held a number of actions, or a list of them, of the wrong size."""
        last = self._flow.values(place)[1][-1:]
        sizes = [len(x) if type(x) is tuple and numbers([x]) else x for x in last]
        return any(type(size) is int and size != self._n for size in sizes) and not place.keys


def chooses(place: Place) -> bool:
    calls = (node for part in place.parts for node in ast.walk(part) if isinstance(node, ast.Call))
    return any(word in name_of(call.func) for call in calls for word in _CHOOSING)


def _is_off(count: Ints | int, mean: float, variance: float) -> bool:
    return bool(np.any(np.abs(count - mean) > DEVIATIONS * variance**0.5 + 1e-9))
