"""Where a wrong policy might show. Each context and each favourite is settled before the action is drawn."""

from itertools import accumulate

import numpy as np

from mcspec_check.replay.choices import Choices
from mcspec_check.replay.steps import Ints

MANY = 32

# Each way of sorting steps: how many kinds it has, and the words for them. The last words serve all later kinds.
CONTEXTS = {
    "all": (1, ""),
    "episode": (MANY, "in episodes {low} to {high}"),
    "step": (MANY, "at step 0|at step 1|at steps {low} to {high} of an episode"),
    "visits": (MANY, "after a certain number of visits to a state"),
    "changed": (3, "where the best action had not changed|where the best action had just changed"),
    "sign": (8, "where the best Q is positive|where no Q is positive"),
    "sum": (2, "where the row of Q does not sum to 0|where the row of Q sums to 0"),
    "return": (3, "on an episode's first visit to a state|back in a state where it was greedy|back where it explored"),
    "before": (3, "after a step with no best action|after a greedy step|after an exploring step"),
    "reward": (3, "after a negative reward|after a reward of 0|after a positive reward"),
    "state": (MANY, "in some states"),
    "ties": (3, "where one action is best|where some are untried|where several tie for best"),
    "best": (MANY, "where one particular action is best"),
    "gap": (MANY, "where the best action leads by a certain margin"),
    "size": (MANY, "where Q is of a certain size"),
}
# The kinds of all the contexts are numbered in one sequence, as the rows of a tally.
KINDS = [(context, kind) for context, (size, _) in CONTEXTS.items() for kind in range(size)]
ROWS = {
    context: slice(stop - CONTEXTS[context][0], stop)
    for context, stop in zip(CONTEXTS, accumulate(size for size, _ in CONTEXTS.values()), strict=True)
}
FAVOURITES = (
    "the second-best action",
    "the worst action",
    "the action after the best",
    "the action before the best",
    "the previous action",
    "the action after the previous one",
    "the action last explored",
    "the action after the one last explored",
    "the action that was best before",
)


def describe(row: int) -> str:
    """The words for the steps in a row of a tally."""
    context, kind = KINDS[row]
    words = CONTEXTS[context][1].split("|")
    return words[min(kind, len(words) - 1)].format(low=f"{2**kind // 2:,}", high=f"{2**kind - 1:,}")


def rows_of(seen: Choices, thorough: bool) -> Ints:
    """For each context after "all", the row that each step counts in. Unless `thorough`, for "episode" alone."""
    kinds = {"episode": octave(seen.numbers).take(seen.episode)} | (_kinds(seen) if thorough else {})
    rows = np.empty((len(kinds), len(seen.action)), np.intp)
    for row, (context, kind) in zip(rows, kinds.items(), strict=True):
        np.add(kind, ROWS[context].start, out=row, casting="unsafe")
    return rows


def _kinds(seen: Choices) -> dict[str, Ints]:
    worse, untried = seen.worse, seen.untried
    explored = seen.chosen(worse).astype(np.intp)
    overtaken = (worse & ~seen.worse_before(by_visit=True)).any(axis=0) & seen.seen_before
    with np.errstate(all="ignore"):
        gap = seen.top - np.where(worse, seen.high, -np.inf).max(axis=0)
    return {
        "step": octave(seen.t),
        "visits": octave(seen.visits),
        "changed": overtaken * (2 - seen.just_updated),
        "sign": seen.negative * (1 + seen.best % (CONTEXTS["sign"][0] - 1)),
        "sum": seen.zero_sum.astype(np.intp),
        "return": ~seen.fresh * (1 + np.roll(explored, 1)),
        "before": seen.previous(worse.any(axis=0) + explored),
        "reward": np.sign(seen.previous(seen.steps.reward.take(seen.order))) + 1,
        "state": seen.state % MANY,
        "ties": np.where((~worse & ~untried).sum(axis=0) > 1, 2, untried.any(axis=0)),
        "best": seen.best % MANY,
        "gap": np.frexp(gap)[1] // 2 % MANY,
        "size": np.frexp(seen.top)[1] // 2 % MANY,
    }


def favourites(seen: Choices, at: Ints) -> Ints:
    """For each of FAVOURITES, the action that it means at these exploring steps."""
    worse, high, best = seen.worse[:, at], seen.high[:, at], seen.best[at]
    previous = seen.previous(seen.action)[at]
    in_time = seen.order[at].argsort()
    explored = np.zeros_like(at)
    explored[in_time[1:]] = seen.action[at[in_time[:-1]]]
    was_best = (worse & ~seen.worse_before(by_visit=True)[:, at]).argmax(axis=0)
    ranked = np.where(worse, high, -np.inf).argmax(axis=0), np.where(worse, high, np.inf).argmin(axis=0)
    return np.array([*ranked, best + 1, best - 1, previous, previous + 1, explored, explored + 1, was_best]) % len(high)


def octave(numbers: Ints) -> Ints:
    """0 for 0, 1 for 1, 2 for 2 and 3, 3 for 4 to 7, and so on."""
    return np.minimum(np.frexp(numbers)[1], MANY - 1).astype(np.intp)
