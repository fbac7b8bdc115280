"""For code with its own world: note each step and each episode's end, then audit the table."""

import sys
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

from mcspec_check.auditing import report_on
from mcspec_check.diagnose.candidates import Candidates
from mcspec_check.diagnose.tables import explain, recognise
from mcspec_check.errors import InputError
from mcspec_check.findings import SubjectReport
from mcspec_check.judge.learner import judge
from mcspec_check.judge.logged_run import LoggedRun
from mcspec_check.record.logs.labels import frozen, text
from mcspec_check.report import Report

BREAKS_TRIED = 3


class Recorder:
    """Keeps the episodes that a learner learns from.

    >>> recorder = Recorder()
    >>> recorder.step("dry", "water", 1)
    >>> recorder.step("healthy", "wait", 0)
    >>> recorder.end()
    >>> report = recorder.audit({"dry": {"water": 2.0}})  # doctest: +ELLIPSIS
    FAIL  the log  Q is wrong...
    """

    def __init__(self) -> None:
        self._log: dict[str, list[Any]] = {"episode": [], "state": [], "action": [], "reward": []}
        self._ended = 0
        self._open = False
        self._labels: dict[tuple[type, object], object] = {}  # by type first, as an `__eq__` may expect its own
        self._spellings: Counter[str] = Counter()
        # The steps at which training may have started afresh: after an audit, or in another notebook cell.
        self._breaks = [0]
        self._cell = _cell()
        self._audited: tuple[object, int] = (None, 0)  # the last table, and the step from which it was judged

    def step(self, state: object, action: object, reward: Any) -> None:
        """Note the state acted in, the action, and the reward that followed."""
        log = self._log
        if not self._open and self._cell != (cell := _cell()):
            self._cell = cell
            self._breaks.append(len(log["reward"]))
        self._open = True
        log["reward"].append(float(reward))
        log["episode"].append(self._ended)
        log["state"].append(self.label(state))
        log["action"].append(self.label(action))

    def end(self) -> None:
        """Note that the episode is over."""
        self._ended += self._open
        self._open = False

    def audit(self, q: Any = None, **spec_fields: Any) -> Report:
        """Print and return the report on Q as it now stands. The keywords are those of `mcspec_check.audit`.

        If training was run again with a new table, only the steps since then are judged.
        """
        if not self._ended:
            raise InputError("no episode was recorded: call .step(state, action, reward), and .end() after the last")
        size, (last_q, last_start) = len(self._log["reward"]), self._audited
        latest = [start for start in reversed(self._breaks) if start < size][:BREAKS_TRIED]
        starts = list(dict.fromkeys([last_start] * (q is last_q) + latest + [last_start, 0]))
        start, found = self._judged(starts, self._labelled(q), spec_fields)
        found.remarks += [f"the first {start:,} steps were taken to be an earlier run, and left out"] * bool(start)
        self._audited = q, start
        self._breaks += [size] * (not self._open and size not in self._breaks)
        report = _Printed([found])
        report.show()
        return report

    def _judged(self, starts: list[int], q: Any, spec_fields: dict[str, Any]) -> tuple[int, SubjectReport]:
        """The first start from which the table is right, or else has a named fault; and the report from there."""
        runs: dict[int, LoggedRun] = {}
        for start in starts:
            log = {name: column[start:] for name, column in self._log.items()}
            runs[start] = run = LoggedRun(log, q, spec_fields, live=True)
            if q is None or len(starts) == 1 or recognise(Candidates(run.spec, [run.recording])):
                break
        else:
            named = (at for at, run in runs.items() if explain([run.recording], run.spec, quick=True).faults)
            start = next(named, starts[0])
        return start, report_on(runs[start], judge(runs[start].learner(), runs[start].spec))

    def label(self, thing: object) -> object:
        """A lasting name for a state or an action. Things that are equal by == get one name, and others two."""
        try:
            return self._labels[type(thing), thing]
        except TypeError:
            return text(thing)
        except KeyError:
            pass
        by_identity = type(thing).__eq__ is object.__eq__
        if isinstance(thing, tuple):
            label: object = tuple(map(self.label, thing))
        elif isinstance(thing, str | Number | frozenset) or hasattr(thing, "tolist"):
            label = frozen(thing)
        elif by_identity and (type(thing).__repr__, type(thing).__str__) != (object.__repr__, object.__str__):
            return text(thing)  # it may be one object that is changed in place
        else:
            self._spellings[name := text(thing)] += 1
            label = name if self._spellings[name] == 1 else f"{name} #{self._spellings[name]}"
            thing = thing if by_identity else deepcopy(thing)
        self._labels[type(thing), thing] = label
        return label

    def _labelled(self, q: Any) -> Any:
        """A table with our names for its keys."""
        return {self.label(key): self._labelled(item) for key, item in q.items()} if isinstance(q, Mapping) else q


def _cell() -> object:
    """The number of the notebook cell that is running."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return getattr(shell, "execution_count", None)


@dataclass(repr=False)
class _Printed(Report):
    """A notebook displays a cell's last value, which would show the report a second time."""

    cell: object = field(default_factory=_cell, compare=False)

    def _ipython_display_(self) -> None:
        if self.cell != _cell():
            self.show()
