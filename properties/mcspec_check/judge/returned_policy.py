"""Whether the policy that a learner returns is greedy for its table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcspec_check.record.recording import Recording
from mcspec_check.replay.choices import bounds


def first_not_greedy(recording: Recording) -> dict[str, Any] | None:
    """A counterexample: a state in which the policy favours an action worth less than one that was played there."""
    assert recording.policy is not None
    q, played = recording.q, np.zeros(recording.q.shape, bool)
    for steps in recording.blocks():
        played[steps.state, steps.action] = True
    states = np.flatnonzero(recording.policy[: len(q)] >= 0)
    chosen, both = recording.policy[states], bounds(q[states], 0.0)
    lows = np.where(played[states] & ~np.isnan(q[states]), both.real, -np.inf)
    wrong = np.flatnonzero(both.imag[np.arange(len(states)), chosen] < lows.max(axis=1))
    if not len(wrong):
        return None
    state, best, favoured = states[wrong[0]], lows[wrong[0]].argmax(), chosen[wrong[0]]
    expected, observed = (f"action {_name(recording.actions, a)}, worth {q[state, a]:.6g}" for a in (best, favoured))
    return {"state": _name(recording.states, state), "expected": expected, "observed": observed}


def _name(names: Sequence[str], number: int) -> str:
    return names[number] if number < len(names) else str(number)
