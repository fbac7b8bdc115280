"""Results as other languages' JSON libraries write them.

What can mean only one thing is accepted. Anything else is a slip in the protocol, and no evidence against the
algorithm: it is `Lost`, with its cause.
"""

import math
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mcspec_check.load.role import Lost, Raised, Role
from mcspec_check.spec import Spec

TRIAL_STEPS = 200
FROM_ONE = "numbers its {} from 1, and the protocol numbers them from 0"


class Slip(Exception):
    """A reply that breaks the protocol. The message completes "its reply to ROLE ..."."""


def unboxed(value: Any) -> Any:
    """Take a value out of any lists of one, which is how R writes a scalar."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def listed(value: Any) -> list[Any]:
    """Give a value as a list. R and MATLAB write a list of one as a scalar, and R and Lua an empty one as {}."""
    return value if isinstance(value, list) else [] if value == {} else [value]


def number(value: Any) -> float:
    """Give a value as a number. JSON has no NaN or infinity, so they come as null or as strings."""
    value = unboxed(value)
    if value in (None, "NA"):
        return math.nan
    try:
        if not isinstance(value, bool):
            return value if isinstance(value, int) and abs(value) < 1 << 53 else float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise Slip(f"has {reprlib.repr(value)} where a number is due")


@dataclass
class Foreign:
    """The calls of one role of a program, with each result in the form that the laws expect."""

    role: Role
    spec: Spec
    _works: bool = False
    _lost: Lost | None = None

    def __call__(self, arguments: dict[str, Any]) -> Any:
        if self._lost:
            raise self._lost
        try:
            if not self._works and self.role.name in ("evaluate", "train"):
                self._try_numbering()
            return self._call(arguments)
        except Slip as slip:
            self._lost = Lost(f"its reply to {self.role.name} {slip}")
        except Raised as error:
            if self._works:
                raise
            self._lost = Lost(f"{self.role.name} failed on a trivial case: {error}")
        raise self._lost

    def _call(self, arguments: dict[str, Any]) -> Any:
        result = self.role.call(arguments)
        self._works = True
        match self.role.name:
            case "batch_mean" | "incremental_mean":
                return number(result)
            case "returns" | "action_probabilities":
                return _numbers(result)
            case "choose_action":
                actions = _numbers(result)
                if len(actions) != arguments["draws"]:
                    raise Slip(f'must list as many actions as "draws", {arguments["draws"]}, not {len(actions)}')
                _from_zero(actions, len(arguments["q_values"]), "actions")
                return actions
            case "evaluate":
                return _rows(result)
        return _run(unboxed(result), arguments)

    def _try_numbering(self) -> None:
        """Find out if it counts from 1: on a run that stays in state 0, no other mistake gives a value to 1 alone."""
        role, spec = self.role, self.spec
        T, n = int(spec.horizon or role.own.get("horizon", 1)), spec.actions or role.actions or 2
        values = {"epsilon": spec.epsilon or 0.5, "gamma": spec.gamma or 0.5, "alpha": spec.alpha or 0.5, "horizon": T}
        given = {name: value for name, value in values.items() if name in role.takes}
        if role.name == "evaluate":
            rows = self._call({"episodes": [[[0, 0, 1.0]] * T], **given})
            if {a for _, a, value in rows if value} == {1}:
                raise Slip(FROM_ONE.format("actions"))
        else:
            script = [{"states": [0] * T + [2], "rewards": [[1.0] * n] * T, "truncated": False}]
            script *= math.ceil(TRIAL_STEPS / T)
            rows = self._call({"script": script, "n_states": 3, "n_actions": n, "seed": 0, **given})["q"]
        if {x for x, _, value in rows if value} == {1}:
            raise Slip(FROM_ONE.format("states"))


def _numbers(value: Any) -> list[float]:
    return [number(item) for item in listed(unboxed(value))]


def _is_row(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 3


def _rows(value: Any) -> list[list[float]]:
    """Read Q as rows of [state, action, value]."""
    rows = listed(value)
    if rows and all(isinstance(group, list) and all(map(_is_row, group)) for group in rows):
        rows = [row for group in rows for row in group]  # a 3-D array, with the rows grouped by state or by action
    if rows and not any(isinstance(unboxed(row), list) for row in rows):
        rows = [rows]  # MATLAB's matrix of one row
    if all(map(_is_row, rows)):
        rows = [_numbers(row) for row in rows]
        if all(x >= 0 and a >= 0 and x % 1 == a % 1 == 0 for x, a, _ in rows):
            return rows
    raise Slip(f"must give Q as a list of [state, action, value], not {reprlib.repr(value)}")


def _run(result: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Read the reply to `train`."""
    if not isinstance(result, dict) or result.get("actions") is None or result.get("q") is None:
        raise Slip(f'must be an object with "actions" and "q", not {reprlib.repr(result)}')
    due = [len(episode["rewards"]) for episode in arguments["script"]]
    episodes = listed(result["actions"])
    if max(due) > 1 and episodes and not any(isinstance(taken, list) for taken in episodes):
        if len(due) > 1:
            raise Slip('must give "actions" as one list for each episode, not as one flat list')
        episodes = [episodes]  # MATLAB's matrix of one row
    actions, rows = [_numbers(taken) for taken in episodes], _rows(result["q"])
    if len(due) > 1 and len(actions) != len(due) and list(map(len, actions)) == [len(due)] * due[0]:
        raise Slip('must give "actions" as one list for each episode, not for each step')
    _from_zero((a for taken in actions for a in taken), arguments["n_actions"], "actions")
    _from_zero((a for _, a, _ in rows), arguments["n_actions"], "actions")
    _from_zero((x for x, _, _ in rows), arguments["n_states"], "states")
    return {"actions": actions, "q": rows}


def _from_zero(indices: Iterable[float], count: int, what: str) -> None:
    seen = set(indices)
    if count in seen and 0 not in seen:
        raise Slip(FROM_ONE.format(what))
