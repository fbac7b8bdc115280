"""Playing a probe on a Python learner. Only what its author could change is changed.

A Gymnasium world is replaced by the probe's script. Any other world goes on as it is, and pays the script's rewards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import process_time
from typing import Any

from mcspec_check.load.names import SETTINGS
from mcspec_check.load.role import BEST_LACKS_ITS_SHARE, MISFIT, REFUSED_SETTING, Raised
from mcspec_check.load.sites import Noted
from mcspec_check.record.changes import change, pay, repeat_observations
from mcspec_check.record.launch import Outcome, Start, launch
from mcspec_check.record.pacing import LONGEST_PROBE, Pacer
from mcspec_check.record.probe_env import Flavour, ProbeEnv
from mcspec_check.record.recording import Recording
from mcspec_check.record.results import TablePlace
from mcspec_check.record.transport import to_json
from mcspec_check.record.watch.episodes import timeline
from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.reading import Kept
from mcspec_check.record.watch.sessions import session
from mcspec_check.record.watch.streams import Events, Stream
from mcspec_check.record.watch.trace import Loop, Stop, Trace
from mcspec_check.record.watch.transcript import Transcript

ALL_PROBES = 6.0  # seconds, for a learner that its own run has already shown
LONG_PROBE = 1000  # episodes; for such a probe, a training that its author keeps short is made longer
MANY_EPISODES = 10_000  # asked of a learner that we stop ourselves
# On a world of its own, a probe ends with the episode in which its time runs out, or else so many steps later.
SECONDS_A_STEP, LEAST_SECONDS, MOST_SECONDS, STEPS_PAST_THE_SCRIPT = 2e-4, 0.15, 1.5, 25_000


@dataclass(frozen=True)
class Prober:
    """The role `train` of one learner."""

    start: Start
    sighting: Sighting | None  # None where it could not be watched
    flavour: Flavour | None  # None where it keeps its own world
    has_own_world: bool = False
    place: TablePlace | None = None  # where its table is, if it could not be watched
    sources: Mapping[str, Stream] = field(default_factory=dict)  # of the settings that we change where they are given
    counts_episodes: bool = False  # it is told how many episodes to play
    first_epsilon: bool = False  # ε goes to the parameter that starts its schedule
    spare_steps: int = 0  # its cap is exclusive
    resizes: bool = False  # the number of states may follow the probe
    pays: bool = True  # or else its own world's rewards stay, since it steers by them
    whole_rewards: bool = False  # its own world pays whole numbers, which it may keep in an array of them
    repeatable: Sequence[Any] = ()  # observations that we may repeat, where its own world repeats no pair
    seconds: list[float] = field(default_factory=list)  # that each probe took

    def __call__(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The protocol's reply to `train`, with the recording where it was watched."""
        if self.has_own_world and sum(self.seconds) > ALL_PROBES:
            raise Raised(f"its probes have used up their {ALL_PROBES:g} s", MISFIT)
        began, run = process_time(), self.play(arguments)
        self.seconds.append(process_time() - began)
        if run.error:
            raise Raised(self.start.program.describe(run.error), self._kind_of(run.error, arguments))
        recording = run.recording()
        if not (run.env or recording) or run.env and run.pacer and run.pacer.is_late:
            raise Raised(f"it did not get through a probe in {LONGEST_PROBE:g} s", MISFIT)
        reply = {"recording": to_json(recording)} if recording else {}
        if not run.env:
            return reply
        has_ended = not run.outcome.stopped or run.pacer and run.pacer.has_ended
        rows = [] if recording else self.place and self.place.rows(run.outcome, run.env.flavour)
        rows = rows if has_ended else None
        reseeds = len(run.env.seeds) > 1 and len(set(run.env.seeds)) == 1 and None not in run.env.seeds
        return reply | {"actions": run.env.played, "q": rows, "reseeds": reseeds}

    def play(self, arguments: Mapping[str, Any], in_full: bool = False) -> "ProbeRun":
        """Run it on a probe. `in_full` notes all that it does, and not only what its reading needs."""
        return ProbeRun(self, arguments, in_full)

    def _kind_of(self, error: BaseException, arguments: dict[str, Any]) -> str:
        """What an exception shows. Code that runs on its own world is never blamed for one on a probe."""
        if self.has_own_world:
            return MISFIT
        if _best_lacks_its_share(self.play(arguments, in_full=True).outcome.trace):
            return BEST_LACKS_ITS_SHARE
        usual = {name: value for name, value in arguments.items() if name not in SETTINGS}
        may_refuse = usual != arguments and isinstance(error, ValueError | AssertionError | ZeroDivisionError)
        return REFUSED_SETTING if may_refuse and not self.play(usual).error else ""


class ProbeRun:
    """One run on one probe."""

    def __init__(self, prober: Prober, arguments: Mapping[str, Any], in_full: bool) -> None:
        self._prober, self._arguments = prober, arguments
        self._script: list[dict[str, Any]] = arguments["script"]
        if prober.whole_rewards:
            self._script = [e | {"rewards": [list(map(round, row)) for row in e["rewards"]]} for e in self._script]
        self._steps_left, self._began = sum(len(episode["rewards"]) for episode in self._script), 0.0
        self._seconds = min(max(SECONDS_A_STEP * self._steps_left, LEAST_SECONDS), MOST_SECONDS)
        self._repeats = bool(prober.repeatable and arguments.get("revisits"))
        self.env, self.pacer = self._environment(), None
        trace = Trace(prober.start.program.sites, live=None if in_full else self._live_sites())
        if prober.sighting:
            self.pacer = self._watched(trace, prober.sighting)
        else:
            trace.should_end = lambda loop: self._ends_unwatched(trace, loop)
        self.outcome: Outcome = launch(prober.start, trace, arguments["seed"], self.env, self._values())

    @property
    def error(self) -> BaseException | None:
        """What it raised. Whatever the file does after its training is not the learner."""
        is_over = self.pacer and self.pacer.loops and self.pacer.loops[-1].ran_out and not self._prober.start.callee
        return None if is_over and self.pacer and self.pacer.has_ended else self.outcome.error

    def _environment(self) -> ProbeEnv | None:
        prober, flavour, episodes = self._prober, self._prober.flavour, len(self._script)
        if flavour and not prober.has_own_world:
            states = self._arguments["n_states"] if prober.resizes else flavour.states
            flavour = replace(flavour, states=states, actions=self._arguments["n_actions"])
        is_flat = prober.sighting and prober.sighting.reading.play.is_flat
        limit = 2 * episodes + 2 if prober.counts_episodes or prober.sighting and not is_flat else episodes
        return ProbeEnv(flavour, self._script, self._arguments["seed"], limit) if flavour else None

    def _values(self) -> dict[str, Any]:
        """The settings that it is given."""
        prober = self._prober
        values = {kind: value for kind, value in self._arguments.items() if kind in (*SETTINGS, "horizon")}
        values["episodes"] = len(self._script) if prober.counts_episodes else max(MANY_EPISODES, len(self._script))
        if "horizon" in values:
            values["cap"] = values["horizon"] + prober.spare_steps
        if "epsilon" in values:
            values["least epsilon"] = 0.0
            values |= {"first epsilon": values["epsilon"]} if prober.first_epsilon else {}
        return values

    def _live_sites(self) -> set[int]:
        sighting = self._prober.sighting
        if not sighting:
            return set()
        changed = {site for stream in self._prober.sources.values() for site in stream.sites}
        return sighting.reading.sites | changed | {loop.site for loop in sighting.session.timeline.loops[0].ancestors()}

    def _watched(self, trace: Trace, sighting: Sighting) -> Pacer:
        prober, reading, values = self._prober, sighting.reading, self._values()
        is_told = prober.counts_episodes or bool(self.env and reading.play.is_flat)
        pacer = Pacer(sighting, trace, self._has_enough, is_told)
        for kind in prober.sources.keys() & values.keys():
            change(trace, prober.sources[kind], lambda own, value=values[kind]: value)  # type: ignore[misc]
        if self.env:
            self.env.is_training = pacer.is_training
            return pacer
        marks = Stream(Noted.ARGUMENT, "", tuple((mark, ()) for mark in reading.play.marks))
        change(trace, marks, self._count_step)
        if len(self._script) >= LONG_PROBE and sighting.session.loop.ran_out and not sighting.session.loop.was_cut:
            trace.prolonged = sighting.session.loop.site
        if prober.pays:
            pay(trace, reading, [row for episode in self._script for row in episode["rewards"]])
        if self._repeats and reading.observation:
            repeat_observations(trace, reading.observation.column.stream, prober.repeatable, self._arguments["seed"])
        return pacer

    def _count_step(self, value: Any) -> Any:
        if self.pacer and self.pacer.is_training():
            self._steps_left, self._began = self._steps_left - 1, self._began or process_time()
        if self._steps_left < -STEPS_PAST_THE_SCRIPT:
            raise Stop
        return value

    def _has_enough(self) -> bool:
        if self.env:
            return len(self.env.played) >= len(self._script)
        return self._steps_left <= 0 or 0 < self._began < process_time() - self._seconds

    def _ends_unwatched(self, trace: Trace, loop: Loop) -> bool:
        if self.env and self.env.played and loop.plays:
            return not self._prober.counts_episodes and self._has_enough()
        return trace.is_over_budget(loop)

    def transcript(self) -> Transcript | None:
        """Its steps under the learner's reading. None if no episode was played to its end."""
        sighting, trace, runs = self._prober.sighting, self.outcome.trace, self.pacer.loops if self.pacer else []
        if not (sighting and runs):
            return None
        reading, events = sighting.reading, Events(trace)
        loops = [loop for loop in trace.loops if loop.is_run_of(reading.play.loop, reading.play.context)]
        loops = [loop for loop in loops if runs[0].start <= loop.start and loop.end <= runs[-1].end]
        steps = timeline(events, reading.play, loops) if loops else None
        steps = steps.split_at(events.times(reading.stores)) if steps and reading.play.is_flat else steps
        if not (found := steps and session(steps, runs)):
            return None
        if reading.table.kept is Kept.RETURNED and not found.contents(reading.table.site, reading.table.item):
            if not reading.table.is_stored:
                return None
            reading = replace(reading, table=replace(reading.table, kept=Kept.STORED))
        return Transcript(reading, found, self.env.flavour.actions if self.env else 0)

    def recording(self) -> Recording | None:
        """The same, as the judge takes it."""
        if not (transcript := self.transcript()):
            return None
        given = {kind: self._arguments[kind] for kind in SETTINGS if kind in self._arguments}
        return replace(transcript.recording(), states_replaced=self._repeats, **given)


def _best_lacks_its_share(trace: Trace) -> bool:
    """Whether it last drew with ε/n for all but one action, and ε/n is also what the sum lacks."""
    if not trace.sites or trace.program_sites[trace.sites[-1]].kind is not Noted.CHANCES:
        return False
    chances = trace.values[-1] or ()
    return sum(chances) < 1 and sum(abs(sum(chances) + p - 1) < 1e-6 for p in chances) >= len(chances) - 1
