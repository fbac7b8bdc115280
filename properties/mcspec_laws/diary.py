"""A small world for the laws of Fig. 16.10."""

import random
from types import SimpleNamespace

from mcspec.trajectory import Step

STATES = 3


class Diary:
    """An environment of n actions that moves and pays at random, and writes down what was done in it."""

    def __init__(self, n: int, seed: int, length: int, terminates: bool = False) -> None:
        self.action_space = SimpleNamespace(n=n)
        self.rng, self.length, self.terminates = random.Random(seed), length, terminates
        self.episodes: list[list[Step]] = []

    def reset(self) -> tuple[int, None]:
        self.episodes.append([])
        self.x = self.rng.randrange(STATES)
        return self.x, None

    def step(self, a: int) -> tuple[int, int, bool, bool, None]:
        if len(self.episodes[-1]) >= self.length:
            raise RuntimeError("a step after the end of the episode")
        r = self.rng.randint(-3, 3)
        self.episodes[-1].append((self.x, a, r))
        self.x, over = self.rng.randrange(STATES), len(self.episodes[-1]) >= self.length
        return self.x, r, over and self.terminates, over and not self.terminates, None
