"""Whether the actions were ε-greedy, and if not, why.

judge = Judge(schedule)
judge.feed(run, model)                         # a call of a learner, with the model that reproduces its table
call = judge.begin(model, epsilon, n_actions)  # or a stream: call.feed(block), and call.replay has the table
judge.feed_draws(row, epsilon, actions)        # or a batch from a bare sampler
judge.findings(), judge.settled                # at any time, and as often as you like
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from math import log
from statistics import fmean

from mcspec_check.diagnose.policies import RATES, Rate
from mcspec_check.diagnose.policies import wrong_probabilities as wrong_probabilities
from mcspec_check.findings import Finding, Verdict
from mcspec_check.judge.breaches import Breach, interval
from mcspec_check.judge.calls import Call, refuted, survives, survivors
from mcspec_check.record.recording import Recording
from mcspec_check.replay.choices import Choices
from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.sequential import averaged
from mcspec_check.replay.steps import Ints

SHAPE, RATE = "actions-favour-the-best", "actions-explore-at-epsilon"
CITES = ("16.53", "16.54")
LEVEL = 5e-7
NEAR = 0.1  # a pass need not rule out a fault that moves ε by less than this share of it
NAMING_DRAWS, EXPLORING_DRAWS = 3000, 500
DRIFT = "the rate of exploring changes over time; if ε is meant to, use --schedule any"


class Judge:
    """Right code fails one of its two laws with probability at most `level`, however long it is fed."""

    def __init__(self, schedule: str | None = None, level: float = LEVEL, **_: object) -> None:
        self.waived = schedule == "any"
        self.action_names: Sequence[str] = ()  # for messages; numbers are shown otherwise
        self._threshold = log(2 / level)
        self._calls: list[Call] = []
        self._unbelieved = False

    def begin(self, model: Model, epsilon: float | None, n_actions: int) -> Call:
        self._unbelieved |= not model.watchable
        self._calls.append(Call(Replay(model, n_actions), epsilon))
        return self._calls[-1]

    def feed(self, run: Recording, models: Sequence[Model], seen: Call | None = None, **_: object) -> None:
        """With no model, the run's actions cannot be judged."""
        if not models or not models[0].watchable:
            self._unbelieved = True
            return
        self._calls.append(seen or Call(run.begin(models[0]), run.epsilon))
        for block in () if seen else run.blocks():
            self._calls[-1].feed(block)

    def need(self) -> "Need | None":
        return None if self.settled else Need["NAME" if self.failed else "DRAWS"]

    def remarks(self) -> list[str]:
        return []

    unseen = remarks

    def feed_draws(self, row: Sequence[float], epsilon: float | None, actions: Sequence[int] | Ints) -> None:
        """The actions must lie in 0..n-1."""
        if len(actions):
            self._calls.append(Call(None, epsilon, row))
            self._calls[-1].examine(Choices.of_row(row, actions))

    @property
    def failed(self) -> bool:
        return bool(self._rate_breach() or self._shape_breach())

    @property
    def suspects(self) -> list[str]:
        """The faults that explain a failure, as far as the draws can tell."""
        return survivors(self._calls, self._rate_known) if self.failed else []

    @property
    def settled(self) -> bool:
        """Whether more probes are unlikely to change the findings.

        A pass is settled once nothing is `standing`. A failure is, once no fault fits, or one alone has fitted
        several values of ε.
        """
        if not self.failed:
            return self._unbelieved or (self._favours() and not any(self._standing()))
        names = self.suspects
        varied = len({call.epsilon for call in self._calls}) > 2 and self._draws() >= NAMING_DRAWS
        return not names or (len(names) == 1 and varied)

    @property
    def standing(self) -> list[str]:
        """What the actions so far could still be hiding, which says what probe to add."""
        return list(dict.fromkeys(self._standing()))

    @property
    def starved(self) -> bool:
        """Whether only a lack of draws keeps the rate from a verdict."""
        return self._rate_known and not self.failed and any(self._rates_standing())

    def findings(self) -> list[Finding]:
        """On the shape of the policy, then on its rate."""
        shape, rate = self._shape_breach(), self._rate_breach()
        faults, why = self._blame() if shape or rate else ((), "")

        def failure(law: str, breach: Breach) -> Finding:
            message, case = breach.describe(self.action_names)
            return Finding(law, Verdict.FAIL, CITES, f"{message}\n{why}".strip(), case, faults)

        on_rate = failure(RATE, rate) if rate else self._on_rate()
        if shape:
            return [failure(SHAPE, shape), on_rate]
        doubt = "" if on_rate.verdict is Verdict.PASS and not self.waived else self._unjudged() or self._unshapely()
        return [Finding(SHAPE, Verdict.INCONCLUSIVE if doubt else Verdict.PASS, CITES, doubt), on_rate]

    @property
    def _rate_known(self) -> bool:
        return not self.waived and bool(self._calls) and all(call.epsilon is not None for call in self._calls)

    def _draws(self) -> int:
        return sum(call.tally.totals().draws for call in self._calls)

    def _strongest(self, found: list[Breach]) -> Breach | None:
        failed = averaged(breach.evidence.log for breach in found) >= self._threshold
        return max(found, key=lambda breach: breach.evidence.log) if failed else None

    def _shape_breach(self) -> Breach | None:
        return self._strongest([Breach(call, call.tally.shape(call.n), None) for call in self._calls])

    def _rate_breach(self) -> Breach | None:
        known = [(call, call.epsilon) for call in self._calls if call.epsilon is not None and not self.waived]
        return self._strongest([Breach(c, c.tally.whole(epsilon / c.n, c.n), epsilon) for c, epsilon in known])

    def _rules_out(self, rate: Rate, context: str = "all", kind: int = 0) -> bool:
        return refuted(c.tally.against(rate(c.epsilon or 0, c.n) / c.n, context, kind) for c in self._calls)

    def _favours(self) -> bool:
        """Whether it is seen to prefer the best action at all."""
        return self._rules_out(RATES["ignores-q"])

    def _drifts(self) -> bool:
        return refuted(call.tally.drift() for call in self._calls)

    def _rates_standing(self) -> Iterator[str]:
        asked = {(call.epsilon or 0, call.n) for call in self._calls if call.n > 1}
        for fault, rate in RATES.items():
            if fault == "probabilities-not-normalised":
                continue  # NumPy refuses to draw from those, so a pass need not rule out their rescaled form
            if any(abs(rate(epsilon, n) - epsilon) > NEAR * epsilon for epsilon, n in asked):
                yield from [] if self._rules_out(rate) else [fault]

    def _standing(self) -> Iterator[str]:
        # Where each of these shows, it misses the best action at least as often as uniform choice does.
        shows_in = {"max-starts-at-zero": "sign", "zero-sum-row-unseen": "sum", "stale-policy": "stale"}
        tests = [(fault, RATES["ignores-q"], context, 1) for fault, context in shows_in.items()]
        if self._rate_known:
            tests += [
                ("epsilon-applied-twice", RATES["epsilon-applied-twice"], "start", 1),
                ("ε off by 10%", lambda epsilon, n: epsilon * (1 - NEAR), "all", 0),
                ("ε off by 10%", lambda epsilon, n: epsilon * (1 + NEAR), "all", 0),
            ]
        has_history = not all(call.sampler for call in self._calls)
        for name, rate, context, kind in reversed(tests):
            if (has_history or context not in ("stale", "start")) and not self._rules_out(rate, context, kind):
                yield name
        if self._rate_known:
            yield from self._rates_standing()
        elif sum(call.tally.totals().hits for call in self._calls) < EXPLORING_DRAWS:
            yield "never-explores-last"

    def _blame(self) -> tuple[tuple[str, ...], str]:
        if len(names := self.suspects) == 1:
            return tuple(names), ""
        if names:
            return (), f"too little data to name the mistake, as these fit: {', '.join(names)}"
        if not self._shape_breach() and self._drifts():
            return (), DRIFT
        if self._is_deaf():
            return (), "the ε that it is given has no effect"
        return (), "no known mistake explains these actions"

    def _is_deaf(self) -> bool:
        """Whether one rate fits all the calls, though they were given ε of all sizes."""
        telling = [call for call in self._calls if call.tally.totals().draws >= 100]
        asked = [call.epsilon or 0 for call in telling]
        if not self._rate_known or max(asked, default=0) - min(asked, default=0) < 0.5:
            return False
        seen = fmean([call.rate_seen for call in telling], [call.tally.totals().draws for call in telling])
        return survives(self._calls, Call.against_rate, lambda epsilon, n: seen)

    def _unjudged(self) -> str:
        if self._draws() or (self._calls and all(call.n == 1 for call in self._calls)):
            return ""
        if self._unbelieved:
            return "the actions are judged against Q, and the Q behind them is unknown until the table is right"
        return "no step was taken in a state where one action was already known to be worse than another"

    def _unshapely(self) -> str:
        """Why actions that break no rule are still not known to be ε-greedy."""
        if not self._draws():
            return ""
        if not self._favours():
            return "the actions cannot be told from uniform ones: it may ignore Q, or ε may be near 1"
        if not self._rate_known and not any(call.rate_seen for call in self._calls):
            return "it was never seen to explore"
        if any(call.neglects() for call in self._calls):
            return "it explores, but was never seen to explore one of the actions"
        return ""

    def _on_rate(self) -> Finding:
        passed, unsure = Finding(RATE, Verdict.PASS, CITES), Finding(RATE, Verdict.INCONCLUSIVE, CITES)
        if self.waived:
            return replace(passed, message="the rate of exploring was not judged, because of --schedule any")
        if doubt := self._unjudged():
            return replace(unsure, message=doubt)
        if not self._draws():
            return replace(passed, message="there is only one action")
        if not self._rate_known and self._drifts():
            return replace(unsure, message=DRIFT)
        if not self._rate_known:
            seen = f"it explores as if ε were {interval(self._calls, None)}"
            return replace(unsure, message=f"{seen}; give --epsilon to say what it should be")
        draws: Counter[float] = Counter()
        for call in self._calls:
            draws[call.epsilon or 0] += call.tally.totals().draws
        values = sorted(epsilon for epsilon, _ in (+draws).most_common(3))
        seen = "; ".join(f"ε = {epsilon:g} acts as {interval(self._calls, epsilon)}" for epsilon in values)
        if standing := list(self._rates_standing()):
            return replace(unsure, message=f"too few steps to rule out {', '.join(standing)}\n{seen}")
        return replace(passed, message=seen)


Need = Enum("Need", "NAME DRAWS OTHER_EPSILON CHANGING_BEST NEGATIVE_ROWS ZERO_SUM_ROWS REVISITS")
ActionJudge, ActionRun = Judge, Call


def judge_sampler(
    batches: Iterable[tuple[Sequence[float], float, Sequence[int] | Ints]], level: float = LEVEL
) -> list[Finding]:
    """Both laws, on batches of (row of Q, ε, the actions drawn). Evidence is multiplied only within a batch."""
    judge = Judge(level=level)
    for row, epsilon, actions in batches:
        judge.feed_draws(row, epsilon, actions)
    return judge.findings()
