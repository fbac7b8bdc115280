"""The judge of ε-greedy actions, on recorded runs: watched as a Python program is, or bare as over the protocol."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from learners import (
    FAULTY,
    RIGHT,
    SCHEDULES,
    ZHOU,
    Moment,
    argmax,
    exploring,
    masked,
    other,
    play,
    random_start,
    right,
    scheduled,
    stored,
    swapped,
)

from mcspec.conventions import Convention
from mcspec_check import audit
from mcspec_check.diagnose.policies import wrong_probabilities
from mcspec_check.judge.actions import ActionJudge, Need
from mcspec_check.replay import action_run
from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.steps import Steps

PROBES = [
    (0.0, {"states": 30}),
    (0.3, {"rewards": (-1, -2)}),
    (0.9, {"episodes": 500}),
    (0.3, {"T": 1, "episodes": 1200, "states": 150, "n": 2, "rewards": (-1, 1)}),
    (0.45, {"n": 6, "T": 3, "episodes": 700, "states": 60}),
    (0.67, {"n": 12, "T": 10, "episodes": 150, "states": 2}),
    (0.9, {"n": 2, "episodes": 100}),
    (0.0, {"drift": 0.01, "episodes": 100}),  # rewards fall, so the best action keeps changing
]
PASSES = ["pass", "pass"]
both_ways = pytest.mark.parametrize("watched", [True, False], ids=["watched", "bare"])


def probed(policy, probes=PROBES, model=Model(ZHOU), schedule=None, own=None, **options):  # noqa: B008
    judge = ActionJudge(schedule, own=own)
    for seed, (epsilon, shape) in enumerate(probes):
        judge.feed(play(policy, epsilon, seed=seed, **shape, **options), [model], scripted=True)
    return judge


def on_its_own(policy, epsilon, *, schedule=None, declared=None, episodes=1000, watched=True, **options):
    """One run on a world of its own, with no probes."""
    judge = ActionJudge(schedule, declared)
    judge.feed(play(policy, epsilon, episodes=episodes, watched=watched, **options), [Model(ZHOU)])
    return judge


def audited(policy, asked, n=4, options=None, **shape):
    run = play(policy, asked, n=n, **{"episodes": 2000} | shape)
    (steps,) = run.blocks()
    return audit(steps.episodes(), run.q, spec="zhou", **options or {}).subjects[0]


def verdicts(judge):
    return [finding.verdict for finding in judge.findings()]


def failure(judge):
    return next(finding for finding in reversed(judge.findings()) if finding.verdict == "fail")


@pytest.mark.parametrize("style", RIGHT)
def test_right_policies_pass(style):
    assert verdicts(probed(RIGHT[style], own_seed=1)) == PASSES


def test_any_initial_q_passes_with_a_constant_step_size():
    rule, rng = Convention(0.9, False, 0.1, True), random.Random(0)
    judge = probed(right, model=Model(rule, initial=1, spread=1), rule=rule, start=lambda: rng.uniform(0, 2))
    assert verdicts(judge) == PASSES


@both_ways
@pytest.mark.parametrize("fault", FAULTY)
def test_each_fault_is_named(fault, watched):
    judge = probed(FAULTY[fault], watched=watched)
    assert failure(judge).faults == (fault,) and judge.settled


def one_draw(at):
    u = at.rng.random()
    return int(u * at.n) if u < at.epsilon else argmax(at.row)


def one_coin(at):
    at.coin = at.rng.random() if at.t == 0 else at.coin
    return at.uniform() if at.coin < at.epsilon else argmax(at.row)


def one_random_action(at):
    at.pick = at.uniform() if at.t == 0 else at.pick
    return at.pick if at.below(at.epsilon) else argmax(at.row)


def mid_episode(at):
    row = at.row[:]
    for x, a, r in at.steps:
        row[a] += (x == at.state) * (r - row[a]) / (at.count[a] + 1)
    return at.greedy(argmax(row))


@both_ways
@pytest.mark.parametrize(
    ("policy", "fault"),
    [
        (lambda at: at.greedy(at.greedy() if at.t == 0 else None), "epsilon-applied-twice"),
        (one_coin, "coin-per-episode"),
        (scheduled(SCHEDULES["geometric"], True, swapped), "epsilon-swapped"),
        (scheduled(SCHEDULES["geometric"], True, FAULTY["argmin"]), "argmin"),
        (scheduled(SCHEDULES["geometric"], True, FAULTY["coin-per-episode"]), "coin-per-episode"),
        (scheduled(SCHEDULES["geometric"], True, FAULTY["never-explores-last"]), "never-explores-last"),
        (scheduled(SCHEDULES["geometric"], True, FAULTY["stale-policy"]), "stale-policy"),
        (random_start(FAULTY["normal-draw"]), "normal-draw"),
    ],
)
def test_other_forms_of_a_fault_are_named(policy, fault, watched):
    assert failure(probed(policy, schedule="any", watched=watched)).faults == (fault,)


UNLISTED = {
    "one draw for both decisions": one_draw,
    "one random action per episode": one_random_action,
    "policy updated mid-episode": mid_episode,
    "softmax": lambda at: at.rng.choices(range(at.n), [math.exp(q) for q in at.row])[0],
    "explores by softmax": exploring(lambda at: at.rng.choices(range(at.n), [math.exp(3 * q) for q in at.row])[0]),
    "rounds to pick an action": exploring(lambda at: round(at.rng.random() * (at.n - 1))),
    "never explores action 0": exploring(lambda at: at.rng.randrange(1, at.n)),
    "ε too low by a quarter": lambda at: at.greedy(epsilon=at.epsilon * 0.75),
    "ε too high by a quarter": lambda at: at.greedy(epsilon=at.epsilon * 1.25),
    "ε too high by half": lambda at: at.greedy(epsilon=at.epsilon * 1.5),
    "ε left at its default": lambda at: at.greedy(epsilon=0.1),
    "uniform below -1.45": lambda at: at.uniform() if max(at.row) < -1.45 else at.greedy(),
    "greedy in one state": lambda at: at.greedy() if at.state != 1 else argmax(at.row),
    "argmax of rounded values": lambda at: at.greedy(argmax([round(q, 1) for q in at.row])),
    "argmax of absolute values": lambda at: at.greedy(argmax([abs(q) for q in at.row])),
}


@both_ways
@pytest.mark.parametrize("mistake", UNLISTED)
def test_a_mistake_on_no_list_fails_without_a_name(mistake, watched):
    assert not failure(probed(UNLISTED[mistake], schedule="any", watched=watched)).faults


@pytest.mark.parametrize(("watched", "named"), [(True, True), (True, False), (False, False)])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_falling_epsilon_passes_with_no_flag(schedule, watched, named):
    policy = scheduled(SCHEDULES[schedule], named)
    assert verdicts(probed(policy, watched=watched)) == PASSES
    assert not watched or verdicts(on_its_own(policy, 0.3)) == PASSES


@both_ways
def test_a_schedule_that_was_declared_constant_may_not_fall(watched):
    assert not failure(probed(scheduled(SCHEDULES["geometric"]), schedule="constant", watched=watched)).faults


def among_the_others(at):
    return other(at) if at.below(at.epsilon * (at.n - 1) / at.n) else argmax(at.row)


@pytest.mark.parametrize(
    ("policy", "asked", "says"),
    [
        (stored, 0.5, "by state"),
        (among_the_others, 0.2, "stays at 0.2"),
        (lambda at: argmax(at.row) if at.below(1 - at.epsilon) else at.uniform(), 0.2, "stays at 0.2"),
        (lambda at: at.greedy(epsilon=0.1), None, "stays at 0.1"),
        (lambda at: at.greedy(epsilon=1 / (at.episode + 1)), None, "falls from 1 to 0.001"),
        (lambda at: at.greedy(epsilon=50 / (50 + sum(at.count))), None, "by state"),
        (scheduled(lambda at: at.asked * 0.99 ** (at.episode % 400), True), 0.5, "falls from 0.5"),
        (lambda at: at.uniform() if at.rng.random() < at.epsilon else argmax(at.row), 0.3, "asked for ε = 0.3"),
    ],
)
def test_the_report_says_how_epsilon_ran(policy, asked, says):
    judge = on_its_own(policy, asked, states=12)
    assert verdicts(judge) == PASSES and says in judge.findings()[1].message


@pytest.mark.parametrize(
    ("policy", "asked", "faults"),
    [
        (lambda at: at.greedy(epsilon=1.1 * at.epsilon), 0.1, ()),
        (lambda at: at.greedy(epsilon=0.9 * at.epsilon), 0.1, ()),
        (lambda at: at.greedy(epsilon=1.0), 0.1, ()),
        (lambda at: at.greedy(epsilon=0.1), 0.08, ()),
        (
            scheduled(lambda at: at.asked * 0.9999**at.episode, True, lambda at: at.greedy(None, 1.1 * at.epsilon)),
            0.3,
            (),
        ),
        (scheduled(SCHEDULES["geometric"], True, lambda at: at.greedy(epsilon=at.asked)), 0.5, ()),
        (scheduled(lambda at: at.asked - 0.1 / (at.episode + 1)), 0.1, ("epsilon-rises",)),
        (lambda at: at.greedy(epsilon=at.episode / 2000), None, ("epsilon-rises",)),
        (scheduled(lambda at: 0.9999**at.episode, True, swapped), 1.0, ("epsilon-swapped",)),
        (scheduled(lambda at: 0.9 * 0.9999**at.episode, True, swapped), 0.9, ("epsilon-swapped",)),
        (lambda at: other(at) if at.below(0.3) else argmax(at.row), None, ("explores-non-greedy-only",)),
        (FAULTY["never-explores"], 0.1, ("never-explores",)),
        (FAULTY["never-explores-last"], 0.3, ("never-explores-last",)),
    ],
)
def test_one_watched_run_is_enough_to_fail_the_wrong_epsilon(policy, asked, faults):
    assert failure(on_its_own(policy, asked, schedule="any", episodes=1500)).faults == faults


def test_uniform_actions_beside_a_right_draw_are_not_taken_for_a_swapped_one():
    def policy(at):
        return at.greedy(at.uniform())

    assert failure(on_its_own(policy, 0.1, n=2, episodes=60)).faults == ()
    assert failure(on_its_own(policy, 0.1, n=2, episodes=3000)).faults == ("ignores-q",)


def test_a_draw_that_is_not_the_policys_is_not_believed():
    def slips(at):
        at.below(0.8)
        return at.greedy(epsilon=at.asked * 0.99**at.episode)

    assert verdicts(on_its_own(slips, 0.5)) == PASSES


def test_the_chance_of_being_greedy_may_be_the_variable_unless_epsilon_is_declared():
    for judge in on_its_own(swapped, 0.9), probed(swapped, own=0.9, watched=True):
        assert verdicts(judge) == PASSES and "chance of being greedy" in judge.remarks()[0]
    assert failure(on_its_own(swapped, 0.9, declared=0.9)).faults == ("epsilon-swapped",)
    assert failure(probed(swapped, own=0.1, watched=True)).faults == ("epsilon-swapped",)


def test_one_step_of_decay_may_reach_the_floor():
    policy = scheduled(lambda at: max(0.1, at.asked - 0.1 * (at.episode + 1)), named=True)
    assert verdicts(probed(policy, [(0.9, {}), (0.2, {}), (0.05, {})], watched=True)) == PASSES


def test_a_declared_epsilon_allows_no_floor_above_it():
    floored = scheduled(lambda at: max(at.asked, 0.1), named=True)
    assert verdicts(on_its_own(floored, 0.05)) == PASSES
    assert verdicts(on_its_own(floored, 0.05, declared=0.05))[1] == "fail"


def test_an_epsilon_that_is_gone_early_gets_a_remark():
    judge = on_its_own(scheduled(lambda at: at.asked - at.episode / 1000), 0.1)
    assert verdicts(judge) == PASSES and "gone after episode 100 of 1,000" in judge.remarks()[0]


def test_an_epsilon_still_near_1_asks_for_another():
    policy = scheduled(lambda at: at.asked * 0.999999**at.episode, named=True)
    judge = on_its_own(policy, 1.0)
    assert verdicts(judge)[0] == "inconclusive" and judge.need() is Need.OTHER_EPSILON
    judge.feed(play(policy, 0.2, watched=True), [Model(ZHOU)])
    assert verdicts(judge) == PASSES


@both_ways
@pytest.mark.parametrize(
    ("after", "asked"), [(right, 0.2), (FAULTY["never-explores"], None), (FAULTY["never-explores"], 0.2)]
)
def test_exploring_starts_pass(after, asked, watched):
    judge = on_its_own(random_start(after), asked, watched=watched, episodes=2000)
    assert verdicts(judge) == PASSES and "exploring starts" in judge.remarks()[0]


@both_ways
def test_a_state_may_offer_fewer_actions_except_on_our_own_probes(watched):
    judge = on_its_own(masked, 0.3, watched=watched)
    assert verdicts(judge) == PASSES and "illegal" in judge.remarks()[0]
    assert "fail" in verdicts(probed(masked, watched=watched))
    doubled = scheduled(lambda at: 2 * at.asked, draw=masked)
    assert "fail" in verdicts(on_its_own(doubled, 0.3, watched=watched))


def test_an_action_may_be_illegal_in_all_the_states_of_one_run():
    judge = on_its_own(masked, 0.3)
    judge.feed(play(masked, 0.9, states=1, watched=True), [Model(ZHOU)])
    assert verdicts(judge) == PASSES


def test_only_a_mistake_about_the_best_action_may_hang_on_the_rewards():
    assert probed(FAULTY["never-explores"]).fails_on_any_rewards
    assert probed(UNLISTED["ε too high by half"], watched=True).fails_on_any_rewards
    assert not probed(FAULTY["max-starts-at-zero"], watched=True).fails_on_any_rewards


def test_a_first_policy_may_be_anything():
    assert verdicts(probed(lambda at: at.greedy() if any(at.count) else 0)) == PASSES


@pytest.mark.parametrize(("policy", "faults"), [(right, None), (FAULTY["argmin"], ("argmin",))])
def test_actions_are_judged_beside_an_unexplained_table_if_its_stores_were_seen(policy, faults):
    run, judge, blind = play(policy, 0.3, watched=True, rule=Convention(0.7, alpha=0.3)), ActionJudge(), ActionJudge()
    judge.feed(run, [])
    assert failure(judge).faults == faults if faults else verdicts(judge) == PASSES
    blind.feed(replace(run, q=run.q + 1), [])  # so these stores were not all of them
    assert verdicts(blind) == ["inconclusive"] * 2 and blind.need() is None


def test_a_returned_policy_must_favour_a_best_action():
    run = play(right, 0.3, watched=True)
    for policy, faults in (
        (run.q.argmax(axis=1), ()),
        (np.full(5, -1), ()),
        (run.q.argmin(axis=1), ("wrong-policy-returned",)),
    ):
        judge = ActionJudge()
        judge.feed(replace(run, policy=policy), [Model(ZHOU)])
        assert (judge.findings()[2].verdict, judge.findings()[2].faults) == ("fail" if faults else "pass", faults)


DECAY = scheduled(lambda at: max(0.05, at.asked * 0.995**at.episode))


@pytest.mark.parametrize(
    ("policy", "asked", "options", "verdict", "faults"),
    [
        (right, 0.2, {}, "pass", []),
        (DECAY, 1.0, {}, "pass", []),
        (DECAY, 1.0, {"epsilon": 1.0}, "pass", []),
        (DECAY, 1.0, {"schedule": "constant"}, "fail", []),
        (DECAY, 1.0, {"epsilon": 0.3}, "fail", []),
        (scheduled(SCHEDULES["by state"]), 1.0, {}, "pass", []),
        (scheduled(SCHEDULES["max(ε, 1/k)"]), 0.05, {"epsilon": 0.05}, "pass", []),
        (right, 0.1, {"epsilon": 0.3}, "fail", []),
        (right, 0.1, {"epsilon": 0.3, "schedule": "any"}, "pass", []),
        (swapped, 0.1, {}, "inconclusive", []),
        (FAULTY["never-explores"], 0.1, {}, "inconclusive", []),
        (FAULTY["never-explores"], 0.1, {"epsilon": 0.1, "schedule": "any"}, "fail", ["never-explores"]),
        (FAULTY["epsilon-rises"], 0.1, {}, "fail", ["epsilon-rises"]),
        (FAULTY["coin-per-episode"], 0.2, {}, "fail", ["coin-per-episode"]),
        (scheduled(SCHEDULES["geometric"], draw=swapped), 1.0, {"epsilon": 1.0}, "fail", ["epsilon-swapped"]),
        (masked, 0.2, {"epsilon": 0.2}, "pass", []),
        (random_start(right), 0.2, {"epsilon": 0.2}, "pass", []),
    ],
)
def test_a_log_is_held_to_what_was_declared(policy, asked, options, verdict, faults):
    report = audited(policy, asked, options=options)
    assert (report.verdict, report.faults) == (verdict, faults)


@pytest.mark.parametrize("options", [{"epsilon": 0.1}, {}])
@pytest.mark.parametrize(("fault", "rewards"), [("stale-policy", (-3, 1, 1, 2)), ("max-starts-at-zero", (-4, 1, 2, 2))])
def test_a_fault_that_shows_in_a_few_steps_of_a_log_does_not_pass(fault, rewards, options):
    shown = 0
    for seed in range(6):
        shape = {"options": options, "seed": seed, "episodes": 1000, "states": 4, "rewards": rewards}
        differs = []

        def policy(at, differs=differs):
            greedy = Moment(at.n, 0, at.rng)
            greedy.row, greedy.old = at.row, at.old
            a = FAULTY[fault](greedy)
            differs.append(bool(at.count[a]) and at.row[a] < max(q for q, c in zip(at.row, at.count, strict=True) if c))
            return at.greedy(a)

        report = audited(policy, 0.1, **shape)
        shown += sum(differs) >= 6
        assert sum(differs) < 6 or report.verdict != "pass", seed
    assert shown


@pytest.mark.parametrize("has_table", [False, True])
@pytest.mark.parametrize("backward", [False, True])
def test_either_order_of_updates_is_believed_where_the_table_allows_both(backward, has_table):
    rule = Convention(0.5, False, 1.0, backward)
    endings = [[(x, a, 1 + x + a)] for x in range(2) for a in range(2)]  # these leave no trace of the order
    table = {(x, a): r for ((x, a, r),) in endings} if has_table else None
    options = {"spec": "sutton-barto", "visits": "every", "gamma": 0.5, "alpha": 1, "epsilon": 0.4, "actions": 2}
    for policy, verdict in (right, "pass"), (FAULTY["argmin"], "fail"):
        (steps,) = play(policy, 0.4, n=2, episodes=1200, T=8, states=2, rule=rule).blocks()
        assert audit(steps.episodes() + endings, table, **options).verdict == verdict


def test_a_fault_is_not_named_for_steps_on_which_it_could_not_show():
    for seed in range(10):
        judge = ActionJudge("constant")
        run = play(lambda at: at.greedy(epsilon=0.05), 0.0, episodes=60, rewards=(-2, -1, 1), seed=seed)
        judge.feed(run, [Model(ZHOU)], scripted=True)
        assert not failure(judge).faults


def test_too_little_data_is_inconclusive():
    assert verdicts(ActionJudge()) == ["inconclusive"] * 2
    judge = probed(right, probes=[(0.1, {"episodes": 60})])
    assert verdicts(judge)[1] == "inconclusive" and not judge.settled
    assert "can pick the best action" in judge.findings()[1].message


def test_faults_that_fit_alike_are_listed_and_not_named():
    judge = probed(FAULTY["ignores-q"], probes=PROBES[:1])
    assert not failure(judge).faults and not judge.settled
    assert "epsilon-swapped, ignores-q" in failure(judge).message


@pytest.mark.parametrize("rule", [ZHOU, Convention(0.5, first_visit=True)])
def test_skimming_a_long_run_counts_just_what_watching_every_step_does(rule, monkeypatch):
    rng, blocks = np.random.default_rng(0), []
    for block in range(30):  # some states have a clear best action, some near ties, and one comes late
        state, action = rng.integers(8 + (block > 20), size=2000), rng.integers(3, size=2000)
        blocks.append(Steps(np.full(500, 4), state, action, rng.normal(size=2000) + state * action / 3))
    found = []
    for thorough in 0, 10**9:
        monkeypatch.setattr(action_run, "THOROUGH_CELLS", thorough)
        run = action_run.ActionRun(Replay(Model(rule), 3), 1.0)
        for block in blocks:
            run.feed(block)
        by_action = [run.tally.by_action(name, 3) for name in ("taken", "worse", "explored", "picked", "due_to_pick")]
        found.append([*run.tally.counts[:, :, 0].flat, *np.ravel(by_action), *run.replay.q.flat])
    assert found[0] == pytest.approx(found[1], rel=1e-11)


def sampled(batches):
    judge = ActionJudge("constant")
    for batch in batches:
        judge.feed_draws(*batch)
    return judge


def test_a_learner_that_repeats_its_draws_is_not_counted_twice():
    unlucky = ([1, 0], 0.5, [1, 0, 0] * 66 + [0, 1])  # 67 of 200, where 50 are due
    assert not sampled([unlucky] * 60).failed


def draws(policy, row, epsilon, count):
    at = Moment(len(row), epsilon, random.Random(0))
    at.row = row
    return row, epsilon, [policy(at) for _ in range(count)]


@pytest.mark.parametrize("fault", wrong_probabilities([1, 0], 0.1))
def test_a_sampler_is_judged_alike_and_follows_its_wrong_probabilities(fault):
    cases = [([1, 3, 2, 0], 0.3), ([-2, -1], 0.9), ([-2, -1, -3], 0), ([1, -1], 0.2)]
    batches = [draws(FAULTY[fault], row, epsilon, 2000) for row, epsilon in cases]
    assert {name for finding in sampled(batches).findings() for name in finding.faults} == {fault}
    for row, epsilon, actions in batches:
        wrong = np.array(wrong_probabilities(row, epsilon)[fault])
        assert np.bincount(actions, minlength=len(row)) / 2000 == pytest.approx(wrong / wrong.sum(), abs=0.04)
