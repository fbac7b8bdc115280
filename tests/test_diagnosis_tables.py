from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from test_replay import random_episodes

from mcspec.conventions import Convention
from mcspec_check.diagnose.tables import Hints, Recording, differences, explain
from mcspec_check.record import recording
from mcspec_check.replay.model import FORMS, name
from mcspec_check.replay.pipeline import Model, Replay
from mcspec_check.replay.steps import Run, Steps
from mcspec_check.spec import Spec

ZHOU, SUTTON = Spec(), Spec("sutton-barto")
PLAYED = [random_episodes(0, 12, 6, 3), random_episodes(1, 40, 9, 5)]


def learn(played, faults=(), gamma=None, first=False, alpha=None, backward=False, start=0.0, kind=float, bend=None):
    """A learner's table, by plain loops that share nothing with the pipeline."""
    q = np.full((6, 3), start, kind)
    count, total, buffer = defaultdict(int), defaultdict(kind), []
    first = (first or "first-visit" in faults) and "every-visit" not in faults
    aliased = any("aliased" in fault for fault in faults)

    def returns(steps, due):
        r = [kind(r) for *_, r in steps]
        if "final-reward-lost" in faults:
            r[-1] = 0
        g, T = 1 if gamma is None or "discount-ignored" in faults else gamma, len(r)
        G, found = kind(0), {}
        for t in range(T) if any("past" in fault for fault in faults) else reversed(range(T)):
            later = G
            if due[t] or "repeat-drops-reward" not in faults:
                G = g * G + (0 if "repeat-drops-reward/zeroed" in faults and not due[t] else r[t])
            value, left = (g * G if "discounts-own-reward" in faults else G), T - t
            if "skips-own-reward" in faults:
                value = later
            if "skips-own-reward/late" in faults:
                value, left = g * later, max(left - 1, 1)
            left = T if "divides-by-horizon" in faults else t + 1 if "sums-the-past" in faults else left
            found[t] = value / left if gamma is None and "sum-not-mean" not in faults else value
        return [found[0 if "whole-episode-return" in faults else t] for t in range(T)]

    def update(steps, number):
        keys = [x if "first-visit-by-state" in faults else (x, a) for x, a, _ in steps]
        due = [not (first or "first-visit-by-state" in faults) or key not in keys[:t] for t, key in enumerate(keys)]
        if "last-visit" in faults:
            due = [key not in keys[t + 1 :] for t, key in enumerate(keys)]
        if "start-only" in faults:
            due = [t == 0 for t in range(len(steps))]
        for x, a, _ in steps if "counts-before-updating" in faults else ():
            count[x, a] += 1
        for (x, a, _), G, counts in list(zip(steps, returns(steps, due), due, strict=True))[:: -1 if backward else 1]:
            if not counts:
                continue
            key = (0, a) if "aliased-rows/counts" in faults else (x, a)
            count[key] += "counts-before-updating" not in faults
            total[x, a] += G
            s = count[key] + ("count-starts-at-one" in faults)
            names = set(map(name, faults))
            s = number if "count-by-episode" in names else s
            s = sum(count[x, b] for b in range(3)) if "count-by-state" in names else s
            s = 1 if "keeps-last-return" in faults else 1 / alpha if alpha else s
            value = q[x, a] + ((bend(G, s) if bend else G) - q[x, a]) / kind(s)
            if any(fault.endswith("/sum") for fault in faults):
                value = total[x, a] / s
            q[slice(None) if aliased else x, a] = int(value) if "integer-table" in names else value

    for number, steps in enumerate(played, start=1):
        if "credits-next-state" in faults:
            steps = [(y, a, r) for (_, a, r), y in zip(steps, [x for x, *_ in steps[1:]] + [5], strict=True)]
        buffer = buffer if "buffer-not-cleared" in faults else []
        for step in steps:
            buffer.append(step)
            if "updates-mid-episode" in faults:
                update(buffer, number)
        if "updates-mid-episode" not in faults:
            update(buffer, number)
    for x, a in total if any(fault.endswith("at-end") for fault in faults) else ():
        q[x, a] = total[x, a] / (len(played) if "episode" in faults[0] else sum(count[x, b] for b in range(3)))
    return q.astype(float)


def runs(*faults, passed=None, played=PLAYED, **how):
    return [Run(Steps.of(p, [5] * len(p)), learn(p, faults, **how), **(passed or {})) for p in played]


ONLY_ZHOU = {"sum-not-mean", "divides-by-horizon", "first-visit", "sums-the-past/steps-left"}
ONLY_SUTTON = {"discount-ignored", "discounts-own-reward", "every-visit", "repeat-drops-reward"}


@pytest.mark.parametrize("form", [form for form in FORMS if name(form) not in ONLY_SUTTON])
def test_each_fault_is_named_under_zhou(form):
    found = explain(runs(form), ZHOU)
    assert (found.right, found.faults) == (False, (name(form),))


@pytest.mark.parametrize("form", ["integer-table", "integer-table/sum"])
@pytest.mark.parametrize("nudge", [-1e-15, 1e-15])
def test_a_value_that_is_whole_but_for_rounding_may_be_cut_either_way(form, nudge):
    played = [[(x, 0, r)] for x, rewards in enumerate([(3, 5, 8), (7.5, -2.5), (-4, -6.5, 9), (1.5,)]) for r in rewards]
    nudged = [[(x, a, r * (1 + nudge))] for ((x, a, r),) in played]
    assert explain([Run(Steps.of(played), learn(nudged, (form,)))], ZHOU).faults == ("integer-table",)


@pytest.mark.parametrize("form", [form for form in FORMS if form not in ONLY_ZHOU])
def test_each_fault_is_named_under_sutton_barto(form):
    found = explain(runs(form, gamma=0.5, first=True, backward=True, passed={"gamma": 0.5}), SUTTON)
    assert (found.right, found.faults) == (False, (name(form),))


@pytest.mark.parametrize(
    ("faults", "how", "spec", "named", "flags"),
    [
        ((), {"gamma": 0.937, "first": True}, ZHOU, (), "--spec sutton-barto --gamma 0.937"),
        ((), {"gamma": 1, "first": True}, ZHOU, (), "--spec sutton-barto --gamma 1.0"),
        ((), {"gamma": 1, "passed": {"gamma": 1.0}}, ZHOU, (), "--spec sutton-barto --visits every"),
        ((), {"gamma": 1}, ZHOU, ("sum-not-mean",), "--spec sutton-barto --visits every --gamma 1.0"),
        ((), {"first": True}, ZHOU, ("first-visit",), "--visits first"),
        ((), {}, SUTTON, (), "--spec zhou"),
        ((), {"alpha": 0.25}, ZHOU, (), "--alpha 0.25"),
        (
            (),
            {"gamma": 0.99, "alpha": 0.02, "backward": True},
            SUTTON,
            (),
            "--spec sutton-barto --visits every --gamma 0.99 --alpha 0.02",
        ),
        (("last-visit",), {"gamma": 0.8}, SUTTON, ("last-visit",), ""),
        (("last-visit",), {"gamma": 0.8}, ZHOU, ("last-visit",), "--spec sutton-barto --gamma 0.8"),
        (("first-visit", "count-by-episode"), {}, ZHOU, ("first-visit", "count-by-episode"), ""),
    ],
)
def test_other_conventions_get_their_flags(faults, how, spec, named, flags):
    found = explain(runs(*faults, **how), spec)
    assert (found.right, found.faults, found.flags) == (False, named, flags)
    if flags and not faults:
        words = flags.replace("--", "").split()
        options = {k: float(v) if v[0].isdigit() else v for k, v in zip(words[::2], words[1::2], strict=True)}
        assert explain(runs(**how), Spec(**options)).right


@pytest.mark.parametrize("gamma", [0, 0.05, 0.5, 2 / 3, 0.999, 1])
def test_an_undeclared_gamma_is_fitted(gamma):
    made = runs(gamma=gamma, first=True, start=7.0, kind=np.float32)
    found = explain(made, SUTTON, Hints(gamma=0.3, initial=7))
    assert found.right and found.model.convention.gamma == pytest.approx(gamma, abs=1e-5)
    assert "γ = " in found.note and not differences(made[0], SUTTON, Hints(initial=7))


@pytest.mark.parametrize("gamma", [0.01, 0.7, 0.99])
def test_gamma_is_found_among_false_minima(gamma):
    for seed in range(10):
        made = runs(gamma=gamma, first=True, played=[random_episodes(seed, 4, 100, states=1, actions=2)])
        assert explain(made, SUTTON).right


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("hints", [Hints(), Hints(initial=2, spread=1)])
def test_constant_alpha_is_right_in_either_order_from_any_start(backward, hints):
    made = runs(gamma=0.9, first=False, alpha=0.1, backward=backward, start=2.5, passed={"gamma": 0.9})
    assert explain(made, Spec("sutton-barto", "every", alpha=0.1), hints).right


def test_a_value_that_is_passed_must_be_used():
    found = explain(runs(gamma=0.9, first=True, passed={"gamma": 0.5}), SUTTON)
    assert (found.right, found.faults, found.note) == (False, (), "the γ that it is given has no effect")
    assert explain(runs(passed={"alpha": 0.5}), ZHOU).note == "the α that it is given has no effect"


@pytest.mark.parametrize("bend", [lambda G, s: round(G, 3), lambda G, s: min(G, 5), lambda G, s: G * (s < 9)])
def test_a_mistake_on_no_list_gets_no_name(bend):
    found = explain(runs(bend=bend), ZHOU)
    assert (found.right, found.model, found.faults, found.flags) == (False, None, (), "")


def test_a_whole_mean_is_cut_to_itself():
    played = [[(x, 0, r)] for x in range(5) for r in [x + 0.5, x - 0.5] * (3 + 7 * x)]
    assert explain(runs("integer-table/sum", played=[played, *PLAYED]), ZHOU).faults == ("integer-table",)


def test_thin_data_is_said_to_be_thin():
    found = explain([Run(Steps.of([[(0, 0, 1)]]), np.zeros((1, 1)))], ZHOU)
    assert not found.faults and "skips-own-reward; final-reward-lost" in found.note
    assert "first-visit from every-visit" in explain(runs(played=[[[(0, 0, 0), (1, 0, 1)]]]), ZHOU).note
    assert explain(runs(), ZHOU).note == ""


def test_differences_come_worst_first_and_follow_the_books_on_unvisited_pairs():
    run = Run(Steps.of([[(0, 0, 1)], [(1, 0, 1)], [(2, 0, 1)]]), np.array([[1.5, 9], [np.nan, 0]]), gamma=0.5)
    assert [(d.state, d.action) for d in differences(run, ZHOU)] == [(1, 0), (0, 1), (2, 0), (0, 0)]
    assert [(d.state, d.expected) for d in differences(run, SUTTON)] == [(1, 1), (2, 1), (0, 1)]


def test_float32_passes_however_long_the_run():
    (run,) = runs(played=[random_episodes(2, 3000, 9, 1)], kind=np.float32)
    assert run.q[0, 0] != runs(played=[random_episodes(2, 3000, 9, 1)])[0].q[0, 0]
    assert not differences(run, ZHOU)


def test_float32_may_underflow():
    played = [[(0, 0, 1)], *[[(0, 0, 0)]] * 60]
    assert not differences(*runs(played=[played], alpha=0.9, kind=np.float32), Spec(alpha=0.9))


def long_log(model):
    rng = np.random.default_rng(0)
    blocks = [
        Steps(np.full(5000, 5), rng.integers(40, size=25_000), rng.integers(2, size=25_000), rng.random(25_000))
        for _ in range(9)
    ]
    replay = Replay(model, 2)
    for block in blocks:
        replay.feed(block)
    return Recording(lambda: iter(blocks), replay.q)


@pytest.mark.parametrize(
    ("fault", "room"),
    [("last-visit", 10**6), ("count-by-state/sum", 10**6), ("last-visit", 0), ("keeps-last-return", 0)],
)
def test_a_fault_is_named_in_a_stream_with_or_without_room_for_an_excerpt(fault, room, monkeypatch):
    monkeypatch.setattr(recording, "EXCERPT_STEPS", room)
    assert explain([long_log(Model(Convention(), (fault,)))], ZHOU).faults == (name(fault),)


def test_a_long_float64_run_is_held_tightly_unless_its_table_was_rounded():
    log = long_log(Model(Convention(0.95, True)))
    rounded = replace(log, q=log.q.round(3), replays=[])
    assert differences(rounded, Spec("sutton-barto", gamma=0.95))
    assert explain([replace(rounded, slack=5e-4)], SUTTON).model.convention.gamma == 0.95
    log.q[3, 1] += 1e-4
    assert [(d.state, d.action) for d in differences(log, Spec("sutton-barto", gamma=0.95))] == [(3, 1)]
