"""One call of a learner on a probe."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np

from mcspec_check.load.role import Raised, Role
from mcspec_check.record.probes import Episode, Probe
from mcspec_check.record.recording import Recording
from mcspec_check.record.transport import from_json
from mcspec_check.replay.steps import Floats, Steps

MAX_STATE = 100_000


@dataclass(frozen=True)
class Played:
    probe: Probe
    arguments: dict[str, Any]  # of the role's call
    actions: list[list[int]]  # for each episode; none on the learner's own world
    run: Recording | None = None  # None if there is nothing to replay
    finished: bool = True  # we did not have to stop it
    reseeds: bool = False

    @cached_property
    def episodes(self) -> list[tuple[Episode, list[int]]]:
        """Each episode's script and actions. A learner that runs too many episodes gets the script again."""
        return list(zip(cycle(self.probe.script), self.actions))


def play(role: Role, probe: Probe, settings: dict[str, float]) -> Played:
    """Call a learner on a probe, with these values of ε, γ, α and the horizon."""
    states = max(max(episode["states"]) for episode in probe.script) + 1
    arguments = {"script": probe.script, "n_states": states, "n_actions": probe.actions, "seed": probe.seed, **settings}
    arguments |= {"revisits": True} if probe.revisits and not role.scripted else {}
    reply = role.call(arguments)
    if not isinstance(reply, dict) or (role.scripted and not {"actions", "q"} <= reply.keys()):
        raise Raised('its result is not an object with "actions" and "q"')
    actions = _actions(reply["actions"], probe.actions) if role.scripted else []
    played = Played(probe, arguments, actions, None, reply.get("q") is not None, reply.get("reseeds") is True)
    if any(len(taken) > len(episode["rewards"]) for episode, taken in played.episodes):
        return played
    if reply.get("recording"):
        run = from_json(reply["recording"])
    elif played.finished:
        run = Recording.of(_steps(played), _table(reply["q"], states, probe.actions))
    else:
        return played
    for name in ("epsilon", "gamma", "alpha"):
        setattr(run, name, settings.get(name, role.own.get(name) if getattr(run, name) is None else getattr(run, name)))
    return replace(played, run=run if run.size else None)


def _steps(played: Played) -> Steps:
    """What the script says that the learner saw and was paid."""
    return Steps.of(
        (
            [(x, a, paid[a]) for x, a, paid in zip(episode["states"], taken, episode["rewards"], strict=False)]
            for episode, taken in played.episodes
        ),
        (episode["states"][len(taken)] for episode, taken in played.episodes),
    )


def _actions(episodes: Any, n: int) -> list[list[int]]:
    try:
        if all(isinstance(taken, list) for taken in episodes) and set().union(*episodes) <= set(range(n)):
            return [list(map(int, taken)) for taken in episodes if taken]
    except TypeError:
        pass
    raise Raised(f'its "actions" are not a list for each episode of numbers from 0 to {n - 1}')


def _table(rows: Any, states: int, n: int) -> Floats:
    try:
        x, a, values = np.array(rows, float).reshape(len(rows), 3).T  # JSON's null, as NaN is often written, gives NaN
    except (TypeError, ValueError, OverflowError):
        raise Raised('its "q" is not a list of [state, action, value]') from None
    if not np.all((x >= 0) & (x < MAX_STATE) & (x % 1 == 0) & (a >= 0) & (a % 1 == 0) & ((a < n) | (values == 0))):
        raise Raised(f'its "q" has a state or an action that is not in the probe: {states} states, {n} actions, from 0')
    q = np.zeros((max(states, int(x.max(initial=0)) + 1), n))
    q[x[a < n].astype(int), a[a < n].astype(int)] = values[a < n]
    return q
