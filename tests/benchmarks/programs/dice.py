"""A game of dice with a constant α, a table keyed by pairs, and ties broken at random."""

import random

CHOICES = ("roll", "hold", "double")


def turn(score, choice):  # world
    gain = random.randint(0, 2) * CHOICES.index(choice) - 1  # world
    return (score + gain) % 4, gain, random.random() < 0.25  # world


def choose(q, score, eps):
    if random.uniform(0, 1) < eps:
        return random.choice(CHOICES)
    values = [q.get((score, choice), 0.0) for choice in CHOICES]
    top = max(values)
    ties = [choice for choice, value in zip(CHOICES, values, strict=True) if value == top]
    return random.choice(ties)


def main():
    q = {}
    alpha, gamma, eps = 0.1, 0.8, 0.3
    for _ in range(5000):
        score, over = 0, False
        history, rewards = [], []
        while not over:
            choice = choose(q, score, eps)
            history.append((score, choice))
            score, reward, over = turn(score, choice)
            rewards.append(reward)
        for i, pair in enumerate(history):
            if pair in history[:i]:
                continue
            weights = [gamma**k for k in range(len(rewards) - i)]
            G = sum(w * r for w, r in zip(weights, rewards[i:], strict=False))
            old = q.get(pair, 0.0)
            q[pair] = old + alpha * (G - old)
    print(q)


if __name__ == "__main__":
    main()
