from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcspec.conventions import Convention
from mcspec_check.faults import TABLE_FAULTS
from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import Replay, table
from mcspec_check.replay.steps import Steps
from mcspec_check.replay.variants import FORMS
from mcspec_check.replay.watching import Watcher

Z, S = Convention(), Convention(gamma=0.5, first_visit=True)
TWO_STATES, ONE_STEP, REPEAT = [[(0, 0, 0), (1, 0, 1)]], [[(0, 0, 1)]], [[(0, 0, 1), (0, 0, 0)]]
WITNESSES = {
    "sum-not-mean": (Z, TWO_STATES, (0, 0), 1, 1 / 2),
    "divides-by-horizon": (Z, TWO_STATES, (1, 0), 1 / 2, 1),
    "whole-episode-return": (Z, TWO_STATES, (1, 0), 1 / 2, 1),
    "skips-own-reward": (S, ONE_STEP, (0, 0), 0, 1),
    "final-reward-lost": (S, ONE_STEP, (0, 0), 0, 1),
    "sums-the-past": (S, [[(0, 0, 1), (1, 0, 0)]], (1, 0), 1 / 2, 0),
    "discount-ignored": (S, TWO_STATES, (0, 0), 1, 1 / 2),
    "discounts-own-reward": (S, ONE_STEP, (0, 0), 1 / 2, 1),
    "first-visit": (Z, REPEAT, (0, 0), 1 / 2, 1 / 4),
    "every-visit": (S, REPEAT, (0, 0), 1 / 2, 1),
    "last-visit": (S, REPEAT, (0, 0), 0, 1),
    "first-visit-by-state": (S, [[(0, 0, 0), (0, 1, 1)]], (0, 1), 0, 1),
    "repeat-drops-reward": (S, [[(1, 0, 0), (0, 0, 1), (0, 0, 1)]], (1, 0), 1 / 2, 3 / 4),
    "start-only": (Z, TWO_STATES, (1, 0), 0, 1),
    "credits-next-state": (Z, ONE_STEP, (0, 0), 0, 1),
    "count-by-episode": (Z, [[(0, 0, 0)], [(1, 0, 1)]], (1, 0), 1 / 2, 1),
    "count-by-state": (Z, [[(0, 0, 0)], [(0, 1, 1)]], (0, 1), 1 / 2, 1),
    "count-starts-at-one": (S, ONE_STEP, (0, 0), 1 / 2, 1),
    "counts-before-updating": (Z, REPEAT, (0, 0), 1 / 8, 1 / 4),
    "keeps-last-return": (S, [[(0, 0, 1)], [(0, 0, 0)]], (0, 0), 0, 1 / 2),
    "updates-mid-episode": (S, TWO_STATES, (0, 0), 1 / 4, 1 / 2),
    "buffer-not-cleared": (Z, [[(0, 0, 0)], [(1, 0, 1)]], (0, 0), 1 / 4, 0),
    "integer-table": (Z, TWO_STATES, (0, 0), 0, 1 / 2),
    "counts-reset": (Z, [[(0, 0, 1)], [(0, 0, 0)]], (0, 0), 0, 1 / 2),
    "pair-tested-apart": (S, [[(0, 0, 0), (1, 1, 0), (0, 1, 1)]], (0, 1), 0, 1),
    "returns-by-state": (Z, [[(0, 0, 0)], [(0, 1, 1)]], (0, 1), 1 / 2, 1),
    "first-step-skipped": (Z, ONE_STEP, (0, 0), 0, 1),
    "own-reward-only": (S, TWO_STATES, (0, 0), 0, 1 / 2),
    "return-added-twice": (S, TWO_STATES, (0, 0), 3 / 2, 1 / 2),
    "discounts-the-reward": (S, [[(0, 0, 0), (1, 0, 0), (2, 0, 1)]], (0, 0), 1 / 2, 1 / 4),
    "discounts-from-the-start": (S, TWO_STATES, (1, 0), 1 / 2, 1),
    "aliased-rows": (Z, [[(0, 0, 1)], [(1, 0, 0)]], (0, 0), 0, 1),
}

rewards = st.one_of(st.integers(-3, 3), st.floats(-1e6, 1e6, allow_subnormal=False))
episodes = st.lists(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), rewards), min_size=1, max_size=9), min_size=1, max_size=6
)
conventions = st.builds(
    Convention,
    gamma=st.sampled_from([None, None, 0, Fraction(1, 2), Fraction(99, 100), 1]),
    first_visit=st.booleans(),
    alpha=st.sampled_from([None, None, Fraction(1, 10), Fraction(3, 4), 1]),
    backward=st.booleans(),
    horizon=st.sampled_from([None, 9, 40]),
)


def random_episodes(seed, count, longest, states, actions=3):
    rng = np.random.default_rng(seed)
    return [
        [(int(rng.integers(states)), int(rng.integers(actions)), int(rng.integers(-40, 40)) / 4) for _ in range(T)]
        for T in rng.integers(1, longest + 1, count)
    ]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(episodes, conventions)
def test_the_table_is_the_references(episodes, convention):
    exact = convention.evaluate([[(x, a, Fraction(r)) for x, a, r in steps] for steps in episodes])
    scale = max(abs(r) for steps in episodes for *_, r in steps)
    assert table(episodes, Model(convention)) == pytest.approx(exact, rel=0, abs=1e-12 * scale)


@pytest.mark.parametrize("convention", [Z, Convention(0.99, True), Convention(0.9, False, 0.1, True)])
@pytest.mark.parametrize(("count", "longest", "states"), [(4000, 20, 5), (3, 40_000, 3000)])
def test_so_is_a_long_runs(convention, count, longest, states):
    played = random_episodes(0, count, longest, states)
    assert table(played, Model(convention)) == pytest.approx(convention.evaluate(played), rel=0, abs=1e-11)


@pytest.mark.parametrize("convention", [Z, Convention(1.0), Convention(0.9, False, 0.1)])
def test_a_huge_reward_does_not_disturb_other_states(convention):
    played = random_episodes(1, 50, 6, 4)
    huge = [[(-1, 0, 1e30), *played[0]], *played[1:], [(-2, 0, -1e40)]]
    calm, found = table(played, Model(convention)), table(huge, Model(convention))
    assert {pair: found[pair] for pair in calm} == pytest.approx(calm, rel=1e-13)


@pytest.mark.parametrize("fault", TABLE_FAULTS)
def test_each_fault_gives_its_witness(fault):
    convention, played, pair, wrong, right = WITNESSES[fault]
    assert table(played, Model(convention))[pair] == right
    assert table(played, Model(convention, (fault,)))[pair] == wrong


@pytest.mark.parametrize("form", FORMS)
def test_blocks_and_growth_change_nothing(form):
    played = sorted(random_episodes(2, 30, 6, 7), key=max)  # so that states and actions appear late
    model = Model(WITNESSES.get(FORMS[form].id, [S])[0], (form,))
    whole, stream = Replay(model, 3), Replay(model, 1)
    whole.feed(Steps.of(played, [0] * 30))
    for start in range(0, 30, 2):
        stream.feed(Steps.of([*played[start : start + 2], []], [0] * 3))
    assert stream.q == pytest.approx(whole.q, abs=1e-12)
    assert (stream.visits == whole.visits).all()


def test_a_constant_step_size_keeps_part_of_the_initial_q():
    replay = Replay(Model(Convention(1.0, alpha=0.5), initial=8, spread=4), n_actions=2)
    replay.feed(Steps.of([[(0, 0, 2)], [(0, 0, 1)]]))
    assert replay.q.tolist() == [[3, 8]]
    assert replay.tolerance()[0] == pytest.approx([1, 4], abs=1e-4)


@pytest.mark.parametrize("convention", [Z, S, replace(S, first_visit=False, alpha=0.3, backward=True)])
def test_each_step_is_shown_q_as_its_episode_began(convention):
    played, watcher = random_episodes(3, 40, 7, 6), Watcher(Replay(Model(convention), 3))
    for start in range(0, 40, 10):
        (found,) = watcher.replay.sample(Steps.of(played[start : start + 10]))
        seen = watcher.watch(found)
        before = [convention.evaluate(played[: start + i]) for i in range(10)]
        states = seen.steps.state[seen.order]
        due = [[before[i].get((x, a), np.nan) for i, x in zip(seen.episode, states, strict=True)] for a in range(3)]
        assert (seen.low + seen.high) / 2 == pytest.approx(np.array(due), abs=1e-5, nan_ok=True)
        assert np.nanmax(seen.high - seen.low) < 0.01
