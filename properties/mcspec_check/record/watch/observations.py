"""What the world shows of its state, and whether the learner keeps apart the states that it shows."""

import ast
import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from mcspec_check.load.sites import Noted
from mcspec_check.record.cells import path
from mcspec_check.record.watch.episodes import Column, Timeline
from mcspec_check.record.watch.keys import Layout
from mcspec_check.record.watch.streams import determines

LARGEST_PLAIN_STATE = 4  # numbers; from a larger observation, a learner picks features on purpose
_BINNING = re.compile(r"//|[<>]|\b(int|round|min|max|clip|floor)\(|digiti|discret|bucket|bin|feature|abstract", re.I)


def observation(timeline: Timeline, layout: Layout) -> Column | None:
    """The result of a call, or a part of one, that tells the state of the next step."""
    sample = timeline.sample
    going_on = np.flatnonzero(~sample.is_last).tolist()
    states = list(zip(*(sample.read(part.column) for part in layout.state), strict=True))
    following = [states[t + 1] for t in going_on] if states else []
    if len(set(following)) < 2 or not sample.play.results:
        return None
    found = []
    for column, values in sample.columns.items():
        if (
            column.is_after
            and column.stream.kind is Noted.RESULT
            and determines(shown := [values[t] for t in going_on], following)
        ):
            depth, is_the_worlds = (
                len(column.stream.sources[0][1]),
                bool(set(column.stream.sites) & set(sample.play.results)),
            )
            found.append((not is_the_worlds, depth != is_the_worlds, len(set(shown)), len(found), column))
    return min(found)[-1] if found else None


def merged_states(timeline: Timeline, column: Column, states: Sequence[Any], code: Sequence[ast.AST]) -> list[Any]:
    """Two discrete observations that the learner takes for one state, unless `code`, which does so, bins them."""
    first: dict[Any, Any] = {}
    for shown, state, is_last in zip(timeline.read(column), states[1:], timeline.is_last.tolist(), strict=False):
        if not is_last and first.setdefault(state, shown) != shown:
            pair = [first[state], shown]
            is_plain = all(
                len(path(x)) <= LARGEST_PLAIN_STATE and all(isinstance(n, Integral | str) for n in path(x))
                for x in pair
            )
            return (
                pair
                if is_plain and not any(_BINNING.search(ast.unparse(node).replace("int(", "(", 0)) for node in code)
                else []
            )
    return []
