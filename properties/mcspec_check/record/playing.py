"""One call of a learner on a probe."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np

from mcspec_check.load.role import Raised, Role
from mcspec_check.record.probes import Episode, Probe
from mcspec_check.record.transport import from_json
from mcspec_check.replay.steps import Floats, Run, Steps
from mcspec_check.spec import Spec

MAX_STATE = 100_000


@dataclass(frozen=True)
class Played:
    probe: Probe
    settings: dict[str, float]  # the ε, γ, α and horizon that it was given
    actions: list[list[int]]
    q: Floats | None
    reseeds: bool
    epsilon: float | None  # to which it is held
    recording: Any = None

    @cached_property
    def episodes(self) -> list[tuple[Episode, list[int]]]:
        """A learner that runs too many episodes gets the script again."""
        return list(zip(cycle(self.probe.script), self.actions))

    @cached_property
    def run(self) -> Run | None:
        """None if there is nothing to replay, or the learner took steps that the script does not have."""
        if self.recording:
            return self.recording  # type: ignore[no-any-return]
        if self.q is None or any(len(taken) > len(episode["rewards"]) for episode, taken in self.episodes):
            return None
        steps = Steps.of(
            (
                [(x, a, r[a]) for x, a, r in zip(e["states"], taken, e["rewards"], strict=False)]
                for e, taken in self.episodes
            ),
            (episode["states"][len(taken)] for episode, taken in self.episodes),
        )
        return Run(steps, self.q, self.epsilon, self.settings.get("gamma"), self.settings.get("alpha"))


def settings(role: Role, spec: Spec, probe: Probe) -> dict[str, float]:
    """What is declared, or else what the probe asks for, as far as the learner takes it."""
    wanted = {"epsilon": probe.epsilon, "alpha": probe.alpha, "horizon": max(len(e["rewards"]) for e in probe.script)}
    wanted |= {"gamma": probe.gamma} if spec.discounted else {}
    declared = {name: getattr(spec, name) for name in wanted}
    return {name: wanted[name] if value is None else value for name, value in declared.items() if name in role.takes}


def play(role: Role, spec: Spec, probe: Probe, **overrides: float) -> Played:
    given = settings(role, spec, probe) | {name: value for name, value in overrides.items() if name in role.takes}
    states = max(max(episode["states"]) for episode in probe.script) + 1
    reply = role(script=probe.script, n_states=states, n_actions=probe.actions, seed=probe.seed, **given)
    if isinstance(reply, dict) and reply.get("recording"):
        run = from_json(reply["recording"])
        taken = reply.get("actions") or [[a for _, a, _ in steps] for steps in run.steps.episodes()]
        return Played(probe, given, taken, run.q, reply.get("reseeds") is True, run.epsilon, run)
    if not isinstance(reply, dict) or not {"actions", "q"} <= reply.keys():
        raise Raised('its result is not an object with "actions" and "q"')
    epsilon = next((e for e in (given.get("epsilon"), spec.epsilon, role.own.get("epsilon")) if e is not None), None)
    q = None if reply["q"] is None else _table(reply["q"], states, probe.actions)
    return Played(probe, given, _actions(reply["actions"], probe.actions), q, reply.get("reseeds") is True, epsilon)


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
