"""A class for any Gymnasium world, with a method for each line of the box."""

import random


class FirstVisit:
    def __init__(self, env, gamma=0.9, epsilon=0.2):
        self.env, self.gamma, self.epsilon = env, gamma, epsilon
        self.actions = list(range(env.action_space.n))
        self.Q, self.returns = {}, {}

    def best_action(self, state):
        values = [self.Q.get((state, action), 0) for action in self.actions]
        return values.index(max(values))

    def policy(self, state):
        roll = random.random()
        if roll >= self.epsilon:
            return self.best_action(state)
        return random.choice(self.actions)

    def generate(self):
        episode, done = [], False
        state, _ = self.env.reset()
        while not done:
            action = self.policy(state)
            next_state, reward, terminated, truncated, _ = self.env.step(action)
            episode.append((state, action, reward))
            done = terminated or truncated
            state = next_state
        return episode

    def is_first(self, episode, t):
        earlier = [(state, action) for state, action, _ in episode[:t]]
        return episode[t][:2] not in earlier

    def train(self, n_episodes):
        for _ in range(n_episodes):
            episode = self.generate()
            G = 0
            for t in reversed(range(len(episode))):
                state, action, reward = episode[t]
                G = self.gamma * G + reward
                if self.is_first(episode, t):
                    self.returns.setdefault((state, action), []).append(G)
                    sample = self.returns[state, action]
                    self.Q[state, action] = sum(sample) / len(sample)
        return self.Q
