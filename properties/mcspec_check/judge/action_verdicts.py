"""From the evidence of a learner's runs to the findings on its actions."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from mcspec_check.diagnose.action_faults import suspects
from mcspec_check.findings import Finding, Part, Verdict
from mcspec_check.judge import action_messages as messages
from mcspec_check.judge.action_doubts import Doubt, Need, doubts, favours_the_best, suspicion
from mcspec_check.judge.readings import FALL_SEEN, Reading, Readings, Source
from mcspec_check.judge.schedules import Use
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.evidence import Bet, Evidence, Rate
from mcspec_check.replay.sequential import over_runs
from mcspec_check.replay.tally import OFFERED

SHAPE = Finding("actions-favour-the-best", Verdict.PASS, ("16.53", "16.54"), part=Part.POLICY)
RATE = replace(SHAPE, law="actions-explore-at-epsilon")
RETURNED = replace(SHAPE, law="returns-its-greedy-policy", cites=("16.53", "fig-16.10"))
NO_DRAWS = "no step was taken in a state where one action was already known to be worse than another"
NO_Q = "the actions are judged against Q, and the Q behind them is unknown until the table is right"
STRAY_SHARE = 0.25  # of the draws that use the variable, for the others to be taken for strays
CONFIRMING_HITS = 30  # exploring steps, before the actions are taken to confirm the draws that we saw


class Verdicts:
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
    def doubtful_draws(self) -> Use | None:
        """A run whose draws follow no right schedule, if the actions agree with those draws."""
        if not self.runs or (self.closest and self.closest.source is Source.DRAWN):
            return None
        use = self.readings.wrongly_drawn.wrong if self.readings.wrongly_drawn else None
        # Beside a variable that is right, a stray value may be another draw's, as for a tie.
        held_fits = self.closest and self.closest.source is Source.HELD
        return None if use and held_fits and use.schedule.agreement(use.held) > STRAY_SHARE else use

    @property
    def wrong_draws(self) -> Use | None:
        """The same, once there are enough actions to confirm it."""
        is_confirmed = not self.closest or sum(run.hits for run in self.runs) >= CONFIRMING_HITS
        return self.doubtful_draws if is_confirmed else None

    @property
    def rate_fails(self) -> bool:
        return bool(self.runs) and (not self.closest or bool(self.wrong_draws))

    @property
    def failed(self) -> bool:
        return self.against_shape >= self.threshold or self.rate_fails

    @property
    def fails_on_any_rewards(self) -> bool:
        """Taking the wrong action for the best adds misses, so it cannot explain wrong draws or too few misses."""
        if self.wrong_draws or not self.rate_fails:
            return bool(self.wrong_draws)
        _, found = self._rate_refuted
        return found.bet is Bet.RATE and found.index == 0 and found.hits < found.due

    @cached_property
    def _rate_refuted(self) -> tuple[ActionRun, Evidence]:
        """The strongest evidence against the reading that came nearest."""
        nearest = min((each for each in self.readings.accepted() if each.passable), key=lambda each: each.evidence)
        return max(((run, run.against_rate(rate)) for run, rate in nearest.pairs), key=lambda each: each[1].log)

    @property
    def misfit(self) -> float:
        """For choosing among the models of a table. Of two that fail, one that names the fault is the likelier."""
        if self.failed:
            return 2 * self.threshold - (len(self.suspects) == 1)
        return max(self.against_shape, self.closest.evidence if self.closest else 0)

    @property
    def fitting(self) -> Reading | None:
        """The reading that a pass would rest on."""
        return None if self.failed or not self.draws else self.closest

    @cached_property
    def suspects(self) -> list[str]:
        return suspects(self.readings) if self.failed else []

    @cached_property
    def doubts(self) -> list[Doubt]:
        if not self.fitting:
            return []
        doubt = Doubt("whether it explores with the ε that it was given", Need.DRAWS, blocks=True)
        return [doubt] * bool(self.doubtful_draws) + list(doubts(self.fitting))

    def needs(self) -> list[Need]:
        """The kinds of probe that could change a finding, the likeliest first."""
        if self.failed:
            may_be_floor = self.wrong_draws and len({run.epsilon for run in self.runs}) == 1
            wanted = {Need.OTHER_EPSILON: may_be_floor, Need.NAME: self.suspects, Need.DRAWS: self.suspects[1:]}
            return [need for need, reason in wanted.items() if reason]
        if not self.fitting:
            return [] if self.runs and all(run.n == 1 for run in self.runs) else [Need.DRAWS]
        odd = suspicion(self.fitting)
        return ([odd[1]] if odd else []) + [doubt.need for doubt in self.doubts]

    def findings(self, lacks_q: bool) -> tuple[Finding, Finding]:
        """On the shape of the policy and on its rate. `lacks_q` says that some run could not be judged."""
        if self.failed:
            return self._failures()
        if self.runs and all(run.n == 1 for run in self.runs):
            return SHAPE, replace(RATE, message="there is only one action")
        if not (reading := self.fitting):
            why = NO_Q if lacks_q else NO_DRAWS
            return withheld(SHAPE, why), withheld(RATE, why)
        shape, is_to_be_uniform = SHAPE, self.readings.declared and all(run.epsilon == 1 for run in self.runs)
        if odd := suspicion(reading):
            shape = withheld(SHAPE, f"{odd[0]}, which is too few steps to judge by")
        elif not favours_the_best(reading) and not is_to_be_uniform:
            shape = withheld(SHAPE, "the actions cannot be told from uniform ones: it may ignore Q, or ε may be near 1")
        return shape, self._on_rate(reading)

    def _on_rate(self, reading: Reading) -> Finding:
        falls = reading.source is Source.UNREAD and self.readings.fall >= FALL_SEEN
        rate = replace(RATE, message=messages.how_it_ran(reading, falls))
        if blocking := [doubt.unseen for doubt in self.doubts if doubt.blocks]:
            return withheld(rate, f"there were too few steps to show {', or '.join(blocking)}")
        longest = max(self.runs, key=lambda run: run.draws)
        is_bare = longest.epsilon is None and all(use.schedule.is_constant for use in reading.uses)
        if is_bare and not falls and messages.interval(longest, reading.random_start)[0] > 0.5:
            rate = withheld(rate, "it explores more often than not, as a swapped draw would, and no ε was given")
            return replace(rate, advice="give --epsilon with the ε that is meant")
        return rate

    def _failures(self) -> tuple[Finding, Finding]:
        shape = SHAPE if self.draws else withheld(SHAPE, NO_DRAWS)
        if self.against_shape >= self.threshold:
            run = max(self.runs, key=lambda run: run.against_shape().log)
            shape = self._failure(SHAPE, *messages.refutation(run, run.against_shape(), of_rate=False))
        if self.wrong_draws:
            is_constant = self.readings.schedule == "constant"
            return shape, self._failure(RATE, *messages.wrong_schedule(self.wrong_draws, is_constant))
        if not self.rate_fails:
            return shape, withheld(RATE, "the rate of exploring means little until the actions are ε-greedy")
        return shape, self._failure(RATE, *messages.refutation(*self._rate_refuted, of_rate=True))

    def _failure(self, law: Finding, message: str, case: dict[str, Any]) -> Finding:
        failure = replace(law, verdict=Verdict.FAIL, message=message, counterexample=case)
        if len(self.suspects) == 1:
            return replace(failure, faults=(self.suspects[0],))
        if self.suspects:
            message += f"\ntoo little data to name the mistake, as these fit: {', '.join(self.suspects)}"
        elif self._ignores_epsilon():
            message += "\nthe ε that it is given has no effect"
        elif not self.wrong_draws:
            message += "\nno known mistake explains these actions"
        return replace(failure, message=message)

    def _ignores_epsilon(self) -> bool:
        """Whether one rate fits all the runs, though they were asked for ε of all sizes."""
        asked = [run.epsilon or 0 for run in self.runs if run.draws >= 100]
        if max(asked, default=0) - min(asked, default=0) < 0.5:
            return False
        if_uniform = sum(run.tally.counts[OFFERED, :, 0].sum() / run.n for run in self.runs)
        seen = sum(run.hits for run in self.runs) / if_uniform
        return not Reading(Source.UNREAD, self.runs, [Rate(seen, seen)] * len(self.runs)).refuted()


def withheld(finding: Finding, why: str) -> Finding:
    """The finding, made inconclusive for this reason."""
    return replace(finding, verdict=Verdict.INCONCLUSIVE, message=f"{why}\n{finding.message}".strip(), faults=())
