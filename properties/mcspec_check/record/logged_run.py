"""A log and its table, read once and numbered alike."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from mcspec_check.diagnose.tables import Recording, expected
from mcspec_check.errors import InputError
from mcspec_check.judge.actions import Judge
from mcspec_check.judge.calls import Call
from mcspec_check.record.logs.log import Log, refuse_size
from mcspec_check.record.logs.matching import match_actions, match_states
from mcspec_check.record.logs.rounding import plain
from mcspec_check.record.logs.saved_table import read_table
from mcspec_check.replay.pipeline import Model, Replay
from mcspec_check.replay.steps import Bools, Floats
from mcspec_check.spec import Spec


class LoggedRun:
    """A right run is read only once. A `live` one was never written out, so none of its numbers are rounded."""

    def __init__(self, source: Any, q: Any, fields: dict[str, Any], live: bool = False) -> None:
        self.source, self.q, self.fields, self.live = source, q, fields, live
        actions = fields.get("actions")
        if actions is not None:
            actions = int(actions) if isinstance(actions, Integral) else list(actions)
        counted: dict[str, Any] = {**fields, "actions": len(actions) if isinstance(actions, list) else actions}
        self.spec = Spec(**counted)
        self.log = Log(source)
        self.table = None if q is None else read_table(q, self.log, self.spec.convention(), actions)
        tabled = len(self.table.actions) if self.table else 1

        judge, self.call = self._watch(Model(self.spec.convention()), self.spec.actions or tabled)
        if self.call.replay.longest > (self.spec.horizon or np.inf):
            raise InputError(f"--horizon is {self.spec.horizon}, but an episode has {self.call.replay.longest} steps")
        self.actions = match_actions(self.log.actions, self.table, actions)
        self.states, self._rows = match_states(self.log.states, self.table)
        refuse_size(len(self.states), len(self.actions.names))
        self._judges = {(self.call.replay.model, 0.0): self._label(judge, self.call)}

    def watch(self, model: Model, slack: float = 0.0) -> Judge:
        """The evidence on the actions, had the learner followed this model."""
        if (model, slack) not in self._judges:
            self._judges[model, slack] = self._label(*self._watch(model, len(self.actions.names), slack))
        return self._judges[model, slack]

    def _watch(self, model: Model, n_actions: int, slack: float = 0.0) -> tuple[Judge, Call]:
        judge = Judge(self.spec.schedule)
        call = judge.begin(model, self.spec.epsilon, n_actions)
        call.slack = slack
        for block in self.log.blocks():
            refuse_size(len(self.log.states), n_actions)
            call.feed(block)
        return judge, call

    def _label(self, judge: Judge, call: Call) -> Judge:
        judge.action_names = names = self.actions.names
        call.replay.reserve(len(self.states), len(names))
        call.first, call.last = names.index(self.actions.in_order[0]), names.index(self.actions.in_order[-1])
        return judge

    def cells(self, values: Floats) -> Floats:
        """One value for each of the table's entries, laid out as states by actions."""
        assert self.table
        cells = np.zeros((len(self.states), len(self.actions.names)))
        cells[self._rows[self.table.state], self.actions.of_table[self.table.action]] = values
        return cells

    @cached_property
    def tabled(self) -> Bools:
        """The pairs that the table has a value for."""
        assert self.table
        return self.cells(np.ones_like(self.table.q)) > 0

    @cached_property
    def recording(self) -> Recording:
        assert self.table
        slack = 0.0 if self.live else self.cells(self.table.rounding.error(self.table.q))
        return Recording(self.log.blocks, self.cells(self.table.q), slack, replays=[self.call.replay])

    @cached_property
    def reward_slack(self) -> Floats:
        """How far the rounding of the log's rewards may have moved each cell: 0 if they are seen to be exact."""
        none, error = np.zeros_like(self.call.replay.q), self.log.rounding.error
        if self.live or self.log.rounding.whole:
            return none
        model = expected(self.recording, self.spec) if self.table else self.call.replay.model
        doubtful = self._spread(model, lambda rewards: error(rewards) * ~plain(rewards))
        if not doubtful.any():
            return none
        if self.table:
            # Had the rewards been rounded, the table could not agree with them to many more digits than they show.
            replay, recording = self.recording.replay(model), self.recording
            exact = recording.slack + 1e-12 * np.abs(replay.q)
            telling = doubtful > 30 * np.sqrt(replay.visits) * exact
            if telling.any() and np.mean((np.abs(replay.q - recording.q) <= exact)[telling]) >= 0.5:
                return none
        return self._spread(model, error)

    def _spread(self, model: Model, error: Callable[[Floats], Floats]) -> Floats:
        """Q is a weighted sum of rewards with no negative weight, so replaying their errors bounds its own."""
        replay = Replay(Model(model.convention), len(self.actions.names), len(self.states))
        for block in self.log.blocks():
            replay.feed(replace(block, reward=error(block.reward)))
        return replay.q
