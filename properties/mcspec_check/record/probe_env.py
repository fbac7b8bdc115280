"""The Gymnasium environment that plays a probe's script, and notes the actions taken."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isqrt
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from mcspec_check.load.names import meaning
from mcspec_check.record.watch.trace import Stop

MAX_STEPS_PAST_THE_END = 20_000
# Blackjack's hands are from 12 to 20, where code has no reason to fix the action. The first k² pairs fill a square.
OBSERVATIONS: dict[str, Callable[[int], Hashable]] = {
    "integer": lambda x: x,
    "Blackjack": lambda x: (12 + x % 9, 1 + x // 18, x // 9 % 2),
    "pair": lambda x: (rest, k) if (rest := x - (k := isqrt(x)) ** 2) < k else (k, rest - k),
}
_SPEC = EnvSpec("Probe-v0", max_episode_steps=10_000)


class NoSuchAction(ValueError):
    """The learner took an action that the world does not have."""


class NoSuchAttribute(AttributeError):
    """The learner was written for a world that has more than Gymnasium's interface."""


@dataclass(frozen=True)
class Flavour:
    """The states and actions that a probe's world shows, for a learner that has no world of its own."""

    observations: str = "integer"
    states: int = 120
    actions: int = 4

    @cached_property
    def shown(self) -> Sequence[Any]:
        """The observation of each state."""
        return [OBSERVATIONS[self.observations](x) for x in range(self.states)]

    @cached_property
    def infos(self) -> Sequence[dict[str, Any]]:
        return [{"prob": 1.0, "action_mask": np.ones(self.actions, np.int8)}] * self.states

    def observation_space(self) -> Any:
        if self.observations == "Blackjack":
            return spaces.Tuple([spaces.Discrete(n) for n in (32, 11, 2)])
        if self.observations == "pair":
            return spaces.MultiDiscrete(np.max(np.array(self.shown), axis=0) + 1)
        return spaces.Discrete(self.states)


@dataclass(frozen=True)
class Likeness(Flavour):
    """Those of the learner's own Gymnasium world, as its own run met them. The last is one that ended an episode."""

    id: str = ""
    met: Sequence[tuple[Any, dict[str, Any]]] = ()
    real: Any = field(default=None, compare=False)

    @cached_property
    def shown(self) -> Sequence[Any]:
        return [observation for observation, _ in self.met]

    @cached_property
    def infos(self) -> Sequence[dict[str, Any]]:
        return [info for _, info in self.met]

    def observation_space(self) -> Any:
        return self.real.observation_space


class ProbeEnv(gymnasium.Env[Any, Any]):
    """An episode that `is_training` disowns is the learner's test of itself. It ends at once, and is not noted."""

    def __init__(self, flavour: Flavour, script: Sequence[dict[str, Any]] = (), seed: int = 0, limit: int = 0) -> None:
        """After `limit` episodes, the next one stops the program."""
        self.flavour = flavour
        self.played: list[list[int]] = []
        self.seeds: list[int | None] = []
        self.counted_actions = False
        self.is_training: Callable[[], bool] = lambda: bool(script)
        self._script, self._limit = script, limit
        self._shown, self._infos = flavour.shown, flavour.infos
        self._actions: spaces.Discrete[Any] = spaces.Discrete(flavour.actions, seed=seed)
        self._episode: dict[str, Any] = {}
        self._taken: list[int] = []
        self._seed: int | None = None
        self._state = self._past_the_end = 0
        self._np_random = np.random.default_rng(seed + 1)
        self._real = flavour.real if isinstance(flavour, Likeness) else None
        self.spec = self._real.spec if self._real else _SPEC

    @property
    def action_space(self) -> Any:  # type: ignore[override]
        self.counted_actions = True
        return self._actions

    @cached_property
    def observation_space(self) -> Any:  # type: ignore[override]
        return self.flavour.observation_space()

    @property
    def state(self) -> Any:
        """It cannot be set, since a learner that picks its own start would not be where the script has it."""
        return self._shown[self._state]

    s = state

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if self._real:
            return getattr(self._real.unwrapped, name)
        if name.startswith(("render", "plot", "show", "print")):
            return lambda *arguments, **options: None
        if meaning(name) in ("n_actions", "n_states", "actions"):
            return self.sizes(meaning(name))
        raise NoSuchAttribute(f"our probe offers Gymnasium's interface, which has no attribute {name!r}")

    def sizes(self, kind: str | None) -> Any:
        """The number of states, the number of actions or the list of actions."""
        if kind == "n_states":
            return self.flavour.states
        n = int(self.action_space.n)
        return list(range(n)) if kind == "actions" else n

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """An episode counts only once a step is taken in it."""
        if seed is not None:
            super().reset(seed=int(seed))
        self._taken, self._seed = [], seed
        self._episode = self._script[len(self.played) % len(self._script)] if self._script else self._empty()
        self._state = self._episode["states"][0]
        return self._shown[self._state], self._infos[self._state]

    def _empty(self) -> dict[str, Any]:
        return {"states": [0, -1], "rewards": [[0.0] * self.flavour.actions], "truncated": False}

    def step(self, action: Any) -> Any:
        if not self._taken:
            self._begin()
        if type(action) is not int:
            action = _whole(action)
        if not 0 <= action < self.flavour.actions:
            raise NoSuchAction(f"it took action {action}, but the actions are 0 to {self.flavour.actions - 1}")
        episode = self._episode
        t, last = len(self._taken), len(episode["rewards"]) - 1
        self._taken.append(action)
        terminated = truncated = False
        if t == last:
            terminated, truncated = not episode["truncated"], episode["truncated"]
        elif t > last:  # both flags, so that a learner that heeds only one gets out
            t, terminated, truncated, self._past_the_end = last, True, True, self._past_the_end + 1
            if self._past_the_end > MAX_STEPS_PAST_THE_END:
                raise Stop
        x = self._state = -1 if self._real and t == last and not episode["truncated"] else episode["states"][t + 1]
        return self._shown[x], episode["rewards"][t][action], terminated, truncated, self._infos[x]

    def _begin(self) -> None:
        if not self._episode:
            raise gymnasium.error.ResetNeeded("step() was called before reset()")
        if not self.is_training():
            self._episode = self._empty()
        elif len(self.played) >= self._limit:
            raise Stop
        else:
            self.played.append(self._taken)
            self.seeds.append(self._seed)


def _whole(action: Any) -> int:
    number = action.item() if hasattr(action, "item") else action
    if not isinstance(number, int | float) or number % 1:
        raise TypeError(f"an action is a whole number, not {action!r:.60}")
    return int(number)
