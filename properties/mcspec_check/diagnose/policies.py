"""The mistakes in choosing actions: each one's id, its sentence, and the policy that it follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import erf, sqrt

from mcspec_check.replay.choices import Choices
from mcspec_check.replay.steps import Bools


@dataclass(frozen=True)
class Policy:
    """A policy that explores at the right rate, but takes other actions for the best than it should."""

    # The actions that it picks only by exploring, given the numbers of the learner's first and last actions.
    worse: Callable[[Choices, int, int], Bools]
    uniform_in: str = ""  # a context in whose later kinds it marks no action, and is in fact uniform


@dataclass(frozen=True)
class ActionFault:
    """One with neither a `rate` nor `policies` is recognised by a rule of its own, in `action_faults`."""

    sentence: str
    # It is exactly ε-greedy for another ε. This gives that ε, from the intended one and the number of actions.
    rate: Callable[[float, int], float] | None = None
    policies: tuple[Policy, ...] = ()  # the forms that it takes in real code


def _stuck_at(seen: Choices, action: int) -> Bools:
    """No Q beats the 0 that the search starts from, so it keeps the action that it started with."""
    worse: Bools = seen.worse | (seen.high < 0).all(axis=0)
    worse[action] &= ~seen.negative
    return worse


def _but_last(seen: Choices, first: int, last: int) -> Bools:
    worse = seen.worse.copy()
    worse[last] = False
    return worse


RIGHT = Policy(lambda seen, first, last: seen.worse)
BUT_LAST = Policy(_but_last)  # and taking the last action while it is worse refutes it

MODELS = {
    "epsilon-swapped": ActionFault(
        "it is greedy with probability ε and explores with 1-ε, as 16.53 is printed (E1)",
        lambda epsilon, n: 1 - epsilon,
    ),
    "explores-non-greedy-only": ActionFault(
        "exploring leaves out the best action", lambda epsilon, n: epsilon * n / max(n - 1, 1)
    ),
    "never-explores-last": ActionFault(
        "exploring never picks the last action: an exclusive bound is one too low", policies=(BUT_LAST,)
    ),
    "never-explores": ActionFault("it is always greedy", lambda epsilon, n: 0.0),
    "ignores-q": ActionFault(
        "the actions are uniform whatever Q says: the policy is never improved", lambda epsilon, n: 1.0
    ),
    "argmin": ActionFault(
        "the worst action is taken as the best", policies=(Policy(lambda seen, first, last: seen.above_worst),)
    ),
    "normal-draw": ActionFault(
        "ε is compared with a normal draw, not a uniform one", lambda epsilon, n: (1 + erf(epsilon / sqrt(2))) / 2
    ),
    "epsilon-applied-twice": ActionFault(
        "exploration is mixed in twice, perhaps at step 0 only", lambda epsilon, n: epsilon * (2 - epsilon)
    ),
    "max-starts-at-zero": ActionFault(
        "the search for the maximum starts at 0, so a negative row has no best action",
        policies=(
            Policy(lambda seen, first, last: _stuck_at(seen, first)),
            Policy(lambda seen, first, last: _stuck_at(seen, last)),
            Policy(lambda seen, first, last: seen.worse & ~seen.negative, uniform_in="sign"),
        ),
    ),
    "zero-sum-row-unseen": ActionFault(
        "a row of Q that sums to 0 is taken as unseen",
        policies=(Policy(lambda seen, first, last: seen.worse & ~seen.zero_sum, uniform_in="sum"),),
    ),
    "stale-policy": ActionFault(
        "the policy lags Q by an episode",
        policies=(
            Policy(lambda seen, first, last: seen.worse_before(by_visit=False)),
            Policy(lambda seen, first, last: seen.worse_before(by_visit=True)),
        ),
    ),
    "probabilities-not-normalised": ActionFault(
        "the best action gets 1-ε without its ε/n, so the probabilities sum to less than 1",
        lambda epsilon, n: epsilon * n / max(n - epsilon, 1),  # as drawn by a sampler that scales its weights
    ),
    "epsilon-rises": ActionFault("it explores more as training goes on, where ε should stay or fall"),
    "coin-per-episode": ActionFault("the ε coin is tossed once for each episode, not at each step (E8)"),
    "wrong-policy-returned": ActionFault("the policy that it returns is not greedy for its table"),
}
ACTION_FAULTS = {name: fault.sentence for name, fault in MODELS.items()}
RATES = {name: fault.rate for name, fault in MODELS.items() if fault.rate}


def wrong_probabilities(row: Sequence[float], epsilon: float) -> dict[str, list[float]]:
    """What each fault makes of one row of Q. Ties share equally. The faults that need a history are absent.

    >>> wrong_probabilities([1, 0], epsilon=0.25)["epsilon-swapped"]
    [0.625, 0.375]
    """
    n, best = len(row), [q == max(row) for q in row]

    def mixed(greedy: list[bool], rate: float = epsilon, explored: int = n) -> list[float]:
        return [(1 - rate) * is_in / sum(greedy) + rate * ((a < explored) / explored) for a, is_in in enumerate(greedy)]

    return {name: mixed(best, rate(epsilon, n)) for name, rate in RATES.items()} | {
        "probabilities-not-normalised": [(1 - epsilon) / sum(best) if is_best else epsilon / n for is_best in best],
        "never-explores-last": mixed(best, explored=max(n - 1, 1)),
        "argmin": mixed([q == min(row) for q in row]),
        "max-starts-at-zero": mixed(best if max(row) > 0 else [a == 0 for a in range(n)]),
        "zero-sum-row-unseen": mixed(best, 1 if sum(row) == 0 else epsilon),
    }
