"""One examination of a learner: its own runs and a set of probes, held to each law of training."""

import numpy as np

from mcspec_check.diagnose.candidates import Candidates
from mcspec_check.diagnose.tables import Explanation
from mcspec_check.findings import Finding, Kind, Part, Verdict
from mcspec_check.judge.actions import ActionJudge, Need
from mcspec_check.judge.episodes import episode_findings
from mcspec_check.judge.table import account, on_assumption, on_right_table
from mcspec_check.judge.world import World, ends_episodes, world_of
from mcspec_check.laws.training import TABLE
from mcspec_check.load.role import BEST_LACKS_ITS_SHARE, Learner
from mcspec_check.record import plans
from mcspec_check.record.probing import Probing
from mcspec_check.record.recording import Recording
from mcspec_check.record.rounded_rewards import reward_slack
from mcspec_check.replay.model import Model
from mcspec_check.spec import Spec

# On a program's own world, so many further probes at most, and none of more episodes than this.
MOST_FURTHER, MOST_EPISODES = 4, 6000


class Exam:
    """`rewards` bounds what the probes pay. `found` is None if no run gave a table."""

    def __init__(self, learner: Learner, spec: Spec, seed: int, rewards: tuple[float, float] | None = None) -> None:
        self.learner, self.spec = learner, spec
        self.takes = learner.role.takes if learner.role else frozenset()
        self.own = learner.role.own if learner.role else {}
        self._scripted = bool(learner.role and learner.role.scripted)
        self.probing = Probing(learner.role, spec, seed, rewards) if learner.role else None
        if self.probing:
            self.probing.add_for_tables()
        self.found = self._explain()
        self.actions = ActionJudge()
        if learner.kind is Kind.CONTROL and not self.is_another_algorithm:
            self._watch_actions()

    @property
    def runs(self) -> list[Recording]:
        return [run for run in self.learner.runs if run.size] + (self.probing.runs if self.probing else [])

    @property
    def world(self) -> World | None:
        return world_of(self.learner.runs, self.spec.env or self.learner.env_id)

    @property
    def has_table(self) -> bool:
        return all(run.log.has_table for run in self.learner.runs if run.log)

    @property
    def is_another_algorithm(self) -> bool:
        """Whether the signs of another algorithm stand. A right table outweighs them, and so may a named fault."""
        if self.found and self.found.right and any(run.q.any() for run in self.runs):
            return False
        is_named = bool(self.found and self.found.faults)
        return bool(self.learner.resembles or (self.learner.writes_while_playing and not is_named))

    @property
    def has_wrong_table(self) -> bool:
        """Whether its table is wrong beyond doubt. If the table's law fails all the same, a probe made it raise."""
        if not self.found:
            return False
        if self.found.right:  # but for an assumption that its world may not meet
            return bool(self.found.models[0].faults) and not (self.probing and self.probing.raised)
        # A fit to a named fault shows that a program was read rightly. Labels that look alike in a file may mimic one.
        return not self.learner.doubt or bool((self.found.faults or self.found.flags) and not self.runs[0].log)

    def findings(self) -> dict[str, Finding]:
        """By law. A failure of the table has no example yet."""
        found = [self._on_table()] if self.has_table else []
        found += self.actions.findings() if self.learner.kind is Kind.CONTROL else []
        return {finding.law: finding for finding in found + episode_findings(self.learner, self.probing)}

    def _explain(self) -> Explanation | None:
        if not (self.runs and self.has_table):
            return None
        may_be_other = bool(self.learner.resembles or self.learner.writes_while_playing)
        return account(self.runs, self.spec, self.takes, self._ends_episodes, quick=may_be_other)

    def _on_table(self) -> Finding:
        learner, found, raised = self.learner, self.found, self.probing.raised if self.probing else []
        if found and not found.right and self.has_wrong_table:
            message = found.note or "its table is not the one that its own episodes give"
            return Finding(
                TABLE, Verdict.FAIL, (), message, None, found.faults, found.flags and found.flags + self._horizon_flag
            )
        if any(error.kind == BEST_LACKS_ITS_SHARE for _, error in raised):
            return Finding(TABLE, Verdict.FAIL, faults=("probabilities-not-normalised",), part=Part.POLICY)
        if raised:
            return Finding(TABLE, Verdict.FAIL)
        if not (found and found.right):
            return Finding(TABLE, Verdict.INCONCLUSIVE, message=learner.doubt or "no run gave a table to judge")
        model = found.models[0]
        if model.faults:
            return on_assumption(model, self.world, self._authors_gamma)
        starts = [run.start is not None and not run.log and np.nan_to_num(run.start).any() for run in self.runs]
        if self.spec.spec == "zhou" and all(starts):
            return Finding(TABLE, Verdict.FAIL, message="its Q does not start from 0, as that of Fig. 16.10 does")
        allowed = Candidates(self.spec, self.runs, self.takes)
        return on_right_table(model, allowed, self._ends_episodes, self._horizon_flag)

    @property
    def _horizon_flag(self) -> str:
        """What advice must add for a learner that looks at no flag of its world."""
        length = self.probing.limits.length if self.probing and self.probing.fixed_length else None
        return f" --horizon {length}" if length and not self.spec.horizon else ""

    @property
    def _authors_gamma(self) -> float | None:
        gammas = [self.spec.gamma, *(run.gamma for run in self.learner.runs), self.own.get("gamma")]
        return next((gamma for gamma in gammas if gamma is not None), None)

    @property
    def _ends_episodes(self) -> bool:
        return ends_episodes(self.learner.runs, self.spec)

    def _watch_actions(self) -> None:
        """Feed the judge of actions every run, and then further probes for as long as it needs them."""
        probing = self.probing
        if probing:
            self._keep_explained(probing.add_for_actions())
        self._feed_all()
        left = {
            Need[name]: [p for p in each if self._scripted or p.episodes <= MOST_EPISODES]
            for name, each in plans.FURTHER.items()
        }
        left[Need.OTHER_EPSILON] *= "epsilon" in self.takes and self.spec.epsilon is None
        played = 0
        while probing and (self._scripted or played < MOST_FURTHER):
            if not (need := self.actions.need(exhausted=[need for need in left if not left[need]])):
                return
            # Beside a wrong table, a mere doubt about the actions is not worth more runs.
            if not (self.actions.failed or (self.found and self.found.right)):
                return
            if not (run := probing.add(left[need].pop(0))):
                return
            played += 1
            if self._keep_explained([run]):
                self._feed(run)
            else:
                self._feed_all()

    def _keep_explained(self, new: list[Recording]) -> bool:
        """Whether the account still stands. A table may go wrong only in a long run, or fit another model too."""
        if self.found and all(run.fits(model) for run in new for model in self.found.models):
            return True
        self.found = self._explain()
        return False

    def _feed_all(self) -> None:
        for rounded in (False, True):  # allowing for rounded rewards takes another reading of the log
            self.actions = ActionJudge(self.spec.schedule, declared=self.spec.epsilon, own=self.own.get("epsilon"))
            self._models = self._believed()
            for run in self.runs:
                self._feed(run, rounded)
            if not (any(run.log and run.log.reward_error for run in self.runs) and self.actions.failed):
                return

    def _believed(self) -> list[Model]:
        """The models of the Q that it may have acted on."""
        if not self.has_table:
            return Candidates(self.spec, self.runs).stated
        models = list(self.found.models[:1]) if self.found else []
        # At α = 1 both orders of an episode's updates can end in the same table.
        other = [model.reordered() for model in models if model.convention.alpha or model.faults]
        return models + [model for model in other if all(run.fits(model) for run in self.runs)]

    def _feed(self, run: Recording, rounded: bool = False) -> None:
        if run.states_replaced:
            return
        models, log = [run.settled(model) for model in self._models], run.log
        if not log:
            is_scripted = self._scripted and not self.learner.runs  # a probe shows it the masks of its own world too
            self.actions.feed(run, models, scripted=is_scripted, doubt="" if models else self.learner.doubt)
            return
        if log.first_reading.replay.model not in models:
            log.first_reading.kept.clear()  # or two readings of a long log would be held at once
        slack = 2 * float(np.max(reward_slack(run, models[0]))) if rounded and models else 0.0
        is_guess = not log.has_table and any(model.fitted for model in self._models)
        guess = "the actions do not fit, but the Q behind them is a guess: give --q, or --spec and --gamma" * is_guess
        self.actions.feed(run, models, slack=slack, doubt=log.unsure_order or guess)
