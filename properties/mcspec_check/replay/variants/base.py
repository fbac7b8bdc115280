"""What every variant of the rule says about itself."""

from mcspec_check.replay.rule import Rule
from mcspec_check.replay.steps import Floats

# By form: a fault's id, or "id/word" for another way in which real code makes the same mistake.
FORMS: dict[str, type["Variant"]] = {}


class Variant(Rule):
    """A rule with one mistake. A further form of a fault keeps the sentence of the first."""

    id: str
    sentence: str
    # Two variants that replace the same line of code are never in one learner.
    line = ""
    # Where it is a mistake: "mean" or "discounted" returns, "first-visit" or "every-visit", or "counted" for 1/N.
    only = ""
    # Whether the order of an episode's updates changes the table.
    ordered = False
    # What it takes to replay one pair: the episodes of that "pair", also the steps of its "state", or the whole "run".
    reads = "pair"
    # Whether its replay goes over the same steps again and again.
    quadratic = False

    def __init_subclass__(cls, form: str = "") -> None:
        if form:
            cls.id, FORMS[form] = form.partition("/")[0], cls

    @staticmethod
    def could_give(q: Floats, steps: int) -> bool:
        """False where a glance at a run's table and size rules out a variant that is slow to replay."""
        return True
