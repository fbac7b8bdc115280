"""Everything that has an id, for `show`, `cite` and the generated pages. The texts come from the code itself."""

import difflib
import inspect
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from mcspec import control, conventions, means, policy, suffixes, trajectory
from mcspec_check.errors import InputError
from mcspec_check.findings import LOADS
from mcspec_check.laws import sampler, training
from mcspec_laws.errata import ERRATA
from mcspec_laws.index import laws
from mcspec_laws.proofs import PROOFS

# A title, then the code. The first docstring reads "(number)  formula,  for domain."
EQUATIONS: dict[str, tuple[Any, ...]] = {
    "16.47": ("A trajectory", trajectory.Trajectory),
    "16.48": ("Q as the mean of m returns", means.sample_mean),
    "16.49": ("The return of a trajectory", suffixes.trajectory_mean),
    "16.50": ("The incremental mean", means.incremental_mean),
    "16.51": ("The return at the second point", suffixes.second_point_mean),
    "16.52": ("The return at any point", suffixes.suffix_mean, suffixes.returns),
    "16.53": (
        "The ε-greedy draw",
        policy.epsilon_greedy,
        policy.explores,
        policy.in_cell,
        policy.explores_as_printed,
    ),
    "16.54": ("The ε-greedy probabilities", policy.probability, policy.action_probabilities),
}
FIGURE = {
    "domain": "ε in [0,1], T ≥ 1 and any start state (the book fixes one; the post does not)",
    "note": "From Q = 0 and a uniform π, each trajectory runs π for T steps, folds the return 16.52 of each step into "
    "its pair by 16.50, and makes π ε-greedy in the states seen. Every visit counts, and counts are never reset. The "
    "comments give the figure's line numbers.",
}


@dataclass(frozen=True)
class Entry:
    id: str
    kind: str
    title: str
    cites: tuple[str, ...] = ()
    notes: dict[str, str] = field(default_factory=dict)
    # Functions and classes, or source text.
    code: tuple[Any, ...] = ()

    @property
    def name(self) -> str:
        """As a sentence or a citation refers to it."""
        return "Fig. 16.10" if self.kind == "figure" else f"{self.kind.capitalize()} {self.id}"

    @property
    def citation(self) -> str:
        """Its name. For an erratum or a caveat, also what it claims, so that a reader need not look it up."""
        if self.kind == "erratum":
            return f"{self.name}: {self.title} (a correction to qiy_icbc's post, not to Zhou's book)"
        return f"{self.name}: {self.title}" if self.kind == "caveat" else self.name

    @property
    def listing(self) -> str:
        """The code, without the docstrings that the other fields give."""
        sources = (item if isinstance(item, str) else textwrap.dedent(inspect.getsource(item)) for item in self.code)
        return re.sub(r' *""".*?"""\n+', "", "\n\n".join(sources), flags=re.DOTALL).rstrip()

    @property
    def example(self) -> str:
        """The doctests of the code."""
        documents = (inspect.getdoc(item) or "" for item in self.code)
        return "\n".join(text[text.index(">>>") :] for text in documents if ">>>" in text)

    def related(self, *kinds: str) -> list["Entry"]:
        """The entries of these kinds that cite this one."""
        return [entry for entry in _specification() if entry.kind in kinds and self.id in entry.cites]


@cache
def entries() -> dict[str, Entry]:
    """Every entry, by id."""
    from mcspec_check.faults import FAULTS  # only here, since it loads NumPy

    faults = (Entry(id, "fault", mistake) for id, mistake in FAULTS.items())
    return {entry.id: entry for entry in (*_specification(), *faults)}


def _specification() -> Iterator[Entry]:
    """Every entry but the faults."""
    for number, (title, *code) in EQUATIONS.items():
        yield Entry(number, "equation", title, notes=_formula(code[0]), code=tuple(code))
    figure = (control.monte_carlo_control, control.update, trajectory.rollout, control.evaluate)
    yield Entry("fig-16.10", "figure", "On-policy Monte Carlo control", notes=FIGURE, code=figure)
    departures = (conventions.discounted_returns, conventions.Convention)
    title = "Discounted returns and first visits, as Sutton and Barto have them"
    yield Entry("sutton-barto", "convention", title, notes=_formula(departures[0]), code=departures)
    predict = conventions.Convention.predict
    title = "The values V or Q of a fixed policy"
    yield Entry("prediction", "convention", title, notes=_formula(predict), code=(predict,))
    for erratum in ERRATA:
        kind = "erratum" if erratum.id.startswith("E") else "caveat"
        notes = {"problem": erratum.problem, "reading": erratum.reading}
        yield Entry(erratum.id, kind, erratum.title, erratum.cites, notes)
    for law in laws():
        notes = {"role": law.role, "test": f"properties/mcspec_laws/{law.file}.py"}
        yield Entry(law.id, "law", law.statement, law.cites, notes, (law.source,))
    yield Entry(sampler.ID, "law", sampler.STATEMENT, sampler.CITES, {"role": "choose_action"})
    for id, (cites, statement) in training.LAWS.items():
        yield Entry(id, "law", statement, cites, {"role": "train"})
    yield Entry(
        LOADS,
        "law",
        "The subject loads, and each part of it that looks like a role can be called.",
        notes={"role": "any"},
    )
    for proof in PROOFS:
        notes = {"assumes": "; ".join(proof.assumes)}
        yield Entry(proof.id, "proof", proof.statement, proof.cites, notes, (proof.steps,))


def _formula(code: Any) -> dict[str, str]:
    first, *rest = (inspect.getdoc(code) or "").partition(">>>")[0].split("\n\n")
    formula, _, domain = re.sub(r"^\([\d.]+\) +", "", first).rstrip(".").partition(",  for ")
    return {"formula": formula, "domain": domain, "note": " ".join(" ".join(rest).split())}


def witness(id: str) -> str:
    """What an erratum's witness finds, computed now."""
    return next((erratum.witness() for erratum in ERRATA if erratum.id == id), "")


def find(text: str) -> Entry:
    """The entry that someone means, however they write its id.

    >>> find("Eq. (16.52)").id, find("Fig. 16.10").id, find("e1").id, find("Last_Visit").id
    ('16.52', 'fig-16.10', 'E1', 'last-visit')
    """
    key = _key(text)
    if found := next((entry for entry in _specification() if _key(entry.id) == key), None):
        return found
    known = {_key(id): entry for id, entry in entries().items()}
    if key in known:
        return known[key]
    near = difflib.get_close_matches(key[:100], known, n=3, cutoff=0.5)
    near = near or [id for id in known if key and key in id][:3]
    advice = f"did you mean {' or '.join(known[id].id for id in near)}?" if near else "`mcspec show` lists them all"
    raise InputError(f"nothing has the id {text[:100]!r}; {advice}")


def find_all(words: Sequence[str]) -> list[Entry]:
    """The entries that the words of a command line name. One id may be spread over several words.

    >>> [entry.id for entry in find_all(["E1,", "Fig.", "16.10"])], find_all(["last", "visit"])[0].id
    (['E1', 'fig-16.10'], 'last-visit')
    """
    text = " ".join(words)
    if _key(text) in map(_key, entries()):
        return [find(text)]
    return [find(word) for word in re.split(r"[\s,，]+", text) if _key(word)] or [find(text)]


def _key(text: str) -> str:
    text = re.sub(r"^(eq(uation)?|fig(ure)?|式|图)[-. ]*", "", text.strip().lower())
    return re.sub(r"[_ ]", "-", text.strip("()（） "))
