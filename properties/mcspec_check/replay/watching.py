"""Following Q through a run, to know how each row stood when each episode began."""

from dataclasses import replace

import numpy as np

from mcspec_check.replay.arrays import Groups, changes
from mcspec_check.replay.choices import Bounds, Choices, Totals, bounds
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.samples import DOUBT, SCALE, UPDATES, Q, Samples
from mcspec_check.replay.steps import Floats, Ints, Steps, Writes
from mcspec_check.replay.tolerance import FLOAT32

UNTRIED = complex(np.nan, np.nan)


class Watcher:
    """Folds samples into a replay. `slack` is how far rounded rewards may have moved Q."""

    def __init__(self, replay: Replay, slack: float = 0.0) -> None:
        self.replay, self.slack = replay, slack
        self._rows: Bounds = np.empty((0, 0), np.complex64)  # states by actions

    def watch(self, found: Samples, only: Ints | None = None) -> Choices:
        """Every step's row of Q. `only` gives the steps of some states, where `skim` has taken the others."""
        steps, table = found.steps, self._table()
        if only is not None:
            left = np.zeros(len(steps.state), bool)
            left[only] = True
            found = replace(found, used=only if found.used is None else found.used[left[found.used]])
        earlier = self.replay.cells[UPDATES].sum(axis=0)
        updates = self.replay.fold(found)
        pairs, after = updates.pairs, self._bounds(updates.after, updates.count)

        states = Groups(steps.state if only is None else steps.state.take(only))
        order = states.order if only is None else only.take(states.order)
        episode = steps.episode.take(order)
        fresh = changes(episode)
        fresh[states.first] = True
        firsts = fresh.nonzero()[0]
        stops = np.append(firsts[1:], len(order))
        next_episode = np.empty_like(steps.state)  # for each step, where its state's next episode starts in `order`
        next_episode[order] = stops.repeat(stops - firsts)

        # Lay the actions' rows end to end. A pair's old value, then each of its updates, holds until the next begins.
        n, size, heads = table.shape[1], len(order), updates.step.take(pairs.first)
        action, state = steps.action.take(heads), steps.state.take(heads)
        place = np.empty(len(table), np.intp)
        place[states.keys] = np.arange(len(states.keys))
        pair = action * len(states.keys) + place.take(state)
        counts = np.zeros(n * len(states.keys), np.intp)
        counts[pair] = pairs.sizes
        old = (counts + 1).cumsum() - counts - 1
        new = np.arange(len(after)) + (pair + 1).repeat(pairs.sizes)
        begins, values = np.empty(len(old) + len(new) + 1, np.intp), np.empty(len(old) + len(new), np.complex64)
        begins[old] = (np.arange(n)[:, None] * size + states.first).reshape(-1)
        begins[new] = (action * size).repeat(pairs.sizes) + next_episode.take(updates.step)
        begins[-1] = n * size
        values[old], values[new] = table.take(states.keys, axis=0).T.reshape(-1), after
        table.reshape(-1)[state * n + action] = after.take(pairs.last)
        rows = values.repeat(np.diff(begins)).reshape(n, size)
        return Choices(rows.real.copy(), rows.imag.copy(), steps, order, episode, fresh, found.episode, earlier)

    def skim(self, found: Samples) -> tuple[Totals | None, Ints | None]:
        """Take by their totals the states whose best action cannot change in this block; give the steps left.

        Late in a run a mean moves too little to reorder most rows, and their steps then need no sorting.
        """
        steps, model, table = found.steps, self.replay.model, self._table()
        n_states, n = self.replay.n_states, self.replay.n_actions
        if model.faults or model.scheduled or model.convention.alpha or 4 * n * n_states > len(steps.state):
            return None, None
        played = steps.action * n_states + steps.state
        used = slice(None) if found.used is None else found.used

        def per_pair(keys: Ints, weights: Floats | None = None) -> Floats:
            return np.bincount(keys, weights, n * n_states).astype(float).reshape(n, n_states)

        cells, keys = self.replay.cells, played[used]
        gaps = found.returns[0, used] - cells[Q].reshape(-1).take(keys)
        count, gap, scale = per_pair(keys), per_pair(keys, gaps), per_pair(keys, found.returns[1, used])
        # No running mean gets further from where it stands than all the returns on one side could pull it.
        before = np.maximum(cells[UPDATES], 1)
        reach = (per_pair(keys, np.abs(gaps, out=gaps)) + np.abs(gap)) / (2 * before)
        widest = cells.copy()
        widest[SCALE] += scale / before
        tried = cells[UPDATES] > 0
        outer = np.where(tried, self._bounds(widest, before + count, reach), UNTRIED)
        surely_worse = outer.imag < np.fmax.reduce(outer.real, axis=0)
        one_best = (tried & ~surely_worse).sum(axis=0) == 1
        calm = (one_best | ~reach.any(axis=0)) & (tried | (count == 0)).all(axis=0)

        after = np.maximum(cells[UPDATES] + count, 1)
        cells[Q] += calm * gap / after
        cells[SCALE] += calm * (scale - count * cells[SCALE]) / after
        cells[UPDATES] += calm * count
        table[:n_states] = np.where(tried, self._bounds(cells, cells[UPDATES]), UNTRIED).T
        taken = count if found.used is None else per_pair(played)
        first = per_pair(played.take(steps.starts))
        taken = np.stack([taken - first, first])[:, :, calm]
        totals = Totals(surely_worse[:, calm], tried.sum(axis=0)[calm], taken, int(found.episode[0]))
        return totals, np.flatnonzero((~calm).take(steps.state))

    def _table(self) -> Bounds:
        room, n = self._rows.shape
        if self.replay.n_states > room or self.replay.n_actions > n:
            rows = np.full((self.replay.n_states * 5 // 4, self.replay.n_actions), UNTRIED, np.complex64)
            rows[: min(room, len(rows)), :n] = self._rows[: len(rows)]
            self._rows = rows
        return self._rows

    def _bounds(self, cells: Floats, count: Floats, reach: Floats | float = 0.0) -> Bounds:
        """With the tolerance as it stood then. A later one would let an action decide whether it is itself judged.

        Roundings mostly cancel, so it grows as the root of the count. The count itself would tie all in a long log.
        """
        error = np.sqrt(count)
        error += (self.replay.longest + 2) / 16
        error *= cells[SCALE]
        error *= 16 * FLOAT32
        error += self.slack + reach + (cells[DOUBT] if len(cells) > DOUBT else 0)
        return bounds(cells[Q], error)


def choices_from_writes(steps: Steps, writes: Writes, q: Floats) -> Choices | None:
    """Every step's row of Q, from the stores that the program was seen to make. None if they do not end in `q`.

    A pair counts as tried only once it has been played, since its initial value need not bind the first policy.
    """
    final = q.copy()
    final[writes.state, writes.action] = writes.value
    if not np.allclose(final, q, equal_nan=True):
        return None
    n_episodes = len(steps.lengths)
    first_played = np.full(q.shape, n_episodes)
    np.minimum.at(first_played, (steps.state, steps.action), steps.episode)
    counts = writes.episode >= first_played[writes.state, writes.action]

    order = steps.state.argsort(kind="stable")
    state, episode = steps.state[order], steps.episode[order]
    rows = np.full((q.shape[1], len(order)), np.nan)
    for action in np.unique(writes.action[counts]):
        own = np.flatnonzero(counts & (writes.action == action))
        own = own[writes.state[own].argsort(kind="stable")]
        last = (writes.state[own] * n_episodes + writes.episode[own]).searchsorted(state * n_episodes + episode) - 1
        rows[action] = np.where((last >= 0) & (writes.state[own[last]] == state), writes.value[own[last]], np.nan)
    both, fresh = bounds(rows, 0.0), changes(state) | changes(episode)
    return Choices(both.real, both.imag, steps, order, episode, fresh, np.arange(n_episodes) + 1)
