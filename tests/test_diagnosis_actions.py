import math
import random

import numpy as np
import pytest
from learners import FAULTY, RIGHT, ZHOU, Moment, argmax, exploring, play, right

from mcspec.conventions import Convention
from mcspec_check import audit
from mcspec_check.faults import ACTION_FAULTS
from mcspec_check.judge import calls
from mcspec_check.judge.actions import Judge, judge_sampler, wrong_probabilities
from mcspec_check.replay.pipeline import Model
from mcspec_check.replay.steps import Steps

PROBES = [
    (0.0, {"states": 30}),
    (0.3, {"rewards": (-1, -2)}),
    (0.9, {"episodes": 500}),
    (0.3, {"T": 1, "episodes": 1200, "states": 150, "n": 2, "rewards": (-1, 1)}),
    (0.45, {"n": 6, "T": 3, "episodes": 700, "states": 60}),
    (0.9, {"n": 2, "episodes": 100}),
    (0.0, {"drift": 0.01, "episodes": 100}),  # rewards fall, so the best action keeps changing
]


def judged(policy, schedule="constant", probes=PROBES, model=Model(ZHOU), **options):  # noqa: B008
    judge = Judge(schedule)
    for seed, (epsilon, shape) in enumerate(probes):
        judge.feed(play(policy, epsilon, seed=seed, **shape, **options), model)
    return judge


def verdicts(judge):
    return [finding.verdict for finding in judge.findings()]


def failure(judge):
    return next(finding for finding in reversed(judge.findings()) if finding.verdict == "fail")


@pytest.mark.parametrize("style", RIGHT)
def test_right_policies_pass(style):
    judge = judged(RIGHT[style], own_seed=1)
    assert verdicts(judge) == ["pass", "pass"]
    assert "ε = 0.9 acts as 0." in judge.findings()[1].message


def test_any_initial_q_passes_with_a_constant_step_size():
    rule, rng = Convention(0.9, False, 0.1, True), random.Random(0)
    judge = judged(right, model=Model(rule, initial=1, spread=1), rule=rule, start=lambda: rng.uniform(0, 2))
    assert verdicts(judge) == ["pass", "pass"]


@pytest.mark.parametrize("fault", ACTION_FAULTS)
def test_each_fault_is_named(fault):
    judge = judged(FAULTY[fault])
    assert failure(judge).faults == (fault,) and judge.settled


def test_epsilon_applied_twice_at_step_0_alone_is_named():
    found = failure(judged(lambda at: at.greedy(at.greedy() if at.t == 0 else None)))
    assert found.faults == ("epsilon-applied-twice",)


def one_draw(at):
    u = at.rng.random()
    return int(u * at.n) if u < at.epsilon else argmax(at.row)


def one_coin(at):
    at.coin = at.rng.random() if at.t == 0 else at.coin
    return at.uniform() if at.coin < at.epsilon else argmax(at.row)


def one_random_action(at):
    at.pick = at.uniform() if at.t == 0 else at.pick
    return at.pick if at.rng.random() < at.epsilon else argmax(at.row)


def mid_episode(at):
    row = at.row[:]
    for x, a, r in at.steps:
        row[a] += (x == at.state) * (r - row[a]) / (at.count[a] + 1)
    return at.greedy(argmax(row))


UNLISTED = {
    "one draw for both decisions": one_draw,
    "one coin per episode": one_coin,
    "one random action per episode": one_random_action,
    "policy updated mid-episode": mid_episode,
    "softmax": lambda at: at.rng.choices(range(at.n), [math.exp(q) for q in at.row])[0],
    "explores by softmax": exploring(lambda at: at.rng.choices(range(at.n), [math.exp(3 * q) for q in at.row])[0]),
    "rounds to pick an action": exploring(lambda at: round(at.rng.random() * (at.n - 1))),
    "never explores action 0": exploring(lambda at: at.rng.randrange(1, at.n)),
    "ε too low by a fifth": lambda at: at.greedy(epsilon=at.epsilon * 0.8),
    "ε too high by a quarter": lambda at: at.greedy(epsilon=at.epsilon * 1.25),
    "uniform below -1.45": lambda at: at.uniform() if max(at.row) < -1.45 else at.greedy(),
    "greedy in one state": lambda at: at.greedy(epsilon=at.epsilon * (at.state != 2)),
    "greedy after step 3": lambda at: at.greedy(epsilon=at.epsilon * (at.t < 4)),
    "argmax of rounded values": lambda at: at.greedy(argmax([round(q, 1) for q in at.row])),
    "argmax of absolute values": lambda at: at.greedy(argmax([abs(q) for q in at.row])),
}


@pytest.mark.parametrize("mistake", UNLISTED)
def test_a_mistake_on_no_list_fails_without_a_name(mistake):
    found = failure(judged(UNLISTED[mistake]))
    assert not found.faults and "--schedule" not in found.message


@pytest.mark.parametrize(
    "schedule", [lambda at: 0.99**at.episode, lambda at: 1 / (1 + at.episode / 9), lambda at: 20 / (20 + sum(at.count))]
)
def test_a_schedule_fails_until_it_is_declared(schedule):
    def policy(at):
        return at.greedy(epsilon=at.epsilon * schedule(at))

    found = failure(judged(policy))
    assert not found.faults and "--schedule any" in found.message
    assert verdicts(judged(policy, "any")) == ["pass", "pass"]


@pytest.mark.parametrize("fault", ["argmin", "never-explores-last", "max-starts-at-zero", "stale-policy"])
def test_a_schedule_excuses_no_fault_of_shape(fault):
    assert failure(judged(FAULTY[fault], "any")).faults == (fault,)


@pytest.mark.parametrize(("fault", "n"), [("ignores-q", 4), ("never-explores", 4), ("never-explores-last", 2)])
def test_what_could_be_a_schedule_does_not_pass_either(fault, n):
    assert verdicts(judged(FAULTY[fault], "any", [(0.5, {"n": n, "rewards": (-1, 1), "states": 20})]))[0] != "pass"


@pytest.mark.parametrize(("fault", "schedule"), [("never-explores", "constant"), ("never-explores-last", "any")])
def test_actions_that_are_never_even_tried_count_against_it(fault, schedule):
    assert failure(judged(FAULTY[fault], schedule, [(0.3, {"rewards": (1, 2)})])).faults == (fault,)


@pytest.mark.parametrize("has_table", [False, True])
@pytest.mark.parametrize("backward", [False, True])
def test_either_order_of_updates_is_believed_where_the_table_allows_both(backward, has_table):
    rule = Convention(0.5, False, 1.0, backward)
    endings = [[(x, a, 1 + x + a)] for x in range(2) for a in range(2)]  # these leave no trace of the order
    table = {(x, a): r for ((x, a, r),) in endings} if has_table else None
    options = {"spec": "sutton-barto", "visits": "every", "gamma": 0.5, "alpha": 1, "epsilon": 0.4, "actions": 2}
    for policy, verdict in (right, "pass"), (FAULTY["argmin"], "fail"):
        played = play(policy, 0.4, n=2, episodes=1200, T=8, states=2, rule=rule).steps.episodes()
        assert audit(played + endings, table, **options).verdict == verdict


def test_a_fault_is_not_named_for_steps_on_which_it_could_not_show():
    def floored(at):
        return at.greedy(epsilon=max(at.epsilon, 0.05))

    for seed in range(10):
        judge = Judge()
        judge.feed(play(floored, 0.0, episodes=60, rewards=(-2, -1, 1), seed=seed), Model(ZHOU))
        assert not failure(judge).faults


def test_too_little_data_is_inconclusive():
    assert verdicts(Judge()) == ["inconclusive"] * 2
    judge = judged(right, probes=[(0.1, {"episodes": 60})])
    assert verdicts(judge)[1] == "inconclusive" and not judge.settled
    assert "explores-non-greedy-only" in judge.findings()[1].message
    unbelieved = judged(FAULTY["argmin"], probes=PROBES[:1], model=None)
    assert verdicts(unbelieved) == ["inconclusive"] * 2


def test_faults_that_fit_alike_are_listed_and_not_named():
    judge = judged(FAULTY["ignores-q"], probes=PROBES[:1])
    assert not failure(judge).faults and not judge.settled
    assert "epsilon-swapped, ignores-q" in failure(judge).message


def test_a_stream_is_judged_as_it_comes_and_its_rate_estimated():
    played = play(right, 0.2, episodes=3000).steps.episodes()
    judge = Judge()
    call = judge.begin(Model(ZHOU), None, n_actions=1)
    for start in range(0, 3000, 700):
        call.feed(Steps.of(played[start : start + 700]))
    shape, rate = judge.findings()
    low, high = map(float, rate.message.split("were ")[1].split(";")[0].split(" to "))
    assert (shape.verdict, rate.verdict) == ("pass", "inconclusive") and "--epsilon" in rate.message
    assert 0.16 < low < 0.2 < high < 0.24
    call.epsilon = 0.2
    assert verdicts(judge) == ["pass", "pass"]
    call.epsilon = 0.8
    assert failure(judge).faults == ("epsilon-swapped",)


@pytest.mark.parametrize("rule", [ZHOU, Convention(0.5, first_visit=True)])
def test_skimming_a_long_run_counts_just_what_watching_every_step_does(rule, monkeypatch):
    rng, blocks = np.random.default_rng(0), []
    for block in range(30):  # some states have a clear best action, some near ties, and one comes late
        state, action = rng.integers(8 + (block > 20), size=2000), rng.integers(3, size=2000)
        blocks.append(Steps(np.full(500, 4), state, action, rng.normal(size=2000) + state * action / 3))
    found = []
    for thorough in 0, 10**9:
        monkeypatch.setattr(calls, "THOROUGH_CELLS", thorough)
        call = Judge().begin(Model(rule), 1.0, 3)
        for block in blocks:
            call.feed(block)
        tally = call.tally
        counted = tally.totals().draws, tally.totals().hits, tally.against(0.3, "start", 1)
        found.append([*counted, *tally.offered, *tally.explored, *call.replay.q.flat, *call.replay.tolerance.flat])
    assert found[0] == pytest.approx(found[1], rel=1e-11)


def test_a_learner_that_repeats_its_draws_is_not_counted_twice():
    unlucky = ([1, 0], 0.5, [1, 0, 0] * 66 + [0, 1])  # 67 of 200, where 50 are due
    assert "fail" not in [finding.verdict for finding in judge_sampler([unlucky] * 60)]


def draws(policy, row, epsilon, count):
    at = Moment(len(row), epsilon, random.Random(0))
    at.row = row
    return row, epsilon, [policy(at) for _ in range(count)]


@pytest.mark.parametrize("fault", [fault for fault in FAULTY if fault != "stale-policy"])
def test_a_sampler_is_judged_alike_and_follows_its_wrong_probabilities(fault):
    cases = [([1, 3, 2, 0], 0.3), ([-2, -1], 0.9), ([-2, -1, -3], 0), ([1, -1], 0.2)]
    batches = [draws(FAULTY[fault], row, epsilon, 2000) for row, epsilon in cases]
    assert {name for finding in judge_sampler(batches) for name in finding.faults} == {fault}
    for row, epsilon, actions in batches:
        wrong = np.array(wrong_probabilities(row, epsilon)[fault])
        assert np.bincount(actions, minlength=len(row)) / 2000 == pytest.approx(wrong / wrong.sum(), abs=0.04)
