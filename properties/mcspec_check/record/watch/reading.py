"""A reading says what is what in a program. With the trace of a run, it gives that run's `Recording`."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from mcspec_check.load.names import meaning
from mcspec_check.record.cells import Path, path
from mcspec_check.record.recording import Recording
from mcspec_check.record.watch.contents import Contents
from mcspec_check.record.watch.episodes import Column, Play
from mcspec_check.record.watch.keys import MOST_ACTIONS, KeyPart, Layout
from mcspec_check.record.watch.rewards import Reward
from mcspec_check.record.watch.sessions import Session
from mcspec_check.record.watch.settings import Setting, drawn_epsilon
from mcspec_check.record.watch.stores import Stores, opened
from mcspec_check.record.watch.streams import part_of
from mcspec_check.replay.steps import Floats, Ints, Steps, Writes


class Kept(Enum):
    """Where the final table is found."""

    STORED = auto()  # in the last store into each cell
    LEFT = auto()  # in the container that was stored into, as the program left it
    RETURNED = auto()  # in what the learner gave back
    ASSIGNED = auto()  # in a variable that is computed whole, as in `Q = sums / counts`
    LISTS = auto()  # nowhere: it keeps each cell's returns, and averages them when it needs to


@dataclass(frozen=True)
class TableSource:
    kept: Kept
    name: str
    site: int = 0  # of the return or the assignment
    item: int = 0  # of the tuple returned
    is_stored: bool = True  # the reading's stores are into this very table


@dataclass(frozen=True)
class Reading:
    """Sites are numbered alike in every run of a program, so one reading serves its own run and its probes."""

    play: Play
    stores: tuple[int, ...]  # the sites that write the table or, if none does, a container with the same keys
    layout: Layout
    reward: Reward
    table: TableSource
    epsilon: Setting
    gamma: Setting
    alpha: Setting
    coin: tuple[int, ...]
    observation: Column | None  # what the world shows of the state that a step leads to

    @cached_property
    def sites(self) -> set[int]:
        """All that have to be noted."""
        parts = (*self.layout.state, *self.layout.action)
        streams = [self.reward.column.stream, self.reward.origin, *(part.column.stream for part in parts)]
        streams += [part.variable for part in parts if part.variable]
        streams += [s for x in (self.epsilon, self.gamma, self.alpha) for s in (x.held, x.source) if s]
        streams += [self.observation.stream] if self.observation else []
        own = (self.play.loop, *self.play.marks, *self.play.results, *self.stores, *self.coin, self.table.site)
        return {*own, *(site for stream in streams for site in stream.sites)}


class Transcript:
    """One session under one reading, with its states and actions numbered."""

    def __init__(self, reading: Reading, session: Session, n_actions: int = 0) -> None:
        """`n_actions` is the world's number of actions, where that is known."""
        self.reading, self.session, self.timeline = reading, session, session.timeline
        self.events = self.timeline.events
        every = Stores.of(self.events, reading.stores, int(self.timeline.starts[0]), session.until)
        self.stores = every.only(~self._makes_room(every))
        layout = reading.layout
        self.step_states, self.step_actions = self._of_steps(layout.state), self._of_steps(layout.action)
        stored_states, stored_actions = self._of_stores(layout.state), self._of_stores(layout.action)
        self._final_states = self._ended_in()
        self.states = _numbered([*self.step_states, *stored_states, *self._final_states])
        known = set(range(n_actions)) if set(self.step_actions) <= set(range(n_actions)) else self._offered()
        self.actions = _numbered(_in_order({*self.step_actions, *stored_actions, *known}))
        self._state, self._action = _numbers(stored_states, self.states), _numbers(stored_actions, self.actions)
        self.stored_pairs = list(zip(self._state.tolist(), self._action.tolist(), strict=True))
        # For each pair that was stored into, the last store.
        self.last = {pair: at for at, pair in enumerate(self.stored_pairs)}

    def _makes_room(self, stores: Stores) -> Any:
        """The stores that only give a new cell its first value, while an episode is being played."""
        is_new = np.array([store.before is None for store in stores.stores], bool)
        return is_new & self.timeline.is_playing(stores.times) & (not is_new.all())

    def _ended_in(self) -> list[Any]:
        """The state that each episode's last step led to, where the world shows that."""
        if not self.reading.observation:
            return []
        shown, is_last = self.timeline.read(self.reading.observation), self.timeline.is_last.tolist()
        named = {
            seen: state for seen, state, last in zip(shown, self.step_states[1:], is_last, strict=False) if not last
        }
        return [named.get(seen, seen) for seen, last in zip(shown, is_last, strict=True) if last]

    def _of_steps(self, parts: tuple[KeyPart, ...]) -> list[Any]:
        return _joined([part.of_steps(self.stores, self.timeline) for part in parts], len(self.timeline.times))

    def _of_stores(self, parts: tuple[KeyPart, ...]) -> list[Any]:
        return _joined([part.of_stores(self.stores, self.timeline) for part in parts], len(self.stores.times))

    def _offered(self) -> list[Any]:
        """The actions that a row of the table has room for, taken or not."""
        parts = self.reading.layout.action
        if len(parts) != 1 or parts[0].variable or not self.stores.stores:
            return []
        (level, *within), store = parts[0].part, self.stores.stores[-1]
        if level != len(store.keys) - 1 or parts[0].offset:
            return []
        if isinstance(store.holder, dict):
            offered = list({part_of(opened(key), tuple(within)) for key in store.holder})
        else:
            shape = np.shape(store.holder) if isinstance(store.holder, np.ndarray | list) else ()
            offered = [a for size in shape[sum(within) : sum(within) + 1] for a in range(size)]
            offered = offered if set(self.step_actions) <= set(offered) else []
        return offered if len(offered) <= MOST_ACTIONS and None not in offered else []

    def recording(self) -> Recording:
        reading, timeline, events, start = self.reading, self.timeline, self.events, self.session.loop.start
        state, action = _numbers(self.step_states, self.states), _numbers(self.step_actions, self.actions)
        ends_in = _numbers(self._final_states, self.states) if reading.observation else None
        steps = Steps(timeline.lengths, state, action, reading.reward.read(timeline, self.stores.times), ends_in)
        q = self.table()
        return Recording(
            lambda: [steps],
            q,
            epsilon=reading.epsilon.asked(events, start),
            gamma=reading.gamma.asked(events, start),
            alpha=reading.alpha.asked(events, start),
            states=list(map(label, self.states)),
            actions=self._action_labels(),
            start=self._start(),
            writes=self._writes(),
            held_epsilon=reading.epsilon.held and reading.epsilon.held_at(events, timeline.times),
            drawn_epsilon=drawn_epsilon(timeline, reading.coin),
            policy=self._policy(),
            ends_episodes=self._ends_episodes(),
        )

    def _action_labels(self) -> list[str]:
        return [label(action) if self.reading.layout.action else "" for action in self.actions]

    @cached_property
    def cells(self) -> dict[tuple[int, int], Path]:
        """The flat key of each pair that was stored into."""
        return {pair: path(self.stores.stores[at].keys) for pair, at in self.last.items()}

    def wrapped_states(self) -> list[Any]:
        """Two states whose keys lead to one cell of an array, since a negative index counts from the end."""
        root, first = self.stores.stores[0].root if self.stores.stores else None, dict[Path, int]()
        if not isinstance(root, np.ndarray | list) or not any(min(key) < 0 for key in self.cells.values()):
            return []
        shape, labels = np.shape(root), list(self.states)
        for (x, _), key in self.cells.items():
            other = first.setdefault(tuple(index % size for index, size in zip(key, shape, strict=False)), x)  # type: ignore[operator]
            if other != x:
                return [labels[other], labels[x]]
        return []

    def table(self) -> Floats:
        q, source, stores = np.zeros((len(self.states), len(self.actions))), self.reading.table, self.stores.stores
        contents = (
            self.session.contents(source.site, source.item) if source.kept in (Kept.RETURNED, Kept.ASSIGNED) else None
        )
        for pair, at in self.last.items():
            store = stores[at]
            if contents:
                q[pair] = contents.number(self.cells[pair]) or 0
            elif source.kept is Kept.LISTS:
                q[pair] = np.mean(store.value)
            else:
                q[pair] = (
                    _left(store.holder, store.keys[-1], store.value)
                    if source.kept is Kept.LEFT
                    else store.value
                    if not self.stores.holds_lists
                    else 0
                )
        return q

    def _start(self) -> Floats | None:
        if not self.reading.table.is_stored:
            return None
        start = np.full((len(self.states), len(self.actions)), np.nan)
        before = np.array([np.nan if store.before is None else store.before for store in self.stores.stores], float)
        start[self._state[::-1], self._action[::-1]] = before[::-1]
        return start

    def _writes(self) -> Writes | None:
        if not self.reading.table.is_stored:
            return None
        times, values = self.stores.times, np.array([store.value for store in self.stores.stores], float)
        alpha = self.reading.alpha.held_at(self.events, times)
        return Writes(self.timeline.episode_at(times), self._state, self._action, values, alpha)

    def _ends_episodes(self) -> bool:
        """Whether episodes differ in length, or the world says at their last step that they are over."""
        timeline = self.timeline
        answer = self.events.trace.values[timeline.answered[-1]] if timeline.play.results else ()
        flags = [item for item in answer[1:] if isinstance(item, bool | np.bool_)] if type(answer) is tuple else []
        return bool(np.ptp(timeline.lengths)) or any(flags)

    def _policy(self) -> Ints | None:
        """The action that a returned policy favours in each state. It may be one episode behind the table."""
        given = self.session.returned
        if not given or len(self.reading.layout.action) != 1 or self.reading.layout.action[0].variable:
            return None
        for name, contents in zip(given.site.given_to, given.items, strict=False):
            if (
                meaning(name) not in ("q", "v", "visits", "count")
                and (policy := self._favourites(contents, meaning(name))) is not None
            ):
                policy[self._state[self.timeline.episode_at(self.stores.times) == len(self.timeline.lengths) - 1]] = -1
                return policy
        return None

    def _favourites(self, contents: Contents, meant: str | None) -> Ints | None:
        rows = {x: key[:-1] for (x, a), key in self.cells.items() if key[-1:] == path(list(self.actions)[a])}
        policy = np.full(len(self.states), -1)
        named = {x: contents.get(row) for x, row in rows.items()}
        named = {x: action for x, action in named.items() if action is not None}
        is_whole = meant == "policy" or contents.holds_labels
        if named and is_whole and all(action in self.actions for action in named.values()):
            policy[list(named)] = [self.actions[action] for action in named.values()]
            return policy
        chances = np.array([[contents.number((*row, *path(a))) or 0 for a in self.actions] for row in rows.values()])
        if meant != "policy" or not rows or not np.allclose(chances.sum(axis=1), 1):
            return None
        policy[list(rows)] = np.where(np.ptp(chances, axis=1) > 0, chances.argmax(axis=1), -1)
        return policy


def label(value: Any) -> str:
    """A state or an action as its author would write it."""
    if isinstance(value, tuple):
        return f"({', '.join(map(label, value))})"
    return value.name if isinstance(value, Enum) else f"{value:g}" if isinstance(value, float) else str(value)


def _left(holder: Any, key: Any, otherwise: Any) -> Any:
    """What a cell holds now."""
    value = (
        holder.get(key)
        if isinstance(holder, dict)
        else holder[key]
        if not isinstance(holder, list) or key < len(holder)
        else None
    )
    return value if isinstance(value, Real) else otherwise


def _joined(columns: list[list[Any]], length: int) -> list[Any]:
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True)) if columns else [()] * length


def _in_order(labels: set[Any]) -> list[Any]:
    is_whole = all(isinstance(each, Integral | float) for each in labels)
    return sorted(labels) if is_whole else sorted(labels, key=label)


def _numbered(labels: list[Any]) -> dict[Any, int]:
    return {each: number for number, each in enumerate(dict.fromkeys(labels))}


def _numbers(labels: list[Any], numbers: dict[Any, int]) -> Ints:
    return np.fromiter(map(numbers.__getitem__, labels), np.intp, len(labels))
