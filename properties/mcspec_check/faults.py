"""The mistakes that reports name, with a sentence for each. These ids are cited, so none is ever reused.

Importing this loads NumPy, since a fault's sentence stands beside its model.
"""

from mcspec_check.diagnose.policies import ACTION_FAULTS as ACTION_FAULTS
from mcspec_check.replay.variants import TABLE_FAULTS as TABLE_FAULTS

ENVIRONMENT_FAULTS = {
    "states-share-a-row": "two different states get one row: a field is dropped from the key, or an index wraps",
    "ignores-truncation": "it steps on after `truncated`: end the episode on `terminated or truncated`",
    "wrong-episode-count": "it runs more or fewer episodes than asked",
    "reseeds-every-episode": "every `reset` gets the same seed, so a real environment would repeat its chances",
}

FAULTS = TABLE_FAULTS | ACTION_FAULTS | ENVIRONMENT_FAULTS
