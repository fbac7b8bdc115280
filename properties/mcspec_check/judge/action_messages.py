"""Evidence about actions, put into words."""

from collections.abc import Iterator
from math import ceil, floor, log10
from typing import Any

import numpy as np

from mcspec_check.judge.readings import Reading, Source
from mcspec_check.judge.schedules import Use
from mcspec_check.replay.action_run import ActionRun
from mcspec_check.replay.contexts import FAVOURITES, describe
from mcspec_check.replay.evidence import Bet, Evidence, steps_under
from mcspec_check.replay.sequential import RULED_OUT, either_way
from mcspec_check.replay.tally import HITS, OFFERED


def refutation(run: ActionRun, found: Evidence, of_rate: bool) -> tuple[str, dict[str, Any]]:
    """A message and a counterexample for the bet that won, against the rate or against every rate."""
    bound, what = "about", "choices to miss the best action"
    if found.bet is Bet.FAVOURITE:
        action = found.index - len(FAVOURITES)
        what = f"exploring choices to be {_action(run, action) if action >= 0 else FAVOURITES[found.index]}"
        message = "exploring is not uniform over the actions"
    elif found.bet is Bet.UNTRIED:
        bound, what = "at least", f"choices to be {_action(run, found.index)}, where it was not yet tried"
        message = "it seldom or never explores an action that it has not yet tried"
    elif found.bet is not Bet.RATE:
        bound, what = "at the earlier rate, about", f"later {what}"
        message = f"it explores {'more' if found.bet is Bet.RISE else 'less'} as training goes on"
        message += ", but the schedule was declared constant" * (found.bet is Bet.FALL)
    else:
        counts = run.tally.counts[:, :, found.index].sum(axis=1)
        seen, where = run.n * counts[HITS] / counts[OFFERED], describe(found.index)
        message = f"it explores as if ε were {min(seen, 1):.3g} {where}"
        if not of_rate or seen > 1.05:
            bound = bound if of_rate else "at most"
            message = f"it misses the best action more often than uniform choice would {where}"
    case: dict[str, Any] = {"epsilon": run.epsilon} if of_rate and run.epsilon is not None else {}
    case |= {"q_values": list(map(float, run.row))} if run.row else {"actions": run.n}
    due = f"{found.due:,.0f}" if found.due >= 10 else f"{found.due:.2g}"
    case |= {"expected": f"{bound} {due} of {found.draws:,.0f} {what}", "observed": f"{found.hits:,.0f}"}
    return message.strip(), case


def _action(run: ActionRun, action: int) -> str:
    return f"action {run.names[action] if action < len(run.names) else action}"


def wrong_schedule(use: Use, constant: bool) -> tuple[str, dict[str, Any]]:
    """A message and a counterexample for draws that follow no right schedule."""
    message = "the chance with which it explores is not the ε that it was given"
    expected = "an ε that stays or falls" if use.asked is None else f"an ε that starts at {use.asked:g}"
    if use.schedule.rises:
        message, expected = "it explores more as training goes on", "an ε that stays or falls"
    elif constant and not use.schedule.is_constant:
        message, expected = "ε changes, but the schedule was declared constant", "an ε that stays as it is"
    elif use.is_tied:
        message, expected = "its variable for ε falls, but its draws keep the first value", f"an ε that {use.held}"
    case = {} if use.asked is None else {"epsilon": use.asked}
    return message, case | {"expected": expected, "observed": f"the chance of exploring {use.schedule}"}


def how_it_ran(reading: Reading, falls: bool) -> str:
    """How ε ran, in the first long run that read it or else in the one that says most about a usual ε."""
    if reading.uses and (reading.source is Source.DRAWN or not all(use.schedule.is_constant for use in reading.uses)):
        use = next((use for use in reading.uses if use.schedule.episodes >= 100), reading.uses[0])
        return f"ε {use.schedule}, and the actions follow it"
    run = max(reading.runs, key=lambda run: ((run.epsilon or 0) <= 0.5, run.hits))
    low, high = interval(run, reading.random_start)
    if reading.source is not Source.UNREAD:
        return f"asked for ε = {run.epsilon:g}, it explores as if ε were {low:g} to {high:g}" if run.epsilon else ""
    if falls:
        return f"it explores less as it goes on, and on average as if ε were {low:g} to {high:g}"
    return f"it explores as if ε were {low:g} to {high:g}"


def interval(run: ActionRun, random_start: bool) -> tuple[float, float]:
    """The constant values of ε that a run does not rule out, rounded outwards."""
    draws, hits, offered, share = steps_under(run.tally.counts, random_start)[:, 0]
    low, high = 0.0, 1.0
    while True:
        grid, width = np.linspace(low, high, 41, retstep=True)
        logs = either_way(draws, hits, grid * offered / run.n, grid * share)
        kept = grid[(logs < RULED_OUT) | (logs == logs.min())]
        low, high = max(kept[0] - width, low), min(kept[-1] + width, high)
        if len(kept) > 12 or width < 1e-9:
            break
    scale = 10 ** (1 - floor(log10(high - low)))
    return floor(low * scale + 1e-9) / scale, ceil(high * scale - 1e-9) / scale


def remarks(reading: Reading, is_masked: bool) -> Iterator[str]:
    """What is right but worth knowing."""
    if reading.random_start:
        yield "the first action of each episode is random (exploring starts)"
    if is_masked:
        yield "some states never take some of the actions, which were taken to be illegal there"
    if reading.greedy_chance:
        yield "its variable is the chance of being greedy, which the book writes as 1-ε"
    for use in reading.uses:
        if (episode := use.schedule.gone_at()) and not reading.random_start:
            yield f"ε is gone after episode {episode:,} of {use.schedule.episodes:,}, and exploring with it"
            return
