"""On-policy Monte Carlo control: equations 16.47-16.54 and Fig. 16.10, written to be read beside the text.

The names below are the seven roles that a subject may offer. Ints and Fractions give exact Fractions, floats give
floats, and input outside an equation's domain raises ValueError.
"""

from mcspec.control import evaluate, train
from mcspec.means import batch_mean, incremental_mean
from mcspec.policy import action_probabilities, choose_action
from mcspec.suffixes import returns

SPEC_VERSION = "1.1"

__all__ = ["action_probabilities", "batch_mean", "choose_action", "evaluate", "incremental_mean", "returns", "train"]
