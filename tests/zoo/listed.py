"""The mistakes that have a name, most of them in two styles."""

from zoo.case import Case, S

# Lines of the learners that several mistakes change.
FIGURE_MEAN = "(Q[x][a] * count[x][a] + R) / (count[x][a] + 1)"
AGENT_RETURN = "G = self.gamma * G + reward"
AGENT_FIRST = "first[state, action] == t"
PAIRS_FIRST = "visited.index(visited[t]) == t"
BEST_PROBABILITY = "probs[best] = 1 - epsilon + epsilon / n"
NO_WAY_OUT = '"FrozenLake-v1", desc=["SF", "FF"]'

MISTAKES = {
    "sum-not-mean": {"figure": {" / (T - t)": ""}, "global_env": {"tail / length": "tail"}},
    "divides-by-horizon": {"figure": {"/ (T - t)": "/ T"}, "vectorised": {"/ steps_left": "/ len(rewards)"}},
    "whole-episode-return": {
        "figure": {"sum(r[t:]) / (T - t)": "sum(r) / T"},
        "factory": {"enumerate(game[i:])": "enumerate(game)"},
    },
    "skips-own-reward": {
        "factory": {"game[i:]": "game[i + 1 :]"},
        "pairs": {"R[t + 1]": "(R[t + 2] if t + 2 < len(R) else 0)"},
    },
    "final-reward-lost": {
        "script": {"rewards.append(reward)": "rewards.append(0 if terminated or truncated else reward)"},
        "factory": {"game[i:]": "game[i:-1]"},
    },
    "sums-the-past": {
        "agent": {"reversed(range(len(memory)))": "range(len(memory))"},
        "script": {"range(len(pairs) - 1, -1, -1)": "range(len(pairs))"},
    },
    "discount-ignored": {"factory": {"discount_factor**k * ": ""}, "driver": {"self.gamma * G": "G"}},
    "discounts-own-reward": {
        "agent": {AGENT_RETURN: "G = self.gamma * (G + reward)"},
        "factory": {"discount_factor**k": "discount_factor ** (k + 1)"},
    },
    "first-visit": {
        "figure": {"R = sum(": "if (x, a) in zip(xs[:t], acts[:t]):\n    continue\nR = sum("},
    },
    "every-visit": {"factory": {"counted.add((hand, action))": "pass"}, "script": {"in pairs[:t]": "in pairs[:0]"}},
    "last-visit": {
        "agent": {"first.setdefault((state, action), t)": "first[state, action] = t"},
        "pairs": {PAIRS_FIRST: "visited[t] not in visited[t + 1 :]"},
    },
    "first-visit-by-state": {
        "pairs": {PAIRS_FIRST: "S[t] not in S[:t]"},
        "factory": {"(hand, action) in counted": "hand in counted", "add((hand, action))": "add(hand)"},
    },
    "repeat-drops-reward": {
        "agent": {AGENT_RETURN: f"if first[state, action] < t:\n    continue\n{AGENT_RETURN}"},
    },
    "start-only": {"figure": {"for t in range(T)": "for t in range(1)"}, "pairs": {PAIRS_FIRST: "t == 0"}},
    "credits-next-state": {
        "vectorised": {"states.append(state)": "states.append(next_state)"},
        "agent": {"memory.append((state,": "memory.append((reached,"},
    },
    "count-by-episode": {
        "figure": {FIGURE_MEAN: "(Q[x][a] * (s - 1) + R) / s"},
        "vectorised": {"/ visits[s, a]": "/ (episode + 1)"},
    },
    "count-by-state": {
        "vectorised": {"/ visits[s, a]": "/ visits[s].sum()"},
        "factory": {"seen[hand, action] += 1": "seen[hand] += 1", "/ seen[hand, action]": "/ seen[hand]"},
    },
    "count-starts-at-one": {"agent": {"[0] * n": "[1] * n"}, "pairs": {"visited[t], [])": "visited[t], [0])"}},
    "counts-before-updating": {
        "vectorised": {"visits[s, a] += 1": "pass", "actions.append(": "visits[state, action] += 1\nactions.append("},
    },
    "keeps-last-return": {"pairs": {"sum(samples) / len(samples)": "G"}, "figure": {FIGURE_MEAN: "R"}},
    "updates-mid-episode": {
        "agent": {"self.digest(memory)": "pass", "state = reached": "state = reached\nself.digest(memory)"},
        "driver": {"agent.update(transitions)": "    agent.update(transitions)"},
    },
    "buffer-not-cleared": {
        "vectorised": {
            "states, actions, rewards = [], [], []": "pass",
            "rng = np": "states, actions, rewards = [], [], []\nrng = np",
        },
        "agent": {"memory = []": "pass", "n = env.action_space.n": "n, memory = env.action_space.n, []"},
    },
    "integer-table": {
        "vectorised": {"q_table = np.zeros(shape)": "q_table = np.full(shape, 0)"},
        "factory": {"np.zeros(nA)": "np.array([0] * nA)"},
    },
    "aliased-rows": {
        "figure": {"[[0.0] * len(A) for _ in X]": "[[0.0] * len(A)] * len(X)"},
        "factory": {"Q = defaultdict(lambda: np.zeros(nA))": "row = np.zeros(nA)\nQ = defaultdict(lambda: row)"},
    },
    "counts-reset": {
        "vectorised": {"steps_left = ": "visits[:] = 0\nsteps_left = "},
        "factory": {"counted = set()": "counted, total = set(), defaultdict(float)"},
    },
    "pair-tested-apart": {
        "pairs": {PAIRS_FIRST: "S[t] not in S[:t] or A[t] not in A[:t]"},
        "factory": {
            "(hand, action) in counted": "hand in counted or action in counted",
            "add((hand, action))": "update([hand, action])",
        },
    },
    "returns-by-state": {"pairs": {"setdefault(visited[t], [])": "setdefault(S[t], [])"}},
    "first-step-skipped": {
        "script": {"range(len(pairs) - 1, -1, -1)": "range(len(pairs) - 1, 0, -1)"},
        "figure": {"for t in range(T)": "for t in range(T - 1, 0, -1)"},
    },
    "own-reward-only": {"pairs": {"gamma * G + R": "R"}, "figure": {"sum(r[t:]) / (T - t)": "r[t]"}},
    "return-added-twice": {"agent": {AGENT_RETURN: "G += self.gamma * G + reward"}},
    "discounts-the-reward": {"pairs": {"gamma * G + R": "G + gamma * R"}},
    "discounts-from-the-start": {"factory": {"enumerate(game[i:])": "enumerate(game[i:], i)"}},
    "states-share-a-row": {"factory": {"tuple(observation)": "tuple(observation)[:2]"}},
    "epsilon-swapped": {"figure": {"< epsilon": "<= 1 - epsilon"}, "script": {"< EPSILON": "> EPSILON"}},
    "explores-non-greedy-only": {
        "figure": {"random.randrange(len(A))": "random.choice([a for a in A if a != best.get(x)] or [0])"},
        "vectorised": {
            BEST_PROBABILITY: "probs[best] = 1 - epsilon if n > 1 else 1",
            "np.ones(n) * epsilon / n": "np.ones(n) * epsilon / max(n - 1, 1)",
        },
    },
    "never-explores-last": {
        "driver": {"randint(self.n_actions)": "randint(0, self.n_actions - 1)"},
        "pairs": {"random.choice(actions)": "random.choice(actions[:-1])"},
    },
    "never-explores": {"agent": {"random.random() <": "random.randint(1, 100) <"}},
    "ignores-q": {"figure": {"for x in set(xs)": "for x in best"}},
    "argmin": {"script": {"np.argmax": "np.argmin"}, "agent": {"max(row)": "min(row)"}},
    "normal-draw": {
        "driver": {"np.random.rand()": "np.random.randn()"},
        "global_env": {"random.random()": "random.gauss(0, 1)"},
    },
    "epsilon-applied-twice": {
        "figure": {"a = pi(x)": "a = pi(x)\nif not xs and random.random() < epsilon:\n    a = random.choice(A)"},
        "factory": {
            "p=policy(hand))": "p=policy(hand))\nif np.random.rand() < epsilon:\n    action = np.random.randint(nA)"
        },
    },
    "max-starts-at-zero": {"global_env": {'float("-inf")': "0"}},
    "zero-sum-row-unseen": {"agent": {"< self.epsilon": "< self.epsilon or sum(row) == 0"}},
    "stale-policy": {
        "vectorised": {
            "visits = np.zeros(shape)": "visits, acting = np.zeros(shape), np.zeros(shape)",
            "q_table[state], eps": "acting[state], eps",
            "steps_left = ": "acting = q_table.copy()\nsteps_left = ",
        },
    },
    "probabilities-not-normalised": {"vectorised": {BEST_PROBABILITY: "probs[best] = 1 - epsilon"}},
    "ignores-truncation": {"script": {" or truncated": "", '"FrozenLake-v1", is_slippery=True': NO_WAY_OUT}},
    "wrong-episode-count": {
        "vectorised": {"range(n_episodes)": "range(1, n_episodes)"},
        "pairs": {"range(1, iterations + 1)": "range(iterations + 1)"},
    },
}


# With no options, these are Sutton and Barto's every-visit algorithm, or may be, or are right on their own world.
UNDECLARED = {
    ("every-visit", "factory"): "pass",
    ("every-visit", "script"): "pass",
    ("sum-not-mean", "global_env"): "pass",
    ("sum-not-mean", "figure"): "inconclusive",
    ("zero-sum-row-unseen", "agent"): "pass",  # its lake pays nothing below 0
}


def planted(base, *faults):
    edits = {old: new for fault in faults for old, new in MISTAKES[fault][base].items()}
    return Case(base, "+".join(faults), edits, "fail", faults, undeclared=UNDECLARED.get((*faults, base)))


LISTED = [planted(base, fault) for fault, styles in MISTAKES.items() for base in styles]

LISTED += [
    # A γ that has no effect, whatever value is declared.
    Case("pairs", "gamma-unused", {"gamma * G": "0.9 * G"}, "fail", ("discount-ignored",), f"{S} --gamma 0.9"),
    Case("pairs", "no-discount", {"gamma * G": "G"}, "fail", ("discount-ignored",), f"{S} --gamma 1.0"),
    # A listed fault wins over a schedule for α.
    Case(
        "vectorised",
        "alpha-by-episode",
        {"q_table[s, a] += (": "alpha = 1 / (episode + 1)\nq_table[s, a] += alpha * (", " / visits[s, a]": ""},
        "fail",
        ("count-by-episode",),
        options="",
    ),
]

TWO_FAULTS = [
    planted("figure", "sum-not-mean", "epsilon-swapped"),
    planted("agent", "last-visit", "discounts-own-reward"),
    planted("driver", "normal-draw", "never-explores-last"),
]
