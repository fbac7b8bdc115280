"""A container's contents at one moment, to be looked up by a cell's key however the container is nested."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from enum import Enum
from numbers import Integral, Real
from typing import Any

import numpy as np

from mcspec_check.record.cells import MAX_CELLS, Path, flatten, path


class Contents:
    """A copy of a table or of a policy. Anything else is empty."""

    def __init__(self, container: Any) -> None:
        self.container = container
        self._array: Any = None
        self._cells: Mapping[Path, Any] = {}
        if isinstance(container, np.ndarray):
            self._array = container.copy() if 0 < container.size <= MAX_CELLS else None
        elif isinstance(container, Mapping) and not all(map(_holds_numbers, container.values())):
            self._cells = {path(key): item for key, item in container.items() if isinstance(item, Hashable)}
        elif _holds_numbers(container) and not isinstance(container, Real):
            with suppress(TypeError):
                self._cells = flatten(container)

    def get(self, key: Path) -> Any:
        """What it holds under a flat key, or None."""
        if self._array is None:
            return self._cells.get(key)
        if len(key) == self._array.ndim:
            with suppress(IndexError, TypeError, ValueError):
                return self._array.item(*np.array(key, np.intp))
        return None

    def number(self, key: Path) -> float | None:
        value = self.get(key)
        return float(value) if isinstance(value, Real) else None

    @property
    def holds_labels(self) -> bool:
        """Whether it holds whole numbers or words, as a policy does, and no values."""
        if self._array is not None:
            return bool(self._array.dtype.kind != "f")
        items = self.container.values() if isinstance(self.container, Mapping) else self.container
        return bool(self._cells) and all(isinstance(item, Integral | str | Enum | tuple) for item in items)


def _holds_numbers(value: Any) -> bool:
    return isinstance(value, Real | Mapping | list | np.ndarray | None) or hasattr(value, "to_numpy")
