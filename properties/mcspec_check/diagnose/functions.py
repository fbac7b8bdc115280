"""Naming the mistake in a function role. A name is given only if its model gives every answer that the subject gave."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import fabs, trunc
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mcspec_check.diagnose.policies import wrong_probabilities
from mcspec_check.diagnose.tables import explain
from mcspec_check.faults import ACTION_FAULTS
from mcspec_check.load.role import Role
from mcspec_check.record.recording import Recording
from mcspec_check.replay.steps import Steps
from mcspec_check.replay.tolerance import FLOAT32, NEAR_TIE, TINY
from mcspec_check.spec import Spec

# The arguments of a call, and its answer.
Calls: TypeAlias = Sequence[tuple[dict[str, Any], Any]]

# Calls with up to this many steps are searched for a fault. Longer ones only confirm it, which costs far less.
SEARCHED_STEPS = 24
# Probabilities this close to a fault's are taken for the fault's.
SAME_PROBABILITY = 1e-6

# The table faults that a `returns` function can have on its own.
RETURN_FAULTS = (
    "sum-not-mean",
    "divides-by-horizon",
    "whole-episode-return",
    "skips-own-reward",
    "final-reward-lost",
    "sums-the-past",
    "discount-ignored",
    "discounts-own-reward",
    "integer-table",
    "own-reward-only",
    "discounts-the-reward",
    "discounts-from-the-start",
    "return-added-twice",
)
MEAN_FAULTS: dict[str, dict[str, Callable[..., Any]]] = {
    "batch_mean": {
        "count-starts-at-one": lambda values: sum(values) / (len(values) + 1),
        "keeps-last-return": lambda values: values[-1],
        "integer-table": lambda values: trunc(sum(values) / len(values)),
        "sum-not-mean": lambda values: sum(values),
    },
    "incremental_mean": {
        "count-starts-at-one": lambda q, s, r: q + (r - q) / (s + 1),
        "keeps-last-return": lambda q, s, r: r,
        "integer-table": lambda q, s, r: trunc(q + (r - q) / s),
    },
}


class Cause(NamedTuple):
    faults: tuple[str, ...] = ()
    flags: str = ""  # of another convention that fits


def diagnose(role: Role, spec: Spec, calls: Calls) -> Cause:
    """Give the listed faults, or the options of another convention, that reproduce the answers to these calls."""
    with np.errstate(all="ignore"):
        methods = {"evaluate": _evaluate, "returns": _returns, "action_probabilities": _probabilities}
        return methods.get(role.name, _mean)(role, spec, calls)


def _evaluate(role: Role, spec: Spec, calls: Calls) -> Cause:
    """Each call is a run with its table, so the search that explains a learner's tables explains these."""
    runs = []
    for arguments, rows in calls:
        steps = Steps.of(arguments["episodes"])
        q = np.zeros((steps.state.max() + 1, steps.action.max() + 1))
        for x, a, value in rows:
            if 0 <= x < q.shape[0] and 0 <= a < q.shape[1]:
                q[int(x), int(a)] = value
        gamma = arguments.get("gamma", role.own.get("gamma"))
        runs.append(Recording.of(steps, q, gamma=gamma, alpha=arguments.get("alpha")))
    most = max(SEARCHED_STEPS, 3 * runs[0].size)  # with a long horizon, even the first call is long
    found = explain([run for run in runs if run.size <= most], replace(spec, spec=spec.spec or "zhou"), role.takes)
    if any(all(run.fits(model) for run in runs) for model in found.models):
        return Cause(found.faults, found.flags)
    return Cause()


def _returns(role: Role, spec: Spec, calls: Calls) -> Cause:
    """Returns are the table of one episode that never repeats a state, so visits and step sizes play no part."""
    tables = [
        (
            {**arguments, "alpha": None, "episodes": [[(t, 0, r) for t, r in enumerate(arguments["rewards"])]]},
            [(t, 0, R) for t, R in enumerate(returns)],
        )
        for arguments, returns in calls
    ]
    faults, flags = _evaluate(role, replace(spec, alpha=None), tables)
    if "--alpha" in flags or not set(faults) <= set(RETURN_FAULTS):
        return Cause()
    return Cause(faults, re.sub(r" ?--visits \w+", "", flags).strip())


def _probabilities(role: Role, spec: Spec, calls: Calls) -> Cause:
    """Rows with ties or with one action are left out, since a fault may go with any rule for them."""
    fitting = set(ACTION_FAULTS)
    for arguments, answer in calls:
        row = arguments["q_values"]
        if len(row) > 1 and np.diff(sorted(row)).min() > NEAR_TIE * np.abs(row).max() + TINY:
            models = wrong_probabilities(row, arguments["epsilon"])
            fitting &= {fault for fault, pi in models.items() if np.allclose(pi, answer, 0, SAME_PROBABILITY)}
    return Cause(tuple(fitting)) if len(fitting) == 1 else Cause()


def _mean(role: Role, spec: Spec, calls: Calls) -> Cause:
    """Try each wrong formula for a mean, and then the constant α that a step from 0 toward 1 shows."""

    def fits(model: Callable[..., Any]) -> bool:
        for arguments, answer in calls:
            given = {name: value for name, value in arguments.items() if name in ("values", "q", "s", "r")}
            numbers = given.get("values") or [given["q"], given["r"]]
            within = 4 * FLOAT32 * sum(map(fabs, numbers))
            if not fabs(model(**given) - answer) <= within:
                return False
        return True

    for fault, model in MEAN_FAULTS.get(role.name, {}).items():
        if fits(model):
            return Cause((fault,))
    if role.name == "incremental_mean":
        alpha = next((round(answer, 7) for given, answer in calls if (given["q"], given["r"]) == (0, 1)), 0)
        if 0 < alpha < 1 and fits(lambda q, s, r: q + alpha * (r - q)):
            return Cause(flags=" ".join(replace(spec, alpha=alpha).flags()))
    return Cause()
