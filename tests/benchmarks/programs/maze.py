"""An agent that keeps its own memory, with a falling ε, in a small maze."""

from collections import defaultdict

import numpy as np


class Maze:  # world
    def reset(self):  # world
        self.at = (0, 0)  # world
        return self.at  # world

    def step(self, action):  # world
        down, right = [(0, 1), (1, 0), (0, -1), (-1, 0)][action]  # world
        self.at = (min(max(self.at[0] + down, 0), 1), min(max(self.at[1] + right, 0), 2))  # world
        return self.at, 5.0 if self.at == (1, 2) else -0.5, self.at == (1, 2) or np.random.rand() < 0.1  # world


class Agent:
    def __init__(self, n_actions, gamma, epsilon):
        self.n_actions = n_actions
        self.gamma = gamma
        self.epsilon = epsilon
        self.Q = defaultdict(lambda: np.zeros(n_actions))
        self.N = defaultdict(lambda: np.zeros(n_actions))
        self.memory = []

    def greedy(self, state):
        values = self.Q[state]
        return int(np.argmax(values))

    def choose(self, state):
        if np.random.random() > self.epsilon:
            return self.greedy(state)
        return np.random.randint(self.n_actions)

    def remember(self, state, action, reward):
        self.memory.append((state, action, reward))

    def learn(self):
        G = 0
        for state, action, reward in reversed(self.memory):
            G = reward + self.gamma * G
            self.N[state][action] += 1
            rate = 1 / self.N[state][action]
            error = G - self.Q[state][action]
            self.Q[state][action] += rate * error
        self.memory = []
        self.epsilon = max(0.2, self.epsilon * 0.999)


maze = Maze()
agent = Agent(4, 0.9, 0.5)
for _ in range(3000):
    state, done = maze.reset(), False
    while not done:
        action = agent.choose(state)
        next_state, reward, done = maze.step(action)
        agent.remember(state, action, reward)
        state = next_state
    agent.learn()
