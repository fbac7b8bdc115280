"""A generator of steps, a greedy policy kept in a dict, and returns computed in an array."""

import random

import numpy as np

WIDTH, N_ACTIONS = 4, 3


def move(position, action):  # world
    position = max(position + action - 1 - (random.random() < 0.2), 0)  # world
    return position, 4 if position == WIDTH else action - 3, position == WIDTH or random.random() < 0.1  # world


def steps(policy, epsilon):
    position, done = 0, False
    while not done:
        explore = random.random() < epsilon
        action = random.randint(0, N_ACTIONS - 1) if explore else policy[position]
        following, reward, done = move(position, action)
        yield position, action, reward
        position = following


def learn(episodes, gamma, epsilon):
    total = np.zeros((WIDTH, N_ACTIONS))
    count = np.zeros((WIDTH, N_ACTIONS))
    Q = np.zeros((WIDTH, N_ACTIONS))
    policy = dict.fromkeys(range(WIDTH), 0)
    for _ in range(episodes):
        states, actions, rewards = zip(*steps(policy, epsilon), strict=True)
        discounts = gamma ** np.arange(len(rewards))
        for t in range(len(states)):
            s, a = states[t], actions[t]
            G = np.dot(discounts[: len(rewards) - t], rewards[t:])
            total[s, a] += G
            count[s, a] += 1
            Q[s, a] = total[s, a] / count[s, a]
        for s in states:
            policy[s] = int(Q[s].argmax())
    return Q


print(learn(4000, 0.9, 0.3))
