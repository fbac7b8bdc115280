"""Trial runs, which settle what a learner lets a probe choose."""

import ast
from dataclasses import replace
from typing import Any

import numpy as np

from mcspec_check.load.names import SETTINGS
from mcspec_check.load.sites import Noted
from mcspec_check.record.probe_env import Flavour
from mcspec_check.record.prober import Prober
from mcspec_check.record.results import PAY
from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.streams import Stream

EPISODES, LENGTH = 24, 8
LOW_EPSILON, ABOVE_IT = 0.25, 0.3


def trial(flavour: Flavour, episodes: int = EPISODES, length: int = LENGTH, **settings: float) -> dict[str, Any]:
    """The arguments of a plain probe. Its states are spread over the whole range, and some recur.

    Of many actions, the best is a late one but not the last.
    """
    rng, end, n = np.random.default_rng(0), flavour.states - 1, flavour.actions
    states, worth = np.arange(end - 1, -1, -(end // 10 + 1)), PAY * (1 + np.arange(n) % max(n - 1, 1) / 20)
    script = [
        {
            "states": [*rng.choice(states, length).tolist(), end],
            "rewards": (worth + rng.integers(int(PAY) // 100, size=(length, n))).tolist(),
            "truncated": False,
        }
        for _ in range(episodes)
    ]
    return {"script": script, "n_states": flavour.states, "n_actions": n, "seed": 1, **settings}


def sources(sighting: Sighting | None, without: set[str]) -> dict[str, Stream]:
    """Where the settings are given that the author could change."""
    settings = zip(SETTINGS, sighting.reading.settings if sighting else (), strict=False)
    return {kind: x.source for kind, x in settings if x.source and x.can_change and kind not in without}


def own_settings(sighting: Sighting) -> dict[str, float]:
    """The author's ε, γ and α."""
    return sighting.reading.settings.asked(sighting.session.timeline.events, sighting.session.loop.start)


def is_told_its_episodes(sighting: Sighting) -> bool:
    """Whether the count of its episodes is all that it plays. In a `for` over runs or epochs, it is not."""
    sites, loop = sighting.session.timeline.events.program_sites, sighting.session.loop
    outer = sites[loop.parent.site] if loop.parent else None
    is_repeated = outer and outer.function is sites[loop.site].function and not isinstance(outer.node, ast.While)
    return not is_repeated and not sighting.reading.play.is_flat


def without_overruled_epsilon(prober: Prober, flavour: Flavour) -> Prober:
    """A first ε is left alone where a formula of other values then takes its place: ours would seem to rise."""
    source = prober.sources.get("epsilon")
    if not source or prober.start.program.sites[source.sites[0]].kind is Noted.PARAMETER and not prober.has_own_world:
        return prober
    run = prober.play(trial(flavour, episodes=5, epsilon=LOW_EPSILON))
    recording = None if run.error else run.recording()
    if recording and (recording.held_epsilon is None or not np.any(recording.held_epsilon > ABOVE_IT)):
        return prober
    return replace(prober, sources={kind: stream for kind, stream in prober.sources.items() if stream is not source})
