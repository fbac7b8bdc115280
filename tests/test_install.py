"""The project as users get it: from a wheel and from a git URL, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, encoding="utf-8", errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a new repository that holds the files as they are now, whether or not they are committed."""
    shutil.copytree(ROOT, folder, ignore=lambda _, names: [n for n in names if n[0] == "." or n == "venv"])
    shutil.copy(ROOT / ".gitignore", folder)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"
    for words in ["init"], ["add", "."], ["commit", "-m", "test"]:
        run(*git, *words)
    return f"git+{folder.as_uri()}"


def installed(source, site):
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", site, source)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {
        "bin",
        "mcspec",
        "mcspec_check",
        "mcspec_laws",
    }
    files = (path for path in site.glob("mcspec*/**/*") if path.is_file() and ".dist-info" not in str(path))
    return {path.relative_to(site): path.read_bytes() for path in files}


def test_it_works_beside_a_users_reference_py(tmp_path):
    site, home = tmp_path / "site", tmp_path / "homework"
    files = installed(wheel(tmp_path / "dist"), site)
    if shutil.which("git"):  # the same bytes behave the same, so only one of the two is run
        assert installed(git_url(tmp_path / "repository"), tmp_path / "other") == files

    home.mkdir()
    (home / "reference.py").write_text("START = 0.0\n")
    (home / "properties.py").write_text("raise SystemExit('this is not ours to import')\n")
    learner = (ROOT / "docs/examples/right.py").read_text(encoding="utf-8").replace("[0.0]", "[reference.START]")
    proof = f"import mcspec, reference\nassert mcspec.__file__.startswith({str(site)!r})\n"
    (home / "mc.py").write_text(proof + learner, encoding="utf-8")

    env = os.environ | {"PYTHONPATH": str(site)}
    command = shutil.which("mcspec", path=site / "bin")
    for words in ["verify"], ["check", "mc.py", "--seed", 1]:
        assert "PASS" in run(command, *words, cwd=home, env=env)
    assert sorted(path.name for path in home.rglob("*")) == ["mc.py", "properties.py", "reference.py"]
