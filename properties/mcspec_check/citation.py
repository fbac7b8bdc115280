"""References to the specification or to parts of it, and to the two texts that it specifies."""

from collections.abc import Callable, Mapping
from datetime import date

from mcspec import SPEC_VERSION
from mcspec_check import __version__

AUTHOR = "The mcspec contributors"
YEAR = 2027
TITLE = "mcspec: An executable specification of on-policy Monte Carlo control"
POST = "（《机器学习》完整版系列）第16章强化学习——16.7 同策略蒙特卡罗强化学习"
POST_URL = "https://blog.csdn.net/qiy_icbc/article/details/129798369"

# The parts to cite are given by id, each with the words that name it. This one is the whole specification.
WHOLE = {"": ""}

_TEX = str.maketrans({"_": r"\_", "ε": r"$\varepsilon$"})


def bibtex(parts: Mapping[str, str]) -> str:
    """The post's address is given twice, since plain.bst and the other standard styles drop `url`."""
    ours = (
        f"""\
@misc{{mcspec-{SPEC_VERSION}{id and f"-{id}"},
  author = {{{{{AUTHOR}}}}},
  title = {{{{{TITLE}}}}},
  year = {{{YEAR}}},
  version = {{{SPEC_VERSION}}},
  note = {{{part and f"{part.translate(_TEX)}. "}Specification {SPEC_VERSION} (mcspec {__version__})}}
}}
"""
        for id, part in parts.items()
    )
    return f"""\
{"".join(ours)}@misc{{qiy-icbc-16.7,
  author = {{{{qiy\\_icbc}}}},
  title = {{{POST}}},
  howpublished = {{CSDN blog post, \\texttt{{{POST_URL.translate(_TEX)}}}}},
  url = {{{POST_URL}}}
}}
@book{{zhou2016,
  author = {{Zhou, Zhihua}},
  title = {{机器学习 ({{Machine Learning}})}},
  publisher = {{Tsinghua University Press}},
  address = {{Beijing}},
  year = {{2016}}
}}"""


def apa(parts: Mapping[str, str]) -> str:
    whole = f"{TITLE} (Specification version {SPEC_VERSION}; software version {__version__}) [Computer software]."
    entries = [f"{AUTHOR}. ({YEAR}). {part and f'{part}. In '}{whole}" for part in parts.values()]
    entries += [
        f"qiy_icbc. (n.d.). {POST} [On-policy Monte Carlo reinforcement learning]. CSDN. {POST_URL}",
        "Zhou, Z. (2016). 机器学习 [Machine learning]. Tsinghua University Press.",
    ]
    return "\n".join(entries)


def gbt7714(parts: Mapping[str, str]) -> str:
    """An online source carries the day on which it is cited."""
    whole = f"{AUTHOR}. {TITLE}[CP]. Specification {SPEC_VERSION}, software {__version__}. {YEAR}"
    entries = [f"{whole}{part and f': {part}'}." for part in parts.values()]
    entries += [
        f"qiy_icbc. {POST}[EB/OL]. [{date.today()}]. {POST_URL}.",
        "周志华. 机器学习[M]. 北京: 清华大学出版社, 2016.",
    ]
    return "\n".join(f"[{number}] {entry}" for number, entry in enumerate(entries, start=1))


STYLES: dict[str, tuple[str, Callable[[Mapping[str, str]], str]]] = {
    "bibtex": ("BibTeX", bibtex),
    "apa": ("APA", apa),
    "gbt7714": ("GB/T 7714", gbt7714),
}
