"""The laws of `train`. `judge.learner` holds a learner's recorded runs to them."""

TABLE, ENDS, COUNT = "table-matches-replay", "episodes-end-on-time", "runs-the-episodes-asked"

# By id: what each law cites, and its statement.
LAWS: dict[str, tuple[tuple[str, ...], str]] = {
    TABLE: (
        ("16.50", "16.52", "fig-16.10"),
        "The table that a learner gives is the one that its own episodes give when they are replayed.",
    ),
    "actions-favour-the-best": (
        ("16.53", "16.54"),
        "A learner prefers the action that was best when its episode began, and explores the others evenly.",
    ),
    "actions-explore-at-epsilon": (
        ("16.53", "16.54"),
        "A learner takes each action that was not the best when its episode began with probability ε/n.",
    ),
    "returns-its-greedy-policy": (
        ("16.53", "fig-16.10"),
        "The policy that a learner returns favours a best action of its table.",
    ),
    ENDS: (
        ("16.47",),
        "A learner plays each episode to its end or to one fixed cap, and no further. As in Fig. 16.10, it may "
        "instead run a fixed T and look at no flag.",
    ),
    COUNT: (
        ("fig-16.10",),
        "A learner that takes a number of episodes runs that many, unless it stops early on what it has learned.",
    ),
}
