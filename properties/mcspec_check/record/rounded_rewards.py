"""Allowing for rewards that were rounded when a log was written."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mcspec_check.record.logs.rounding import plain
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.replay.steps import Floats
from mcspec_check.replay.tolerance import CLEARLY_CLOSER


def reward_slack(run: Recording, model: Model) -> Floats | float:
    """How far the rounding of a log's rewards may have moved each cell: 0 if they are seen to be exact."""
    if not (run.log and (error := run.log.reward_error)):
        return 0.0
    doubtful = _spread(run, model, lambda rewards: error(rewards) * ~plain(rewards))
    if not doubtful.any():
        return 0.0
    if run.log.has_table:
        # Had the rewards been rounded, the table could not agree with them to many more digits than they show.
        replay = run.replay(model)
        exact = run.slack + 1e-12 * np.abs(replay.q)
        telling = doubtful > CLEARLY_CLOSER * np.sqrt(replay.visits) * exact
        if telling.any() and np.mean((np.abs(replay.q - run.q) <= exact)[telling]) >= 0.5:
            return 0.0
    return _spread(run, model, error)


def _spread(run: Recording, model: Model, error: Callable[[Floats], Floats]) -> Floats:
    """Q is a weighted sum of rewards with no negative weight, so replaying their errors bounds its own."""
    replay = run.begin(Model(run.settled(model).convention))
    for block in run.blocks():
        replay.feed(replace(block, reward=error(block.reward)))
    return replay.q
