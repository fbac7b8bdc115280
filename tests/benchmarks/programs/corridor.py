"""A corridor as a class, a table of probabilities as the policy, and lists of returns."""

import random
from collections import defaultdict

import numpy as np

GAMMA, EPSILON, MOVES = 0.9, 0.3, (-1, 0, 1)


class Corridor:  # world
    def reset(self):  # world
        self.cell = 2  # world
        return self.cell  # world

    def step(self, action):  # world
        self.cell += MOVES[action] if random.random() < 0.8 else -1  # world
        return self.cell, {0: -3, 5: 10}.get(self.cell, -1), self.cell in (0, 5)  # world


def play(world, policy):
    episode = []
    state, done = world.reset(), False
    while not done:
        action = np.random.choice(3, p=policy[state])
        next_state, reward, done = world.step(action)
        episode.append((state, action, reward))
        state = next_state
    return episode


def control(world, n_episodes):
    Q = np.zeros((6, 3))
    policy = np.ones((6, 3)) / 3
    returns = defaultdict(list)
    for _ in range(n_episodes):
        episode = play(world, policy)
        pairs = [(s, a) for s, a, _ in episode]
        G = 0
        for t in range(len(episode) - 1, -1, -1):
            s, a, r = episode[t]
            G = GAMMA * G + r
            if (s, a) not in pairs[:t]:
                returns[s, a].append(G)
                Q[s, a] = np.mean(returns[s, a])
                best = np.argmax(Q[s])
                for other in range(3):
                    if other == best:
                        policy[s, other] = 1 - EPSILON + EPSILON / 3
                    else:
                        policy[s, other] = EPSILON / 3
    return Q, policy


Q, policy = control(Corridor(), 3000)
