"""The power and the false-alarm rate of the sequential test of actions.

Usage: python tests/benchmarks/draws.py. Draws come from one batch or one call, at the level that `check` uses.
"""

import random
import sys
from pathlib import Path

import numpy as np

from mcspec_check.judge.actions import Judge, wrong_probabilities
from mcspec_check.replay.pipeline import Model

sys.path.insert(0, str(Path(__file__).parents[1]))
from learners import FAULTY, RIGHT, ZHOU, play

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
        judge, rng = Judge(), np.random.default_rng([size, trial])
        judge.feed_draws(row, epsilon, rng.choice(len(row), size, p=np.divide(weights, sum(weights))))
        return judge.failed

    return caught


def stale(size, trial):
    judge = Judge()
    judge.feed(play(FAULTY["stale-policy"], 0, n=2, episodes=size, T=1, states=1, drift=1, seed=trial), Model(ZHOU))
    return judge.failed


def false_alarms(policy, seeds_itself, trials=200):
    """Each subject is asked after each of its calls, and any failure counts."""
    alarms = 0
    for trial in range(trials):
        judge, seeds = Judge(level=RAISED_LEVEL), random.Random(trial)
        for epsilon in (0.3, 0.3, 0.3, 0.9, 0.9, 0):
            own_seed = trial if seeds_itself else seeds.random()
            run = play(policy, epsilon, episodes=60, seed=trial if seeds_itself else seeds.random(), own_seed=own_seed)
            judge.feed(run, Model(ZHOU))
            if judge.failed:
                alarms += 1
                break
    return alarms, trials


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

    print(f"\n| Right learner | False alarms at level {RAISED_LEVEL} | The same, seeding itself |\n|---|--:|--:|")
    for style, policy in RIGHT.items():
        counts = [false_alarms(policy, seeds_itself) for seeds_itself in (False, True)]
        print(f"| {style} | " + " | ".join(f"{alarms} of {trials}" for alarms, trials in counts) + " |", flush=True)


if __name__ == "__main__":
    main()
