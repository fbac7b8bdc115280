"""Code that is right only for a kind of world, on worlds that fit, that do not, and that are unknown."""

from zoo.case import Case, S

AT_THE_END, IN_RANGE = ("pays-at-the-end",), ("rewards-in-range",)
LAST_REWARD = {"gamma=0.9": "gamma=1.0", "gamma * G + R[t + 1]": "R[-1]"}
TOTAL = {"gamma=0.9": "gamma=1.0", "gamma * G + R[t + 1]": "sum(R[1:])"}
CLIPPED = {"R.append(reward)": "R.append(max(-10, min(reward, 10)))"}
LOW_START = {
    "max(actions, key=lambda a: Q.get((S[-1], a), 0))": "max(actions, key=lambda a: max(Q.get((S[-1], a), 0), 0))"
}
CARDS, LAKE, CLIFF = (f"{S} --env {world}" for world in ("Blackjack-v1", "FrozenLake-v1", "CliffWalking-v1"))

ASSUMING = [
    Case("pairs", "last-reward", LAST_REWARD, "inconclusive", says="--env"),
    Case("pairs", "last-reward-at-cards", LAST_REWARD, options=CARDS, assumes=AT_THE_END, undeclared="inconclusive"),
    Case("pairs", "last-reward-on-a-cliff", LAST_REWARD, "fail", options=CLIFF, undeclared="inconclusive"),
    Case("pairs", "total-on-a-cliff", TOTAL, "fail", ("whole-episode-return",), CLIFF, undeclared="inconclusive"),
    Case("pairs", "last-reward-undiscounted", {"gamma * G + R[t + 1]": "R[-1]"}, "fail", ("discount-ignored",), CARDS),
    Case(
        "agent",
        "discounted-last-reward",
        {"self.gamma * G + reward": "self.gamma ** (len(memory) - 1 - t) * memory[-1][2]"},
        assumes=AT_THE_END,
    ),
    Case("pairs", "clips-at-cards", CLIPPED, options=CARDS, assumes=IN_RANGE, undeclared="fail"),
    Case("pairs", "clips-on-a-cliff", CLIPPED, "fail", options=CLIFF),
    Case("pairs", "needs-gains-on-a-lake", LOW_START, options=LAKE, assumes=IN_RANGE, undeclared="fail"),
]
