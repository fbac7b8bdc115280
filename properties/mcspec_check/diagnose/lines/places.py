"""The places in a program at which values are made, as a graph of which fed which."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from mcspec_check.diagnose.lines.statements import Statement
from mcspec_check.load.names import RECORDING_METHODS, meaning, name_of
from mcspec_check.load.sites import Noted, Part, Site

_OPERATORS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.BoolOp, ast.IfExp, ast.Slice, ast.comprehension)
_CHOOSING = ("max", "min", "sort")  # parts of the names of the functions that pick a best action


@dataclass(eq=False)
class Place:
    """One variable of an assignment, a store, an argument, a return, a test or a loop."""

    statement: Statement
    parts: list[ast.AST]  # the expressions that it is made from
    site: Site | None = None  # at which its value was noted
    item: Part = ()  # of that value
    name: str = ""  # of the variable or parameter that gets it
    sites: list[Site] = field(default_factory=list)  # all those reached in it, if it is a whole statement
    inputs: dict["Place", bool] = field(default_factory=dict)  # with whether each is only used to pick an item
    guards: list["Place"] = field(default_factory=list)  # the tests and loops that it ran under, the innermost first
    container: "Place | None" = None  # where the container was made that it stands for, or changes
    changes: list["Place"] = field(default_factory=list)  # to the container that it made
    is_relay: bool = False  # it is a call of the program's own function, or of its world

    @cached_property
    def _calls(self) -> list[str]:
        return [name_of(node.func) for part in self.parts for node in ast.walk(part) if isinstance(node, ast.Call)]

    def has(self, *kinds: type[ast.AST]) -> bool:
        """Whether its expressions hold a node of such a kind."""
        return any(isinstance(node, kinds) for part in self.parts for node in ast.walk(part))

    def notes(self, kind: Noted) -> list[Site]:
        """Its sites of one kind."""
        return [site for site in self.sites if site.kind is kind]

    @property
    def computes(self) -> bool:
        """Whether it does more than hand on a value."""
        calls = [name for name in self._calls if name not in RECORDING_METHODS]
        return isinstance(self.statement.node, ast.AugAssign) or self.has(*_OPERATORS) or len(calls) > self.is_relay

    @property
    def chooses(self) -> bool:
        """Whether it takes a maximum, or the like."""
        return any(word in name for name in self._calls for word in _CHOOSING) and self.meaning != "epsilon"

    @property
    def draws(self) -> list[Site]:
        return [site for site in self.sites if site.is_chance and site.name != "step"]

    @property
    def is_argument(self) -> bool:
        return self.parts is not self.statement.parts

    @property
    def is_store(self) -> bool:
        return self.site is not None and self.site.kind is Noted.STORE

    @property
    def meaning(self) -> str | None:
        return meaning(self.name.rpartition(".")[2])

    @property
    def operands(self) -> list["Place"]:
        return [place for place, is_key in self.inputs.items() if not is_key]

    @property
    def starts(self) -> list["Place"]:
        """If it adds to its own variable: where that gets its first value."""
        own = walk([self], lambda place: [each for each in place.operands if each.name == self.name != ""])
        return [place for place in own[1:] if not place.changes and not set(place.operands) & set(own)]

    @property
    def keys(self) -> list["Place"]:
        return [place for place, is_key in self.inputs.items() if is_key]


def walk(first: Iterable[Place], further: Callable[[Place], Iterable[Place]]) -> list[Place]:
    """These places and all that `further` leads to from them, the nearest first."""
    found = list(dict.fromkeys(first))
    for place in found:
        found += [other for other in dict.fromkeys(further(place)) if other not in found]
    return found
