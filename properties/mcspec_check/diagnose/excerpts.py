"""Short stand-ins for a long run, on which a guess can be tried quickly."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.replay.steps import Steps

SAMPLE_STEPS = 80_000
EXCERPT_CELLS, EXCERPT_STEPS = 4, 2_000_000
PREFIX_CELLS, PREFIX_STEPS = 6, 60  # a prefix has at least so many wrong cells, and steps


def prefix(run: Recording, model: Model) -> Recording:
    """The start of a watched run, with the table that it then held, far enough to show that `model` is wrong."""
    if not (run.writes and run.writes.follow(steps := next(iter(run.blocks())))):
        return run
    episodes, every_cell = int(np.searchsorted(steps.stops, PREFIX_STEPS)) + 1, np.ones(run.q.shape, bool)
    x, a = every_cell.nonzero()
    while 2 * episodes <= len(steps.lengths):
        store = run.writes.find(x, a, np.full(len(x), episodes - 1))
        q = np.where(store >= 0, run.writes.value[store], run.begin(model).q[x, a]).reshape(run.q.shape)
        part = replace(run, blocks=partial(list, [steps.first(episodes)]), q=q, replays=[], only=every_cell)
        if part.against(part.replay(model))[2].sum() >= PREFIX_CELLS:
            return part
        episodes *= 2
    return run


def sample(run: Recording) -> Recording:
    """Episodes from all along a run, and its last ones. They give nearly the same table."""
    every = run.size // SAMPLE_STEPS + 1
    parts: list[Steps] = []
    for at, steps in enumerate(part for block in run.blocks() for part in block.split(SAMPLE_STEPS // 10)):
        parts[at // every :] = [deepcopy(steps)]  # a view would keep its whole block in memory
    return replace(run, blocks=lambda: parts, replays=[])


def excerpt(run: Recording, model: Model, with_states: bool) -> Recording:
    """The episodes that visit a few of the rarest pairs that `model` gets wrong; or the run, if those are too many.

    `with_states` also keeps the number of the other episodes, and their steps in the same states.
    """
    replay = run.replay(model)
    visits = np.where(run.against(replay)[2], replay.visits, 0)
    rarest = np.argsort(np.where(visits, visits, np.inf), axis=None)[:EXCERPT_CELLS]
    only = np.zeros(visits.shape, bool)
    only.flat[rarest] = visits.flat[rarest] > 0
    states, parts, size = only.max(axis=1), [], 0
    for steps in (steps for block in run.blocks() for steps in block.split(len(block.state))):
        kept = np.logical_or.reduceat(only[steps.state, steps.action], steps.starts).repeat(steps.lengths)
        if with_states:
            kept |= states[steps.state] | (steps.t == 0)
        lengths = np.add.reduceat(kept, steps.starts)
        parts.append((lengths[lengths > 0], steps.state[kept], steps.action[kept], steps.reward[kept]))
        if (size := size + len(parts[-1][1])) > EXCERPT_STEPS or not only.any():
            return run
    joined = Steps(*map(np.concatenate, zip(*parts, strict=True)))
    return replace(run, blocks=lambda: [joined], replays=[], only=only)
