"""Making a failing probe small enough to redo on paper. Hypothesis cannot: it calls a learner's own draws flaky."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from mcspec_check.record.probes import Episode, Limits, Probe

# It gives the probe as it was played if it fails, with each step's reward paid for every action.
Fails = Callable[[Probe], Probe | None]
SHAPES = ((1,), (2,), (1, 1), (3,), (1, 1, 1), (1, 2), (2, 1))
STEPS_TO_SPEND = 12_000
CALLS_TO_SPEND = 120


def shrunk(failing: Probe, fails: Fails, limits: Limits, tries: int) -> None:
    """Each probe that `fails` accepts is no larger than the one before."""
    small = next(filter(None, map(fails, _tiny(failing, limits, tries))), None)
    _reduce(small or failing, fails, limits)


def size(probe: Probe) -> int:
    return sum(len(episode["rewards"]) for episode in probe.script)


def _tiny(like: Probe, limits: Limits, tries: int) -> Iterator[Probe]:
    """Every way to lay up to three steps on two states. Which actions are taken is luck, so each has several tries."""
    shapes = [(limits.length,), (limits.length,) * 2] if limits.length else SHAPES
    shapes = [shape for shape in shapes if (limits.ragged or len(set(shape)) == 1) and sum(shape) < size(like)]
    for attempts in (range(6), range(6, tries)):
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
    if size(probe) <= 12:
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
