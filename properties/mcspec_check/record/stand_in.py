"""Finding the kind of world in which a learner runs, for one that has no world of its own."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import process_time

from mcspec_check.load.binding import Unbound
from mcspec_check.load.role import Role
from mcspec_check.record.launch import Start
from mcspec_check.record.probe_env import OBSERVATIONS, Flavour, NoSuchAction
from mcspec_check.record.prober import Prober, ProbeRun
from mcspec_check.record.results import find_table
from mcspec_check.record.trials import (
    EPISODES,
    LENGTH,
    is_told_its_episodes,
    own_settings,
    sources,
    trial,
    without_overruled_epsilon,
)
from mcspec_check.record.watch.identify import sightings
from mcspec_check.record.watch.streams import Events
from mcspec_check.spec import Spec

MANY_ACTIONS, MANY_STATES, LONG_EPISODE = 12, 601, 256
TRIAL_EPSILON = 0.6
MOST_RETRIED = 20  # kinds of world that are tried again on an easier probe


class Undriven(Exception):
    """The learner left a table in no kind of world that we have. `run` is the trial that got furthest."""

    def __init__(self, run: ProbeRun) -> None:
        self.run = run


@dataclass(frozen=True)
class _Attempt:
    prober: Prober
    flavour: Flavour
    length: int
    run: ProbeRun

    @property
    def taken(self) -> list[list[int]]:
        return self.run.env.played if self.run.env else []

    @property
    def steps(self) -> int:
        return sum(map(len, self.taken))

    def again(self, episodes: int = EPISODES, **changes: int) -> "_Attempt":
        """The same in a world of another size."""
        flavour = replace(self.flavour, **changes)  # type: ignore[arg-type]
        arguments = trial(flavour, episodes, self.length, epsilon=TRIAL_EPSILON, horizon=self.length)
        return replace(self, flavour=flavour, run=replace(self.prober, flavour=flavour).play(arguments))


def in_our_world(start: Start, spec: Spec, deadline: float) -> tuple[Prober, Role, ProbeRun]:
    """How to probe a callee, and the trial that showed it. Raises Unbound or Undriven."""
    first = _first_to_run(start, spec.actions, deadline)
    prober, flavour, binder = first.prober, first.flavour, first.run.outcome.binder
    assert binder
    takes, own, lengths = binder.takes() - {"episodes"}, binder.own(), set(map(len, first.taken))
    first_epsilon = "first epsilon" in binder.names and "epsilon" not in takes
    takes |= {kind for kind, is_taken in (("epsilon", first_epsilon), ("episodes", prober.counts_episodes)) if is_taken}
    spare_steps = int("cap" in binder.names and lengths == {first.length - 1})
    prober = replace(
        prober, sources=sources(prober.sighting, takes), first_epsilon=first_epsilon, spare_steps=spare_steps
    )
    prober = without_overruled_epsilon(prober, flavour)
    if prober.sighting:
        own |= {kind: value for kind, value in own_settings(prober.sighting).items() if kind not in takes}
        if not prober.sighting.reading.settings.alpha.held:
            takes, own = takes - {"alpha"}, {kind: value for kind, value in own.items() if kind != "alpha"}
    own |= {"horizon": min(lengths)} if first.length > LENGTH and lengths else {}
    own |= {"epsilon": usual} if (usual := binder.defaults.get("epsilon")) is not None else {}

    first = replace(first, prober=prober)
    is_free = flavour.observations == "integer" and flavour.states == Flavour().states
    prober = replace(prober, resizes=is_free and not first.again(states=3).run.error)
    states = MANY_STATES if prober.resizes and not first.again(states=MANY_STATES).run.error else flavour.states
    must_follow = spec.is_strict and first.run.env and first.run.env.counted_actions and not first.run.error
    actions = spec.actions or (None if must_follow and flavour.actions == MANY_ACTIONS else _fixed_actions(first))
    binding = f"{prober.start.api}, {flavour.observations} states" + (f", {actions} actions" if actions else "")
    return (
        prober,
        Role("train", prober, binding, frozenset(takes | set(prober.sources)), own, actions, states),
        first.run,
    )


def _fixed_actions(first: _Attempt) -> int | None:
    """The only number of actions that the code is written for, if there is one."""

    def count(attempt: _Attempt) -> int:
        return max((max(actions) + 1 for actions in attempt.taken if actions), default=0)

    if not (first.prober.sighting or first.prober.place) or count(first) >= MANY_ACTIONS - 2:
        return None
    wide = first.again(4 * EPISODES, actions=MANY_ACTIONS)
    if isinstance(wide.run.error, NoSuchAction):
        return None  # no count that is written into the code could make it overshoot a larger one
    if wide.run.error and first.flavour.actions < MANY_ACTIONS:
        return first.flavour.actions
    if count(wide) > 1:
        return count(wide) if count(wide) < MANY_ACTIONS - 2 else None
    is_asked = first.run.env and first.run.env.counted_actions
    return None if is_asked else max(2, len(first.prober.sighting.transcript.actions) if first.prober.sighting else 0)


def _first_to_run(start: Start, declared_actions: int | None, deadline: float) -> _Attempt:
    """Code may divide by `episodes // 100`, crash only when it explores, or need episodes as long as its own T."""
    tried: list[_Attempt] = []
    plain = True, TRIAL_EPSILON, LENGTH
    for is_told, epsilon, length in plain, (False, *plain[1:]), (True, 0, LENGTH), (*plain[:2], LONG_EPISODE):
        hopeful = [
            (x.prober.start, x.flavour) for x in tried if x.steps > 1 or isinstance(x.run.error, ArithmeticError)
        ]
        ways = list(dict.fromkeys(hopeful))[:MOST_RETRIED] if tried and epsilon else _ways(start, declared_actions)
        for way, flavour in ways:
            if process_time() > deadline:
                raise Unbound("the time for finding learners in this file ran out")
            prober = Prober(way, None, flavour, counts_episodes=is_told)
            run = prober.play(trial(flavour, length=length, epsilon=epsilon, horizon=length), in_full=True)
            tried.append(attempt := _Attempt(prober, flavour, length, run))
            if found := _with_its_table(attempt):
                return found
            if len(attempt.taken) >= EPISODES:
                break  # it got through its training, so the world was not at fault
        for attempt in (attempt for attempt in tried if not attempt.run.error):
            if place := find_table(attempt.run.outcome, attempt.flavour):
                return replace(attempt, prober=replace(attempt.prober, place=place))
    furthest = max(tried, key=lambda attempt: attempt.steps)
    if isinstance(furthest.run.error, NoSuchAction) and furthest.run.env and furthest.run.env.counted_actions:
        return furthest  # the laws will show it
    raise Undriven(furthest.run)


def _with_its_table(attempt: _Attempt) -> _Attempt | None:
    """The attempt with the learner as it was watched, or else with the place of a table that the rewards reached."""
    outcome, prober = attempt.run.outcome, attempt.prober
    if isinstance(attempt.run.error, Unbound):
        raise attempt.run.error
    if not outcome.binder or not (attempt.run.error or attempt.steps or "env" in outcome.binder.names):
        raise Unbound("it takes no environment, and uses none that we can replace")
    if attempt.run.error:
        return None
    is_told = prober.counts_episodes and "episodes" in outcome.binder.names
    for sighting in sightings(Events(outcome.trace), since=outcome.call.start)[:1]:
        is_told = is_told and is_told_its_episodes(sighting)
        return replace(attempt, prober=replace(prober, sighting=sighting, counts_episodes=is_told))
    place = find_table(outcome, attempt.flavour)
    is_paid = place and place.is_paid
    return replace(attempt, prober=replace(prober, place=place, counts_episodes=is_told)) if is_paid else None


def _ways(start: Start, declared_actions: int | None) -> Iterator[tuple[Start, Flavour]]:
    counts = [declared_actions] if declared_actions else [MANY_ACTIONS, 6, 5, 4, 3, 2]
    for way, states, n, kind in itertools.product(start.variants(), (Flavour().states, 16, 4), counts, OBSERVATIONS):
        yield way, Flavour(kind, states - (states == n), n)  # unequal, or code that mixes the two counts up would run
