"""Whether a learner's actions were ε-greedy, and if not, why. Every route to a verdict on actions ends here."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from mcspec_check.findings import Finding, Verdict
from mcspec_check.judge import action_messages as messages
from mcspec_check.judge.action_doubts import Need as Need
from mcspec_check.judge.action_doubts import is_masked
from mcspec_check.judge.action_verdicts import RETURNED, Verdicts, withheld
from mcspec_check.judge.readings import Readings, Source, Watched
from mcspec_check.judge.returned_policy import first_not_greedy
from mcspec_check.judge.schedules import Schedule
from mcspec_check.record.recording import LogFacts, Recording
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.choices import Choices
from mcspec_check.replay.model import Model
from mcspec_check.replay.sequential import RULED_OUT
from mcspec_check.replay.steps import Floats, Ints, Steps
from mcspec_check.replay.watching import choices_from_writes

LEVEL = 5e-7
NAMING_DRAWS = 3000


class ActionJudge:
    """Feed it all the runs of one learner, and ask at any time.

    `declared` is the ε that the user declared, and `own` the author's. Right code fails with probability at most
    `level`, however long it is fed.
    """

    def __init__(
        self, schedule: str | None = None, declared: float | None = None, own: float | None = None, level: float = LEVEL
    ) -> None:
        self._schedule, self._declared, self._own, self._level = schedule, declared, own, level
        self._watched: list[Watched] = []
        self._returned: list[dict[str, Any] | None] = []
        self._taken: frozenset[int] = frozenset()
        self._doubt = ""
        self._lacks_q = False
        self._log: LogFacts | None = None

    def feed(
        self,
        recording: Recording,
        models: Sequence[Model],
        scripted: bool = False,
        *,
        slack: float = 0.0,
        doubt: str = "",
    ) -> None:
        """Add a run. Its actions are wrong only if they are under each of the `models` that give its table.

        In a `scripted` run every action is legal. `slack` is how far rounded rewards may have moved Q. A `doubt` of Q
        withholds a failure that has no name.
        """
        if recording.policy is not None:
            self._returned.append(first_not_greedy(recording))
        self._doubt, self._log = self._doubt or doubt, recording.log
        held, drawn = (_schedule(values, recording) for values in (recording.held_epsilon, recording.drawn_epsilon))
        if self._own is None and not scripted and (held or drawn):
            self._own = recording.epsilon

        tried: list[tuple[float, Watched]] = []
        for run in _runs(recording, models, not scripted, slack):
            run.epsilon, run.names = recording.epsilon, recording.actions
            run.ends = recording.log.ends if recording.log else run.ends
            run.tally.taken_elsewhere = self._taken
            watched = Watched(run, held, drawn)
            tried.append((self._judged([watched]).misfit if len(models) > 1 else 0, watched))
            if tried[-1][0] < RULED_OUT:
                break
        self._lacks_q |= not tried
        if tried:
            self._add(min(tried, key=lambda each: each[0])[1])

    def feed_draws(self, row: Sequence[float], epsilon: float | None, actions: Sequence[int] | Ints) -> None:
        """Add a sampler's batch. The actions must lie in 0..n-1."""
        if len(actions):
            run = ActionRun(None, epsilon, masks=False)
            run.row = list(row)
            run.examine(Choices.of_row(row, actions))
            self._add(Watched(run))

    def _add(self, watched: Watched) -> None:
        self._watched.append(watched)
        if watched.run.tally.masks:  # a probe may show it only states in which some action is illegal
            self._taken |= set(watched.run.tally.taken(watched.run.n).nonzero()[0].tolist())
            for each in self._watched:
                each.run.tally.taken_elsewhere = self._taken
        self.__dict__.pop("_all", None)

    def _judged(self, watched: Sequence[Watched]) -> Verdicts:
        return Verdicts(Readings(watched, self._schedule, self._declared is not None, self._own), log(2 / self._level))

    @cached_property
    def _all(self) -> Verdicts:
        return self._judged(self._watched)

    @property
    def failed(self) -> bool:
        return self._all.failed

    @property
    def fails_on_any_rewards(self) -> bool:
        """Whether it fails in a way that no range of rewards could excuse."""
        return self._all.fails_on_any_rewards

    @property
    def suspects(self) -> list[str]:
        """The faults that explain a failure, as far as the draws can tell."""
        return self._all.suspects

    @property
    def settled(self) -> bool:
        """Whether more draws are unlikely to change the findings. A name is settled by several values of ε."""
        runs = self._all.runs
        is_varied = len({run.epsilon for run in runs}) > 2 and sum(run.draws for run in runs) >= NAMING_DRAWS
        return self.need() is None or (len(self.suspects) == 1 and is_varied)

    def need(self, exhausted: Collection[Need] = ()) -> Need | None:
        """The kind of probe that is most likely to change a finding, other than those that have run out."""
        needs = [] if self._lacks_q and not self._watched else self._all.needs()
        return next((need for need in needs if need not in exhausted), None)

    def findings(self) -> list[Finding]:
        """On the shape of the policy, on its rate, and on the policy returned if there was one."""
        shape, rate = self._all.findings(self._lacks_q)
        if self._doubt and not (shape.faults or rate.faults):
            shape, rate = (
                withheld(each, self._doubt) if each.verdict is Verdict.FAIL else each for each in (shape, rate)
            )
        if self._hangs_on_count(rate):
            rate = withheld(rate, "a log does not show how many actions there are")
            rate = replace(rate, advice="give --actions with the number of actions")
        if not self._returned:
            return [shape, rate]
        if case := next(filter(None, self._returned), None):
            message, faults = "the policy that it returns is not greedy for its table", ("wrong-policy-returned",)
            return [
                shape,
                rate,
                replace(RETURNED, verdict=Verdict.FAIL, message=message, counterexample=case, faults=faults),
            ]
        return [shape, rate, RETURNED]

    def _hangs_on_count(self, rate: Finding) -> bool:
        """Whether a log's verdict on the rate could change, if there were an action that it never took."""
        if not self._log or self._log.counts_actions or not self._watched:
            return False
        run = self._watched[0].run
        if rate.verdict is Verdict.FAIL:
            return bool(run.epsilon and (1 - run.epsilon / (run.n + 1)) ** run.replay.steps * (run.n + 1) > LEVEL / 5)
        return rate.verdict is Verdict.PASS and (run.n == 1 or not self._log.has_table)

    def remarks(self) -> list[str]:
        """What is right about the actions, but worth knowing."""
        reading = self._all.fitting
        return list(messages.remarks(reading, is_masked(reading))) if reading else []

    def unseen(self) -> list[str]:
        """What the runs could not have shown."""
        reading, unseen = self._all.fitting, [doubt.unseen for doubt in self._all.doubts]
        if reading and reading.source is Source.UNREAD and any(run.epsilon is None for run in reading.runs):
            unseen.append("whether that is the ε that was meant, as none was given")
        if reading and self._log and not self._log.counts_actions:
            unseen.append("whether there is an action that it never takes")
        return list(dict.fromkeys(unseen))


def _joined(recording: Recording) -> Steps:
    blocks = list(recording.blocks())
    parts = (np.concatenate([getattr(b, name) for b in blocks]) for name in ("lengths", "state", "action", "reward"))
    return blocks[0] if len(blocks) == 1 else Steps(*parts)


def _schedule(values: Floats | None, recording: Recording) -> Schedule | None:
    if values is None or np.isnan(values).all():
        return None
    steps = _joined(recording)
    return Schedule(values, steps.state, steps.episode)


def _runs(recording: Recording, models: Sequence[Model], masks: bool, slack: float) -> Iterable[ActionRun]:
    """The run's actions beside Q: under each model that says what Q was, or failing those, as Q was seen written."""
    models = [model for model in models if model.watchable]
    for model in models:
        if recording.log and (read := recording.log.first_reading).replay.model == model and not slack:
            read.replay.reserve(*recording.q.shape)
            yield read
            continue
        run = ActionRun(recording.begin(model), None, masks, slack)
        for block in recording.blocks():
            run.feed(block, keep_all=recording.held_epsilon is not None or recording.drawn_epsilon is not None)
        yield run
    if (
        not models
        and recording.writes
        and (found := choices_from_writes(_joined(recording), recording.writes, recording.q))
    ):
        run = ActionRun(None, None, masks)
        run.examine(found)
        yield run
