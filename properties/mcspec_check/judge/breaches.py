"""Evidence about actions, put into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

import numpy as np

from mcspec_check.judge.calls import RULED_OUT, Call
from mcspec_check.replay.bets import FAVOURITES
from mcspec_check.replay.sequential import Evidence, mixed, stake


@dataclass(frozen=True)
class Breach:
    call: Call
    evidence: Evidence
    epsilon: float | None  # the ε that it refutes; None if it refutes them all

    def describe(self, action_names: Sequence[str]) -> tuple[str, dict[str, Any]]:
        """A message and a counterexample."""
        found, bound = self.evidence, "about"
        what = "choices to miss the best action"
        if found.favourite is not None:
            action = found.favourite - len(FAVOURITES)
            named = f"action {action_names[action] if 0 <= action < len(action_names) else action}"
            what = f"exploring choices to be {named if action >= 0 else FAVOURITES[found.favourite]}"
            message = "exploring is not uniform over the actions"
        elif found.untried:
            bound, what = "at least", "choices to be an action not yet tried"
            message = "it seldom or never explores the actions that it has not yet tried"
        elif self.epsilon is None or found.rate * self.call.n > 1.05:
            bound = "at most" if self.epsilon is None else bound
            message = f"it misses the best action more often than uniform choice would {found.where}"
        else:
            message = f"it explores as if ε were {min(found.rate * self.call.n, 1):.3g} {found.where}"
        due = f"{found.due:,.0f}" if found.due >= 10 else f"{found.due:.2g}"
        case: dict[str, Any] = {} if self.epsilon is None else {"epsilon": self.epsilon}
        case |= self.call.inputs
        case |= {"expected": f"{bound} {due} of {found.draws:,} {what}", "observed": f"{found.hits:,}"}
        return message.strip(), case


def interval(calls: Sequence[Call], epsilon: float | None) -> str:
    """The rates that the calls with this ε do not rule out, rounded outwards."""
    own = [(i, call) for i, call in enumerate(calls) if call.epsilon == epsilon]
    own = sorted(own, key=lambda numbered: -numbered[1].tally.totals().draws)[:3]  # the rest add little
    low, high = 0.0, 1.0
    while True:
        grid, width = np.linspace(low, high, 41, retstep=True)
        logs = mixed(np.array([call.tally.profile(grid / call.n) + stake(i) for i, call in own]).T)
        kept = grid[(logs < RULED_OUT) | (logs == logs.min())]
        low, high = max(kept[0] - width, low), min(kept[-1] + width, high)
        if len(kept) > 12 or width < 1e-9:
            break
    scale = 10 ** (1 - floor(log10(high - low)))
    if epsilon is not None:  # short of a failure, it is not ruled out
        low, high = min(low, epsilon), max(high, epsilon)
    return f"{floor(low * scale + 1e-9) / scale:g} to {ceil(high * scale - 1e-9) / scale:g}"
