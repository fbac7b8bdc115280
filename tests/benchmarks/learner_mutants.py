"""How many of cosmic-ray's mutants of three right learners does `mcspec check` reject?

Whether a mutant changes behaviour is settled without mcspec: it and the original learn on the same random walks with
the same seeds, and their actions and tables are compared.
"""

import contextlib
import io
import multiprocessing
import os
import random
import sys
import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from reference_mutants import mutants

from mcspec_check import check

LEARNERS = Path(__file__).parents[1] / "zoo" / "learners"
SPECS = {"figure": "zhou", "agent": "sutton-barto", "vectorised": "zhou"}
WALKS = ((1, 2, 0.5, 30), (5, 4, 0.3, 60), (9, 3, 0.0, 20), (300, 2, 1.0, 3), (2, 5, 0.1, 1100))  # T, n, ε, episodes
STATES, PATIENCE = 6, 6

# Why a mutant does not count as wrong, by a part of its changed line.
STILL_RIGHT = {
    "= 1.1": "only the default ε changes, to one above 1; the walks pass their own",
    "self.Q = defaultdict(lambda: [ -1.0]": "Sutton and Barto leave the initial Q free",
    "self.Q = defaultdict(lambda: [ 1.0]": "Sutton and Barto leave the initial Q free",
}
DUE = {
    "runs, and is wrong": {"fail"},
    "crashes or hangs": {"fail", "error", "inconclusive"},
    "unchanged": {"pass"},
    "excused": {"pass", "inconclusive"},
}


class Walk:
    """Episodes of T steps. Every other one ends by truncation, and one state turns up only late in a long one."""

    def __init__(self, T, n):
        self.observation_space, self.action_space = SimpleNamespace(n=STATES), SimpleNamespace(n=n)
        self.T, self.rng, self.taken = T, random.Random(T), []

    def reset(self):
        self.taken.append([])
        return self.rng.randrange(STATES - 1), {}

    def step(self, action):
        self.taken[-1].append(int(action))
        if len(self.taken[-1]) > self.T or len(self.taken) > 2000:
            raise RuntimeError("it does not stop")
        over, cut = len(self.taken[-1]) == self.T, len(self.taken) % 2 == 0
        reached = self.rng.randrange(STATES - (len(self.taken[-1]) < 280))
        return reached, self.rng.gauss(action / 4 - 0.5, 1), over and not cut, over and cut, {}


def learn(name, code, env, epsilon, episodes):
    if name == "figure":
        return code["on_policy_mc"](env, env.T, episodes, epsilon)
    if name == "vectorised":
        return code["mc_control"](env, episodes, epsilon)
    agent = code["MonteCarloAgent"](epsilon, 0.8)
    agent.learn(env, episodes)
    return [agent.Q[x] for x in range(STATES)]


def conduct(name, source):
    """The actions and the table on each walk, or None if it raises."""
    warnings.simplefilter("ignore")
    np.random.default_rng = lambda: np.random.Generator(np.random.PCG64(0))
    found, code = [], {"__name__": "learner"}
    with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
        exec(source, code)
        for T, n, epsilon, episodes in WALKS:
            random.seed(0)
            table = learn(name, code, env := Walk(T, n), epsilon, episodes)
            found.append((env.taken, np.array(table, float).round(9).tolist()))
        return found


def conducts(name, sources):
    for source in sources:
        with multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver").Pool(1) as pool:
            try:
                yield pool.apply_async(conduct, (name, source)).get(PATIENCE)
            except multiprocessing.TimeoutError:
                yield None


def fates(name):
    """Each mutant's line number and line, its kind, and its verdict."""
    source = (LEARNERS / f"{name}.py").read_text(encoding="utf-8").partition("if __name__")[0]
    numbers, lines, sources = zip(*sorted(mutants(source)), strict=True)
    original, *others = conducts(name, [source, *sources])
    assert original, "the learner itself must run"
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"mc{i}.py") for i in range(len(sources))]
        for path, mutant in zip(paths, sources, strict=True):
            path.write_text(mutant, encoding="utf-8")
        report = check(paths, seed=1, spec=SPECS[name], timeout=PATIENCE * 2, jobs=os.cpu_count())
    verdicts = [subject.verdict.value for subject in report.subjects]
    kinds = [kind_of(line, other, original) for line, other in zip(lines, others, strict=True)]
    return list(zip(numbers, lines, kinds, verdicts, strict=True))


def kind_of(line, conduct, original):
    if any(part in line for part in STILL_RIGHT):
        return "excused"
    return "crashes or hangs" if conduct is None else "unchanged" if conduct == original else "runs, and is wrong"


def main(names=tuple(SPECS)):
    multiprocessing.set_forkserver_preload(["gymnasium", "mcspec_check.checking"])
    results = {name: fates(name) for name in names}
    print("| Mutants | All | Fail | Error | Inconclusive | Pass |\n| --- |" + " ---: |" * 5)
    counts, surprises = {kind: Counter() for kind in DUE}, []
    for name, found in results.items():
        for number, line, kind, verdict in found:
            counts[kind][verdict] += 1
            if verdict not in DUE[kind] or kind == "excused":
                surprises.append(f"| {name}.py:{number} | `{line.replace('|', '&#124;')}` | {kind} | {verdict} |")
    for kind, count in counts.items():
        cells = [kind, count.total(), *(count[verdict] for verdict in ("fail", "error", "inconclusive", "pass"))]
        print("|", " | ".join(map(str, cells)), "|")
    print("\n| Mutant | Changed line | Kind | Verdict |\n| --- | --- | --- | --- |", *surprises, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:] or tuple(SPECS))
