"""Settling, by further trials, what a learner lets us choose and what it fixes for itself."""

from dataclasses import replace

from mcspec_check.load.environment import Flavour, NoSuchAction
from mcspec_check.load.learners import Learner
from mcspec_check.load.program import Program
from mcspec_check.load.role import Role
from mcspec_check.load.trials import MANY_ACTIONS, Trial, first_to_run
from mcspec_check.spec import Spec

MANY_STATES = 601


class Calibration:
    def __init__(self, program: Program, learner: Learner, spec: Spec) -> None:
        self._spec, self._own = spec, Flavour.of(program.env_id)
        self._first, table = first_to_run(program, learner, self._own, spec.actions)
        self._binder = self._first.outcome.binder
        self._knobs = program.knobs.read_by(learner.node) if learner.node else []
        self._trial = self._first.driven(table=table, literals=frozenset({"episodes"} - self._binder.names.keys()))
        self.is_paid = bool(table and table.paid)

    def role(self) -> Role:
        self._settle_sites()
        self._settle_count()
        actions = self._spec.actions or self._fixed_actions()
        takes, own = self._binder.takes(self._spec), self._binder.own()
        takes -= set() if self._trial.driver.counted else {"episodes"}
        names = {kind: name for kind, name in self._binder.names.items() if kind in takes | {"env", "cap"}}
        bound = [name if name == kind else f"{name} = {kind}" for kind, name in names.items()]
        bound += self._read_literals(takes, own)
        lengths = {len(taken) for taken in self._first.outcome.env.played}
        if self._first.length > Trial.length and lengths:
            own["horizon"] = min(lengths)
        spare_steps = int("cap" in self._binder.names and lengths == {self._first.length - 1})
        driver = replace(self._trial.driver, spare_steps=spare_steps, resizes=self._resizes())
        is_boundless = driver.resizes and self._trial.flavoured(states=MANY_STATES).is_paid
        states = MANY_STATES if is_boundless else driver.flavour.states
        binding = f"{driver.learner}{' ' * driver.learner.is_script}({', '.join(bound)})".removesuffix(" ()")
        binding += f"; Q is {driver.table.where}" if driver.table else ""
        binding += f"; {driver.flavour.api}, {driver.flavour.observations} states"
        binding += f", {actions} actions" if actions else ""
        return Role("train", driver, binding, frozenset(takes), own, actions, states)

    def _settle_sites(self) -> None:
        """Episodes that it plays to test itself change no table."""
        sites = set(self._first.outcome.env.sites)
        if len(sites) > 1:
            sites = {site for site in sites if self._trial.driven(training=frozenset({site})).is_paid} or sites
        if sites and not self._first.outcome.error:
            self._trial = self._trial.driven(training=frozenset(sites))

    def _settle_count(self) -> None:
        trial = self._trial
        overran = "episodes" not in self._binder.names and abs(len(trial.outcome.env.played) - trial.episodes) > 1
        table, outcome = trial.driver.table, trial.outcome
        if overran or table and not outcome.stopped and table.where not in outcome.places:  # it keeps Q to itself
            self._trial = trial.driven(counted=False, fewest=max(trial.driver.fewest, 100))
        elif not trial.driver.fewest and replace(trial, episodes=1).outcome.error:
            self._trial = trial.driven(fewest=trial.episodes)

    def _fixed_actions(self) -> int | None:
        """The only number of actions that the code is written for, if there is one."""
        table, flavour, outcome = self._trial.driver.table, self._trial.driver.flavour, self._first.outcome
        if not table:
            return None
        wide = replace(self._trial.flavoured(actions=MANY_ACTIONS), episodes=4 * self._trial.episodes)
        if flavour.actions < MANY_ACTIONS and isinstance(wide.outcome.error, NoSuchAction):
            return None  # no count that is written into the code could make it overshoot a larger one
        if self._own:
            if "env" not in self._binder.names or not wide.is_paid or len(set(wide.actions)) < MANY_ACTIONS - 2:
                return self._own.actions
            return None if max(range(MANY_ACTIONS), key=wide.actions.count) >= self._own.actions else self._own.actions
        if flavour.actions == MANY_ACTIONS and outcome.env.counted_actions:
            return None
        in_table = [action for _, action, _ in table.rows(outcome.places.get(table.where, {}), flavour)]
        return max([1, *in_table, *self._first.actions]) + 1

    def _resizes(self) -> bool:
        """Whether a probe may have just the states that it needs, which spares code that loops over them all."""
        flavour = self._trial.driver.flavour
        is_free = not self._own and flavour.observations == "integer" and flavour.states == Flavour().states
        return is_free and not self._trial.flavoured(states=3).outcome.error

    def _read_literals(self, takes: set[str], own: dict[str, float]) -> list[str]:
        """Where there is no parameter, turn a literal ε or γ if the run answers to that, and else only read it."""
        names, notes = self._binder.names, []
        kinds = ["gamma", "alpha", "epsilon"]
        if self._spec.schedule == "any":
            kinds.append("first epsilon")
            self._trial = self._trial.driven(first_epsilon=True)
            if "first epsilon" in names and "epsilon" not in takes:
                takes.add("epsilon")
                notes.append(f"{names['first epsilon']} = epsilon")
        for kind in kinds:
            setting, knobs = kind.removeprefix("first "), [knob for knob in self._knobs if knob.kind == kind]
            values = {knob.value for knob in knobs}
            if not knobs or kind in names or setting in takes:
                continue
            own |= {setting: knobs[0].value} if len(values) == 1 else {}
            if setting != "alpha" and getattr(self._spec, setting) in (None, *values) and self._turns(kind):
                takes.add(setting)
                notes.append(f"the literal {knobs[0].name} = {setting}")
            elif len(values) == 1:
                notes.append(f"{knobs[0].name} read as {knobs[0].value:g}")
        return notes

    def _turns(self, kind: str) -> bool:
        turned = self._trial.driven(literals=self._trial.driver.literals | {kind})
        if kind == "gamma":
            answers = replace(turned, gamma=0.25).rows != replace(turned, gamma=0.75).rows
        else:
            answers = replace(turned, epsilon=0.05).actions != replace(turned, epsilon=0.95).actions
        if answers:
            self._trial = turned
        return answers
