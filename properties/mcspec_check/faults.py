"""The mistakes that reports name, with a sentence for each. These ids are cited, so none is ever reused.

Importing this loads NumPy, since a fault's sentence stands beside its model.
"""

from mcspec_check.replay.variants import TABLE_FAULTS as TABLE_FAULTS

ACTION_FAULTS = {
    "epsilon-swapped": "it is greedy with probability ε and explores with 1-ε, as 16.53 is printed (E1)",
    "explores-non-greedy-only": "exploring leaves out the best action",
    "never-explores-last": "exploring never picks the last action: an exclusive bound is one too low",
    "never-explores": "it is always greedy",
    "ignores-q": "the actions are uniform whatever Q says: the policy is never improved",
    "argmin": "the worst action is taken as the best",
    "normal-draw": "ε is compared with a normal draw, not a uniform one",
    "epsilon-applied-twice": "exploration is mixed in twice, perhaps at step 0 only",
    "max-starts-at-zero": "the search for the maximum starts at 0, so a negative row has no best action",
    "zero-sum-row-unseen": "a row of Q that sums to 0 is taken as unseen",
    "stale-policy": "the policy lags Q by an episode",
    "probabilities-not-normalised": "the best action gets 1-ε without its ε/n, so the probabilities sum to less than 1",
}

ENVIRONMENT_FAULTS = {
    "states-share-a-row": "two different states get one row: a field is dropped from the key, or an index wraps",
    "ignores-truncation": "it steps on after `truncated`: end the episode on `terminated or truncated`",
    "wrong-episode-count": "it runs more or fewer episodes than asked",
    "reseeds-every-episode": "every `reset` gets the same seed, so a real environment would repeat its chances",
}

FAULTS = TABLE_FAULTS | ACTION_FAULTS | ENVIRONMENT_FAULTS
