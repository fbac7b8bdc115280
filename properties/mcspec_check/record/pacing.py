"""Keeping a probe short: the learner's training gets as many episodes as the probe has, and any other gets one."""

from collections.abc import Callable
from time import process_time

from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.trace import Loop, Stop, Trace

LONGEST_PROBE = 4.0  # seconds, after which the program is stopped


class Pacer:
    """Tells a new run's loops apart by where they stood in the run in which the learner was seen."""

    def __init__(self, sighting: Sighting, trace: Trace, has_enough: Callable[[], bool], is_told: bool) -> None:
        """A learner that `is_told` how many episodes to play is left to stop by itself."""
        self._session, self._play = sighting.session, sighting.reading.play
        self._trace, self._has_enough, self._is_told = trace, has_enough, is_told
        self._setting_up = sighting.setting_up
        self._deadline = process_time() + LONGEST_PROBE
        self.loops: list[Loop] = []  # the runs of its loop over episodes
        self.has_ended = self.is_late = False
        trace.ended = {loop.site for loop in (self._session.loop, *self._session.loop.ancestors())}
        trace.should_end, trace.on_leaving = self._should_end, self._on_leaving

    def _is_the_learners(self, loop: Loop) -> bool:
        own = self._session.loop
        return loop.site == own.site and loop.ordinal >= own.ordinal and not self.has_ended

    def is_training(self) -> bool:
        """Whether the step that is being taken is in an episode that it learns from."""
        running, play = self._trace.running, self._play
        if not any(map(self._is_the_learners, running)):
            return False
        return self._is_the_learners(running[-1]) or any(loop.is_run_of(play.loop, play.context) for loop in running)

    def _should_end(self, loop: Loop) -> bool:
        if loop.site not in self._trace.ended:
            if process_time() > self._deadline:
                self.is_late = True
                raise Stop
            is_other = loop.plays and loop.site not in self._setting_up
            return is_other and not any(map(self._is_the_learners, loop.ancestors())) or self._trace.is_idle(loop)
        if loop.site == self._session.loop.site and not self._is_the_learners(loop):
            return True
        return self.has_ended or not self._is_told and self._has_enough()

    def _on_leaving(self, loop: Loop) -> None:
        self.has_ended |= bool(self.loops) and loop is self.loops[-1].parent
        if not self._is_the_learners(loop):
            return
        self.loops.append(loop)
        sites, session = self._trace.program_sites, self._session
        if self._is_told:
            goes_on = loop.parent and sites[loop.parent.site].function is sites[loop.site].function
        else:
            goes_on = loop.parent and session.end != session.loop.end and not loop.was_cut
        self.has_ended = not goes_on
        self._trace.is_done = self.has_ended and not session.returned
