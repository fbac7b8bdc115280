"""A role as a law calls it: by the reference's own signatures, under one convention, with its answers checked."""

import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, TypeVar

from mcspec.arithmetic import Number
from mcspec.control import Table
from mcspec.conventions import Convention
from mcspec.trajectory import Step
from mcspec_check.load.role import Raised, Role
from mcspec_check.spec import Spec

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Subject:
    role: Role
    spec: Spec
    # The values of γ and α that this case varies.
    varied: dict[str, Number] = field(default_factory=dict)
    # The arguments and answer of each call, for the diagnosis.
    calls: list[tuple[dict[str, Any], Any]] = field(default_factory=list)

    def setting(self, name: str) -> Any:
        """A parameter as it is declared, or else as this case varies it, or else as the code has it."""
        known = (getattr(self.spec, name), self.varied.get(name), self.role.own.get(name))
        return next((value for value in known if value is not None), None)

    def varies(self, name: str) -> bool:
        used = name != "gamma" or self.spec.discounted
        return used and name in self.role.takes and getattr(self.spec, name) is None

    @property
    def convention(self) -> Convention:
        return self.spec.convention(self.setting("gamma"), self.varied.get("alpha"))  # type: ignore[arg-type]

    @property
    def horizon(self) -> int | None:
        """The one length that its episodes must have, if there is one."""
        horizon = None if self.varies("horizon") else self.setting("horizon")
        return horizon and int(horizon)

    @property
    def epsilon(self) -> float | None:
        """The one ε that it can be held to, if there is one."""
        if self.varies("epsilon") or ("epsilon" not in self.role.takes and self.spec.schedule == "any"):
            return None
        return self.setting("epsilon")  # type: ignore[no-any-return]

    @property
    def actions(self) -> int | None:
        return self.spec.actions or self.role.actions

    def apparent_gamma(self) -> float:
        """What a reward of 1 is worth one step earlier, or 1 if that is no γ."""
        rewards = [float(t == 1) for t in range(self.horizon or 2)]
        alpha = self.spec.alpha or (1 / 2 if self.varies("alpha") else 1)
        aside = replace(self, varied={"alpha": alpha} if self.varies("alpha") else {}, calls=[])
        try:
            if self.role.name == "returns":
                gamma = aside.returns(rewards)[0]
            else:
                gamma = aside.evaluate([[(min(t, 1), 0, r) for t, r in enumerate(rewards)]]).get((0, 0), 0) / alpha
        except Raised:
            return 1.0  # the laws will meet the same exception, and show its input
        return float(gamma) if 0 < gamma <= 1 else 1.0

    def batch_mean(self, values: Sequence[Number]) -> Number:
        return self._call(_number, values=values)

    def incremental_mean(self, q: Number, s: int, r: Number) -> Number:
        return self._call(_number, q=q, s=s, r=r)

    def returns(self, rewards: Sequence[Number]) -> list[Number]:
        return self._call(_numbers(len(rewards), "returns, one for each reward"), len(rewards), rewards=rewards)

    def action_probabilities(self, q_values: Sequence[Number], epsilon: Number) -> list[Number]:
        checked = _numbers(len(q_values), "probabilities, one for each action")
        return self._call(checked, q_values=q_values, epsilon=epsilon)

    def choose_actions(self, q_values: Sequence[Number], epsilon: Number, draws: int, seed: int) -> list[int]:
        actions = self._call(_numbers(draws, "actions"), q_values=q_values, epsilon=epsilon, draws=draws, seed=seed)
        for action in set(actions).difference(range(len(q_values))):
            raise Raised(f"it chose {action}, which is not an action from 0 to {len(q_values) - 1}")
        return list(map(int, actions))

    def evaluate(self, episodes: Sequence[Sequence[Step]], horizon: int | None = None) -> Table:
        rows = self._call(_rows, horizon or max(map(len, episodes)), episodes=episodes)
        return {(x, a): q for x, a, q in rows}

    def _call(self, checked: Callable[[object], Answer], length: int | None = None, **arguments: Any) -> Answer:
        convention = self.convention
        options = {"gamma": convention.gamma, "alpha": convention.alpha, "horizon": self.horizon or length}
        arguments |= {name: value for name, value in options.items() if value is not None and name in self.role.takes}
        answer = checked(self.role(**arguments))
        self.calls.append((arguments, answer))
        return answer


def _number(answer: object) -> Number:
    if not isinstance(answer, float | int | Fraction):
        raise Raised(f"it gave {reprlib.repr(answer)}, not a number")
    if not -1e300 < answer < 1e300:
        raise Raised(f"it gave {reprlib.repr(answer)}, where a finite number is due")
    return answer


def _numbers(length: int, what: str) -> Callable[[object], list[Number]]:
    def checked(answer: object) -> list[Number]:
        if not isinstance(answer, list) or len(answer) != length:
            raise Raised(f"it gave {reprlib.repr(answer)}, not {length} {what}")
        return list(map(_number, answer))

    return checked


def _rows(answer: object) -> list[list[Number]]:
    if not isinstance(answer, list):
        raise Raised(f"it gave {reprlib.repr(answer)}, not a table")
    return list(map(_numbers(3, "numbers in a row: state, action, value"), answer))
