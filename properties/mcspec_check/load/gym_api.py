"""Gymnasium's environments behind the interface that a program was written for, old or new."""

import ast
from collections import Counter
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from mcspec_check.load.names import name_of

_make = gymnasium.make  # a checked program sees another


class Api(NamedTuple):
    """What `reset` and `step` give."""

    resets_with_info: bool = True
    step_width: int = 5

    def __str__(self) -> str:
        names = {(True, 5): "Gymnasium's API", (False, 4): "the old Gym API"}
        return names.get(
            self, f"{'the new' if self.resets_with_info else 'the old'} reset, and {self.step_width} values from step"
        )


APIS = (Api(), Api(False, 4), Api(True, 4), Api(False, 5), Api(False, 3))


def apis_of(trees: list[ast.Module]) -> list[Api]:
    """The interfaces to try on a program. One that imports `gymnasium` gets that, and one that imports `gym` any."""
    imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    names = [getattr(node, "module", None) or alias.name for node in imports for alias in node.names]
    return likeliest_apis(trees) if any(name.partition(".")[0] == "gym" for name in names) else [Api()]


def likeliest_apis(trees: Iterable[ast.AST]) -> list[Api]:
    """Every interface, led by the one that fits how the code takes the results of `reset` and `step` apart."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    assigned = [pair for node in nodes if isinstance(node, ast.Assign) for pair in _pairs(node.targets[0], node.value)]
    unpacked = [(target.elts, value) for target, value in assigned if isinstance(target, ast.Tuple | ast.List)]
    unpacked = [(items, value) for items, value in unpacked if not any(isinstance(x, ast.Starred) for x in items)]
    widths = Counter(len(items) for items, value in unpacked if _is_call(value, "step") and 3 <= len(items) <= 5)
    takes_apart = any(len(items) == 2 and _is_call(value, "reset") for items, value in unpacked)
    takes_apart |= any(isinstance(node, ast.Subscript) and _is_call(node.value, "reset") for node in nodes)
    guess = Api(takes_apart, max(widths, key=widths.__getitem__, default=5 if takes_apart else 4))
    return list(dict.fromkeys([guess, *APIS])) if widths or takes_apart else [*APIS]


def _is_call(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and name_of(node.func) == name


def _pairs(target: ast.expr, value: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        return list(zip(target.elts, value.elts, strict=False))
    return [(target, value)]


def registered(name: Any) -> str | None:
    """Today's id for a Gym id of any version."""
    if name in gymnasium.registry:
        return str(name)
    stem = str(name).rpartition(":")[2].rpartition("-v")[0] or name
    return max(
        (spec.id for spec in gymnasium.registry.values() if spec.name == stem and not spec.namespace), default=None
    )


def make(name: str, *arguments: Any, **options: Any) -> gymnasium.Env[Any, Any]:
    """A real environment that opens no window."""
    options |= {"render_mode": None} if "render_mode" in options else {}
    return _make(name, *arguments, **options | {"disable_env_checker": True})


class Adapted(gymnasium.Env[Any, Any]):
    """An environment with another interface. As in Gym, the attributes of the innermost one show through."""

    def __init__(self, env: Any, api: Api) -> None:
        vars(self).update(_env=env, _api=api, spec=env.spec, metadata=env.metadata)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_env":
            raise AttributeError(name)
        if name in ("nS", "nA") and not hasattr(self._env.unwrapped, name):
            return getattr(self, "observation_space" if name == "nS" else "action_space").n
        is_own = name in ("action_space", "observation_space", "_max_episode_steps") and hasattr(self._env, name)
        return getattr(self._env if is_own else self._env.unwrapped, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._env if name == "_max_episode_steps" else self._env.unwrapped, name, value)

    def __call__(self) -> "Adapted":
        """For code that is handed a world's class, and makes the world itself."""
        return self

    @property
    def unwrapped(self) -> "Adapted":
        return Adapted(self._env.unwrapped, self._api)

    env = unwrapped

    def reset(self, **options: Any) -> Any:
        with_info = options.pop("return_info", self._api.resets_with_info)
        observation, info = self._env.reset(**options)
        return (observation, info) if with_info else observation

    def step(self, action: Any) -> Any:
        if self._api.step_width == 5:
            return self._env.step(action)
        observation, reward, terminated, truncated, info = self._env.step(action)
        info = info | {"TimeLimit.truncated": truncated and not terminated}
        return (observation, reward, terminated or truncated, info)[: self._api.step_width]

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._env.unwrapped.np_random = np.random.default_rng(seed)
        return [seed]

    def render(self, *arguments: Any, **options: Any) -> Any:
        return ""


class _Generator(np.random.RandomState):
    """What Gym's `seeding.np_random` gave was a RandomState at first, and a Generator later."""

    integers = np.random.RandomState.randint


class DiscreteEnv(gymnasium.Env[Any, Any]):
    """The base class that Gym had for worlds given as a table, on which many courses' grids are built."""

    def __init__(self, nS: int, nA: int, P: Any, isd: Any) -> None:
        self.nS, self.nA, self.P, self.isd = nS, nA, P, isd
        self.action_space, self.observation_space = gymnasium.spaces.Discrete(nA), gymnasium.spaces.Discrete(nS)
        self.s = self._drawn(isd)

    def _drawn(self, chances: Any) -> int:
        return int(np.argmax(np.cumsum(chances) > self.np_random.random()))

    def seed(self, seed: int | None = None) -> None:
        self.np_random = np.random.default_rng(seed)

    def reset(self) -> Any:  # type: ignore[override]
        self.s = self._drawn(self.isd)
        return self.s

    def step(self, action: int) -> Any:
        outcomes = self.P[self.s][action]
        chance, self.s, reward, done = outcomes[self._drawn([outcome[0] for outcome in outcomes])]
        return self.s, reward, done, {"prob": chance}


# What `import gym` had, and Gymnasium has not.
ONLY_IN_GYM: dict[str, Any] = {
    "gym.envs.toy_text.discrete": SimpleNamespace(DiscreteEnv=DiscreteEnv),
    "gym.utils.seeding": SimpleNamespace(np_random=lambda seed=None: (_Generator(seed), seed)),
}


def restore_old_names() -> None:
    """Give back what programs of some years ago relied on, and drop the wrappers that film or show a run."""
    for name, value in {
        "int": int,
        "float": float,
        "object": object,
        "bool8": np.bool_,
        "Inf": np.inf,
        "NaN": np.nan,
        "NINF": -np.inf,
        "float_": np.float64,
    }.items():
        setattr(np, name, value)
    for name in ("Monitor", "RecordVideo", "HumanRendering"):
        setattr(gymnasium.wrappers, name, lambda env, *arguments, **options: env)
    gymnasium.Env.seed = lambda self, seed=None: [seed]  # type: ignore[attr-defined]
