"""Changing a value where a program gets it, as its author could: a setting, a reward or an observation."""

import random
from collections.abc import Callable, Sequence
from copy import copy
from itertools import cycle
from typing import Any

from mcspec_check.load.sites import Noted, Part
from mcspec_check.record.watch.reading import Reading
from mcspec_check.record.watch.streams import Stream
from mcspec_check.record.watch.trace import Trace
from mcspec_check.record.watch.values import frozen

Change = Callable[[Any], Any]
STEPS_WITH_ONE_OBSERVATION = 40


def change(trace: Trace, stream: Stream, function: Change) -> None:
    """Have a stream's values pass through a function, after any that they already pass through."""

    def at_part(earlier: Change, part: Part) -> Change:
        return lambda value: _changed(earlier(value), part, function)

    for site, part in stream.sources:
        if trace.program_sites[site].kind is not Noted.STORE:
            trace.changes[site] = at_part(trace.changes.get(site, lambda value: value), part)


def _changed(value: Any, part: Part, function: Change) -> Any:
    if not part:
        return function(value)
    if not isinstance(value, tuple | list) or part[0] >= len(value):
        return value
    if (new := _changed(value[part[0]], part[1:], function)) is value[part[0]]:
        return value
    items = [*value[: part[0]], new, *value[part[0] + 1 :]]
    return value._make(items) if hasattr(value, "_make") else type(value)(items)


def pay(trace: Trace, reading: Reading, rewards: Sequence[Sequence[float]]) -> None:
    """Have the learner's own world pay these rewards, step after step and by the action taken."""
    rows, numbers, taken = cycle(rewards), dict[Any, int](), 0

    def note(action: Any) -> Any:
        nonlocal taken
        taken = numbers.setdefault(frozen(action), len(numbers))
        return action

    def paid(own: Any) -> Any:
        row = next(rows)
        return None if own is None else row[taken % len(row)]

    for part in reading.layout.action[-1:]:
        change(trace, part.column.stream, note)
    change(trace, reading.reward.origin, paid)


def repeat_observations(trace: Trace, stream: Stream, going_on: Sequence[Any], seed: int) -> None:
    """Show one observation again and again, so that pairs recur. Only those from which episodes go on are replaced."""
    chance, known, shown = random.Random(seed), set(going_on), list[Any]()

    def repeated(own: Any) -> Any:
        if frozen(own) not in known:
            return own
        if not shown or chance.randrange(STEPS_WITH_ONE_OBSERVATION) == 0:
            shown[:] = [copy(own)]
        return copy(shown[0])

    change(trace, stream, repeated)
