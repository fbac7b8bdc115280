"""`check` watches a program on a world of its own, however it keeps its states, its rewards and its table."""

import pytest

from mcspec_check import check

WORLD = """\
import random
from collections import defaultdict
import numpy as np

class Corridor:
    def reset(self):
        self.at = 2
        return self.at

    def step(self, action):
        self.at += random.choice([1, 1, 1, -1]) * (2 * action - 1)
        return self.at, {0: -3, 5: 4}.get(self.at, -1), self.at in (0, 5)

"""
SCRIPT = """\
epsilon, gamma = 0.3, 0.9
Q, N = np.zeros((6, 2)), np.zeros((6, 2))
world = Corridor()
for episode in range(1_000_000):
    state, done, steps = world.reset(), False, []
    while not done:
        if random.random() < epsilon:
            action = random.randrange(2)
        else:
            action = int(Q[state].argmax())
        reached, reward, done = world.step(action)
        steps.append((state, action, reward))
        state = reached
    G = 0
    for s, a, r in reversed(steps):
        G = r + gamma * G
        N[s][a] += 1
        Q[s][a] += (G - Q[s][a]) / N[s][a]
"""
ROWS = {"np.zeros((6, 2))": "defaultdict(lambda: np.zeros(2))"}
FROM_ONE = {"= 0.3, 0.9": "= 1, 0.9"}
INLINE = "reached = state + random.choice([1, 1, -1]) * (2 * action - 1); done = reached in (0, 5)"
PAY = "def pay(reached):\n    reward = -1\n    return reward + 7 if reached == 5 else reward\n"
SHAPES = {
    "as it is": {},
    "states as text": ROWS | {"return self.at": "return f'cell {self.at}'"},
    "states as objects": ROWS | {"return self.at": "return Cell(self.at)", "class Corridor": (
        "from dataclasses import dataclass\n@dataclass(frozen=True)\nclass Cell:\n    at: int\nclass Corridor"
    )},
    "a key computed from the state": ROWS | {"Q[state]": "Q[10 * state + 3]", "[s][a]": "[10 * s + 3][a]"},
    "pairs as keys": {"np.zeros((6, 2))": "defaultdict(float)", "[s][a]": "[s, a]",
                      "int(Q[state].argmax())": "max((0, 1), key=lambda b: Q[state, b])"},
    "no names that help": {"state": "u", "action": "w", "reward": "z", "Q": "M", "N": "K"},
    "a world written into the loop": {
        "reached, reward, done = world.step(action)": INLINE, "action, reward))": "action, -1 + 5 * (reached == 5)))",
    },
    "a world that adds to its reward as it returns it": {
        "reached, reward, done = world.step(action)": INLINE, "action, reward))": "action, pay(reached)))",
        "epsilon, gamma =": PAY + "epsilon, gamma =",
    },
    "a greedy branch that is first taken late": FROM_ONE | {"G = 0\n": "G, epsilon = 0, 1 - 0.7 * (episode > 150)\n"},
    "a short training, slow decay": FROM_ONE | {"1_000_000": "40", "G = 0\n": "G, epsilon = 0, epsilon * 0.999\n"},
    "plots and pauses": {"    G = 0\n": "    G = 0\n    plt.plot(Q), time.sleep(2)\n",
                         "import random": "import random, time\nimport matplotlib.pyplot as plt"},
    "episodes that test the table": {"    G = 0\n": (
        "    G, at, over = 0, world.reset(), False\n"
        "    while not over:\n        at, _, over = world.step(Q[at].argmax())\n"
    )},
}  # fmt: skip
FAULTS = {
    "discounts-own-reward": {"G = r + gamma * G": "G = gamma * (r + G)"},
    "sums-the-past": {"reversed(steps)": "steps"},
}


def edited(text, edits):
    for old, new in edits.items():
        assert old in text, old
        text = text.replace(old, new)
    return text


def checked(folder, text):
    (folder / "mc.py").write_text(text, encoding="utf-8")
    return check(folder / "mc.py", seed=2)


@pytest.mark.parametrize("shape", SHAPES)
def test_right_code_passes(shape, tmp_path):
    report = checked(tmp_path, edited(WORLD + SCRIPT, SHAPES[shape]))
    assert report.verdict == "pass", report


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fault_is_named_in_each_shape(shape, tmp_path):
    report = checked(tmp_path, edited(edited(WORLD + SCRIPT, FAULTS["discounts-own-reward"]), SHAPES[shape]))
    assert (report.verdict, report.faults) == ("fail", ["discounts-own-reward"]), report


def test_a_fault_that_its_own_rewards_hide_is_found_with_others(tmp_path):
    edits = {"G = r + gamma * G": "G = max(r, -3) + gamma * G"}
    report = checked(tmp_path, edited(WORLD + SCRIPT, edits))
    assert report.verdict == "pass" and report.subjects[0].assumes == ["rewards-in-range"], report


def as_function(script):
    body = script.partition("\n")[2].replace("world = Corridor()\n", "").replace("1_000_000", "episodes")
    return "def learn(world, episodes, epsilon=0.3, gamma=0.9):\n    " + body.replace("\n", "\n    ") + "return Q\n"


@pytest.mark.parametrize(("edits", "faults"), [({}, []), (FAULTS["sums-the-past"], ["sums-the-past"])])
@pytest.mark.parametrize("driver", ["", "from mc import learn\nfrom world import *\nlearn(Corridor(), 500_000)\n"])
def test_a_module_is_run_on_the_world_beside_it(driver, edits, faults, tmp_path):
    (tmp_path / "world.py").write_text(WORLD)
    (tmp_path / "main.py").write_text(driver)
    report = checked(tmp_path, "import random\nimport numpy as np\n" + as_function(edited(SCRIPT, edits)))
    assert (report.verdict, report.faults) == ("fail" if faults else "pass", faults), report
    assert "other rewards" in repr(report.subjects[0].bindings)


SUMS = {
    "int(Q[state].argmax())": "int((Q[state] / N[state].clip(1)).argmax())",
    "(G - Q[s][a]) / N[s][a]": "G",
}
RETRY = """
def play():
    state, done, steps = world.reset(), random.random() < 0.3, []
    while not done:
        action = random.randrange(2) if random.random() < epsilon else int(Q[state].argmax())
        reached, reward, done = world.step(action)
        steps.append((state, action, reward))
        state = reached
    return steps or play()
for episode in range(1_000_000):
    steps = play()
"""


def test_sums_that_are_divided_when_needed_pass(tmp_path):
    assert checked(tmp_path, WORLD + edited(SCRIPT, SUMS)).verdict == "pass"


def test_a_rollout_that_tries_again_keeps_its_episodes(tmp_path):
    text = SCRIPT[: SCRIPT.index("for episode")] + RETRY + SCRIPT[SCRIPT.index("    G = 0") :]
    assert checked(tmp_path, WORLD + text).verdict == "pass"


def test_each_training_of_one_table_is_judged_apart(tmp_path):
    edits = {"Q, N = np.zeros((6, 2)), np.zeros((6, 2))": "N = np.zeros((6, 2))"}
    calls = "Q = np.zeros((6, 2))\nfor _ in range(3):\n    learn(Corridor(), 100_000)\n"
    assert checked(tmp_path, WORLD + as_function(edited(SCRIPT, edits)) + calls).verdict == "pass"


def test_a_row_that_sums_to_zero_is_reached(tmp_path):
    edits = {"< epsilon:": "< epsilon or Q[state].sum() == 0:"}
    assert checked(tmp_path, WORLD + edited(SCRIPT, edits)).faults == ["zero-sum-row-unseen"]


def test_chances_that_are_called_action_are_not_taken_for_it(tmp_path):
    edits = ROWS | {
        "return self.at": "return (self.at, self.deal)",
        "self.at = 2": "self.at, self.deal = 2, random.randrange(9)",
        "G = 0\n": "G, epsilon = 0, epsilon * 0.999\n",
        "        if random.random()": "        spread(epsilon)\n        if random.random()",
        "world = Corridor()": "def spread(rate):\n    action = np.ones(2) * rate / 2\nworld = Corridor()",
    }
    assert checked(tmp_path, edited(WORLD + SCRIPT, edits)).verdict == "pass"
