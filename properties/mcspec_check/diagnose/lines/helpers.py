"""The places that may have made a helper function wrong, from one call on numbers that no two formulas share."""

from contextlib import suppress
from typing import Any

import numpy as np

from mcspec.conventions import Convention
from mcspec_check.diagnose.lines.actions import parts_of_policies
from mcspec_check.diagnose.lines.flow import Flow
from mcspec_check.diagnose.lines.places import Place, walk
from mcspec_check.diagnose.lines.updates import Kinds, parts_of_returns
from mcspec_check.diagnose.lines.values import among, numbers, sources_first
from mcspec_check.load.functions import POLICIES, Caller
from mcspec_check.load.names import UNIFORM_DRAWS
from mcspec_check.load.role import ROLES, Raised, Role
from mcspec_check.load.sites import Noted
from mcspec_check.record.watch.streams import Events
from mcspec_check.record.watch.trace import Trace

REWARDS, STATES = [1.37, -4.11, 9.73, 2.59, 6.01], [0, 1, 0, 2, 0]
SETTINGS = {"epsilon": 0.3, "gamma": 0.7, "horizon": len(REWARDS)}
DRAWS = 200


def helper_suspects(role: Role, caller: Caller) -> list[Place]:
    """Those whose values right code would not compute come first, and then the rest of what its answer is made from."""
    row = [-abs(a - 1.3) for a in range(role.actions or 4)]
    inputs = {"values": REWARDS, "rewards": REWARDS, "q": REWARDS[0], "s": 3, "r": REWARDS[1], "q_values": row}
    inputs["episodes"] = [[[x, 0, r] for x, r in zip(STATES, REWARDS, strict=True)]]
    settings = role.own | {name: value for name, value in SETTINGS.items() if name in role.takes}
    arguments = {name: value for name, value in (inputs | settings).items() if name in (*ROLES[role.name], *role.takes)}
    arguments |= {"draws": DRAWS} if role.name == "choose_action" else {}
    caller.bind(arguments)  # this loads the file, which is not to be noted
    caller.program.begin(None, (trace := Trace(caller.program.sites)).hooks())
    with suppress(Raised):
        caller(arguments)
    flow = Flow(caller.program, Events(trace))
    returns = [site for site in caller.program.sites if site.kind is Noted.RETURN and site.scope == caller.name]
    inner = [
        site for site in caller.program.sites if site.kind is Noted.RETURN and site.scope.startswith(f"{caller.name}.")
    ]
    found = walk(map(flow.read, [*inner, *returns]), lambda place: [*place.inputs, *place.guards])
    found = [place for place in found if place.parts]
    kinds = _kinds(role.name, settings, row)
    valued = [place for place in found if not place.statement.is_loop and not place.draws and not place.changes]
    wrong = sources_first([p for p in valued if not any(among(numbers(flow.values(p)[1]), kind) for kind in kinds)])
    if role.name == "choose_action":
        wrong += _in_sampler(caller, arguments, found)
    tests = [place for place in found if any(place in each.guards for each in found) and not place.statement.is_loop]
    wrong += tests * (role.name == "evaluate")
    wrong[:0] = [start for first in wrong[:1] for start in first.starts if any(numbers(flow.values(start)[1]))]
    return wrong + sorted(found, key=lambda place: (not place.computes, not place.container, place.statement.is_loop))


def _kinds(role: str, settings: dict[str, float], row: list[float]) -> Kinds:
    """What right code in a role may compute from our arguments."""
    if role in POLICIES:
        chances = parts_of_policies(np.array([settings.get("epsilon", np.nan)]), len(row))
        return [[x for x in chances.tolist() if x % 1 or x < 1], row[1:2], row, [1], [len(row)]]
    kinds = parts_of_returns(REWARDS, Convention(gamma=settings.get("gamma")))
    repeated = np.array([G for x, G in zip(STATES, kinds[0][1:], strict=True) if x == STATES[0]])
    sums = np.array([repeated.cumsum(), repeated[::-1].cumsum()])
    return kinds + [[*kinds[0], *each.ravel()] for each in (sums, sums / np.arange(1, len(repeated) + 1))]


def _in_sampler(caller: Caller, arguments: dict[str, Any], places: list[Place]) -> list[Place]:
    """Its answers where it should never explore, and where it always should, tell the stage that is wrong."""
    coins = [p for p in places if p.notes(Noted.THRESHOLD) or any(site.name in UNIFORM_DRAWS for site in p.draws)]
    draws, choosing = [p for p in places if p.draws and p not in coins], [p for p in places if p.chooses]
    with suppress(Raised):
        never, always = (set(caller(arguments | {"epsilon": epsilon})) for epsilon in (0.0, 1.0))
        if len(never) == 1 and never != {1}:
            return choosing + coins + draws
        if never == {1} and always != {1} and len(always) < len(arguments["q_values"]):
            return draws + coins + choosing
    return coins + draws + choosing
