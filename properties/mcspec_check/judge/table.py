"""The verdict on a learner's table, and what the learner was found to be."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcspec_check.diagnose.candidates import Candidates
from mcspec_check.diagnose.tables import Explanation, explain, is_bare_sum, nearest, recognise, start_hides_the_table
from mcspec_check.findings import Finding, Kind, Verdict
from mcspec_check.judge.world import World
from mcspec_check.laws.training import TABLE
from mcspec_check.record.recording import Recording
from mcspec_check.record.rounded_rewards import reward_slack
from mcspec_check.replay.model import Model
from mcspec_check.replay.rule import first_in_episode
from mcspec_check.replay.steps import BLOCK
from mcspec_check.replay.tolerance import CLEARLY_CLOSER, COARSE, FINE, usual_value
from mcspec_check.replay.variants.returns import DiscountIgnored, WholeEpisodeReturn
from mcspec_check.spec import Spec
from mcspec_check.text import decimal, exact

CELLS_SHOWN, CELLS_KEPT = 8, 1000
THIN_STEPS = 100_000  # read in search of a repeated pair, or of a reward before the last
SYMBOLS = {"gamma": "γ", "alpha": "α", "initial": "an initial Q"}
GIVE_ENV = "give --env with the id of the Gymnasium world that it is for"


@dataclass(frozen=True)
class WrongTable(Finding):
    """The finding on a saved table, which has its wrong cells listed."""

    cells_differing: int = 0
    cells: tuple[dict[str, Any], ...] = ()  # the worst first


def account(runs: list[Recording], spec: Spec, takes: Collection[str], ends_episodes: bool, quick: bool) -> Explanation:
    """Explain the runs' tables. Where a log's rewards may have been rounded, its slack is first widened for that."""
    run, allowed = runs[0], Candidates(spec, runs, takes)
    if run.log and run.log.reward_error and not run.fits(allowed.stated[0]):
        if model := recognise(allowed):
            return Explanation(replace(model, faults=()), True, (model,))
        slack = reward_slack(run, held := nearest(allowed))
        # A mistake that fits the rewards as they stand, to many more digits, is a better account than their rounding.
        if np.max(slack) > max(FINE * usual_value(run.replay(held).q), CLEARLY_CLOSER * np.max(run.slack)):
            found = explain(runs, spec, takes, ends_episodes)
            if found.models and not found.models[0].fitted:
                return found
        run.slack = run.slack + slack
    return explain(runs, spec, takes, ends_episodes, quick)


def on_assumption(model: Model, world: World | None, gamma: float | None) -> Finding:
    """The verdict on a table that is right only if its world pays at the end. `gamma` is the author's."""
    (variant,) = model.variants
    if issubclass(variant, DiscountIgnored) and gamma is not None and gamma < 1:
        return Finding(TABLE, Verdict.FAIL, message=f"{variant.sentence}, undiscounted", faults=(DiscountIgnored.id,))
    message = f"{variant.sentence}, which is right only in a world that pays at the end of an episode"
    if world and not world.pays_at_the_end:
        faults = (WholeEpisodeReturn.id,) * issubclass(variant, WholeEpisodeReturn)
        return Finding(TABLE, Verdict.FAIL, message=f"{message}, and its world pays sooner", faults=faults)
    if world and world.low < world.high:
        return Finding(TABLE, Verdict.PASS)
    return Finding(TABLE, Verdict.INCONCLUSIVE, message=message, advice="" if world else GIVE_ENV)


def on_right_table(model: Model, allowed: Candidates, ends_episodes: bool, horizon_flag: str) -> Finding:
    """A pass, unless the runs that a right model fits are too thin or too rough to show anything."""
    runs = allowed.runs

    def unsure(message: str, advice: str = "") -> Finding:
        return Finding(TABLE, Verdict.INCONCLUSIVE, message=message, advice=advice)

    if not any(run.replay(model).q[run.replay(model).visits > 0].any() for run in runs):
        return unsure("every return is 0, so almost any learner would leave this table")
    if not runs[0].log and all(
        run.fits(replace(model, faults=("keeps-last-return",), scheduled=False)) for run in runs
    ):
        return unsure("no pair was seen to get two different returns, so its run does not show how it averages them")
    if start_hides_the_table(model, runs):
        return unsure("its initial Q is unknown, and has not yet faded from enough pairs to judge the table")
    if is_bare_sum(model, allowed) and not ends_episodes and any(run.longest > 1 for run in runs):
        visits = "" if model.convention.first_visit else " --visits every"
        return unsure(
            "it sums its rewards and has no γ: that is Sutton and Barto's return with γ = 1, or else Fig. 16.10's "
            "mean with the division by T-t forgotten",
            f"give --spec zhou if it is meant to divide, or else --spec sutton-barto{visits}{horizon_flag}",
        )
    notes = _fitted_values(model)
    if np.any(runs[0].slack):
        replay = runs[0].replay(model)
        due, observed, _ = runs[0].against(replay)
        gap, usual = float((np.abs(due - observed) - replay.doubt)[replay.taken > 0].max()), usual_value(due)
        if gap > COARSE * usual:
            return unsure(f"rounding may explain a gap of {gap:.2g}", "write the numbers with more digits")
        notes += [f"the table is right to within {gap:.2g}, which the rounding of its input allows"] * (
            gap > FINE * usual
        )
    return Finding(TABLE, Verdict.PASS, message="; ".join(notes))


def _fitted_values(model: Model) -> list[str]:
    values = {"initial": model.initial, **vars(model.convention)}
    fitted = " and ".join(f"{SYMBOLS[name]} = {values[name]:g}" for name in model.fitted)
    return [f"the table is right for {fitted}"] if fitted else []


def with_cells(failure: Finding, run: Recording, model: Model) -> Finding:
    """The failure of a saved table, with its wrong cells and the oddities of its files."""
    assert run.log
    due, observed, wrong = run.against(run.replay(model))
    gaps = np.nan_to_num(np.abs(due[wrong] - observed[wrong]), nan=np.inf)
    cells = tuple(
        {
            "state": run.states[x],
            "action": run.actions[a],
            "expected": exact(due[x, a]),
            "observed": decimal(observed[x, a]),
        }
        for x, a in np.argwhere(wrong)[np.argsort(-gaps, kind="stable")[:CELLS_KEPT]].tolist()
    )
    others = [c for c in cells[:CELLS_SHOWN] if [c["state"], c["action"]] != (failure.counterexample or {}).get("pair")]
    lines = [
        failure.message,
        *("Q({state}, {action})  expected {expected}    got {observed}".format(**c) for c in others),
    ]
    lines.append(f"{len(gaps):,} of {due.size:,} cells differ" + "; --json lists more" * (len(gaps) > CELLS_SHOWN))
    fields: dict[str, Any] = vars(failure) | {"message": "\n".join(lines + run.log.oddities)}
    return WrongTable(**fields, cells_differing=len(gaps), cells=cells)


def unseen(runs: Sequence[Recording], model: Model) -> dict[str, str]:
    """What these runs could not have shown, by the part of the convention that it leaves open."""
    found = {
        "visits": "whether it counts first visits or every visit, as no episode repeated a pair",
        "rewards": "how it adds up rewards, as no step before the last was paid",
    }
    if model.faults:  # the assumption says so itself
        del found["rewards"]
    read, by_size = 0, sorted(runs, key=lambda run: run.size)
    for steps in (steps for run in by_size for block in run.blocks() for steps in block.split(BLOCK)):
        if "visits" in found and not first_in_episode(steps, steps.pair).all():
            del found["visits"]
        if "rewards" in found and not World.of([steps], False).pays_at_the_end:
            del found["rewards"]
        if not found or (read := read + len(steps.state)) > THIN_STEPS:
            return {part: f"{phrase} in the first {THIN_STEPS:,} steps" for part, phrase in found.items()}
    return found


def algorithm(model: Model, kind: Kind, shows_visits: bool) -> str:
    """The name of a convention, as in "first-visit control with discounted returns (Sutton and Barto)"."""
    convention = model.convention
    visits = ("first-visit " if convention.first_visit else "every-visit ") if shows_visits else "Monte Carlo "
    step = " and its own schedule for α" if model.scheduled else " and a constant α" if convention.alpha else ""
    if convention.gamma is None:
        return f"{visits}{kind} with mean returns{step} (Zhou's Fig. 16.10)"
    returns = "undiscounted" if convention.gamma == 1 and "gamma" not in model.follows else "discounted"
    return f"{visits}{kind} with {returns} returns{step} (Sutton and Barto)"
