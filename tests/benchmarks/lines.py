"""On programs with one wrong line, how often is that line shown first, and among the three?

The mistakes are the zoo's one-line edits, those of programs/mistakes.toml, and a sample of cosmic-ray's mutants. Only
those count that `mcspec check` fails with a wrong table, wrong actions or wrong episodes: a crash names its own line.
"""

import os
import random
import sys
import tomllib
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from reference_mutants import mutants

from mcspec_check import check

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from zoo import CASES  # noqa: E402

PROGRAMS = {
    path.stem: path for folder in ("../zoo/learners", "programs") for path in sorted((HERE / folder).glob("*.py"))
}
MUTANTS_A_LINE = 1


class Mistake(NamedTuple):
    is_mutant: bool
    line: int
    source: str


def mistakes(name):
    """The one-line changes to a program. Lines marked `# world` are left as they are."""
    source = PROGRAMS[name].read_text(encoding="utf-8")
    written = tomllib.loads((HERE / "programs" / "mistakes.toml").read_text(encoding="utf-8")).get(name, [])
    assert all(source.count(old) == 1 for old, _ in written), [old for old, _ in written if source.count(old) != 1]
    edited = [source.replace(old, new) for old, new in written]
    edited += [case.source() for case in CASES if case.base == name and case.verdict == "fail"]
    lines = source.splitlines()
    for text in dict.fromkeys(edited):
        changed = [n for n, (old, new) in enumerate(zip(lines, text.splitlines(), strict=False), start=1) if old != new]
        if len(changed) == 1 and len(lines) == len(text.splitlines()):
            yield Mistake(False, changed[0], text)
    by_line = defaultdict(list)
    for number, _, text in mutants(source):
        if "# world" not in lines[number - 1]:
            by_line[number].append(Mistake(True, number, text))
    for number, found in sorted(by_line.items()):
        yield from random.Random(number).sample(found, min(len(found), MUTANTS_A_LINE))


def is_counted(finding):
    """Whether it is a failure of a learner that did not crash."""
    is_crash = finding.law == "table-matches-replay" and "Error" in finding.message
    return finding.verdict == "fail" and finding.part != "helpers" and not is_crash


def ranks(name):
    """Each mistake that was failed, with the place of its line in the first failure: 1 to 3, or None."""
    found = list(mistakes(name))
    with TemporaryDirectory() as folder:
        paths = [Path(folder, str(number), "mc.py") for number in range(len(found))]
        for path, mistake in zip(paths, found, strict=True):
            path.parent.mkdir()
            path.write_text(mistake.source, encoding="utf-8")
        report = check(paths, seed=1, jobs=os.cpu_count())
    for mistake, subject in zip(found, report.subjects, strict=True):
        if failure := next(filter(is_counted, subject.results), None):
            shown = [line.line for line in failure.lines]
            yield mistake, shown.index(mistake.line) + 1 if mistake.line in shown else None


def main(names):
    unfit = [name for name in names if check(PROGRAMS[name], seed=1).subjects[0].verdict != "pass"]
    print(*(f"**{name}.py is left out, as it is right and does not pass.**\n" for name in unfit), sep="\n")
    results = {name: list(ranks(name)) for name in names if name not in unfit}
    every = [each for found in results.values() for each in found]
    kinds = {"written": [x for x in every if not x[0].is_mutant], "mutants": [x for x in every if x[0].is_mutant]}
    print("| Program | Mistakes failed | Line shown first | Among the three |\n| --- | ---: | ---: | ---: |")
    for name, found in (results | kinds | {"all": every}).items():
        first, shown = sum(rank == 1 for _, rank in found), sum(rank is not None for _, rank in found)
        print(f"| {name} | {len(found)} | {first} ({first / len(found):.0%}) | {shown} ({shown / len(found):.0%}) |")
    print("\nNot among the three:\n")
    for name, found in results.items():
        for mistake in (mistake for mistake, rank in found if rank is None):
            print(f"- {name}.py:{mistake.line} `{mistake.source.splitlines()[mistake.line - 1].strip()}`")


if __name__ == "__main__":
    main(sys.argv[1:] or list(PROGRAMS))
