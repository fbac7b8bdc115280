"""Grading a class: whatever a submission does, it affects only its own row."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from mcspec_check import check
from mcspec_check.load import process

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
RIGHT, BY_EPISODE = ((EXAMPLES / name).read_text(encoding="utf-8") for name in ("right.py", "by_episode.py"))
MEAN = "def batch_mean(values):\n    return sum(values) / len(values)\n"
MCSPEC = [sys.executable, "-m", "mcspec_check"]
FORGED = json.dumps({"id": 1, "result": {}, "subjects": [{"verdict": "pass"}]})
CHILDREN = """\
import os, subprocess, sys
words = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
for options in {}, {"start_new_session": True}, {"start_new_session": True, "env": {}}:
    print(subprocess.Popen(words, **options).pid, file=open(os.environ["PIDS"], "a"), flush=True)
print(os.getpid(), file=open(os.environ["PIDS"], "a"), flush=True)
"""
posix = pytest.mark.skipif(os.name == "nt", reason="it needs POSIX signals, terminals or file names")


def training(line, source=RIGHT):
    """A learner that runs this line first."""
    return re.sub(r"(def train.*\n)", lambda header: f"{header[0]}    {line}\n", source)


# By file name: its text, its verdict, and what its report says.
CLASS = {
    "right.py": (RIGHT, "pass", ""),
    "by_episode.py": (BY_EPISODE, "fail", "count-by-episode"),
    "syntax.py": ("def train(:\n", "error", "SyntaxError at line 1"),
    "raises.py": ("raise ValueError('=1+1 <script>\\x1b[2J')\n" + MEAN, "error", "ValueError at line 1"),
    "nan.py": (MEAN.replace("sum(values)", "float('nan')"), "fail", "nan"),
    "exits.py": ("import sys\nsys.exit(0)\n" + MEAN, "error", "sys.exit(0)"),
    "vanishes.py": (training("import os; episodes > 100 and os._exit(0)"), "error", "during train, with status 0"),
    "segfault.py": ("import ctypes\nctypes.string_at(0)\n", "error", "signal 11" * (os.name != "nt")),
    "asks.py": ("name = input()\n" + MEAN, "error", "EOFError"),
    "floods.py": ("import os\nfor fd in 1, 2:\n    os.write(fd, b'x' * 10**7)\nprint('é' * 9999)\n" + MEAN, "pass", ""),
    "forges.py": (f"import os\nos.write(1, b'{FORGED}\\n')\n" + MEAN.replace("len(values)", "2"), "fail", ""),
    "litters.py": ("import tempfile\ntempfile.mkstemp()\nopen('right.py', 'w')\n" + CHILDREN + MEAN, "pass", ""),
    "abandons.py": (CHILDREN.replace(', "env": {}', "") + "os._exit(0)\n", "error", "exited early"),
    "random.py": ("import random, numpy\nrandom.seed(numpy.int8(1).item())\n" + MEAN, "pass", ""),
    "numpy.py": (MEAN, "pass", ""),
    "=张 三 & co.py": (MEAN, "pass", ""),
}  # fmt: skip
ABSENT = {"missing.py": "no such file", "folder": "it is a folder", "x" * 300 + ".py": "no such file"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def survivors(pids):
    def runs(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 10
    while (left := list(filter(runs, map(int, pids.read_text().split())))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


@pytest.fixture(scope="module")
def graded(mcspec, tmp_path_factory):
    work, out, scratch = map(tmp_path_factory.mktemp, ("class", "out", "scratch"))
    write(work, {name: text for name, (text, _, _) in CLASS.items()})
    (work / "folder").mkdir()
    work.chmod(0o555)
    options = "--json", "--jobs", 2, "--seed", 1, "--csv", out / "grades.csv", "--html", out / "report.html"
    env = os.environ | {"PIDS": str(out / "pids"), "TMPDIR": str(scratch)}
    done = mcspec("check", *CLASS, *ABSENT, *options, cwd=work, env=env)
    work.chmod(0o755)
    done.work, done.out, done.scratch = work, out, scratch
    return done


@pytest.mark.xdist_group("class")
class TestOneRun:
    def test_each_submission_has_its_own_row(self, graded):
        due = {name: row[1:] for name, row in CLASS.items()} | {name: ("error", says) for name, says in ABSENT.items()}
        found = graded.json["subjects"]
        assert [(s["target"], s["verdict"]) for s in found] == [(name, row[0]) for name, row in due.items()]
        assert [s for s in found if due[s["target"]][1] not in json.dumps(s)] == []
        assert (graded.returncode, graded.stderr) == (1, "")

    def test_nothing_is_left(self, graded):
        assert len((graded.out / "pids").read_text().split()) >= 8 and not survivors(graded.out / "pids")
        assert {path.name for path in graded.work.rglob("*")} == {*CLASS, "folder"}
        assert (graded.work / "right.py").read_text(encoding="utf-8") == RIGHT
        assert {path.name for path in graded.out.iterdir()} == {"pids", "grades.csv", "report.html"}
        assert not list(graded.scratch.iterdir())

    def test_the_sheet_has_no_formula(self, graded):
        with (graded.out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = {row["target"]: row for row in csv.DictReader(file)}
        assert [row["verdict"] for row in rows.values()] == [s["verdict"] for s in graded.json["subjects"]]
        assert rows["by_episode.py"]["faults"] == "count-by-episode" and "'=张 三 & co.py" in rows
        assert not [cell for row in rows.values() for cell in row.values() if cell.startswith(tuple("=+-@"))]

    def test_the_page_has_no_markup_of_theirs(self, graded):
        page = (graded.out / "report.html").read_text(encoding="utf-8")
        assert page.count("<details>") == len(CLASS) + len(ABSENT) and "count-by-episode" in page
        assert "&lt;script&gt;\\x1b[2J" in page and "张 三 &amp; co" in page and "<script" not in page


def test_a_hang_is_an_error_and_erases_no_failure(tmp_path):
    late = "episodes > 100 and __import__('time').sleep(60)"
    files = {
        "load.py": "import time\ntime.sleep(60)\n",
        "late.py": training(late),
        "wrong.py": training(late, BY_EPISODE),
    }
    write(tmp_path, files)
    load, late, wrong = check((tmp_path / name for name in files), timeout=5, jobs=3, seed=1).subjects
    assert load.verdict == "error" and "timed out while loading" in load.results[0].message
    assert late.verdict == "error" and "timed out during train" in late.results[0].message
    assert (wrong.verdict, wrong.faults) == ("fail", ["count-by-episode"])


@pytest.mark.parametrize(
    "limit, text, says",
    [
        ("MAX_MEMORY_BYTES", "kept = b'x' * (300 << 20)", "used over 200 MB of memory"),
        ("MAX_FILE_BYTES", "open('log', 'w').truncate(300 << 20)", "wrote over 200 MB of files"),
    ],
)
def test_excess_is_stopped(tmp_path, monkeypatch, limit, text, says):
    monkeypatch.setattr(process, limit, 200 << 20)
    write(tmp_path, {"mc.py": f"import time\n{text}\ntime.sleep(60)\n"})
    report = check(tmp_path / "mc.py")
    assert report.verdict == "error" and says in repr(report)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interruption_keeps_the_finished_rows(tmp_path, name):
    hangs = (
        CHILDREN
        if name != "SIGKILL"
        else "import os\nprint(*[os.getpid()] * 4, file=open('../pids', 'w'), flush=True)\n"
    )
    write(tmp_path, {"hangs.py": hangs + "import time\ntime.sleep(60)\n", "pids": ""})
    running = subprocess.Popen(
        [*MCSPEC, "check", "missing.py", "absent.py", "hangs.py", "hangs.py", "--jobs", "1", "--csv", "grades.csv"],
        cwd=tmp_path,
        env=os.environ | {"PIDS": str(tmp_path / "pids"), "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len((tmp_path / "pids").read_text().split()) < 4:
        assert running.poll() is None
        time.sleep(0.05)
    running.send_signal(getattr(signal, name))
    out, err = running.communicate(timeout=30)
    assert not survivors(tmp_path / "pids")
    if name != "SIGKILL":
        assert (running.returncode, err) == (130, "mcspec: interrupted after 2 of 4 subjects\n")
        assert "2 subjects: 2 error" in out and len((tmp_path / "grades.csv").read_text().splitlines()) == 3
        assert {path.name for path in tmp_path.iterdir()} == {"hangs.py", "pids", "grades.csv"}


@posix
def test_a_terminal_gets_progress_and_plain_names():
    reader, terminal = os.openpty()
    subprocess.run([*MCSPEC, "check", "\x1b[2J\n.py", b"\xff[red].py"], stdout=terminal, stderr=terminal)
    shown = os.read(reader, 1 << 16).decode()
    os.close(reader), os.close(terminal)
    assert "2/2" in shown and "\\x1b[2J\\n.py" in shown and "[red].py" in shown and "\x1b[2J" not in shown


@posix
@pytest.mark.parametrize("encoding", ["ascii", "gbk"])
def test_an_awkward_setting(tmp_path, encoding):
    """A narrow console, `python -O`, a relative PYTHONPATH, and a path with a colon, a space and Chinese."""
    (tmp_path / "lib").mkdir()
    write(tmp_path, {"lib/course.py": "count = len\n"})
    write(tmp_path, {"张 三:2": "from course import count\n" + MEAN.replace("len(values)", "(count(values) + 1)")})
    env = os.environ | {"PYTHONIOENCODING": encoding, "PYTHONPATH": "lib"}
    words = [sys.executable, "-O", "-m", "mcspec_check", "check", "张 三:2:batch_mean", "--seed", "1"]
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"") and b"count-starts-at-one" in done.stdout
    assert "张 三".encode(encoding, "backslashreplace") in done.stdout


@posix
def test_a_closed_pipe_leaves_the_exit_status():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*MCSPEC, "check", "missing.py"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize(
    "words, says",
    [
        ([], "name a file"),
        (["--csv", "a.py", "b.py"], "would overwrite a.py"),
        (["a.py", "--html", "nowhere/report.html"], "cannot write"),
        (["a.py", "--timeout", "nan"], "--timeout must be"),
    ],
)
def test_a_bad_option_gets_one_line(mcspec, tmp_path, words, says):
    done = mcspec("check", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and says in done.stderr
    assert not list(tmp_path.iterdir())
