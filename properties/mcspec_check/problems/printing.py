"""Values as tables for people, and as JSON."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from wcwidth import wcswidth

from mcspec.arithmetic import Number
from mcspec.models.mdp import Action
from mcspec.models.values import Values
from mcspec_check.problems.running import Result, Run
from mcspec_check.problems.solving import Solution, greedy
from mcspec_check.text import decimal, printable

LONGEST_FRACTION = 15  # characters
CHANGES_SHOWN = 6
UNTRIED_SHOWN = 8


def label(name: Any) -> str:
    """Write a state or an action on one line, with a NumPy number as the plain one."""
    return f"({', '.join(map(label, name))})" if isinstance(name, tuple) else printable(str(name))


def solution_json(solution: Solution) -> dict[str, Any]:
    return {
        "exact": solution.exact,
        "optimal": _nested(solution.optimal, str),
        "policy": _nested(solution.policy, str),
        "limit": _nested(solution.limit, str),
        "plan": _nested(solution.plan, _keys),
    }


def result_json(result: Result) -> dict[str, Any]:
    return {
        "learned": _nested(result.learned, float),
        "visits": _nested(result.visits, int),
        "policy": {_key(x): _keys(actions) for x, actions in result.policy.items()},
        "untried": list(map(_keys, result.untried)),
        **{name: _nested(table, float) for name, table in result.exact.items()},
    }


def _nested(table: Mapping[Any, Mapping[Any, Any]], value: Callable[[Any], Any]) -> dict[str, dict[str, Any]]:
    return {_key(x): {_key(a): value(q) for a, q in row.items()} for x, row in table.items()}


def _key(name: Any) -> str:
    return name if isinstance(name, str) else label(name)


def _keys(names: Iterable[Any]) -> list[str]:
    return list(map(_key, names))


def solved(name: str, T: int, epsilon: Fraction, solution: Solution) -> Iterator[str]:
    """Give the lines that `solve` prints."""
    kind = "exact values" if solution.exact else "values in floats, as fractions would be impractical"
    yield f"{printable(name)}, T = {T}: {kind}"
    tables = {"optimal": solution.optimal, "policy": solution.policy, "limit": solution.limit}
    yield from _grid(
        ["state", "action", *tables],
        (
            [label(x), label(a), *(_cell(table, x, a, _exactly) for table in tables.values())]
            for x, row in solution.optimal.items()
            for a in row
        ),
    )
    plan = ([label(x), _plan(changes, T)] for x, changes in solution.plan.items())
    yield from _grid(["state", "best actions, by steps left"], plan)
    pi = "uniform" if epsilon == 1 else f"ε-greedy on the optimal column, with ε = {decimal(epsilon)}"
    yield ""
    yield f"optimal  Q*_{T}: the most that can be earned per step"
    yield f"policy   Q^π_{T}, where π is {pi}"
    yield "limit    where the table of Fig. 16.10 goes under that π; it mixes horizons (N1); - is never reached"


def ran(run: Run, result: Result) -> Iterator[str]:
    """Give the lines that `run` prints."""
    two_step = run.method == "two-step"
    how = "the two-step method" if two_step else f"Fig. 16.10 at ε = {decimal(run.epsilon)}"
    length = f"T = {run.horizon}" if run.horizon else "T = each one's length"
    yield f"{printable(run.problem.name)}: {how}, {run.episodes:,} episodes, {length}, seed {run.seed}"
    tables = {"learned": result.learned, **result.exact}
    yield from _grid(
        ["state", "action", "visits", *(name.replace("_", " ") for name in tables)],
        (
            [label(x), label(a), f"{visits:,}", *(_cell(table, x, a, _short) for table in tables.values())]
            for x, row in result.visits.items()
            for a, visits in row.items()
        ),
    )
    policies = {"learned policy": result.policy}
    if optimal := result.exact.get("optimal"):
        policies[f"optimal with {run.horizon} left"] = {x: greedy(optimal[x]) for x in result.policy}
    rows = ([label(x), *(_actions(policy[x]) for policy in policies.values())] for x in result.policy)
    yield from _grid(["state", *policies], rows)
    yield ""
    yield from _legend(run, result)


def _legend(run: Run, result: Result) -> Iterator[str]:
    if "limit" in result.exact:
        yield "limit          compare with this: where the table goes under the final ε-greedy policy"
        yield f"optimal        Q*_{run.horizon}, the most that can be earned; the table does not tend to it (E6)"
        yield "uniform limit  where the table would go under the uniform policy that it starts with"
        yield "Returns from earlier policies stay in each mean, so a pair with few visits can be far from its limit."
    elif result.exact:
        yield f"optimal  compare with this: Q*_{run.horizon} of the true model"
    elif run.problem.mdp:
        yield "There are no exact values beside the table: at this horizon they would take too long."
    else:
        yield "There are no exact values beside the table: this environment does not publish its probabilities."
    if untried := result.untried:
        fate = "left out of the plan" if run.method == "two-step" else "which the policy takes as 0"
        pairs = ", ".join(f"({label(x)}, {label(a)})" for x, a in untried[:UNTRIED_SHOWN])
        more = ", ... (--json lists all)" * (len(untried) > UNTRIED_SHOWN)
        yield f"Pairs never tried, {fate} ({len(untried):,}): {pairs}{more}"


def _grid(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Give an empty line, and then a table whose columns are aligned."""
    lines = [headings, *rows]
    widths = [max(map(wcswidth, column)) for column in zip(*lines, strict=True)]
    yield ""
    for line in lines:
        yield "  ".join(
            cell + " " * (width - wcswidth(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()


def _cell(table: Values, x: Any, a: Any, shown: Callable[[Number], str]) -> str:
    return shown(table[x][a]) if a in table.get(x, {}) else "-"


def _short(q: Number) -> str:
    return f"{float(q) + 0.0:.4g}"


def _exactly(q: Number) -> str:
    rounded = f"{float(q) + 0.0:.6g}"
    if isinstance(q, float) or str(q) == rounded:
        return rounded
    sign = "=" if Fraction(rounded) == q else "≈"
    return f"{q} {sign} {rounded}" if len(str(q)) <= LONGEST_FRACTION else f"{sign} {rounded}"


def _actions(actions: Iterable[Action]) -> str:
    return " or ".join(map(label, actions))


def _plan(changes: Mapping[int, list[Action]], T: int) -> str:
    """Write a state's best actions for each range of steps left, such as `1: go; 2-5: stay`."""
    if len(changes) == 1:
        return _actions(changes[1])
    spans = [
        f"{first if first == after - 1 else f'{first}-{after - 1}'}: {_actions(changes[first])}"
        for first, after in zip(changes, [*changes, T + 1][1:], strict=True)
    ]
    return "; ".join(spans if len(spans) <= CHANGES_SHOWN else [*spans[: CHANGES_SHOWN - 1], "...", spans[-1]])
