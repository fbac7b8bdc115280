"""The stores that a program made into one container, such as Q, the counts or the lists of returns."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from mcspec_check.load.names import meaning
from mcspec_check.load.sites import Noted
from mcspec_check.record.cells import path
from mcspec_check.record.watch.streams import Events
from mcspec_check.record.watch.trace import Store
from mcspec_check.record.watch.values import NUMPY, PLAIN, as_key
from mcspec_check.replay.steps import Bools, Ints

_NUMBERS = {kind for kind in PLAIN | NUMPY if issubclass(kind, (Real, np.bool_))}
_LOOKED_AT = 400  # stores, to tell what kind of container it is


@dataclass(frozen=True)
class Stores:
    """Stores of a number into a cell, or of one more number onto a cell's list."""

    name: str
    sites: tuple[int, ...]
    times: Ints
    stores: list[Store]

    @classmethod
    def of(cls, events: Events, sites: tuple[int, ...], start: int, end: int | None) -> "Stores":
        """Those that these sites made in a stretch of time."""
        times = events.times(sites, start, end)
        every = cls(events.program_sites[sites[0]].name, sites, times, [events.trace.values[t] for t in times.tolist()])
        return every.only(np.array(list(map(_is_cell, every.stores)), bool))

    def only(self, kept: Bools) -> "Stores":
        if kept.all():
            return self
        return Stores(self.name, self.sites, self.times[kept], [self.stores[i] for i in kept.nonzero()[0].tolist()])

    @cached_property
    def keys(self) -> list[tuple[Any, ...]]:
        """Each store's subscripts, as nested tuples that can be compared."""
        return [as_key(store.keys) for store in self.stores]

    @cached_property
    def rows(self) -> list[int]:
        """What each store began from. That tells the state, where a row was fetched before it was stored into."""
        roots = (store.root for store in self.stores)
        return [root.__array_interface__["data"][0] if isinstance(root, np.ndarray) else id(root) for root in roots]

    @cached_property
    def changed(self) -> Bools:
        return np.array([store.value != (store.before or 0) for store in self.stores], bool)

    @property
    def meaning(self) -> str | None:
        return meaning(self.name)

    @property
    def holds_lists(self) -> bool:
        return type(self.stores[-1].value) is list

    @cached_property
    def counts(self) -> bool:
        """Whether each store adds one."""
        some = [store for store in self.stores[:_LOOKED_AT] if store.value and type(store.value) is not list]
        adds_one = all(store.before is None or store.value == store.before + 1 for store in some)
        return adds_one and any(store.before is not None or store.value > 1 for store in some)

    @cached_property
    def holds_values(self) -> bool:
        """Whether it may be Q or V, or the sums behind them. Counts, marks of a visit and policies are not."""
        if self.holds_lists or self.meaning in ("policy", "visits"):
            return False
        if self.meaning in ("q", "v"):
            return True
        some = self.stores[:_LOOKED_AT]
        is_marks = len({store.value for store in some}) == 1 and some[0].value == 1
        return not self.counts and not is_marks


def stores_between(events: Events, start: int, end: int | None) -> list[Stores]:
    """Those into each container that was stored into in this stretch of time."""
    groups: dict[tuple[str, int], list[int]] = defaultdict(list)
    for site in events.with_other_branches(start, len(events.trace.sites) if end is None else end):
        if site.kind is Noted.STORE:
            groups[site.name if site.name not in ("loc", "at") else site.text, site.depth].append(site.number)
    found = (Stores.of(events, tuple(sites), start, end) for sites in groups.values())
    return [stores for stores in found if stores.stores]


def _is_cell(store: Store) -> bool:
    value = store.value
    if type(value) is list:
        return bool(value) and type(value[-1]) in _NUMBERS and (type(store.before) is int or store.before is None)
    return type(value) in _NUMBERS and (store.before is None or type(store.before) in _NUMBERS)


def opened(key: Any) -> Any:
    """A key in which text such as "(12, 3)", "4_1" or "7" is read back as a tuple or a number."""
    if isinstance(key, tuple):
        return tuple(map(opened, key))
    if type(key) is not str:
        return key
    return parts if len(parts := path(key)) > 1 else int(key) if key.isdecimal() else key
