"""Functions in the six plain roles, right or with a fault, written apart from the replay."""

import random

import numpy as np


def evaluator(fault="", first=False, number=float, backward=False, initial=0.0):
    """An `evaluate` that shares no code with the oracle, with one mistake planted."""

    def evaluate(episodes, gamma=None, alpha=None, horizon=None):
        Q, N, kept = {}, {}, []
        key = (lambda x, a: a) if fault == "aliased-rows" else (lambda x, a: (x, a))
        for k, episode in enumerate(episodes, start=1):
            kept = kept + episode if fault == "buffer-not-cleared" else episode
            N = {} if fault == "counts-reset" else N
            for x, a, _ in episode if fault == "counts-before-updating" else ():
                N[x, a] = N.get((x, a), 0) + 1
            for end in range(1, len(kept) + 1) if fault == "updates-mid-episode" else [len(kept)]:
                pairs, rewards = [tuple(step[:2]) for step in kept[:end]], [number(step[2]) for step in kept[:end]]
                due = steps_due(pairs, first, fault)
                Rs = returns_of(rewards, gamma, horizon or end, fault, due)
                for t in reversed(due) if backward else due:
                    x, a = pairs[t]
                    counted = x if fault in ("count-by-state", "returns-by-state") else (x, a)
                    N[counted] = N.get(counted, fault == "count-starts-at-one") + (fault != "counts-before-updating")
                    s = {"count-by-episode": k, "keeps-last-return": 1}.get(fault, N[counted])
                    q = Q.get(x if fault == "returns-by-state" else key(x, a), number(initial))
                    q += number(alpha) * (Rs[t] - q) if alpha else (Rs[t] - q) / s
                    Q[key(x, a)] = int(q) if fault == "integer-table" else q
                    if fault == "returns-by-state":
                        Q[x] = q
        pairs = {(x, a) for episode in episodes for x, a, _ in episode}
        return [[x, a, Q.get(key(x, a), 0)] for x, a in pairs]

    return evaluate


def steps_due(pairs, first, fault):
    if fault == "start-only":
        return [0]
    if fault == "first-step-skipped":
        return list(range(1, len(pairs)))
    if fault == "pair-tested-apart":
        states, actions = zip(*pairs, strict=True)
        return [t for t, (x, a) in enumerate(pairs) if x not in states[:t] or a not in actions[:t]]
    seen = [x for x, _ in pairs] if fault == "first-visit-by-state" else pairs
    places = range(len(pairs))
    if fault == "last-visit":
        return sorted({seen[t]: t for t in places}.values())
    if first != (fault in ("first-visit", "every-visit")):
        return sorted({seen[t]: t for t in reversed(places)}.values())
    return list(places)


def returns_of(rewards, gamma, T, fault="", due=()):
    rewards = [*rewards[:-1], 0] if fault == "final-reward-lost" else rewards
    rewards = [*rewards[1:], 0] if fault == "skips-own-reward" else rewards
    g = 1 if gamma is None or fault == "discount-ignored" else gamma
    G, Rs = 0, {}
    for t in range(len(rewards))[:: 1 if fault == "sums-the-past" else -1]:
        if fault != "repeat-drops-reward" or t in due:
            G = {
                "discounts-own-reward": g * (G + rewards[t]),
                "discounts-the-reward": G + g * rewards[t],
                "discounts-from-the-start": G + g**t * rewards[t],
                "return-added-twice": G + rewards[t] + g * G,
                "own-reward-only": rewards[t],
            }.get(fault, rewards[t] + g * G)
        Rs[t] = G if gamma is not None else G / {"sum-not-mean": 1, "divides-by-horizon": T}.get(fault, T - t)
    return [Rs[0 if fault == "whole-episode-return" else t] for t in range(len(rewards))]


def fixed_T(episodes, horizon):
    return evaluator()([[episode[t] for t in range(horizon)] for episode in episodes])


def small_table(episodes):
    table = np.zeros((2, 2))
    for x, a, q in evaluator()(episodes):
        table[x, a] = q
    return [[x, a, table[x, a]] for x in range(2) for a in range(2)]


def probabilities(q_values, epsilon, best=lambda q: [np.argmax(q)], number=float):
    pi = np.full(len(q_values), epsilon / len(q_values), number)
    pi[best(np.array(q_values, number))] += (1 - epsilon) / len(best(np.array(q_values, number)))
    return pi.tolist()


def sampler(pi):
    def choose_action(q_values, epsilon, draws, seed):
        return random.Random(seed).choices(range(len(q_values)), pi(q_values, epsilon), k=draws)

    return choose_action


def close_to_best(q):
    return np.flatnonzero(np.isclose(q, q.max()))
