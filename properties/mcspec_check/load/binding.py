"""Calling a function or a class with what we have, by the names of its parameters."""

import inspect
import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcspec_check.load.names import is_policy, meaning, meaning_of
from mcspec_check.load.outline import Function
from mcspec_check.load.program import Program
from mcspec_check.load.stubs import Stub

GENERATORS: dict[str, Callable[[int], Any]] = {
    "random.Random": random.Random,
    "a NumPy Generator": np.random.default_rng,
    "a NumPy RandomState": np.random.RandomState,
}
_WHERE_REQUIRED = {
    "episodes": 100_000,
    "horizon": 10,
    "cap": 200,
    "gamma": 0.9,
    "alpha": 0.5,
    "epsilon": 0.3,
    "first epsilon": 1.0,
    "least epsilon": 0.0,
    "env id": "Probe-v0",
    "display": False,
}
_SIZES: dict[str, Callable[[Any], Any]] = {
    "action_space": lambda env: env.action_space,
    "observation_space": lambda env: env.observation_space,
    "n_actions": lambda env: int(env.action_space.n),
    "actions": lambda env: list(range(env.action_space.n)),
    "n_states": lambda env: int(env.observation_space.n),
}
MOST_OBJECTS = 8  # that one call is given
POLICY_ANSWERS = ("actions", "chances")


@dataclass(frozen=True)
class Manner:
    """The kinds of generator and of policy that a function wants, which only trying shows."""

    generator: str = "random.Random"
    policy: str = "actions"


class _UniformPolicy:
    """A policy to be valued, which may be called or looked up."""

    def __init__(self, actions: int, answer: str) -> None:
        self._actions, self._answer = actions, answer

    def __call__(self, *state: Any) -> Any:
        n = self._actions
        return random.randrange(n) if self._answer == "actions" else np.full(n, 1 / n)

    __getitem__ = get = __call__

    def __contains__(self, state: object) -> bool:
        return True


class Unbound(Exception):
    """We have nothing to give a required parameter."""


def undecorated(function: Any) -> Any:
    """A decorator that does without `functools.wraps` keeps the function in its closure."""
    function = inspect.unwrap(function)
    code = getattr(function, "__code__", None)
    if inspect.isfunction(function) and code and code.co_flags & inspect.CO_VARARGS and not code.co_argcount:
        inner = list(filter(inspect.isfunction, inspect.getclosurevars(function).nonlocals.values()))
        return undecorated(inner[0]) if len(inner) == 1 else function
    return function


def parameters(function: Any) -> list[inspect.Parameter]:
    try:
        found = inspect.signature(function if inspect.ismethod(function) else undecorated(function)).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def kind_of(parameter: inspect.Parameter) -> str | None:
    return meaning_of(parameter.name, None if parameter.default is parameter.empty else parameter.default)


def _is_helper(name: str, value: Any) -> bool:
    kinds = set(map(kind_of, parameters(value))) if inspect.isfunction(value) and is_policy(name) else set()
    return {"state", "epsilon"} <= kinds


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


class Binder:
    """One call's worth of binding. It keeps a record of what it bound, and of the objects that it handed over."""

    def __init__(
        self,
        namespace: dict[str, Any],
        program: Program,
        env: Any,
        values: Mapping[str, Any],
        manner: Manner = Manner(),  # noqa: B008
    ) -> None:
        """With no `env`, the program's own world is handed over."""
        self.names: dict[str, str] = {}  # the parameter that has each meaning, whether or not we set it
        self.defaults: dict[str, Any] = {}
        self.objects: dict[str, Any] = {}
        self._namespace, self._program, self._env, self._values, self._manner = namespace, program, env, values, manner
        self._outline, self._depth = program.outline, 0

    def arguments(self, function: Callable[..., Any], kinds: Mapping[str, str] = {}) -> inspect.BoundArguments:
        """`kinds` overrides the meanings that the parameters' names suggest."""
        given = {}
        for p in parameters(function):
            kind = kinds.get(p.name) or ("env" if {"reset", "step"} <= self._used(function, p.name) else kind_of(p))
            if kind == "rng" and p.default is None and self._mentions(function, "randint"):
                kind = None  # its bounds differ between generators, so leave the choice to the code
            if kind:
                self.names[kind] = p.name
                self.defaults[kind] = _WHERE_REQUIRED.get(kind) if p.default is p.empty else p.default
            given[p.name] = self._value(function, p, kind)
        return inspect.BoundArguments(inspect.Signature(parameters(function)), given)

    def _value(self, function: Callable[..., Any], p: inspect.Parameter, kind: str | None) -> Any:
        if kind and kind in self._values:
            return self._values[kind]
        if kind == "rng":
            return GENERATORS[self._manner.generator](self._values.get("seed", 0) + 2)
        if kind == "env":
            return self._world(function, p.name)
        if kind == "env maker":
            return lambda *arguments, **options: self._world(function, p.name)
        if kind in _SIZES and self._env is not None:
            return _SIZES[kind](self._env)
        if p.default is not p.empty:
            return p.default
        return _WHERE_REQUIRED[kind] if kind in _WHERE_REQUIRED else self._object(function, p.name)

    def takes(self) -> set[str]:
        """The settings that we can pass. An α that defaults to None is an option, which is left off."""
        kinds = {"horizon" if kind == "cap" else kind for kind in self.names}
        return kinds & {"episodes", "epsilon", "gamma", "horizon", *["alpha"] * bool(self.defaults.get("alpha"))}

    def own(self) -> dict[str, float]:
        """The γ and α that it uses where we pass nothing."""
        return {k: value for k in ("gamma", "alpha") if (value := self.defaults.get(k)) is not None and 0 <= value <= 1}

    def call(self, function: Callable[..., Any], kinds: Mapping[str, str] = {}) -> Any:
        arguments = self.arguments(function, kinds)
        return function(*arguments.args, **arguments.kwargs)

    def instance(self, cls: type, name: str) -> Any:
        self._depth += 1
        if self._depth > MOST_OBJECTS:
            raise Unbound(f"{cls.__name__} needs too many other objects")
        self.objects[name] = self.call(cls)
        return self.objects[name]

    def _world(self, function: Callable[..., Any], name: str) -> Any:
        """The one that we were given, or else the program's own: an object that it made, or a class that it has."""
        if self._env is not None:
            return self._env
        methods = self._used(function, name) & {"reset", "step"} or {"step"}
        worlds = {key: x for key, x in self._namespace.items() if _has_methods(x, methods)}
        worlds = worlds or {key: x for key, x in self._program.worlds_beside().items() if _has_methods(x, methods)}
        made = [key for key, x in worlds.items() if not isinstance(x, type) and (key == name or meaning(key) == "env")]
        classes = [x for x in worlds.values() if isinstance(x, type) and x.__name__ in self._outline.functions]
        if not made and not classes:
            raise Unbound(f"it has no world of its own to pass as `{name}`")
        if "env" not in self.objects:
            self.objects["env"] = worlds[made[-1]] if made else self.instance(classes[-1], "env")
        return self.objects["env"]

    def _object(self, function: Callable[..., Any], name: str) -> Any:
        """The program's own variable of that name, or else the one thing that the name can mean."""
        if name in self._namespace and not inspect.ismodule(self._namespace[name]):
            self.objects[name] = self._namespace[name]
        if name in self.objects:
            return self.objects[name]
        if re.search("stat|log|writer|history|track|monitor", name.lower()) and "state" not in name.lower():
            return Stub(name)
        helpers = [f for key, f in self._namespace.items() if _is_helper(key, f)]
        learns_a_policy = any(kind_of(p) == "epsilon" for p in parameters(function))
        if is_policy(name) and learns_a_policy and len(helpers) == 1 and not self._used(function, name):
            return helpers[0]
        world = self._env if self._env is not None else self.objects.get("env")
        is_plain = not self._used(function, name) - {"get"} and hasattr(world, "action_space")
        if is_plain and meaning(name) == "policy" and not learns_a_policy:
            return _UniformPolicy(_SIZES["n_actions"](world), self._manner.policy)
        if is_plain and meaning(name) == "q":
            return self.objects.setdefault(name, np.zeros((_SIZES["n_states"](world), _SIZES["n_actions"](world))))
        classes = [c for c in self._namespace.values() if isinstance(c, type) and c.__name__ in self._outline.functions]
        if name.lower() in ("cfg", "config", "conf", "args", "params", "hparams", "settings", "opt", "options"):
            classes = [c for c in classes if any(w in c.__name__.lower() for w in ("conf", "param", "arg", "setting"))]
        else:
            methods = self._used(function, name) & self._outline.functions.keys()
            classes = [c for c in classes if methods and _has_methods(c, methods)]
        if len(classes) != 1:
            raise Unbound(f"we do not know what to pass as `{name}` to {getattr(function, '__name__', 'it')}")
        return self.instance(classes[0], name)

    def _used(self, function: Callable[..., Any], name: str) -> set[str]:
        """The attributes of a parameter that the function reads."""
        reads = [pair for node in self._nodes(function) for pair in self._outline.attributes(node)]
        return {read for owner, read in reads if owner == name}

    def _mentions(self, function: Callable[..., Any], name: str) -> bool:
        return any(name in self._outline.reach(node).names for node in self._nodes(function))

    def _nodes(self, function: Callable[..., Any]) -> list[Function]:
        return self._outline.functions.get(getattr(undecorated(function), "__name__", ""), [])


def _has_methods(value: Any, names: set[str]) -> bool:
    return not (isinstance(value, Stub) or inspect.ismodule(value)) and all(hasattr(value, name) for name in names)
