"""Running the reference on a problem, and the exact values to hold its table against."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from mcspec.arithmetic import Number
from mcspec.control import Table, monte_carlo_control
from mcspec.models import two_step, values
from mcspec.models.mdp import END, Action
from mcspec.models.values import Values
from mcspec.trajectory import Pair, State, Trajectory
from mcspec_check.problems.problem import Problem
from mcspec_check.problems.solving import greedy, longest_horizon, require_horizon

# Called after each episode with its number from 1, and the table so far. Actions are still numbers here.
Watcher: TypeAlias = Callable[[int, Trajectory, Table], None]


@dataclass(frozen=True)
class Run:
    problem: Problem
    method: str
    episodes: int
    horizon: int | None
    epsilon: float
    seed: int


@dataclass
class Result:
    visits: Values  # every pair of the states seen
    learned: Values  # the pairs that have a value
    policy: dict[State, list[Action]]
    untried: list[Pair]
    exact: dict[str, Values] = field(default_factory=dict)  # any of limit, optimal and uniform_limit


def monte_carlo(run: Run, watchers: Sequence[Watcher]) -> Result:
    """Run Fig. 16.10, calling the watchers after each episode."""
    problem, T, rng = run.problem, run.horizon, random.Random(run.seed)
    offered = {x: len(row) for x, row in problem.mdp.model.items()} if problem.mdp else {}
    count: dict[Pair, int] = {}
    episodes = monte_carlo_control(problem.environment(rng), run.episodes, run.epsilon, T, rng, offered)
    for number, (trajectory, Q) in enumerate(episodes, start=1):
        for pair in trajectory.pairs:
            count[pair] = count.get(pair, 0) + 1
        for watch in watchers:
            watch(number, trajectory, Q)

    visits = _by_state(problem, count, _seen(problem, count))
    table = _by_state(problem, Q, problem.mdp.model if problem.mdp else visits)  # 0 where never visited, as in line 1
    result = Result(
        visits,
        learned={x: {a: table[x][a] for a in row if row[a]} for x, row in visits.items()},
        policy={x: [a for a, q in table[x].items() if q == max(table[x].values())] for x in visits},
        untried=[(x, a) for x in _reachable(run) or visits for a in table[x] if not visits.get(x, {}).get(a)],
    )
    if problem.mdp and T and longest_horizon(problem.mdp.model) >= T:
        mdp = problem.mdp.in_floats()
        result.exact = {
            "limit": values.limit(mdp, values.epsilon_greedy_policy(table, run.epsilon), T),
            "optimal": values.optimal_values(mdp, T),
            "uniform_limit": values.limit(mdp, values.epsilon_greedy_policy(table, 1.0), T),
        }
    return result


def two_steps(run: Run, watchers: Sequence[Watcher]) -> Result:
    """Sample with the uniform policy, estimate the model from the samples, and plan in it."""
    problem, T, rng = run.problem, run.horizon, random.Random(run.seed)
    assert T
    require_horizon(problem.mdp.model if problem.mdp else {}, T)
    env = problem.environment(rng)
    count: Counter[Pair] = Counter()

    def numbered(x: State) -> range:
        return range(len(problem.actions(x)))

    def sampled() -> Iterator[two_step.Transition]:
        for number in range(1, run.episodes + 1):
            episode = list(two_step.explore(env, numbered, T, rng))
            trajectory = Trajectory.of(step[:3] for step in episode)
            count.update(trajectory.pairs)
            for watch in watchers:
                watch(number, trajectory, {})
            yield from episode

    estimated = two_step.estimate(sampled())
    require_horizon(estimated, T)
    model = {
        x: {action_name(problem, x, i): [(y, float(p), r) for y, p, r in row[i]] for i in numbered(x) if i in row}
        for x, row in estimated.items()
    }
    Q = two_step.plan(model, T)
    visits = _by_state(problem, count, _seen(problem, count))
    result = Result(
        visits,
        learned={x: Q[x] for x in visits if x in Q},
        policy={x: greedy(Q[x]) for x in visits if x in Q},
        untried=two_step.untried(model, problem.actions, _reachable(run)),
    )
    if problem.mdp:
        result.exact = {"optimal": values.optimal_values(problem.mdp.in_floats(), T)}
    return result


def action_name(problem: Problem, x: State, number: Any) -> Action:
    """Give the name of the action that has this number in state x."""
    return problem.actions(x)[int(number)]


def _by_state(problem: Problem, table: Mapping[Pair, Number], states: Iterable[State]) -> Values:
    return {x: {a: table.get((x, i), 0) for i, a in enumerate(problem.actions(x))} for x in states}


def _reachable(run: Run) -> list[State]:
    """Give the states in which some episode could act, or none if the problem's table is unknown."""
    if not (mdp := run.problem.mdp):
        return []
    reached = new = {x for x, p in mdp.start.items() if p}
    for _ in range(min(run.horizon or 1, len(mdp.model)) - 1):
        new = {y for x in new for outcomes in mdp.model[x].values() for y, _, _ in outcomes if y is not END} - reached
        reached |= new
    return [x for x in mdp.model if x in reached]


def _seen(problem: Problem, pairs: Iterable[Pair]) -> list[State]:
    seen: set[Any] = {x for x, _ in pairs}
    return [x for x in problem.mdp.model if x in seen] if problem.mdp else sorted(seen)
