"""The evidence that one run's tally holds against ε-greedy actions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from mcspec_check.replay.contexts import CONTEXTS, FAVOURITES, KINDS, ROWS
from mcspec_check.replay.sequential import RULED_OUT, either_way, log_mean, log_sum, too_often, too_seldom
from mcspec_check.replay.steps import Floats
from mcspec_check.replay.tally import DRAWS, FIRST, HITS, LATER, OFFERED, SHARE, Tally

LEAST, MOST = OFFERED, SHARE  # where `expected` puts the hits due
# Half of the stake is on the overall rate. The other contexts and two further bets share the rest equally.
_SIDE_STAKE = -log(2 * (len(CONTEXTS) + 1))
_STAKES = np.array([-log(2) if name == "all" else _SIDE_STAKE - log(CONTEXTS[name][0]) for name, _ in KINDS])


@dataclass(frozen=True, eq=False)
class Rate:
    """What a run is held to: at each step, ε lies between two bounds. Each is a number, or one for every step."""

    low: float | Floats
    high: float | Floats
    random_start: bool = False  # but step 0 is uniform
    head_start: bool = False  # but in episode k it may be as high as 1/k
    never_rises: bool = False
    never_falls: bool = False
    patience: float = 1.0  # the evidence that it explores too little is divided by this

    @cached_property
    def key(self) -> tuple[object, ...]:
        return tuple(value.tobytes() if isinstance(value, np.ndarray) else value for value in vars(self).values())

    def through(self, change: Callable[[float], float]) -> "Rate":
        """The rate of a fault that turns each ε into `change(ε)`."""
        if not isinstance(self.low, np.ndarray) and not isinstance(self.high, np.ndarray):
            low, high = sorted([change(self.low), change(self.high)])
            return replace(self, low=low, high=high)
        grid = np.linspace(0, 1, 201)
        one, other = (np.interp(end, grid, list(map(change, grid.tolist()))) for end in (self.low, self.high))
        return replace(self, low=np.minimum(one, other), high=np.maximum(one, other))


class Bet(Enum):
    """What a bet is about, and so what `Evidence.index` numbers."""

    RATE = auto()  # a row of the tally
    FAVOURITE = auto()  # one of FAVOURITES, which the actions follow
    UNTRIED = auto()  # an action
    RISE = auto()  # the row of "episode" from which on the counts are taken
    FALL = auto()


@dataclass(frozen=True)
class Evidence:
    """The logarithm of a capital, and the counts behind its strongest bet."""

    log: float = -np.inf
    bet: Bet = Bet.RATE
    index: int = 0
    draws: float = 0
    hits: float = 0
    due: float = 0


def against_shape(tally: Tally, n: int, most: float = 1.0) -> Evidence:
    """The evidence against being ε-greedy for any ε up to `most`, even one that changes at every step."""
    draws, hits, _, share = tally.counts.sum(axis=1)
    rows = draws.nonzero()[0]
    draws, hits, due = draws[rows], hits[rows], most * share[rows]
    too_many = _strongest(Bet.RATE, too_often(draws, hits, due) + _STAKES[rows], draws, hits, due, rows)

    picks = np.hstack([tally.favoured, [tally.by_action(name, n) for name in ("on_offer", "picked", "due_to_pick")]])
    stakes = -np.log(np.repeat([2 * len(FAVOURITES), 2 * n], [len(FAVOURITES), n]))
    uneven = _strongest(Bet.FAVOURITE, either_way(*picks[[0, 1, 2, 2]]) + stakes, *picks)

    parts = too_many, uneven, _against_untried(tally, n, *_contests(tally, n))
    return replace(max(parts, key=lambda part: part.log), log=log_mean(part.log for part in parts))


def against_rate(tally: Tally, n: int, rate: Rate) -> Evidence:
    """The evidence that, in some context, it does not explore at this rate."""
    counts = expected(tally, n, rate).sum(axis=1)
    rows = counts[DRAWS].nonzero()[0]
    draws, hits, least, most = counts[:, rows]
    logs = np.logaddexp(too_seldom(draws, hits, least) / rate.patience, too_often(draws, hits, most)) - log(2)
    found = _strongest(Bet.RATE, logs + _STAKES[rows], draws, hits, np.clip(hits, least, most), rows)

    # An untried action may be the greedy one, which some faults leave less than ε/n.
    floor = max(min(float(np.min(rate.low)) / n, 1 - (n - 1) * float(np.max(rate.high)) / n), 0)
    untried = _against_untried(tally, n, *_floors(tally, n, floor))
    side = [replace(untried, log=untried.log / rate.patience)]
    if rate.never_rises:
        trends = [trend(tally, n, bet, rate.random_start) for bet in (Bet.RISE, Bet.FALL)[: 1 + rate.never_falls]]
        side += [replace(each, log=each.log - log(len(trends))) for each in trends]
    parts = [found, *(replace(each, log=each.log + _SIDE_STAKE) for each in side)]
    return replace(max(parts, key=lambda part: part.log), log=float(log_sum(np.array([part.log for part in parts]))))


def expected(tally: Tally, n: int, rate: Rate) -> Floats:
    """Draws, hits, and the least and the most hits due, for later and first steps and for each row."""
    low, high, counts = rate.low, rate.high, tally.counts.copy()
    if not counts[DRAWS, :, 0].any():
        return counts
    if isinstance(low, np.ndarray):
        counts[LEAST] = tally.weigh(tally.kept.offered * low[tally.kept.at]) / n
    else:
        counts[LEAST] *= low / n
    if isinstance(high, np.ndarray):
        counts[MOST] = tally.weigh(tally.kept.share * high[tally.kept.at])
    else:
        counts[MOST] *= high
    if rate.head_start:  # counted from 0, the second episode is episode 1
        counts[MOST] += tally.weigh(tally.kept.share * np.maximum(1 / np.maximum(tally.kept.episode - 1, 1) - high, 0))
    if rate.random_start:
        counts[LEAST, FIRST], counts[MOST, FIRST] = tally.counts[OFFERED, FIRST] / n, tally.counts[SHARE, FIRST]
    return counts


def steps_under(counts: Floats, random_start: bool) -> Floats:
    """The counts of the steps that ε governs."""
    return counts[:, LATER] if random_start else counts[:, LATER] + counts[:, FIRST]


def trend(tally: Tally, n: int, bet: Bet, random_start: bool) -> Evidence:
    """The evidence that the rate rises, or falls, whatever it is.

    ε may be set by state or by step, and then the overall rate can rise as new states are found or episodes shorten.
    So a rise must show with the visits to a state too, and none counts where the rate falls within episodes.
    """
    counts = steps_under(tally.counts, random_start)
    found = _trend(counts[:, ROWS["episode"]], n, bet)
    if bet is Bet.RISE and found.log > 0:
        by_step = _trend(tally.counts[:, LATER, ROWS["step"]], n, Bet.FALL).log > 0
        return (
            Evidence() if by_step else replace(found, log=min(found.log, _trend(counts[:, ROWS["visits"]], n, bet).log))
        )
    return found


def _trend(counts: Floats, n: int, bet: Bet) -> Evidence:
    """If the rate never rises, then at each split some ε lies below all the earlier rates and above the later ones."""
    kinds = counts[DRAWS].nonzero()[0]
    early = counts[:, kinds].cumsum(axis=1)[:, :-1]
    late = counts.sum(axis=1, keepdims=True) - early
    lower, upper = (early, late) if bet is Bet.RISE else (late, early)
    start, stop = lower[HITS] * n / lower[OFFERED], upper[HITS] / upper[SHARE]
    splits = np.flatnonzero(start < stop)
    lower, upper = lower[:, splits, None], upper[:, splits, None]
    # For an ε between two points of the grid, each bet is at least as strong as at one of them.
    grid = start[splits, None] + (stop - start)[splits, None] * np.linspace(0, 1, 33)
    below = too_seldom(lower[DRAWS], lower[HITS], lower[OFFERED] / n * np.hstack([0 * grid[:, :1], grid]))
    above = too_often(upper[DRAWS], upper[HITS], upper[SHARE] * np.hstack([grid, 1 + 0 * grid[:, :1]]))
    logs = (below + above).min(axis=1) - log(counts.shape[1])
    draws, hits, offered, _ = late[:, splits]
    due = offered * (early[HITS] / early[OFFERED])[splits]
    return _strongest(bet, logs, draws, hits, due, ROWS["episode"].start + kinds[splits + 1])


def masked(tally: Tally, n: int, epsilon: float) -> bool:
    """Whether some action is taken in some states and seen to be withheld in others."""
    taken = tally.taken(n)
    bets = _contests(tally, n), _floors(tally, n, epsilon / n)
    return tally.masks and any((too_seldom(*counts)[taken] >= RULED_OUT).any() for counts in bets)


def _contests(tally: Tally, n: int) -> list[Floats]:
    return [tally.by_action(name, n) for name in ("contests", "won", "due_to_win")]


def _floors(tally: Tally, n: int, chance: float) -> list[Floats]:
    return [tally.by_action("untried", n), tally.by_action("tried_out", n), tally.by_action("untried", n) * chance]


def _against_untried(tally: Tally, n: int, draws: Floats, hits: Floats, due: Floats) -> Evidence:
    """Where a state may lack an action, only one that is never taken counts, and only if no mask is seen."""
    logs = too_seldom(draws, hits, due)
    if tally.masks:
        taken = tally.taken(n)
        logs[taken | (logs[taken] >= RULED_OUT).any()] = -np.inf
    return _strongest(Bet.UNTRIED, logs - log(n), draws, hits, due)


def _strongest(bet: Bet, logs: Floats, draws: Any, hits: Any, due: Any, indices: Any = None) -> Evidence:
    """The sum of these bets, told by the first that is nearly the strongest: a fault that shows everywhere says so."""
    if not len(logs):
        return Evidence()
    at = int((logs >= min(logs.max(), 0.7 * logs.max())).argmax())
    index = at if indices is None else int(indices[at])
    return Evidence(float(log_sum(logs)), bet, index, float(draws[at]), float(hits[at]), float(due[at]))
