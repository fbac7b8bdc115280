"""The generated pages, `mcspec show` and `mcspec cite`."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from mcspec import SPEC_VERSION
from mcspec_check import __version__, citation
from mcspec_check.catalogue import EQUATIONS, entries
from mcspec_check.cli import show

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_generated_pages_are_fresh():
    for name, content in runpy.run_path(str(ROOT / "docs" / "generate.py"))["generated"]().items():
        assert read(f"docs/{name}") == content, "run: python docs/generate.py"


def test_each_id_has_one_anchor_and_each_link_has_its_target():
    pages = read("docs/specification.md"), read("docs/faults.md")
    assert sorted(re.findall(r'<a id="(.*?)">', "".join(pages))) == sorted(entries())
    for page in pages:
        headings = {heading.lower().replace(" ", "-") for heading in re.findall(r"^## (.*)", page, re.MULTILINE)}
        assert set(re.findall(r"\]\(#(.*?)\)", page)) <= headings | set(re.findall(r'<a id="(.*?)">', page))


def test_the_chinese_page_has_every_fault_and_erratum():
    page = read("docs/zh.md")
    explained = re.findall(r"^\| `([a-z-]+)` \| .*[一-鿿]", page, re.MULTILINE)
    linked = re.findall(r"\(specification\.md#([EN]\d+)\)", page)
    due = [id for id, entry in entries().items() if entry.kind in ("fault", "erratum", "caveat")]
    assert [id for id in due if id not in explained + linked] == []
    assert set(explained) <= set(due)


def test_every_equation_has_a_formula_a_domain_an_example_and_a_law():
    for entry in map(entries().get, EQUATIONS):
        assert entry.notes["formula"] and entry.notes["domain"] and entry.example and entry.related("law"), entry.id


def test_show_gives_the_formula_code_example_laws_and_errata(mcspec):
    shown = mcspec("show", "16.52").stdout
    parts = ("1/(T-t) · Σ", "def suffix_mean", ">>> suffix_mean", "returns-are-suffix-averages", "proof-suffix-", "E5")
    assert [part for part in parts if part not in shown] == []


def test_every_id_is_listed_and_can_be_shown():
    listed = CliRunner().invoke(show.command, []).output.split()
    for id, entry in entries().items():
        assert id in listed
        assert CliRunner().invoke(show.command, [id], catch_exceptions=False).output.startswith(entry.name)


@pytest.mark.parametrize(("command", "typo", "meant"), [("show", "last-vist", "last-visit"), ("cite", "16.5", "16.5")])
def test_a_typo_gets_the_nearest_id(mcspec, command, typo, meant):
    done = mcspec(command, typo)
    assert done.returncode == 2 and f"did you mean {meant}" in done.stderr and done.stderr.count("\n") == 1


def test_looking_up_loads_no_slow_library():
    script = "import sys; from mcspec_check.cli.show import _all, _one; [*_all(), *_one('16.52')]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sympy", "hypothesis", "pytest"}.intersection(loaded)


@pytest.mark.parametrize("style", citation.STYLES)
def test_a_citation_gives_the_part_the_version_and_both_sources(mcspec, style):
    cited = mcspec("cite", "e1", "--format", style).stdout
    assert all(part in cited for part in ("Erratum E1", SPEC_VERSION, __version__, citation.POST_URL, "2016"))
    assert cited.count("{") == cited.count("}")


@pytest.mark.parametrize("style", citation.STYLES)
def test_several_ids_are_cited_with_no_entry_twice(mcspec, style):
    cited = mcspec("cite", "E1", "Fig.", "16.10", "e1", "N3", "--format", style).stdout
    once = (
        "Erratum E1: 16.53 has its greedy",
        "post, not to Zhou's book",
        "Fig. 16.10",
        "Caveat N3: An",
        citation.POST,
    )
    assert [part for part in once if cited.count(part) != 1] == []


def test_a_saved_bibliography_is_utf8_and_has_the_address_where_plain_bst_prints_it(mcspec):
    saved = mcspec("cite", "--format", "bibtex", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout
    assert citation.POST in saved
    assert citation.POST_URL.replace("_", r"\_") in re.search(r"howpublished = .*", saved)[0]


def test_the_citation_file_agrees_with_the_command():
    facts = (
        f"version: {__version__}\n",
        f"Specification {SPEC_VERSION} ",
        citation.TITLE,
        citation.AUTHOR,
        citation.POST,
        f"date-released: {citation.YEAR}-",
    )
    assert [fact for fact in facts if fact not in read("CITATION.cff")] == []
