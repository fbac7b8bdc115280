"""Reading a Q table in memory: rows, nested dicts, a dict keyed by pair, an array or a data frame."""

import ast
import re
from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from itertools import chain, product
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

Path: TypeAlias = tuple[Hashable, ...]
MAX_DEPTH = 8
MAX_CELLS = 5_000_000
_NUMBERS = frozenset({int, float, bool})
_VALUES = _NUMBERS | {np.float64, np.float32, np.int64}


def path(key: Any) -> Path:
    """Give a key as a flat tuple, with its tuples and arrays opened and any `str(state)` read back.

    Other hashable keys, such as enums, stay as they are, so that keys which are equal give equal paths.

    >>> path(("(12, 3)", "hit")), path(np.array([12, 3]))
    ((12, 3, 'hit'), (12, 3))
    """
    if type(key) in _NUMBERS:
        return (key,)
    if isinstance(key, tuple | list):
        return tuple(key) if _NUMBERS.issuperset(map(type, key)) else tuple(chain.from_iterable(map(path, key)))
    if isinstance(key, str):
        return _read_back(key)
    if hasattr(key, "tolist"):
        return path(key.tolist())
    if isinstance(key, set):
        return (frozenset(key),)
    try:
        hash(key)
    except TypeError:
        return (repr(key),)
    return (key,)


@lru_cache(maxsize=1 << 16)
def _read_back(key: str) -> Path:
    if re.fullmatch(r"[0-9]{1,9}(?:[-_|:; ][0-9]{1,9})+", key):  # f"{state}_{action}"
        return tuple(map(int, re.split(r"\D", key)))
    try:
        value = ast.literal_eval(key)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return (key,)
    return path(value) if isinstance(value, int | float | tuple | list) else (key,)


def flatten(table: Any, path_of: Callable[[Any], Path] = path) -> dict[Path, float]:
    """Give every number in a table, under the keys and indices that lead to it. None stands for no value.

    `path_of` turns each key of a dict into its part of the path. Raises TypeError if the table holds anything else.

    >>> flatten({(12, 3): [0.5]}) == flatten({((12, 3), 0): 0.5}) == flatten({"(12, 3)": {0: 0.5}})
    True
    """
    cells: dict[Path, float] = {}

    def add(part: Any, at: Path, depth: int) -> None:
        if type(part) is np.ndarray and part.ndim == 1 and part.size <= MAX_CELLS:
            part = part.tolist()
        elif not isinstance(part, dict | list | tuple):
            if isinstance(part, Real | np.bool_):
                cells[at] = float(part)
                return
            part = _opened(part)
            if isinstance(part, np.ndarray):
                paths = product(*((key,) for key in at), *map(range, part.shape))
                cells.update(zip(paths, part.astype(float).ravel().tolist(), strict=True))
                return
        if depth == MAX_DEPTH:
            raise TypeError(f"a table is nested at most {MAX_DEPTH} deep")
        is_row = isinstance(part, list | tuple)
        for key, item in enumerate(part) if is_row else part.items():
            to = at + ((key,) if is_row else path_of(key))
            if type(item) in _VALUES:
                cells[to] = float(item)
            elif item is not None:
                add(item, to, depth + 1)

    add(table, (), 0)
    return cells


def _opened(part: Any) -> Any:
    """Give a data frame, a tensor or the like as a mapping, a list, or an array of numbers."""
    if isinstance(part, Mapping):
        return part
    if hasattr(part, "to_numpy") and hasattr(part, "index"):  # pandas
        return part.to_dict("index") if part.ndim == 2 else part.to_dict()
    if hasattr(part, "shape") and hasattr(part, "tolist"):
        if np.prod(part.shape) > MAX_CELLS:
            raise TypeError(f"a table may have at most {MAX_CELLS:,} cells")
        if type(part) is np.ndarray and part.dtype.kind in "biuf":
            return part
        items = part.tolist()
        if isinstance(items, list | Mapping):
            return items
        if isinstance(items, Real):
            return np.array(items)
    raise TypeError(f"a table holds numbers, not {type(part).__name__}")
