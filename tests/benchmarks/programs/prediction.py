"""First-visit prediction of V, for any Gymnasium world."""

from collections import defaultdict


def discounted(rewards, gamma):
    G = 0.0
    for k, reward in enumerate(rewards):
        G += gamma**k * reward
    return G


def mc_prediction(policy, env, n_episodes, gamma=0.9):
    sums = defaultdict(float)
    visits = defaultdict(int)
    V = defaultdict(float)
    for _ in range(n_episodes):
        states, rewards = [], []
        state, _ = env.reset()
        while True:
            reached, reward, terminated, truncated, _ = env.step(policy(state))
            states.append(state)
            rewards.append(reward)
            if terminated or truncated:
                break
            state = reached
        for state in set(states):
            first = states.index(state)
            G = discounted(rewards[first:], gamma)
            sums[state] += G
            visits[state] += 1
            V[state] = sums[state] / visits[state]
    return V
