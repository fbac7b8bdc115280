"""A learner's runs on our probes."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from mcspec_check.load.role import MISFIT, REFUSED_SETTING, Lost, Raised, Role
from mcspec_check.record.plans import FOR_ACTIONS, FOR_TABLES, OWN_WORLD_ACTIONS, OWN_WORLD_TABLES, SMALL, Plan
from mcspec_check.record.playing import Played, play
from mcspec_check.record.probes import Episode, Limits, Probe, probe
from mcspec_check.record.recording import Recording
from mcspec_check.replay.model import Model
from mcspec_check.spec import Spec

RANGED = ("epsilon", "gamma", "alpha")
INSIDE = (0.01, 0.99)  # the range that is left to code that refuses 0 or 1
USUAL_EPSILON = 0.1
SURVEY_HORIZON = 4


class Probing:
    """Plays plans, and keeps what came of them. `rewards` bounds all that they pay."""

    def __init__(self, role: Role, spec: Spec, seed: int, rewards: tuple[float, float] | None = None) -> None:
        self.role, self.spec, self._seed = role, spec, seed * 100
        self.played: list[Played] = []
        self.raised: list[tuple[Probe, Raised]] = []
        self.lost: Lost | None = None  # kept, so that a time-out on a late probe erases no earlier failure
        self.remarks: list[str] = []
        self.overshoots: dict[bool, Played] = {}  # runs that went past an episode's end, by whether it was truncated
        self.fixed_length: int | None = None  # of a learner that looks at no flag
        # Code that is given its T may divide by that, so its episodes all last so long.
        ragged = spec.discounted or not (spec.spec or "horizon" in role.takes)
        actions, longest = spec.actions or role.actions, None if spec.is_strict else role.longest
        self.limits = Limits(actions, role.states, spec.horizon, ragged, longest=longest, rewards=rewards)
        self._takes = role.takes
        try:
            if role.scripted:
                self._survey()
            if "gamma" in role.takes and not spec.discounted and self._takes_the_mean():
                self._takes = role.takes - {"gamma"}
        except Lost as lost:
            self.lost = lost

    @property
    def runs(self) -> list[Recording]:
        return [played.run for played in self.played if played.run]

    def settings(self, probe: Probe) -> dict[str, float]:
        """What is declared, or else what the probe asks for, as far as the learner takes it."""
        wanted = {name: getattr(probe, name) for name in RANGED}
        wanted["horizon"] = max(len(episode["rewards"]) for episode in probe.script)
        wanted |= {name: getattr(self.spec, name) for name in wanted if getattr(self.spec, name) is not None}
        return {name: value for name, value in wanted.items() if name in self._takes}

    def play(self, probe: Probe, **overrides: float) -> Played:
        """Play a probe without keeping it."""
        return play(self.role, probe, self.settings(probe) | {k: v for k, v in overrides.items() if k in self._takes})

    def draw(self, plan: Plan) -> Probe:
        """A probe with a seed of its own."""
        self._seed += 1
        return probe(plan, self.limits, self._seed - 1)

    def add_for_actions(self) -> list[Recording]:
        """Play the plans that try the choice of actions, and give their runs."""
        return [run for plan in (FOR_ACTIONS if self.role.scripted else OWN_WORLD_ACTIONS) if (run := self.add(plan))]

    def add_for_tables(self) -> None:
        """Play the plans that try the table. If γ is declared, one more has another, to show whether it is used."""
        for plan in FOR_TABLES if self.role.scripted else OWN_WORLD_TABLES:
            self.add(plan)
        if self.spec.gamma is not None and "gamma" in self._takes:
            self.add(SMALL, gamma=0.9 if self.spec.gamma < 0.7 else 0.5)

    def add(self, plan: Plan, **overrides: float) -> Recording | None:
        """Play a plan, and give its run if it has one."""
        if self.lost:
            return None
        made = self.draw(plan)
        try:
            self.played.append(self.play(made, **overrides))
            return self.played[-1].run
        except Lost as lost:
            self.lost = lost
        except Raised as error:
            if (tamer := self._tamer(plan, error)) != plan:
                run = self.add(tamer, **overrides)
                remark = f"it cannot run with a very small or large ε, γ or α, which was then left out: {error}"
                self.remarks += [remark] * bool(run and remark not in self.remarks)
                return run
            if error.kind not in (MISFIT, REFUSED_SETTING):
                self.raised.append((made, error))
        return None

    def _tamer(self, plan: Plan, error: Raised) -> Plan:
        """The plan with settings that the code may need. That narrows its domain, and computes nothing wrong."""
        if error.kind == REFUSED_SETTING:  # as by `assert 0 < epsilon < 1`
            epsilon, gamma, alpha = (min(max(getattr(plan, name), INSIDE[0]), INSIDE[1]) for name in RANGED)
            return replace(plan, epsilon=epsilon, gamma=gamma, alpha=alpha)
        if not error.kind and "epsilon" in self._takes and self.spec.epsilon is None:
            # A schedule that takes a fixed amount from ε goes below 0 if we start it lower than its author does.
            return replace(plan, epsilon=max(plan.epsilon, self.role.own.get("epsilon", USUAL_EPSILON)))
        return plan

    @cached_property
    def cap(self) -> int | None:
        """The length at which it cuts every longer episode, if there is one."""
        pairs = {(len(taken), len(e["rewards"])) for played in self.played for e, taken in played.episodes}
        longest = max((taken for taken, _ in pairs), default=0)
        is_cap = any(taken < due for taken, due in pairs) and all(taken == min(due, longest) for taken, due in pairs)
        return longest if is_cap and longest > 1 and not self.spec.horizon else None

    def _survey(self) -> None:
        """Learn from episodes of one step whether it heeds the flags, or runs a fixed T as Fig. 16.10 does."""
        n = self.limits.actions or 2
        for truncated in (False, True):
            script = [Episode(states=[0, 1], rewards=[[1.0] * n], truncated=truncated)] * 2
            with suppress(Raised):  # it may rely on its horizon; if not, it will raise again
                played = self.play(Probe(script, n, 0.5), horizon=self.spec.horizon or SURVEY_HORIZON)
                if any(len(taken) > 1 for taken in played.actions):
                    self.overshoots[truncated] = played
        lengths = {len(taken) for played in self.overshoots.values() for taken in played.actions}
        if len(self.overshoots) == 2 and len(lengths) == 1 and all(p.finished for p in self.overshoots.values()):
            self.fixed_length = lengths.pop()
        own = None if "horizon" in self.role.takes else self.fixed_length or self.role.own.get("horizon")
        self.limits = replace(
            self.limits,
            length=self.spec.horizon or (own and int(own)) or None,
            ragged=self.limits.ragged and not self.fixed_length,
            truncates=bool(self.fixed_length) or True not in self.overshoots,
        )

    def _takes_the_mean(self) -> bool:
        """Whether it is Fig. 16.10 when its γ is left as the author has it. We then never pass another."""
        made = probe(SMALL, self.limits, self._seed)
        with suppress(Raised):
            run = play(self.role, made, {k: v for k, v in self.settings(made).items() if k != "gamma"}).run
            return bool(run and run.longest > 1 and run.fits(Model(self.spec.convention(alpha=run.alpha))))
        return False
