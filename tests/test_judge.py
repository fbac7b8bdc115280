"""What counts as right, on runs made by a plain learner that notes all that a watched program would show."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mcspec_check import Recorder, audit
from mcspec_check.findings import Kind, SubjectReport
from mcspec_check.judge.learner import judge
from mcspec_check.load.role import MISFIT, Learner, Lost, Raised, Role
from mcspec_check.record.recording import Recording, Writes
from mcspec_check.record.transport import to_json
from mcspec_check.replay.steps import Steps
from mcspec_check.spec import Spec

STATES, ACTIONS = ["dry", "healthy", "flooded", "dead"], ["water", "wait"]


def discounted(rewards, gamma):
    return sum(r * gamma**k for k, r in enumerate(rewards))


def dense(rng, episode, t, length, action):
    return action + rng.randint(-2, 1)


def at_the_end(rng, episode, t, length, action):
    return rng.choice([-1, action]) if t == length - 1 else 0


def watched(worth=discounted, pay=dense, gamma=0.9, step=None, start=0.0, n=2, episodes=600, kind=float, **shown):
    """Every-visit control. `step` gives α from the episode's number and the pair's count."""
    rng, q, count = random.Random(0), np.zeros((4, n), kind), Counter()
    q[:] = start
    began, played, writes = q.astype(float), [], []
    for episode in range(episodes):
        steps, length = [], rng.randint(2, 6)
        for t in range(length):
            x = rng.randrange(4)
            a = rng.randrange(n) if rng.random() < 0.4 else int(q[x].argmax())
            steps.append((x, a, pay(rng, episode, t, length, a)))
        for t, (x, a, _) in enumerate(steps):
            count[x, a] += 1
            alpha = step(episode, count[x, a]) if step else np.nan
            q[x, a] += (kind(worth([r for *_, r in steps[t:]], gamma)) - q[x, a]) * kind(
                alpha if step else 1 / count[x, a]
            )
            writes.append((episode, x, a, float(q[x, a]), alpha))
        played.append(steps)
    fields = {"gamma": gamma, "epsilon": 0.4, "start": began, "ends_episodes": True, "states": STATES} | shown
    stores = Writes(*map(np.array, zip(*writes, strict=True)))
    return Recording.of(Steps.of(played), q.astype(float), writes=stores, actions=ACTIONS[:n], **fields)


def on_own_world(**how):
    """A learner whose probes keep its own world, and replace only the rewards."""

    def call(arguments):
        def scripted(rng, episode, t, length, action):
            paid = arguments["script"][episode]["rewards"]
            return paid[t % len(paid)][action]

        return {"recording": to_json(watched(**how | {"pay": scripted, "episodes": len(arguments["script"])}))}

    return Learner("learn", runs=[watched(**how)], role=Role("train", call, actions=2, scripted=False))


def verdict(learner, **options):
    found = judge(Learner("learn", runs=[learner]) if isinstance(learner, Recording) else learner, Spec(**options))
    report = SubjectReport("", results=found.findings)
    return (report.verdict, *report.faults, *found.assumes)


def test_a_sum_with_no_gamma_passes_only_in_a_world_that_ends_its_episodes():
    run = replace(watched(gamma=1.0), gamma=None)
    assert verdict(run) == ("pass",)
    assert verdict(replace(run, ends_episodes=False)) == ("inconclusive",)
    advice = judge(Learner("learn", runs=[replace(run, ends_episodes=False)]), Spec()).findings[0].advice
    assert advice.endswith("--spec sutton-barto --visits every")
    assert verdict(replace(run, ends_episodes=False), spec="sutton-barto", visits="every") == ("pass",)
    assert verdict(run, spec="zhou") == ("fail", "sum-not-mean")


@pytest.mark.parametrize("step", [lambda k, n: max(0.02, 0.5 * 0.99**k), lambda k, n: n**-0.7])
def test_a_programs_own_schedule_for_alpha_is_right_unless_an_alpha_is_declared(step):
    run = watched(step=step, start=np.random.default_rng(0).random((4, 2)))
    assert verdict(run) == ("pass",)
    assert verdict(run, alpha=0.5)[0] == verdict(replace(run, writes=None))[0] == "fail"


def test_a_listed_fault_wins_over_a_schedule_and_is_named_beside_one():
    assert verdict(watched(step=lambda k, n: 1 / (n + 1))) == ("fail", "count-starts-at-one")
    late = watched(lambda rewards, gamma: discounted(rewards[1:], gamma), step=lambda k, n: n**-0.7)
    assert verdict(late) == ("fail", "skips-own-reward")


def test_the_first_wrong_update_is_the_example_in_the_authors_names():
    run = watched(lambda rewards, gamma: sum(rewards))
    found = judge(Learner("learn", runs=[run]), Spec())
    case = found.findings[0].counterexample
    (episode,) = case["episodes"]
    assert episode in [[[STATES[x], ACTIONS[a], r] for x, a, r in each] for each in next(iter(run.blocks())).episodes()]
    assert case["pair"] in [step[:2] for step in episode] and found.findings[0].faults == ("discount-ignored",)


def test_a_run_that_shows_nothing_does_not_pass():
    assert verdict(watched(pay=lambda *_: 0))[0] == "inconclusive"
    run = Recording.of(Steps.of([[(0, 0, 0), (1, 0, 1)]]), np.array([[0.5], [1]]))
    assert verdict(Learner("value", kind=Kind.PREDICTION, runs=[run])) == ("inconclusive",)


def test_probes_on_its_own_world_find_what_its_rewards_hide():
    assert verdict(on_own_world(pay=at_the_end)) == ("pass",)
    last = on_own_world(worth=lambda rewards, gamma: rewards[-1], pay=at_the_end, gamma=1.0)
    assert verdict(last) == ("pass", "pays-at-the-end")
    clipped = on_own_world(worth=lambda rewards, gamma: discounted(np.clip(rewards, -5, 5), gamma))
    assert verdict(clipped) == ("pass", "rewards-in-range")
    doubled = on_own_world(worth=lambda rewards, gamma: discounted(rewards, gamma) + sum(rewards[:-1]), pay=at_the_end)
    assert verdict(doubled) == ("fail",)


@pytest.mark.parametrize(
    ("error", "due"), [(Raised("no", MISFIT), "pass"), (Raised("no"), "fail"), (Lost("no"), "error")]
)
def test_a_probe_that_does_not_fit_is_not_the_codes_fault(error, due):
    def call(arguments):
        raise error

    assert verdict(Learner("learn", runs=[watched()], role=Role("train", call, scripted=False))) == (due,)


def test_prediction_is_held_to_the_table_alone():
    right = judge(Learner("value", kind=Kind.PREDICTION, runs=[watched(n=1)]), Spec())
    assert [(f.verdict, f.part, f.learner) for f in right.findings] == [("pass", "prediction", "value")]
    wrong = Learner("value", kind=Kind.PREDICTION, runs=[watched(lambda rewards, gamma: rewards[0], n=1)])
    (found,) = judge(wrong, Spec()).findings
    assert found.faults == ("own-reward-only",) and len(found.counterexample["pair"]) == 1


def test_signs_of_another_algorithm_and_doubts_give_way_to_a_fit():
    right, named = watched(), watched(lambda rewards, gamma: rewards[0])
    unnamed = watched(lambda rewards, gamma: max(rewards))
    for signs in ({"resembles": "off-policy Monte Carlo"}, {"writes_while_playing": True}):
        assert verdict(Learner("learn", runs=[right], **signs)) == ("pass",)
        other = judge(Learner("learn", runs=[unnamed], **signs), Spec())
        assert (other.kind, other.findings) == ("other", [])
    assert verdict(Learner("learn", runs=[unnamed], doubt="which reward?")) == ("inconclusive",)
    assert verdict(Learner("learn", runs=[named], doubt="which reward?")) == ("fail", "own-reward-only")
    assert verdict(Learner("learn", runs=[right], merged_states=("a", "b"))) == ("fail", "states-share-a-row")


def audited(run, **options):
    return audit(next(iter(run.blocks())).episodes(), run.q, epsilon=0.4, **options)


@pytest.mark.parametrize("start", [5.0, np.random.default_rng(0).normal(size=(4, 2))])
def test_a_log_may_start_from_any_q(start):
    run = watched(step=lambda k, n: 0.02, start=start)
    assert audited(run, gamma=0.9, alpha=0.02).subjects[0].results[0].verdict == "pass"
    wrong = watched(lambda rewards, gamma: max(rewards), step=lambda k, n: 0.02, start=start)
    assert audited(wrong, gamma=0.9, alpha=0.02).verdict == "fail"


def test_a_log_that_still_holds_its_unknown_start_is_inconclusive():
    run = watched(step=lambda k, n: 0.001, start=np.random.default_rng(0).normal(size=(4, 2)))
    assert audited(run, gamma=0.9, alpha=0.001).subjects[0].results[0].verdict == "inconclusive"


def test_float32_may_start_far_from_small_rewards():
    run = watched(pay=lambda *step: dense(*step) * 1e-4, start=5.0, kind=np.float32, episodes=30)
    assert audited(run, spec="sutton-barto", visits="every", gamma=0.9).subjects[0].results[0].verdict == "pass"


def test_the_state_reached_is_named_in_a_log_whose_episodes_end_in_a_state_of_their_own():
    log = next(iter(watched().blocks())).episodes()
    shifted = [[(y, a, r) for (_, a, r), (y, *_) in zip(steps, [*steps[1:], ("end",)], strict=True)] for steps in log]
    returns = {}
    for steps in shifted:
        for t, (x, a, _) in enumerate(steps):
            returns.setdefault((x, a), []).append(np.mean([r for *_, r in steps[t:]]))
    assert audit(log, {pair: np.mean(each) for pair, each in returns.items()}).faults == ["credits-next-state"]


def test_the_recorder_judges_a_run_that_starts_afresh_or_goes_on():
    recorder, run = Recorder(), watched()
    episodes = next(iter(run.blocks())).episodes()
    for part, q in ((episodes, run.q), (episodes[:300], watched(episodes=300).q), (episodes[300:], run.q.copy())):
        for steps in part:
            for step in steps:
                recorder.step(*step)
            recorder.end()
        assert recorder.audit(q, epsilon=0.4).verdict == "pass"
    assert recorder.audit(run.q + 0.01, epsilon=0.4).verdict == "fail"


def test_the_recorder_tells_states_apart_by_equality():
    class Cell:
        def __init__(self, row, note):
            self.row, self.note = row, note

        def __eq__(self, other):
            return self.row == other.row

        def __hash__(self):
            return self.row

        def __repr__(self):
            return self.note

    recorder = Recorder()
    for cell, reward in ((Cell(0, "a"), 1), (Cell(0, "b"), 3), (Cell(1, "a"), 7)):
        recorder.step(cell, 0, reward)
        recorder.end()
    assert recorder.audit({Cell(0, "c"): [2], Cell(1, "c"): [7]}).subjects[0].results[0].verdict == "pass"
