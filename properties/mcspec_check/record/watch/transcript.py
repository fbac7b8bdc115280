"""One session of a learner, read out of its trace as a `Recording`."""

from enum import Enum
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from mcspec_check.load.names import meaning
from mcspec_check.record.cells import Path, path
from mcspec_check.record.recording import Recording
from mcspec_check.record.watch.contents import Contents
from mcspec_check.record.watch.keys import MOST_ACTIONS, KeyPart
from mcspec_check.record.watch.reading import Kept, Reading
from mcspec_check.record.watch.sessions import Session
from mcspec_check.record.watch.settings import drawn_epsilon
from mcspec_check.record.watch.stores import Stores, opened
from mcspec_check.record.watch.streams import part_of
from mcspec_check.record.watch.trace import Store
from mcspec_check.record.watch.values import as_key
from mcspec_check.replay.steps import Floats, Ints, Steps, Writes


class Transcript:
    """The steps and the stores of a session, with its states and actions numbered."""

    def __init__(self, reading: Reading, session: Session, n_actions: int = 0) -> None:
        """`n_actions` is the world's number of actions, where that is known."""
        self.reading, self.session, self.timeline = reading, session, session.timeline
        self.events, layout = self.timeline.events, reading.layout
        self.stores = self._updates(Stores.of(self.events, reading.stores, int(self.timeline.starts[0]), session.until))
        self.step_actions = self._of_steps(layout.action)
        self.step_states, self._final_states = self._as_shown(self._of_steps(layout.state))
        stored_states, stored_actions = self._of_stores(layout.state), self._of_stores(layout.action)
        offered = range(n_actions) if set(self.step_actions) <= set(range(n_actions)) else self._row_of_actions()
        self.states = _numbered([*self.step_states, *stored_states, *self._final_states])
        self.actions = _numbered(_in_order({*self.step_actions, *stored_actions, *offered}))
        self._state, self._action = _numbers(stored_states, self.states), _numbers(stored_actions, self.actions)
        self.stored_pairs = list(zip(self._state.tolist(), self._action.tolist(), strict=True))
        self.last = {pair: at for at, pair in enumerate(self.stored_pairs)}  # the last store into each

    def _updates(self, stores: Stores) -> Stores:
        """Without the stores that only give a new cell its first value, before the episode is over."""
        is_new = np.array([store.before is None for store in stores.stores], bool)
        episode = self.timeline.episode_at(stores.times)
        return stores.only(
            ~is_new | is_new.all() | (stores.times > self.timeline.times[self.timeline.is_last][episode])
        )

    def _of_steps(self, parts: tuple[KeyPart, ...]) -> list[Any]:
        return _joined([part.of_steps(self.stores, self.timeline) for part in parts], len(self.timeline.times))

    def _of_stores(self, parts: tuple[KeyPart, ...]) -> list[Any]:
        return _joined([part.of_stores(self.stores, self.timeline) for part in parts], len(self.stores.times))

    def _as_shown(self, states: list[Any]) -> tuple[list[Any], list[Any]]:
        """The states acted in, held to what the world showed; and the state in which each episode ended."""
        observation, is_last = self.reading.observation, self.timeline.is_last.tolist()
        if not observation:
            return states, []
        shown = self.timeline.read(observation.column)
        if observation.is_ignored:
            states = [states[t] if is_last[t - 1] else shown[t - 1] for t in range(len(states))]
        named = {seen: state for seen, state, last in zip(shown, states[1:], is_last, strict=False) if not last}
        return states, [named.get(seen, seen) for seen, last in zip(shown, is_last, strict=True) if last]

    def _row_of_actions(self) -> list[Any]:
        """The actions that a row of the table has room for, taken or not."""
        parts, store = self.reading.layout.action, next(reversed(self.stores.stores), None)
        if not store or len(parts) != 1 or parts[0].variable or parts[0].part[:1] != (len(store.keys) - 1,):
            return []
        within = parts[0].part[1:]
        if isinstance(store.holder, dict):
            offered = {part_of(opened(as_key(key)), within) for key in store.holder}
        else:
            shape = np.shape(store.holder) if isinstance(store.holder, np.ndarray | list) else ()
            offered = {action for size in shape[sum(within) :][:1] for action in range(size)}
        return list(offered) if set(self.step_actions) <= offered - {None} and len(offered) <= MOST_ACTIONS else []

    def recording(self) -> Recording:
        """What the judge is given."""
        reading, timeline, settings = self.reading, self.timeline, self.reading.settings
        state, action = _numbers(self.step_states, self.states), _numbers(self.step_actions, self.actions)
        ends_in = _numbers(self._final_states, self.states) if reading.observation else None
        return Recording.of(
            Steps(timeline.lengths, state, action, reading.reward.read(timeline, self.stores.times), ends_in),
            self._table(),
            **settings.asked(self.events, self.session.loop.start),
            states=list(map(label, self.states)),
            actions=list(map(label, self.actions)) if reading.layout.action else [""],
            start=self._start() if reading.table.is_stored else None,
            writes=self._writes() if reading.table.is_stored and self.last else None,
            held_epsilon=settings.epsilon.held and settings.epsilon.held_at(self.events, timeline.times),
            drawn_epsilon=drawn_epsilon(timeline, reading.coin),
            policy=self._policy(),
            ends_episodes=self._ends_episodes(),
        )

    @cached_property
    def cells(self) -> dict[tuple[int, int], Path]:
        """The flat key of each pair that was stored into."""
        return {pair: path(self.stores.stores[at].keys) for pair, at in self.last.items()}

    def _table(self) -> Floats:
        q, source = np.zeros((len(self.states), len(self.actions))), self.reading.table
        if source.kept in (Kept.RETURNED, Kept.ASSIGNED):
            contents = self.session.contents(source.site, source.item) or Contents(None)
            values = [contents.number(key) or 0 for key in self.cells.values()]
        elif source.kept is Kept.SUMS:
            counted = Stores.of(self.events, (source.site,), int(self.timeline.starts[0]), self.session.until)
            counts = {path(store.keys): store.value for store in counted.stores}
            values = [
                self.stores.stores[self.last[pair]].value / counts.get(key, 1) for pair, key in self.cells.items()
            ]
        else:
            value_of = {Kept.LISTS: _mean_of_list, Kept.LEFT: _as_left}.get(source.kept, _as_stored)
            values = [value_of(self.stores.stores[at]) for at in self.last.values()]
        for pair, value in zip(self.last, values, strict=True):
            q[pair] = value
        return q

    def _start(self) -> Floats:
        start = np.full((len(self.states), len(self.actions)), np.nan)
        cells, first = np.unique(self._state * len(self.actions) + self._action, return_index=True)
        start.flat[cells] = np.array([self.stores.stores[at].before for at in first.tolist()], float)
        return start

    def _writes(self) -> Writes:
        times, values = self.stores.times, np.array([store.value for store in self.stores.stores], float)
        alpha = self.reading.settings.alpha.held_at(self.events, times)
        return Writes(self.timeline.episode_at(times), self._state, self._action, values, alpha)

    def _ends_episodes(self) -> bool:
        """Whether episodes differ in length, or the world says at their last step that they are over."""
        timeline = self.timeline
        answer = self.events.trace.values[timeline.answered[-1]] if timeline.play.results else ()
        return bool(np.ptp(timeline.lengths)) or type(answer) is tuple and any(item is True for item in answer[1:])

    def _policy(self) -> Ints | None:
        """The action that a returned policy favours in each state. It may be one episode behind the table."""
        given, action = self.session.returned, self.reading.layout.action
        own = self.events.program_sites[self.session.loop.site].function
        if not given or given.site.function is not own or len(action) != 1 or action[0].variable:
            return None
        labels, policy = list(self.actions), np.full(len(self.states), -1)
        rows = {x: key[:-1] for (x, a), key in self.cells.items() if key[-1:] == path(labels[a])}
        for name, contents in zip(given.site.given_to, given.items, strict=False):
            if favourites := _favourites(contents, meaning(name), rows, labels):
                policy[list(favourites)] = list(favourites.values())
                policy[self._state[self.timeline.episode_at(self.stores.times) == len(self.timeline.lengths) - 1]] = -1
                return policy
        return None

    def wrapped_states(self) -> list[Any]:
        """Two states whose keys lead to one cell of an array, since a negative index counts from the end."""
        root, first = self.stores.stores[0].root if self.stores.stores else None, dict[Path, int]()
        keys: list[Any] = [key for key in self.cells.values() if all(isinstance(index, int) for index in key)]
        if not isinstance(root, np.ndarray) or len(keys) < len(self.cells) or min(map(min, keys)) >= 0:
            return []
        for (x, _), key in zip(self.cells, keys, strict=True):
            if (other := first.setdefault(tuple(np.mod(key, root.shape[: len(key)]).tolist()), x)) != x:
                return [list(self.states)[at] for at in (other, x)]
        return []


def _favourites(contents: Contents, meant: str | None, rows: dict[int, Path], actions: list[Any]) -> dict[int, int]:
    """By state, the action that a container names or gives the most chance. Empty if it is no policy."""
    if meant != "policy" and (meant or not contents.holds_labels):
        return {}
    named = {x: as_key(action) for x, row in rows.items() if (action := contents.get(row)) is not None}
    if named:
        return {x: actions.index(action) for x, action in named.items()} if set(named.values()) <= set(actions) else {}
    chances = {x: [contents.number((*row, *path(a))) or 0 for a in actions] for x, row in rows.items()}
    is_policy = meant == "policy" and np.allclose([sum(row) for row in chances.values()], 1)
    return {x: row.index(max(row)) for x, row in chances.items() if is_policy and max(row) > min(row)}


def label(value: Any) -> str:
    """A state or an action as its author would write it."""
    if isinstance(value, tuple):
        return f"({', '.join(map(label, value))})"
    return value.name if isinstance(value, Enum) else f"{value:g}" if isinstance(value, float) else str(value)


def _as_stored(store: Store) -> Any:
    return 0 if type(store.value) is list else store.value


def _mean_of_list(store: Store) -> Any:
    return np.mean(store.value)


def _as_left(store: Store) -> Any:
    """What a store's cell holds now."""
    try:
        value = store.holder[store.keys[-1]]
    except LookupError:
        return store.value
    return value if isinstance(value, Real) else store.value


def _joined(columns: list[list[Any]], length: int) -> list[Any]:
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True)) if columns else [()] * length


def _in_order(labels: set[Any]) -> list[Any]:
    return sorted(labels) if all(isinstance(each, Real) for each in labels) else sorted(labels, key=label)


def _numbered(labels: list[Any]) -> dict[Any, int]:
    return {each: number for number, each in enumerate(dict.fromkeys(labels))}


def _numbers(labels: list[Any], numbers: dict[Any, int]) -> Ints:
    return np.fromiter(map(numbers.__getitem__, labels), np.intp, len(labels))
