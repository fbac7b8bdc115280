"""What an instrumented program did, in order. The trace also ends its long loops early."""

import ast
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, repeat
from time import process_time
from types import FrameType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mcspec_check.load.instrument import ABSENT, CHANCE, LOOP, NOTE, RETURN, STORE
from mcspec_check.load.names import another_algorithm, is_test
from mcspec_check.load.sites import Site
from mcspec_check.load.stubs import Absent, Stub
from mcspec_check.record.watch.contents import Contents
from mcspec_check.record.watch.values import NUMPY, PLAIN, frozen

# The lines of the calls that led to a loop. It tells episodes played to learn from those played to test.
Context: TypeAlias = tuple[tuple[str, int], ...]

CLOCK_EVERY = 1024  # events
# A loop that has never drawn is setting up or planning. After so many events it is no longer noted.
QUIET_AFTER = 150_000
IDLE_TURNS = 50_000


class Stop(BaseException):
    """We have seen enough. It is not an Exception, so that the program's own handlers let it through."""


class Store(NamedTuple):
    """One store into a container. For `table[key].append(x)`, `value` is the list and `before` its length."""

    root: Any
    keys: tuple[Any, ...]
    before: Any
    value: Any
    holder: Any  # the innermost container, which `keys[-1]` indexes


class Return(NamedTuple):
    """What a function gave back after it had trained, as that then stood."""

    time: int
    site: Site
    items: list[Contents]


@dataclass(frozen=True)
class Budget:
    """How long a loop may run. Seconds are of processor time."""

    draws: int = 10_000  # for a loop that trains; a step is one to three draws
    seconds: float = 0.3
    fewest_turns: int = 12  # that it is left, unless it runs out of patience
    patience: float = 1.0  # any loop is ended at three times this
    total: float = 3.0  # after which all loops get a tenth of the above


@dataclass(eq=False, slots=True)
class Loop:
    """One run of a loop, from its first turn to its last. Times are places in the trace."""

    site: int
    parent: "Loop | None"
    frame: FrameType | None
    start: int
    clock: float
    draws: int  # before it started; once it has ended, within it
    stores: int
    ordinal: int  # how many runs of the same loop came before it
    end: int = sys.maxsize
    turns: int = 0
    context: Context = ()
    plays: bool = False  # a loop inside it has drawn: it is over episodes, or over runs
    ran_out: bool = False  # it was left neither by `break`, nor by `return`, nor by an exception
    was_cut: bool = False
    holds_cut: bool = False

    def is_run_of(self, site: int, context: Context) -> bool:
        """Whether it is this loop, called in this way."""
        return self.site == site and (_context(_frames(self.frame)) if self.frame else self.context) == context

    @property
    def depth(self) -> int:
        return len(list(self.ancestors()))

    def ancestors(self) -> Iterator["Loop"]:
        """The loops that it ran within, the innermost first."""
        loop = self
        while loop.parent:
            yield (loop := loop.parent)


class Trace:
    """The hooks of one run, and the events that they noted: `sites[t]` gave `values[t]`."""

    def __init__(self, program_sites: list[Site], budget: Budget = Budget(), live: set[int] | None = None) -> None:
        self.program_sites = program_sites
        self.sites: list[int] = []
        self.values: list[Any] = []
        self.loops: list[Loop] = []
        self.returns: list[Return] = []
        self.crashes: list[int] = []  # the times at which an exception ended a statement
        # For each site that gave a container, and each stretch between trainings: the last one, and when.
        self.containers: dict[tuple[int, int], tuple[int, Any]] = {}
        # Functions that change the value at a site. That is how a probe passes another ε or pays another reward.
        self.changes: dict[int, Callable[[Any], Any]] = {}
        self.should_end: Callable[[Loop], bool] = self.is_over_budget
        self.ended: set[int] = set()  # loops for which that is asked at every turn
        self.prolonged: int | None = None  # a loop over a range that goes on past its end
        self.on_leaving: Callable[[Loop], None] = lambda loop: None
        self.draws = self.stores = self.trainings = 0
        self.lacks_a_container = False  # it stored into something that a missing module should have given
        self.is_done = False  # the next draw stops the program
        self._budget, self._live = budget, live
        self.running: list[Loop] = []
        self._runs: Counter[int] = Counter()
        self._trainers: set[FrameType] = set()
        self._quiet: Loop | None = None
        self._began = self._clock = process_time()
        self._next_look = CLOCK_EVERY
        self._last_tuple: object = None
        self._last_time = 0

    def hooks(self) -> dict[str, Any]:
        """The names that instrumented code calls."""
        hooks = {NOTE: self._note, CHANCE: self._chance, RETURN: self._return, STORE: self._store, LOOP: self._loop}
        return hooks | {ABSENT: Absent}

    def _note(self, site: int, value: Any) -> Any:
        if self._live is not None and site not in self._live or self._quiet:
            return value
        if site in self.changes:
            value = self.changes[site](value)
        self.sites.append(site)
        if type(value) in PLAIN:
            self.values.append(value)
        elif type(value) in NUMPY:
            self.values.append(value.item())
        elif type(value) is tuple:
            # A call's result is noted again as it is assigned.
            is_repeated = value is self._last_tuple and self._last_time == len(self.values) - 1
            self.values.append(self.values[-1] if is_repeated else frozen(value))
            self._last_tuple, self._last_time = value, len(self.values) - 1
        else:
            self.values.append(frozen(value))
            self.containers[site, self.trainings] = len(self.sites) - 1, value
        return value

    def _chance(self, site: int, value: Any) -> Any:
        if self.is_done:
            raise Stop
        self.draws += 1
        self._quiet = None
        return self._note(site, value)

    def _return(self, site: int, value: Any) -> Any:
        if self._trainers and sys._getframe(1) in self._trainers:
            items = value if isinstance(value, tuple) else [value]
            self.returns.append(Return(len(self.sites), self.program_sites[site], list(map(Contents, items))))
        return value

    def _store(self, site: int, container: Any) -> Any:
        self.stores += 1
        self.lacks_a_container |= type(container) is Stub and container.is_absent and bool(self.running)
        if self._live is not None and site not in self._live or self._quiet:
            return container
        return _Storing(self, site, container, self.program_sites[site].depth)

    def _loop(self, site: int, items: Iterable[Any] = repeat(None)) -> Iterator[Any]:
        running = self.running
        parent = running[-1] if running else None
        so_far = len(self.sites), self._clock, self.draws, self.stores, self._runs[site]
        loop = Loop(site, parent, sys._getframe(1), *so_far)
        self._runs[site] += 1
        running.append(loop)
        if site == self.prolonged and type(items) is range:
            items = count(items.start, items.step)
        try:
            for item in items:
                if loop.turns and (loop.plays or site in self.ended or not loop.turns % 16) and self.should_end(loop):
                    loop.was_cut = True
                    break
                loop.turns += 1
                yield self._note(site, item)
            loop.ran_out = True
        finally:
            self._leave(loop)

    def _leave(self, loop: Loop) -> None:
        self.running.remove(loop)
        frame, loop.frame = loop.frame, None
        loop.end, loop.draws = len(self.sites), self.draws - loop.draws
        self._quiet = None if self._quiet is loop else self._quiet
        self.trainings += loop.plays
        if loop.parent:
            loop.parent.plays |= loop.draws > 0
            loop.parent.holds_cut |= (loop.was_cut or loop.holds_cut) and not self._only_tests(loop)
        if loop.draws or loop.was_cut or (not self._quiet if self._live is None else loop.site in self._live):
            frames = _frames(frame)
            loop.context = _context(frames)
            if loop.plays or loop.was_cut or loop.draws and not loop.parent:
                self._trainers.update(frames)
            self.loops.append(loop)
            self.on_leaving(loop)

    def is_over_budget(self, loop: Loop) -> bool:
        if len(self.sites) > self._next_look or self._quiet or self._live is not None:
            self._clock, self._next_look = process_time(), len(self.sites) + CLOCK_EVERY
        budget, draws, seconds = self._budget, self.draws - loop.draws, self._clock - loop.clock
        if self._clock - self._began > budget.total:
            draws, seconds = 10 * draws, 10 * seconds
        if another_algorithm(self.program_sites[loop.site].scope):
            draws, seconds = 10 * draws, 10 * seconds
        if loop.plays and self._only_tests(loop):
            return True
        if loop.holds_cut:
            return loop.turns >= 2  # a second run shows what survives from the first
        if loop.plays:
            if self.stores == loop.stores:
                draws, seconds = 10 * draws, 10 * seconds  # it only tests, or gathers episodes to learn from later
            is_spent = draws > budget.draws or seconds > budget.seconds
            return is_spent and (loop.turns >= budget.fewest_turns or seconds > budget.patience)
        if not draws and len(self.sites) - loop.start > QUIET_AFTER and not (loop.parent and loop.parent.plays):
            self._quiet = self._quiet or loop
        is_flat = loop.parent is None and draws > 8 * budget.draws  # one loop over all the steps of all episodes
        return self._clock - loop.clock > 3 * budget.patience or is_flat or self.is_idle(loop)

    def _only_tests(self, loop: Loop) -> bool:
        return loop.parent is not None and self.stores == loop.stores and is_test(self.program_sites[loop.site].scope)

    def is_idle(self, loop: Loop) -> bool:
        """Whether it is a `while` that has long neither drawn nor stored: it is waiting for a click."""
        is_still = self.draws == loop.draws and self.stores == loop.stores
        return is_still and loop.turns > IDLE_TURNS and isinstance(self.program_sites[loop.site].node, ast.While)


def _context(frames: list[FrameType]) -> Context:
    """A function that calls itself to try again is still called in the same way."""
    return tuple([(f.f_code.co_filename, f.f_lineno) for f in frames if f.f_code is not frames[0].f_code])


def _frames(frame: FrameType | None) -> list[FrameType]:
    """The program's own, from this one outwards."""
    frames = []
    while frame:
        if NOTE in frame.f_builtins:
            frames.append(frame)
        frame = frame.f_back
    return frames


class _Storing:
    """Stands in for a container while the subscripts of one store are applied, and notes the store."""

    __slots__ = ("_depth", "_holder", "_keys", "_root", "_site", "_trace")

    def __init__(self, trace: Trace, site: int, root: Any, depth: int) -> None:
        self._trace, self._site, self._root, self._holder, self._depth = trace, site, root, root, depth
        self._keys: tuple[Any, ...] = ()

    def __getitem__(self, key: Any) -> Any:
        return self._reached(key, self._holder[key])

    def setdefault(self, key: Any, *default: Any) -> Any:
        return self._reached(key, self._holder.setdefault(key, *default))

    def get(self, key: Any, *default: Any) -> Any:
        return self._reached(key, self._holder.get(key, *default))

    def _reached(self, key: Any, found: Any) -> Any:
        if len(self._keys) + 1 < self._depth:
            self._keys, self._holder = (*self._keys, key), found
            return self
        if type(found) is list:
            self._log(key, len(found), found)
        return found

    def __setitem__(self, key: Any, value: Any) -> None:
        holder = self._holder
        try:
            before = holder.get(key) if isinstance(holder, dict) else holder[key]
        except (LookupError, TypeError):  # a new cell; or a bad key, on which the store itself will raise
            before = None
        holder[key] = value
        if type(holder) is np.ndarray and (type(value) in PLAIN or type(value) in NUMPY):
            value = holder[key]  # as its type has rounded it
        before = before.item() if isinstance(before, np.generic) else before
        self._log(key, before, value if type(value) is list else frozen(value))

    def _log(self, key: Any, before: Any, value: Any) -> None:
        self._trace.sites.append(self._site)
        self._trace.values.append(Store(self._root, (*self._keys, key), before, value, self._holder))
