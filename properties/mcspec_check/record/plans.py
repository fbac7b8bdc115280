"""The plans from which probes are drawn, and what each one catches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mcspec_check.replay.steps import Floats, Ints
from mcspec_check.spec import LONGEST_PROBE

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


def _opposed(rng: np.random.Generator, x: Ints, n: int) -> Floats:
    """With γ = 0, every row comes to sum to 0 in any world."""
    return np.resize(np.array([1.0, -1, *[0] * n])[:n], (*x.shape, n))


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
    revisits: bool = False  # on a world that never repeats a pair, earlier observations are shown again


_LARGE_AND_SMALL = _among(-1000, -100, -10, -1, -0.1, -0.01, 0.5, 1, 10, 20, 100, 1000)

# Small enough to shrink by hand: nearly every mistake in a table shows here.
SMALL = Plan(5, 3, 2, 2, _among(-2, 1, 3, 4), 0.9, 0.5, 0.5)
FOR_TABLES = (
    SMALL,
    Plan(12, 5, 3, 3, _normal(), 0.5, 0.9, 0.25, truncated=0.5),  # truncation, and fractions cut to integers
    Plan(24, 2, 4, 2, _among(0, 0, 1), 1.0, 1.0, 0.1),  # returns of 0 that are skipped; ε = 1 and γ = 1
    Plan(16, 6, 3, 2, _among(-1, 0, 0, 1), 0.7, 1.0, 1.0, truncated=0.3),  # returns that cancel; α = 1
    Plan(12, 4, 3, 3, _normal(1e-9), 0.2, 0.7, 0.3),  # rounding to a few places
    Plan(12, 4, 3, 3, _normal(1e9), 0.6, 0.3, 0.02),  # clipping, and a search for the maximum that starts too high
    Plan(16, 3, 8, 3, _of_all_sizes, 0.8, 0.0, 0.9),  # one episode's size leaking into another; γ = 0
    Plan(20, 9, 12, 5, _at_the_end, 0.25, 0.95, 0.2, truncated=0.2),  # sparse rewards, and more than four actions
    Plan(20, 6, 600, 2, _LARGE_AND_SMALL, 0.55, 0.8, 0.7),  # states kept in a byte, and rewards that are singled out
    Plan(20, 24, 110, 17, _normal(30), 0.75, 0.99, 0.4),  # a wide table
    Plan(3, 140, 30, 3, _normal(1, 1), 0.4, 0.99, 0.05, drifts=True),  # a short memory or lookahead
    Plan(1, LONGEST_PROBE, 40, 2, _normal(1, 1), 0.35, 1.0, 0.1, drifts=True),  # a cap on an episode's length
    Plan(2100, 1, 1, 2, _rising, 0.25, 0.9, 0.01),  # a count that overflows, or a mean that forgets or stops
    Plan(6, 3, 12, 4, _among(0), 0.1, 0.5, 0.01),  # nothing is paid, so the table shows its initial Q
)
FOR_ACTIONS = (
    Plan(60, 5, 4, 4, _swinging(-0.7), 0.0, 0.5, 0.5),  # with ε = 0, any action but the best is a mistake
    Plan(90, 5, 3, 4, _swinging(0), 0.15, 0.2, 0.6),  # a policy that lags its table
    Plan(200, 1, 3, 2, _cancelling, 0.3, 0.5, 1.0),  # a row that sums to 0, taken as unseen
    Plan(42, 12, 15, 2, _cancelling_once, 0.1, 0.5, 0.5),  # the same under any step size
    Plan(150, 4, 3, 4, _ranked(-1), 0.3, 0.1, 0.2),  # negative rows
    Plan(120, 1, 1, 3, _just_below_zero, 0.3, 0.5, 1.0),  # a value of 0 taken as untried, and loose ties
    Plan(50, 8, 2, 2, _ranked(0), 0.45, 0.1, 0.1),  # exploring that leaves out the best action
    Plan(520, 2, 2, 6, _ranked(1), 0.45, 0.1, 0.1),  # the first and last steps, and uneven exploring
    Plan(50, 20, 2, 3, _ranked(-1), 0.1, 0.1, 0.1),  # a swapped draw, and one coin for a whole episode
    Plan(7, 300, 2, 24, _ranked(0), 1.0, 0.1, 0.1),  # a ceiling on ε, and actions that are never explored
    Plan(160, 25, 1, 8, _ranked(-1), 0.009, 0.1, 0.1),  # a small ε that is rounded away
    Plan(120, 18, 3, 7, _ranked(0), 0.9, 0.1, 0.1),  # an ε that is a tenth off
)
# A program's own world may be slow, and keeps its own episodes, so it gets only these.
OWN_WORLD_TABLES = (
    SMALL,
    Plan(40, 12, 3, 3, _normal(), 0.5, 0.9, 0.25, revisits=True),  # first visits against last ones
    Plan(60, 6, 2, 2, _LARGE_AND_SMALL, 0.9, 0.8, 0.7, revisits=True),  # clipping and rounding
)
OWN_WORLD_ACTIONS = (
    Plan(90, 5, 3, 4, _swinging(0), 0.15, 0.2, 0.6),
    Plan(150, 4, 3, 4, _ranked(-1), 0.3, 0.1, 0.2),
    Plan(150, 4, 3, 4, _opposed, 0.3, 0.0, 1.0),
)
# Rewards that are always low, and then none at all: code that stops on what it has learned runs longer on one of them.
STOPPING = (_normal(100, -3), _among(0))

# The further plans, by the name of what the judge of actions needs.
FURTHER = {
    # A fault is named only once its policy has also fitted other ε and n, and the rows on which each fault shows.
    "NAME": (
        Plan(120, 8, 5, 3, _ranked(-1), 0.2, 0.1, 0.1),
        Plan(300, 4, 2, 2, _ranked(1), 0.25, 0.1, 0.1),
        Plan(150, 10, 2, 5, _ranked(1), 0.6, 0.1, 0.1),
        Plan(60, 20, 2, 12, _ranked(1), 0.67, 0.1, 0.1),  # 1.5ε is uniform here, and ε applied twice is not
        Plan(100, 20, 2, 4, _ranked(0), 0.03, 0.1, 0.1),
        Plan(150, 4, 2, 3, _swinging(0), 0.1, 0.1, 0.9),
        Plan(300, 1, 3, 2, _cancelling, 0.1, 0.5, 1.0),
        Plan(30, 4, 2, 3, _ranked(1), 0.0, 0.1, 0.1),
    ),
    # Where ε is small and not ours to choose, it takes more draws. Two actions set the named faults furthest apart.
    "DRAWS": (
        Plan(1500, 4, 2, 4, _ranked(0), 0.8, 0.1, 0.1),
        Plan(6000, 4, 2, 4, _ranked(0), 0.3, 0.1, 0.1),
        Plan(5000, 8, 2, 2, _ranked(0), 0.3, 0.1, 0.1),
        Plan(10_000, 16, 2, 2, _ranked(0), 0.3, 0.1, 0.1),
    ),
    "OTHER_EPSILON": (Plan(100, 20, 2, 4, _ranked(0), 0.2, 0.1, 0.1), Plan(100, 20, 2, 4, _ranked(0), 0.6, 0.1, 0.1)),
    "CHANGING_BEST": (Plan(300, 5, 3, 4, _swinging(0), 0.1, 0.1, 0.9),),
    "NEGATIVE_ROWS": (Plan(300, 6, 3, 4, _ranked(-1), 0.1, 0.1, 0.2),),
    "ZERO_SUM_ROWS": (Plan(600, 1, 3, 2, _cancelling, 0.1, 0.5, 1.0),),
    "REVISITS": (Plan(100, 30, 2, 3, _ranked(0), 0.3, 0.1, 0.1),),
}
