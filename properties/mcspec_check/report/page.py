"""A report as HTML: the class's commonest mistakes, then a row for each subject that opens to its comment."""

from collections.abc import Sequence
from html import escape

from mcspec_check.findings import SourceLine, SubjectReport
from mcspec_check.report.causes import by_part, summary, verdict_of
from mcspec_check.report.comment import Line, comment
from mcspec_check.report.overview import commonest, total
from mcspec_check.text import printable

# These colours can be read on a light page and in a dark notebook.
STYLE = """<style>
.mcspec { font: 14px/1.5 system-ui, sans-serif; max-width: 80em; overflow-wrap: anywhere }
.mcspec .fail { color: #d93030 } .mcspec .error { color: #b843c9 }
.mcspec .inconclusive { color: #b07800 } .mcspec .pass { color: #1f9143 } .mcspec .label { color: #808080 }
.mcspec h2 { font-size: 1.2em; margin: 1.2em 0 0.4em }
.mcspec td { padding: 0.1em 1.5em 0.1em 0; vertical-align: top } .mcspec td:not(:last-child) { white-space: nowrap }
.mcspec details { border-top: 1px solid #8884 } .mcspec summary:hover { background: #8882 }
.mcspec summary { display: grid; grid-template-columns: 1em 8.5em 2fr 2fr 4fr; gap: 1em; padding: 0.3em 0 }
.mcspec summary { cursor: pointer } .mcspec summary::before { content: "+" }
.mcspec [open] > summary::before { content: "-" } .mcspec summary small { display: inline-block; margin-right: 0.7em }
.mcspec details > div { margin: 0.3em 0 1em 2em }
.mcspec p, .mcspec pre { font: 13px/1.5 ui-monospace, Consolas, monospace; margin: 0; white-space: pre-wrap }
.mcspec p { display: flex } .mcspec p > b { white-space: pre }
.mcspec pre { margin: 0.2em 0 0.5em 12ch; padding: 0.4em 0.8em; background: #8881 }
.mcspec mark { display: inline-block; width: 100%; color: inherit; background: #fc04 }
</style>"""


def page(subjects: Sequence[SubjectReport]) -> str:
    """A whole page, with no script and nothing to download."""
    head = '<meta charset="UTF-8"><meta name="viewport" content="width=device-width"><title>mcspec report</title>'
    return f'<!DOCTYPE html>\n<html lang="en">{head}\n{fragment(subjects)}\n</html>\n'


def fragment(subjects: Sequence[SubjectReport]) -> str:
    """The report as one element, which a notebook can display."""
    if len(subjects) == 1:
        body = _comment(subjects[0])
    else:
        body = f"{_mistakes(subjects)}<h2>{total(subjects)}</h2>\n{''.join(map(_row, subjects))}"
    return f'{STYLE}\n<div class="mcspec">\n{body}</div>'


def _mistakes(subjects: Sequence[SubjectReport]) -> str:
    rows = "".join(
        f"<tr><td><b>{count}</b> of {len(subjects)}</td><td>{_text(name)}</td><td>{_text(sentence)}</td></tr>\n"
        for count, name, sentence in commonest(subjects)
    )
    return f"<h2>Commonest mistakes</h2>\n<table>\n{rows}</table>\n" if rows else ""


def _row(subject: SubjectReport) -> str:
    verdicts = {part: verdict_of(results) for part, results in by_part(subject).items()}
    parts = "".join(f'<small class="{verdict}">{part}: {verdict}</small>' for part, verdict in verdicts.items())
    return (
        f'<details><summary><b class="{subject.verdict}">{subject.verdict.upper()}</b>'
        f"<span>{_text(subject.target)}</span><span>{parts}</span><span>{_text(summary(subject))}</span></summary>\n"
        f"<div>{_comment(subject)}</div></details>\n"
    )


def _comment(subject: SubjectReport) -> str:
    return "".join(map(_line, comment(subject)))


def _line(line: Line) -> str:
    label = f'<b class="{line.verdict or "label"}">{_text(line.label)}</b>'
    if line.source:
        return f"<p>{label}</p>{_in_context(line.source)}\n"
    return f"<p>{label}<span>{_text(line.text)}</span></p>\n"


def _in_context(source: SourceLine) -> str:
    """A line of code, marked, between its neighbours."""
    numbered = enumerate([*source.before, source.text, *source.after], start=source.line - len(source.before))
    lines = {number: _text(f"{number:>4}  {code.rstrip().expandtabs(4)}") for number, code in numbered}
    lines[source.line] = f"<mark>{lines[source.line]}</mark>"
    return "<pre>" + "\n".join(lines.values()) + "</pre>"


def _text(text: str) -> str:
    return escape(printable(text), quote=False)
