"""The flow of values in a learner's run, and the parts of its program that go with each stage of training."""

import numpy as np

from mcspec_check.diagnose.lines.flow import Flow
from mcspec_check.diagnose.lines.places import Place, walk
from mcspec_check.load.program import Program
from mcspec_check.record.watch.transcript import Transcript


class Training(Flow):
    """`stores` are the places that write the table, and `playing` those that run while an episode goes on."""

    def __init__(self, program: Program, transcript: Transcript) -> None:
        super().__init__(program, transcript.events, transcript.session.loop.start, transcript.reading.play.results)
        self.transcript, self.recording, timeline = transcript, transcript.recording(), transcript.timeline
        (self.steps,) = self.recording.blocks()
        stores = self.at(transcript.reading.stores)
        self.stores = [p for p in stores if np.isin(self.values(p)[0], transcript.stores.times).any()] or stores
        self.playing: set[Place] = set()
        for place in set(self.places) - set(self.stores):
            sites = [place.site] if place.site else self.sites.get(place.statement, [])
            times = self.events.times((site.number for site in sites), int(timeline.starts[0]))
            if len(times) and np.mean(times <= timeline.ends[timeline.episode_at(times)]) > 0.5:
                self.playing.add(place)

    def is_record(self, place: Place) -> bool:
        """Whether it keeps something of each step for later."""
        return place in self.playing and place.container is not None and place in place.container.changes

    def guards(self, place: Place) -> list[Place]:
        """The tests and loops that a place runs under, within one episode. The innermost comes first."""
        outer = {x for loop in self.at([self.transcript.session.loop.site]) for x in (loop, *loop.guards)}
        return [guard for guard in place.guards if guard.statement not in {each.statement for each in outer}]

    def of_count(self) -> list[Place]:
        """The places that decide how many episodes are played."""
        own = self.transcript.session.loop
        return self.at([each.site for each in own.ancestors() if each.turns > 1][:1]) + self._of_loop(own.site)

    def of_ending(self) -> list[Place]:
        """The places that decide when an episode ends."""
        return self._of_loop(self.transcript.reading.play.loop)

    def _of_loop(self, site: int) -> list[Place]:
        tests = [test for loop in self.at([site])[:1] for test in (*self.exits(loop), loop)]
        inputs = [each for test in tests for each in test.operands if each.statement.guards]
        is_counted = bool(self.events.program_sites[site].names)
        return sorted(tests + inputs if is_counted else inputs + tests, key=lambda place: not place.computes)

    def of_keys(self) -> list[Place]:
        """The places that compute the table's keys from what the world shows."""
        sites = {site for part in self.transcript.reading.layout.state for site in part.column.stream.sites}
        states = [place for place in self.places if place.site and place.site.number in sites]
        found = walk([*states, *(key for store in self.stores for key in store.keys)], lambda place: place.operands)
        found = [place for place in found if place.computes and not place.is_relay and not place.draws]
        return sorted(found, key=lambda place: (place not in self.playing, not place.operands)) + self.stores

    def of_returned_policy(self) -> list[Place]:
        """The places that compute what the learner returns from its table."""
        returned = self.transcript.session.returned
        found = walk(
            [self.read(returned.site)] if returned else [],
            lambda p: [] if p in self.stores else [*p.inputs, *self.guards(p)],
        )
        return sorted(found, key=lambda place: (not place.chooses, place in self.stores, not place.computes))
