"""How often does `mcspec check` withhold a pass from a right learner? Each check has its own style, and no options."""

import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from mcspec_check import check

LEARNER = """
import random

import gymnasium as gym
import numpy as np


def train(env, episodes{parameters}):
    n, Q, N, other = env.action_space.n, {{}}, {{}}, random.Random(1)
    rng = {generator}
    for k in range(episodes):
        steps, over, (x, _) = [], False, env.reset()
        while not over:
            if x not in Q:
                Q[x], N[x] = [{number}({start}) for _ in range(n)], [0] * n
            row, top = Q[x], max(Q[x])
            a = int(rng.random() * n) if {start_rule}rng.random() < {rate} else {ties}
            reached, r, terminated, truncated, _ = env.step(a)
            steps.append((x, a, r))
            x, over = reached, terminated or truncated
        G, samples = 0, []
        for left, (x, a, r) in enumerate(reversed(steps), start=1):
            G = {number}(r + {discount} * G)
            samples.append(((x, a), G / {divisor}))
        for (x, a), R in {samples}:
            N[x][a] += 1
            Q[x][a] = {number}(Q[x][a] + (R - Q[x][a]) * {step})
    return Q


{call}
"""
TIES = {
    "first": "row.index(top)",
    "last": "n - 1 - row[::-1].index(top)",
    "random": "other.choice([b for b in range(n) if row[b] == top])",
    "near": "other.choice([b for b in range(n) if top - row[b] <= 1e-8 + 1e-5 * abs(top)])",
    "untried first": "N[x].index(0) if 0 in N[x] else row.index(top)",
}
GENERATORS = {
    "random": "random",
    "np.random": "np.random",
    "default_rng": "np.random.default_rng(random.getrandbits(32))",
    "self-seeded Random": "random.Random({seed})",
    "self-seeded default_rng": "np.random.default_rng({seed})",
}
VISITS = {"first": "dict(samples).items()", "every": "samples[::-1]", "every, backwards": "samples"}
STARTS = {"0": "0", "optimistic": "5", "random": "other.gauss(0, 1)"}
SCHEDULES = {
    "decaying": "max(0.05, epsilon * 0.995**k)",
    "linear": "max(0.1, epsilon - 0.1 * k / episodes)",
    "ε/k": "epsilon / (k + 1)",
    "max(ε, 1/k)": "max(epsilon, 1 / (k + 1))",
    "1/k": "max(0.02, 1 / (k + 1))",
    "by state": "50 / (50 + sum(N[x]))",
}
WORLDS = ("FrozenLake-v1", "Blackjack-v1", "Taxi-v4")
FIXED = (0.01, 0.05, 0.1, 0.3, 0.5, 0.9)


def style(seed):
    pick = random.Random(seed).choice
    spec = pick(["zhou", "sutton-barto"])
    return {
        "spec": spec,
        "ties": pick([*TIES]),
        "numbers": pick(["float", "np.float32"]),
        "generator": pick([*GENERATORS]),
        "visits": pick([name for name in VISITS if spec != "zhou" or name != "first"]),
        "step": "1/N" if spec == "zhou" else pick(["1/N", "α"]),
        "initial Q": "0" if spec == "zhou" else pick([*STARTS]),
        "ε": pick(["passed"] * 8 + [*SCHEDULES, *FIXED]),
        "first step": pick(["ε-greedy"] * 3 + ["random"]),
        "world": pick(["none", "none", *WORLDS]),
    }


def judge(seed):
    chosen = style(seed)
    epsilon, discounts, constant = chosen["ε"], chosen["spec"] == "sutton-barto", chosen["step"] == "α"
    rate = str((SCHEDULES | {"passed": "epsilon"}).get(epsilon, epsilon))
    source = LEARNER.format(
        parameters=", epsilon=0.2" * ("epsilon" in rate) + ", gamma=0.9" * discounts + ", alpha=0.1" * constant,
        call=f"Q = train(gym.make({chosen['world']!r}), 100_000)" * (chosen["world"] != "none"),
        start_rule="not steps or " * (chosen["first step"] == "random"),
        generator=GENERATORS[chosen["generator"]].format(seed=seed),
        number=chosen["numbers"],
        start=STARTS[chosen["initial Q"]],
        rate=rate,
        ties=TIES[chosen["ties"]],
        discount="gamma" if discounts else 1,
        divisor=1 if discounts else "left",
        samples=VISITS[chosen["visits"]],
        step="alpha" if constant else "(1 / N[x][a])",
    )
    with TemporaryDirectory() as folder:
        (path := Path(folder, "mc.py")).write_text(source, encoding="utf-8")
        report = check(path, seed=seed)
    if not report:
        print(seed, chosen, report, sep="\n", file=sys.stderr, flush=True)
    return report.verdict.value


def main(checks=1000):
    start, rows = time.perf_counter(), defaultdict(Counter)
    with ProcessPoolExecutor() as pool:
        for seed, verdict in enumerate(pool.map(judge, range(checks))):
            for row in ["all", *(f"{name}: {value}" for name, value in style(seed).items())]:
                rows[row][verdict] += 1
    print("| Learners | Checks | Fail | Error | Inconclusive |\n| --- | ---: | ---: | ---: | ---: |")
    for row, count in sorted(rows.items()):
        print(f"| {row} | {count.total():,} | {count['fail']} | {count['error']} | {count['inconclusive']} |")
    print(f"\nThe checks took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
