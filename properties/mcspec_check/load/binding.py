"""Calling a function or a class with what we have, by the names of its parameters."""

import inspect
import random
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mcspec_check.load.environment import ProbeEnv
from mcspec_check.load.names import is_policy, meaning, meaning_of
from mcspec_check.load.outline import Function, Outline
from mcspec_check.load.stubs import Stub
from mcspec_check.spec import Spec

GENERATORS: dict[str, Callable[[int], Any]] = {
    "random.Random": random.Random,
    "a NumPy Generator": np.random.default_rng,
    "a NumPy RandomState": np.random.RandomState,
}
_WHERE_REQUIRED = {
    "gamma": 1.0,
    "alpha": 0.5,
    "epsilon": 0.1,
    "first epsilon": 1.0,
    "least epsilon": 0.0,
    "env id": "Probe-v0",
    "display": False,
}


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

    def __init__(self, namespace: dict[str, Any], outline: Outline, env: ProbeEnv, values: Mapping[str, Any]) -> None:
        self.names: dict[str, str] = {}  # the parameter that has each meaning, whether or not we set it
        self._defaults: dict[str, Any] = {}
        self.objects: dict[str, Any] = {}
        self._namespace, self._outline, self._env, self._values = namespace, outline, env, values
        self._depth = 0

    def arguments(self, function: Callable[..., Any], kinds: Mapping[str, str] = {}) -> inspect.BoundArguments:
        """`kinds` overrides the meanings that the parameters' names suggest."""
        given = {}
        for p in parameters(function):
            kind = kinds.get(p.name) or ("env" if {"reset", "step"} <= self._used(function, p.name) else kind_of(p))
            if kind == "rng" and p.default is None and self._mentions(function, "randint"):
                kind = None  # its bounds differ between generators, so leave the choice to the code
            if kind:
                self.names[kind] = p.name
                self._defaults[kind] = _WHERE_REQUIRED.get(kind) if p.default is p.empty else p.default
            if kind and kind in self._values:
                given[p.name] = self._values[kind]
            elif kind == "env":
                given[p.name] = self._env
            elif kind == "env maker":
                given[p.name] = lambda *arguments, **options: self._env
            elif kind in ("action_space", "observation_space"):
                given[p.name] = getattr(self._env, kind)
            elif kind in ("n_actions", "n_states", "actions"):
                given[p.name] = self._env.sizes(kind)
            elif p.default is not p.empty:
                given[p.name] = p.default
            else:
                given[p.name] = _WHERE_REQUIRED[kind] if kind in _WHERE_REQUIRED else self._object(function, p.name)
        return inspect.BoundArguments(inspect.Signature(parameters(function)), given)

    def takes(self, spec: Spec) -> set[str]:
        """The settings that we can pass. An α that defaults to None is an option, left off unless it is declared."""
        kinds = {"horizon" if kind == "cap" else kind for kind in self.names}
        kinds -= set() if spec.alpha or self._defaults.get("alpha") else {"alpha"}
        return kinds & {"episodes", "epsilon", "gamma", "alpha", "horizon"}

    def own(self) -> dict[str, float]:
        """What it uses where we pass nothing."""
        return {
            k: value for k in ("gamma", "alpha") if (value := self._defaults.get(k)) is not None and 0 <= value <= 1
        }

    def call(self, function: Callable[..., Any], kinds: Mapping[str, str] = {}) -> Any:
        arguments = self.arguments(function, kinds)
        return function(*arguments.args, **arguments.kwargs)

    def instance(self, cls: type, name: str) -> Any:
        self._depth += 1
        if self._depth > 8:
            raise Unbound(f"{cls.__name__} needs too many other objects")
        self.objects[name] = self.call(cls)
        return self.objects[name]

    def _object(self, function: Callable[..., Any], name: str) -> Any:
        """The program's own variable of that name, or else the one thing that the name can mean."""
        if name in self._namespace and not inspect.ismodule(self._namespace[name]):
            self.objects[name] = self._namespace[name]
            return self.objects[name]
        if name in self.objects:
            return self.objects[name]
        if re.search("stat|log|writer|history|track|monitor", name.lower()) and "state" not in name.lower():
            return Stub(name, set())
        policies = [f for key, f in self._namespace.items() if _is_helper(key, f)]
        if is_policy(name) and len(policies) == 1 and not self._used(function, name):
            return policies[0]
        if meaning(name) == "q":
            self.objects[name] = np.zeros((self._env.sizes("n_states"), self._env.sizes("n_actions")))
            return self.objects[name]
        classes = [c for c in self._namespace.values() if isinstance(c, type) and c.__name__ in self._outline.functions]
        if name.lower() in ("cfg", "config", "conf", "args", "params", "hparams", "settings", "opt", "options"):
            classes = [c for c in classes if any(w in c.__name__.lower() for w in ("conf", "param", "arg", "setting"))]
        else:
            methods = self._used(function, name) & self._outline.functions.keys()
            classes = [c for c in classes if methods and all(hasattr(c, method) for method in methods)]
        if len(classes) != 1:
            raise Unbound(f"we do not know what to pass as `{name}` to {getattr(function, '__name__', 'it')}")
        return self.instance(classes[0], name)

    def _used(self, function: Callable[..., Any], name: str) -> set[str]:
        """The attributes of a parameter that the function reads."""
        return {
            read for node in self._nodes(function) for owner, read in self._outline.attributes(node) if owner == name
        }

    def _mentions(self, function: Callable[..., Any], name: str) -> bool:
        return any(name in self._outline.reach(node).names for node in self._nodes(function))

    def _nodes(self, function: Callable[..., Any]) -> list[Function]:
        return self._outline.functions.get(getattr(undecorated(function), "__name__", ""), [])
