"""Finding the kind of environment in which a learner runs. A guess stands only if its table fits the recording."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mcspec_check.load import harvest
from mcspec_check.load.binding import GENERATORS, Unbound
from mcspec_check.load.driver import Driver, Outcome
from mcspec_check.load.environment import APIS, OBSERVATIONS, Flavour, NoSuchAction
from mcspec_check.load.learners import Learner
from mcspec_check.load.program import Program

MANY_ACTIONS = 12


class Broken(Exception):
    """The learner raised in every kind of environment."""


class NoTable(Exception):
    """The learner ran, and left nothing that we can read as Q."""


@dataclass(frozen=True)
class Trial:
    """One run of a learner on a plain script. `replace` gives another, which runs when its outcome is asked for."""

    driver: Driver
    epsilon: float = 0.6
    episodes: int = 24
    length: int = 8
    gamma: float | None = None

    @cached_property
    def script(self) -> list[dict[str, Any]]:
        """The states are spread over the whole range. Of many actions, the best is a late one but not the last."""
        end, n = self.driver.flavour.states - 1, self.driver.flavour.actions
        rewards = [harvest.PAY * (1 + a % max(n - 1, 1) / 20) for a in range(n)]
        states = itertools.cycle(range(end - 1, -1, -(end // 10 + 1)))
        return [_episode([*itertools.islice(states, self.length), end], rewards) for _ in range(self.episodes)]

    @cached_property
    def outcome(self) -> Outcome:
        gamma = {} if self.gamma is None else {"gamma": self.gamma}
        return self.driver.play(self.script, 1, {"epsilon": self.epsilon, "horizon": self.length, **gamma})

    @property
    def rows(self) -> object:
        return None if self.outcome.error else self.driver.rows(self.outcome)

    @cached_property
    def table(self) -> harvest.Table | None:
        played = zip(itertools.cycle(self.script), self.outcome.env.played)
        visited = [pair for episode, taken in played for pair in zip(episode["states"], taken, strict=False)]
        return harvest.find(self.outcome.places, self.driver.flavour, visited)

    @property
    def is_paid(self) -> bool:
        return bool(self.table and self.table.paid)

    @property
    def actions(self) -> list[int]:
        return [action for episode in self.outcome.env.played for action in episode]

    def driven(self, **changes: Any) -> "Trial":
        return replace(self, driver=replace(self.driver, **changes))

    def flavoured(self, **changes: Any) -> "Trial":
        return self.driven(flavour=replace(self.driver.flavour, **changes))


def _episode(states: list[int], rewards: list[float]) -> dict[str, Any]:
    return {"states": states, "rewards": [rewards] * (len(states) - 1), "truncated": False}


def first_to_run(
    program: Program, learner: Learner, own: Flavour | None, actions: int | None
) -> tuple[Trial, harvest.Table | None]:
    """The table is None if the learner takes actions that do not exist, which is left for the laws to show."""
    plain = Trial(Driver(program, learner, Flavour(), literals=frozenset({"episodes"})))
    greedy = replace(plain.driven(literals=frozenset({"episodes", "epsilon"})), epsilon=0)
    # Code may divide by `episodes // 100`, crash only when it explores, or need episodes as long as its own T.
    easier = [replace(plain.driven(fewest=n), episodes=n) for n in (100, 1000)] + [greedy, replace(plain, length=256)]
    tried: list[Trial] = []
    for base in [plain, *easier]:
        flavours = _flavours(own, actions) if base in (plain, greedy) else _hopeful(tried)
        for trial in _trials(base, flavours):
            if not (trial.actions or trial.outcome.error or "env" in trial.outcome.binder.names):
                raise Unbound("it takes no environment, and uses none that we can replace")
            if trial.is_paid:
                return trial, trial.table
            tried.append(trial)
            if trial.outcome.error and len(trial.outcome.env.played) >= trial.episodes:
                break  # it failed after its training, so the environment was not at fault
        if ran := [trial for trial in tried if not trial.outcome.error]:
            return _unpaid(program, ran)
    furthest = max(tried, key=lambda trial: len(trial.actions))
    error = furthest.outcome.error
    if isinstance(error, NoSuchAction) and furthest.outcome.env.counted_actions and not program.outline.worlds:
        return furthest, None
    _refuse_if_incomplete(program)
    raise Broken(program.describe(error or Exception()))


def _flavours(own: Flavour | None, declared: int | None) -> Iterator[Flavour]:
    actions = [declared] if declared else [own.actions] if own else [MANY_ACTIONS, 6, 5, 4, 3, 2]
    first, most = own or Flavour(), Flavour().states
    sizes, kinds = dict.fromkeys([first.states, 16, 4]), dict.fromkeys([first.observations, *OBSERVATIONS])
    for states, n, kind, api in itertools.product(sizes, actions, kinds, APIS):
        states -= states == n  # or code that mixes the two counts up would run
        yield Flavour(api, kind, states if kind == "integer" else min(states, most), n)


def _hopeful(tried: list[Trial]) -> list[Flavour]:
    hopeful = (t for t in tried if len(t.actions) > 1 or isinstance(t.outcome.error, ArithmeticError))
    return list(dict.fromkeys(trial.driver.flavour for trial in hopeful))


def _trials(base: Trial, flavours: Iterable[Flavour]) -> Iterator[Trial]:
    for flavour in flavours:
        for generator in GENERATORS:
            yield (trial := base.driven(flavour=flavour, generator=generator))
            if "rng" not in trial.outcome.binder.names:
                break


def _unpaid(program: Program, ran: list[Trial]) -> tuple[Trial, harvest.Table]:
    """It numbers the states in its own way, or else its table does not take in the rewards."""
    is_answer = ran[0].table and ran[0].table.where == harvest.RESULT
    for trial in [] if is_answer else ran[:10]:
        end, n = trial.driver.flavour.states - 1, trial.driver.flavour.actions
        script = [_episode([x, end], [harvest.PAY * 1.1**x] * n) for x in range(end)]
        once = replace(trial.driver, counted="episodes" in trial.outcome.binder.names).play(
            script, 1, {"epsilon": trial.epsilon, "horizon": 1}
        )
        if table := harvest.learned(once.places, [taken[0] for taken in once.env.played]):
            return trial, table
    _refuse_if_incomplete(program)
    if not ran[0].table or program.outline.worlds:
        raise NoTable
    return ran[0], ran[0].table


def _refuse_if_incomplete(program: Program) -> None:
    if program.absent_calls:
        raise Broken(f"it calls {', '.join(sorted(program.absent_calls))}, which is not installed")
