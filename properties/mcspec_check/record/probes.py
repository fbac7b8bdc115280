"""A probe is data: scripted states, and a reward for each action at each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from mcspec_check.record.plans import Plan
from mcspec_check.replay.steps import Floats
from mcspec_check.spec import MAX_REWARDS, refuse_large_probes

MOST_STATES = 1000
MOST_GROWTH = 4  # where the learner fixes longer episodes, a probe has at most this many times its plan's steps


class Episode(TypedDict):
    states: list[int]  # one more than the steps
    rewards: list[list[float]]
    truncated: bool


@dataclass(frozen=True)
class Probe:
    script: Sequence[Episode]
    actions: int
    epsilon: float
    gamma: float = 0.5
    alpha: float = 0.5
    seed: int = 0
    revisits: bool = False


@dataclass(frozen=True)
class Limits:
    """What a learner lets us choose."""

    actions: int | None = None
    states: int | None = None  # at most, with the one in which episodes end
    length: int | None = None
    ragged: bool = False  # the episodes of one probe may differ in length
    truncates: bool = True
    longest: int | None = None  # the most steps that an episode may have
    rewards: tuple[float, float] | None = None  # the least and the most, with 0 between them


def probe(plan: Plan, limits: Limits, seed: int) -> Probe:
    """Draw a probe from a plan, as far as the learner's limits allow."""
    rng = np.random.default_rng(seed)
    n, length = limits.actions or plan.actions, limits.length or plan.length
    length, count = min(length, limits.longest or length), plan.episodes
    if length > plan.length:
        count = max(min(count, 3), min(count, MOST_GROWTH * plan.episodes * plan.length // length))
    refuse_large_probes(limits.length, n)
    count = min(count, MAX_REWARDS // (length * n))
    end = min(plan.states, (limits.states or MOST_STATES) - 1)
    x = rng.integers(end, size=(count, length))
    if plan.drifts:
        x = x * np.arange(1, length + 1) // length
    rewards, states = _within(plan.pay(rng, x, n), limits.rewards).tolist(), x.tolist()
    is_ragged = limits.ragged and not limits.length and plan.truncated
    starts = rng.integers(length, size=count).tolist() if is_ragged else [0] * count
    cut = (rng.random(count) < plan.truncated * limits.truncates).tolist()
    # A truncated episode ends in a state that has values, in case the learner adds them in.
    script = [
        Episode(states=[*xs[start:], xs[0] if truncated else end], rewards=rs[start:], truncated=truncated)
        for xs, rs, start, truncated in zip(states, rewards, starts, cut, strict=True)
    ]
    return Probe(script, n, plan.epsilon, plan.gamma, plan.alpha, int(rng.integers(1 << 30)), plan.revisits)


def _within(rewards: Floats, bounds: tuple[float, float] | None) -> Floats:
    """Bring rewards within bounds. They are only scaled if that is enough, so that zeros and cancellations stay."""
    if bounds is None:
        return rewards
    low, high = bounds
    rewards = rewards - (rewards.min(initial=0) if low == 0 else rewards.max(initial=0) if high == 0 else 0)
    over = [reach / bound for reach, bound in ((rewards.min(), low), (rewards.max(), high)) if bound]
    return np.asarray(rewards / max(1, *over))
