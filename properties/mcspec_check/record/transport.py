"""What our worker found, as JSON for the way to the judge. Arrays go as bytes, which is quicker than as numbers."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mcspec_check.findings import Kind
from mcspec_check.load.role import Learner, Offer, Role
from mcspec_check.record.recording import Recording, Writes
from mcspec_check.replay.steps import Steps

_STEPS = ("lengths", "state", "action", "reward", "ends_in")
_FIELDS = (
    *("q", "epsilon", "gamma", "alpha", "states", "actions"),
    *("start", "held_epsilon", "drawn_epsilon", "policy", "ends_episodes", "states_replaced"),
)


def to_json(recording: Recording) -> dict[str, Any]:
    """Pack a recording that has one block of steps."""
    (steps,) = recording.blocks()
    return {
        "steps": [_packed(getattr(steps, name)) for name in _STEPS],
        "writes": recording.writes and list(map(_packed, vars(recording.writes).values())),
        **{name: _packed(getattr(recording, name)) for name in _FIELDS},
    }


def from_json(packed: dict[str, Any]) -> Recording:
    """Undo `to_json`."""
    steps = Steps(*map(_unpacked, packed["steps"]))
    writes = packed["writes"] and Writes(*map(_unpacked, packed["writes"]))
    return Recording(lambda: [steps], writes=writes, **{name: _unpacked(packed[name]) for name in _FIELDS})


def offer_to_json(offer: Offer, calls: dict[str, Any]) -> dict[str, Any]:
    """Pack an offer. Each role's function is put in `calls`, under the name by which the judge will ask for it."""

    def named(purpose: str, function: Any) -> str | None:
        calls[name := f"{purpose} {len(calls) + 1}"] = function
        return name if function else None

    def packed(role: Role) -> dict[str, Any]:
        functions = {"call": named(role.name, role.call), "locate": named("locate", role.locate)}
        return vars(role) | functions | {"takes": sorted(role.takes)}

    def learner(x: Learner) -> dict[str, Any]:
        runs = list(map(to_json, x.runs))
        return vars(x) | {"runs": runs, "role": x.role and packed(x.role), "locate": named("locate", x.locate)}

    learners = list(map(learner, offer.learners))
    return vars(offer) | {"roles": {key: packed(role) for key, role in offer.roles.items()}, "learners": learners}


def offer_from_json(packed: dict[str, Any], call: Callable[[str, dict[str, Any]], Any]) -> Offer:
    """Undo `offer_to_json`. `call` sends a request to the worker."""

    def role(facts: dict[str, Any]) -> Role:
        facts.update(call=partial(call, facts["call"]), takes=frozenset(facts["takes"]))
        facts.update(locate=facts["locate"] and partial(call, facts["locate"]))
        return Role(**facts)

    def learner(facts: dict[str, Any]) -> Learner:
        facts.update(runs=list(map(from_json, facts["runs"])), kind=Kind(facts["kind"]))
        facts.update(role=facts["role"] and role(facts["role"]))
        facts.update(locate=facts["locate"] and partial(call, facts["locate"]))
        return Learner(**facts)

    roles = {key: role(facts) for key, facts in packed["roles"].items()}
    packed.update(roles=roles, learners=list(map(learner, packed["learners"])))
    return Offer(**packed)


def _packed(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return {"type": value.dtype.str, "shape": value.shape, "bytes": b64encode(value.tobytes()).decode()}


def _unpacked(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return np.frombuffer(bytearray(b64decode(value["bytes"])), value["type"]).reshape(value["shape"])
