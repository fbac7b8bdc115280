"""`mcspec audit`"""

import os
from pathlib import Path
from typing import Any

import click

from mcspec_check.cli import options


@click.command("audit")
@click.argument("log", type=click.Path(path_type=Path))
@click.option("--q", metavar="TABLE", type=Path, help="The run's final table, with the columns state, action, q.")
@options.convention
@click.option("--write-q", metavar="FILE", type=Path, help="Write the right table for this log, as CSV.")
@options.as_json
@options.verbose
def command(log: Path, q: Path | None, write_q: Path | None, as_json: bool, verbose: bool, **spec_fields: Any) -> int:
    """Judge a recorded run: is its table right, and were its actions ε-greedy?

    LOG is CSV, TSV or Parquet with the columns episode, state, action, reward.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own keeps 50 MB more
    from mcspec_check.auditing import audit

    report = audit(log, q, write_q=write_q, **spec_fields)
    report.show(as_json, verbose)
    return report.exit_status
