"""Fig. 16.10 as one script, with words for states and actions."""

import random

ACTIONS = ["water", "wait"]
NEXT = {"dry": ["dry", "green"], "green": ["green", "soaked", "dry"], "soaked": ["green", "soaked"]}  # world


def grow(state, action):  # world
    reached = random.choice(NEXT[state][action == "water" :])  # world
    return reached, {"dry": -1, "green": 2, "soaked": -2}[reached]  # world


T, epsilon = 6, 0.25
Q = {x: dict.fromkeys(ACTIONS, 0) for x in NEXT}
count = {x: dict.fromkeys(ACTIONS, 0) for x in NEXT}
for _ in range(4000):
    x = "green"
    xs, acts, rs = [], [], []
    for _ in range(T):
        coin = random.random()
        if coin < epsilon:  # noqa: SIM108
            a = random.choice(ACTIONS)
        else:
            a = max(Q[x], key=Q[x].get)
        reached, reward = grow(x, a)
        xs.append(x)
        acts.append(a)
        rs.append(reward)
        x = reached
    for t in range(T):
        total = 0
        for i in range(t, T):
            total += rs[i]
        R = total / (T - t)
        n = count[xs[t]][acts[t]]
        Q[xs[t]][acts[t]] = (Q[xs[t]][acts[t]] * n + R) / (n + 1)
        count[xs[t]][acts[t]] = n + 1
print(Q)
