"""Running one learner on one probe."""

import sys
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mcspec_check.load import harvest
from mcspec_check.load.binding import GENERATORS, Binder, Unbound, seed_everything
from mcspec_check.load.environment import Flavour, ProbeEnv, Site, Stop
from mcspec_check.load.learners import Learner
from mcspec_check.load.program import Program
from mcspec_check.load.role import BEST_LACKS_ITS_SHARE, REFUSED_SETTING, Raised

SPARE_EPISODES = 5  # so that a learner is still in its loop, with its table, when we stop it


@dataclass
class Outcome:
    env: ProbeEnv
    binder: Binder
    places: dict[str, Any]
    result: Any = None
    stopped: bool = False  # by us, before it had finished
    error: BaseException | None = None


@dataclass(frozen=True)
class Driver:
    """A learner, with all that trials have settled about it."""

    program: Program
    learner: Learner
    flavour: Flavour
    generator: str = "random.Random"
    literals: frozenset[str] = frozenset()  # the kinds of literal that we turn, for want of parameters
    fewest: int = 0  # it needs this many episodes, or a multiple, as `i % (n // 100)` does; we stop it early
    counted: bool = True  # it stops after the episodes that we ask for
    first_epsilon: bool = False  # ε goes to the start of its schedule
    spare_steps: int = 0  # its cap is exclusive
    resizes: bool = False  # the number of states may follow the probe
    training: frozenset[Site] | None = None
    table: harvest.Table | None = None

    def play(self, script: list[dict[str, Any]], seed: int, values: dict[str, Any]) -> Outcome:
        asked = len(script) + SPARE_EPISODES * (not self.counted)
        if self.fewest and (asked < self.fewest or self.fewest >= 100):
            asked += -asked % self.fewest
        stop_it = asked > len(script)
        values = values | {"episodes": asked, "seed": seed} | ({} if self.first_epsilon else {"least epsilon": 0.0})
        values["rng"] = GENERATORS[self.generator](seed + 2)
        if "horizon" in values:
            values["cap"] = values["horizon"] + self.spare_steps
        if self.first_epsilon and "epsilon" in values:
            values["first epsilon"] = values["epsilon"]
        turned = {kind: values[kind] for kind in self.literals & values.keys()}
        limit = len(script) if stop_it else 2 * len(script) + 2
        env = ProbeEnv(self.flavour, script, seed, limit, self.training, self.program.env_id)
        seed_everything(seed)
        namespace = self.program.load(env, turned, self.learner.upto)
        outcome = Outcome(env, Binder(namespace, self.program.outline, env, values), {})
        seed_everything(seed + 3)
        env.caller = sys._getframe()
        try:
            outcome.result = self.learner.start(self.program, namespace, outcome.binder)
        except Stop:
            outcome.stopped = True
        except Unbound:
            raise
        except (Exception, SystemExit) as error:
            outcome.error = error
            return outcome
        self.learner.finish(self.program, namespace)
        outcome.places = harvest.places(outcome.result, outcome.binder.objects, env, namespace)
        has_result = hasattr(outcome.result, "__len__") or callable(outcome.result)
        if "env" in outcome.binder.names and not (outcome.stopped or has_result):
            # A table that is neither returned nor kept is of no use to the caller.
            outcome.places = {where: x for where, x in outcome.places.items() if not where.startswith(harvest.LOCAL)}
        return outcome

    def __call__(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The role `train`. Q is None where we had to stop the learner before it gave one."""
        values = {kind: value for kind, value in arguments.items() if kind in ("epsilon", "gamma", "alpha", "horizon")}
        states = arguments["n_states"] if self.resizes else self.flavour.states
        sized = replace(self, flavour=replace(self.flavour, states=states, actions=arguments["n_actions"]))
        play = partial(sized.play, arguments["script"], arguments["seed"], values)
        outcome = play()
        if outcome.error:
            lacks_share = "sum to 1" in str(outcome.error) and _best_lacks_its_share(play, arguments["n_actions"])
            refuses = isinstance(outcome.error, AssertionError) or "must" in str(outcome.error)
            kind = BEST_LACKS_ITS_SHARE if lacks_share else REFUSED_SETTING if refuses else ""
            raise Raised(self.program.describe(outcome.error), kind)
        seeds = set(outcome.env.seeds)
        return {
            "actions": outcome.env.played,
            "q": sized.rows(outcome),
            "reseeds": len(outcome.env.seeds) > 1 and len(seeds) == 1 and None not in seeds,
        }

    def rows(self, outcome: Outcome) -> list[tuple[int, int, float]] | None:
        if not self.table:
            return None
        wheres = [self.table.where, *(filter(harvest.is_named_q, outcome.places) if outcome.stopped else ())]
        for where in wheres:
            try:
                return [row for row in self.table.rows(outcome.places[where], self.flavour) if row[2]]
            except (KeyError, TypeError):
                continue
        if outcome.stopped:
            return None
        raise Raised(f"{self.table.where} is no longer a table of numbers")


def _best_lacks_its_share(play: Callable[[], Outcome], n: int) -> bool:
    """NumPy does not say which probabilities it refused, so look for them in what was last returned or stored."""
    returned: deque[Any] = deque(maxlen=8)
    outer = sys.getprofile()
    sys.setprofile(
        lambda frame, event, value: returned.append(value) if event == "return" and value is not None else None
    )
    try:
        outcome = play()
    finally:
        sys.setprofile(outer)
    outcome.env.frames = [frame for frame, _ in traceback.walk_tb(getattr(outcome.error, "__traceback__", None))][1:]
    rows = (
        row for value in harvest.places(list(returned), {}, outcome.env, {}).values() for row in harvest.rows(value)
    )
    # Each of the others has ε/n, and that is also what the sum lacks.
    return any(
        len(row) == n and sum(row) < 1 and sum(abs(sum(row) + p - 1) < 1e-6 for p in row) >= n - 1 for row in rows
    )
