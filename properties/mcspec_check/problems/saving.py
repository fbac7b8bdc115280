"""A run, saved in the columns that `audit` reads."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from mcspec.control import Table
from mcspec.models.values import Values
from mcspec.trajectory import Pair, Trajectory
from mcspec_check.problems.printing import label
from mcspec_check.problems.running import Run, Watcher, action_name
from mcspec_check.text import command_line, inert, operand


def logger(run: Run, writer: Any) -> Watcher:
    """Give a watcher that writes each episode's steps to a CSV writer."""

    @cache
    def cells(pair: Pair) -> tuple[str, str]:
        return _cell(pair[0]), _cell(action_name(run.problem, *pair))

    def watch(episode: int, trajectory: Trajectory, Q: Table) -> None:
        steps = zip(trajectory.pairs, trajectory.rewards, strict=False)  # the padding of E7 is not a step
        writer.writerows((episode, *cells(pair), r) for pair, r in steps)

    return watch


def table_rows(Q: Values) -> Iterator[tuple[str, str, float]]:
    return ((_cell(x), _cell(a), float(q)) for x, row in Q.items() for a, q in row.items())


def audit_advice(run: Run, log: Path, q: Path | None) -> str:
    """Give the command that audits a saved run, or say why there is none."""
    from mcspec_check.record.logs.labels import key

    states = list(run.problem.mdp.model) if run.problem.mdp else [None]
    offered = {frozenset(run.problem.actions(x)) for x in states}
    if len(offered) > 1:
        return "`mcspec audit` cannot judge this log's actions: it needs the same actions in every state."
    if any(len({key(_cell(name)) for name in names}) < len(names) for names in (states, *offered)):
        return "`mcspec audit` cannot judge this log: it would read two names, such as 1 and 1.0, as the same."
    words = ["mcspec", "audit", operand(str(log))]
    if q and run.method != "two-step":  # a plan is not the table of Fig. 16.10
        words += ["--q", str(q)]
    words += ["--epsilon", str(run.epsilon), "--actions", str(len(offered.pop()))]
    if run.horizon:
        words += ["--horizon", str(run.horizon)]
    return f"To audit this run: {label(command_line(words))}"


def _cell(name: Any) -> str:
    """Write a name for a spreadsheet. A leading quote is doubled, so that `=a` and `'=a` stay two names."""
    text = label(name)
    return f"'{text}" if text.startswith("'") else inert(text)
