"""The `mcspec` command. Each subcommand is a module here, and imports its heavy libraries only when it runs."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

import click

from mcspec import SPEC_VERSION
from mcspec_check import __version__
from mcspec_check.errors import InputError

COMMANDS = ("check", "audit", "verify", "solve", "run", "show", "cite", "vectors")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def invoke(self, ctx: click.Context) -> object:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # click would exit with 1, which here means that a law failed
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        return status

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message=f"mcspec %(version)s, specification {SPEC_VERSION}")
def mcspec() -> None:
    """An executable specification of on-policy Monte Carlo control, and an oracle for your code."""


def main() -> None:
    """Run a subcommand, whose return value is the exit status."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool of threads is slow to start, and we never use it
    gc.set_threshold(100_000)  # by default it collects hundreds of times during the imports, and finds nothing
    atexit.register(gc.freeze)  # nor need it search the libraries for garbage at exit
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a file or a pipe in its local code page, which may have no ε and no Chinese.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        sys.exit(mcspec(prog_name="mcspec", standalone_mode=False, windows_expand_args=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        _refuse(error.format_message())
    except (InputError, OSError) as error:
        _refuse(str(error))
    except click.Abort:
        sys.exit(130)
    sys.exit(2)


def _refuse(message: str) -> None:
    from mcspec_check.text import printable

    click.echo(f"mcspec: {printable(message)}", err=True)
