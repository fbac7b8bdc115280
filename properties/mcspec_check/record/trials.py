"""Trial runs, which settle how a learner can be probed: in what kind of world, and what it lets us choose."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mcspec_check.load.binding import GENERATORS, POLICY_ANSWERS, Manner, Unbound
from mcspec_check.load.gym_api import likeliest_apis
from mcspec_check.load.names import SETTINGS, meaning
from mcspec_check.load.role import Role
from mcspec_check.load.sites import Noted
from mcspec_check.record.launch import DEFINITIONS, Outcome, Start
from mcspec_check.record.probe_env import OBSERVATIONS, Flavour, NoSuchAction
from mcspec_check.record.prober import Prober, ProbeRun
from mcspec_check.record.results import PAY, find_table
from mcspec_check.record.watch.identify import Sighting, sightings
from mcspec_check.record.watch.reading import Transcript
from mcspec_check.record.watch.streams import Events, Stream

MANY_ACTIONS, MANY_STATES = 12, 601
EPISODES, LENGTH, LONG_EPISODE = 24, 8, 256
SLOW_STATEMENT = 0.01  # seconds
TRIAL_EPSILON = 0.6


class Undriven(Exception):
    """The learner ran in no kind of world that we have. `run` is the trial that got furthest."""

    def __init__(self, run: ProbeRun) -> None:
        self.run = run


def trial(flavour: Flavour, episodes: int = EPISODES, length: int = LENGTH, **settings: float) -> dict[str, Any]:
    """The arguments of a plain probe. Its states are spread over the whole range, and some recur."""
    rng, end, n = np.random.default_rng(0), flavour.states - 1, flavour.actions
    states = np.arange(end - 1, -1, -(end // 10 + 1))
    script = [
        {
            "states": [*rng.choice(states, length).tolist(), end],
            "rewards": (PAY * (1 + np.arange(n) % max(n - 1, 1) / 20) + rng.integers(9000, size=(length, n))).tolist(),
            "truncated": False,
        }
        for _ in range(episodes)
    ]
    return {"script": script, "n_states": flavour.states, "n_actions": n, "seed": 1, "horizon": length, **settings}


def needless(start: Start, outcome: Outcome, kept: int | None = None) -> frozenset[int]:
    """The top-level statements that played or took long, but for the one that a learner is in."""
    statements, loops = start.program.statements(start.file), outcome.trace.loops
    numbers = [at for at in outcome.statements if at >= 0]
    starts = [outcome.statements[at].start for at in numbers]
    playing = {
        numbers[i - 1] for loop in loops if loop.plays and (i := int(np.searchsorted(starts, loop.start, "right")))
    }
    slow = {
        at
        for at in numbers
        if outcome.statements[at].seconds > SLOW_STATEMENT and not isinstance(statements[at].node, DEFINITIONS)
    }
    is_called = -1 in outcome.statements
    return frozenset((playing if not is_called else set()) | slow | start.skipped) - {kept}


def in_our_world(start: Start, declared_actions: int | None) -> tuple[Prober, Role, ProbeRun]:
    """For a learner that has no world. Raises Unbound or Undriven."""
    prober, run, length = _first_to_run(start, declared_actions)
    binder, flavour = run.outcome.binder, prober.flavour
    assert binder and flavour and run.env
    takes, own = binder.takes(), binder.own()
    sources = _sources(prober.sighting, without=takes | ({"epsilon"} if "first epsilon" in binder.names else set()))
    first_epsilon = "first epsilon" in binder.names and "epsilon" not in takes
    lengths = {len(taken) for taken in run.env.played}
    spare_steps = int("cap" in binder.names and lengths == {length - 1})
    prober = replace(prober, sources=sources, first_epsilon=first_epsilon, spare_steps=spare_steps)
    prober = _with_answering_epsilon(prober, flavour)
    takes = takes - {"episodes"} | set(prober.sources) | {"epsilon" for _ in range(first_epsilon)}
    takes |= {"episodes"} if prober.counts_episodes else set()
    if prober.sighting:
        own |= _own_settings(prober.sighting, without=takes - set(prober.sources))
        takes -= set() if _uses_alpha(prober.sighting) else {"alpha"}
    own |= {"horizon": min(lengths)} if length > LENGTH and lengths else {}
    own |= {"epsilon": value} if (value := binder.defaults.get("epsilon")) is not None else {}

    def runs(flavour: Flavour, **changes: Any) -> ProbeRun | None:
        tried = replace(prober, flavour=flavour, **changes).play(trial(flavour, length=length, epsilon=TRIAL_EPSILON))
        return None if tried.error else tried

    is_free = flavour.observations == "integer" and flavour.states == Flavour().states
    prober = replace(prober, resizes=is_free and bool(runs(replace(flavour, states=3))))
    states = MANY_STATES if prober.resizes and runs(replace(flavour, states=MANY_STATES)) else flavour.states
    actions = declared_actions or _fixed_actions(prober, run, length)
    binding = f"{start.api}, {flavour.observations} states" + (f", {actions} actions" if actions else "")
    return prober, Role("train", prober, binding, frozenset(takes), own, actions, states), run


def _fixed_actions(prober: Prober, first: ProbeRun, length: int) -> int | None:
    """The only number of actions that the code is written for, if there is one."""
    assert prober.flavour and first.env
    if not prober.sighting and not prober.place:
        return None
    wide = replace(prober.flavour, actions=MANY_ACTIONS)
    run = (
        first
        if _most_taken(first) >= MANY_ACTIONS - 2
        else replace(prober, flavour=wide).play(trial(wide, 4 * EPISODES, length, epsilon=TRIAL_EPSILON))
    )
    if isinstance(run.error, NoSuchAction):
        return None  # no count that is written into the code could make it overshoot a larger one
    if run.error and prober.flavour.actions < MANY_ACTIONS:
        return prober.flavour.actions
    most = _most_taken(run)
    return (
        most
        if 2 <= most < MANY_ACTIONS - 2
        else None
        if first.env.counted_actions or most > 1
        else max(2, _row_width(prober))
    )


def _row_width(prober: Prober) -> int:
    return len(Transcript(prober.sighting.reading, prober.sighting.session).actions) if prober.sighting else 0


def _most_taken(run: ProbeRun) -> int:
    return max((max(taken) + 1 for taken in run.env.played if taken), default=0) if run.env else 0


def _first_to_run(start: Start, declared_actions: int | None) -> tuple[Prober, ProbeRun, int]:
    """Code may divide by `episodes // 100`, crash only when it explores, or need episodes as long as its own T."""
    tried: list[tuple[Prober, ProbeRun, int]] = []
    for counted, epsilon, length in (
        (True, TRIAL_EPSILON, LENGTH),
        (False, TRIAL_EPSILON, LENGTH),
        (True, 0, LENGTH),
        (True, TRIAL_EPSILON, LONG_EPISODE),
    ):
        hopeful = [
            (p.start, p.flavour) for p, run, _ in tried if _steps(run) > 1 or isinstance(run.error, ArithmeticError)
        ]
        for way, flavour in (
            list(dict.fromkeys(hopeful))[:20] if tried and epsilon else _ways(start, declared_actions, tried)
        ):
            assert flavour
            prober = Prober(way, None, flavour, counts_episodes=counted and "episodes" in start.callee.kinds.values())  # type: ignore[union-attr]
            run = prober.play(trial(flavour, length=length, epsilon=epsilon), in_full=True)
            if isinstance(run.error, Unbound):
                raise run.error
            if not (run.error or _steps(run) or "env" in run.outcome.binder.names):  # type: ignore[union-attr]
                raise Unbound("it takes no environment, and uses none that we can replace")
            if not run.error and (found := _identified(prober, run)):
                return found, run, length
            tried.append((prober, run, length))
            if run.env and len(run.env.played) >= EPISODES:
                break  # it got through its training, so the world was not at fault
        for prober, run, _ in tried:
            if not run.error and prober.flavour and (place := find_table(run.outcome, prober.flavour)):
                return replace(prober, place=place), run, length
    prober, run, length = max(tried, key=lambda each: _steps(each[1]))
    if isinstance(run.error, NoSuchAction) and run.env and run.env.counted_actions:
        return prober, run, length  # the laws will show it
    raise Undriven(run)


def _identified(prober: Prober, run: ProbeRun) -> Prober | None:
    assert prober.flavour and run.env
    if -1 not in run.outcome.statements:
        return None
    called = run.outcome.statements[-1].start
    for sighting in sightings(Events(run.outcome.trace), since=called):
        is_told = prober.counts_episodes or "episodes" in run.outcome.binder.names and len(run.env.played) == EPISODES  # type: ignore[union-attr]
        return replace(prober, sighting=sighting, counts_episodes=is_told and prober.counts_episodes)
    place = find_table(run.outcome, prober.flavour)
    return replace(prober, place=place) if place and place.is_paid else None


def _steps(run: ProbeRun) -> int:
    return sum(map(len, run.env.played)) if run.env else 0


def _ways(
    start: Start, declared: int | None, tried: list[tuple[Prober, ProbeRun, int]]
) -> Iterator[tuple[Start, Flavour]]:
    assert start.callee
    counts = [declared] if declared else [MANY_ACTIONS, 6, 5, 4, 3, 2]
    apis = likeliest_apis(
        [start.callee.node, *start.program.outline.reach(start.callee.node).functions] if start.callee.node else []
    )
    for api, states, n, kind in itertools.product(apis, (Flavour().states, 16, 4), counts, OBSERVATIONS):
        for manner in manners(start):
            yield replace(start, api=api, manner=manner), Flavour(kind, states - (states == n), n)


def manners(start: Start) -> list[Manner]:
    """The kinds of generator and of policy that are worth trying on a callee."""
    kinds = set(start.callee.kinds.values()) if start.callee else set()
    generators = list(GENERATORS)[: None if "rng" in kinds else 1]
    return [Manner(*pair) for pair in itertools.product(generators, POLICY_ANSWERS[: None if "policy" in kinds else 1])]


def in_its_world(start: Start, outcome: Outcome, sighting: Sighting) -> Role | None:
    """For a learner that was seen on its own world. None if it cannot be probed."""
    session, own = sighting.session, Transcript(sighting.reading, sighting.session)
    paid = sighting.reading.reward.read(session.timeline, own.stores.times)
    if not start.callee:
        within = [at for at, ran in outcome.statements.items() if ran.start <= session.loop.start]
        last = max(at for at, ran in outcome.statements.items() if ran.start <= max(session.end - 1, sighting.finished))
        start = replace(start, upto=last + 1)
        has_twin = session.loop.ordinal > 0  # its earlier runs must be there to be counted
        starts = [replace(start, skipped=needless(start, outcome, within[-1]) - set(range(within[-1], last + 1)))] * (
            not has_twin
        ) + [start]
    else:
        starts = [start]
    binder = outcome.binder
    bound = binder.takes() - {"horizon"} if binder else set()
    sources = _sources(sighting, without=bound)
    if not binder and (count := _episodes_parameter(sighting)):
        sources["episodes"] = count
    worlds = [
        world for world in outcome.worlds if any(session.loop.start <= time <= session.end for time in world.times)
    ]
    flavours = [world.likeness() for world in worlds[:1] if sighting.reading.play.results]
    for way, flavour in itertools.product(dict.fromkeys(starts), [*filter(None, flavours), None]):
        for counted in (True, False) if flavour and "episodes" in {*bound, *sources} else (False,):
            kept = {kind: stream for kind, stream in sources.items() if counted or kind != "episodes"}
            prober = Prober(
                way,
                sighting,
                flavour,
                True,
                sources=kept,
                counts_episodes=counted,
                whole_rewards=bool(np.all(paid % 1 == 0)),
            )
            plain = flavour or Flavour(actions=len(own.actions))
            if _fits(prober, plain):
                prober = _with_answering_epsilon(
                    replace(prober, repeatable=() if flavour else _repeatable(outcome, own)), plain
                )
                takes = (
                    (bound | set(prober.sources))
                    - (set() if counted else {"episodes"})
                    - (set() if _uses_alpha(sighting) else {"alpha"})
                )
                binding = f"probed with the states of {flavour.id}" if flavour else "probed with other rewards"
                return Role(
                    "train",
                    prober,
                    binding,
                    frozenset(takes),
                    _own_settings(sighting),
                    plain.actions,
                    flavour and flavour.states,
                    scripted=bool(flavour),
                )
    return None


def _small_trial(flavour: Flavour, episodes: int = 5, **settings: float) -> dict[str, Any]:
    arguments = trial(flavour, episodes, **settings)
    del arguments["horizon"]
    for episode in arguments["script"]:
        episode["rewards"] = [[reward % 7 - 3 for reward in row] for row in episode["rewards"]]
    return arguments


def _fits(prober: Prober, flavour: Flavour) -> bool:
    """Whether it plays a small probe, and takes its rewards from us."""
    run = prober.play(_small_trial(flavour))
    transcript = None if run.error else run.transcript()
    if not transcript or not len(transcript.stores.times):
        return False
    return not run.env or [len(taken) for taken in run.env.played][:5] == transcript.timeline.lengths.tolist()[:5]


def _sources(sighting: Sighting | None, without: set[str]) -> dict[str, Stream]:
    """Where the settings are given that the author could change."""
    settings = {kind: getattr(sighting.reading, kind) for kind in SETTINGS if sighting and kind not in without}
    return {kind: setting.source for kind, setting in settings.items() if setting.can_change}


def _own_settings(sighting: Sighting, without: set[str] = set()) -> dict[str, float]:  # noqa: B006
    events, start = sighting.session.timeline.events, sighting.session.loop.start
    values = {kind: getattr(sighting.reading, kind).asked(events, start) for kind in SETTINGS if kind not in without}
    return {kind: value for kind, value in values.items() if value is not None}


def _uses_alpha(sighting: Sighting) -> bool:
    return sighting.reading.alpha.held is not None


def _with_answering_epsilon(prober: Prober, flavour: Flavour) -> Prober:
    """A first ε is left alone where a formula of other values then takes its place: ours would seem to rise."""
    if "epsilon" in prober.sources:
        run = prober.play(_small_trial(flavour, epsilon=0.25))
        recording = None if run.error else run.recording()
        held = recording.held_epsilon if recording else None
        source = prober.start.program.sites[prober.sources["epsilon"].sites[0]]
        if (
            not recording
            or held is not None
            and np.any(held > 0.3)
            and (source.kind is not Noted.PARAMETER or prober.has_own_world)
        ):
            return replace(prober, sources={kind: x for kind, x in prober.sources.items() if kind != "epsilon"})
    return prober


def _episodes_parameter(sighting: Sighting) -> Stream | None:
    """The parameter that tells the learner's function how many episodes to play."""
    sites = sighting.session.timeline.events.program_sites
    function = sites[sighting.session.loop.site].function
    found = [
        s
        for s in sites
        if s.kind is Noted.PARAMETER and function and s.function is function and meaning(s.text) == "episodes"
    ]
    return Stream(Noted.PARAMETER, found[0].text, ((found[0].number, ()),)) if len(found) == 1 else None


def _repeatable(outcome: Outcome, own: Transcript) -> list[Any]:
    """Observations from which it went on, if no episode on its own world repeats a pair."""
    timeline, column = own.timeline, own.reading.observation
    visits = set(zip(timeline.episode.tolist(), own.step_states, own.step_actions, strict=True))
    if not column or len(visits) < 0.99 * len(timeline.times):
        return []
    shown = [x for x, is_last in zip(timeline.read(column), timeline.is_last.tolist(), strict=True) if not is_last]
    return list(dict.fromkeys(shown))
