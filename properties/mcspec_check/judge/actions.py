"""Whether a learner's actions were ε-greedy, and if not, why. Every route to a verdict on actions ends here."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from mcspec_check.diagnose.action_faults import suspects
from mcspec_check.findings import Finding, Part, Verdict
from mcspec_check.judge import action_messages as messages
from mcspec_check.judge.action_doubts import Doubt, doubts, favours_the_best, is_masked, suspicion
from mcspec_check.judge.action_doubts import Need as Need
from mcspec_check.judge.readings import FALL_SEEN, Reading, Readings, Source, Watched
from mcspec_check.judge.returned_policy import first_not_greedy
from mcspec_check.judge.schedules import Schedule
from mcspec_check.record.recording import LogFacts, Recording
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.choices import Choices
from mcspec_check.replay.model import Model
from mcspec_check.replay.sequential import RULED_OUT, over_runs
from mcspec_check.replay.steps import Floats, Ints, Steps
from mcspec_check.replay.watching import choices_from_writes

SHAPE = Finding("actions-favour-the-best", Verdict.PASS, ("16.53", "16.54"), part=Part.POLICY)
RATE = replace(SHAPE, law="actions-explore-at-epsilon")
RETURNED = replace(SHAPE, law="returns-its-greedy-policy", cites=("16.53", "fig-16.10"))
LEVEL = 5e-7
NAMING_DRAWS = 3000
CONFIRMING_HITS = 30  # exploring steps, before the actions are taken to confirm the draws that we saw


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
        self.__dict__.pop("_all", None)

    def _judged(self, watched: Sequence[Watched]) -> "_Judged":
        return _Judged(Readings(watched, self._schedule, self._declared is not None, self._own), log(2 / self._level))

    @cached_property
    def _all(self) -> "_Judged":
        return self._judged(self._watched)

    @property
    def failed(self) -> bool:
        return self._all.failed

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
                _withheld(each, self._doubt) if each.verdict is Verdict.FAIL else each for each in (shape, rate)
            )
        if self._hangs_on_count(rate):
            rate = _withheld(rate, "a log does not show how many actions there are")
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


class _Judged:
    """The verdicts on a set of runs. A law fails when the evidence against it reaches `threshold`."""

    def __init__(self, readings: Readings, threshold: float) -> None:
        self.readings, self.runs, self.threshold = readings, readings.runs, threshold
        self.draws = sum(run.draws for run in self.runs)

    @cached_property
    def against_shape(self) -> float:
        return over_runs(run.against_shape().log for run in self.runs)

    @cached_property
    def closest(self) -> Reading | None:
        """The first reading that fits well, or else the first that is not refuted. None if all are refuted."""
        unrefuted = []
        for reading in self.readings.accepted() if self.runs else ():
            if reading.passable and not reading.refuted():
                return reading
            unrefuted += [] if reading.refuted(self.threshold) else [reading]
        return min(unrefuted, key=lambda reading: not reading.passable, default=None)

    @cached_property
    def wrongly_drawn(self) -> Reading | None:
        """The reading of the draws, if the actions confirm it and it is no right schedule."""
        if not self.runs or (self.closest and self.closest.source is Source.DRAWN):
            return None
        drawn = self.readings.wrongly_drawn
        if not drawn or not drawn.wrong or not self.closest:
            return drawn
        # Beside a variable that is right, a stray value may be another draw's, as for a tie.
        use, hits = drawn.wrong, sum(run.hits for run in self.runs)
        is_stray = self.closest.source is Source.HELD and not use.is_held and use.schedule.agreement(use.held) > 0.25
        return drawn if hits >= CONFIRMING_HITS and not is_stray else None

    @property
    def rate_fails(self) -> bool:
        return bool(self.runs) and (not self.closest or bool(self.wrongly_drawn))

    @property
    def failed(self) -> bool:
        return self.against_shape >= self.threshold or self.rate_fails

    @property
    def misfit(self) -> float:
        """For choosing among the models of a table. Of two that fail, one that names the fault is the likelier."""
        if self.failed:
            return 2 * self.threshold - (len(self.suspects) == 1)
        return max(self.against_shape, self.closest.evidence if self.closest else 0)

    @property
    def fitting(self) -> Reading | None:
        return None if self.failed or not self.draws else self.closest

    @cached_property
    def suspects(self) -> list[str]:
        return suspects(self.readings) if self.failed else []

    @cached_property
    def doubts(self) -> list[Doubt]:
        if not self.fitting:
            return []
        unconfirmed = self.fitting.source is not Source.DRAWN and self.readings.wrongly_drawn
        doubt = Doubt("whether it explores with the ε that it was given", Need.DRAWS, blocks=True)
        return [doubt] * bool(unconfirmed) + list(doubts(self.fitting))

    def needs(self) -> list[Need]:
        if self.failed:
            is_alone = self.wrongly_drawn and len({run.epsilon for run in self.runs}) == 1  # it may be a floor
            return (
                [Need.OTHER_EPSILON] * bool(is_alone)
                + [Need.NAME] * bool(self.suspects)
                + [Need.DRAWS] * (len(self.suspects) > 1)
            )
        if not self.fitting:
            return [] if self.runs and all(run.n == 1 for run in self.runs) else [Need.DRAWS]
        odd = suspicion(self.fitting)
        return ([odd[1]] if odd else []) + [doubt.need for doubt in self.doubts]

    def findings(self, lacks_q: bool) -> tuple[Finding, Finding]:
        if self.failed:
            return self._failures()
        if self.runs and all(run.n == 1 for run in self.runs):
            return SHAPE, replace(RATE, message="there is only one action")
        if not (reading := self.fitting):
            why = "no step was taken in a state where one action was already known to be worse than another"
            if lacks_q:
                why = "the actions are judged against Q, and the Q behind them is unknown until the table is right"
            return _withheld(SHAPE, why), _withheld(RATE, why)
        shape = SHAPE
        if odd := suspicion(reading):
            shape = _withheld(SHAPE, f"{odd[0]}, which is too few steps to judge by")
        elif not favours_the_best(reading):
            shape = _withheld(
                SHAPE, "the actions cannot be told from uniform ones: it may ignore Q, or ε may be near 1"
            )
        return shape, self._on_rate(reading)

    def _on_rate(self, reading: Reading) -> Finding:
        falls = reading.source is Source.UNREAD and self.readings.fall >= FALL_SEEN
        rate = replace(RATE, message=messages.how_it_ran(reading, falls))
        if blocking := [doubt.unseen for doubt in self.doubts if doubt.blocks]:
            return _withheld(rate, f"there were too few steps to show {', or '.join(blocking)}")
        longest = max(self.runs, key=lambda run: run.draws)
        is_bare = longest.epsilon is None and all(use.schedule.is_constant for use in reading.uses)
        if is_bare and not falls and messages.interval(longest, reading.random_start)[0] > 0.5:
            rate = _withheld(rate, "it explores more often than not, as a swapped draw would, and no ε was given")
            return replace(rate, advice="give --epsilon with the ε that is meant")
        return rate

    def _failures(self) -> tuple[Finding, Finding]:
        why = "" if self.wrongly_drawn else "no known mistake explains these actions"
        if self.suspects:
            why = f"too little data to name the mistake, as these fit: {', '.join(self.suspects)}" * (
                len(self.suspects) > 1
            )

        def failure(law: Finding, message: str, case: dict[str, Any]) -> Finding:
            faults = tuple(self.suspects) if len(self.suspects) == 1 else ()
            return replace(
                law, verdict=Verdict.FAIL, message=f"{message}\n{why}".strip(), counterexample=case, faults=faults
            )

        shape, rate = SHAPE, _withheld(RATE, "the rate of exploring means little until the actions are ε-greedy")
        if self.against_shape >= self.threshold:
            run = max(self.runs, key=lambda run: run.against_shape().log)
            shape = failure(SHAPE, *messages.refutation(run, run.against_shape(), of_rate=False))
        if self.wrongly_drawn and self.wrongly_drawn.wrong:
            rate = failure(
                RATE, *messages.wrong_schedule(self.wrongly_drawn.wrong, self.readings.schedule == "constant")
            )
        elif self.rate_fails:
            plain = (each for each in self.readings.accepted() if each.passable)
            run, held_to = max(
                min(plain, key=lambda each: each.evidence).pairs, key=lambda p: p[0].against_rate(p[1]).log
            )
            rate = failure(RATE, *messages.refutation(run, run.against_rate(held_to), of_rate=True))
        return shape, rate


def _withheld(finding: Finding, why: str) -> Finding:
    return replace(finding, verdict=Verdict.INCONCLUSIVE, message=f"{why}\n{finding.message}".strip(), faults=())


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
