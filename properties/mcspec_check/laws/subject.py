"""Someone else's function as the subject of a law: it is called in floats, and its answers may be rounded."""

import math
import reprlib
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

from mcspec.arithmetic import Number
from mcspec.control import Table
from mcspec.conventions import Convention
from mcspec.trajectory import Step
from mcspec_check.load.role import Raised, Role
from mcspec_check.replay.tolerance import FLOAT32, NEAR_TIE, TINY
from mcspec_check.spec import Spec
from mcspec_check.text import exact
from mcspec_laws.subject import Subject

# The least and the greatest value that a world can give.
World: TypeAlias = tuple[float, float]
Answer = TypeVar("Answer")

# Rounding this in float32 costs as much as rounding an initial Q of 5,000 in float64.
UNSEEN_INITIAL = 1e-5


class Inapplicable(Exception):
    """The subject need not handle this input."""


class Mismatch(AssertionError):
    def __init__(self, expected: str, observed: Number) -> None:
        self.expected, self.observed = expected, observed


@dataclass(frozen=True, eq=False)
class Approx:
    """A comparison with this that does not hold raises Mismatch, so that the report can show both sides."""

    value: Number
    within: float

    def __eq__(self, observed: Any) -> bool:
        return self._require(abs(observed - self.value) <= self.within, "", observed)

    def __le__(self, observed: Number) -> bool:
        return self._require(self.value - self.within <= observed, "at least ", observed)

    def __ge__(self, observed: Number) -> bool:
        return self._require(self.value + self.within >= observed, "at most ", observed)

    def _require(self, holds: bool, relation: str, observed: Number) -> bool:
        if not holds:
            raise Mismatch(relation + exact(self.value), observed)
        return True


@dataclass(kw_only=True)
class RoleSubject(Subject):
    """A role under one convention. `given` makes a copy for each input that a law tries."""

    role: Role
    spec: Spec
    # With a constant α, an episode's updates may be made in either order.
    backward: bool = False
    # If given, only values in this range are passed.
    world: World | None = None
    # The arguments and the answer of each call, for the diagnosis. The copies share it.
    calls: list[tuple[dict[str, Any], Any]] = field(default_factory=list)
    # How far float32 may have strayed in this copy's calls.
    rounding: float = 0

    def __post_init__(self) -> None:
        self.convention = self._convention({})
        is_scheduled = self.spec.schedule == "any" and "epsilon" not in self.role.takes
        self.takes_epsilon = self.varies("epsilon")
        self.knows_epsilon = self.takes_epsilon or (self.fixed("epsilon") is not None and not is_scheduled)
        self.starts_at_zero = self.spec.spec != "sutton-barto"
        self.pads_episodes = "horizon" in self.role.takes and self.spec.horizon != 1

    def given(self, case: dict[str, Any]) -> "RoleSubject":
        """A copy that is called with the case's γ and α, and has made no rounding error yet."""
        copy = replace(self, rounding=0)
        copy.convention = self._convention(case)
        return copy

    def _convention(self, case: dict[str, Any]) -> Convention:
        gamma = case.get("gamma", 1 / 2) if self.varies("gamma") else self.fixed("gamma")
        alpha = case.get("alpha", 1 / 2) if self.varies("alpha") else None
        convention = self.spec.convention(gamma, alpha)
        return replace(convention, backward=self.backward, horizon=int(self.fixed("horizon") or 0) or None)

    def varies(self, name: str) -> bool:
        """Whether the laws choose this parameter: the code takes it, and no value is declared."""
        is_used = name != "gamma" or self.spec.discounted
        return is_used and name in self.role.takes and getattr(self.spec, name) is None

    def fixed(self, name: str) -> float | None:
        """The one value that a parameter has, as declared or else as the code has it."""
        declared: float | None = getattr(self.spec, name)
        return self.role.own.get(name) if declared is None and not self.varies(name) else declared

    def approx(self, expected: Number) -> Approx:
        return Approx(expected, self.rounding)

    def best_actions(self, q_values: Sequence[Number]) -> list[int]:
        floor = max(q_values) - NEAR_TIE * _largest(q_values) - TINY
        return [a for a, q in enumerate(q_values) if q >= floor]

    def initial_q(self) -> Number:
        """Sutton and Barto leave it free, and a constant α never forgets it. An episode that pays nothing shows it."""
        alpha = self.convention.alpha
        if self.starts_at_zero or alpha is None or alpha == 1:
            return 0
        unpaid = [(min(t, 1), 0, 0.0) for t in range(self.convention.horizon or 1)]
        return self.evaluate([unpaid]).get((0, 0), 0) / (1 - alpha)

    def batch_mean(self, values: Sequence[Number]) -> Number:
        self._allow(_largest(values), operations=len(values))
        return self._call(_number, values, values=values)

    def incremental_mean(self, q: Number, s: int, r: Number) -> Number:
        self._allow(math.fabs(q) + (self.convention.alpha or 1 / s) * math.fabs(r), operations=4)
        return self._call(_number, [r], q=float(q), s=s, r=r)

    def returns(self, rewards: Sequence[Number]) -> list[Number]:
        self._allow(self._largest_return(rewards), operations=len(rewards))
        read = _numbers(len(rewards), "returns, one for each reward")
        return self._call(read, rewards, rewards=rewards, horizon=len(rewards))

    def action_probabilities(self, q_values: Sequence[Number], epsilon: Number) -> list[Number]:
        self._allow(1, operations=len(q_values))
        read = _numbers(len(q_values), "probabilities, one for each action")
        return self._call(read, q_values, q_values=q_values, epsilon=epsilon)

    def choose_actions(self, q_values: Sequence[Number], epsilon: Number, draws: int, seed: int) -> list[int]:
        read = _numbers(draws, "actions")
        actions = self._call(read, q_values, q_values=q_values, epsilon=epsilon, draws=draws, seed=seed)
        for action in set(actions).difference(range(len(q_values))):
            raise Raised(f"it chose {action}, which is not an action from 0 to {len(q_values) - 1}")
        return list(map(int, actions))

    def evaluate(self, episodes: Sequence[Sequence[Step]], horizon: int | None = None) -> Table:
        visits = Counter((x, a) for episode in episodes for x, a, _ in episode)
        longest = max(map(len, episodes))
        try:
            rows = self._call(_rows(visits), [], episodes=episodes, horizon=horizon or longest)
        except Raised:
            if horizon:  # the text's trajectories all have T steps, so code may refuse a shorter one
                raise Inapplicable from None
            raise
        Q: Table = {(x, a): q for x, a, q in rows}
        scale = max(self._largest_return([r for _, _, r in episode]) for episode in episodes)
        if not self.starts_at_zero:  # Q + (R - Q)/s rounds at the size of the initial Q, which may be anything
            traces = [q for pair, q in Q.items() if self.convention.alpha or pair not in visits]
            scale += _largest([UNSEEN_INITIAL, *traces])
        self._allow(scale, operations=max(visits.values()) + longest)
        return Q

    def _allow(self, scale: Number, operations: int) -> None:
        """Add how far float32 may stray in so many operations on numbers up to this size."""
        self.rounding += FLOAT32 * float(scale) * (operations + 2)

    def _largest_return(self, rewards: Sequence[Number]) -> Number:
        return max(self.convention.returns([math.fabs(r) for r in rewards]))

    def _call(self, read: Callable[[object], Answer], numbers: Sequence[Number], /, **arguments: Any) -> Answer:
        """Call the role with those of γ, α and the horizon that it takes, and `read` its answer."""
        if self.world and not all(self.world[0] <= number <= self.world[1] for number in numbers):
            raise Inapplicable
        convention, length = self.convention, arguments.pop("horizon", None)
        options = {"gamma": convention.gamma, "alpha": convention.alpha, "horizon": convention.horizon or length}
        arguments |= {name: value for name, value in options.items() if value is not None and name in self.role.takes}
        answer = read(self.role(**arguments))
        self.calls.append((arguments, answer))
        return answer


def _largest(numbers: Sequence[Number]) -> float:
    return max(map(math.fabs, numbers))


def _number(answer: object) -> Number:
    if not isinstance(answer, float | int | Fraction):
        raise Raised(f"it gave {reprlib.repr(answer)}, not a number")
    if not -1e300 < answer < 1e300:
        raise Raised(f"it gave {reprlib.repr(answer)}, where a finite number is due")
    return answer


def _numbers(length: int, what: str) -> Callable[[object], list[Number]]:
    def read(answer: object) -> list[Number]:
        if not isinstance(answer, list) or len(answer) != length:
            raise Raised(f"it gave {reprlib.repr(answer)}, not {length} {what}")
        return list(map(_number, answer))

    return read


def _rows(visited: Container[object]) -> Callable[[object], list[list[Number]]]:
    """Reads a table. A pair that was never visited may be NaN, which is to have no value."""

    def has_no_value(row: object) -> bool:
        return isinstance(row, list) and len(row) == 3 and row[2] != row[2] and (row[0], row[1]) not in visited

    def read(answer: object) -> list[list[Number]]:
        if not isinstance(answer, list):
            raise Raised(f"it gave {reprlib.repr(answer)}, not a table")
        return [_numbers(3, "numbers in a row: state, action, value")(row) for row in answer if not has_no_value(row)]

    return read
