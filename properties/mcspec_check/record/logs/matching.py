"""Which cell of a table belongs to which state and action of a log."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcspec_check.errors import InputError
from mcspec_check.record.logs.labels import Labels, listed
from mcspec_check.record.logs.saved_table import Table
from mcspec_check.replay.steps import Ints


@dataclass(frozen=True)
class Actions:
    """Every action of a run, whether the log, the table or the user names it."""

    names: list[str]  # the log's, then those never taken
    in_order: list[str]  # as the learner numbers them
    of_table: Ints  # the place in `names` of each of the table's actions
    note: str = ""

    @classmethod
    def of(cls, taken: Labels, every: Labels, of_log: Ints, of_table: Ints, order: Ints, note: str = "") -> "Actions":
        """Build it from the places in `every` of the log's actions, the table's, and all in the learner's order."""
        spelled = dict(zip(of_log.tolist(), taken.names, strict=True))
        spelled |= {i: name for i, name in enumerate(every.names) if i not in spelled}
        return cls(list(spelled.values()), [spelled[i] for i in order], np.argsort(list(spelled))[of_table], note)


def match_actions(taken: Labels, table: Table | None, declared: int | Sequence[object] | None) -> Actions:
    """Match the actions `taken` in the log with the table's. The user may have `declared` their number or names."""
    if declared is not None and not isinstance(declared, int):
        return _named(taken, table, Labels(declared), len(declared))
    tabled = table.actions if table else Labels()
    of_log, note = tabled.find(taken), ""
    lacking = of_log < 0
    if table and lacking.any() and (table.positional or len(tabled) > np.count_nonzero(~lacking)):
        of_log, note = _shifted(taken, table)
    new = of_log < 0
    of_log[new] = len(tabled) + np.arange(new.sum())
    every = Labels([*tabled.names, *(name for name, is_new in zip(taken.names, new, strict=True) if is_new)])
    if declared is not None and len(every) > declared:
        raise InputError(f"--actions is {declared}, but there are {len(every)}: {listed(every.names)}")
    numbers = every.whole_numbers()
    for first in (0, 1):
        if declared and numbers and first <= min(numbers) <= max(numbers) < first + declared:
            every.number(range(first, first + declared))
            break
    every.number(f"unnamed {i + 1}" for i in range((declared or 0) - len(every)))
    order = np.argsort(every.whole_numbers() or range(len(every)))
    return Actions.of(taken, every, of_log, np.arange(len(tabled)), order, note)


def _shifted(taken: Labels, table: Table) -> tuple[Ints, str]:
    """Match the actions where one side counts from 1 and the other from 0, with a remark that says so."""
    ours, theirs = taken.whole_numbers(), table.actions.whole_numbers()
    shift = {0: -1, 1: 1}.get(min(theirs, default=-1), 0)
    if ours and shift and all(number + shift in theirs for number in ours):
        note = f"the log counts its actions from {int(shift < 0)} and the table from {int(shift > 0)}"
        return np.array([theirs.index(number + shift) for number in ours]), note
    advice = "give actions=[...], their names in the order of a row" if table.positional else "name them alike"
    raise InputError(
        f"the log's actions are {listed(taken.names)}, but those of {table.title} are {listed(table.actions.names)}: "
        + advice
    )


def _named(taken: Labels, table: Table | None, every: Labels, count: int) -> Actions:
    if len(every) != count:
        raise InputError("`actions` must name each action once")

    def places(labels: Labels, where: str) -> Ints:
        """Find labels among the declared actions: by name, or else by index."""
        for found in (every.find(labels), Labels(range(count)).find(labels)):
            if found.min() >= 0:
                return found
        raise InputError(f"`actions` is {listed(every.names)}, but {where} has {listed(labels.names)}")

    of_table = np.arange(count if table else 0)
    if table and not (table.positional and len(table.actions) == count):
        of_table = places(table.actions, table.title)
    return Actions.of(taken, every, places(taken, "the log"), of_table, np.arange(count))


def match_states(visited: Labels, table: Table | None) -> tuple[list[str], Ints]:
    """Give all the states, the log's first, and the place among them of each of the table's."""
    if not table:
        return visited.names, np.arange(0)
    place = visited.find(table.states)
    if place.max() < 0:
        raise InputError(
            f"the log's states are {listed(visited.names)}, but those of {table.title} are "
            f"{listed(table.states.names)}: name them alike"
        )
    extra = np.flatnonzero(place < 0)
    place[extra] = len(visited) + np.arange(len(extra))
    return visited.names + [table.states.names[i] for i in extra], place
