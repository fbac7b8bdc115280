"""Fixed test vectors: inputs, the reference's exact answers, and the faults that each case catches."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import mcspec
from mcspec.conventions import Convention
from mcspec_check.diagnose.candidates import applicable
from mcspec_check.diagnose.functions import MEAN_FAULTS, RETURN_FAULTS
from mcspec_check.diagnose.policies import wrong_probabilities
from mcspec_check.diagnose.working import plain
from mcspec_check.faults import TABLE_FAULTS
from mcspec_check.replay.model import Model
from mcspec_check.replay.pipeline import table
from mcspec_check.text import exact
from mcspec_laws import edge_cases

FORMAT = 1
TOLERANCE = 1e-5
ILLUSTRATING = 3  # the most steps in a case that illustrates a fault
HALF = Fraction(1, 2)
EQUATIONS = {
    "batch_mean": ["16.48"],
    "incremental_mean": ["16.50"],
    "returns": ["16.49", "16.51", "16.52"],
    "action_probabilities": ["16.54"],
    "evaluate": ["16.52", "fig-16.10"],
}

# A case's id holds its place in these lists, so new ones go at the end.
VALUES = ("1", "1 0", "0 1", "1 0 4", "-2 -1", "0 0 0", "3 -3 0.1", "0.001 0.002 0.004", "1 2 3 4 5 6 7 8 9 10 12")
UPDATES = ("0 1 1", "5 1 -2", "1 2 0", "1 3 2", "-0.5 4 0.25", "2 7 2", "0 1000 1")
ROWS = ("1 0", "-2 -1", "1 -1", "0.1 0.3 0.2", "0 1 2 3", "7")  # no ties, since any rule for them is right
EPSILONS = ("0.2", "0", "0.9", "1")
EPISODES = (
    "0 0 1",
    "0 0 0, 1 0 1",
    "0 0 1, 1 0 0",
    "0 0 1, 0 0 0",
    "0 0 0, 0 1 1",
    "0 0 0 | 1 0 1",
    "0 0 0 | 0 1 1",
    "0 0 1 | 0 0 0",
    "0 0 1 | 1 0 0",
    "1 0 0, 0 0 1, 0 0 1",
    "0 0 1, 1 0 1",
    "0 0 0, 0 0 1",
    "0 0 1 | 0 0 1",
    "0 0 1, 1 0 1 | 0 0 1, 0 0 2",
    "0 0 1, 0 0 2",
    "1 0 2, 0 0 1, 1 0 2",
    "0 0 -2, 0 0 1",
    "1 0 1, 1 0 -1, 0 0 1",
    "1 0 1, 0 0 2 | 0 0 1, 0 0 0",
    "0 0 1 | 0 0 -1 | 1 0 0",
    "0 0 1, 0 0 -2",
    "0 1 0, 0 1 0 | 0 0 1, 0 1 1 | 0 0 4, 0 0 0",
    "0 0 1, 1 1 -2, 0 0 4, 2 0 0.5 | 1 0 -3, 0 1 0, 1 1 7, 0 0 -1 | 2 1 2, 2 0 0, 2 1 0.25, 1 1 5",
)
# These follow all the other cases of `evaluate`.
LATER_EPISODES = (
    "0 0 0, 1 1 0, 0 1 1",
    "0 0 0, 1 0 0, 2 0 1",
    "0 0 1 | 0 1 0",
    "0 0 0, 0 0 1, 0 0 -2",
    "0 0 -1, 1 0 2",
    "0 0 0, 0 0 5, 0 0 1",
)


@dataclass(frozen=True)
class Vector:
    """An answer is a list of numbers, or for `evaluate` a table by pair."""

    role: str
    spec: str
    input: dict[str, Any]

    @property
    def convention(self) -> Convention:
        return Convention(self.input.get("gamma"), self.spec == "sutton-barto", horizon=self.input.get("horizon"))

    @cached_property
    def right(self) -> Any:
        if self.role == "evaluate":
            return dict(sorted(self.convention.evaluate(self.input["episodes"]).items()))
        if self.role == "returns":
            return self.convention.returns(self.input["rewards"])
        return getattr(mcspec, self.role)(**self.input)

    @cached_property
    def caught(self) -> dict[str, Any]:
        """The wrong answer of each fault that this case shows."""
        right = _flat(self.right)
        return {
            fault: answer
            for fault, answer in self._faulty()
            if any(abs(wrong - due) > TOLERANCE for wrong, due in zip(_flat(answer), right, strict=True))
        }

    def _faulty(self) -> Iterator[tuple[str, Any]]:
        if self.role == "evaluate":
            for fault in applicable(TABLE_FAULTS, Model(self.convention)):
                yield fault, dict(sorted(table(self.input["episodes"], Model(self.convention, (fault,))).items()))
        elif self.role == "returns":
            episode = [(t, 0, r) for t, r in enumerate(self.input["rewards"])]
            for fault in applicable(RETURN_FAULTS, Model(self.convention)):
                yield fault, list(table([episode], Model(self.convention, (fault,))).values())
        elif self.role == "action_probabilities":
            yield from wrong_probabilities(self.input["q_values"], float(self.input["epsilon"])).items()
        else:
            yield from ((fault, model(**self.input)) for fault, model in MEAN_FAULTS[self.role].items())


@cache
def vectors() -> dict[str, Vector]:
    """By id. The three roles that know nothing of episodes are the same under both specs."""
    lists = [[Fraction(word) for word in text.split()] for text in VALUES]
    updates = [dict(zip("qsr", map(Fraction, text.split()), strict=True)) for text in UPDATES]
    rows = [[Fraction(word) for word in text.split()] for text in ROWS]
    episodes = [{"episodes": edge_cases.episodes(text)} for text in EPISODES]
    later = [{"episodes": edge_cases.episodes(text)} for text in LATER_EPISODES]
    gammas = HALF, Fraction(9, 10), Fraction(1)
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {
        ("batch_mean", "both"): [{"values": values} for values in lists],
        ("incremental_mean", "both"): updates,
        ("action_probabilities", "both"): [{"q_values": row, "epsilon": Fraction(e)} for row in rows for e in EPSILONS],
        ("returns", "zhou"): [{"rewards": values} for values in lists],
        ("returns", "sutton-barto"): [{"rewards": values, "gamma": gamma} for values in lists for gamma in gammas],
        ("evaluate", "zhou"): episodes + later,
        ("evaluate", "sutton-barto"): [case | {"gamma": HALF} for case in episodes]
        + [episodes[-1] | {"gamma": gamma} for gamma in gammas[1:]]
        + [case | {"gamma": HALF} for case in later],
    }
    return {
        f"{role}/{spec}/{place}": Vector(role, spec, input)
        for (role, spec), inputs in groups.items()
        for place, input in enumerate(inputs, start=1)
    }


def as_text(role: str | None = None, spec: str | None = None) -> str:
    """JSON, with one case on each line."""
    cases = (
        {
            "id": id,
            "role": vector.role,
            "spec": vector.spec,
            "equations": ["sutton-barto"] if vector.spec == "sutton-barto" else EQUATIONS[vector.role],
            "input": vector.input,
            "exact": _answer(vector.right, str),
            "float": _answer(vector.right, float),
            "catches": list(vector.caught),
        }
        for id, vector in vectors().items()
        if role in (None, vector.role) and (spec in (None, vector.spec) or vector.spec == "both")
    )
    head = json.dumps({"format": FORMAT, "specification": mcspec.SPEC_VERSION, "tolerance": TOLERANCE})
    lines = ",\n".join(json.dumps(case, default=plain) for case in cases)
    return f'{head[:-1]}, "cases": [\n{lines}\n]}}\n'


def illustration(fault: str) -> dict[str, str]:
    """The shortest case that best tells a fault from the others. A fault that needs a learner has none."""
    role = "evaluate" if fault in TABLE_FAULTS else "action_probabilities"
    small = (vector for vector in vectors().values() if vector.role == role and len(_steps(vector)) <= ILLUSTRATING)
    if not (catching := [vector for vector in small if fault in vector.caught]):
        return {}
    vector = min(catching, key=lambda v: (list(v.caught.values()).count(v.caught[fault]), len(_steps(v))))
    right, wrong = vector.right, vector.caught[fault]
    if vector.role == "action_probabilities":
        row = f"Q = {_listed(vector.input['q_values'])}, ε = {plain(vector.input['epsilon'])}"
        return {"input": row, "wrong": _listed(wrong), "right": _listed(right)}
    x, a = pair = next(pair for pair in right if abs(wrong[pair] - right[pair]) > TOLERANCE)
    steps = " | ".join("".join(f"({x},{a},{r})" for x, a, r in episode) for episode in vector.input["episodes"])
    spec = vector.spec + (f", γ = {vector.input['gamma']}" if "gamma" in vector.input else "")
    return {"spec": spec, "input": steps, "pair": f"Q({x},{a})", "wrong": exact(wrong[pair]), "right": str(right[pair])}


def _steps(vector: Vector) -> list[Any]:
    return [step for episode in vector.input.get("episodes", []) for step in episode]


def _listed(numbers: list[Any]) -> str:
    return f"[{', '.join(f'{float(number):.3g}' for number in numbers)}]"


def _flat(answer: Any) -> list[Any]:
    return list(answer.values()) if isinstance(answer, dict) else answer if isinstance(answer, list) else [answer]


def _answer(answer: Any, kind: type) -> Any:
    if isinstance(answer, dict):
        return [[x, a, kind(q)] for (x, a), q in answer.items()]
    return list(map(kind, answer)) if isinstance(answer, list) else kind(answer)
