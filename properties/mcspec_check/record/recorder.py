"""For code with its own world: note each step and each episode's end, then audit the table."""

import sys
from dataclasses import dataclass, field
from typing import Any

from mcspec_check.auditing import report_on
from mcspec_check.errors import InputError
from mcspec_check.record.logged_run import LoggedRun
from mcspec_check.record.logs.labels import frozen
from mcspec_check.report import Report


class Recorder:
    """Keeps the episodes that a learner learns from.

    >>> recorder = Recorder()
    >>> recorder.step("dry", "water", 1)
    >>> recorder.step("healthy", "wait", 0)
    >>> recorder.end()
    >>> report = recorder.audit({"dry": {"water": 1.0}})  # doctest: +ELLIPSIS
    FAIL  the log  table-matches-replay ...
    """

    def __init__(self) -> None:
        self._log: dict[str, list[Any]] = {"episode": [], "state": [], "action": [], "reward": []}
        self._ended = 0
        self._open = False

    def step(self, state: object, action: object, reward: Any) -> None:
        """Note the state acted in, the action, and the reward that followed."""
        log, self._open = self._log, True
        log["reward"].append(float(reward))
        log["episode"].append(self._ended)
        log["state"].append(frozen(state))
        log["action"].append(frozen(action))

    def end(self) -> None:
        """Note that the episode is over."""
        self._ended += self._open
        self._open = False

    def audit(self, q: Any = None, **spec_fields: Any) -> Report:
        """Print and return the report on Q as it now stands. The keywords are those of `mcspec_check.audit`."""
        if not self._ended:
            raise InputError("no episode was recorded: call .step(state, action, reward), and .end() after the last")
        report = _Printed([report_on(LoggedRun(self._log, q, spec_fields, live=True))])
        report.show()
        return report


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
