"""Making a failing probe small enough to redo on paper."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from mcspec_check.diagnose.example import Example, smallest_example
from mcspec_check.load.role import MISFIT, Lost, Raised
from mcspec_check.record.playing import Played
from mcspec_check.record.probes import Episode, Limits, Probe
from mcspec_check.record.probing import Probing
from mcspec_check.replay.model import Model

# It gives the probe as it was played if it fails, with each step's reward paid for every action.
Fails = Callable[[Probe], Probe | None]
SHAPES = ((1,), (2,), (1, 1), (3,), (1, 1, 1), (1, 2), (2, 1))
STEPS_TO_SPEND = 12_000
CALLS_TO_SPEND = 120
# How often each tiny probe is tried: a named fault is sure to show on one, and any other mistake may not.
TRIES_IF_NAMED, TRIES = 60, 6
PREFIXES = (1, 2, 4, 8)  # episodes
ON_PAPER = 12  # steps, up to which a probe's rewards are made plainer


def smallest_wrong_table(probing: Probing, model: Model, is_named: bool) -> tuple[Example, Played] | None:
    """The smallest example that we can find of a table that `model` does not give, and the probe that shows it."""
    by_size = sorted(probing.played, key=lambda played: size(played.probe))
    found = next(((example, p) for p in by_size if p.run and (example := smallest_example(p.run, model))), None)
    if found is None:
        return None
    best = found
    # It may have gone wrong only under another γ than the one declared.
    kept = {"gamma": found[1].arguments.get("gamma", 1)} if probing.spec.gamma is not None else {}

    def fails(probe: Probe) -> Probe | None:
        nonlocal best
        with suppress(Raised):
            # The table must be right whatever the actions, so a declared ε may give way to one that tries them all.
            played = probing.play(probe, epsilon=probe.epsilon, **kept)
            if played.run and (example := smallest_example(played.run, model)):
                best = example, played
                return _as_played(played)
        return None

    failing = found[1].probe
    with suppress(Lost):
        if probing.role.scripted:
            _shrink(_as_played(found[1]), fails, probing.limits, TRIES_IF_NAMED if is_named else TRIES)
        elif not found[0].run.writes:  # which would have shown the shortest wrong prefix already
            any(fails(replace(failing, script=failing.script[:n])) for n in PREFIXES if n < len(failing.script))
    return best


def smallest_crash(probing: Probing) -> tuple[str, dict[str, Any]]:
    """The exception, and the smallest probe on which it was raised. The actions taken are not known."""
    probe, error = min(probing.raised, key=lambda raised: size(raised[0]))

    def fails(smaller: Probe) -> Probe | None:
        nonlocal probe, error
        try:
            probing.play(smaller)
        except Raised as raised:
            if raised.kind != MISFIT:
                probe, error = smaller, raised
                return smaller
        return None

    if not probing.role.scripted:
        return str(error), dict(probing.settings(probe))
    with suppress(Lost):
        _shrink(probe, fails, probing.limits, TRIES)
    return str(error), probing.settings(probe) | {
        "actions": probe.actions,
        "states": [episode["states"][:-1] for episode in probe.script],
        "rewards": [[r[0] if len(set(r)) == 1 else r for r in episode["rewards"]] for episode in probe.script],
    }


def _as_played(played: Played) -> Probe:
    """The probe cut to the steps that were taken, with each step's reward paid for every action."""
    script = [
        Episode(
            states=episode["states"][: len(taken) + 1],
            rewards=[[paid[a]] * played.probe.actions for paid, a in zip(episode["rewards"], taken, strict=False)],
            truncated=episode["truncated"],
        )
        for episode, taken in played.episodes[: len(played.probe.script)]
    ]
    return replace(played.probe, script=script)


def _shrink(failing: Probe, fails: Fails, limits: Limits, tries: int) -> None:
    """Try ever smaller probes. Each that `fails` accepts is no larger than the one before."""
    small = next(filter(None, map(fails, _tiny(failing, limits, tries))), None)
    _reduce(small or failing, fails, limits)


def size(probe: Probe) -> int:
    return sum(len(episode["rewards"]) for episode in probe.script)


def _tiny(like: Probe, limits: Limits, tries: int) -> Iterator[Probe]:
    """Every way to lay up to three steps on two states. Which actions are taken is luck, so each has several tries."""
    shapes = [(limits.length,), (limits.length,) * 2] if limits.length else SHAPES
    shapes = [shape for shape in shapes if (limits.ragged or len(set(shape)) == 1) and sum(shape) < size(like)]
    for attempts in (range(TRIES), range(TRIES, tries)):
        for shape in shapes:
            for attempt, later in product(attempts, product((0, 1), repeat=min(sum(shape), 3) - 1)):
                n = limits.actions or (2, 2, 2, 2, 3, 4)[attempt % 6]
                states = iter([0, *later] + [0] * sum(shape))
                rewards = iter(((1.0, 4.0, 2.0), (-1.0, 2.0, 0.0))[attempt % 2] * sum(shape))
                script = [
                    Episode(
                        states=[*(next(states) for _ in range(length)), 2],
                        rewards=[[next(rewards)] * n for _ in range(length)],
                        truncated=False,
                    )
                    for length in shape
                ]
                yield Probe(script, n, epsilon=(0.99, 0.99, 0.5)[attempt % 3], seed=attempt)


def _reduce(probe: Probe, fails: Fails, limits: Limits) -> None:
    """Delta debugging, within a budget."""
    steps = calls = 0
    candidates = _smaller(probe, limits)
    while steps < STEPS_TO_SPEND and calls < CALLS_TO_SPEND and (candidate := next(candidates, None)):
        steps, calls = steps + size(candidate), calls + 1
        if still := fails(candidate):
            candidates = _smaller(still, limits)


def _smaller(probe: Probe, limits: Limits) -> Iterator[Probe]:
    script = probe.script
    longest = max(len(episode["rewards"]) for episode in script)
    for parts in (2, 4, 8, 16):
        for cut in _cuts(len(script), parts):
            yield replace(probe, script=[*script[: cut.start], *script[cut.stop :]])
        for cut in _cuts(longest, parts) if not limits.length else ():
            if shorter := [e for episode in script if (e := _without(episode, cut))["rewards"]]:
                yield replace(probe, script=shorter)
    if size(probe) <= ON_PAPER:
        for i, episode in enumerate(script):
            for t, (reward, *_) in enumerate(episode["rewards"]):
                plainer = list(dict.fromkeys([0.0, 1.0, -1.0, float(f"{reward:.1g}"), reward]))
                for value in plainer[: plainer.index(reward)]:
                    rewards = [*episode["rewards"][:t], [value] * probe.actions, *episode["rewards"][t + 1 :]]
                    yield replace(probe, script=[*script[:i], episode | {"rewards": rewards}, *script[i + 1 :]])


def _cuts(count: int, parts: int) -> Sequence[slice]:
    """The last part first, since dropping it leaves the learner's earlier draws as they were."""
    if count < 2 or parts >= 2 * count:
        return []
    ends = sorted({count * i // parts for i in range(parts + 1)})
    return [slice(*pair) for pair in zip(ends, ends[1:], strict=False)][::-1]


def _without(episode: Episode, cut: slice) -> Episode:
    states, rewards = episode["states"][:-1], list(episode["rewards"])
    del states[cut], rewards[cut]
    return Episode(states=[*states, episode["states"][-1]], rewards=rewards, truncated=episode["truncated"])
