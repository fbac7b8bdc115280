"""The code that a law is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import mcspec
from mcspec.arithmetic import Number
from mcspec.control import Table
from mcspec.conventions import Convention
from mcspec.trajectory import Step
from mcspec_laws.index import Law


@dataclass
class Subject:
    """The reference, which is exact. `mcspec check` supplies a subclass that calls your code instead."""

    convention: Convention = Convention()

    # A law's `only_if` names one of these, or one of the properties below.
    takes_epsilon: bool = True
    knows_epsilon: bool = True
    starts_at_zero: bool = True
    pads_episodes: bool = True

    @property
    def discounts(self) -> bool:
        return self.convention.gamma is not None

    @property
    def takes_mean_return(self) -> bool:
        return not self.discounts

    @property
    def steps_by_count(self) -> bool:
        """Whether its step size is 1/s, and not a constant α."""
        return self.convention.alpha is None

    @property
    def only_averages(self) -> bool:
        return self.takes_mean_return and self.steps_by_count

    def approx(self, expected: Number) -> Any:
        """The value to compare an answer with. For code that works in floats, the comparison allows for rounding."""
        return expected

    def best_actions(self, q_values: Sequence[Number]) -> list[int]:
        """The actions that it may take for the best. For code that works in floats, near ties count too."""
        return [a for a, q in enumerate(q_values) if q == max(q_values)]

    def initial_q(self) -> Number:
        return 0

    def batch_mean(self, values: Sequence[Number]) -> Number:
        return mcspec.batch_mean(values)

    def incremental_mean(self, q: Number, s: int, r: Number) -> Number:
        return mcspec.incremental_mean(q, s, r)

    def returns(self, rewards: Sequence[Number]) -> list[Number]:
        return self.convention.returns(rewards)

    def action_probabilities(self, q_values: Sequence[Number], epsilon: Number) -> list[Number]:
        return mcspec.action_probabilities(q_values, epsilon)

    def evaluate(self, episodes: Sequence[Sequence[Step]], horizon: int | None = None) -> Table:
        return mcspec.evaluate(episodes, horizon)


def reference_for(law: Law) -> Subject:
    """The reference as the text has it, or with a γ for a law about discounting."""
    return Subject() if law.applies_to(Subject()) else Subject(Convention(gamma=Fraction(1, 2)))
