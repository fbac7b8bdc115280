"""A plain Monte Carlo learner on scripted states, whose policy the tests of the sequential test replace."""

import random

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.record.recording import Recording
from mcspec_check.replay.steps import Steps, Writes

ZHOU = Convention()


def argmax(row):
    return row.index(max(row))


def right(at):
    return at.greedy()


class Moment:
    """All that a policy might look at."""

    def __init__(self, n, epsilon, rng):
        self.n, self.epsilon, self.rng = n, epsilon, rng
        self.asked, self.drawn, self.kept = epsilon, None, {}

    def below(self, threshold):
        """A uniform draw, whose threshold a watcher would see."""
        self.drawn = threshold if self.drawn is None else self.drawn
        return self.rng.random() < threshold

    def uniform(self):
        return self.rng.randrange(self.n)

    def greedy(self, best=None, epsilon=None):
        if self.below(self.epsilon if epsilon is None else epsilon):
            return self.uniform()
        return argmax(self.row) if best is None else best


def play(
    policy,
    epsilon,
    n=4,
    episodes=200,
    T=5,
    states=5,
    rewards=(-1, 0, 1, 2),
    seed=0,
    rule=ZHOU,
    start=0.0,
    own_seed=None,
    drift=0,
    watched=False,
):
    """The recording of a run. If `watched`, it also has the ε held, the draws and the stores."""
    world = random.Random(seed)
    at = Moment(n, epsilon, random.Random(f"learner {seed if own_seed is None else own_seed}"))
    Q = [[start() if callable(start) else start for _ in range(n)] for _ in range(states)]
    count = [[0] * n for _ in range(states)]
    old, played, held, drawn, writes = [row[:] for row in Q], [], [], [], []
    at.episodes = episodes
    for at.episode in range(episodes):
        at.steps = []
        for at.t in range(T):
            x = at.state = world.randrange(states)
            at.row, at.old, at.count, at.drawn = Q[x], old[x], count[x], None
            at.steps.append((x, policy(at), world.choice(rewards) - drift * at.episode**2))
            held.append(at.epsilon)
            drawn.append(at.drawn)
        old = [row[:] for row in Q]
        for (x, a), G in rule.samples(at.steps):
            count[x][a] += 1
            Q[x][a] = float(rule.mean(Q[x][a], count[x][a], G))
            writes.append((at.episode, x, a, Q[x][a], np.nan))
        played.append(at.steps)
    seen = {"epsilon": epsilon, "gamma": rule.gamma, "alpha": rule.alpha}
    if watched:
        seen |= {"held_epsilon": np.array(held, float), "drawn_epsilon": np.array(drawn, float)}
        seen |= {"writes": Writes(*map(np.array, zip(*writes, strict=True)))}
    return Recording.of(Steps.of(played), np.array(Q, float), **seen)


def other(at):
    return at.rng.choice([a for a in range(at.n) if a != argmax(at.row)])


def exploring(draw):
    return lambda at: draw(at) if at.below(at.epsilon) else argmax(at.row)


def unnormalised(at):
    weights = [1 - at.epsilon if a == argmax(at.row) else at.epsilon / at.n for a in range(at.n)]
    at.drawn = at.n * min(weights) / sum(weights)
    return at.rng.choices(range(at.n), weights)[0]


def coin_per_episode(at):
    if at.t == 0:
        at.kept = {}
    if at.state not in at.kept:
        at.kept[at.state] = at.uniform() if at.rng.random() < at.epsilon else argmax(at.row)
    return at.kept[at.state]


def scheduled(rate, named=False, draw=right):
    """ε-greedy at `rate(at)`, which is also the learner's own variable for ε if `named`."""

    def policy(at):
        at.epsilon = rate(at)
        action = draw(at)
        at.epsilon = at.epsilon if named else at.asked
        return action

    return policy


def random_start(policy):
    return lambda at: policy(at) if at.t else at.uniform()


def stored(at):
    """A probability vector for each state, made with the ε of the state's last update."""
    at.epsilon = at.asked * 0.99**at.episode
    if at.t == 0:
        at.kept |= {x: at.epsilon for x, _, _ in getattr(at, "last", [])}
        at.last = at.steps
    return at.greedy(epsilon=at.kept[at.state]) if at.state in at.kept else at.uniform()


def masked(at):
    legal = [a for a in range(at.n) if a <= 1 + at.state % 3]
    return at.rng.choice(legal) if at.below(at.epsilon) else max(legal, key=at.row.__getitem__)


def swapped(at):
    return argmax(at.row) if at.below(at.epsilon) else at.uniform()


FAULTY = {
    "epsilon-swapped": swapped,
    "explores-non-greedy-only": exploring(other),
    "never-explores-last": exploring(lambda at: at.rng.randrange(at.n - 1)),
    "never-explores": lambda at: argmax(at.row),
    "ignores-q": lambda at: at.uniform(),
    "argmin": lambda at: at.greedy(at.row.index(min(at.row))),
    "normal-draw": lambda at: at.uniform() if at.rng.gauss(0, 1) < at.epsilon else argmax(at.row),
    "epsilon-applied-twice": lambda at: at.greedy(at.greedy()),
    "max-starts-at-zero": lambda at: at.greedy(argmax(at.row) if max(at.row) > 0 else 0),
    "zero-sum-row-unseen": lambda at: at.uniform() if sum(at.row) == 0 else at.greedy(),
    "stale-policy": lambda at: at.greedy(argmax(at.old)),
    "probabilities-not-normalised": unnormalised,
    "epsilon-rises": scheduled(lambda at: at.asked + (1 - at.asked) * at.episode / at.episodes, named=True),
    "coin-per-episode": coin_per_episode,
}
SCHEDULES = {
    "geometric": lambda at: at.asked * 0.99**at.episode,
    "geometric to a floor": lambda at: max(0.05, at.asked * 0.99 ** (at.episode + 1)),
    "linear to a floor": lambda at: max(0.1, at.asked - 0.1 * at.episode / at.episodes),
    "linear past 0": lambda at: at.asked - 2 * at.episode / at.episodes,
    "towards a floor": lambda at: 0.05 + (at.asked - 0.05) * 0.99**at.episode,
    "lowered once": lambda at: at.asked - 0.1 / at.episodes,
    "ε/k": lambda at: at.asked / (at.episode + 1),
    "halved": lambda at: at.asked * 0.5**at.episode,
    "max(ε, 1/k)": lambda at: max(at.asked, 1 / (at.episode + 1)),
    "by state": lambda at: at.asked * 20 / (20 + sum(at.count)),
    "by step": lambda at: at.asked * 0.8**at.t,
}


def among(at, tied):
    return at.greedy(at.rng.choice([a for a in range(at.n) if tied(a)] or range(at.n)))


RIGHT = {
    "first of the ties": right,
    "last of the ties": lambda at: at.greedy(at.n - 1 - argmax(at.row[::-1])),
    "random ties": lambda at: among(at, lambda a: at.row[a] == max(at.row)),
    "isclose ties": lambda at: among(at, lambda a: abs(at.row[a] - max(at.row)) <= 1e-8 + 1e-5 * abs(max(at.row))),
    "uniform in unseen states": lambda at: at.greedy() if any(at.count) else at.uniform(),
    "untried actions first": lambda at: at.greedy(at.count.index(0) if 0 in at.count else None),
    "untried actions left out": lambda at: among(
        at, lambda a: at.count[a] and at.row[a] == max(q for q, c in zip(at.row, at.count, strict=True) if c)
    ),
}
