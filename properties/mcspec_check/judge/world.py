"""What the world that a learner is written for pays, as far as we have seen it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from mcspec_check.errors import InputError
from mcspec_check.record.recording import Recording
from mcspec_check.replay.steps import Steps
from mcspec_check.spec import Spec

SAMPLED_STEPS = 20_000


@dataclass(frozen=True)
class World:
    low: float  # the least and the most that it was seen to pay, with 0 between them
    high: float
    pays_at_the_end: bool
    ends_episodes: bool
    longest: int  # steps in an episode

    @classmethod
    def of(cls, blocks: Iterable[Steps], ends_episodes: bool) -> "World":
        low, high, pays_at_the_end = 0.0, 0.0, True
        longest = 0
        for steps in blocks:
            low, high = min(low, steps.reward.min(initial=0)), max(high, steps.reward.max(initial=0))
            pays_at_the_end &= not steps.reward[steps.t < steps.lengths[steps.episode] - 1].any()
            longest = max(longest, int(steps.lengths.max(initial=0)))
        return cls(float(low), float(high), pays_at_the_end, ends_episodes, longest)

    @property
    def returns(self) -> tuple[float, float]:
        """The least and the most that a return can be."""
        paid = 1 if self.pays_at_the_end else self.longest
        return self.low * paid, self.high * paid


def world_of(runs: Sequence[Recording], env_id: str | None) -> World | None:
    """The world of a learner's own runs, or else the Gymnasium world of this id."""
    if not runs:
        return _sampled(env_id) if env_id else None
    seen = World.of((steps for run in runs for steps in run.blocks()), any(run.ends_episodes for run in runs))
    return _sampled(env_id) if env_id and seen.low == seen.high else seen  # it may never have reached its goal


def ends_episodes(runs: Sequence[Recording], spec: Spec) -> bool:
    """Whether its world is known to end episodes. Unlike `world_of`, this does not read a log again."""
    if any(run.ends_episodes for run in runs):
        return True
    return bool(spec.env and all(run.log for run in runs) and _sampled(spec.env).ends_episodes)


@cache
def _sampled(env_id: str) -> World:
    """Play a Gymnasium world at random."""
    import gymnasium

    try:
        env = gymnasium.make(env_id)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"--env {env_id}: {error}") from None
    with env:
        env.reset(seed=0)
        env.action_space.seed(0)
        episodes: list[list[tuple[int, int, float]]] = [[]]
        ends = False
        for _ in range(SAMPLED_STEPS):
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            episodes[-1].append((0, 0, float(reward)))
            ends |= bool(terminated)
            if terminated or truncated:
                episodes.append([])
                env.reset()
    return World.of([Steps.of(episodes)], ends)
