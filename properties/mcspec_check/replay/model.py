"""What a learner is believed to compute: a convention, the faults laid over it, and the Q that it starts from."""

from dataclasses import dataclass, replace
from typing import Any

from mcspec.conventions import Convention
from mcspec_check.replay.variants import FORMS, rule_with
from mcspec_check.replay.variants.base import Variant


@dataclass(frozen=True)
class Model:
    convention: Convention
    faults: tuple[str, ...] = ()  # from FORMS
    initial: float = 0.0  # Q before any update, where the recording does not show it
    spread: float = 0.0  # how far from `initial` a cell may have started
    any_start: bool = False  # Q need not start at 0, and pairs that were never played may hold anything
    scheduled: bool = False  # each update uses the α that the program held when it made it
    # Of "gamma" and "alpha", those that are whatever each run was asked for.
    follows: tuple[str, ...] = ()
    # Of "gamma", "alpha" and "initial", those that are fitted to the tables.
    fitted: tuple[str, ...] = ()

    @property
    def variants(self) -> list[type[Variant]]:
        return [FORMS[form] for form in self.faults]

    @property
    def fault_ids(self) -> tuple[str, ...]:
        return tuple(variant.id for variant in self.variants)

    @property
    def watchable(self) -> bool:
        """Whether its replay says what Q was at the start of each episode."""
        return rule_with(self.faults).watchable

    def having(self, **values: Any) -> "Model":
        """The same, with these values for `initial` or for fields of its convention."""
        initial = values.pop("initial", self.initial)
        return replace(self, convention=replace(self.convention, **values), initial=initial)

    def reordered(self) -> "Model":
        """The same, with each episode's updates the other way round."""
        return self.having(backward=not self.convention.backward)
