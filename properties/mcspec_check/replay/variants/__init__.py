"""The mistakes in a table that have a name. Each is a small subclass of the right `Rule`, with its id and sentence."""

from functools import cache

from mcspec_check.replay.rule import Rule
from mcspec_check.replay.variants import returns, updates, visits  # noqa: F401 - defining a variant lists it
from mcspec_check.replay.variants.base import FORMS as FORMS
from mcspec_check.replay.variants.returns import PAYS_AT_THE_END as PAYS_AT_THE_END

# The sentence of each fault, by id.
TABLE_FAULTS = {id: variant.sentence for id, variant in FORMS.items() if id == variant.id != PAYS_AT_THE_END}


@cache
def rule_with(forms: tuple[str, ...]) -> type[Rule]:
    """The rule that has all these variants."""
    return type("Variants", tuple(FORMS[form] for form in forms), {}) if forms else Rule
