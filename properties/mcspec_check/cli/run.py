"""`mcspec run`"""

import json
import sys
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcspec_check.errors import InputError
from mcspec_check.output import sheet
from mcspec_check.spec import MAX_HORIZON

if TYPE_CHECKING:
    from mcspec_check.problems.running import Result, Run, Watcher

EPISODES, STEPS, TRACED = 20_000, 200_000, 3  # what a run takes if it is not told


@click.command("run", short_help="Run the reference on a problem, beside the exact values.")
@click.argument("name", metavar="PROBLEM", required=False)
@click.option(
    "--method",
    type=click.Choice(("monte-carlo", "two-step"), case_sensitive=False),
    help="monte-carlo (default): Fig. 16.10. two-step: sample uniformly, estimate the model, plan in it.",
)
@click.option("--episodes", type=click.IntRange(1, 10**12), metavar="M", help="Default: some seconds' worth.")
@click.option("--horizon", type=click.IntRange(1, MAX_HORIZON), metavar="T", help="Each problem has a default.")
@click.option("--epsilon", metavar="E", help="The chance of exploring. Default: 0.1.")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="The same seed gives the same run. Default: 0.")
@click.option("--trace", is_flag=True, help=f"Write out each update, of {TRACED} episodes by default.")
@click.option(
    "--episode",
    "typed",
    multiple=True,
    metavar="STEPS",
    help='Trace this episode instead of a run: "dry water 1, healthy wait -1". Repeat it for more.',
)
@click.option("--plot", type=Path, metavar="FILE", help="Draw the estimates against their limit, as PNG, SVG or PDF.")
@click.option("--log", type=Path, metavar="FILE", help="Save every step as CSV, for `audit`.")
@click.option("--q", type=Path, metavar="FILE", help="Save the learned table as CSV, for `audit`.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else.")
def command(name: str | None, horizon: int | None, trace: bool, typed: tuple[str, ...], **options: Any) -> int:
    """Run Fig. 16.10, and print the table and policy that it learns beside the exact values.

    PROBLEM is anything that `solve` takes, or another Gymnasium id with discrete states, such as Blackjack-v1.
    """
    if typed:
        _refuse("--episode", **options)
        _trace_typed(name, horizon, typed)
    elif name:
        _run(name, horizon, trace, **options)
    else:
        raise InputError("give a PROBLEM, such as watermelon, or an --episode to trace")
    return 0


def _refuse(beside: str, **options: Any) -> None:
    for option, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{option.removeprefix('as_')} cannot be used with {beside}")


def _trace_typed(name: str | None, horizon: int | None, texts: tuple[str, ...]) -> None:
    from mcspec_check.problems import load
    from mcspec_check.problems.trace import Paper, typed

    mdp, paper = load(name).mdp if name else None, Paper()
    for number, trajectory in enumerate([typed(text, mdp, horizon) for text in texts], start=1):
        click.echo("\n".join(paper.work(number, trajectory)))
    click.echo("\n".join(paper.table()))


def _run(
    name: str,
    horizon: int | None,
    trace: bool,
    method: str | None,
    episodes: int | None,
    epsilon: str | None,
    seed: int | None,
    as_json: bool,
    **files: Path | None,
) -> None:
    from mcspec_check.problems import USUAL_HORIZON, load, numbers, printing, running, saving

    if trace:
        _refuse("--trace", json=as_json)
    paths = [path.resolve() for path in files.values() if path]
    if len({*paths, Path(name).resolve()}) <= len(paths):
        raise InputError("the problem, --log, --q and --plot must all be different files")
    problem = load(name)
    horizon = horizon or problem.horizon
    if method == "two-step":
        _refuse("--method two-step", epsilon=epsilon, trace=trace, plot=files["plot"])
        epsilon, horizon = "1", horizon or USUAL_HORIZON
    episodes = episodes or (TRACED if trace else min(EPISODES, STEPS // (horizon or 1) or 1))
    rate = float(numbers.probability("0.1" if epsilon is None else epsilon, "--epsilon"))
    run = running.Run(problem, method or "monte-carlo", episodes, horizon, rate, seed or 0)
    result = _watched(run, trace, **files)

    advice = [saving.audit_advice(run, files["log"], files["q"])] if files["log"] else []
    if as_json:
        settings = {field.name: getattr(run, field.name) for field in fields(run)} | {"problem": problem.name}
        click.echo(json.dumps({"format": 1, **settings, **printing.result_json(result)}))
    else:
        click.echo("\n".join([*printing.ran(run, result), *advice]))


def _watched(run: "Run", trace: bool, log: Path | None, q: Path | None, plot: Path | None) -> "Result":
    """Do the run, and save it. Every file is opened first, and takes its name only if all goes well."""
    from mcspec_check.output import whole
    from mcspec_check.problems import running, saving
    from mcspec_check.problems.plot import Plot
    from mcspec_check.problems.trace import tracer

    with ExitStack() as stack:
        watchers: list[Watcher] = []
        if trace:
            watchers.append(tracer(run.problem, click.echo))
        elif sys.stderr.isatty():
            every = max(1, run.episodes // 1000)
            bar = stack.enter_context(click.progressbar(length=run.episodes, file=sys.stderr, update_min_steps=every))
            watchers.append(lambda *_: bar.update(1))
        if log:
            rows = stack.enter_context(sheet(log, "episode", "state", "action", "reward"))
            watchers.append(saving.logger(run, rows))
        if q:
            table = stack.enter_context(sheet(q, "state", "action", "q"))
        if plot:
            drawing, canvas = Plot(run, plot), stack.enter_context(whole(plot))
            watchers.append(drawing.watch)
        result = (running.two_steps if run.method == "two-step" else running.monte_carlo)(run, watchers)
        if q:
            table.writerows(saving.table_rows(result.learned))
        if plot:
            drawing.save(canvas, result)
    return result
