"""A recording as JSON, for the way from a worker to the judge. Arrays go as bytes, which is quicker than as numbers."""

from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from mcspec_check.record.recording import Recording, Writes
from mcspec_check.replay.steps import Steps

_STEPS = ("lengths", "state", "action", "reward", "ends_in")
_FIELDS = (
    *("q", "epsilon", "gamma", "alpha", "states", "actions"),
    *("start", "held_epsilon", "drawn_epsilon", "policy", "ends_episodes"),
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


def _packed(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return {"type": value.dtype.str, "shape": value.shape, "bytes": b64encode(value.tobytes()).decode()}


def _unpacked(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return np.frombuffer(bytearray(b64decode(value["bytes"])), value["type"]).reshape(value["shape"])
