"""`check` finds the learner and its table in files of many shapes, and is not misled by what stands beside them."""

import json
import textwrap
from pathlib import Path

import pytest

from mcspec_check import check

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
HEAD = "import random\nimport gym\nimport numpy as np\nfrom collections import defaultdict\n"
TABLES = "Q, N = (defaultdict(lambda: np.zeros(env.action_space.n)) for _ in 'QN')"
# One right training loop, which `source` indents to wherever a program says LOOP.
LOOP = """\
for i in range(episodes):
    steps, done, (x, _) = [], False, env.reset()
    while not done:
        a = env.action_space.sample() if random.random() < epsilon else Q[x].argmax()
        y, r, terminated, truncated, _ = env.step(a)
        steps.append((x, a, r))
        x, done = y, terminated or truncated
    for t, (x, a, _) in enumerate(steps):
        N[x][a] += 1
        Q[x][a] += (sum(step[2] for step in steps[t:]) / len(steps[t:]) - Q[x][a]) / N[x][a]"""
FUNCTION = "def control(env, episodes, epsilon):\n    TABLES\n    LOOP\n    return Q\n"
SCRIPT = "env = gym.make('FrozenLake-v0')\nepisodes, epsilon = 900_000, 0.1\nTABLES\nLOOP\n"
HELPER = """
def choose_action(q_values, epsilon):
    return random.randrange(len(q_values)) if random.random() < epsilon else int(np.argmax(q_values))
"""
PLAYS = """
def score(env, Q):
    for _ in range(3):
        (x, _), done = env.reset(), False
        while not done:
            x, _, terminated, truncated, _ = env.step(Q[x].argmax())
            done = terminated or truncated
"""
SUMS = {"Q[x].argmax()": "(Q[x] / N[x].clip(1)).argmax()", " - Q[x][a]) / N[x][a]": ")"}
LISTS = {
    TABLES: "R = defaultdict(list)",
    "Q[x].argmax()": "np.argmax([sum(R[x, b]) / (len(R[x, b]) or 1) for b in range(env.action_space.n)])",
    "N[x][a] += 1": "pass",
    "Q[x][a] += (": "R[x, a].append(",
    " - Q[x][a]) / N[x][a]": ")",
}
WRONG = {" / len(steps[t:])": " / len(steps)"}
SHORT = {"range(episodes)": "range(100)"}


def source(text, edits=None):
    lines = []
    for line in text.replace("TABLES", TABLES).splitlines():
        lines.append(textwrap.indent(LOOP, line.removesuffix("LOOP")) if line.endswith("LOOP") else line)
    text = "\n".join(lines) + "\n"
    for old, new in (edits or {}).items():
        assert old in text, old
        text = text.replace(old, new)
    return text


PASSES = {
    "parameters known by their use": source(FUNCTION, {"episodes": "huihe", "epsilon": "探索"}),
    "settings in keywords": source(
        FUNCTION,
        {"episodes, epsilon):": "**kw):\n    episodes, epsilon = kw.get('episodes', 9000), kw.get('epsilon', 0.1)"},
    ),
    "a decorator that hides the signature": source(
        "def timed(f):\n    def wrapper(*a, **k):\n        return f(*a, **k)\n    return wrapper\n@timed\n" + FUNCTION
    ),
    "progress that divides by a share of the episodes": source(
        FUNCTION, {"        steps, done": "        print(i % (episodes // 100))\n        steps, done"}
    ),
    "tests of itself during training": source(
        PLAYS + FUNCTION, {"        steps, done,": "        i % 50 or score(env, Q)\n        steps, done,"}
    ),
    "a floor under a constant ε": source(
        FUNCTION, {"epsilon):": "epsilon, min_epsilon=0.05):\n    epsilon = max(epsilon, min_epsilon)"}
    ),
    "sums behind a getter": source(
        "class Agent:\n    def fit(self, env, episodes, epsilon):\n        TABLES\n        self.sums, self.n = Q, N\n"
        "        LOOP\n    def get_q(self):\n        return {x: s / self.n[x].clip(1) for x, s in self.sums.items()}",
        SUMS,
    ),
    "a script that divides after its loop": source(SCRIPT + "Q = {x: Q[x] / N[x].clip(1) for x in Q}", SUMS),
    "a script inside with": source(
        "with gym.make('Taxi-v3') as env:\n    episodes, epsilon = 50, 0.2\n    TABLES\n    LOOP"
    ),
    "a script that starts again for each run": source(
        "env = gym.make('FrozenLake-v1')\nepsilon = 0.2\nfor run in range(30):\n    TABLES\n    LOOP", SHORT
    ),
    "its own numbering of states": source(SCRIPT, {"Q[x]": "Q[divmod(x, 4)]"}),
    "a filmed environment": source(
        SCRIPT, {"episodes, eps": "env = gym.wrappers.Monitor(env, 'films')\nepisodes, eps"}
    ),
    "lists of returns, averaged on demand": source(
        FUNCTION,
        LISTS | {"return Q": "return {pair: np.mean(found) for pair, found in R.items() if found}"},
    ),
    "an environment's name as a parameter": source(
        FUNCTION, {"(env, episodes, epsilon):": "(env_name, episodes, epsilon):\n    env = gym.make(env_name)"}
    ),
    "a data frame as its result": source("import pandas as pd\n" + FUNCTION, {"return Q": "return pd.DataFrame(Q).T"}),
    "no table given back": source(FUNCTION, {"return Q": "return None"}),
    "an ε with no name": source(FUNCTION, {", epsilon": "", "< epsilon": "< 0.3"}),
    "another algorithm beside it": source(FUNCTION) + source(FUNCTION, WRONG | {"control": "q_learning"}),
    "a namesake of a role": source(
        "def returns(rewards):\n    return sum(rewards) / len(rewards)\n" + FUNCTION,
        {"sum(step[2] for step in steps[t:]) / len(steps[t:])": "returns([step[2] for step in steps[t:]])"},
    ),
}
FAILS = {
    "counts returned in place of Q": source(FUNCTION, {"return Q": "return N"}),
    "an empty table returned": source(FUNCTION, {"return Q": "return {}"}),
    "a script that divides twice": source(SCRIPT + "Q = {x: Q[x] / N[x].clip(1) for x in Q}"),
    "a parameter that a global overrides": source("EPSILON = 0.1\n" + FUNCTION, {"< epsilon": "< EPSILON"}),
    "a number of episodes that is not used": source(FUNCTION, {"range(episodes)": "range(500)"}),
    "an action that exists only for some counts": source(
        FUNCTION, {"env.action_space.sample()": "random.randint(0, len(Q[x]) ^ 1)"}
    ),
    "states counted in place of actions": source(
        FUNCTION,
        {"np.zeros(env.action_space.n)": "np.zeros(env.observation_space.n)"},
    ),
    "an action that does not exist": source(FUNCTION, {"env.action_space.sample()": "random.randint(0, len(Q[x]))"}),
    "a wrong script beside a right `train`": source(FUNCTION, {"control": "train"}) + source(SCRIPT, WRONG),
    "a wrong helper beside a right learner": source(FUNCTION) + HELPER.replace("< epsilon", "> epsilon"),
    "an unfinished learner beside a right helper": HELPER + "def control(env, episodes, epsilon):\n    return {}",
}
UNDECIDED = {
    "a world of its own beside a right helper": (
        HELPER + "def main():\n    Q = [0, 0]\n    for _ in range(10**9):\n        Q[choose_action(Q, 0.1)] += 1",
        "def train(env, episodes, epsilon)",
    ),
}
TWO_LEARNERS = source(FUNCTION) + source(FUNCTION, WRONG | {"control": "second"})


def checked(folder, text, name=""):
    (folder / "mc.py").write_text(HEAD + text, encoding="utf-8")
    return check(f"{folder / 'mc.py'}{name}", seed=3)


@pytest.mark.parametrize("shape", PASSES)
def test_right_code_passes(shape, tmp_path):
    report = checked(tmp_path, PASSES[shape])
    assert report.verdict == "pass" and "train" in report.subjects[0].bindings, report


@pytest.mark.parametrize("shape", FAILS)
def test_wrong_code_fails(shape, tmp_path):
    assert checked(tmp_path, FAILS[shape]).verdict == "fail"


@pytest.mark.parametrize("shape", UNDECIDED)
def test_the_report_says_what_would_settle_it(shape, tmp_path):
    text, advice = UNDECIDED[shape]
    report = checked(tmp_path, text)
    assert report.verdict == "inconclusive" and advice in repr(report), report


def test_a_name_settles_which_learner(tmp_path):
    verdicts = [checked(tmp_path, TWO_LEARNERS, name).verdict for name in ("", ":control", ":second", ":absent")]
    assert verdicts == ["fail", "pass", "fail", "error"]


def test_a_pattern_may_carry_a_name(tmp_path, mcspec):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(HEAD + TWO_LEARNERS, encoding="utf-8")
    subjects = mcspec("check", "*.py:control", "--json", cwd=tmp_path).json["subjects"]
    assert [(s["target"], s["verdict"]) for s in subjects] == [("a.py:control", "pass"), ("b.py:control", "pass")]


def test_a_loaded_function_with_a_global_environment_is_not_accused():
    namespace = {}
    exec(HEAD.replace("gym", "gymnasium") + "env = gymnasium.make('FrozenLake-v1')\n", namespace)
    exec(source(FUNCTION, {"control(env, ": "train("}), namespace)
    assert check(namespace["train"]).verdict == "inconclusive"


def test_siblings_and_data_are_found_and_left_as_they_were(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "settings.json").write_text('{"name": "FrozenLake-v1"}')
    (tmp_path / "course.py").write_text(HEAD + source(FUNCTION) + "control(gym.make('Taxi-v3'), 10**9, 0.1)")
    text = """
import json, not_installed
from course import control
settings = json.load(open("settings.json"))
def train(env, episodes, epsilon):
    open("results/log.txt", "w").write(settings["name"])
    return control(env, episodes, epsilon)
"""
    assert checked(tmp_path, text).verdict == "pass"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["course.py", "mc.py", "results", "settings.json"]


def test_a_table_saved_beside_the_file_is_not_overwritten(tmp_path):
    (tmp_path / "q.npy").write_text("a week of training")
    saves = "np.save(Path(__file__).parent / 'q.npy', [*Q.values()])\n    return Q"
    assert checked(tmp_path, "from pathlib import Path\n" + source(FUNCTION, {"return Q": saves})).verdict == "pass"
    assert (tmp_path / "q.npy").read_text() == "a week of training"


def test_probes_too_large_to_make_are_refused(mcspec):
    done = mcspec("check", EXAMPLES / "right.py", "--horizon", 1_000_000)
    assert done.returncode == 2 and "over the limit" in done.stderr


def test_a_zero_sum_row_is_reached_under_a_declared_step_size(tmp_path):
    edits = {"/ N[x][a]": "* 0.1", "< epsilon else": "< epsilon or Q[x].sum() == 0 else"}
    (tmp_path / "mc.py").write_text(HEAD + source(FUNCTION, edits))
    assert check(tmp_path / "mc.py", alpha=0.1, seed=3).faults == ["zero-sum-row-unseen"]


def test_the_flags_offered_to_another_convention_pass(tmp_path, mcspec):
    edits = {
        "while not done": "for _ in range(5)",
        "step[2] for step in steps[t:]) / len(steps[t:])": "0.9**k * step[2] for k, step in enumerate(steps[t:]))",
        "        for t,": "        epsilon *= 0.99\n        for t,",
    }
    (tmp_path / "mc.py").write_text(HEAD + source(FUNCTION, edits))
    (first,) = check(tmp_path / "mc.py", spec="zhou", seed=3).subjects
    assert first.verdict == "fail"
    assert mcspec("check", tmp_path / "mc.py", *first.results[0].flags.split(), "--seed", 3).returncode == 0


def test_one_seed_repeats_a_learner_that_makes_its_own_generators(tmp_path):
    edits = {
        "random.random() < epsilon": "rng.random() < 2 * epsilon",
        "    Q, N": "    rng = np.random.default_rng()\n    Q, N",
    }
    first, second = (checked(tmp_path, source(FUNCTION, edits)).as_json() for _ in range(2))
    assert first == second and first["subjects"][0]["verdict"] == "fail"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a notebook"),
        (b'{"cells": [{"cell_type": "code", "sour', "not a notebook"),
        (b"[" * 100_000, "cannot be read"),
        (b'{"worksheets": []}', "no list of cells"),
        (b'{"cells": [{"cell_type": "code", "source": [1]}]}', "no list of cells"),
        (b'{"cells": [{"cell_type": "code", "source": "%time x = (\\n"}]}', "code cell 1"),
        (json.dumps({"cells": [{"cell_type": "code", "source": "x = 1\n" * 400_000}]}).encode(), "limit"),
    ],
    ids=range(7),
)
def test_a_damaged_notebook_is_an_error_with_its_cause(content, cause, tmp_path):
    (tmp_path / "mc.ipynb").write_bytes(content)
    report = check(tmp_path / "mc.ipynb")
    assert report.verdict == "error" and cause in repr(report), report


@pytest.mark.parametrize(
    ("name", "verdict", "faults"),
    [
        ("right", "pass", []),
        ("as_printed", "fail", ["epsilon-swapped"]),
        ("by_episode", "fail", ["count-by-episode"]),
        ("table_rl_adapter", "pass", []),
        ("agent_adapter", "pass", []),
        ("melon_script", "pass", []),
    ],
)
def test_the_examples(name, verdict, faults):
    report = check(EXAMPLES / f"{name}.py", seed=1)
    assert (report.verdict, report.faults) == (verdict, faults), report
