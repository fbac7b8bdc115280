"""`mcspec check`"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from mcspec_check.cli import options
from mcspec_check.errors import InputError
from mcspec_check.text import printable


@click.command("check")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--exec", "commands", metavar="COMMAND", multiple=True, help="A program that speaks the protocol.")
@options.convention
@click.option("--seed", type=int, help="Repeat the probes of an earlier run.")
@click.option("--timeout", type=float, default=30.0, metavar="SECONDS", help="For each subject.  [default: 30]")
@click.option("--jobs", type=click.IntRange(1, 256), help="Subjects at a time.  [default: one for each core, up to 8]")
@click.option("--csv", "sheet", type=Path, metavar="FILE", help="Write a grade sheet.")
@click.option("--html", "page", type=Path, metavar="FILE", help="Write the whole report as one page.")
@click.option("--gradescope", type=Path, metavar="FILE", help="Write Gradescope's results.json, for one submission.")
@options.as_json
@options.verbose
def command(
    targets: tuple[str, ...],
    commands: tuple[str, ...],
    seed: int | None,
    timeout: float,
    jobs: int | None,
    sheet: Path | None,
    page: Path | None,
    gradescope: Path | None,
    as_json: bool,
    verbose: bool,
    **spec_fields: Any,
) -> int:
    """Judge code, and name its mistake.

    A TARGET is file.py, file.ipynb or a module, with an optional :name of a function, a Class.method or a line.
    """
    from mcspec_check.batch import Checker
    from mcspec_check.load.targets import Command, expanded
    from mcspec_check.spec import Spec

    targets = tuple(each for target in targets for each in expanded(target))
    subjects = [*targets, *map(Command, commands)]
    if gradescope and len(subjects) > 1:
        raise click.UsageError(f"--gradescope is for one submission, not {len(subjects)}")
    _refuse_bad_paths({"--csv": sheet, "--html": page, "--gradescope": gradescope}, targets)
    checker = Checker(Spec(**spec_fields), seed, timeout)
    _on_signals(_interrupt)
    with contextlib.suppress(KeyboardInterrupt), _progress(len(subjects)) as show:
        checker.run(subjects, jobs or min(os.cpu_count() or 1, 8), show)
    report = checker.report
    if not report.subjects:
        raise click.Abort

    report.show(as_json, verbose)
    files = (report.write_csv, sheet), (report.write_html, page), (report.write_gradescope, gradescope)
    written = [_save(write, path) for write, path in files if path]
    if len(report.subjects) < len(subjects):
        click.echo(f"mcspec: interrupted after {len(report.subjects)} of {len(subjects)} subjects", err=True)
        return 130
    return report.exit_status if all(written) else 2


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    """On a terminal, a check that takes over a second keeps one line up to date, and wipes it at the end."""
    start, line = time.monotonic(), ""

    def show(done: int) -> None:
        nonlocal line
        if (seconds := int(time.monotonic() - start)) and sys.stderr.isatty():
            line = f"checking: {done}/{total} done, {seconds} s"
            click.echo(f"\r{line}", nl=False, err=True)

    try:
        yield show
    finally:
        click.echo(line and f"\r{' ' * len(line)}\r", nl=False, err=True)


def _refuse_bad_paths(paths: dict[str, Path | None], targets: tuple[str, ...]) -> None:
    """Refuse, before any time is spent, a file that has no folder or that would replace code or another file."""
    taken = set(map(os.path.realpath, targets))
    for option, path in paths.items():
        if path is None:
            continue
        if path.suffix.lower() in (".py", ".ipynb") or os.path.realpath(path) in taken:
            raise click.UsageError(f"{option} would overwrite {path}: give it a file of its own")
        if path.is_dir():
            raise click.UsageError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise click.UsageError(f"cannot write {path}: there is no folder {path.parent}")
        taken.add(os.path.realpath(path))


def _save(write: Callable[[Path], None], path: Path) -> bool:
    """Write one file and say whether that worked. If not, say why, so that the other files are still written."""
    try:
        write(path)
    except (InputError, OSError) as error:
        why = f"cannot write {path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        click.echo(f"mcspec: {printable(why)}", err=True)
        return False
    return True


def _on_signals(handler: Callable[..., None]) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    _on_signals(lambda *_: None)  # a second Ctrl-C must not cut the clearing up short
    raise KeyboardInterrupt
