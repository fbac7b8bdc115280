"""What the world shows of its state, and whether the learner keeps apart the states that it shows."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcspec_check.load.sites import Noted
from mcspec_check.record.cells import path
from mcspec_check.record.watch.episodes import Column, Timeline
from mcspec_check.record.watch.keys import Layout
from mcspec_check.record.watch.streams import determines

LARGEST_PLAIN_STATE = 4  # numbers; from a larger observation, a learner picks features on purpose
_BINNING = re.compile(r"//|[<>]|\b(round|min|max|clip|floor)\(|int\(.*[/*]|digiti|discret|bucket|bin|feature|abstract")


@dataclass(frozen=True)
class Observation:
    """The result of a call, or a part of one, that shows the state which a step leads to."""

    column: Column
    is_ignored: bool = False  # the learner goes on with an earlier state in its place


def observation(timeline: Timeline, layout: Layout) -> Observation | None:
    """None if the world is no call, or does not show its state."""
    sample = timeline.sample
    going_on = np.flatnonzero(~sample.is_last).tolist()
    if not (going_on and layout.state and sample.play.results):
        return None
    states = list(zip(*(sample.read(part.column) for part in layout.state), strict=True))
    following = [states[t + 1] for t in going_on]
    results = {c: [values[t] for t in going_on] for c, values in sample.columns.items() if c.is_after}
    results = {column: shown for column, shown in results.items() if column.stream.kind is Noted.RESULT}
    for column in (column for column in results if _is_gyms_observation(sample, column)):
        if _lags(results[column], [states[t] for t in going_on], following):
            return Observation(column, is_ignored=True)

    def rank(column: Column) -> tuple[bool, bool, int]:
        """The world's own call comes first, and there one item of its result."""
        is_the_worlds = bool(set(column.stream.sites) & set(sample.play.results))
        return not is_the_worlds, len(column.stream.sources[0][1]) != is_the_worlds, len(set(results[column]))

    telling = [column for column, shown in results.items() if determines(shown, following)]
    return Observation(min(telling, key=rank)) if telling and len(set(following)) > 1 else None


def _is_gyms_observation(sample: Timeline, column: Column) -> bool:
    site, part = column.stream.sources[0]
    is_first = site in sample.play.results and part == (0,) and sample.events.program_sites[site].name == "step"
    return is_first and all(map(_is_plain, sample.columns[column])) and len(set(sample.columns[column])) > 1


def _lags(shown: list[Any], states: list[Any], following: list[Any]) -> bool:
    """Whether the world's states move on, and the learner's never do within an episode."""
    are_alike = all(len(path(seen)) == len(path(state)) for seen, state in zip(shown, states, strict=True))
    moved = sum(path(seen) != path(state) for seen, state in zip(shown, states, strict=True))
    is_a_state = bool({*map(path, shown)} & {*map(path, states)}) or len(set(states)) > 1
    return are_alike and is_a_state and following == states and moved > 0


def _is_plain(shown: Any) -> bool:
    return len(path(shown)) <= LARGEST_PLAIN_STATE and all(isinstance(atom, int | str) for atom in path(shown))


def merged_states(timeline: Timeline, column: Column, states: Sequence[Any], code: Sequence[ast.AST]) -> list[Any]:
    """Two discrete observations that the learner takes for one state, unless `code`, which does so, bins them."""
    first: dict[Any, Any] = {}
    for shown, state, is_last in zip(timeline.read(column), states[1:], timeline.is_last.tolist(), strict=False):
        if not is_last and first.setdefault(state, shown) != shown:
            pair, bins = [first[state], shown], any(_BINNING.search(ast.unparse(node).lower()) for node in code)
            return pair if all(map(_is_plain, pair)) and not bins else []
    return []
