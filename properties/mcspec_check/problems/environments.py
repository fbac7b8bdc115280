"""Gymnasium environments as problems. The toy-text ones publish their table as `P`, and so can be solved."""

import random
import warnings
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete, Space, Tuple
from gymnasium.wrappers import TransformReward

from mcspec.models.mdp import END, MDP, Row
from mcspec_check.errors import InputError
from mcspec_check.problems.numbers import distribution
from mcspec_check.problems.problem import Problem
from mcspec_check.spec import MAX_HORIZON

TABLE_HORIZON = 100  # for a table with no time limit of its own


class Unknown(Exception):
    """Gymnasium cannot make an environment of that name."""


def from_gymnasium(name: str) -> Problem:
    """Make a problem of a registered environment, or raise Unknown."""
    env = _make(name)
    actions = env.action_space
    if not (isinstance(actions, Discrete) and actions.start == 0 and _countable(env.observation_space)):
        raise InputError(f"{name} has no table of Q: it needs discrete states, and actions numbered from 0")
    assert env.spec
    mdp = _table(env.unwrapped)

    def environment(rng: random.Random) -> gymnasium.Env[Any, Any]:
        # The horizon ends an episode, so the environment's own time limit is lifted.
        seeded = TransformReward(_make(name, max_episode_steps=MAX_HORIZON), float)
        seeded.reset(seed=rng.getrandbits(32))
        return seeded

    horizon = env.spec.max_episode_steps or (TABLE_HORIZON if mdp else None)
    offered = range(int(actions.n))
    return Problem(env.spec.id, mdp, horizon, lambda _: offered, environment)


def _make(name: str, max_episode_steps: int | None = None) -> gymnasium.Env[Any, Any]:
    try:
        with warnings.catch_warnings(record=True):  # about versions; the output names the one that was made
            return gymnasium.make(name, max_episode_steps, disable_env_checker=True)
    except Exception as error:  # an id can name any module, and so can fail in any way
        raise Unknown(" ".join(str(error).split())) from None


def _countable(space: Space[Any]) -> bool:
    return all(map(_countable, space.spaces)) if isinstance(space, Tuple) else isinstance(space, Discrete)


def _table(env: Any) -> MDP | None:
    """Give the exact model of an environment that publishes it."""
    if not (hasattr(env, "P") and hasattr(env, "initial_state_distrib")):
        return None
    start = _exact(*env.initial_state_distrib)
    return MDP.of({x: p for x, p in enumerate(start) if p}, _rows(env.P))


def _rows(P: Any) -> Iterator[Row]:
    for x in range(len(P)):
        for a in range(len(P[x])):
            chances = _exact(*(p for p, *_ in P[x][a]))
            for p, (_, y, r, terminated) in zip(chances, P[x][a], strict=True):
                yield x, a, END if terminated else int(y), p, Fraction(str(r))


@cache
def _exact(*chances: float) -> list[Fraction]:
    return distribution([Fraction(str(p)) for p in chances], "the environment's probabilities")
