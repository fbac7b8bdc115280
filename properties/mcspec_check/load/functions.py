"""Calling a plain function in one of the six roles that are not `train`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from mcspec_check.load.binding import GENERATORS, Binder, seed_everything
from mcspec_check.load.program import Program
from mcspec_check.load.role import Raised
from mcspec_check.record.cells import flatten

POLICIES = ("choose_action", "action_probabilities")
WIDE = 12  # actions, for a function that is not shown a row


class _AnyTable(dict[Any, Any]):
    """One state's row, however it is looked up: `Q[x]`, `Q[str(x)]`, `Q[x, a]`, `Q.get((x, a))` or `Q[x, :]`."""

    def __init__(self, state: Any, row: Any) -> None:
        super().__init__({state: row})
        self._state, self._row = state, row

    def __missing__(self, key: Any) -> Any:
        is_pair = isinstance(key, tuple) and len(key) == 2 and key[0] in (self._state, str(self._state))
        return self._row[key[1]] if is_pair else self._row

    def __contains__(self, key: object) -> bool:
        return True

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key]


CONTAINERS: dict[str, Callable[[list[float]], Any]] = {
    "lists": list,
    "arrays": np.array,
    "dicts": lambda row: dict(enumerate(row)),
}
# A state, and the table in which it has a given row.
Lookup = tuple[Any, Callable[[Any, Any], Any]]
LOOKUPS: tuple[Lookup, ...] = ((1, _AnyTable), ((13, 2, 0), _AnyTable), (1, lambda state, row: np.array([row, row])))


@dataclass(frozen=True)
class Caller:
    """One way of calling a function."""

    program: Program
    load: Callable[[int], tuple[dict[str, Any], Any]]  # the program, with an environment of so many actions
    name: str
    role: str
    kinds: dict[str, str]  # of its parameters
    container: str = "lists"
    generator: str = "random.Random"
    lookup: Lookup | None = None

    def __call__(self, arguments: dict[str, Any]) -> Any:
        try:
            return self._answer(arguments)
        except Raised:
            raise
        except (Exception, SystemExit) as error:
            raise Raised(self.program.describe(error)) from None

    def bind(self, arguments: dict[str, Any]) -> tuple[Callable[[], Any], Binder]:
        seed, row = arguments.get("seed", 0), arguments.get("q_values")
        namespace, env = self.load(len(row) if row else WIDE)
        values = arguments | {"cap": arguments["horizon"]} if "horizon" in arguments else dict(arguments)
        for kind in {"values", "rewards", "q_values"} & values.keys():
            values[kind] = CONTAINERS[self.container](values[kind])
        if "episodes" in values:
            values["episodes"] = [list(map(tuple, episode)) for episode in values["episodes"]]
        if self.lookup:
            state, table = self.lookup
            values |= {"state": state, "q_values": table(state, values["q_values"])}
        if "rng" in self.kinds.values():
            values["rng"] = GENERATORS[self.generator](seed + 1)
        if self.role == "choose_action":
            seed_everything(seed)
            env.action_space.seed(seed + 2)
        binder = Binder(namespace, self.program, env, {k: v for k, v in values.items() if k != "seed"})
        bound = binder.arguments(namespace[self.name], self.kinds)
        return partial(namespace[self.name], *bound.args, **bound.kwargs), binder

    def _answer(self, arguments: dict[str, Any]) -> Any:
        call, _ = self.bind(arguments)
        answer = call()
        if callable(answer) and self.lookup:  # a factory of policies
            call = partial(answer, self.lookup[0])
            answer = call()
        if self.role == "choose_action":
            return [_number(answer), *(_number(call()) for _ in range(arguments["draws"] - 1))]
        return _rows(answer) if self.role == "evaluate" else _plain(answer)

    def ways(self, trivial: dict[str, Any], may_look_up: bool = False) -> Iterator["Caller"]:
        """Those that get through a trivial case. Raised if there is none."""
        lookups = LOOKUPS if "state" in self.kinds.values() else (None, *LOOKUPS[: 2 * may_look_up])
        containers = [*CONTAINERS] if self.role in POLICIES else ["lists", "arrays"]
        generators = [*GENERATORS] if "rng" in self.kinds.values() else [self.generator]
        errors = []
        for lookup, container, generator in (ways := list(product(lookups, containers, generators))):
            way = replace(self, container=container, generator=generator, lookup=lookup)
            try:
                way(trivial)
                yield way
            except Raised as error:
                errors.append(error)
        if len(errors) == len(ways):
            raise errors[0]


def _number(value: Any) -> int | float:
    value = value.item() if hasattr(value, "item") and np.size(value) == 1 else value
    if not hasattr(value, "__float__") or isinstance(value, np.ndarray):
        raise Raised(f"it gave {value!r:.80}, not a number")
    return int(value) if isinstance(value, Integral) else float(value)


def _plain(answer: Any) -> Any:
    if isinstance(answer, Mapping):
        answer = [answer[key] for key in range(len(answer))]
    if isinstance(answer, str) or not isinstance(answer, Iterable) or not getattr(answer, "shape", True):
        return _number(answer)
    return list(map(_number, answer))


def _rows(answer: Any) -> list[list[Any]]:
    table = answer[0] if isinstance(answer, tuple) and answer else answer
    cells = flatten(table)
    if not all(len(key) == 2 and all(isinstance(part, int | float) for part in key) for key in cells):
        raise Raised(f"it gave {answer!r:.80}, not a table of states and actions")
    return [[*key, q] for key, q in cells.items() if q or isinstance(table, Mapping)]
