"""Each update of Fig. 16.10, written out as on paper."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mcspec.arithmetic import Number
from mcspec.control import Table
from mcspec.means import incremental_mean
from mcspec.models.mdp import MDP
from mcspec.suffixes import returns
from mcspec.trajectory import Pair, Step, Trajectory
from mcspec_check.errors import InputError
from mcspec_check.problems.numbers import number
from mcspec_check.problems.printing import label
from mcspec_check.problems.problem import Problem
from mcspec_check.problems.running import Watcher, action_name
from mcspec_check.text import exact

TERMS_SHOWN = 10
_WORD = re.compile(r'\([^()]*\)|"([^"]*)"|[^\s,;，；]+')


class Paper:
    """Works out each update. It keeps a table of its own, since a run shows Q only between episodes."""

    def __init__(self) -> None:
        self.Q: Table = {}
        self.count: Counter[Pair] = Counter()

    def work(self, episode: int, trajectory: Trajectory) -> Iterator[str]:
        """Learn from an episode, and give the lines of its working."""
        pairs, r, T = trajectory.pairs, trajectory.rewards, trajectory.T
        yield f"Episode {episode}, T = {T} (16.47)"
        yield "  " + " ".join(f"{label(pair)} -[{exact(r[t])}]->" for t, pair in enumerate(pairs)) + " end"
        if len(pairs) < T:
            yield f"  it ended after step {len(pairs)}, so each later reward is 0 (E7)"
        for t, (pair, R) in enumerate(zip(pairs, returns(r), strict=False)):
            q = self.Q.get(pair, 0)
            s = self.count[pair] = self.count[pair] + 1
            self.Q[pair] = incremental_mean(q, s, R)
            equation = {0: "16.49", 1: "16.51"}.get(t, "16.52")
            step = f"  t = {t}"
            yield f"{step}  ({equation})  R = ({_sum(r, t)})/{T - t} = {exact(R)}"
            working = f"({s - 1}·{_term(q)} + {_term(R)})/{s}"
            yield f"{'':{len(step)}}  (16.50)  Q{label(pair)} = {working} = {exact(self.Q[pair])}"
        yield ""

    def table(self) -> Iterator[str]:
        return (f"Q{label(pair)} = {exact(q)}, count {self.count[pair]}" for pair, q in self.Q.items())


def tracer(problem: Problem, show: Callable[[str], None]) -> Watcher:
    paper = Paper()

    def watch(episode: int, trajectory: Trajectory, Q: Table) -> None:
        pairs = [(x, action_name(problem, x, a)) for x, a in trajectory.pairs]
        show("\n".join(paper.work(episode, Trajectory(pairs, trajectory.rewards))))

    return watch


def typed(text: str, mdp: MDP | None, horizon: int | None) -> Trajectory:
    """Read an episode from the words `state action reward`, once for each step.

    >>> typed('(12, 3) hit 0, "too dry" water 1', None, None).pairs
    [('(12, 3)', 'hit'), ('too dry', 'water')]
    """
    words = [found[1] or found[0] for found in _WORD.finditer(text)]
    if not words or len(words) % 3:
        raise InputError(
            f'--episode takes steps of "state action reward", such as "dry water 1, healthy wait -1", not {text!r}; '
            "--episodes sets how many to run"
        )
    known = {(label(x), label(a)) for x, a, *_ in mdp.rows()} if mdp else set()
    steps: list[Step] = []
    for at in range(0, len(words), 3):
        x, a, r = words[at : at + 3]
        where = f"--episode, step {len(steps) + 1}"
        steps.append((x, a, number(r, f"{where}: the reward")))
        if known and (x, a) not in known:
            raise InputError(f"{where}: the problem has no state {x!r} with the action {a!r}")
    if horizon and len(steps) > horizon:
        raise InputError(f"an --episode of {len(steps)} steps is longer than --horizon {horizon}")
    return Trajectory.of(steps, horizon)


def _term(value: Number) -> str:
    text = exact(value)
    return f"({text})" if value < 0 else text


def _sum(r: Sequence[Number], t: int) -> str:
    """Write out r_{t+1} + ... + r_T."""
    if len(r) - t > TERMS_SHOWN:
        return " + ".join([*map(_term, r[t : t + 3]), "...", _term(r[-1])])
    return " + ".join([exact(r[t]), *map(_term, r[t + 1 :])])
