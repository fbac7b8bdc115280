"""Naming the mistake behind wrong actions: the faults whose own policy passes the test that the right one failed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from math import log

import numpy as np

from mcspec_check.diagnose.policies import BUT_LAST, MODELS, RATES, RIGHT, Policy
from mcspec_check.judge.readings import USUAL_FLOOR, Reading, Readings, Source
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.contexts import ROWS, rows_of
from mcspec_check.replay.evidence import Bet, Rate, against_rate, against_shape, trend
from mcspec_check.replay.sequential import either_way, log_mean, ruled_out, too_often, too_seldom
from mcspec_check.replay.steps import Bools, Floats
from mcspec_check.replay.tally import FIRST, HITS, LATER, OFFERED, Tally

# Doubting a fault's own policy only withholds a name, which is better than giving a wrong one.
NAMING_LEVEL = 0.02
FEW = 20  # steps, below which a share of them says little
GREEDY, EXPLORED = 1, 2  # the kinds of "return" and of "before"


def suspects(readings: Readings) -> list[str]:
    """The faults that explain a failure, as far as the draws can tell."""
    meant = [each for each in readings.accepted() if each.passable and each.is_tied]
    names = list(dict.fromkeys(name for reading in meant for name in _fitting(reading)))
    drawn = readings.wrongly_drawn
    if not drawn or not drawn.wrong:
        if names or readings.draws_are_believed or readings.schedule == "constant":
            return names
        # A wrong policy can hide the fall of its ε.
        rates = [Rate(0, 1 if run.epsilon is None else max(run.epsilon, USUAL_FLOOR)) for run in readings.runs]
        return _rising(readings.runs) or list(dict.fromkeys(_fitting(Reading(Source.UNREAD, readings.runs, rates))))
    # It is ε-greedy, at the chance that we saw it draw with.
    use = drawn.wrong
    if use.schedule.rises:
        was_to_fall = not use.held.rises if use.held else use.asked is not None
        alike = [name for name in names if name in ("epsilon-swapped", "ignores-q")]  # both are near uniform
        return alike if was_to_fall and alike else ["epsilon-rises"]
    drawable = RATES.keys() - {"ignores-q"}  # a helper that is handed ε = 1 does look at Q
    return [name for name in names if name in drawable and not use.is_tied and _is_drawn(name, drawn, meant)]


def _survives(reading: Reading, test: Callable[[ActionRun, Rate], float]) -> bool:
    totals = accumulate((test(run, rate) for run, rate in reading.pairs), np.logaddexp)
    return all(total < log(len(reading.runs) / NAMING_LEVEL) for total in totals)


def _fitting(reading: Reading) -> list[str]:
    names = []
    if reading.source is not Source.UNREAD:
        names += [name for name in RATES if _survives(reading, partial(_against_rate_fault, name))]
        names += ["epsilon-applied-twice"] * (not reading.random_start and _survives(reading, _against_twice_at_start))
    names += ["coin-per-episode"] * _tosses_once(reading)
    # Policies are tried on a sample of a long run, and fitting it shows nothing if the right one does too.
    if _survives(reading, partial(_against_policy, RIGHT)):
        return names
    policies = [(name, policy) for name, fault in MODELS.items() for policy in fault.policies]
    fitting = [(name, policy) for name, policy in policies if _survives(reading, partial(_against_policy, policy))]
    # A policy may fit for want of steps on which it shows. It can then leave a name in doubt, but not earn one.
    if names or any(p is BUT_LAST or ruled_out(_shows(p, *pair) for pair in reading.pairs) for _, p in fitting):
        names += [name for name, _ in fitting]
    return names


def faulty_rate(name: str, run: ActionRun, rate: Rate) -> Rate:
    """The rate at which one of RATES explores, where `rate` was meant."""
    return rate.through(lambda epsilon: RATES[name](epsilon, run.n))


def _against_rate_fault(name: str, run: ActionRun, rate: Rate) -> float:
    return _against(run, run.tally, faulty_rate(name, run, rate))


def _against(run: ActionRun, tally: Tally, rate: Rate) -> float:
    """Both tests at once. A fault's ε may be above 1."""
    most = max(float(np.max(rate.high)), 1.0)
    shape = run.remember((tally, most), lambda: against_shape(tally, run.n, most))
    return log_mean([shape.log, run.remember((tally, rate.key), lambda: against_rate(tally, run.n, rate)).log])


def _against_twice_at_start(run: ActionRun, rate: Rate) -> float:
    later = run.expected(rate)[:, LATER, 0]
    twice = faulty_rate("epsilon-applied-twice", run, rate)
    first = run.expected(twice)[:, FIRST, 0]
    rates = either_way(*np.column_stack([later, first])).tolist()
    return log_mean([*rates, sum(rates), _against(run, run.tally, replace(rate, high=twice.high))])


def _marks(policy: Policy, run: ActionRun) -> Iterator[tuple[int, Bools]]:
    """For each kept block that has all the actions, its number and the actions that this policy only explores."""
    for number, (seen, _) in enumerate(run.kept):
        if len(seen.worse) > max(run.ends):
            yield number, policy.worse(seen, *run.ends)


def _tally(policy: Policy, run: ActionRun) -> Tally:
    tally = Tally(run.tally.masks)
    tally.taken_elsewhere = run.tally.taken_elsewhere
    for number, worse in _marks(policy, run):
        seen, offset = run.kept[number]
        untried = seen.untried.copy()
        untried[run.ends[1]] &= policy is not BUT_LAST
        tally.add(seen, worse, run.remember(("rows", number), partial(rows_of, seen, True)), offset)
        tally.add_untried(seen, worse, untried)
    return tally


def _against_policy(policy: Policy, run: ActionRun, rate: Rate) -> float:
    if run.row and policy in MODELS["stale-policy"].policies:
        return np.inf
    if policy is BUT_LAST:
        if run.tally.by_action("explored", run.n)[run.ends[1]]:
            return np.inf
        rate = faulty_rate("explores-non-greedy-only", run, rate)  # n-1 actions share ε
    own = _against(run, run.remember(policy, partial(_tally, policy, run)), rate)
    if not policy.uniform_in:
        return own
    # Rounding decides whether a row sums to 0, so there halfway to uniform is enough.
    least = (1 + float(np.min(rate.low))) / 2 if policy.uniform_in == "sum" else 1
    draws, hits, offered, _ = run.tally.counts.sum(axis=1)[:, ROWS[policy.uniform_in]][:, 1:].sum(axis=1)
    return log_mean([own, run.against_shape().log, float(too_seldom(draws, hits, offered * least / run.n))])


def _shows(policy: Policy, run: ActionRun, rate: Rate) -> float:
    """The evidence that, on the steps where the fault would miss the best action, the learner does so too."""
    draws = hits = offered = 0.0
    for number, worse in _marks(policy, run):
        seen = run.kept[number][0]
        departs = ~worse.any(axis=0) if policy.uniform_in else (worse | seen.worse).all(axis=0)
        draws += (departs & seen.worse.any(axis=0)).sum()
        hits += (departs & seen.chosen(seen.worse)).sum()
        offered += (departs & seen.worse).sum()
    counts = run.remember(policy, partial(_tally, policy, run)).counts[:, :, 0].sum(axis=1)
    usual = max(counts[HITS] / max(counts[OFFERED], 1), float(np.min(rate.low)) / run.n)
    return float(too_often(draws, hits, offered * usual)) if hits > offered * (usual + 1 / run.n) / 2 else -np.inf


def _tosses_once(reading: Reading) -> bool:
    """Whether one toss serves a state for a whole episode, or serves all the states of an episode."""

    def pooled(context: str, rates: Sequence[Rate]) -> Floats:
        each = (run.expected(rate)[:, LATER, ROWS[context]] for run, rate in zip(reading.runs, rates, strict=True))
        return sum(each, np.zeros((4, 3)))

    draws, hits, _, due = pooled("return", reading.rates)
    if hits[EXPLORED] >= max(0.9 * draws[EXPLORED], FEW) and due[GREEDY] >= FEW and hits[GREEDY] <= 0.1 * due[GREEDY]:
        return True
    draws, hits, uniform, _ = pooled("before", [Rate(1, 1)] * len(reading.runs))
    as_explored = hits[EXPLORED] / max(uniform[EXPLORED], FEW)
    is_split = 0.95 < as_explored < 1.05 and hits[GREEDY] < uniform[GREEDY] / 2
    starts_right = _survives(reading, lambda run, rate: float(either_way(*run.expected(rate)[:, FIRST, 0])))
    return bool(is_split and starts_right and reading.source is not Source.UNREAD)


def _is_drawn(name: str, drawn: Reading, bases: list[Reading]) -> bool:
    """Whether the chance that it drew with is exactly this fault's."""

    def agrees(run: ActionRun, meant: Rate, seen: Rate) -> bool:
        is_unknown = np.less(seen.low, seen.high) | (not run.draws)
        return bool(np.all(is_unknown | np.isclose(faulty_rate(name, run, meant).high, seen.high, atol=1e-4)))

    return any(all(map(agrees, base.runs, base.rates, drawn.rates)) for base in bases)


def _rising(runs: list[ActionRun]) -> list[str]:
    """Where ε cannot be read: a rate that is never below 1-ε may be a falling ε with a swapped draw."""

    def is_at_least(least: Callable[[float], float]) -> bool:
        reading = Reading(Source.UNREAD, runs, [Rate(least(run.epsilon or 0), 1) for run in runs])
        return _survives(reading, lambda run, rate: _against(run, run.tally, rate))

    asked = {run.epsilon for run in runs if run.epsilon is not None}
    trends = [trend(run.tally, run.n, Bet.RISE, random_start=False).log for run in runs]
    rises = ruled_out(trends)
    # With no rise to be seen, it must be ruled out that the rate is merely high whatever ε is.
    is_telling = rises or (len(asked) > 2 and not is_at_least(lambda epsilon: 0.5))
    is_from_epsilon = max(asked, default=0) > 0.5 and is_at_least(lambda epsilon: epsilon)
    if asked and is_telling and not is_from_epsilon and is_at_least(lambda epsilon: 1 - max(epsilon, USUAL_FLOOR)):
        return ["epsilon-swapped"]
    # A rate that rises in one probe alone is a mistake that hangs on that probe's rewards.
    is_common = sum(each > 0 for each in trends) >= min(len(runs), 3)
    return ["epsilon-rises"] if rises and is_common and is_at_least(lambda epsilon: 0) else []
