"""A reading says what is what in a program: where it plays, and which values are its states, rewards and table."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from mcspec_check.record.watch.episodes import Play
from mcspec_check.record.watch.keys import Layout
from mcspec_check.record.watch.observations import Observation
from mcspec_check.record.watch.rewards import Reward
from mcspec_check.record.watch.settings import Settings


class Kept(Enum):
    """Where the final table is found."""

    STORED = auto()  # in the last store into each cell
    LEFT = auto()  # in the container that was stored into, as the program left it
    RETURNED = auto()  # in what the learner gave back
    ASSIGNED = auto()  # in a variable that is computed whole, as in `Q = sums / counts`
    SUMS = auto()  # nowhere: it keeps each cell's sum and count, and divides them when it needs to
    LISTS = auto()  # nowhere: it keeps each cell's returns, and averages them when it needs to


@dataclass(frozen=True)
class TableSource:
    kept: Kept
    name: str
    site: int = 0  # of the return, the assignment, or the store of the counts
    item: int = 0  # of the tuple returned
    is_stored: bool = True  # the reading's stores are into this very table


@dataclass(frozen=True)
class Reading:
    """Sites are numbered alike in every run of a program, so one reading serves its own run and its probes."""

    play: Play
    stores: tuple[int, ...]  # the sites that write the table or, if none does, a container with the same keys
    layout: Layout
    reward: Reward
    table: TableSource
    settings: Settings
    coin: tuple[int, ...]  # the sites that show the chance with which it explores
    observation: Observation | None

    @cached_property
    def sites(self) -> set[int]:
        """All that have to be noted."""
        parts = (*self.layout.state, *self.layout.action)
        streams = [self.reward.column.stream, self.reward.origin, *(part.column.stream for part in parts)]
        streams += [part.variable for part in parts if part.variable]
        streams += [stream for setting in self.settings for stream in (setting.held, setting.source) if stream]
        streams += [self.observation.column.stream] if self.observation else []
        own = (self.play.loop, *self.play.marks, *self.play.results, *self.stores, *self.coin, self.table.site)
        return {*own, *(site for stream in streams for site in stream.sites)}
