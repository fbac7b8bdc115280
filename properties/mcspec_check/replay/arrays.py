"""The array operations that stand in for loops over steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcspec_check.replay.steps import Bools, Floats, Ints

# Freeing one large array teaches glibc to keep the memory of smaller ones. It would otherwise hand each block's arrays
# back to the system, and a third of the time would go on page faults.
np.empty(24 << 20, np.uint8)


def scan(keep: Floats, add: Floats) -> Floats:
    """Turn `add`, in place and along its last axis, into y_i = keep_i · y_{i-1} + add_i.

    A keep of 0 starts afresh, with no trace of what came before. Differences of one long sum would leave one.

    >>> scan(np.array([0, 0.5, 0, 1]), np.array([1e30, 0, 1, 2])).tolist()
    [1e+30, 5e+29, 1.0, 3.0]
    """
    if len(keep) < 2 or (len(keep) < 4096 and not np.count_nonzero(keep)):
        return add
    pairs = keep[1::2] * add[..., :-1:2]
    pairs += add[..., 1::2]
    add[..., 1::2] = scan(keep[1::2] * keep[:-1:2], pairs)
    add[..., 2::2] += keep[2::2] * pairs[..., : (len(keep) - 1) // 2]
    return add


def changes(values: NDArray[Any]) -> Bools:
    """Where a run of equal values starts."""
    new = np.empty(len(values), bool)
    new[:1] = True
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new


def sort(keys: Ints) -> tuple[Ints, NDArray[Any]]:
    """The stable order of some keys, and the keys in it. Packing each with its index is quicker than argsort."""
    bits = len(keys).bit_length()
    packed: NDArray[Any] = keys.astype(np.int32 if int(keys.max(initial=0)) >> max(31 - bits, 0) == 0 else np.int64)
    packed <<= bits
    packed |= np.arange(len(keys), dtype=packed.dtype)
    packed.sort()
    return (packed & ((1 << bits) - 1)).astype(np.intp), packed >> bits


class Groups:
    """Items sorted by key. Those with one key stay in their order."""

    def __init__(self, keys: Ints) -> None:
        self.order, ordered = sort(keys)
        self.first = changes(ordered).nonzero()[0]
        self.last = np.append(self.first, len(keys))[1:] - 1
        self.sizes = self.last - self.first + 1
        self.keys: Ints = ordered[self.first].astype(np.intp)

    def count(self, counts: Floats) -> Floats:
        """Number the sorted items of each key, going on from `counts`, which is brought up to date."""
        numbers: Floats = (counts[self.keys] - self.first).repeat(self.sizes)
        numbers += np.arange(1.0, len(numbers) + 1)
        counts[self.keys] += self.sizes
        return numbers

    def unsort(self, values: NDArray[Any]) -> NDArray[Any]:
        result = np.empty_like(values)
        result[self.order] = values
        return result
