"""The inputs that are always tried, from the simplest up, so that the first one to fail is easy to redo on paper."""

import random
from fractions import Fraction

from mcspec.trajectory import Step


def fractions(text: str) -> list[Fraction]:
    return [Fraction(word) for word in text.split()]


def episodes(text: str) -> list[list[Step]]:
    """A step is written "state action reward". A comma separates steps, and | separates episodes.

    >>> episodes("0 1 5 | 2 0 1/2")
    [[(0, 1, Fraction(5, 1))], [(2, 0, Fraction(1, 2))]]
    """
    steps = [map(str.split, episode.split(",")) for episode in text.split("|")]
    return [[(int(x), int(a), Fraction(r)) for x, a, r in episode] for episode in steps]


def drifting(length: int) -> list[Fraction]:
    """A long list whose values drift upward, so that forgetting the early ones or the late ones shows."""
    rng = random.Random(length)
    return [Fraction(rng.randint(-4, 4) + 12 * i // length) for i in range(length)]


def played(count: int, length: int, states: int, actions: int) -> list[list[Step]]:
    """So many episodes of random steps, with drifting rewards."""
    rng, paid = random.Random(length), iter(drifting(count * length))
    return [[(rng.randrange(states), rng.randrange(actions), next(paid)) for _ in range(length)] for _ in range(count)]


# Zeros, cancelling, and very small and very large numbers.
LISTS = [
    *map(fractions, ["1", "0", "-1", "0 1", "1 0", "1 1", "0 0", "1 -1", "-2 -1", "0 0 1", "1 0 0", "1 1 4"]),
    *map(fractions, ["1/3", "1e-9 3e-9", "1e9 3e9", "1e6 -1e6 1"]),
    drifting(12),
    drifting(70),
]

# Ties, near misses, and the best action in every place.
Q_ROWS = [
    *map(fractions, ["1 0", "0 1", "-2 -1", "1 -1 0", "0 0", "1 1 0", "0 2 1", "-1 0 -1", "1/3 1/2 1/5 0", "5"]),
    *map(fractions, ["1e-5 2e-5", "1000 1000.5", "-1.02e12 -1e12 -1.01e12", "1e9 3e9"]),
    [Fraction(a) for a in range(40)],
]

# Between them, these show each listed mistake in a table in at most three steps.
SHORT_EPISODES = [
    episodes("0 0 1"),
    episodes("0 0 -1"),
    episodes("0 0 0, 1 0 1"),
    episodes("0 0 1, 1 0 0"),
    episodes("0 0 1, 0 0 0"),
    episodes("0 0 0, 0 1 1"),
    episodes("0 0 0 | 1 0 1"),
    episodes("0 0 0 | 0 1 1"),
    episodes("0 0 1 | 0 0 0"),
    episodes("0 0 1 | 1 0 0"),
    episodes("0 0 1 | 0 0 1"),
    episodes("1 0 0, 0 0 1, 0 0 1"),
    episodes("0 0 1, 1 1 -2, 0 0 4"),
    episodes("0 0 0, 1 1 0, 0 1 1"),
    episodes("0 0 1 | 0 0 1 | 0 0 4"),
    episodes("0 0 0 | 1 0 0, 2 0 1"),
    episodes("0 0 0, 1 0 0 | 2 0 1"),
    episodes("0 1 1/3"),
    episodes("0 0 1e-9, 1 0 3e-9"),
    episodes("0 0 1e9, 1 0 3e9"),
    episodes("0 1 0, 0 1 0 | 0 0 1, 0 1 1 | 0 0 4, 0 0 0"),
]

# Long episodes, many visits and many pairs.
LONG_EPISODES = [
    played(count=2, length=12, states=3, actions=2),
    played(count=30, length=1, states=1, actions=1),
    played(count=1, length=300, states=150, actions=2),
    played(count=40, length=5, states=40, actions=7),
    played(count=1100, length=1, states=1, actions=1),
]
