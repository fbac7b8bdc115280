"""`mcspec check`"""

import contextlib
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mcspec_check.cli import options


@click.command("check")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--exec", "commands", metavar="COMMAND", multiple=True, help="A program that speaks the protocol.")
@options.convention
@click.option("--seed", type=int, help="Repeat the probes of an earlier run.")
@click.option("--timeout", type=float, default=30.0, metavar="SECONDS", help="For each subject.  [default: 30]")
@click.option("--jobs", type=click.IntRange(1, 256), help="Subjects at a time.  [default: one for each core, up to 8]")
@click.option("--csv", "sheet", type=Path, metavar="FILE", help="Write a grade sheet.")
@click.option("--html", "page", type=Path, metavar="FILE", help="Write the whole report as one page.")
@options.as_json
def command(
    targets: tuple[str, ...],
    commands: tuple[str, ...],
    seed: int | None,
    timeout: float,
    jobs: int | None,
    sheet: Path | None,
    page: Path | None,
    as_json: bool,
    **spec_fields: Any,
) -> int:
    """Judge code, and name its mistake.

    A TARGET is file.py, file.ipynb or a module, with an optional :name of a function, a Class.method or a line.
    """
    from mcspec_check.checking import Checker
    from mcspec_check.load.targets import Command, expanded
    from mcspec_check.output import whole
    from mcspec_check.spec import Spec

    targets = tuple(each for target in targets for each in expanded(target))
    subjects = [*targets, *map(Command, commands)]
    for path, option in (sheet, "--csv"), (page, "--html"):
        if path and (path.suffix.lower() in (".py", ".ipynb") or sheet == page or str(path) in targets):
            raise click.UsageError(f"{option} would overwrite {path}: give it a file of its own")
    checker = Checker(Spec(**spec_fields), seed, timeout)
    _on_signals(_interrupt)
    with contextlib.ExitStack() as stack:  # the files are opened first, so that a bad path wastes no run
        sheet, page = (path and stack.enter_context(whole(path)) for path in (sheet, page))
        hidden = len(subjects) < 2 or not sys.stderr.isatty()
        bar = click.progressbar(subjects, label="checking", show_pos=True, file=sys.stderr, hidden=hidden)
        with contextlib.suppress(KeyboardInterrupt), bar:
            checker.run(subjects, jobs or min(os.cpu_count() or 1, 8), lambda: bar.update(1))
        report = checker.report
        if not report.subjects:
            raise click.Abort
        if sheet:
            report.write_csv(sheet)
        if page:
            report.write_html(page)
    report.show(as_json)
    if len(report.subjects) < len(subjects):
        click.echo(f"mcspec: interrupted after {len(report.subjects)} of {len(subjects)} subjects", err=True)
        return 130
    return report.exit_status


def _on_signals(handler: Callable[..., None]) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    _on_signals(lambda *_: None)  # a second Ctrl-C must not cut the clearing up short
    raise KeyboardInterrupt
