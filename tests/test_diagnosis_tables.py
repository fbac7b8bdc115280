from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from test_replay import random_episodes

from mcspec.conventions import Convention
from mcspec_check.diagnose import excerpts
from mcspec_check.diagnose.candidates import FAULTS
from mcspec_check.diagnose.tables import explain
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import Replay
from mcspec_check.replay.steps import Steps
from mcspec_check.spec import Spec

ANY, ZHOU, SUTTON = Spec(), Spec("zhou"), Spec("sutton-barto")
PLAYED = [random_episodes(0, 12, 6, 3), random_episodes(1, 40, 9, 5)]


def name(form):
    return form.partition("/")[0]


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
            G += later if "return-added-twice" in faults else 0
            G = later + g * r[t] if "discounts-the-reward" in faults else G
            value, left = (g * G if "discounts-own-reward" in faults else G), T - t
            value *= g**t if "discounts-from-the-start" in faults else 1
            if "own-reward-only" in faults:
                value, left = r[t], 1
            if "skips-own-reward" in faults:
                value = later
            if "skips-own-reward/late" in faults:
                value, left = g * later, max(left - 1, 1)
            left = T if "divides-by-horizon" in faults else t + 1 if "sums-the-past" in faults else left
            found[t] = value / left if gamma is None and "sum-not-mean" not in faults else value
        if "returns-by-state/first" in faults:
            return [found[[step[0] for step in steps].index(x)] for x, *_ in steps]
        return [found[0 if "whole-episode-return" in faults else t] for t in range(T)]

    def update(steps, number):
        keys = [x if "first-visit-by-state" in faults else (x, a) for x, a, _ in steps]
        due = [not (first or "first-visit-by-state" in faults) or key not in keys[:t] for t, key in enumerate(keys)]
        if "last-visit" in faults:
            due = [key not in keys[t + 1 :] for t, key in enumerate(keys)]
        if any("apart" in fault for fault in faults):
            states, actions = set(), set()
            for t, (x, a, _) in enumerate(steps):
                due[t] = (any if "pair-tested-apart" in faults else all)([x not in states, a not in actions])
                if due[t] or "pair-tested-apart/uncounted" not in faults:
                    states, actions = states | {x}, actions | {a}
        due[0] &= "first-step-skipped" not in faults
        if {"counts-reset", "counts-reset/counts"} & set(faults):
            count.clear()
        if "counts-reset/sums" in faults:
            total.clear()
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
            if any(fault.endswith(("/sum", "reset/sums", "reset/counts")) for fault in faults):
                value = total[x, a] / s
            if "returns-by-state" in faults:
                value = sum(total[x, b] for b in range(3)) / sum(count[x, b] for b in range(3))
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
    return [Recording.of(Steps.of(p, [5] * len(p)), learn(p, faults, **how), **(passed or {})) for p in played]


ONLY_ZHOU = {"sum-not-mean", "divides-by-horizon", "first-visit", "sums-the-past/steps-left", "counts-reset"}
ONLY_SUTTON = {"every-visit", "repeat-drops-reward", "return-added-twice"} | {f for f in FAULTS if "discount" in f}


@pytest.mark.parametrize("form", [form for form in FAULTS if name(form) not in ONLY_SUTTON])
def test_each_fault_is_named_under_zhou(form):
    found = explain(runs(form), ZHOU)
    assert (found.right, found.faults) == (False, (name(form),))


@pytest.mark.parametrize("form", [form for form in FAULTS if form not in ONLY_ZHOU])
@pytest.mark.parametrize("spec", [SUTTON, ANY])
def test_each_fault_is_named_in_discounted_code(form, spec):
    found = explain(runs(form, gamma=0.5, first=True, backward=True, passed={"gamma": 0.5}), spec)
    is_right = form == "every-visit" and spec is ANY
    assert (found.right, found.faults) == (is_right, () if is_right else (name(form),))


@pytest.mark.parametrize("form", ["integer-table", "integer-table/sum"])
@pytest.mark.parametrize("nudge", [-1e-15, 1e-15])
def test_a_value_that_is_whole_but_for_rounding_may_be_cut_either_way(form, nudge):
    played = [[(x, 0, r)] for x, rewards in enumerate([(3, 5, 8), (7.5, -2.5), (-4, -6.5, 9), (1.5,)]) for r in rewards]
    nudged = [[(x, a, r * (1 + nudge))] for ((x, a, r),) in played]
    assert explain([Recording.of(Steps.of(played), learn(nudged, (form,)))], ZHOU).faults == ("integer-table",)


@pytest.mark.parametrize(
    ("faults", "how", "spec", "named", "flags"),
    [
        ((), {"gamma": 0.937, "first": True}, ZHOU, (), "--spec sutton-barto --gamma 0.937"),
        ((), {"gamma": 1, "passed": {"gamma": 1.0}}, ZHOU, (), "--spec sutton-barto --visits every"),
        ((), {"gamma": 1}, ZHOU, ("sum-not-mean",), ""),
        ((), {"first": True}, ZHOU, ("first-visit",), ""),
        ((), {"first": True}, ANY, ("first-visit",), ""),
        ((), {}, SUTTON, (), "--spec zhou"),
        ((), {"alpha": 0.25}, ZHOU, (), "--spec zhou --alpha 0.25"),
        (
            (),
            {"gamma": 0.99, "alpha": 0.02, "backward": True},
            SUTTON,
            (),
            "--spec sutton-barto --visits every --gamma 0.99 --alpha 0.02",
        ),
        (("last-visit",), {"gamma": 0.8}, SUTTON, ("last-visit",), ""),
        (("last-visit",), {"gamma": 0.8}, ZHOU, ("last-visit",), ""),
        (("last-visit",), {"gamma": 0.8}, ANY, ("last-visit",), ""),
        (("skips-own-reward",), {"gamma": 1, "alpha": 0.05, "backward": True}, ANY, ("skips-own-reward",), ""),
        (("skips-own-reward",), {"gamma": 0.8, "alpha": 0.3}, ANY, ("skips-own-reward",), ""),
        (("first-visit", "count-by-episode"), {}, ZHOU, ("count-by-episode", "first-visit"), ""),
    ],
)
def test_only_a_right_table_is_given_the_flags_of_its_convention(faults, how, spec, named, flags):
    found = explain(runs(*faults, **how), spec)
    assert (found.right, found.faults, found.flags) == (False, named, flags)
    if flags:
        words = flags.replace("--", "").split()
        options = {k: float(v) if v[0].isdigit() else v for k, v in zip(words[::2], words[1::2], strict=True)}
        assert explain(runs(**how), Spec(**options)).right
        assert explain(runs(**how), ANY).right


@pytest.mark.parametrize("gamma", [0.05, 0.5, 2 / 3, 0.999, 1])
def test_an_undeclared_gamma_is_fitted(gamma):
    found = explain(runs(gamma=gamma, first=True, start=7.0, kind=np.float32), SUTTON)
    assert found.right and found.held.convention.gamma == pytest.approx(gamma, abs=1e-5)


def test_a_gamma_of_zero_must_be_declared():
    assert explain(runs(gamma=0, first=True), SUTTON).faults == ("own-reward-only",)
    assert explain(runs(gamma=0, first=True), Spec("sutton-barto", gamma=0)).right


@pytest.mark.parametrize("gamma", [0.01, 0.7, 0.99])
def test_gamma_is_found_among_false_minima(gamma):
    for seed in range(10):
        made = runs(gamma=gamma, first=True, played=[random_episodes(seed, 6, 100, states=2, actions=2)])
        assert explain(made, SUTTON).right


@pytest.mark.parametrize("backward", [False, True])
def test_constant_alpha_is_right_in_either_order_from_any_start(backward):
    made = runs(gamma=0.9, first=False, alpha=0.1, backward=backward, start=2.5, passed={"gamma": 0.9})
    assert explain(made, Spec("sutton-barto", "every", alpha=0.1)).right


def test_a_value_that_is_passed_must_be_used():
    found = explain(runs(gamma=0.9, first=True, passed={"gamma": 0.5}), SUTTON)
    assert (found.right, found.faults) == (False, ("discount-ignored",)) and "0.9" in found.note
    found = explain(runs(alpha=0.2, passed={"alpha": 0.5}), ANY, takes={"alpha"})
    assert (found.right, found.note) == (False, "the α that it is given has no effect")


@pytest.mark.parametrize("bend", [lambda G, s: round(G, 3), lambda G, s: min(G, 5), lambda G, s: G * (s < 9)])
@pytest.mark.parametrize("spec", [ZHOU, ANY])
def test_a_mistake_on_no_list_gets_no_name(bend, spec):
    found = explain(runs(bend=bend), spec)
    assert (found.right, found.models, found.faults, found.flags) == (False, (), (), "")


def test_a_whole_mean_is_cut_to_itself():
    played = [[(x, 0, r)] for x in range(5) for r in [x + 0.5, x - 0.5] * (3 + 7 * x)]
    assert explain(runs("integer-table/sum", played=[played, *PLAYED]), ZHOU).faults == ("integer-table",)


def test_a_mistake_is_not_named_on_too_few_steps():
    found = explain([Recording.of(Steps.of([[(0, 0, 1)]]), np.zeros((1, 1)))], ZHOU)
    assert not found.faults and "skips-own-reward; final-reward-lost" in found.note


def test_float32_passes_however_long_the_run():
    (run,) = runs(played=[random_episodes(2, 3000, 9, 1)], kind=np.float32)
    assert run.q[0, 0] != runs(played=[random_episodes(2, 3000, 9, 1)])[0].q[0, 0]
    assert explain([run], ZHOU).right


def test_float32_may_underflow():
    played = [[(0, 0, 1)], *[[(0, 0, 0)]] * 60]
    assert explain(runs(played=[played], alpha=0.9, kind=np.float32), Spec("zhou", alpha=0.9)).right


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
    monkeypatch.setattr(excerpts, "EXCERPT_STEPS", room)
    assert explain([long_log(Model(Convention(), (fault,)))], ZHOU).faults == (name(fault),)


def test_a_long_float64_run_is_held_tightly_unless_its_table_was_rounded():
    model = Model(Convention(0.95, True))
    log = long_log(model)
    rounded = replace(log, q=log.q.round(3), replays=[])
    assert not rounded.fits(model)
    assert explain([replace(rounded, slack=5e-4)], ANY).held.convention.gamma == 0.95
    log.q[3, 1] += 1e-4
    assert np.argwhere(log.against(log.replay(model))[2]).tolist() == [[3, 1]]
