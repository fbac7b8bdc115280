"""Mistakes that are on no list. Each must fail, and none may be given a listed name."""

from zoo.case import Case, S, Z

# With no options these pass, as they go wrong only on rewards that their own world does not pay.
IN_RANGE = {"clips-rewards", "clips-returns", "zero-is-untried", "stops-at-a-win"}


def wrong(base, label, edits, **more):
    return Case(base, label, edits, "fail", **{"undeclared": "pass" if label in IN_RANGE else None} | more)


MEAN = "sum(samples) / len(samples)"
STEP_SIZE = "/ self.N[state][action]"
DIGEST = "self.digest(memory)"
REWARD = "rewards.append(reward)"
DRAW = "random.random() < self.epsilon"

UNLISTED = [
    # On almost any input.
    wrong("figure", "divides-by-one-more", {"(T - t)": "(T - t + 1)"}),
    wrong("figure", "starts-at-one", {"[[0.0] * len(A)": "[[1.0] * len(A)"}, undeclared="pass"),
    wrong("pairs", "median", {MEAN: "sorted(samples)[len(samples) // 2]"}),
    wrong("pairs", "other-spec", {}, options=Z, says=S, undeclared="pass"),
    wrong("vectorised", "other-spec", {}, options=S, says=Z, undeclared="pass"),
    # With long episodes.
    wrong("agent", "remembers-100-steps", {DIGEST: "self.digest(memory[-100:])"}, undeclared="pass"),
    wrong("figure", "looks-30-ahead", {"sum(r[t:]) / (T - t)": "sum(r[t : t + 30]) / min(T - t, 30)"}),
    # With many visits.
    wrong("pairs", "last-50-returns", {"samples.append(G)": "samples.append(G)\ndel samples[:-50]"}),
    wrong("agent", "step-size-floor", {STEP_SIZE: "* max(0.01, 1 / self.N[state][action])"}),
    wrong("vectorised", "count-stops-at-255", {"visits[s, a] += 1": "visits[s, a] = min(visits[s, a] + 1, 255)"}),
    # With rewards that are zero, negative, tiny or large.
    wrong("agent", "skips-zero-returns", {"if first[": "if G and first["}),
    wrong("vectorised", "drops-losses", {REWARD: "rewards.append(max(reward, 0))"}),
    wrong("script", "clips-rewards", {REWARD: "rewards.append(np.clip(reward, -10, 10))"}),
    wrong("global_env", "clips-returns", {"tail / length": "max(-1000, min(tail / length, 1000))"}),
    wrong("pairs", "rounds-to-six-places", {MEAN: f"round({MEAN}, 6)"}),
    wrong("vectorised", "float16", {"q_table = np.zeros(shape)": "q_table = np.zeros(shape, np.float16)"}),
    wrong("global_env", "max-starts-at-minus-999", {'float("-inf")': "-999"}),
    wrong("driver", "largest-magnitude", {"self.table[str(state)].argmax()": "abs(self.table[str(state)]).argmax()"}),
    # With a particular ε or γ.
    wrong("agent", "zero-epsilon-is-default", {"self.epsilon = epsilon": "self.epsilon = epsilon or 0.1"}),
    wrong("pairs", "epsilon-capped", {"< exploration_rate": "< min(exploration_rate, 0.5)"}),
    wrong("figure", "epsilon-in-tenths", {"random.random() < epsilon": "random.randrange(10) < round(10 * epsilon)"}),
    wrong("agent", "zero-gamma-is-default", {"self.gamma = gamma": "self.gamma = gamma or 0.95"}),
    # With many actions or states.
    wrong(
        "pairs", "explores-four-actions", {"random.choice(actions)": "random.choice(actions[:4])"}, undeclared="pass"
    ),
    wrong("figure", "best-of-four-actions", {"max(Q[x])": "max(Q[x][:4])"}),
    wrong(
        "vectorised",
        "sixteen-states",
        {"states.append(state)": "states.append(state % 16)"},
        faults=("states-share-a-row",),
    ),
    # With truncation.
    wrong("agent", "drops-truncated-episodes", {DIGEST: f"if terminated:\n    {DIGEST}"}),
    wrong("script", "bootstraps-when-truncated", {"G = 0": "G = 0 if terminated else Q[state].max()"}),
    # In the draws.
    wrong("global_env", "explores-a-quarter-more", {"< epsilon": "< 1.25 * epsilon"}),
    wrong("agent", "rounds-its-draw", {"random.randint(0, len(row) - 1)": "round(random.uniform(0, len(row) - 1))"}),
    wrong("pairs", "acts-on-the-first-state", {"(S[-1], a)": "(S[0], a)"}),
    # A parameter that is accepted and has no effect.
    wrong("vectorised", "epsilon-unused", {"q_table[state], eps": "q_table[state], 0.1"}, says="has no effect"),
    wrong("driver", "alpha-unused", {"self.lr * (G": "0.05 * (G"}, undeclared="pass"),
    # At the ends of ε's range, or a little off.
    wrong("agent", "epsilon-ceiling", {DRAW: "random.random() < min(self.epsilon, 0.95)"}),
    wrong("agent", "epsilon-one-wraps", {DRAW: "random.random() < self.epsilon % 1"}),
    wrong("agent", "epsilon-in-whole-percent", {DRAW: "random.randrange(100) < int(100 * self.epsilon)"}),
    wrong("agent", "small-epsilon-is-zero", {DRAW: f"self.epsilon > 0.01 and {DRAW}"}),
    wrong("agent", "epsilon-a-fifth-more", {DRAW: "random.random() < 1.2 * self.epsilon"}),
    # At a particular step.
    wrong(
        "agent",
        "greedy-first-step",
        {"self.act(state)": "self.act(state) if memory else self.Q[state].index(max(self.Q[state]))"},
    ),
    wrong("figure", "greedy-after-200-steps", {"a = pi(x)": "a = pi(x) if len(xs) < 200 else Q[x].index(max(Q[x]))"}),
    wrong("figure", "random-last-step", {"a = pi(x)": "a = pi(x) if len(xs) < T - 1 else random.choice(A)"}),
    wrong("agent", "remembers-1000-steps", {DIGEST: "self.digest(memory[-1000:])"}, undeclared="pass"),
    wrong("agent", "skips-one-step-episodes", {DIGEST: f"if len(memory) > 1:\n    {DIGEST}"}),
    # At a particular episode.
    wrong("agent", "warms-up-at-random", {DRAW: f"len(self.scores) < 10 or {DRAW}"}),
    wrong("agent", "greedy-after-1000-episodes", {DRAW: f"len(self.scores) < 1000 and {DRAW}"}),
    wrong(
        "agent",
        "forgets-counts-every-2000",
        {DIGEST: f"{DIGEST}\nif len(self.scores) % 2000 == 0:\n    self.N.clear()"},
    ),
    wrong("figure", "skips-every-1000th", {"for t in range(T)": "for t in range(T if s % 1000 else 0)"}),
    wrong("figure", "improves-every-tenth", {"for x in set(xs)": "for x in X if s % 10 == 0 else ()"}),
    wrong("figure", "policy-frozen-after-500", {"for x in set(xs)": "for x in set(xs) if s < 500 else ()"}),
    # In a particular state.
    wrong("figure", "state-0-never-improved", {"for x in set(xs)": "for x in filter(None, xs)"}),
    wrong("global_env", "states-in-a-byte", {"append((state,": "append((state % 256,"}, faults=("states-share-a-row",)),
    wrong("agent", "drops-self-loops", {"memory.append(": "if reached != state:\n    memory.append("}),
    wrong("figure", "best-action-0-is-unseen", {"x not in best": "not best.get(x)"}),
    # With a particular reward.
    wrong("vectorised", "minus-100-is-special", {REWARD: "rewards.append(-1 if reward == -100 else reward)"}),
    wrong("agent", "zero-is-untried", {"max(row)": "max([value for value in row if value] or row)"}),
    wrong("agent", "ties-within-a-hundredth", {"value == top": "value > top - 0.01"}),
    wrong("agent", "stops-at-a-win", {"terminated or truncated": "terminated or truncated or reward == 100"}),
]
