"""`python docs/generate.py` brings the generated parts of the manual up to date with the code.

It writes vectors.json, and whatever stands between `<!-- generated: NAME -->` and `<!-- end -->` in a page.
"""

import re
from functools import partial
from pathlib import Path

import sympy

from mcspec import SPEC_VERSION, means, policy, suffixes
from mcspec_check import vectors
from mcspec_check.catalogue import entries, witness
from mcspec_check.faults import ACTION_FAULTS, ENVIRONMENT_FAULTS, TABLE_FAULTS
from mcspec_laws import algebra

DOCS = Path(__file__).parent
PAGES = ("specification.md", "faults.md")
REGION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def formulas():
    """Typeset by running the equations on symbols, as the proofs do."""
    latex = partial(sympy.latex, mul_symbol="dot")
    r, R = algebra.terms("r"), algebra.terms("R")
    m, s, t, T, n, k = sympy.symbols("m s t T n k", integer=True)
    epsilon, rand1 = algebra.real("varepsilon"), algebra.real(r"\mathrm{rand}_1")
    step = latex(means.incremental_mean(algebra.real("Q_{s-1}"), sympy.Symbol("s", integer=True, positive=True), R[s]))

    def cases(*rows):
        return r"\begin{cases} " + r" \\[10pt] ".join(rf"{value} & {when}" for value, when in rows) + r" \end{cases}"

    def fraction(expression):
        return r"\displaystyle " + latex(expression)

    def draw(is_greedy):
        explored = r"\text{the action whose cell holds } \mathrm{rand}_2", r"\text{otherwise}"
        return r"\pi^\varepsilon(x) = " + cases((r"\arg\max_a Q(x,a)", rf"\text{{if }} {latex(is_greedy)}"), explored)

    printed, corrected = (draw(~rule(rand1, epsilon)) for rule in (policy.explores_as_printed, policy.explores))
    return {
        "16.47": r"(x_0,a_0) \xrightarrow{r_1} (x_1,a_1) \xrightarrow{r_2} \cdots \xrightarrow{r_T} (x_T,a_T)",
        "16.48": f"Q_m(x_0,a_0) = {latex(means.sample_mean(R, m))}",
        "16.49": f"R = {latex(suffixes.trajectory_mean(r, T))}",
        "16.50": f"Q_s = {step}",
        "16.51": rf"Q_s(x_1,a_1) = {step}, \qquad R_s = {latex(suffixes.second_point_mean(r, T))}",
        "16.52": rf"Q_s(x_t,a_t) = {step}, \qquad R_s = {latex(suffixes.suffix_mean(r, t, T))}",
        "16.53": rf"\begin{{aligned}} \text{{As printed:}} \quad & {printed} \\[10pt] "
        rf"\text{{Corrected (E1):}} \quad & {corrected} \end{{aligned}}",
        "16.54": r"\pi^\varepsilon(x,a) = "
        + cases(
            (fraction(policy.probability(True, n, epsilon, k)), r"\text{if } a \text{ is one of the } k \text{ best}"),
            (fraction(policy.probability(False, n, epsilon, k)), r"\text{otherwise}"),
        ),
    }


def text(words):
    """Prose from the code, with nothing in it taken for Markdown."""
    parts = words.split("`")
    parts[::2] = [re.sub(r"([\\_*|<\[$])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def anchor(id):
    return f'<a id="{id}"></a>'


def links(ids):
    return ", ".join(f"[{id}](#{id})" if id in entries() else id for id in ids)


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def of_kind(*kinds):
    return [entry for entry in entries().values() if entry.kind in kinds]


def related(entry):
    kinds = {"Proved": ["proof"], "Tested": ["law"], "See also": ["erratum", "caveat"]}
    found = {label: [other.id for other in entry.related(*kinds)] for label, kinds in kinds.items()}
    return "\n".join(f"- **{label}:** {links(ids)}" for label, ids in found.items() if ids)


def sections(*kinds):
    typeset = formulas()
    for entry in of_kind(*kinds):
        notes = entry.notes
        yield f"### {anchor(entry.id)}{entry.name}: {text(entry.title)}"
        if entry.id in typeset:
            yield f"```math\n{typeset[entry.id]}\n```"
        elif "formula" in notes:
            yield f"`{notes['formula']}`"
        if notes.get("domain"):
            yield text(f"Domain: {notes['domain']}. {notes['note']}".strip())
        yield f"```python\n{entry.listing}\n```"
        yield f"```pycon\n{imports(entry)}\n{entry.example}\n```"
        yield related(entry)


def imports(entry):
    names = (item.__qualname__.partition(".")[0] for item in entry.code)
    used = [name for name in names if re.search(rf"\b{name}\(", entry.example)]
    return f">>> from {entry.code[0].__module__} import {', '.join(used)}"


def errata(kind):
    for entry in of_kind(kind):
        yield f"### {anchor(entry.id)}{entry.id}: {text(entry.title)}"
        yield text(entry.notes["problem"])
        facts = {
            "Reading": text(entry.notes["reading"]),
            "Witness": text(witness(entry.id)),
            "Concerns": links(entry.cites),
        }
        yield "\n".join([*(f"- **{label}:** {fact}" for label, fact in facts.items()), related(entry)]).rstrip()


def index(kind, note):
    rows = ((f"{anchor(e.id)}`{e.id}`", text(e.title), text(e.notes[note]), links(e.cites)) for e in of_kind(kind))
    yield table((kind.capitalize(), "Statement", note.capitalize(), "Concerns"), rows)


def faults(mistakes):
    examples = {id: vectors.illustration(id) for id in mistakes}
    columns = next((list(example) for example in examples.values() if example), [])
    rows = (
        (f"{anchor(id)}`{id}`", text(mistake), *(text(examples[id].get(column, "")) for column in columns))
        for id, mistake in mistakes.items()
    )
    yield table(("Fault", "Mistake", *map(str.capitalize, columns)), rows)


REGIONS = {
    "version": lambda: [f"This is **specification {SPEC_VERSION}**."],
    "equations": lambda: sections("equation"),
    "figure": lambda: sections("figure"),
    "conventions": lambda: sections("convention"),
    "errata": lambda: errata("erratum"),
    "caveats": lambda: errata("caveat"),
    "proofs": lambda: index("proof", "assumes"),
    "laws": lambda: index("law", "role"),
    "table_faults": lambda: faults(TABLE_FAULTS),
    "action_faults": lambda: faults(ACTION_FAULTS),
    "environment_faults": lambda: faults(ENVIRONMENT_FAULTS),
}


def generated():
    """Each file's name, and what it should hold."""

    def fill(region):
        return region[1] + "\n" + "\n\n".join(REGIONS[region[2]]()) + "\n\n" + region[3]

    pages = {name: REGION.sub(fill, (DOCS / name).read_text(encoding="utf-8")) for name in PAGES}
    return pages | {"vectors.json": vectors.as_text()}


if __name__ == "__main__":
    for name, content in generated().items():
        (DOCS / name).write_text(content, encoding="utf-8", newline="\n")
