"""The names of states and actions, which must agree however a program happened to print them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from mcspec_check.replay.steps import Ints

# A leading zero makes a word: "011" and "0011" may well be two states.
_NUMERAL = re.compile(r"[-+]?((0|[1-9][0-9]{0,300})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
# NumPy's names for its scalars, and the quote that keeps a spreadsheet from running a cell.
_DRESSING = re.compile(r"\bnp\.(?:\w+\(([^()]*)\)|(True|False)_)|^'(?=[-=+@][^']*$)")
_PADDED = re.compile(r"-?[0-9]\.[0-9]+e\+[0-9]+")  # as NumPy and Octave write every number, and so a state
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[][()]|[^][(),;\s]+""")
_SPELLINGS = {"true": "1", "false": "0", "[": "(", "]": ")"}


def text(label: object) -> str:
    """Give a label as it is shown. Bytes that are not UTF-8 are escaped, so that they still tell labels apart."""
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace").strip()
    if isinstance(label, str | int):
        return str(label).strip()
    if hasattr(label, "tolist"):
        return text(label.tolist())
    if isinstance(label, list | tuple):
        return f"({', '.join(repr(str(part)) if isinstance(part, str) else text(part) for part in label)})"
    if isinstance(label, set | frozenset):
        return "{" + ", ".join(sorted(map(text, label))) + "}"
    if type(label).__repr__ is object.__repr__ and type(label).__str__ is object.__str__ and hasattr(label, "__dict__"):
        return type(label).__name__ + text(list(vars(label).values()))  # its address would tell equal ones apart
    return "" if label is None or isinstance(label, float) and math.isnan(label) else str(label).strip()


def listed(names: Sequence[str]) -> str:
    """Join the first few names, for a message."""
    return ", ".join([name[:30] for name in names[:6]] + ["..."] * (len(names) > 6))


def frozen(label: object) -> object:
    """Give a label that can be a key, and that stays as it is when a program changes its state in place."""
    try:
        hash(label)
    except TypeError:
        return text(label)
    return label if isinstance(label, str | int | tuple) else text(label)


def key(name: str) -> str:
    """Give one spelling for all the ways of writing a whole number or a tuple.

    Decimals are left alone, since "1.1" and "1.10" may be two cells of a grid.

    >>> key("1.0"), key("1e+05"), key("(12, 3, False)"), key("[12.  3.  0.]"), key("NA")
    ('1', '100000', '( 12 3 0 )', '( 12 3 0 )', 'NA')
    """
    if name.isdigit():
        return name
    name = _DRESSING.sub(r"\1\2", unicodedata.normalize("NFC", name))
    if name.startswith(("(", "[", "c(")) and name.endswith((")", "]")):
        return " ".join(map(_atom, _TOKEN.findall(name.removeprefix("c"))))
    return _atom(name)


def _atom(word: str) -> str:
    if len(word) > 2 and word[0] == word[-1] in "'\"":
        word = word[1:-1]
    if not _NUMERAL.fullmatch(word):
        return _SPELLINGS.get(word.lower(), word)
    if word.lstrip("+-").isdigit():
        return str(int(word))
    return str(int(float(word))) if float(word).is_integer() else word


def likeness(name: str) -> str:
    """Give a label without the differences that careless typing makes."""
    return unicodedata.normalize("NFKC", name).casefold().strip(" .\0")


def _loose(spelling: str) -> str:
    """Give a key without its brackets, letter case and last digits."""
    words = (_atom(word) for word in _TOKEN.findall(spelling.casefold()) if word not in "()[]")
    return " ".join(f"{float(w):.7g}" if "." in w and _NUMERAL.fullmatch(w) else w for w in words)


class Labels:
    """Numbers labels from 0, in the order in which they come."""

    def __init__(self, labels: Iterable[object] = ()) -> None:
        self.names: list[str] = []
        self.numbers: dict[str, int] = {}  # by key
        self.number(labels)

    def __len__(self) -> int:
        return len(self.names)

    def number(self, labels: Iterable[object]) -> Ints:
        """Give each label's number, adding those that are new. A blank one gets -1."""
        return np.array([self._number(text(label)) for label in labels], dtype=np.intp)

    def _number(self, name: str) -> int:
        if not name:
            return -1
        number = self.numbers.setdefault(key(name), len(self.names))
        if number == len(self.names):
            self.names.append(key(name) if _PADDED.fullmatch(name) else name)
        return number

    def find(self, others: "Labels") -> Ints:
        """Give our number for each of the other labels, or -1. Those left over may match loosely, if one to one."""
        found = np.array([self.numbers.get(k, -1) for k in others.numbers], dtype=np.intp)
        if (found >= 0).all():
            return found
        ours = [(_loose(k), i) for k, i in self.numbers.items() if k not in others.numbers]
        theirs = [(_loose(k), i) for k, i in others.numbers.items() if ours and k not in self.numbers]
        uses, numbers = Counter(k for k, _ in ours + theirs), dict(ours)
        for k, i in theirs:
            if uses[k] == 2:
                found[i] = numbers.get(k, -1)
        return found

    def whole_numbers(self) -> list[int]:
        """Give the labels as integers, or nothing unless they all are."""
        return [int(k) for k in self.numbers] if all(re.fullmatch(r"-?[0-9]{1,18}", k) for k in self.numbers) else []
