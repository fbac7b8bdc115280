"""Notebooks and scripts as people save them."""

import json

import pytest

from mcspec_check import check
from mcspec_check.findings import SourceLine
from mcspec_check.load.source import read

# It is right only if the code before it has set `one`.
MEAN = "def batch_mean(values):\n    return one * sum(values) / len(values)\n"


def notebook(*cells, **metadata):
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# 题"}, *cells], "metadata": metadata}, indent=1)


def checked(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return check(folder / name, seed=1)


CELLS = {
    "magics": "%matplotlib inline\n!pip install \\\n  gym\nlen?\nfor _ in 'a':\n    !ls\none = (4\n  % 3)",
    "bare commands": "pip install gym\ncd work\none = 1",
    "captured output": "lines = !nvidia-smi\none = 1 + len('\\n'.join(lines))",
    "timed lines": "%time two = 2\none = %time two - 1",
    "timed cell": "\n%%time\n%%capture out\n!ls\none = 1",
    "indented": "  two = 2\n  one = two - 1",
    "pasted prompts": ">>> one = 1",
    "await": "import asyncio\nfor _ in 'a':\n    ones: list = await asyncio.gather(asyncio.sleep(0, 1))\none = ones[0]",
    "run": "%run -i helper.py --fast",
    "run a notebook": "%run './my helper.ipynb'",
    "written module": ("%%writefile made.py\none = 1", "one = int(open('made.py').read()[6])"),
    "other language": ("one = 1", "%%bash\none=2"),
    "colab": "import os\nos.chdir('/content/drive/MyDrive')\n%cd /content/hw\none = int(open('helper.py').read()[6])",
}


@pytest.mark.parametrize("cells", CELLS.values(), ids=CELLS)
def test_what_ipython_runs_is_run(tmp_path, cells):
    (tmp_path / "helper.py").write_text("one = 1\n")
    (tmp_path / "my helper.ipynb").write_text(notebook("!ls\n%run mc.ipynb\none = 1"))
    report = checked(tmp_path, "mc.ipynb", notebook(*([cells] if isinstance(cells, str) else cells), MEAN))
    assert report.verdict == "pass", report


FORMAT_3 = {"worksheets": [{"cells": [{"cell_type": "code", "input": ["one = 1\n", MEAN]}]}], "nbformat": 3}
SAVED = {
    "nbconvert.py": "get_ipython().system('ls')\nget_ipython().run_cell_magic('time', '', '\\none = 1\\n')\n" + MEAN,
    "colab.py": '"""Made by Colab"""\n!pip install gym\n%matplotlib inline\none = 1\n' + MEAN,
    "notepad.py": f"\ufeff# 均值\none = 1\n{MEAN}".replace("\n", "\r\n"),
    "declared.py": f"# coding: gbk\none = len('瓜')\n{MEAN}".encode("gbk"),
    "notepad.ipynb": "\ufeff" + notebook("!ls\r\none = 1\r\n", MEAN).replace("\n", "\r\n"),
    "powershell.ipynb": notebook("one = 1", MEAN).encode("utf-16"),
    "old.IPYNB": json.dumps(FORMAT_3),
    "prose.ipynb": notebook("one = 1", "Question 2: what's the mean?", "return 2", "print 'done'", MEAN),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_it_is_really_saved(tmp_path, name):
    report = checked(tmp_path, name, SAVED[name])
    assert report.verdict == "pass", report


REFUSED = {
    "print.py": ("x = 1\nprint 'x is', x\n", "line 2 of print.py: this is Python 2"),
    "raise.py": ("raise KeyError, 'no such state'\n", "Python 2"),
    "typo.py": ("print(1\nx = 2\n", "never closed"),
    "gbk.py": ("\n\n# 均值\n".encode("gbk"), "save it as UTF-8"),
    "utf16.py": (MEAN.encode("utf-16"), "save it as UTF-8"),
    "python2.ipynb": (
        notebook("x = 1", "print x", language_info={"version": "2.7.9"}),
        "code cell 2: this is Python 2",
    ),
    "r.ipynb": (notebook("x <- 1", language_info={"name": "R"}), "--exec"),
    "broken.ipynb": (notebook("%time x = (\n"), "line 1 of code cell 1"),
    "empty.ipynb": ("", "not a notebook"),
    "page.ipynb": ("<!DOCTYPE html>", "download it again"),
    "deep.ipynb": ("[" * 100_000, "cannot be read"),
    "list.ipynb": ("[1]", "no list of cells"),
    "long.ipynb": (notebook("x" * (3 << 20)), "limit"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_run_is_an_error_with_its_cause(tmp_path, name):
    content, cause = REFUSED[name]
    (subject,) = checked(tmp_path, name, content).subjects
    assert subject.verdict == "error" and cause in subject.results[0].message


def test_a_line_is_found_in_its_cell_after_magics_and_a_broken_cell(tmp_path):
    path = tmp_path / "mc.ipynb"
    path.write_text(
        notebook("!a \\\n b\n", "", "it's prose", "\n%%time\n!c \\\n d\n# \f\nx = 1\n\n#\n#", "%time y = 2")
    )
    source = read(path)
    x, y = (source.line(statement.lineno) for statement in source.tree.body[-2:])
    assert x == SourceLine("mc.ipynb", 6, "x = 1", 4, (" d", "# \f"), ("", "#"))
    assert y == SourceLine("mc.ipynb", 1, "%time y = 2", 5)
    assert len(source.remarks) == 1 and "code cell 3" in source.remarks[0]
