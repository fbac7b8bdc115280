"""One call of a learner or one batch of a sampler, and the evidence that it holds against each policy."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from math import log

import numpy as np

from mcspec_check.diagnose.policies import BUT_LAST, POLICIES, RATES, RIGHT, Policy, Rate
from mcspec_check.replay.choices import Choices
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.sequential import Tally, mean, stake
from mcspec_check.replay.steps import BLOCK, Steps
from mcspec_check.replay.watching import Watcher

# Ruling a fault out accuses no one, so it takes less evidence than a failure. Intervals are at this level too.
RULED_OUT = log(1e3)
# Doubting a fault's own policy only withholds a name, which is better than giving a wrong one.
NAMING_LEVEL = 0.02
# Every step counts towards the overall rate, step 0, time and evenness. The other bets, and the naming of a fault,
# look at the start of a long run and at a regular sample of the rest. A cell is one action at one step.
THOROUGH_CELLS, KEPT_CELLS, BLOCK_CELLS = 500_000, 1_000_000, 1_000_000
SAMPLE_EVERY = 64


class Call:
    """Feed it blocks of whole episodes. Its public attributes may be set at any time, as a log reveals them."""

    def __init__(self, replay: Replay | None, epsilon: float | None, row: Sequence[float] = ()) -> None:
        self.epsilon = epsilon
        self.slack = 0.0  # how far rounded rewards may have moved Q
        self.first, self.last = 0, -1  # our numbers for the learner's first and last actions
        self.tally = Tally()
        self._replay, self._row = replay, row
        self._watcher: Watcher | None = None
        self._blocks = 0
        self._kept: list[Choices] = []
        self._tallies: dict[tuple[Policy, int, int], Tally] = {}

    @property
    def replay(self) -> Replay:
        assert self._replay is not None, "a sampler has no table"
        return self._replay

    @property
    def sampler(self) -> bool:
        return self._replay is None

    @property
    def n(self) -> int:
        """The number of actions. Where some are never taken, say so with `replay.reserve`."""
        return max(self._replay.n_actions if self._replay else len(self._row), 1)

    @property
    def inputs(self) -> dict[str, object]:
        return {"q_values": list(map(float, self._row))} if self.sampler else {"actions": self.n}

    @property
    def rate_seen(self) -> float:
        return self.n * self.tally.totals().rate

    def feed(self, steps: Steps) -> None:
        if not self.replay.model.watchable:
            self.replay.feed(steps)
            return
        n = max(self.n, int(steps.action.max(initial=0)) + 1)
        self._watcher = watcher = self._watcher or Watcher(self.replay)
        watcher.slack, size = self.slack, min(BLOCK, BLOCK_CELLS // n + 1)
        for block in steps.split(size):
            thorough = self.replay.steps * n < THOROUGH_CELLS or self._blocks % SAMPLE_EVERY == 0
            self._blocks += 1
            (found,) = self.replay.sample(block)
            if thorough:
                self.examine(watcher.watch(found))
                continue
            totals, left = watcher.skim(found)
            if totals:
                self.tally.add_totals(totals)
            if left is None or len(left):
                seen = watcher.watch(found, left)
                self.tally.add(seen, seen.worse, thorough=False)

    def examine(self, seen: Choices) -> None:
        """Place every bet, and keep the block for the naming of a fault."""
        self.tally.add(seen, seen.worse)
        self.tally.add_untried(seen, seen.worse, seen.untried)
        if sum(kept.low.size for kept in self._kept) < KEPT_CELLS:
            self._kept.append(seen)
            self._tallies.clear()

    def neglects(self) -> bool:
        """Whether some action has never been explored, though at the rate seen it should have been, many times."""
        return bool(((self.tally.offered * self.tally.totals().rate > 30) & (self.tally.explored == 0)).any())

    def under(self, policy: Policy) -> Tally:
        key = policy, self.first, self.last
        if key not in self._tallies:
            tally = self._tallies[key] = Tally()
            for seen in self._kept:
                if len(seen.worse) > max(self.first, self.last):
                    worse, untried = policy.worse(seen, self.first, self.last), seen.untried.copy()
                    untried[self.last] &= policy is not BUT_LAST
                    tally.add(seen, worse)
                    tally.add_untried(seen, worse, untried)
        return self._tallies[key]

    def against_policy(self, policy: Policy, rate_known: bool) -> float:
        if self.sampler and policy.fault == "stale-policy":
            return np.inf
        if policy is BUT_LAST and self.tally.explored[self.last % self.n :][:1].any():
            return np.inf
        slots = max(self.n - (policy is BUT_LAST), 1)
        own = _test(self.under(policy), slots, self.epsilon if rate_known else None)
        if not policy.uniform_in:
            return own
        # Rounding decides whether a row sums to 0, so there halfway to uniform is enough.
        least = ((1 + (self.epsilon or 0)) / 2 if policy.uniform_in == "sum" else 1) / self.n
        too_greedy = self.tally.totals(policy.uniform_in, 1).rate < least
        greedy = self.tally.against(least, policy.uniform_in, 1) if too_greedy else 0
        return mean([own, self.tally.shape(self.n).log, greedy])

    def shows(self, policy: Policy) -> float:
        """The evidence that, on the steps where the fault would miss the best action, the subject does so too."""
        departures = Tally()
        for seen in self._kept:
            if len(seen.worse) > max(self.first, self.last):
                worse = policy.worse(seen, self.first, self.last)
                departs = ~worse.any(axis=0) if policy.uniform_in else (worse | seen.worse).all(axis=0)
                departures.add(seen, seen.worse & departs, thorough=False)
        usual = max(self.under(policy).totals().rate, (self.epsilon or 0) / self.n)
        return departures.against(usual) if departures.totals().rate > (usual + 1 / self.n) / 2 else -np.inf

    def against_rate(self, rate: Rate) -> float:
        return _test(self.tally, self.n, rate(self.epsilon or 0, self.n))

    def against_twice_at_start(self) -> float:
        later, first = (self.epsilon or 0) / self.n, RATES["epsilon-applied-twice"](self.epsilon or 0, self.n) / self.n
        rates = self.tally.against(later, "start", 0), self.tally.against(first, "start", 1)
        return mean([*rates, sum(rates), self.tally.floor(later).log, self.tally.shape(self.n).log])


def _test(tally: Tally, n: int, epsilon: float | None) -> float:
    return tally.shape(n).log if epsilon is None else mean([tally.evenness().log, tally.whole(epsilon / n, n).log])


def refuted(logs: Iterable[float]) -> bool:
    """Whether the average over calls rules something out. It stops at the first call that settles that."""
    weighted = (evidence + stake(i) for i, evidence in enumerate(logs))
    return any(total >= RULED_OUT for total in accumulate(weighted, np.logaddexp))


def survives(calls: Sequence[Call], test: Callable[..., float], *arguments: object) -> bool:
    totals = accumulate((test(call, *arguments) for call in calls), np.logaddexp)
    return all(total < log(len(calls) / NAMING_LEVEL) for total in totals)


def survivors(calls: Sequence[Call], rate_known: bool) -> list[str]:
    """The faults whose own policy passes the test that the right one failed."""
    names = [fault for fault, rate in RATES.items() if rate_known and survives(calls, Call.against_rate, rate)]
    if rate_known and survives(calls, Call.against_twice_at_start):
        names.append("epsilon-applied-twice")
    # Policies are tried on a sample of a long run, and fitting it shows nothing if the right one does too.
    if not survives(calls, Call.against_policy, RIGHT, rate_known):
        fitting = [policy for policy in POLICIES if survives(calls, Call.against_policy, policy, rate_known)]
        # A policy may fit for want of steps on which it shows. It can then leave a name in doubt, but not earn one.
        if names or any(policy is BUT_LAST or refuted(call.shows(policy) for call in calls) for policy in fitting):
            names += [policy.fault for policy in fitting]
    return list(dict.fromkeys(names))
