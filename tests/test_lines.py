"""A failure shows the line that caused it. tests/benchmarks/lines.py measures how often."""

import json
from pathlib import Path

import pytest
from zoo.case import as_notebook

from mcspec_check import check

PROGRAMS = Path(__file__).parent / "benchmarks" / "programs"
RETURNS = """\
def returns(rewards, gamma):
    found, G = [], 0
    for r in reversed(rewards):
        G = r + gamma * G
        found.append(G)
    return found[::-1]
"""
SAMPLER = """\
import random

def choose_action(q_values, epsilon):
    if random.random() < epsilon:
        return random.randrange(len(q_values))
    best = max(q_values)
    return q_values.index(best)
"""
PROBABILITIES = """\
def action_probabilities(q_values, epsilon):
    n = len(q_values)
    chances = [epsilon / n] * n
    best = q_values.index(max(q_values))
    chances[best] += 1 - epsilon
    return chances
"""


def program(name):
    return (PROGRAMS / f"{name}.py").read_text(encoding="utf-8")


def changed(source, old, new):
    """The source with one mistake, and the number and text of its line."""
    assert source.count(old) == 1
    wrong, number = source.replace(old, new), source[: source.index(old)].count("\n") + 1
    return wrong, number, wrong.splitlines()[number - 1]


def shown(path):
    """The lines of the first failure."""
    (subject,) = check(path, seed=1).subjects
    lines = next(finding for finding in subject.results if finding.verdict == "fail").lines
    assert 1 <= len(lines) <= 3
    return lines


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (program("corridor"), "GAMMA * G + r", "GAMMA * G + r * r"),
        (program("corridor"), "G = 0", "G = 1"),
        (program("corridor"), "range(len(episode) - 1, -1, -1)", "range(len(episode))"),
        (program("corridor"), "pairs[:t]", "pairs[t + 1 :]"),
        (program("corridor"), "episode.append((state,", "episode.append((next_state,"),
        (program("corridor"), "np.zeros((6, 3))", "np.zeros((6, 3), int)"),
        (program("corridor"), "argmax(Q[s])", "argmin(Q[s])"),
        (program("garden"), "= n + 1", "= n + 2"),
        (program("garden"), "coin < epsilon", "coin > epsilon"),
        (program("garden"), "choice(ACTIONS)", "choice(ACTIONS[:1])"),
        (program("prediction"), "[first:], gamma", "[first:], 1"),
        (program("prediction"), "range(n_episodes)", "range(1, n_episodes)"),
        (program("prediction"), "in set(states)", "in set(states) - set(states)"),
        (RETURNS, "r + gamma * G", "gamma * (r + G)"),
        (SAMPLER, "max(", "min("),
        (SAMPLER, "len(q_values)", "len(q_values) - 1"),
        (PROBABILITIES, "+= 1 - epsilon", "+= 1"),
    ],
    ids=lambda text: "" if "\n" in text else text,
)
def test_the_wrong_line_comes_first(tmp_path, source, old, new):
    wrong, number, text = changed(source, old, new)
    (path := tmp_path / "mc.py").write_text(wrong, encoding="utf-8")
    first = shown(path)[0]
    assert (first.file, first.line, first.text, first.cell) == ("mc.py", number, text, None)


def test_the_line_may_be_in_a_sibling_module(tmp_path, mcspec):
    agent, _, driver = program("maze").partition("maze = Maze()")
    wrong, number, text = changed(agent, "error = G -", "error = 2 * G -")
    (tmp_path / "agent.py").write_text(wrong, encoding="utf-8")
    (tmp_path / "main.py").write_text(f"from agent import Agent, Maze\nmaze = Maze(){driver}", encoding="utf-8")
    (subject,) = mcspec("check", "main.py", "--json", "--seed", 1, cwd=tmp_path).json["subjects"]
    first = next(result for result in subject["results"] if result["verdict"] == "fail")["lines"][0]
    assert (first["file"], first["line"], first["text"]) == ("agent.py", number, text.strip())


def test_a_line_of_a_notebook_is_counted_within_its_cell(tmp_path):
    wrong, _, text = changed(program("corridor"), "np.mean(", "np.median(")
    (path := tmp_path / "mc.ipynb").write_text(notebook := as_notebook(wrong), encoding="utf-8")
    first = shown(path)[0]
    cells = [cell["source"] for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "code"]
    assert cells[first.cell - 1][first.line - 1].rstrip() == first.text == text


def test_a_program_that_dies_in_the_search_keeps_its_verdict(tmp_path):
    wrong, *_ = changed(program("prediction"), "gamma**k", "gamma ** (k + 1)")
    trap = "import mcspec_check.diagnose.lines as lines, sys\nlines.table_suspects = lambda *_: sys.exit()\n"
    (path := tmp_path / "mc.py").write_text(wrong + trap, encoding="utf-8")
    (subject,) = check(path, seed=1).subjects
    assert (subject.verdict, subject.faults) == ("fail", ["discounts-own-reward"])
    assert not any(finding.lines or finding.verdict == "error" for finding in subject.results)
