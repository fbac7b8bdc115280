"""Playing a probe on a Python learner. Only what its author could change is changed.

A Gymnasium world is replaced by the probe's script. Any other world goes on as it is, and pays the script's rewards.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from time import process_time
from typing import Any

from mcspec_check.load.names import SETTINGS
from mcspec_check.load.role import BEST_LACKS_ITS_SHARE, MISFIT, REFUSED_SETTING, Raised
from mcspec_check.load.sites import Noted, Part
from mcspec_check.record.launch import Outcome, Start, launch
from mcspec_check.record.probe_env import Flavour, ProbeEnv
from mcspec_check.record.recording import Recording
from mcspec_check.record.results import TablePlace
from mcspec_check.record.transport import to_json
from mcspec_check.record.watch.identify import Sighting, episodes_of
from mcspec_check.record.watch.reading import Kept, Transcript
from mcspec_check.record.watch.sessions import session
from mcspec_check.record.watch.streams import Events, Stream
from mcspec_check.record.watch.trace import Loop, Stop, Trace
from mcspec_check.record.watch.values import frozen

MANY_EPISODES = 10_000  # asked of a learner that we stop ourselves
LONGEST_PROBE = 4.0  # seconds; a world of its own may be slow
STEPS_PAST_THE_SCRIPT = 5000  # in which an episode on its own world has to end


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
    whole_rewards: bool = False  # its own world pays whole numbers, which it may keep in an array of them
    repeatable: Sequence[Any] = ()  # observations to show again and again, where its own world repeats no pair

    def __call__(self, arguments: dict[str, Any]) -> dict[str, Any]:
        run = self.play(arguments)
        if run.error:
            raise Raised(self.start.program.describe(run.error), self._kind_of(run, arguments))
        recording = run.recording()
        reply = {"recording": to_json(recording)} if recording else {}
        if not run.env:
            if not recording:
                raise Raised("no episode ended on its own world", MISFIT)
            return reply
        rows = self.place.rows(run.outcome, run.env.flavour) if self.place and not run.outcome.stopped else None
        rows = [] if not run.outcome.stopped and self.sighting else rows
        reseeds = len(run.env.seeds) > 1 and len(set(run.env.seeds)) == 1 and None not in run.env.seeds
        return reply | {"actions": run.env.played, "q": rows, "reseeds": reseeds}

    def play(self, arguments: Mapping[str, Any], in_full: bool = False) -> "ProbeRun":
        """Run it on a probe. `in_full` notes all that it does, and not only what its reading needs."""
        return ProbeRun(self, arguments, in_full)

    def _kind_of(self, run: "ProbeRun", arguments: dict[str, Any]) -> str:
        if _best_lacks_its_share(self.play(arguments, in_full=True).outcome.trace):
            return BEST_LACKS_ITS_SHARE
        usual = {name: value for name, value in arguments.items() if name not in SETTINGS}
        if (
            usual != arguments
            and isinstance(run.error, ValueError | AssertionError | ZeroDivisionError)
            and not self.play(usual).error
        ):
            return MISFIT if self.has_own_world else REFUSED_SETTING
        return MISFIT if self.has_own_world else ""


class ProbeRun:
    """One run on one probe."""

    def __init__(self, prober: Prober, arguments: Mapping[str, Any], in_full: bool) -> None:
        self._prober, self._arguments = prober, arguments
        self._script: list[dict[str, Any]] = arguments["script"]
        if prober.whole_rewards:
            self._script = [e | {"rewards": [list(map(round, row)) for row in e["rewards"]]} for e in self._script]
        self._steps, self._steps_due = 0, sum(len(episode["rewards"]) for episode in self._script)
        self._has_ended, self._deadline = False, process_time() + LONGEST_PROBE
        self._replaces_states = bool(prober.repeatable and arguments.get("revisits"))
        self.env = self._environment()
        self._trace = self._prepared_trace(in_full)
        self.outcome: Outcome = launch(prober.start, self._trace, arguments["seed"], self.env, self._values())

    @property
    def error(self) -> BaseException | None:
        """What it raised before its training was over."""
        return None if self._has_ended and not self._prober.start.callee else self.outcome.error

    def _environment(self) -> ProbeEnv | None:
        prober, flavour, episodes = self._prober, self._prober.flavour, len(self._script)
        if flavour and not prober.has_own_world:
            states = self._arguments["n_states"] if prober.resizes else flavour.states
            flavour = replace(flavour, states=states, actions=self._arguments["n_actions"])
        limit = 2 * episodes + 2 if prober.counts_episodes or prober.sighting else episodes
        env = flavour and ProbeEnv(flavour, self._script, self._arguments["seed"], limit)
        if env and prober.sighting:
            env.is_training = self._is_training
        return env

    def _values(self) -> dict[str, Any]:
        """What our call passes."""
        prober = self._prober
        values = {kind: value for kind, value in self._arguments.items() if kind in (*SETTINGS, "horizon")}
        values["episodes"] = len(self._script) if prober.counts_episodes else max(MANY_EPISODES, len(self._script))
        if "horizon" in values:
            values["cap"] = values["horizon"] + prober.spare_steps
        if "epsilon" in values:
            values["least epsilon"] = 0.0
            values |= {"first epsilon": values["epsilon"]} if prober.first_epsilon else {}
        return values

    def _prepared_trace(self, in_full: bool) -> Trace:
        prober, sighting = self._prober, self._prober.sighting
        if not sighting:
            trace = Trace(prober.start.program.sites, live=None if in_full else set())
            trace.should_end = lambda loop: bool(
                loop.plays and self.env and not prober.counts_episodes and self._has_enough()
            )
            return trace
        loops = {sighting.session.timeline.loops[0], *sighting.session.timeline.loops[0].ancestors()}
        changed = {site for stream in prober.sources.values() for site in stream.sites}
        live = sighting.reading.sites | changed | {loop.site for loop in loops}
        trace = Trace(prober.start.program.sites, live=None if in_full else live)
        trace.ended = {loop.site for loop in (sighting.session.loop, *sighting.session.loop.ancestors())}
        trace.should_end, trace.on_leaving = self._should_end, self._on_leaving
        values = self._values()
        for kind, stream in prober.sources.items():
            if kind in values:
                _change(trace, stream, lambda own, value=values[kind]: value)
        if not self.env:
            self._pay(trace, sighting)
        return trace

    def _is_target(self, loop: Loop) -> bool:
        assert self._prober.sighting
        own = self._prober.sighting.session.loop
        return loop.site == own.site and loop.ordinal >= own.ordinal and not self._has_ended

    def _is_training(self) -> bool:
        """Whether the step that is being taken is one of the episodes that it learns from."""
        assert self._prober.sighting
        running, play = self._trace.running, self._prober.sighting.reading.play
        if not any(map(self._is_target, running)):
            return False
        return self._is_target(running[-1]) or any(loop.is_run_of(play.loop, play.context) for loop in running)

    def _has_enough(self) -> bool:
        return len(self.env.played) >= len(self._script) if self.env else self._steps >= self._steps_due

    def _should_end(self, loop: Loop) -> bool:
        if loop.site not in self._trace.ended:
            if self._steps > self._steps_due + STEPS_PAST_THE_SCRIPT or process_time() > self._deadline:
                raise Stop
            return (
                loop.plays
                and not any(map(self._is_target, loop.ancestors()))
                or self._trace.is_over_budget(loop)
                and not loop.draws < self._trace.draws
            )
        assert self._prober.sighting
        if loop.site == self._prober.sighting.session.loop.site and not self._is_target(loop):
            return True
        is_flat = loop.site == self._prober.sighting.reading.play.loop
        is_due = self._has_enough() and not self._prober.counts_episodes and not (is_flat and self.env)
        return is_due or self._has_ended or process_time() > self._deadline

    def _on_leaving(self, loop: Loop) -> None:
        assert self._prober.sighting
        own = self._prober.sighting.session
        if self._is_target(loop) and (loop.was_cut or loop.ran_out or self._has_enough()):
            goes_on = own.end != own.loop.end and not loop.was_cut and loop.parent
            self._has_ended = not goes_on
            self._trace.is_done = self._has_ended and not own.returned

    def _pay(self, trace: Trace, sighting: Sighting) -> None:
        """Have its own world pay the script's rewards, step after step."""
        reading, taken = sighting.reading, [0]
        rows: Iterator[list[float]] = cycle([row for episode in self._script for row in episode["rewards"]])
        numbers: dict[Any, int] = {}

        def note_action(action: Any) -> Any:
            taken[0] = numbers.setdefault(frozen(action), len(numbers))
            return action

        def count_step(value: Any) -> Any:
            self._steps += self._is_training()
            return value

        def paid(own: Any) -> Any:
            row = next(rows)
            return None if own is None else row[taken[0] % len(row)]

        for part in reading.layout.action[-1:]:
            _change(trace, part.column.stream, note_action)
        _change(trace, Stream(Noted.ARGUMENT, "", tuple((mark, ()) for mark in reading.play.marks)), count_step)
        _change(trace, reading.reward.origin, paid)
        if self._replaces_states and reading.observation:
            shown, chance = self._prober.repeatable, random.Random(self._arguments["seed"])
            known = set(map(frozen, shown))
            _change(
                trace,
                reading.observation.stream,
                lambda own: (
                    shown[self._steps // 40 % len(shown)] if frozen(own) in known and chance.random() < 0.9 else own
                ),
            )

    def transcript(self) -> Transcript | None:
        """Its steps under the learner's reading. None if no episode was played to its end."""
        sighting = self._prober.sighting
        if not sighting:
            return None
        reading, own = sighting.reading, sighting.session.loop
        loops = [x for x in self._trace.loops if x.is_run_of(reading.play.loop, reading.play.context)]
        targets = [x for x in self._trace.loops if x.site == own.site and x.ordinal >= own.ordinal]
        targets = targets if own.end != sighting.session.end or self._prober.counts_episodes else targets[:1]
        loops = [x for x in loops if targets and targets[0].start <= x.start and x.end <= targets[-1].end]
        steps = episodes_of(Events(self._trace), reading, loops) if loops else None
        found = steps and session(steps, targets)
        if not found:
            return None
        if reading.table.kept is Kept.RETURNED and not found.contents(reading.table.site, reading.table.item):
            if not reading.table.is_stored:
                return None
            reading = replace(reading, table=replace(reading.table, kept=Kept.STORED))
        return Transcript(reading, found, self.env.flavour.actions if self.env else 0)

    def recording(self) -> Recording | None:
        transcript = self.transcript()
        if not transcript:
            return None
        given = {kind: self._arguments[kind] for kind in SETTINGS if kind in self._arguments}
        return replace(transcript.recording(), states_replaced=self._replaces_states, **given)


def _change(trace: Trace, stream: Stream, change: Any) -> None:
    """Have a stream's values pass through a function, after any that they already pass through."""
    for site, part in stream.sources:
        if trace.program_sites[site].kind is not Noted.STORE:
            earlier = trace.changes.get(site, lambda value: value)
            trace.changes[site] = lambda value, earlier=earlier, part=part: _changed(earlier(value), part, change)  # type: ignore[misc]


def _changed(value: Any, part: Part, change: Any) -> Any:
    if not part:
        return change(value)
    if not isinstance(value, tuple | list) or part[0] >= len(value):
        return value
    if (new := _changed(value[part[0]], part[1:], change)) is value[part[0]]:
        return value
    items = [*value[: part[0]], new, *value[part[0] + 1 :]]
    return value._make(items) if hasattr(value, "_make") else type(value)(items)


def _best_lacks_its_share(trace: Trace) -> bool:
    """Whether it last drew with ε/n for all but one action, and ε/n is also what the sum lacks."""
    if not trace.sites or trace.program_sites[trace.sites[-1]].kind is not Noted.CHANCES:
        return False
    chances = trace.values[-1] or ()
    return sum(chances) < 1 and sum(abs(sum(chances) + p - 1) < 1e-6 for p in chances) >= len(chances) - 1
