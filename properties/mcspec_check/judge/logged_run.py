"""A log and its table, read once and numbered alike."""

from numbers import Integral
from typing import Any

import numpy as np

from mcspec_check.diagnose.candidates import Candidates
from mcspec_check.errors import InputError
from mcspec_check.load.role import Learner
from mcspec_check.record.logs.labels import likeness, listed
from mcspec_check.record.logs.log import Log, refuse_size
from mcspec_check.record.logs.matching import match_actions, match_states
from mcspec_check.record.logs.saved_table import read_table
from mcspec_check.record.recording import LogFacts, Recording
from mcspec_check.record.rounded_rewards import reward_slack
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.steps import Bools, Floats
from mcspec_check.spec import Spec

STRAYS_NAMED = 7


class LoggedRun:
    """The first reading replays the likeliest convention, so a log that follows it is read only once.

    A `live` run was never written out, so none of its numbers are rounded.
    """

    def __init__(self, source: Any, q: Any, fields: dict[str, Any], live: bool = False) -> None:
        self.source, self.q, self.fields, self.live = source, q, fields, live
        actions = fields.get("actions")
        if actions is not None:
            actions = int(actions) if isinstance(actions, Integral) else list(actions)
        counted: dict[str, Any] = {**fields, "actions": len(actions) if isinstance(actions, list) else actions}
        self.spec = Spec(**counted)
        self.log = Log(source)
        self.table = None if q is None else read_table(q, self.log, self.spec.convention(), actions)

        reading, lengths_vary = self._read(self.spec.actions or (len(self.table.actions) if self.table else 1))
        self.replay = reading.replay
        if self.replay.longest > (self.spec.horizon or np.inf):
            raise InputError(f"--horizon is {self.spec.horizon}, but an episode has {self.replay.longest} steps")
        self.actions = match_actions(self.log.actions, self.table, actions)
        self.states, self._rows = match_states(self.log.states, self.table)
        refuse_size(len(self.states), len(self.actions.names))
        self.replay.reserve(len(self.states), len(self.actions.names))
        self.recording = self._recording(reading, lengths_vary)

    def learner(self) -> Learner:
        """The run as the judge takes it, with what its files leave in doubt."""
        learner, log = Learner(self.log.title, runs=[self.recording]), self.recording.log
        if log and self.table and not self.recording.fits(self.replay.model):
            tabled = self._cells(1.0) > 0
            strays = self._strays(tabled)
            learner.doubt = self._misspelt(tabled) or self._relabelled(strays)
            absent = int(((self.replay.taken > 0) & ~tabled).sum())
            oddities = {
                f"{absent:,} of the pairs played are missing from the table, and read as 0": absent,
                "every episode has one step: is each end noted once, after the last step?": self.replay.longest == 1,
                strays: strays,
            }
            log.oddities = [oddity for oddity, holds in oddities.items() if holds]
        return learner

    def _read(self, n_actions: int) -> tuple[ActionRun, bool]:
        """Read the log through. Also says whether its episodes differ in length."""
        reading = ActionRun(Replay(Candidates(self.spec).stated[0], n_actions), self.spec.epsilon)
        for block in self.log.blocks():
            refuse_size(len(self.log.states), n_actions)
            reading.feed(block)
        return reading, self.log.steps < self.log.episodes * reading.replay.longest

    def _recording(self, reading: ActionRun, lengths_vary: bool) -> Recording:
        log, table, names, in_order = self.log, self.table, self.actions.names, self.actions.in_order
        facts = LogFacts(
            has_table=bool(table),
            counts_actions=bool(self.spec.actions or (table and table.positional)),
            ends=(names.index(in_order[0]), names.index(in_order[-1])),
            first_reading=reading,
            reward_error=None if self.live or log.rounding.whole else log.rounding.error,
            unsure_steps=log.doubt,
            unsure_order="the actions do not fit, but episodes may be missing or out of order" * bool(log.disorder),
        )
        return Recording(
            log.blocks,
            self._cells(table.q if table else 0.0),
            self._cells(table.rounding.error(table.q)) if table and not self.live else 0.0,
            epsilon=self.spec.epsilon,
            replays=[self.replay],
            states=self.states,
            actions=names,
            ends_episodes=lengths_vary,
            log=facts,
        )

    def _cells(self, values: Floats | float) -> Floats:
        """One value for each of the table's entries, laid out as states by actions."""
        cells = np.zeros((len(self.states), len(self.actions.names)))
        if self.table:
            cells[self._rows[self.table.state], self.actions.of_table[self.table.action]] = values
        return cells

    def _misspelt(self, tabled: Bools) -> str:
        """Two labels that look alike, of which the log or the table has only one."""
        logged = self.replay.taken > 0
        for kind, names, axis in (("states", self.states, 1), ("actions", self.actions.names, 0)):
            shared = np.asarray(tabled.any(axis=axis) & logged.any(axis=axis))
            first: dict[str, int] = {}
            for i, name in enumerate([] if shared.all() else names):
                j = first.setdefault(likeness(name), i)
                if j != i and not (shared[i] and shared[j]):
                    return f"the table differs, but {names[j]!r} and {name!r} were read as two {kind}: spell them alike"
        return ""

    def _strays(self, tabled: Bools) -> str:
        """The states that have steps but no row, beside those that have values but no steps."""
        seen = len(self.log.states)
        lacking = np.flatnonzero(~tabled.any(axis=1))
        extra = seen + np.flatnonzero(np.nan_to_num(self.recording.q[seen:]).any(axis=1))
        in_log, in_table = (listed([self.states[x] for x in found[:STRAYS_NAMED]]) for found in (lacking, extra))
        return f"only the log has the states {in_log}, and only the table {in_table}" if in_log and in_table else ""

    def _relabelled(self, strays: str) -> str:
        """Whether the table has the right values, but under other names."""
        run = self.recording
        for model in Candidates(self.spec, [run]).stated if strays else ():
            replay = run.replay(model)
            due, observed = (np.sort(np.nan_to_num(q), axis=0) for q in (replay.q, run.q))
            if np.allclose(
                due, observed, rtol=0, atol=np.max(run.slack + replay.tolerance() + reward_slack(run, model))
            ):
                return (
                    f"the table has the right values under other names: {strays}\n"
                    "name the states alike, counting from the same number, and record the state acted in"
                )
        return ""
