"""The commands, outputs and links that the manual shows are true."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mcspec_check import __version__, check

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"mcspec": [sys.executable, "-m", "mcspec_check"], "python": [sys.executable]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name)


@pages_with("console")
def test_commands_print_what_is_shown(page, tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    for session in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
            if "node " in command and not shutil.which("node"):
                pytest.skip("node is not installed")
            program, *words = shlex.split(command)
            words = [
                found
                for word in words
                for found in (
                    [p.relative_to(tmp_path).as_posix() for p in sorted(tmp_path.glob(word))] if "*" in word else [word]
                )
            ]
            done = subprocess.run([*PROGRAMS[program], *words], cwd=tmp_path, capture_output=True, encoding="utf-8")
            pattern = re.escape(shown).replace(re.escape("...\n"), "...").replace(re.escape("..."), "...")
            printed = done.stdout + done.stderr
            assert "Traceback" not in printed
            assert re.fullmatch(pattern.replace("...", ".*"), printed, re.DOTALL), f"$ {command}\n{printed}"


@pages_with("pycon")
def test_python_sessions(page):
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert tried and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            text = target.read_text(encoding="utf-8")
            headings = [
                re.sub(r"[^\w\- ]", "", h).lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", text, re.M)
            ]
            assert anchor in headings or f'id="{anchor}"' in text, f"{path}#{anchor}"


@pages_with("sh")
def test_commands_have_no_comments_or_chains_that_some_shell_refuses(page):
    assert not [block for block in blocks(page, "sh") if "#" in block or "&&" in block]


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^pytest.*", "".join(blocks(README, "sh")), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


def test_the_readme_shows_one_law_whole_and_links_two_more():
    laws = ROOT / "properties" / "mcspec_laws"
    assert f"\n\n\n{blocks(README, 'python')[0]}\n\n" in (laws / "test_means.py").read_text(encoding="utf-8")
    links = re.findall(r"\[`(test_\w+)`\]\((.*?)\)", README.read_text(encoding="utf-8"))
    assert len(links) == 2
    assert all(f"def {name}(" in (ROOT / path).read_text(encoding="utf-8") for name, path in links)


@pytest.mark.parametrize(
    ("name", "verdict", "faults"),
    [("melon_script.py", "pass", []), ("melon_script_wrong.py", "fail", ["divides-by-horizon"])],
)
def test_the_melon_scripts_are_judged_without_their_recorder(name, verdict, faults, tmp_path):
    lines = (ROOT / "docs" / "examples" / name).read_text(encoding="utf-8").splitlines(keepends=True)
    (tmp_path / name).write_text("".join(line for line in lines if "recorder" not in line.lower()), encoding="utf-8")
    report = check(tmp_path / name, seed=1)
    assert (report.verdict, report.faults) == (verdict, faults), report


def test_the_changelog_starts_with_this_version():
    assert re.search("^## (.*)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)[1] == __version__
