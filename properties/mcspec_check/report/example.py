"""A counterexample, laid out so that it can be redone on paper."""

from collections.abc import Iterator
from typing import Any

from mcspec_check.report.causes import table_name
from mcspec_check.text import decimal

EPISODES_SHOWN = 6
STEPS_SHOWN = 12
NUMBERS_SHOWN = 20


def example(counterexample: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A label and a text for each line: the episodes, the other inputs, and the value expected beside the one got."""
    inputs = dict(counterexample)
    expected, observed = inputs.pop("expected", None), inputs.pop("observed", None)
    pair, working, episodes = inputs.pop("pair", None), inputs.pop("working", None), inputs.pop("episodes", [])
    yield from (("episode", _episode(steps)) for steps in episodes[:EPISODES_SHOWN])
    if len(episodes) > EPISODES_SHOWN:
        yield "", f"... and {len(episodes) - EPISODES_SHOWN:,} more, all in --json"
    if inputs:
        yield "with", ", ".join(f"{name} = {_value(value)}" for name, value in inputs.items())
    if expected is not None:
        label = f"{table_name(pair)}({_labels(pair)})" if pair else "result"
        yield label, f"expected {expected}{f' = {working}' if working else ''}    got {observed}"


def _episode(steps: list[list[Any]]) -> str:
    arrows = [
        f"({_labels([state, action])}) -{f'({_value(reward)})' if reward < 0 else _value(reward)}->"
        for state, action, reward in steps
    ]
    return " ".join([*_abridged(arrows, STEPS_SHOWN), "end"])


def _labels(labels: list[object]) -> str:
    """A state and its action, if it has one. A state that JSON holds as a list was a tuple in the author's code."""
    state, *action = (f"({', '.join(map(_value, x))})" if isinstance(x, list | tuple) else _value(x) for x in labels)
    return state if labels[-1] is None else ", ".join([state, *action])


def _abridged(items: list[str], most: int) -> list[str]:
    """Both ends of a long list, since the one reward that matters is often the last."""
    if len(items) <= most:
        return items
    head, tail = most // 2, most // 4
    return [*items[:head], f"... {len(items) - head - tail:,} more ...", *items[-tail:]]


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(_abridged(list(map(_value, value)), NUMBERS_SHOWN))}]"
    return decimal(value) if isinstance(value, float) else str(value)
