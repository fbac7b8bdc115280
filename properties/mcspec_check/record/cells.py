"""Reading a Q table, however it is kept: rows, nested dicts, a dict keyed by pair, an array or a data frame."""

import ast
import re
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

Path: TypeAlias = tuple[Hashable, ...]
MAX_DEPTH = 8
MAX_CELLS = 5_000_000


def flatten(table: Any) -> dict[Path, float]:
    """Every number in a table, under the keys and indices that lead to it. TypeError if it holds anything else.

    >>> flatten({(12, 3): [0.5]}) == flatten({((12, 3), 0): 0.5}) == flatten({"(12, 3)": {0: 0.5}})
    True
    """
    return dict(_cells(table, (), MAX_DEPTH))


def path(key: Any) -> Path:
    """One key, with its tuples opened and any `str(state)` read back.

    >>> path(("(12, 3)", "hit"))
    (12, 3, 'hit')
    """
    if type(key) is int:
        return (key,)
    if isinstance(key, np.ndarray | np.generic):
        key = key.tolist()
    if isinstance(key, tuple | list):
        return tuple(part for item in key for part in path(item))
    if isinstance(key, str):
        return _read_back(key)
    return (key if isinstance(key, Hashable) else repr(key),)


@lru_cache(maxsize=4096)
def _read_back(key: str) -> Path:
    if re.fullmatch(r"[0-9]{1,9}(?:[-_|:; ][0-9]{1,9})+", key):  # f"{state}_{action}"
        return tuple(map(int, re.split(r"\D", key)))
    try:
        value = ast.literal_eval(key)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return (key,)
    return path(value) if isinstance(value, int | float | tuple | list) else (key,)


def _cells(value: Any, at: Path, depth: int) -> Iterator[tuple[Path, float]]:
    if isinstance(value, Real):
        yield at, float(value)
        return
    if hasattr(value, "to_numpy") and hasattr(value, "index"):  # pandas
        value = value.to_dict("index") if value.ndim == 2 else value.to_dict()
    elif hasattr(value, "shape") and hasattr(value, "tolist"):
        if np.prod(value.shape) > MAX_CELLS:
            raise TypeError(f"a table may have at most {MAX_CELLS:,} cells")
        yield from _cells(value.tolist(), at, depth)
        return
    if not depth or not isinstance(value, Mapping | list | tuple):
        raise TypeError(f"a table holds numbers, not {type(value).__name__}")
    for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
        if type(item) is float:
            yield at + path(key), item
        elif item is not None:
            yield from _cells(item, at + path(key), depth - 1)
