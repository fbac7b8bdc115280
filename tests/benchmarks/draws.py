"""The power and the false-alarm rate of the sequential test of actions.

Usage: python tests/benchmarks/draws.py. Draws come from one batch or one run, at the level that `check` uses.
False alarms are counted at a raised level, since at the real one there would be none to count.
"""

import random
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mcspec_check.diagnose.policies import wrong_probabilities
from mcspec_check.judge.actions import ActionJudge
from mcspec_check.replay.model import Model

sys.path.insert(0, str(Path(__file__).parents[1]))
from learners import FAULTY, RIGHT, SCHEDULES, ZHOU, masked, play, random_start, right, scheduled, stored

TRIALS, RAISED_LEVEL = 500, 0.05
SIZES = (5, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 250, 300, 350, 400, 500, 750, 1000, *range(1500, 12_001, 250))
FOUR = [1, 3, 2, 0]
PROBES = {
    "epsilon-swapped": (FOUR, 0),
    "explores-non-greedy-only": ([1, 0], 0.9),
    "never-explores-last": (FOUR, 0.9),
    "never-explores": (FOUR, 0.9),
    "ignores-q": (FOUR, 0),
    "argmin": (FOUR, 0),
    "normal-draw": (FOUR, 0),
    "epsilon-applied-twice": (list(range(32)), 0.6),
    "max-starts-at-zero": ([-2, -1], 0),
    "zero-sum-row-unseen": ([1, -1], 0),
    "probabilities-not-normalised": ([1, 0], 1),
}


def needed(caught):
    """The least size at which 99 trials in 100 fail."""
    for size in SIZES:
        misses = 0
        for trial in range(TRIALS):
            misses += not caught(size, trial)
            if misses > TRIALS // 100:
                break
        else:
            return f"{size:,}"
    return f"over {SIZES[-1]:,}"


def sampler(row, epsilon, weights):
    def caught(size, trial):
        judge, rng = ActionJudge("constant"), np.random.default_rng([size, trial])
        judge.feed_draws(row, epsilon, rng.choice(len(row), size, p=np.divide(weights, sum(weights))))
        return judge.failed

    return caught


def stale(size, trial):
    judge = ActionJudge()
    run = play(FAULTY["stale-policy"], 0, n=2, episodes=size, T=1, states=1, drift=1, seed=trial)
    judge.feed(run, [Model(ZHOU)], scripted=True)
    return judge.failed


def on_probes(policy, trial, watched, seeds_itself=False):
    """Whether it fails on six probes."""
    judge, seeds = ActionJudge(level=RAISED_LEVEL), random.Random(trial)
    for epsilon in (0.9, 0.9, 0.3, 0.3, 0.3, 0):
        world, own = (trial, trial) if seeds_itself else (seeds.random(), seeds.random())
        judge.feed(play(policy, epsilon, episodes=150, seed=world, own_seed=own, watched=watched), [Model(ZHOU)], True)
    return judge.failed


def on_its_own(policy, trial, watched):
    """Whether it fails on one run in a world of many states that seldom pays. A log comes with no ε."""
    judge, shape = ActionJudge(level=RAISED_LEVEL), {"states": 60, "T": 8, "rewards": (0,) * 9 + (1,)}
    run = play(policy, 0.3, episodes=600, seed=trial, watched=watched, **shape)
    judge.feed(run if watched else replace(run, epsilon=None), [Model(ZHOU)])
    return judge.failed


def false_alarms(trials=100):
    routes = {
        "Watched probes": partial(on_probes, watched=True),
        "The same, seeding itself": partial(on_probes, watched=True, seeds_itself=True),
        "The protocol": partial(on_probes, watched=False),
        "Its own world": partial(on_its_own, watched=True),
        "A log": partial(on_its_own, watched=False),
    }
    styles = RIGHT | {name: scheduled(rate) for name, rate in SCHEDULES.items()}
    styles |= {"stored vectors": stored, "exploring starts": random_start(right), "legal moves": masked}
    print(
        f"\n| False alarms in {trials}, at level {RAISED_LEVEL} | {' | '.join(routes)} |\n|---|{'--:|' * len(routes)}"
    )
    for style, policy in styles.items():
        counts = [
            "" if policy is masked and route.func is on_probes else sum(route(policy, trial) for trial in range(trials))
            for route in routes.values()
        ]
        print(f"| {style} | {' | '.join(map(str, counts))} |", flush=True)


def main():
    print("| Mistake | Actions | ε | Draws to catch it 99 times in 100 | Target |\n|---|--:|--:|--:|--:|")
    twice = "epsilon-applied-twice"
    for fault, (row, epsilon) in [*PROBES.items(), (twice, (list(range(6)), 0.45))]:
        draws = needed(sampler(row, epsilon, wrong_probabilities(row, epsilon)[fault]))
        print(f"| {fault} | {len(row)} | {epsilon} | {draws} | 400 |", flush=True)
    print(f"| stale-policy, in a learner | 2 | 0 | {needed(stale)} | 400 |")
    for n in (4, 8):
        for name, rate in ("low", 0.81), ("high", 0.99):
            weights = [1 - rate + rate / n] + [rate / n] * (n - 1)
            draws = needed(sampler(list(range(n, 0, -1)), 0.9, weights))
            print(f"| ε 10% too {name} | {n} | 0.9 | {draws} | 5,000 |", flush=True)
    false_alarms()


if __name__ == "__main__":
    main()
