"""What the laws found: plain data, which `report` renders."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

# The law that a report cites when it is stopped before any other can run.
LOADS = "subject-can-be-judged"


class Verdict(StrEnum):
    """From the worst to the best."""

    FAIL = "fail"
    ERROR = "error"
    INCONCLUSIVE = "inconclusive"
    PASS = "pass"

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """Nothing passes for want of a verdict."""
        return min(verdicts, key=list(cls).index, default=cls.INCONCLUSIVE)


class Part(StrEnum):
    """What a teacher marks separately."""

    PREDICTION = "prediction"
    TABLE = "table"
    POLICY = "policy"
    HELPERS = "helpers"


class Kind(StrEnum):
    """What a learner sets out to do."""

    CONTROL = "control"
    PREDICTION = "prediction"
    OTHER = "other"


@dataclass(frozen=True)
class SourceLine:
    """A line of the subject's code. In a notebook, `line` is counted within `cell`."""

    file: str
    line: int
    text: str
    cell: int | None = None
    # The lines just above and below it.
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class LearnerReport:
    """One learner of a file. Another algorithm is listed, and has no verdict."""

    name: str
    line: int | None
    kind: Kind
    verdict: Verdict | None
    # What it was found to be, as in "first-visit control with discounted returns (Sutton and Barto)", or "Sarsa".
    algorithm: str = ""


@dataclass(frozen=True)
class Finding:
    """One law's verdict on one role of a subject."""

    law: str
    verdict: Verdict
    cites: tuple[str, ...] = ()
    message: str = ""
    # JSON values: the input under its own names, then "expected" and "observed" as text.
    counterexample: dict[str, Any] | None = None
    # Ids from `faults`, each given only if its model reproduces what the subject did.
    faults: tuple[str, ...] = ()
    # The options of another convention that fits the subject exactly.
    flags: str = ""
    # Up to three, the likeliest first.
    lines: tuple[SourceLine, ...] = ()
    # None where it is about the whole subject, as when that does not load.
    part: Part | None = None
    # The name of the learner or the function that it is about.
    learner: str = ""
    # What the user can do to get a verdict, as a sentence: "give --env with the id of its world".
    advice: str = ""


@dataclass
class SubjectReport:
    """Everything found about one subject."""

    target: str
    convention: str = ""
    results: list[Finding] = field(default_factory=list)
    # For each role judged, what was bound to what.
    bindings: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    laws_not_run: int = 0
    again: str = ""
    learners: list[LearnerReport] = field(default_factory=list)
    # The ids of the assumptions about its world on which its verdict rests.
    assumes: list[str] = field(default_factory=list)
    # What these runs could not have shown, each as a phrase: "first visits from every visit, as no pair repeated".
    unseen: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return Verdict.worst(result.verdict for result in self.results)

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(fault for result in self.results for fault in result.faults))
