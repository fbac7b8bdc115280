"""`check` from Python, and what its reports say."""

import random
import subprocess
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import mcspec
from mcspec_check import Report, check
from mcspec_check.errors import InputError

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
TABLE = "table-matches-replay"


def mean_to_come(rewards):
    return [sum(rewards[t:]) / (len(rewards) - t) for t in range(len(rewards))]


def learn(env, episodes, epsilon, returns=mean_to_come, first_visit=False, start=0, kept=None):
    n = env.action_space.n
    Q, count = kept or ({}, defaultdict(lambda: start))
    for _ in range(episodes):
        pairs, rewards, done = [], [], False
        x, _ = env.reset()
        while not done:
            Q.setdefault(x, [0.0] * n)
            a = random.randrange(n) if random.random() < epsilon else Q[x].index(max(Q[x]))
            pairs.append((x, a))
            x, r, terminated, truncated, _ = env.step(a)
            rewards.append(r)
            done = terminated or truncated
        for t, ((x, a), R) in enumerate(zip(pairs, returns(rewards), strict=True)):
            if not first_visit or pairs.index((x, a)) == t:
                count[x, a] += 1
                Q[x][a] += (R - Q[x][a]) / count[x, a]
    return Q


def discounted(rewards, gamma=0.9):
    G = [0.0]
    for r in reversed(rewards):
        G.append(r + gamma * G[-1])
    return G[:0:-1]


def sutton_barto(env, episodes, epsilon, gamma=0.9):
    return learn(env, episodes, epsilon, partial(discounted, gamma=gamma), first_visit=True)


def shapes(start):
    def train(env, episodes, epsilon):
        return learn(env, episodes, epsilon, start=start)

    class Agent:
        def __init__(self, epsilon=0.1):
            self.epsilon, self.Q, self.count = epsilon, {}, defaultdict(lambda: start)

        def fit(self, env, episodes):
            learn(env, episodes, self.epsilon, kept=(self.Q, self.count))

    class Trainer:
        def __call__(self, env, episodes, epsilon):
            return train(env, episodes, epsilon)

    return {
        "function": train,
        "lambda": lambda env, episodes, epsilon: train(env, episodes, epsilon),
        "partial": partial(learn, start=start),
        "class": Agent,
        "instance": Agent(),
        "bound method": Agent().fit,
        "callable object": Trainer(),
        "namespace": SimpleNamespace(train=train),
    }


@pytest.mark.parametrize("shape", shapes(0))
def test_an_object_of_any_shape(shape):
    right, wrong = check(shapes(0)[shape], shapes(1)[shape], laws=[TABLE], seed=1).subjects
    assert (right.verdict, wrong.faults) == ("pass", ["count-starts-at-one"]), Report([right, wrong])


def test_a_lambda_is_known_by_its_parameters():
    assert check(lambda rewards: mean_to_come(rewards), seed=1)
    assert check(lambda q, s, r: r, seed=1).faults == ["keeps-last-return"]


def test_a_table_that_outlives_a_run_is_not_held_against_it():
    kept, agent = ({}, defaultdict(int)), shapes(0)["instance"]
    agent.Q[0], agent.count[0, 0] = [2.0] + [0.0] * 20, 5
    for subject in agent, lambda env, episodes, epsilon: learn(env, episodes, epsilon, kept=kept):
        report = check(subject)
        assert report.verdict == "inconclusive" and "check its class or its file" in repr(report)
    assert list(agent.Q) == [0] and agent.count == {(0, 0): 5}


def test_a_path_a_module_and_its_name():
    before = random.getstate()
    report = check(EXAMPLES / "by_episode.py", mcspec, "mcspec:returns", laws=[TABLE, "returns-are-bounded"], jobs=2)
    assert [subject.verdict for subject in report.subjects] == ["fail", "pass", "pass"]
    assert isinstance(report, Report) and not report and random.getstate() == before
    assert len(repr(report).splitlines()) == 4 and report._repr_html_().count("<details>") == 3


@pytest.mark.parametrize("subject", [None, 3, SimpleNamespace(), print, SimpleNamespace(train=lambda env: sys.exit(0))])
def test_what_cannot_be_judged_never_passes(subject):
    report = check(subject)
    assert report.verdict in ("error", "inconclusive") and "could not finish" not in repr(report)


def test_no_subject_is_refused(tmp_path):
    with pytest.raises(InputError, match="name a file"):
        check(tmp_path.glob("*.py"))


def test_another_convention_is_recognised_or_given_its_flags():
    subject = SimpleNamespace(train=sutton_barto, returns=discounted)
    assert "use --spec sutton-barto\n" in repr(check(subject, spec="zhou", seed=1))
    assert check(subject, spec="sutton-barto", seed=1)
    assert "(Sutton and Barto)" in repr(check(subject, seed=1)).splitlines()[0]


def test_laws_that_wait_on_the_table_take_one_line():
    said = repr(check(partial(learn, returns=lambda rewards: [r * r for r in rewards]), seed=1))
    assert said.count("FAIL") == said.count("until the table is right") == 1 and "INCONCLUSIVE" not in said


def test_a_long_counterexample_keeps_both_ends():
    def returns(rewards):
        return [sum(rewards[t:][:25]) / (len(rewards) - t) for t in range(len(rewards))]

    report = check(returns, laws=["returns-are-suffix-averages"], seed=1)
    rewards = report.subjects[0].results[0].counterexample["rewards"]
    assert f"... {len(rewards) - 15} more ..." in repr(report) and f"{rewards[-1]:g}]" in repr(report)


def test_a_users_file_gets_a_test_for_each_law(tmp_path):
    (tmp_path / "mc.py").write_bytes((EXAMPLES / "by_episode.py").read_bytes())
    test = "from mcspec_check import parametrize_with_laws as laws\n@laws('mc.py')\ndef test_law(law):\n    law()\n"
    (tmp_path / "test_mc.py").write_text(test)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "1 failed, 4 passed" in done.stdout and f"test_law[{TABLE}]" in done.stdout
    assert "count-by-episode" in done.stdout
