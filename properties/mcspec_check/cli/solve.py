"""`mcspec solve`"""

import json

import click

from mcspec_check.errors import InputError


@click.command("solve", short_help="Print the exact values of a problem.")
@click.argument("name", metavar="PROBLEM")
@click.option("--horizon", type=click.IntRange(min=1), metavar="T", help="Each problem has a default.")
@click.option("--epsilon", default="1", metavar="E", help="Make π ε-greedy on the optimal values, and not uniform.")
@click.option("--json", "as_json", is_flag=True, help="Print the values in full as JSON, and nothing else.")
def command(name: str, horizon: int | None, epsilon: str, as_json: bool) -> int:
    """Print the optimal values, the values of a policy π, and where the table of Fig. 16.10 goes under π.

    PROBLEM is a JSON file, a Gymnasium id such as FrozenLake-v1, or one of: watermelon, bandit, mixed-horizons,
    worst-policy, worse-step, biased-visits.
    """
    from mcspec_check.problems import load, numbers, printing, solving

    rate, problem = numbers.probability(epsilon, "--epsilon"), load(name)
    T = horizon or problem.horizon
    if not (problem.mdp and T):
        raise InputError(f"{problem.name} does not publish its probabilities, so it cannot be solved; `run` can run it")
    solution = solving.solve(problem.mdp, T, rate)
    if as_json:
        settings = {"problem": problem.name, "horizon": T, "epsilon": str(rate)}
        click.echo(json.dumps({"format": 1, **settings, **printing.solution_json(solution)}))
    else:
        click.echo("\n".join(printing.solved(problem.name, T, rate, solution)))
    return 0
