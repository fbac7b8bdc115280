"""Problem files: {"start": {state: probability}, "transitions": [[state, action, next state, probability, reward]]}."""

import json
import unicodedata
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import Any

from mcspec.models.mdp import END, MDP, Row
from mcspec_check.errors import InputError
from mcspec_check.problems.numbers import distribution, number, probability, written

MAX_BYTES = 10_000_000
MAX_ROWS = 100_000
MAX_ACTIONS = 1_000
MAX_NAME = 200
FIELDS = ("state", "action", "next state", "probability", "reward")
KEYS = ("start", "transitions")
REMARKS = ("name", "title", "description", "comment")


def read(path: Path) -> MDP:
    """Read a problem file, or raise InputError with the row that is wrong."""
    try:
        with path.open("rb") as file:
            return _problem(_json(file.read(MAX_BYTES + 1)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _json(content: bytes) -> Any:
    """Parse JSON, keeping each number as the text that was written."""
    if len(content) > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        return json.loads(content, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError("it is not Unicode text; save it as UTF-8") from None
    except RecursionError:
        raise InputError("it is nested too deeply; a problem has three levels") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key.strip() for key, _ in pairs).items():
        if times > 1:
            raise InputError(f"the key {key[:MAX_NAME]!r} is given twice")
    return dict(pairs)


def _problem(document: Any) -> MDP:
    parts = _object([(key.lower(), value) for key, value in document.items()]) if isinstance(document, dict) else {}
    if any(key not in parts for key in KEYS):
        raise InputError('a problem is an object with the keys "start" and "transitions"')
    for key in parts:
        if key not in KEYS + REMARKS:
            raise InputError(f'the key {key[:MAX_NAME]!r} has no meaning here; give only "start" and "transitions"')
    rows = _rows(parts["transitions"])
    return MDP.of(_start(parts["start"], {x for x, *_ in rows}), rows)


def _rows(transitions: Any) -> list[Row]:
    """Read the transitions, and check that each pair's chances sum to 1 and each next state has a row."""
    if not isinstance(transitions, list) or not 1 <= len(transitions) <= MAX_ROWS:
        raise InputError(f'"transitions" must be a list of 1 to {MAX_ROWS:,} rows')
    pairs: dict[tuple[str, str], list[tuple[int, str | None, Fraction, Fraction]]] = {}
    for at, row in enumerate(transitions, start=1):
        state, action, reached, chance, reward = _row(row, f"row {at}")
        pairs.setdefault((state, action), []).append((at, reached, chance, reward))

    actions = Counter(state for state, _ in pairs)
    if max(actions.values()) > MAX_ACTIONS:
        raise InputError(f"the state {actions.most_common(1)[0][0]!r} has more than {MAX_ACTIONS:,} actions")
    rows: list[Row] = []
    for (state, action), outcomes in pairs.items():
        where = ", ".join(str(at) for at, *_ in outcomes[:5]) + ", ..." * (len(outcomes) > 5)
        what = f"row{'s' * (len(outcomes) > 1)} {where}: the probabilities of {action!r} in {state!r}"
        chances = distribution([chance for _, _, chance, _ in outcomes], what)
        for (at, reached, _, reward), chance in zip(outcomes, chances, strict=True):
            if reached is not END and reached not in actions:
                raise InputError(
                    f"row {at}: the next state {reached!r} is undefined; give it a row, or write null for the end"
                )
            rows.append((state, action, reached, chance, reward))
    return rows


def _row(row: Any, where: str) -> tuple[str, str, str | None, Fraction, Fraction]:
    if not isinstance(row, list) or len(row) != len(FIELDS):
        raise InputError(f"{where} must be a list of five: {', '.join(FIELDS)}")
    state, action, reached, chance, reward = row
    return (
        _name(state, f"{where}: the state"),
        _name(action, f"{where}: the action"),
        END if reached is None else _name(reached, f"{where}: the next state"),
        probability(chance, f"{where}: the probability"),
        number(reward, f"{where}: the reward"),
    )


def _start(start: Any, states: set[Any]) -> dict[Any, Fraction]:
    if isinstance(start, str):
        start = {start: "1"}
    if not isinstance(start, dict) or not start:
        raise InputError('"start" must give each start state its probability, as in {"x": 1}')
    chances = {}
    for key, p in start.items():
        x = _name(key, '"start": a state')
        if x not in states:
            raise InputError(f'"start": the state {x!r} is undefined; no row begins with it')
        chances[x] = probability(p, f'"start": the probability of {x!r}')
    return dict(zip(chances, distribution(list(chances.values()), '"start": the probabilities'), strict=True))


def _name(cell: Any, what: str) -> str:
    name = unicodedata.normalize("NFC", written(cell, what))  # macOS may write é as two characters
    if not 1 <= len(name) <= MAX_NAME:
        raise InputError(f"{what} must have 1 to {MAX_NAME} characters")
    return name
