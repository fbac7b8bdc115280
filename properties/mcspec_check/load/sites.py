"""The places in a program at which a value is noted."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

# The indices that lead to a part of a nested value.
Part: TypeAlias = tuple[int, ...]
Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef


class Noted(Enum):
    """What is noted at a site."""

    ASSIGNMENT = auto()  # the value given to a variable or an attribute
    PARAMETER = auto()  # a parameter, as its function starts
    ARGUMENT = auto()  # a value handed to a call, yielded, or added to a list
    RESULT = auto()  # what a call gave
    RETURN = auto()  # what a function returns
    STORE = auto()  # `table[key] = value`, or `table[key].append(value)`
    LOOP = auto()  # the start of an iteration, with its item
    SETTING = auto()  # ε, γ or α, where it is read
    THRESHOLD = auto()  # the number that a uniform draw is compared with
    CHANCES = auto()  # the weights that a choice is drawn with


@dataclass(eq=False)
class Site:
    """One place in the source."""

    number: int
    kind: Noted
    file: str
    node: ast.AST
    line: int
    scope: str  # `Class.method`, `function`, or nothing at top level
    function: Function | None
    text: str  # the variable, the function called or the table stored into
    names: dict[Part, str] = field(default_factory=dict)  # the variables that the value, or its parts, are given to
    call: "Site | None" = None  # for an argument or weights: the site of that call's result
    arguments: list["Site"] = field(default_factory=list)  # for a result: the sites of its arguments
    given_to: tuple[str, ...] = ()  # for a result, the variables that take it; for a return, those returned
    depth: int = 0  # for a store: how many subscripts it has
    is_chance: bool = False  # for a result: it is a random draw, or a world's `step`

    @property
    def name(self) -> str:
        """The last name in its text: `step` for `self.env.step`."""
        return self.text.rpartition(".")[2]

    def is_in_function_at(self, places: Iterable[tuple[str, int]]) -> bool:
        """Whether one of these lines is in the same function as it is."""
        lines = range(self.function.lineno, (self.function.end_lineno or 0) + 1) if self.function else ()
        return any(file == self.file and line in lines for file, line in places)
