"""Schedules of ε and other ways of choosing actions, right and wrong."""

from zoo.case import Case, S

DRAW = "random.random() < self.epsilon"
DIGEST = "self.digest(memory)"
DECAY = {DIGEST: f"{DIGEST}\nself.epsilon = max(0.05, self.epsilon * 0.995)"}
RATE = "< exploration_rate"
HANDED = "q_table[state], eps"
ANY = f"{S} --schedule any"


def wrong(base, label, edits, *faults, **more):
    return Case(base, label, edits, "fail", faults, **more)


ACTIONS = [
    Case("agent", "decay-to-a-floor", DECAY),
    Case("agent", "epsilon-floor", {DRAW: "random.random() < max(self.epsilon, 0.05)"}),
    Case("agent", "epsilon-by-state", {DRAW: "random.random() < self.epsilon * 50 / (50 + sum(self.N[state]))"}),
    Case("agent", "exploring-starts", {"self.act(state)": "self.act(state) if memory else random.randrange(n)"}),
    Case("pairs", "epsilon-over-k", {RATE: f"{RATE} / k"}),
    Case("pairs", "epsilon-falls-past-zero", {RATE: f"{RATE} - 2 * k / iterations"}),
    Case("pairs", "literal-epsilon", {RATE: "< 0.1", ", exploration_rate=0.1": ""}),
    Case("pairs", "one-over-k-alone", {RATE: "< 1 / k", ", exploration_rate=0.1": ""}),
    Case("vectorised", "linear-decay", {HANDED: "q_table[state], max(0.1, eps - 0.1 * episode / n_episodes)"}),
    Case("script", "chance-of-being-greedy", {"< EPSILON": "> EPSILON", "EPSILON = 0.3": "EPSILON = 0.8"}, options=S),
    wrong("agent", "decay-declared-constant", DECAY, options=f"{S} --schedule constant", undeclared="pass"),
    wrong("agent", "swapped-with-decay", DECAY | {DRAW: DRAW.replace("<", ">")}, "epsilon-swapped", options=ANY),
    wrong("vectorised", "helper-gets-a-tenth-more", {HANDED: "q_table[state], min(1, 1.1 * eps)"}),
    wrong("global_env", "explores-half-as-much-again", {"< epsilon": "< 1.5 * epsilon"}),
    wrong("pairs", "epsilon-rises", {RATE: f"{RATE} - 0.1 / k"}, "epsilon-rises", options=ANY),
    wrong("agent", "epsilon-grows", {DIGEST: f"{DIGEST}\nself.epsilon += (1 - self.epsilon) / 200"}, "epsilon-rises"),
    wrong(
        "figure",
        "coin-per-episode",
        {
            " or random.random() < epsilon": "",
            "best[x] = Q": "best[x] = random.choice(A) if random.random() < epsilon else Q",
        },
        "coin-per-episode",
    ),
    wrong(
        "pairs",
        "one-coin-for-all-steps",
        {"random.uniform(0, 1) <": "coin <", "over = False": "over, coin = False, random.random()"},
        "coin-per-episode",
    ),
    wrong("pairs", "wrong-policy-returned", {"{s: max(actions": "{s: min(actions"}, "wrong-policy-returned"),
]
