"""`mcspec cite`."""

import click

from mcspec_check.citation import STYLES, WHOLE


@click.command("cite")
@click.argument("words", metavar="[ID]...", nargs=-1)
@click.option("--format", "style", type=click.Choice(list(STYLES), case_sensitive=False), help="Print this one alone.")
def command(words: tuple[str, ...], style: str | None) -> int:
    """Cite the specification, or the parts of it that the IDs name.

    The post and the book that it specifies are credited too.
    """
    parts = WHOLE
    if words:
        from mcspec_check.catalogue import find_all

        parts = {entry.id: entry.citation for entry in find_all(words)}
    if style:
        click.echo(STYLES[style][1](parts))
    else:
        click.echo("\n\n".join(f"{name}\n{write(parts)}" for name, write in STYLES.values()))
    return 0
