"""Finding how to probe a learner that was seen on its own world."""

import itertools
from dataclasses import replace
from time import process_time
from typing import Any

import numpy as np

from mcspec_check.diagnose.tables import is_right
from mcspec_check.load.names import meaning
from mcspec_check.load.role import Role
from mcspec_check.load.sites import Noted
from mcspec_check.record.launch import Outcome, Start
from mcspec_check.record.probe_env import Flavour, Likeness
from mcspec_check.record.prober import Prober
from mcspec_check.record.results import PAY
from mcspec_check.record.trials import is_told_its_episodes, own_settings, sources, trial, without_overruled_epsilon
from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.streams import Stream

FEW_EPISODES = 5
SLOW_START = 0.25  # seconds; a program that takes longer to get to its training keeps its own world
# Of a trial's rewards. Losses come first, since a gain at each step teaches it to keep away from its goal.
SCALES = (-1, -3 / PAY, 1)
RARE_REPEATS = 0.01  # of its steps


def in_its_world(start: Start, outcome: Outcome, sighting: Sighting) -> Role | None:
    """The role that plays probes. None if no probe fits the learner."""
    bound = outcome.binder.takes() - {"horizon"} if outcome.binder else set()
    given = sources(sighting, without=bound) | ({} if outcome.binder else _episodes_parameter(sighting))
    likeness = _likeness(outcome, sighting)
    whole = all(np.all(steps.reward % 1 == 0) for steps in sighting.recording.blocks())
    may_count = "episodes" in {*bound, *given} and is_told_its_episodes(sighting)
    ways = [*[(likeness, True)] * may_count, (likeness, False)] if likeness else []
    for pays, begun, (flavour, counts) in [
        *itertools.product([True], starts := _starts(start, outcome, sighting), [*ways, (None, False)]),
        *itertools.product([False], starts, [(None, False)]),
    ]:
        kept = {kind: stream for kind, stream in given.items() if counts or kind != "episodes"}
        prober = Prober(begun, sighting, flavour, True, sources=kept, counts_episodes=counts)
        prober = replace(prober, pays=pays, whole_rewards=whole)
        shape = flavour or Flavour(actions=len(sighting.transcript.actions))
        if any(_fits(prober, shape, scale) for scale in SCALES[: None if pays else 1]):
            prober = replace(prober, repeatable=() if flavour else _going_on(sighting))
            prober = without_overruled_epsilon(prober, shape)
            takes = (bound | set(prober.sources)) - {"episodes"} | ({"episodes"} if counts else set())
            takes -= set() if sighting.reading.settings.alpha.held else {"alpha"}
            binding = "probed with other rewards" if pays else "run again with other seeds"
            role = Role("train", prober, binding, frozenset(takes), own_settings(sighting))
            if not flavour:
                return replace(role, actions=shape.actions, scripted=False)
            binding, longest = f"probed with the states of {flavour.id}", flavour.real.spec.max_episode_steps
            return replace(role, binding=binding, actions=shape.actions, states=shape.states, longest=longest)
    return None


def _starts(start: Start, outcome: Outcome, sighting: Sighting) -> list[Start]:
    """The file up to the end of the learner's training: first without the training that comes before it."""
    if start.callee:
        return [start]
    first, last = map(
        outcome.statement_at, (sighting.session.loop.start, max(sighting.session.end - 1, sighting.finished))
    )
    whole = replace(start, upto=last + 1)
    is_counted_on = sighting.session.loop.ordinal > 0  # it is told from the earlier runs of its loop by their number
    skipped = frozenset(at for at in outcome.needless(start) if at < first and not is_counted_on)
    return list(dict.fromkeys([replace(whole, skipped=skipped), whole]))


def _likeness(outcome: Outcome, sighting: Sighting) -> Likeness | None:
    """Of the Gymnasium world that it trained on, if it has one."""
    worlds = outcome.worlds_in(sighting.session)
    return worlds[0].likeness() if worlds and sighting.reading.play.results else None


def _fits(prober: Prober, flavour: Flavour, scale: float) -> bool:
    """Whether it plays a small probe, and learns from the rewards that we pay."""
    arguments, began = trial(flavour, FEW_EPISODES), process_time()
    for episode in arguments["script"]:
        episode["rewards"] = [[scale * reward for reward in row] for row in episode["rewards"]]
    run = prober.play(arguments)
    if run.env and process_time() - began > SLOW_START:
        return False
    played_on = prober.counts_episodes and run.env and len(run.env.played) > FEW_EPISODES
    recording = None if run.error and not played_on else run.recording()
    if not (recording and prober.pays):
        return bool(recording)
    if not (np.abs(recording.q).max() > PAY / 1000 or recording.q.any() and is_right(recording)):
        return False
    lengths = next(iter(recording.blocks())).lengths.tolist()[:FEW_EPISODES]
    return not run.env or list(map(len, run.env.played[:FEW_EPISODES])) == lengths


def _episodes_parameter(sighting: Sighting) -> dict[str, Stream]:
    """The parameter that tells the learner's function how many episodes to play, if it has one."""
    sites = sighting.session.timeline.events.program_sites
    function = sites[sighting.session.loop.site].function
    own = [site for site in sites if site.kind is Noted.PARAMETER and site.function is function]
    found = [Stream(site.kind, site.text, ((site.number, ()),)) for site in own if meaning(site.text) == "episodes"]
    return {"episodes": found[0]} if len(found) == 1 else {}


def _going_on(sighting: Sighting) -> list[Any]:
    """The observations from which it went on, if its own episodes hardly ever repeat a pair."""
    own, observation = sighting.transcript, sighting.reading.observation
    visits = set(zip(own.timeline.episode.tolist(), own.step_states, own.step_actions, strict=True))
    if not observation or len(visits) < (1 - RARE_REPEATS) * len(own.step_states):
        return []
    shown = zip(own.timeline.read(observation.column), own.timeline.is_last.tolist(), strict=True)
    return list({seen for seen, is_last in shown if not is_last})
