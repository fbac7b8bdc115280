"""Right code, which must pass."""

from zoo.case import FLAGS, Case, S

FIXED_T = {"env, T, episodes": "env, episodes", "best = {}": "best, T = {}, 7"}
DIGEST = "self.digest(memory)"
SCHEDULE = f"{S} --schedule any"

RIGHT = [
    *(Case(base, "as-written") for base in FLAGS),
    Case("factory", "notebook", notebook=True),
    Case("script", "notebook", notebook=True),
    Case("figure", "own-horizon", FIXED_T),
    Case("figure", "declared-horizon", FIXED_T, options="--spec zhou --horizon 7"),
    Case("figure", "seeds-itself", {"best = {}": "best = {}\nrandom.seed(0)"}),
    Case("vectorised", "seeds-itself", {"default_rng()": "default_rng(42)"}),
    Case("vectorised", "float32", {"q_table = np.zeros(shape)": "q_table = np.zeros(shape, np.float32)"}),
    Case("vectorised", "terminal-row", {"(env.observation_space.n,": "(env.observation_space.n + 1,"}),
    Case(
        "vectorised",
        "shared-ties",
        {
            "np.argmax(q_row)": "np.isclose(q_row, np.max(q_row))",
            "1 - epsilon + epsilon / n": "(1 - epsilon) / best.sum() + epsilon / n",
        },
    ),
    Case("global_env", "last-tie", {"> best_value": ">= best_value"}),
    Case("global_env", "step-cap", {"if terminated or truncated": "if terminated or truncated or len(steps) == 25"}),
    Case("agent", "optimistic-start", {"[0.0] * n": "[5.0] * n"}),
    Case("agent", "random-start", {"[0.0] * n": "[random.gauss(0, 1) for _ in range(n)]"}),
    Case("agent", "every-visit", {"first[state, action] == t": "True"}, options=f"{S} --visits every"),
    Case("agent", "decay", {"self.digest(memory)": "self.digest(memory)\nself.epsilon *= 0.999"}, options=SCHEDULE),
    Case("pairs", "one-over-k", {"< exploration_rate": "< max(exploration_rate, 1 / k)"}, options=SCHEDULE),
    Case("pairs", "space-sample", {"random.choice(actions)": "environment.action_space.sample()"}),
    Case("driver", "backward-alpha", {"in reversed(targets)": "in targets"}),
    Case("factory", "mixed-api", {"observation = env.reset()": "observation, _ = env.reset()"}),
    Case(
        "script",
        "progress-bar",
        {"import numpy as np": "import numpy as np\nfrom tqdm import tqdm", "range(EPISODES)": "tqdm(range(EPISODES))"},
    ),
    Case("vectorised", "reseeds", {"env.reset()": "env.reset(seed=3)"}, says="reseeds-every-episode"),
    Case("agent", "reseeds", {"env.reset()": "env.reset(seed=0)"}, says="reseeds-every-episode"),
    Case("agent", "never-reads-truncated", {" or truncated": ""}, says="ignores-truncation"),
    Case("agent", "stops-when-solved", {DIGEST: f"{DIGEST}\nif min(self.scores[-30:]) > 0.5 and _ > 30:\n    break"}),
    Case("agent", "constant-alpha", {"/ self.N[state][action]": "* 0.2"}, says="constant α"),
    Case(
        "agent",
        "alpha-schedule",
        {
            "/ self.N[state][action]": "* self.alpha",
            "self.scores = []": "self.scores, self.alpha = [], 0.5",
            DIGEST: f"{DIGEST}\nself.alpha = max(0.05, self.alpha * 0.99)",
        },
        says="schedule for α",
    ),
    Case(
        "vectorised",
        "unused-discount",
        {
            "eps=0.1": "eps=0.1, gamma=1.0",
            "np.cumsum(rewards[::-1])[::-1] /": "gamma * np.cumsum(rewards[::-1])[::-1] /",
        },
    ),
]
