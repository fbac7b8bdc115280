"""Copies of a program's values that stay as they were, and that can be compared with any other."""

from collections.abc import Hashable
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np

PLAIN: set[type] = {int, float, bool, str, bytes, type(None), Fraction}
NUMPY: set[type] = {np.dtype(code).type for code in np.typecodes["AllInteger"] + np.typecodes["Float"] + "U?"}
LARGEST_STATE, MOST_FIELDS = 100, 8  # numbers in an array, and attributes of an object, that are worth noting


class Thing:
    """An object of the program's, whose `==` is only ever given its own kind."""

    __slots__ = ("_hash", "value")

    def __init__(self, value: Any) -> None:
        self.value, self._hash = value, hash(value)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        is_alike = type(other) is Thing and self._hash == other._hash and type(self.value) is type(other.value)
        return is_alike and (self.value is other.value or bool(self.value == other.value))

    def __str__(self) -> str:
        is_plain = str(self.value) == object.__repr__(self.value)
        return f"{type(self.value).__name__}{_fields(self.value, 1) or ''}" if is_plain else str(self.value)


def frozen(value: Any, depth: int = 3) -> Any:
    """A value as it stands now, in nested tuples. One too large to be a state or a step is None.

    An object becomes itself beside its fields.

    >>> frozen([np.array([1, 2]), {"reward": np.float64(0.5)}])
    ((1, 2), (0.5,))
    """
    kind = type(value)
    if kind in PLAIN:
        return value
    if kind in NUMPY:
        return value.item()
    if kind is tuple or isinstance(value, tuple | list):
        if len(value) > LARGEST_STATE or not depth:
            return None
        return tuple([item if type(item) in PLAIN else frozen(item, depth - 1) for item in value])
    if kind is dict and not value:  # the `info` of nearly every step
        return ()
    if kind is np.ndarray:
        is_small = value.size <= LARGEST_STATE and value.dtype != object
        return None if not is_small else tuple(value.ravel().tolist()) if value.ndim else value.item()
    if isinstance(value, dict):
        is_record = len(value) <= MOST_FIELDS and all(type(key) is str for key in value)
        return frozen(tuple(value.values()), depth) if is_record else None
    if isinstance(value, Enum | frozenset):
        return value
    if callable(value) or kind.__module__ == "builtins" or not depth:
        return None
    return as_key(value) if isinstance(value, Hashable) else None, _fields(value, min(depth, 2))


def _fields(value: Any, depth: int) -> Any:
    fields = getattr(value, "__dict__", None) or {n: getattr(value, n, None) for n in getattr(value, "__slots__", ())}
    return frozen(tuple(fields.values()), depth) if len(fields) <= MOST_FIELDS else None


def as_key(value: Any) -> Any:
    """A subscript as it would be frozen, but with an object standing for itself alone."""
    if isinstance(value, tuple):
        return tuple(value) if PLAIN.issuperset(map(type, value)) else tuple(map(as_key, value))
    is_plain = type(value) in PLAIN or type(value) in NUMPY or isinstance(value, Enum | frozenset)
    if is_plain or not isinstance(value, Hashable):
        return frozen(value)
    try:
        return Thing(value)
    except (TypeError, AttributeError):  # it is still being made, or holds a list
        return None
