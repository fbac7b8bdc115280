"""Whether a plain function is one of the roles, by its own name or as an ε-greedy helper, and how it is called."""

import ast
import contextlib
import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from mcspec_check.load.binding import kind_of, parameters
from mcspec_check.load.functions import POLICIES, WIDE, Caller
from mcspec_check.load.names import is_policy, meaning
from mcspec_check.load.program import Program
from mcspec_check.load.role import ROLES, Offer, Raised, Role

TRIVIAL: dict[str, dict[str, Any]] = {
    "batch_mean": {"values": [1.0, 3.0]},
    "incremental_mean": {"q": 1.0, "s": 2, "r": 3.0},
    "returns": {"rewards": [0.0, 1.0], "horizon": 2},
    "evaluate": {"episodes": [[[0, 0, 0.0], [1, 1, 1.0]]], "horizon": 2},
}
_SETTINGS = {"gamma", "alpha", "horizon", "cap", "rng", "n_actions", "n_states", "actions", "action_space"}
_IN_A_MEAN = {"s": r"[snkm]|.*(count|visits|num).*", "r": r"[rgx]|.*(ret|reward|sample|new|target).*", "q": ".*"}
OTHER = "other"  # a parameter that keeps its default


def _kinds(function: Any, role: str, is_named: bool) -> dict[str, str] | None:
    """The meaning of each parameter, or None if this is some other function."""
    found, own = parameters(function), ROLES[role]
    kinds = {p.name: kind_of(p) for p in found}
    if role in POLICIES:
        kinds = {
            name: {"q": "q_values", "v": "q_values", "count": "n_actions"}.get(kind or "", kind)
            for name, kind in kinds.items()
        }
        unnamed = {p.name: kind for p, kind in zip(found, own, strict=False) if not kinds[p.name] and is_named}
        kinds |= {name: kind for name, kind in unnamed.items() if kind not in kinds.values()}
    elif role == "incremental_mean":
        named = {p.name: next(k for k in _IN_A_MEAN if re.fullmatch(_IN_A_MEAN[k], p.name.lower())) for p in found[:3]}
        kinds |= named if set(named.values()) == set(own) else dict(zip(kinds, own, strict=False))
    elif found and found[0].default is found[0].empty:
        name = found[0].name
        is_data = kinds[name] in (None, "episodes", "q", "v", "reward") and not re.search(
            "polic|agent|model|^pi$|^q$", name.lower()
        )
        kinds[name] = own[0] if is_data else None
    known = {*own, *_SETTINGS, *(("env", "state") if role in POLICIES else ())}
    if set(own) <= set(kinds.values()) and all(kinds[p.name] in known or p.default is not p.empty for p in found):
        return {name: kind if kind and kind in known else OTHER for name, kind in kinds.items()}
    return None


class Recognition:
    """What the learner uses is judged through the learner anyway, so there a role's name alone is not enough."""

    def __init__(
        self, program: Program, load: Callable[[int], Any], used_by_learner: set[str], has_own_world: bool
    ) -> None:
        """`load` gives the program's namespace, and its environment with so many actions: helpers often count those."""
        self._program, self._load, self._used = program, cache(load), used_by_learner
        self._has_own_world = has_own_world

    def is_declared(self, role: str) -> bool:
        """Whether the function of this name has the role's own parameters too, so that it is no namesake."""
        return set(ROLES[role]) <= {p.name for p in parameters(self._load(WIDE)[0].get(role))}

    def _knows_its_world(self, node: ast.AST) -> bool:
        """Whether it reads the program's data, such as its legal moves, or asserts what is true in its own world."""
        if any(isinstance(each, ast.Assert) for each in ast.walk(node)):
            return True
        namespace = self._load(WIDE)[0]
        values = [namespace[name] for name in self._program.outline.reach(node).names if name in namespace]
        return not all(inspect.ismodule(value) or callable(value) for value in values)

    def role(self, name: str, role: str, node: ast.AST | None) -> Role | None:
        """None if the function is not of this role. Raised if it is, and fails on a trivial case."""
        kinds = _kinds(self._load(WIDE)[0].get(name), role, is_named=name == role)
        if kinds is None or node and "step" in self._program.outline.reach(node).marks:
            return None
        if self._has_own_world and node and self._knows_its_world(node):
            return None
        if name in self._used and role not in POLICIES and not self.is_declared(role):
            return None
        caller, actions = Caller(self._program, self._load, name, role, kinds), None
        trivial = TRIVIAL.get(role) or _question(_row(3, 0), 0.0)
        if role not in POLICIES:
            caller = next(caller.ways(trivial))
            is_misshapen = isinstance(caller(trivial), list) != (role in ("returns", "evaluate"))
            if is_misshapen and (name in self._used or self._used and OTHER in kinds.values()):
                return None
        elif name == role and "state" not in kinds.values() and "n_actions" not in kinds.values():
            caller = _most_responsive(caller, 3, may_look_up=False)[0]
        else:
            caller, actions = _helper(caller)
        binder = caller.bind(trivial)[1]
        takes, own = binder.takes() - {"episodes"}, binder.own()
        read, namespace = self._program.outline.reach(node).names if node else (), self._load(WIDE)[0]
        written = {namespace[x] for x in read if meaning(x) == "gamma" and isinstance(namespace.get(x), int | float)}
        if len(written) == 1 and "gamma" not in takes and role in ("returns", "evaluate"):
            own["gamma"] = written.pop()
        names = ", ".join(p if p == kind else f"{p} = {kind}" for p, kind in kinds.items() if kind != OTHER)
        return Role(role, caller, f"{name}({names}), on {caller.container}", frozenset(takes), own, actions)


def _row(n: int, best: int) -> list[float]:
    return [float(a == best) for a in range(n)]


def _question(row: list[float], epsilon: float, draws: int = 120) -> dict[str, Any]:
    return {"q_values": row, "epsilon": epsilon, "draws": draws, "seed": 1}


def _most_responsive(caller: Caller, n: int, may_look_up: bool) -> tuple[Caller, bool]:
    """The first way whose answer follows the row, or else one that runs; and whether it can explore without raising."""
    running = []
    for way in caller.ways(_question(_row(n, 0), 0.0, draws=5), may_look_up):
        running.append((way, False))
        with contextlib.suppress(Raised):
            _, first, second = (way(_question(_row(n, best), 0.5, draws=40)) for best in (-1, 0, 1))
            if first != second:
                return way, True
            running[-1] = way, True
    return max(running, key=lambda pair: pair[1])


def _helper(caller: Caller) -> tuple[Caller, int | None]:
    """With the number of actions, if it is written for only one. Raised unless it gives the role's kind of answer."""
    error = Raised("it does not answer as an ε-greedy policy does")
    for n in (WIDE, 6, 5, 4, 3, 2):
        try:
            way, explores = _most_responsive(caller, n, may_look_up=True)
        except Raised as raised:
            error = raised
            continue
        answer = way(_question(_row(n, 0), 0.7 * explores))
        if not isinstance(answer, list) or way.role == "choose_action" and not all(type(a) is int for a in answer):
            break
        if explores and OTHER in way.kinds.values() and answer == way(_question(_row(n, 0), 0.1)):
            break  # some other parameter switches exploring on
        if way.role == "choose_action" and 1 < len(set(answer)) < n - 3:
            return way, len(set(answer))
        if (explores or n == 2) and (way.role == "choose_action" or len(answer) == n):
            return way, None if n == WIDE else n
    raise error


def add_functions(
    offer: Offer, recognition: Recognition, functions: dict[str, ast.FunctionDef | None], is_wanted: bool
) -> set[str]:
    """Offer each function that has a role, and give the names of those."""
    helpers = set()
    for name, node in functions.items():
        if name == "train":
            continue
        roles = [name] if name in ROLES and name not in POLICIES else POLICIES if is_policy(name) or is_wanted else ()
        errors = []
        for role in sorted(roles, key=lambda role: role != name):
            try:
                if found := recognition.role(name, role, node):
                    offer.roles[f"{role} {name}" if role in offer.roles else role] = found
                    helpers.add(name)
                    break
            except Raised as error:
                errors.append(error)
            if name in ROLES and recognition.is_declared(name):
                break
        if name in ROLES and name not in helpers:
            if errors and (not offer.learners or recognition.is_declared(name)):
                offer.problem("error", f"{name} failed on a trivial case: {errors[0]}")
            else:
                offer.remarks.append(f"`{name}` was not judged by itself: it is not {name}({', '.join(ROLES[name])})")
    return helpers
