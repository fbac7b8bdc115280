"""The one list of laws, which feeds the command line, pytest and the docs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from mcspec_check.findings import Finding
from mcspec_check.load.role import Role
from mcspec_check.spec import Spec

# Importing these registers their laws. None of them may import Hypothesis or SymPy before a law runs.
MODULES: tuple[str, ...] = (
    "means",
    "suffixes",
    "policy",
    "sampler",
    "tables",
    "control",
    "domains",
    "models",
)
# The role of the laws about what only the reference has. `verify` runs them, and `check` does not.
REFERENCE = "reference"
# What a report cites when it is stopped before any law can run.
LOADS = "subject-can-be-judged"


@dataclass
class Session:
    """One role under examination. Its laws run in order, and may share work through `memo`."""

    role: Role
    spec: Spec
    seed: int
    memo: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    # The role is the reference's own function: it is given Fractions, and allowed no rounding.
    exact: bool = False


@dataclass(frozen=True)
class Law:
    """`judge` gives None where the law does not apply to the declared convention, and lets `Lost` through."""

    id: str
    role: str
    cites: tuple[str, ...]
    statement: str
    judge: Callable[[Session], Finding | None]
    # The function that `mcspec show` prints, where one says it all.
    code: Callable[..., Any] | None = None


_LAWS: dict[str, Law] = {}


def register(law: Law) -> Law:
    _LAWS[law.id] = law
    return law


def all_laws() -> list[Law]:
    """In the order of `MODULES`, whatever was imported first."""
    names = [import_module(f"mcspec_check.laws.{module}").__name__ for module in MODULES]
    return sorted(_LAWS.values(), key=lambda law: names.index((law.code or law.judge).__module__))
