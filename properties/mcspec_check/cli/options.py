"""The options that `check` and `audit` share. Their values are the fields of `Spec`."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import click

from mcspec_check.spec import SCHEDULES, SPECS, VISITS

Command = TypeVar("Command", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, and nothing else.")
verbose = click.option("--verbose", "-v", is_flag=True, help="Also list every law, and what was bound to what.")

_CONVENTION = (
    click.option(
        "--spec",
        type=click.Choice(SPECS, case_sensitive=False),
        help="zhou: mean return, every visit. sutton-barto: discounted, first visit. Default: the one that it follows.",
    ),
    click.option("--visits", type=click.Choice(VISITS, case_sensitive=False), help="Which visits update a pair."),
    click.option("--gamma", type=float, help="Discount the rewards by this."),
    click.option("--alpha", type=float, help="A constant step size, in either update order."),
    click.option("--epsilon", type=float, help="The ε to hold the actions to."),
    click.option("--horizon", type=int, help="The T of every episode; shorter ones are padded with zeros."),
    click.option(
        "--schedule",
        type=click.Choice(SCHEDULES, case_sensitive=False),
        help="constant: ε must not change. any (default): it may also fall.",
    ),
    click.option("--actions", type=int, help="The number of actions, where the subject fixes it."),
    click.option("--env", metavar="ID", help="The Gymnasium world that the code is for, if it does not make one."),
)


def convention(command: Command) -> Command:
    return reduce(lambda decorated, option: option(decorated), reversed(_CONVENTION), command)
