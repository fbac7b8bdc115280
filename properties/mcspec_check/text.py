"""Showing numbers, commands and users' text."""

import os
import re
import shlex
from collections.abc import Sequence
from fractions import Fraction


def printable(text: str) -> str:
    r"""Give users' text as one line that cannot steer a terminal.

    >>> print(printable("瓜\x1b[2J\n"))
    瓜\x1b[2J\n
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def inert(text: str) -> str:
    """Give text as a cell that a spreadsheet will not run as a formula.

    >>> inert("=1+1"), inert("-1")
    ("'=1+1", '-1')
    """
    return f"'{text}" if re.match(r"(?![-+][\d.]+$)\s*[-=+@]", text) else text


def command_line(words: Sequence[str]) -> str:
    """Join words into a command that can be pasted into this system's shells."""
    return " ".join(map(quoted_for_windows if os.name == "nt" else shlex.quote, words))


def quoted_for_windows(word: str) -> str:
    r"""Quote a word so that cmd and PowerShell both take it as it is.

    Within double quotes PowerShell still acts on $ and `, and no quoting of those suits both shells. Such a word is
    quoted for PowerShell, the default one.

    >>> print(*map(quoted_for_windows, [r"hw\mc.py:train", "mc(1).py", "a&b.py", "$a.py"]))
    hw\mc.py:train "mc(1).py" "a&b.py" '$a.py'
    """
    if re.fullmatch(r"[\w./\\:+-]+", word):
        return word
    if re.search("[$`“”„]", word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    doubled = re.sub(r'(\\+)(?="|$)', r"\1\1", word)  # a backslash before a quote would escape it
    return '"' + doubled.replace('"', '""') + '"'


def operand(path: str) -> str:
    """Write a file's name so that it will not be taken for an option."""
    return os.path.join(".", path) if path.startswith("-") else path


def exact(value: float | Fraction) -> str:
    """Write an expected value as a person would: as a short fraction where it is one.

    >>> exact(1 / 3), exact(2.0), exact(0.123456789)
    ('1/3', '2', '0.123456789')
    """
    near = Fraction(value).limit_denominator(1000)
    size = abs(float(value))
    is_short = near.denominator == 1 or len(str(abs(near))) <= 7
    return str(near) if is_short and abs(float(near) - float(value)) <= 1e-13 * size < 1e-4 else decimal(value)


def decimal(value: float | Fraction) -> str:
    """Write an observed value, to ten digits.

    >>> decimal(0.5), decimal(2.0)
    ('0.5', '2')
    """
    return f"{float(value) + 0.0:.10g}"
