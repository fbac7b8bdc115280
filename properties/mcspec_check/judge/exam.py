"""A learner's runs on all the probes, which its laws share."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from mcspec_check.diagnose.tables import Explanation, Hints, explain
from mcspec_check.findings import Finding
from mcspec_check.judge.actions import Judge
from mcspec_check.load.role import REFUSED_SETTING, Lost, Raised, Role
from mcspec_check.record.playing import Played, play
from mcspec_check.record.probes import CONFIRMING, FURTHER, LAST, PLANS, UNPAID, Episode, Limits, Plan, Probe, probe
from mcspec_check.replay.steps import Run
from mcspec_check.spec import Spec

SMALL_PLANS = 8
_RANGED = ("epsilon", "gamma", "alpha")


class Exam:
    def __init__(self, role: Role, spec: Spec, seed: int, own: list[Any]) -> None:
        self.own = own
        self.role, self.spec, self._seed = role, spec, seed
        self.played: list[Played] = []
        self.raised: list[tuple[Probe, Raised]] = []
        self.lost: Lost | None = None  # kept, so that a time-out on a late probe erases no earlier failure
        self.remarks: list[str] = []
        self.limits = Limits(spec.actions or role.actions, role.states, spec.horizon, ragged=spec.discounted)
        self.overshoots: dict[bool, Played] = {}  # by whether the episode was truncated
        self.fixed_length: int | None = None
        if role.scripted:
            self._survey()
        for plan in PLANS if role.scripted else PLANS[:4]:
            self.add(plan)

    def _survey(self) -> None:
        """Episodes of one step show whether it heeds the flags, or runs a fixed T as Fig. 16.10 does."""
        n = self.limits.actions or 2
        for truncated in (False, True):
            script = [Episode(states=[0, 1], rewards=[[1.0] * n], truncated=truncated)] * 2
            try:
                played = play(self.role, self.spec, Probe(script, n, 0.5), horizon=self.spec.horizon or 4)
            except Raised:
                continue  # it may rely on its horizon; if not, it will raise again
            except Lost as lost:
                self.lost = lost
                return
            if any(len(taken) > 1 for taken in played.actions):
                self.overshoots[truncated] = played
        lengths = {len(taken) for played in self.overshoots.values() for taken in played.actions}
        if len(self.overshoots) == 2 and len(lengths) == 1 and all(p.q is not None for p in self.overshoots.values()):
            self.fixed_length = lengths.pop()
        own = None if "horizon" in self.role.takes else self.fixed_length or self.role.own.get("horizon")
        self.limits = replace(
            self.limits,
            length=self.spec.horizon or (own and int(own)) or None,
            ragged=self.limits.ragged and not self.fixed_length,
            truncates=bool(self.fixed_length) or True not in self.overshoots,
        )

    def add(self, plan: Plan) -> Played | None:
        try:
            if not self.lost:
                made = probe(plan, self.limits, seed=self._seed * 100 + len(self.played) + len(self.raised))
                self.played.append(play(self.role, self.spec, made))
                return self.played[-1]
        except Lost as lost:
            self.lost = lost
        except Raised as error:
            if self._is_refusal(plan, error):
                self.remarks.append(f"it refuses a value at the end of a range, which was then left out: {error}")
                self._seed += 1
                epsilon, gamma, alpha = (min(0.99, max(0.01, getattr(plan, name))) for name in _RANGED)
                return self.add(replace(plan, epsilon=epsilon, gamma=gamma, alpha=alpha))
            if error.kind != "misfit":
                self.raised.append((made, error))
        return None

    def _is_refusal(self, plan: Plan, error: Raised) -> bool:
        """Code may insist that 0 < ε < 1. That narrows its domain, and computes nothing wrong."""
        at_an_end = any(getattr(plan, name) in (0, 1) and name in self.role.takes for name in _RANGED)
        return at_an_end and error.kind == REFUSED_SETTING

    @property
    def runs(self) -> list[Run]:
        return self.own + [played.run for played in self.played if played.run and played.actions]

    @cached_property
    def cap(self) -> int | None:
        """The length at which it cuts every longer episode, if there is one."""
        pairs = {(len(taken), len(e["rewards"])) for played in self.played for e, taken in played.episodes}
        longest = max((taken for taken, _ in pairs), default=0)
        is_cap = any(taken < due for taken, due in pairs) and all(taken == min(due, longest) for taken, due in pairs)
        return longest if is_cap and longest > 1 and not self.spec.horizon else None

    @cached_property
    def account(self) -> tuple[Spec, Hints, Explanation]:
        """What it is held to once its own code has been heard, and how its tables compare."""
        spec, own = self.spec, self.role.own
        hints = Hints(own.get("gamma"), own.get("alpha"), *self._start())
        found = explain(self.runs, spec, hints)
        if not found.right and not spec.discounted and self.cap and "horizon" not in self.role.takes:
            padded = explain(self.runs, spec, replace(hints, horizon=self.cap))
            if padded.right:
                self.remarks.append(f"it pads short episodes with zeros up to T = {self.cap} (E7)")
                return spec, replace(hints, horizon=self.cap), padded
        is_unused = found.reading and found.reading.gamma == 1 and own.get("gamma", 1) < 1
        if is_unused and spec.discounted and spec.gamma is None and "gamma" not in self.role.takes:
            spec = replace(spec, gamma=own["gamma"])
            found = explain(self.runs, spec, hints)
        if not found.right and not spec.discounted and "gamma" in self.role.takes:
            found = self._with_gamma(found, hints)
        return spec, hints, found

    @cached_property
    def actions(self) -> list[Finding]:
        """The findings of the sequential test, on the shape of its policy and then on its rate."""
        found = self.account[2] if self.runs else Explanation(None, False)
        judge = self._judge(found)
        for plan in self._further(judge, found.right) if found.model else ():
            if not (played := self.add(plan)) or not played.run:
                break
            if found.right and not found.reproduces(played.run):
                del self.account  # its table goes wrong only in so long a run, or fits another reading
                found = self.account[2]
                return self._judge(found).findings()
            judge.feed(played.run, found.model_for(played.run))
        if judge.failed and all(map((other := found.reordered()).reproduces, self.runs)):
            judge = min(judge, self._judge(other), key=lambda each: (each.failed, len(each.suspects) != 1))
        return judge.findings()

    def _judge(self, found: Explanation) -> Judge:
        judge = Judge(self.spec.schedule)
        for run in self.runs:
            judge.feed(run, found.model_for(run))
        return judge

    def _further(self, judge: Judge, right: bool) -> Iterator[Plan]:
        """The plans that could still change a finding. Beside a wrong table, a doubt is not worth long runs."""
        yield from takewhile(lambda _: judge.suspects, CONFIRMING)
        yield from takewhile(lambda _: (right or judge.failed) and not judge.settled, FURTHER)
        yield from takewhile(lambda _: right and judge.starved, LAST)

    def _start(self) -> tuple[float, float]:
        """The middle and the half-range of its initial Q, as its unvisited pairs show it."""
        untouched = []
        for run in self.runs:
            is_left = np.zeros(run.q.shape, bool)
            is_left[run.steps.state] = True
            is_left[run.steps.state, run.steps.action] = False
            untouched += run.q[is_left & np.isfinite(run.q)].tolist()
        if any(untouched) and self.spec.discounted:  # a mistake may also write there, but not if nothing is paid
            with contextlib.suppress(Raised, Lost):
                unpaid = play(self.role, self.spec, probe(UNPAID, self.limits, self._seed)).q
                largest = np.inf if unpaid is None else np.abs(unpaid[np.isfinite(unpaid)]).max(initial=0)
                untouched = [value for value in untouched if abs(value) <= 10 * largest]
        low, high = min(untouched, default=0.0), max(untouched, default=0.0)
        return (low + high) / 2, (high - low) * 1.5  # its other cells may lie a little outside the range seen

    def _with_gamma(self, found: Explanation, hints: Hints) -> Explanation:
        """At its default γ, often 1, code for the other convention can hide a mistake or look like one."""
        if found.reading and not found.reading.discounted:
            return found
        with contextlib.suppress(Raised, Lost):
            again = [play(self.role, self.spec, p.probe, gamma=p.probe.gamma) for p in self.played[:SMALL_PLANS]]
            wider = explain([played.run for played in again if played.run] or self.runs, self.spec, hints)
            if wider.model:
                return replace(found, faults=wider.faults, flags=wider.flags, note=wider.note)
        return found
