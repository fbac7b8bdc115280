"""Learners in many styles, right and wrong, each with the answer that `mcspec check` owes it."""

from zoo.actions import ACTIONS
from zoo.assuming import ASSUMING
from zoo.listed import LISTED, TWO_FAULTS
from zoo.right import RIGHT
from zoo.unlisted import UNLISTED

CASES = RIGHT + ASSUMING + LISTED + TWO_FAULTS + UNLISTED + ACTIONS
