"""A report as HTML, in which each row of a class opens to its details."""

from collections.abc import Iterable, Sequence
from html import escape

from mcspec_check.findings import SubjectReport
from mcspec_check.report.comment import Line, details, rows, total

# These colours can be read on a light page and in a dark notebook.
STYLE = """<style>
.mcspec { font: 13px/1.5 ui-monospace, Consolas, monospace }
.mcspec p { display: flex; margin: 0; white-space: pre-wrap; overflow-wrap: anywhere }
.mcspec b { white-space: pre; color: #808080 }
.mcspec .fail { color: #d93030 } .mcspec .error { color: #b843c9 }
.mcspec .inconclusive { color: #b07800 } .mcspec .pass { color: #1f9143 }
.mcspec summary { display: flex; cursor: pointer } .mcspec summary:hover { background: #8882 }
.mcspec summary::before { content: "+"; flex: 0 0 2ch } .mcspec [open] > summary::before { content: "-" }
.mcspec details > div { margin: 0.5em 0 1em 2ch; padding-left: 2ch; border-left: 2px solid #8886 }
</style>"""


def fragment(subjects: Sequence[SubjectReport]) -> str:
    if len(subjects) == 1:
        body = _lines(details(subjects[0]))
    else:
        body = _lines([total(subjects)]) + "".join(
            f"<details><summary>{_lines([row])}</summary><div>{_lines(details(subject))}</div></details>\n"
            for row, subject in zip(rows(subjects), subjects, strict=True)
        )
    return f'{STYLE}\n<div class="mcspec">\n{body}</div>'


def page(subjects: Sequence[SubjectReport]) -> str:
    head = '<!DOCTYPE html>\n<html lang="en"><meta charset="UTF-8"><title>mcspec report</title>'
    return f"{head}\n{fragment(subjects)}\n</html>\n"


def _lines(lines: Iterable[Line]) -> str:
    return "".join(
        f'<p><b class="{verdict or "field"}">{escape(label)}</b><span>{escape(text, quote=False)}</span></p>\n'
        for label, text, verdict in lines
    )
