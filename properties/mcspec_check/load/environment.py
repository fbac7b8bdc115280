"""The Gymnasium environment that plays a probe and records what the learner does."""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, cached_property
from math import isqrt
from types import FrameType
from typing import Any, Self, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from mcspec_check.load.names import meaning

MAX_STEPS_PAST_THE_END = 20_000
# Whether `reset` gives (observation, info), and how many values `step` gives.
APIS = {
    "Gymnasium's API": (True, 5),
    "the old Gym API": (False, 4),
    "Gymnasium's reset with the old step": (True, 4),
    "the old reset with Gymnasium's step": (False, 5),
    "a step that gives (state, reward, done)": (False, 3),
}
# Blackjack's hands are from 12 to 20, where code has no reason to fix the action. The first k² pairs fill a square.
OBSERVATIONS: dict[str, Callable[[int], Hashable]] = {
    "integer": lambda x: x,
    "Blackjack": lambda x: (12 + x % 9, 1 + x // 18, x // 9 % 2),
    "pair": lambda x: (rest, k) if (rest := x - (k := isqrt(x)) ** 2) < k else (k, rest - k),
}
_SPEC = EnvSpec("Probe-v0", max_episode_steps=10_000)
_GEOMETRY = {"nrow", "ncol", "rows", "cols", "height", "width", "shape", "size", "desc"}
Site: TypeAlias = tuple[tuple[str, int], ...]
make = gymnasium.make  # a checked program sees another


class Stop(BaseException):
    """The probe is used up. Not an Exception, so that the learner's own handlers let it through."""


class NoSuchAction(ValueError):
    pass


@dataclass(frozen=True)
class Flavour:
    """The kind of environment that a learner expects."""

    api: str = "Gymnasium's API"
    observations: str = "integer"
    states: int = 120
    actions: int = 4

    @classmethod
    def of(cls, env_id: str | None) -> "Flavour | None":
        """That of a real environment, if we can stand in for it."""
        env = _real_env(env_id)
        if env is None or not isinstance(env.action_space, spaces.Discrete):
            return None
        if isinstance(env.observation_space, spaces.Discrete):
            return cls(states=min(int(env.observation_space.n), 500), actions=int(env.action_space.n))
        kind = "Blackjack" if isinstance(env.observation_space, spaces.Tuple) else "integer"
        return cls(observations=kind, actions=int(env.action_space.n))

    @cached_property
    def shown(self) -> list[Hashable]:
        return [OBSERVATIONS[self.observations](x) for x in range(self.states)]


@cache
def _real_env(env_id: str | None) -> Any:
    try:
        return make(env_id).unwrapped if env_id else None
    except (gymnasium.error.Error, ImportError):
        return None


class ProbeEnv(gymnasium.Env[Any, Any]):
    """Episodes begun from a call site outside `training` are a learner's test of itself, and are not recorded."""

    def __init__(
        self,
        flavour: Flavour,
        script: list[dict[str, Any]],
        seed: int = 0,
        limit: int = 0,
        training: frozenset[Site] | None = None,
        env_id: str | None = None,
    ) -> None:
        self.played: list[list[int]] = []
        self.seeds: list[int | None] = []
        self.sites: list[Site] = []
        self.frames: list[FrameType] = []  # the learner's, innermost first
        self.caller: FrameType | None = None  # ours; until it is set, the program is loading and may not step
        self.counted_actions = False
        self._flavour, self._script, self._limit, self._training = flavour, script, limit, training
        self._shown, self._width = flavour.shown, APIS[flavour.api][1]
        self._model: Callable[[], Any] = lambda: _real_env(env_id)
        self._actions: spaces.Discrete[Any] = spaces.Discrete(flavour.actions, seed=seed)
        self._episode: dict[str, Any] = {}
        self._taken: list[int] = []
        self._begun: tuple[Site, int | None] | None = None
        self._extra = 0
        self._np_random = np.random.default_rng(seed + 1)
        self.spec = gymnasium.spec(env_id) if env_id else _SPEC

    @classmethod
    def idle(cls, flavour: Flavour, env_id: str | None) -> Self:
        """One for a program to find as it loads."""
        return cls(flavour, [], training=frozenset(), env_id=env_id)

    def replacing(self, own: Callable[[], Any]) -> Self:
        """Stand in for the program's own environment, which is made only to answer for attributes that we lack."""
        self._model = cache(own)
        return self

    @property
    def action_space(self) -> Any:  # type: ignore[override]
        self.counted_actions = True
        return self._actions

    @cached_property
    def observation_space(self) -> Any:  # type: ignore[override]
        if self._flavour.observations == "Blackjack":
            return spaces.Tuple([spaces.Discrete(n) for n in (32, 11, 2)])
        if self._flavour.observations == "pair":
            return spaces.MultiDiscrete(np.max(np.array(self._shown), axis=0) + 1)
        return spaces.Discrete(self._flavour.states)

    @property
    def state(self) -> Hashable:
        """It cannot be set, since a learner that picks its own start would not be where we record it."""
        x: int = self._episode["states"][min(len(self._taken), len(self._episode["rewards"]))]
        return self._shown[x]

    s = state

    def __getattr__(self, name: str) -> Any:
        """A learner that asks the real world about our states, as in `env.is_goal(x)`, would be misled."""
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "env":
            return self
        if name.startswith(("render", "plot", "show", "print")):
            return self.render
        if meaning(name) in ("n_actions", "n_states", "actions"):
            return self.sizes(meaning(name))
        if self.caller and name not in _GEOMETRY or (model := self._model()) is None:
            raise AttributeError(f"our probe offers Gymnasium's interface, which has no attribute {name!r}")
        return getattr(model, name)

    def sizes(self, kind: str | None) -> Any:
        if kind == "n_states":
            return self._flavour.states
        n = int(self.action_space.n)
        return list(range(n)) if kind == "actions" else n

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def seed(self, seed: int | None = None) -> list[int | None]:
        return [seed]

    def render(self, *arguments: Any, **options: Any) -> Any:
        return ""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """An episode counts only once a step is taken in it."""
        if seed is not None:
            super().reset(seed=int(seed))
        frames = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self.caller:
            frames.append(frame)
            frame = frame.f_back
        site = tuple((frame.f_code.co_filename, frame.f_lineno) for frame in frames[: None if self.caller else 1])
        self._taken = []
        if self._training is None or site in self._training:
            self._episode = self._script[len(self.played) % len(self._script)]
            self._begun, self.frames = (site, seed), frames
        else:
            spare = self._flavour.states - 1
            self._episode = {"states": [spare, spare], "rewards": [[0.0] * self._flavour.actions], "truncated": False}
            self._begun = None
        observation = self._shown[self._episode["states"][0]]
        return (observation, {}) if APIS[self._flavour.api][0] else observation

    def step(self, action: Any) -> Any:
        taken, episode = self._taken, self._episode
        if not taken:
            self._begin()
        if type(action) is not int:
            action = _whole(action)
        if not 0 <= action < self._flavour.actions:
            raise NoSuchAction(f"it took action {action}, but the actions are 0 to {self._flavour.actions - 1}")
        t, last = len(taken), len(episode["rewards"]) - 1
        taken.append(action)
        terminated = truncated = False
        if t == last:
            terminated, truncated = not episode["truncated"], episode["truncated"]
        elif t > last:  # both flags, so that a learner that heeds only one gets out
            t, terminated, truncated, self._extra = last, True, True, self._extra + 1
            if self._extra > MAX_STEPS_PAST_THE_END:
                raise Stop
        observation, reward = self._shown[episode["states"][t + 1]], episode["rewards"][t][action]
        if self._width == 5:
            return observation, reward, terminated, truncated, {"prob": 1.0}
        info = {"prob": 1.0, "TimeLimit.truncated": truncated and not terminated}
        return (observation, reward, terminated or truncated, info)[: self._width]

    def _begin(self) -> None:
        if not self.caller or self._begun and len(self.played) >= self._limit:
            raise Stop
        if not self._episode:
            raise gymnasium.error.ResetNeeded("step() was called before reset()")
        if self._begun:
            self.played.append(self._taken)
            self.sites.append(self._begun[0])
            self.seeds.append(self._begun[1])


def _whole(action: Any) -> int:
    number = action.item() if hasattr(action, "item") else action
    if not isinstance(number, int | float) or number % 1:
        raise TypeError(f"an action is a whole number, not {action!r:.60}")
    return int(number)
