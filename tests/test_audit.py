"""Verdicts on recorded runs. `learn` is written apart from the engine, so that it can disagree with it."""

import csv
import json
import random
import shlex
import shutil
import subprocess
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import mcspec as reference
from mcspec_check import audit
from mcspec_check.errors import InputError

TABLE, SHAPE, RATE = "table-matches-replay", "actions-favour-the-best", "actions-explore-at-epsilon"


@cache
def learn(mistake="", episodes=1500, epsilon=0.4, gamma=None, noise=None):
    """Six states and three actions. `noise` makes the rewards fractional, to so many places."""
    rng = random.Random(3)
    Q, count, log = defaultdict(lambda: [0.0] * 3), Counter(), []
    for _ in range(episodes):
        steps = []
        for _ in range(rng.randint(3, 9)):
            x = rng.randrange(6)
            explores = rng.random() < (1 - epsilon if mistake == "epsilon-swapped" else epsilon)
            a = rng.randrange(2 if mistake == "never-explores-last" else 3) if explores else Q[x].index(max(Q[x]))
            steps.append((x, a, (a == x % 2) * 2 + (round(rng.gauss(0, 1), noise) if noise else rng.randint(-2, 1))))
        log.append(steps)
        for t, (x, a, _) in enumerate(steps):
            rewards = [r for _, _, r in steps[t:]]
            if (gamma or mistake == "first-visit") and (x, a) in [step[:2] for step in steps[:t]]:
                continue
            R = sum(r * gamma**i for i, r in enumerate(rewards)) if gamma else sum(rewards) / len(rewards)
            count[x, a] += 1
            Q[x][a] += (R - Q[x][a]) / (count[x, a] + (mistake == "count-starts-at-one"))
    return log, dict(Q)


def verdicts(report):
    return {result.law: result.verdict for result in report.subjects[0].results}


def on_table(report):
    return report.subjects[0].results[0]


def save(folder, log, Q, reward="{}", value="{!r}"):
    steps = [f"{i},{x},{a},{reward.format(r)}\n" for i, episode in enumerate(log) for x, a, r in episode]
    cells = [f"{x},{a},{value.format(q)}\n" for x, row in Q.items() for a, q in enumerate(row)]
    (folder / "my log.csv").write_text("episode,state,action,reward\n" + "".join(steps))
    (folder / "q.csv").write_text("state,action,q\n" + "".join(cells))
    return folder / "my log.csv", folder / "q.csv"


def test_the_command_passes_a_right_run(mcspec, tmp_path):
    log, q = save(tmp_path, *learn())
    done = mcspec("audit", log, "--q", q, "--epsilon", 0.4, "--json")
    assert done.returncode == 0
    assert [result["law"] for result in done.json["subjects"][0]["results"]] == [TABLE, SHAPE, RATE]


def test_the_command_lists_the_cells_names_the_fault_and_writes_the_right_table(mcspec, tmp_path):
    log, q = save(tmp_path, *learn("first-visit"))
    done = mcspec("audit", log, "--q", q, "--epsilon", 0.4, "--json", "--write-q", tmp_path / "right.csv")
    (subject,) = done.json["subjects"]
    assert (done.returncode, subject["faults"]) == (1, ["first-visit"])
    assert subject["results"][0]["cells_differing"] == len(subject["results"][0]["cells"]) == 18
    assert on_table(audit(log, tmp_path / "right.csv")).verdict == "pass"
    again = mcspec(*(word.strip('"') for word in shlex.split(subject["again"].replace("\\", "/"))[1:]))
    assert again.returncode == 1 and "18 of 18 cells differ" in again.stdout


def test_the_command_refuses_bad_input_in_one_line_and_writes_nothing(mcspec, tmp_path):
    (tmp_path / "log.csv").write_text("episode,state,action,reward\n0,a,b,oops\n")
    done = mcspec("audit", "log.csv", "--write-q", "right.csv", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "mcspec: log.csv, row 2: the reward 'oops' is not a finite number\n")
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_a_log_cut_within_a_character_gets_one_line(mcspec, tmp_path):
    (tmp_path / "log.csv").write_bytes(("episode,state,action,reward\n" + "0,健康,0,1\n" * 9).encode()[:-6])
    done = mcspec("audit", tmp_path / "log.csv")
    assert done.stderr.count("\n") == 1 and "row 10: 2 fields" in done.stderr


def test_the_right_table_never_replaces_an_input(tmp_path):
    log, q = save(tmp_path, *learn(episodes=5))
    with pytest.raises(InputError, match="overwrite"):
        audit(log, q, write_q=q)


def test_the_written_table_equals_the_exact_reference_beside_a_huge_reward(tmp_path):
    log = [*learn()[0][:700], [("=far", 0, 10**15)], *learn()[0][700:]]
    audit(log, write_q=tmp_path / "q.csv")
    written = {(x, a): float(q) for x, a, q in list(csv.reader((tmp_path / "q.csv").read_text().splitlines()))[1:]}
    assert written.pop(("'=far", "0")) == 1e15
    exact = reference.evaluate(learn()[0])
    assert max(abs(Fraction(written[str(x), str(a)]) - q) for (x, a), q in exact.items()) < 1e-12
    assert on_table(audit(log, tmp_path / "q.csv")).verdict == "pass"


@pytest.mark.parametrize("mistake", ["epsilon-swapped", "never-explores-last", "count-starts-at-one"])
def test_a_mistake_is_named(mistake):
    report = audit(*learn(mistake, epsilon=0.2), epsilon=0.2)
    assert (report.verdict, report.faults) == ("fail", [mistake])


def test_another_convention_fails_with_its_flags_and_passes_with_them():
    log, Q = learn(gamma=0.9)
    assert on_table(audit(log, Q, epsilon=0.4, spec="zhou")).flags == "--spec sutton-barto --gamma 0.9"
    assert audit(log, Q, epsilon=0.4, spec="sutton-barto", gamma=0.9)
    assert audit(log, Q, epsilon=0.4, spec="sutton-barto")
    assert "first-visit control with discounted returns" in audit(log, Q, epsilon=0.4).subjects[0].convention


def test_a_short_log_shows_the_working():
    report = audit([[("x", 0, 1), ("x", 0, 0)]], {"x": [0.5]}, spec="zhou")
    assert "expected 1/4 = mean(1/2, 0)    got 0.5" in repr(report)


@pytest.mark.parametrize("wrong", [0.001, float("nan")])
def test_one_wrong_cell_fails_unexplained(wrong):
    log, Q = learn(episodes=100)
    found = on_table(audit(log, Q | {2: [Q[2][0] + wrong, *Q[2][1:]]}))
    assert (found.verdict, found.faults, found.counterexample["pair"]) == ("fail", (), ["2", "0"])


def test_with_no_epsilon_the_rate_is_estimated():
    report = audit(*learn())
    assert verdicts(report) == {TABLE: "pass", SHAPE: "pass", RATE: "pass"}
    low, _, high = report.subjects[0].results[2].message.split()[-3:]
    assert 0.3 < float(low) < 0.4 < float(high) < 0.5


def test_with_no_table_the_number_of_actions_must_be_declared():
    assert audit(learn()[0], epsilon=0.4, actions=3)
    log, _ = learn("never-explores-last")
    report = audit(log, epsilon=0.4)
    assert report.verdict == "inconclusive" and "--actions" in repr(report)
    assert audit(log, epsilon=0.4, actions=3, spec="zhou").verdict == "fail"


def test_an_action_that_is_never_taken_is_missed_whatever_the_rate():
    log, Q = learn("never-explores-last", epsilon=0.2)
    assert audit(log, Q, epsilon=0.3).verdict == "fail"
    assert audit(log, Q, schedule="any").faults == ["never-explores-last"]


def test_a_learner_that_takes_one_action_does_not_pass_for_want_of_others():
    assert audit([[(0, 0, 1)]] * 200, {(0, 0): 1}, epsilon=0.5).verdict == "inconclusive"


def test_with_no_table_an_undeclared_convention_is_not_accused():
    log, _ = learn(gamma=0.9, epsilon=0.1)
    assert audit(log, epsilon=0.1, actions=3, spec="zhou").verdict == "fail"
    assert audit(log, epsilon=0.1, actions=3).verdict == "pass"
    assert audit(learn("epsilon-swapped", epsilon=0.2)[0], epsilon=0.2).faults == ["epsilon-swapped"]


def test_episodes_out_of_order_do_not_convict_the_actions():
    log, Q = learn(epsilon=0.0, noise=9, episodes=300)
    rows = [(i, *step) for i in sorted(range(len(log)), key=str) for step in log[i]]
    report = audit(dict(zip(("episode", "state", "action", "reward"), zip(*rows, strict=True), strict=True)), Q)
    assert report.verdict == "inconclusive" and "episode 10 follows 1" in repr(report)


@pytest.mark.parametrize(
    ("reward", "value"),
    [("{}", "{:.2f}"), ("{}", "{:.3g}"), ("{:.3f}", "{!r}"), ("{:.2f}", "{:.2f}"), ("{:.4g}", "{:g}")],
)
def test_rounded_numbers_pass_and_hide_no_plain_mistake(tmp_path, reward, value):
    assert audit(*save(tmp_path, *learn(noise=15), reward, value), epsilon=0.4)
    assert audit(*save(tmp_path, *learn("first-visit", noise=15), reward, value), epsilon=0.4).verdict == "fail"


def test_large_rewards_may_be_rounded_to_whole_numbers(tmp_path):
    log = [[(x, a, r * 1e7) for x, a, r in steps] for steps in learn(noise=15, episodes=10)[0]]
    Q = {x: [reference.evaluate(log).get((x, a), 0) for a in range(3)] for x in range(6)}
    assert on_table(audit(*save(tmp_path, log, Q, "{:.4g}", "{:g}"))).verdict == "pass"


def test_rewards_with_few_digits_are_not_assumed_rounded():
    assert audit(*learn("count-starts-at-one", noise=1)).faults == ["count-starts-at-one"]
    log, Q = learn(noise=1, episodes=100)
    assert on_table(audit(log, Q | {2: [Q[2][0] + 0.001, *Q[2][1:]]})).verdict == "fail"


def test_a_table_with_too_few_digits_is_inconclusive():
    assert on_table(audit([[(0, 0, 1), (1, 0, 0), (1, 0, 0)]], {0: [0.3], 1: [0]})).verdict == "inconclusive"


def test_rewards_of_zero_prove_nothing():
    assert on_table(audit([[(0, 0, 0), (1, 1, 0)]], np.zeros((2, 2)))).verdict == "inconclusive"


def test_a_log_like_blackjack_is_said_to_be_thin():
    log = [[(0, 0, 0), (1, i % 2, i % 3)] for i in range(50)]
    report = audit(log, reference.evaluate(log))
    assert on_table(report).verdict == "pass" and "first visits" in report.subjects[0].unseen[0]


def test_unvisited_pairs_may_be_missing_zero_or_nan_but_not_changed():
    log = [[("a", 0, 1)], [("b", 1, 2)]]
    table = {("a", 0): 1, ("b", 1): 2}
    for extra in ({}, {("end", 0): 0, ("a", 1): float("nan")}):
        assert on_table(audit(log, table | extra)).verdict == "pass"
    assert on_table(audit(log, table | {("end", 0): 5}, spec="zhou")).verdict == "fail"
    assert on_table(audit(log, table | {("end", 0): 5}, spec="sutton-barto")).verdict == "pass"
    assert on_table(audit(log, {("a", 0): 1})).verdict == "fail"


def test_actions_may_count_from_one():
    log, Q = learn()
    log = [[(x, a + 1, r) for x, a, r in steps] for steps in log]
    assert audit(log, Q, epsilon=0.4)
    assert audit(log, {(x, a + 1): q for x in Q for a, q in enumerate(Q[x])}, epsilon=0.4, actions=3)


def test_states_counted_from_another_number_are_no_accusation():
    log, Q = learn()
    found = on_table(audit(log, {x + 1: row for x, row in Q.items()}))
    assert found.verdict == "inconclusive" and "other names" in found.message


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"horizon": 2}, "an episode has"),
        ({"actions": 2}, "there are 3"),
        ({"actions": ["up", "down"]}, "the log has"),
        ({"q": {"elsewhere": [0, 0, 0]}}, "name them alike"),
        ({"q": {0: 1.0}}, "each state and action"),
        ({"q": {}}, "no values"),
    ],
)
def test_what_does_not_fit_the_log_is_refused(options, problem):
    with pytest.raises(InputError, match=problem):
        audit(learn(episodes=20)[0], **options)


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.parametrize(("change", "faults"), [("sum / (T - t)", []), ("sum / T", ["divides-by-horizon"])])
def test_the_c_learner(tmp_path, change, faults):
    source = (Path(__file__).parents[1] / "docs/examples/corridor.c").read_text()
    (tmp_path / "corridor.c").write_text(source.replace("sum / (T - t)", change))
    subprocess.run(["cc", "corridor.c", "-o", "corridor"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "corridor"], cwd=tmp_path, check=True)
    report = audit(tmp_path / "log.csv", tmp_path / "q.csv", epsilon=0.2)
    assert (report.verdict, report.faults) == ("fail" if faults else "pass", faults)


def test_states_that_offer_fewer_actions_are_not_accused(mcspec, tmp_path):
    rows = [
        ["x", "a", "y", 1, 1],
        ["x", "b", "x", 1, 0],
        ["x", "c", "x", 1, -1],
        ["y", "a", "x", 1, 2],
        ["y", "b", "y", 1, 0],
    ]
    (tmp_path / "p.json").write_text(json.dumps({"start": {"x": 1}, "transitions": rows}))
    mcspec("run", "p.json", "--episodes", 2000, "--epsilon", 0.5, "--log", "log.csv", "--q", "q.csv", cwd=tmp_path)
    report = audit(tmp_path / "log.csv", tmp_path / "q.csv", epsilon=0.5)
    assert report.verdict == "pass"


def test_a_missing_cell_and_one_step_episodes_are_pointed_out():
    report = repr(audit([[("x", 0, 1)], [("y", 0, 2)], [("z", 0, 5)]], {("x", 0): 7.0, ("y", 0): 2.0}))
    assert "1 of the pairs played are missing" in report and "every episode has one step" in report
