"""A probe is data: scripted states, and a reward for each action at each step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypedDict

import numpy as np

from mcspec_check.replay.steps import Floats, Ints
from mcspec_check.spec import LONGEST_PROBE, MAX_REWARDS, refuse_large_probes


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


# From a generator, the states by episode and step, and the number of actions: rewards by episode, step and action.
Pay: TypeAlias = Callable[[np.random.Generator, Ints, int], Floats]


def _among(*values: float) -> Pay:
    return lambda rng, x, n: rng.choice(np.array(values, float), (*x.shape, n))


def _normal(scale: float = 1.0, mean: float = 0.0) -> Pay:
    return lambda rng, x, n: rng.normal(mean, 1.0, (*x.shape, n)).round(3) * scale


def _of_all_sizes(rng: np.random.Generator, x: Ints, n: int) -> Floats:
    return _normal()(rng, x, n) * 10.0 ** rng.integers(-4, 7, (len(x), 1, 1))


def _at_the_end(rng: np.random.Generator, x: Ints, n: int) -> Floats:
    rewards = _among(-1, 0, 1, 1)(rng, x, n)
    rewards[:, :-1] = 0
    return rewards


def _rising(rng: np.random.Generator, x: Ints, n: int) -> Floats:
    """A mean that forgets, or stops listening, is far from the true one. The best action changes to the very end."""
    era = (np.arange(len(x)) * 8 // len(x))[:, None, None]
    return np.asarray(_among(0, 1, 2)(rng, x, n) - 10 + 3.0**era * (np.arange(n) == era % n))


def _just_below_zero(rng: np.random.Generator, x: Ints, n: int) -> Floats:
    """The best action is worth exactly 0, as an untried one may be, and the others are close behind."""
    return np.asarray((x[..., None] + np.arange(n) + 1) % n / -1000)


def _ranked(mean: float) -> Pay:
    """Each state has its own clear order of actions."""

    def pay(rng: np.random.Generator, x: Ints, n: int) -> Floats:
        worth = np.array([(np.arange(n) + rng.integers(n) * (state > 0) + state) % n for state in range(x.max() + 1)])
        return np.asarray(worth[x] - (n - 1) / 2 + mean * n + _among(0, 0.25)(rng, x, n))

    return pay


def _swinging(mean: float) -> Pay:
    """The rewards keep growing, so that one episode can change the greedy action however many came before."""

    def pay(rng: np.random.Generator, x: Ints, n: int) -> Floats:
        size = np.geomspace(1, 500, len(x))[:, None, None]
        return np.asarray(((rng.normal(mean, 1.0, (len(x), 1, n)) + _normal(0.3)(rng, x, n)) * size).round(1))

    return pay


def _cancelling(rng: np.random.Generator, x: Ints, n: int) -> Floats:
    """Only the last step pays, and its state's row of Q comes to sum to 0."""
    x[:, :-1], x[:, -1] = 0, x[:, -1].clip(min(1, x.max()))
    rewards = np.zeros((*x.shape, n))
    rewards[np.arange(len(x)), -1, x[:, -1] % n], rewards[np.arange(len(x)), -1, (x[:, -1] + 1) % n] = 1, -1
    return rewards


def _cancelling_once(rng: np.random.Generator, x: Ints, n: int) -> Floats:
    """The same for any step size: each state is paid -1, then 1, and then has a whole episode to itself."""
    state, phase = np.divmod(np.arange(len(x)), 3)
    state = np.minimum(1 + state % max(x.max(), 1), x.max())
    x[:] = (state * (phase == 2))[:, None]
    x[:, -1] = state
    rewards = np.zeros((*x.shape, n))
    rewards[:, -1] = np.array([-1, 1, 0])[phase, None]
    return rewards


@dataclass(frozen=True)
class Plan:
    episodes: int
    length: int
    states: int
    actions: int
    pay: Pay
    epsilon: float
    gamma: float
    alpha: float
    truncated: float = 0.0  # the share of episodes that end so
    drifts: bool = False  # new states keep turning up late in an episode


# The small ones come first. Together they vary all that a mistake might hang on.
PLANS = (
    Plan(5, 3, 2, 2, _among(-2, 1, 3, 4), 0.9, 0.5, 0.5),
    Plan(12, 5, 3, 3, _normal(), 0.5, 0.9, 0.25, truncated=0.5),
    Plan(24, 2, 4, 2, _among(0, 0, 1), 1.0, 1.0, 0.1),
    Plan(16, 6, 3, 2, _among(-1, 0, 0, 1), 0.7, 1.0, 1.0, truncated=0.3),
    Plan(12, 4, 3, 3, _normal(1e-9), 0.2, 0.7, 0.3),
    Plan(12, 4, 3, 3, _normal(1e9), 0.6, 0.3, 0.02),
    Plan(16, 3, 8, 3, _of_all_sizes, 0.8, 0.0, 0.9),
    Plan(20, 9, 12, 5, _at_the_end, 0.25, 0.95, 0.2, truncated=0.2),
    Plan(20, 6, 600, 2, _among(-1000, -100, -10, -1, -0.1, -0.01, 0.5, 1, 10, 20, 100, 1000), 0.55, 0.8, 0.7),
    Plan(20, 24, 110, 17, _normal(30), 0.75, 0.99, 0.4),
    Plan(3, 140, 30, 3, _normal(1, 1), 0.4, 0.99, 0.05, drifts=True),
    Plan(1, LONGEST_PROBE, 40, 2, _normal(1, 1), 0.35, 1.0, 0.1, drifts=True),
    Plan(60, 5, 4, 4, _swinging(-0.7), 0.0, 0.5, 0.5),
    Plan(90, 5, 3, 4, _swinging(0), 0.15, 0.2, 0.6),
    Plan(200, 1, 3, 2, _cancelling, 0.3, 0.5, 1.0),
    Plan(42, 12, 15, 2, _cancelling_once, 0.1, 0.5, 0.5),
    Plan(150, 4, 3, 4, _ranked(-1), 0.3, 0.1, 0.2),
    Plan(120, 1, 1, 3, _just_below_zero, 0.3, 0.5, 1.0),
    Plan(2100, 1, 1, 2, _rising, 0.25, 0.9, 0.01),
    Plan(50, 8, 2, 2, _ranked(0), 0.45, 0.1, 0.1),
    Plan(520, 2, 2, 6, _ranked(1), 0.45, 0.1, 0.1),
    Plan(50, 20, 2, 3, _ranked(-1), 0.1, 0.1, 0.1),
    Plan(7, 300, 2, 24, _ranked(0), 1.0, 0.1, 0.1),
    Plan(160, 25, 1, 8, _ranked(-1), 0.009, 0.1, 0.1),
    Plan(120, 18, 3, 7, _ranked(0), 0.9, 0.1, 0.1),
)
UNPAID = Plan(6, 3, 12, 4, _among(0), 0.1, 0.5, 0.01)
# A fault is named only once its policy has also fitted these: other ε and n, and the rows on which each fault shows.
CONFIRMING = (
    Plan(120, 8, 5, 3, _ranked(-1), 0.2, 0.1, 0.1),
    Plan(300, 4, 2, 2, _ranked(1), 0.25, 0.1, 0.1),
    Plan(150, 10, 2, 5, _ranked(1), 0.6, 0.1, 0.1),
    Plan(100, 20, 2, 4, _ranked(0), 0.03, 0.1, 0.1),
    Plan(150, 4, 2, 3, _swinging(0), 0.1, 0.1, 0.9),
    Plan(300, 1, 3, 2, _cancelling, 0.1, 0.5, 1.0),
    Plan(30, 4, 2, 3, _ranked(1), 0.0, 0.1, 0.1),
)
# Where ε is small and not ours to choose, it takes more draws to rule the named faults out.
FURTHER = (
    Plan(1500, 4, 2, 4, _ranked(0), 0.8, 0.1, 0.1),
    Plan(6000, 4, 2, 4, _ranked(0), 0.3, 0.1, 0.1),
)
# These are run only to spare right code an inconclusive verdict. Two actions set the named faults furthest apart.
LAST = (Plan(5000, 8, 2, 2, _ranked(0), 0.3, 0.1, 0.1), Plan(10_000, 16, 2, 2, _ranked(0), 0.3, 0.1, 0.1))


@dataclass(frozen=True)
class Limits:
    """What a learner lets us choose."""

    actions: int | None = None
    states: int | None = None  # at most, with the one in which episodes end
    length: int | None = None
    ragged: bool = False  # the episodes of one probe may differ in length
    truncates: bool = True


def probe(plan: Plan, limits: Limits, seed: int) -> Probe:
    rng = np.random.default_rng(seed)
    n, length = limits.actions or plan.actions, limits.length or plan.length
    count = plan.episodes
    if length > plan.length:  # keep the cost within a few times the plan's
        count = max(min(count, 3), min(count, 4 * plan.episodes * plan.length // length))
    refuse_large_probes(limits.length, n)
    count = min(count, MAX_REWARDS // (length * n))
    end = min(plan.states, (limits.states or 1_000) - 1)
    x = rng.integers(end, size=(count, length))
    if plan.drifts:
        x = x * np.arange(1, length + 1) // length
    rewards, states = plan.pay(rng, x, n).tolist(), x.tolist()
    is_ragged = limits.ragged and not limits.length and plan.truncated
    starts = rng.integers(length, size=count).tolist() if is_ragged else [0] * count
    cut = (rng.random(count) < plan.truncated * limits.truncates).tolist()
    # A truncated episode ends in a state that has values, in case the learner adds them in.
    script = [
        Episode(states=[*xs[start:], xs[0] if truncated else end], rewards=rs[start:], truncated=truncated)
        for xs, rs, start, truncated in zip(states, rewards, starts, cut, strict=True)
    ]
    return Probe(script, n, plan.epsilon, plan.gamma, plan.alpha, int(rng.integers(1 << 30)))
