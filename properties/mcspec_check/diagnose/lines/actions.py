"""The places that may have made a learner's actions wrong, the likeliest first.

An ε-greedy action comes of three things: a best action, a chance of exploring, and a draw among all actions. The steps
tell which of them went wrong, and the values that ran tell the line.
"""

import ast
from functools import cached_property

import numpy as np

from mcspec_check.diagnose.lines.places import Place, walk
from mcspec_check.diagnose.lines.training import Training
from mcspec_check.diagnose.lines.values import CLOSE, NEGLIGIBLE, among, numbers, sources_first
from mcspec_check.load.names import UNIFORM_DRAWS
from mcspec_check.load.sites import Noted
from mcspec_check.replay.steps import Bools, Floats, Ints

DEVIATIONS = 3.5  # by which a count must be off to be taken as wrong
COMPARED = 300  # values of one place, at most


def parts_of_policies(epsilons: Floats, n: int) -> Floats:
    """The numbers that right code may compute on the way from ε to the actions' probabilities, with or without ties."""
    epsilon, ties = np.unique(epsilons)[:, None], np.arange(1, n + 1)
    greedy = (1 - epsilon) / ties
    kinds = epsilon / ties, greedy, greedy + epsilon / n, 1 - epsilon / n, 1 / ties, np.arange(n + 1)
    return np.concatenate([kind.ravel() for kind in kinds])


class ActionSearch:
    """`asked` is the ε that the run was given, if it was."""

    def __init__(self, run: Training, asked: float | None) -> None:
        self._run, self._timeline, self._n = run, run.transcript.timeline, len(run.transcript.actions)
        held, asked = run.recording.held_epsilon, run.recording.epsilon if asked is None else asked
        # The ε due at each step is the program's own, if that starts as asked and does not rise.
        is_fair = held is not None and np.isfinite(held).all() and held.max() <= held[0] and asked in (None, held[0])
        self._epsilons: Floats = held if is_fair else np.full(len(run.steps.state), asked, float)  # type: ignore[assignment]
        sites = {site for part in run.transcript.reading.layout.action for site in part.column.stream.sites}
        chosen = [place for place in run.places if place.site and place.site.number in sites]
        self._slice = [place for place in walk(chosen, self._causes) if place not in run.stores]
        self._from_table = [place for place in self._slice if set(run.stores) & set(walk([place], self._causes))]
        valued = walk(chosen, self._operands)
        tests = [place for place in self._slice if place.notes(Noted.THRESHOLD)]
        tossed = [each for test in tests for each in test.operands if each.draws]
        self._coins = [*tests, *tossed, *(place for place in self._slice if place.draws and place not in valued)]
        self._weighings = [place for place in self._slice if place.notes(Noted.CHANCES)]
        self._draws = [p for p in valued if p.draws and p not in tossed and not self._breaks_ties(p)]

    def _causes(self, place: Place) -> list[Place]:
        """They lead neither into the making of the table, nor back through the episodes that were played."""
        tests = [guard for guard in place.guards if not guard.statement.is_loop]
        causes = (
            [] if place in self._run.stores else [*place.inputs, *tests[: None if place in self._run.playing else 1]]
        )
        return [each for each in causes if place in self._run.playing or not self._run.is_record(each)]

    def _operands(self, place: Place) -> list[Place]:
        return [each for each in place.operands if each in self._causes(place) and each not in self._run.stores]

    def _breaks_ties(self, place: Place) -> bool:
        behind = walk([place], self._operands)
        return place not in self._coins and not place.has(ast.IfExp) and any(each.chooses for each in behind)

    @cached_property
    def _rows(self) -> Floats:
        """The row of the table that each step acted on; NaN where that is not known."""
        recording, transcript = self._run.recording, self._run.transcript
        q = np.full(recording.q.shape, np.nan) if recording.start is None else recording.start.copy()
        known = np.unique(q[~np.isnan(q)])
        q[np.isnan(q)] = 0 if recording.writes and not len(known) else known[0] if len(known) == 1 else np.nan
        rows, done = np.zeros((len(self._timeline.times), self._n)), 0
        for step, upto in enumerate(transcript.stores.times.searchsorted(self._timeline.times).tolist()):
            for at in range(done, upto if recording.writes else 0):
                q[transcript.stored_pairs[at]] = transcript.stores.stores[at].value
            rows[step], done = q[self._run.steps.state[step]], upto
        return rows

    def _is_best(self, actions: Ints) -> Bools:
        taken = self._rows[np.arange(len(actions)), actions]
        is_beaten: Bools = taken < self._rows.max(axis=1) - NEGLIGIBLE * np.abs(taken)
        return ~is_beaten

    def _last(self, sites: list[int]) -> Ints:
        """For each step, when one of these sites was last reached on the way to it, or -1."""
        return self._run.events.last(sites, self._timeline.since, self._timeline.times)

    @cached_property
    def symptoms(self) -> tuple[bool, bool, bool]:
        """Whether the best action, the chance of exploring, and the draw among all actions were seen to be wrong."""
        epsilon, n, taken = self._epsilons, self._n, self._run.steps.action
        is_ranked = np.ptp(self._rows, axis=1) > 0  # code may draw at random where it has learned nothing
        times = self._last([site.number for place in self._weighings for site in place.notes(Noted.CHANCES)])
        weights = [numbers([self._run.events.trace.values[time]] * (time >= 0)) for time in times.tolist()]
        if sum(len(each) == n for each in weights) > len(weights) / 2:
            rows = np.array([each if len(each) == n else [np.nan] * n for each in weights])
            rows /= rows.sum(axis=1, keepdims=True)
            is_peaked = np.ptp(rows, axis=1) > NEGLIGIBLE
            is_misplaced = (is_peaked & ~self._is_best(rows.argmax(axis=1))).any() or not is_peaked.any()
            return bool(is_misplaced), bool((is_peaked & (np.abs(rows.min(axis=1) * n - epsilon) > CLOSE)).any()), False
        sites = [s.number for p in self._draws for s in p.draws if p not in self._coins or s.name not in UNIFORM_DRAWS]
        explores = self._last(sites) >= 0
        chances = epsilon[is_ranked]
        return (
            bool((~explores & ~self._is_best(taken)).any()),
            _is_off(explores[is_ranked].sum(), chances.sum(), (chances * (1 - chances)).sum()),
            _is_off(np.bincount(taken[explores], minlength=n), explores.sum() / n, explores.sum() * (n - 1) / n**2),
        )

    def suspects(self, is_rate: bool) -> list[Place]:
        """`is_rate` says that the verdict was on how often it explores, and not on what it then takes."""
        stages = [self._in_best(), self._in_chance(), self._in_draw()]
        order = sorted(range(len(stages)), key=lambda at: (not self.symptoms[at], (at == 1) != is_rate))
        first, *others = (stages[at] for at in order)
        leading = first[: None if any(self.symptoms) else 1]
        return [*leading, *(place for stage in others for place in stage[:1]), *first, *self._slice]

    def _in_best(self) -> list[Place]:
        run = self._run
        if not self._from_table:  # it never looks at its table
            choosing = [each for place in self._slice if place.chooses for each in (*place.operands, place)]
            learning = [p for p in self._slice[::-1] if p.site and p.statement.guards and p not in run.playing]
            return [*run.held_back({place.statement.scope for place in self._coins} - {""}), *choosing, *learning]
        own = [place for place in self._from_table if place not in self._coins and (place.computes or place.keys)]
        choosing = [p for p in own if p.chooses] + [p for p in own if p.has(ast.Compare) and p in run.playing]
        choosing = choosing or [p for p in own if p.has(ast.Compare)]
        wrong = sources_first([place for place in own if self._misreads(place)])
        guards = [guard for place in choosing for guard in run.guards(place)[:1] if guard not in run.playing]
        cleared = [place for place in choosing if self._misreads(place) is False]
        unclear = [place for place in choosing if place not in cleared]
        rest = sorted(own, key=lambda place: (place in cleared, place not in run.playing))
        given = [key for place in wrong[:1] for key in place.keys if key.is_argument]
        return [*wrong[:1], *given, *unclear, *rest[:1], *guards, *wrong, *rest]

    def _misreads(self, place: Place) -> bool | None:
        """Whether it held neither its step's row, nor that row's best value or action. None if we cannot tell."""
        times, noted = (
            self._last([place.site.number] if place.site else []),
            dict(zip(*self._run.values(place), strict=True)),
        )
        if place not in self._run.playing or any(
            each.draws or each.statement.is_loop for each in walk([place], self._operands)
        ):
            return None
        fits = []
        for row, time in zip(self._rows[:COMPARED], times.tolist(), strict=False):
            if time >= 0 and np.ptp(row) > 0 and (own := numbers([noted[time]])):
                best = np.flatnonzero(row == row.max())
                is_ranking = len(own) == len(row) and (np.argmax(own) in best if np.ptp(own) else own[0] > 0)
                is_ranking |= sorted(own) == sorted(row)
                fits.append([among(own, best), among(own, [row.max()]), is_ranking, own == [len(row)]])
        return not np.all(fits, axis=0).any() if fits and not place.is_store else None

    def _in_chance(self) -> list[Place]:
        drawing = [*self._coins, *self._weighings]
        own = [place for place in walk(drawing, self._operands) if place not in drawing and not place.chooses]
        own = [
            place for place in own if any(each.meaning == "epsilon" for each in walk([place], self._operands))
        ] or own
        fractions = [place for place in own if any(x % 1 for x in numbers(self._run.values(place)[1][:COMPARED]))]
        wrong = sources_first([place for place in own if self._is_no_chance(place, place in fractions)])
        rest = sorted([*fractions, *self._weighings], key=lambda place: (not place.is_store, not place.computes))
        return [*wrong, *self._coins, *rest]

    def _is_no_chance(self, place: Place, has_fractions: bool) -> bool:
        """Whether it held a number that has no place in an ε-greedy policy."""
        start, end = int(self._timeline.starts[0]), int(self._timeline.times[-1])
        found = numbers(self._run.values(place, start, end)[1][-COMPARED:] or self._run.values(place, 0, start)[1][-1:])
        if np.isnan(self._epsilons).any() or place in self._from_table and not (place.is_store or place.computes):
            return False
        if place.meaning == "epsilon":
            return not among(found, self._epsilons)
        return has_fractions and not among(found, parts_of_policies(self._epsilons, self._n))

    def _in_draw(self) -> list[Place]:
        inputs = [place for place in walk(self._draws, self._operands) if place not in self._draws]
        wrong = [p for p in inputs if p.meaning == "n_actions" and self._run.values(p)[1][-1:] != [self._n]]
        return [*sources_first(wrong), *self._draws, *sorted(inputs, key=lambda place: not place.computes)]


def _is_off(count: Ints | int, mean: float, variance: float) -> bool:
    return bool(np.any(np.abs(count - mean) > DEVIATIONS * variance**0.5 + NEGLIGIBLE))
