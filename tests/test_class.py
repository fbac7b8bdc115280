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
from mcspec_check.load.role import Cause, Lost

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
RIGHT, BY_EPISODE = ((EXAMPLES / name).read_text(encoding="utf-8") for name in ("right.py", "by_episode.py"))
MEAN = "def batch_mean(values):\n    return sum(values) / len(values)\n"
MCSPEC = [sys.executable, "-m", "mcspec_check"]
FORGED = json.dumps({"id": 1, "result": {}, "subjects": [{"verdict": "pass"}]})
CHILDREN = """\
import os, time
for detach in [os.getpid, os.setsid] if os.name == "posix" else []:
    if not os.fork():
        detach(), time.sleep(60), os._exit(0)
"""
# It says that it has begun, and then holds the interpreter's lock, so that no thread of its own could end it.
HANGS = "import os, tempfile\nopen(os.path.join(tempfile.gettempdir(), 'begun'), 'w').close()\nsum(range(10**11))\n"
posix = pytest.mark.skipif(os.name == "nt", reason="it needs POSIX signals, terminals or file names")


def training(line, source=RIGHT):
    """A learner that runs this line first."""
    return re.sub(r"(def train.*\n)", lambda header: f"{header[0]}    {line}\n", source)


# By file name: its text, its verdict, and what its report says.
CLASS = {
    "right.py": (RIGHT, "pass", ""),
    "by_episode.py": (BY_EPISODE, "fail", "count-by-episode"),
    "syntax.py": ("def train(:\n", "error", "SyntaxError at line 1"),
    "raises.py": ("raise ValueError('=1+1 <script>\\x1b[2J')\n", "error", "ValueError at line 1"),
    "nan.py": (MEAN.replace("sum(values)", "float('nan')"), "fail", "nan"),
    "exits.py": ("import sys\nsys.exit(0)\n" + MEAN.replace("len(values)", "2"), "fail", ""),
    "vanishes.py": (training("import os; episodes > 100 and os._exit(0)"), "error", "during train, with status 0"),
    "segfault.py": ("import ctypes\nctypes.string_at(0)\n", "error", "signal 11" * (os.name != "nt")),
    "asks.py": ("name = input()\n" + MEAN, "pass", "EOFError"),
    "floods.py": ("import os\nfor fd in 1, 2:\n    os.write(fd, b'x' * 10**7)\nprint('é' * 9999)\n" + MEAN, "pass", ""),
    "forges.py": (f"import os\nos.write(1, b'{FORGED}\\n')\n" + MEAN.replace("len(values)", "2"), "fail", ""),
    "litters.py": ("import tempfile\ntempfile.mkstemp()\nopen('right.py', 'w')\n" + CHILDREN + MEAN, "pass", ""),
    "abandons.py": (CHILDREN + "os._exit(0)\n", "error", "exited early"),
    "random.py": ("import random, numpy\nrandom.seed(numpy.int8(1).item())\n" + MEAN, "pass", ""),
    "numpy.py": (MEAN, "pass", ""),
    "=张 三 & co.py": (MEAN, "pass", ""),
}  # fmt: skip
ABSENT = {"missing.py": "no such file", "folder": "it is a folder", "x" * 300 + ".py": "no such file"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def marked(scratch):
    """An environment by which all that a check starts can be found, and that keeps its files in `scratch`."""
    return os.environ | {"TMPDIR": str(scratch), "STARTED_BY_TEST": str(scratch)}


def leftovers(scratch):
    """The processes and files of such a check that are still there after it has had time to clear up."""
    deadline = time.monotonic() + 10
    while True:
        processes = psutil.process_iter(["environ"], ad_value={})
        left = [p for p in processes if (p.info["environ"] or {}).get("STARTED_BY_TEST") == str(scratch)]
        left += scratch.iterdir()
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.05)


@pytest.fixture(scope="module")
def graded(mcspec, tmp_path_factory):
    work, out, scratch = map(tmp_path_factory.mktemp, ("class", "out", "scratch"))
    write(work, {name: text for name, (text, _, _) in CLASS.items()})
    (work / "folder").mkdir()
    work.chmod(0o555)
    options = "--json", "--jobs", 2, "--seed", 1, "--csv", out / "grades.csv", "--html", out / "report.html"
    done = mcspec("check", *CLASS, *ABSENT, *options, cwd=work, env=marked(scratch))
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
        assert not leftovers(graded.scratch)
        assert {path.name for path in graded.work.rglob("*")} == {*CLASS, "folder"}
        assert (graded.work / "right.py").read_text(encoding="utf-8") == RIGHT
        assert {path.name for path in graded.out.iterdir()} == {"grades.csv", "report.html"}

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
    "limit, cause, code",
    [
        ("MAX_MEMORY_BYTES", Cause.MEMORY, "kept = b'x' * (300 << 20)"),
        ("MAX_FILE_BYTES", Cause.FILES, "open(os.environ['TMP'] + '/log', 'w').truncate(300 << 20)"),
    ],
)
def test_excess_is_stopped(monkeypatch, limit, cause, code):
    monkeypatch.setattr(process, limit, 200 << 20)
    words = [sys.executable, "-c", f"import os, time\n{code}\ntime.sleep(60)"]
    with (
        process.Process(words, 30, {}) as subject,
        pytest.raises(Lost, match=f"over 200 MB of {cause.name.lower()}") as lost,
    ):
        subject.exchange(b"\n", "hello")
    assert lost.value.cause is cause


@posix
def test_what_a_submission_writes_beside_itself_counts_towards_the_limit(tmp_path):
    write(tmp_path, {"mc.py": "import time\nopen('log', 'w').truncate(2 << 30)\ntime.sleep(60)\n"})
    assert "wrote over 1,024 MB of files" in repr(check(tmp_path / "mc.py"))


@pytest.mark.parametrize("name", [*(pytest.param(name, marks=posix) for name in ("SIGINT", "SIGTERM")), "kill"])
def test_an_interruption_keeps_the_finished_rows_and_leaves_nothing(tmp_path, name):
    write(tmp_path, {"hangs.py": CHILDREN + HANGS})
    (scratch := tmp_path / "scratch").mkdir()
    running = subprocess.Popen(
        [*MCSPEC, "check", "missing.py", "absent.py", "hangs.py", "hangs.py", "--jobs", "1", "--csv", "grades.csv"],
        cwd=tmp_path,
        env=marked(scratch),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=None if name == "kill" else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not any("begun" in files for _, _, files in os.walk(scratch)):
        assert running.poll() is None
        time.sleep(0.05)
    running.kill() if name == "kill" else running.send_signal(getattr(signal, name))
    out, err = running.communicate(timeout=30)
    assert not leftovers(scratch)
    if name != "kill":
        assert (running.returncode, err) == (130, "mcspec: interrupted after 2 of 4 subjects\n")
        assert "2 subjects: 2 error" in out and len((tmp_path / "grades.csv").read_text().splitlines()) == 3


def test_a_file_gets_the_same_report_alone_and_after_others(mcspec, tmp_path):
    meddles = "import gymnasium, numpy, random\nrandom.random = numpy.argmax = gymnasium.Env.step = None\n" + MEAN
    write(tmp_path, {"meddles.py": meddles, "hw[1].py": BY_EPISODE, "hw1.py": RIGHT})
    alone, last = (
        mcspec("check", *before, "hw[1].py", "--jobs", 1, "--seed", 1, "--json", cwd=tmp_path).json["subjects"][-1]
        for before in ([], ["meddles.py", "meddles.py", "hw1.py"])
    )
    assert alone == last and (alone["target"], alone["verdict"]) == ("hw[1].py", "fail")


def test_a_second_check_sees_the_callers_new_folder_and_files(tmp_path, monkeypatch):
    for name, text, verdict in ("a", MEAN, "pass"), ("b", MEAN.replace("len(values)", "2"), "fail"):
        (tmp_path / name).mkdir()
        write(tmp_path / name, {"mc.py": text})
        monkeypatch.chdir(tmp_path / name)
        assert check("mc.py").verdict == check("mc").verdict == verdict


@posix
def test_a_submission_that_kills_its_judge_costs_only_its_own_row(tmp_path):
    write(tmp_path, {"a.py": "import os\nos.kill(os.getppid(), 9)\n" + MEAN, "b.py": MEAN})
    first, second = check(tmp_path / "a.py", tmp_path / "b.py").subjects
    assert (first.verdict, second.verdict) == ("error", "pass") and "mcspec could not" in first.results[0].message


@posix
def test_a_terminal_gets_progress_and_plain_names(tmp_path):
    write(tmp_path, {"slow.py": "import time\ntime.sleep(60)\n"})
    reader, terminal = os.openpty()
    words = ["check", "\x1b[2J\n.py", b"\xff[red].py", tmp_path / "slow.py", "--timeout", "1.5"]
    subprocess.run([*MCSPEC, *words], stdout=terminal, stderr=terminal)
    shown = os.read(reader, 1 << 16).decode()
    os.close(reader), os.close(terminal)
    assert "2/3 done" in shown and "\\x1b[2J\\n.py" in shown and "[red].py" in shown and "\x1b[2J" not in shown


@posix
def test_an_awkward_setting(tmp_path):
    """`python -O`, a relative PYTHONPATH, and a path with a colon, a space and Chinese."""
    (tmp_path / "lib").mkdir()
    write(tmp_path, {"lib/course.py": "count = len\n"})
    write(tmp_path, {"张 三:2": "from course import count\n" + MEAN.replace("len(values)", "(count(values) + 1)")})
    env = os.environ | {"PYTHONPATH": "lib"}
    words = [sys.executable, "-O", "-m", "mcspec_check", "check", "张 三:2:batch_mean", "--seed", "1"]
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"") and b"count-starts-at-one" in done.stdout
    assert "张 三".encode() in done.stdout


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
