"""Reshaping a law's input for code that is written for one horizon, one ε, so many actions or one world."""

from collections.abc import Callable
from fractions import Fraction
from itertools import cycle, islice
from typing import Any

from mcspec_check.laws.subject import RoleSubject, World

MOST_STEPS = 20_000  # in one input, where a long horizon makes every episode long


def fit(subject: RoleSubject, case: dict[str, Any]) -> dict[str, Any]:
    """The case in floats, and in a shape that the subject is written for."""
    case = {name: _each_number(float, value) for name, value in case.items()}
    actions = subject.spec.actions or subject.role.actions
    if "rewards" in case and (T := subject.convention.horizon):
        case["rewards"] = (case["rewards"] + [0.0] * T)[:T]
    if "q_values" in case and actions:
        case["q_values"] = (case["q_values"] + case["q_values"][-1:] * actions)[:actions]
    if "epsilon" in case and not subject.takes_epsilon:
        epsilon = subject.fixed("epsilon")
        case["epsilon"] = 1.0 if epsilon is None else epsilon  # where it is not known, the most that it can be
    if "episodes" in case:
        case["episodes"] = _fit_episodes(subject, case["episodes"], actions)
    return _inside(subject.world, case) if subject.world else case


def _fit_episodes(subject: RoleSubject, episodes: list[list[Any]], actions: int | None) -> list[list[Any]]:
    """Code that has a horizon may rely on every episode having that length, as in the text. Other code may not."""
    states, actions = subject.role.states or MOST_STEPS, actions or MOST_STEPS
    episodes = [[(x % states, a % actions, r) for x, a, r in episode] for episode in episodes]
    T = len(episodes[0]) if subject.varies("horizon") else subject.convention.horizon
    return [list(islice(cycle(episode), T)) for episode in episodes[: max(2, MOST_STEPS // T)]] if T else episodes


def _inside(world: World, case: dict[str, Any]) -> dict[str, Any]:
    """The case with its rewards, returns and Q scaled into a world's range, keeping their signs where it has both."""
    low, high = world
    names = case.keys() & {"values", "returns", "rewards", "q_values", "episodes", "q", "r"}
    numbers: list[float] = [0.0]
    _each_number(numbers.append, [case[name] for name in names])
    least, greatest = min(numbers), max(numbers)
    shift = -least if low == 0 else -greatest if high == 0 else 0
    least, greatest = least + shift, greatest + shift
    scale = min(low / least if least < low else 1, high / greatest if greatest > high else 1)
    return case | {name: _each_number(lambda x: min(max((x + shift) * scale, low), high), case[name]) for name in names}


def _each_number(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply `change` to the Fractions and floats in nested lists. Ints are states, actions and counts, and stay."""
    if isinstance(value, list | tuple):
        return [_each_number(change, item) for item in value]
    return change(value) if isinstance(value, Fraction | float) else value
