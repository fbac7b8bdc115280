"""`mcspec verify`."""

import click

from mcspec_check.cli.options import as_json, verbose


@click.command("verify")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Draw other inputs for the laws.")
@as_json
@verbose
def command(seed: int, as_json: bool, verbose: bool) -> int:
    """Run every law, proof and witness on the reference."""
    from collections import Counter

    from mcspec_check.catalogue import entries
    from mcspec_check.verifying import verify

    report = verify(seed)
    if as_json or verbose or not report:
        report.show(as_json, verbose)
        return report.exit_status
    (subject,) = report.subjects
    width = max(len(result.law) for result in subject.results)
    for result in subject.results:
        click.echo(f"pass  {result.law:<{width}}  {', '.join(entries()[result.law].cites)}".rstrip())
    kinds = Counter(entries()[result.law].kind for result in subject.results)
    witnesses = kinds.total() - kinds["law"] - kinds["proof"]
    click.echo(
        f"PASS  {subject.convention}: {kinds['law']} laws, {kinds['proof']} proofs and {witnesses} witnesses hold"
        + (f"; {subject.laws_not_run} not run" if subject.laws_not_run else "")
    )
    return 0
