"""A course's template: helpers for the policy, the episode and its returns."""

import random
from collections import defaultdict

import numpy as np


def pick(Q, state, nA, epsilon):
    probs = np.full(nA, epsilon / nA)
    greedy = np.argmax(Q[state])
    probs[greedy] += 1.0 - epsilon
    return random.choices(range(nA), weights=probs)[0]


def rollout(env, Q, epsilon):
    trajectory = []
    state, _ = env.reset()
    done = False
    while not done:
        action = pick(Q, state, env.action_space.n, epsilon)
        next_state, reward, terminated, truncated, _ = env.step(action)
        trajectory.append([state, action, reward])
        done = terminated or truncated
        state = next_state
    return trajectory


def backwards(trajectory, gamma):
    found = []
    G = 0
    for step in trajectory[::-1]:
        G = step[2] + gamma * G
        found.insert(0, G)
    return found


def mc_control(env, n_episodes, gamma=0.9, epsilon=0.2):
    Q = defaultdict(lambda: np.zeros(env.action_space.n))
    counts = defaultdict(float)
    for _ in range(n_episodes):
        trajectory = rollout(env, Q, epsilon)
        Gs = backwards(trajectory, gamma)
        seen = set()
        for t in range(len(trajectory)):
            state, action, _ = trajectory[t]
            key = (state, action)
            if key not in seen:
                seen.add(key)
                counts[key] += 1
                Q[state][action] += (Gs[t] - Q[state][action]) / counts[key]
    return Q
