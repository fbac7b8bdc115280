import random
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import pytest

import mcspec
from mcspec_check import RecordEpisodes, Recorder
from mcspec_check.errors import InputError

EXAMPLES = Path(__file__).parents[1] / "docs/examples"


def recorded(*steps):
    recorder = Recorder()
    for step in steps:
        recorder.step(*step)
    recorder.end()
    return recorder


def on_table(report):
    return report.subjects[0].results[0].verdict


def test_the_right_script_passes_once_without_the_extra():
    code = "import runpy, sys; sys.modules.update(pyarrow=None, chardet=None); runpy.run_path(sys.argv[1])"
    command = [sys.executable, "-X", "utf8", "-c", code, EXAMPLES / "melon_script.py"]
    assert subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.count("PASS") == 1


def test_the_wrong_script_has_its_mistake_named(capsys):
    runpy.run_path(str(EXAMPLES / "melon_script_wrong.py"))
    assert "divides-by-horizon" in capsys.readouterr().out


def test_rows_that_are_lists_need_the_names_of_the_actions():
    recorder = recorded(("dry", "wait", 2))
    with pytest.raises(InputError, match=r"actions=\["):
        recorder.audit({"dry": [0, 2]})
    assert on_table(recorder.audit({"dry": [0, 2]}, actions=["water", "wait"])) == "pass"
    assert on_table(recorder.audit({"dry": [0, 2]}, actions=["wait", "water"])) == "fail"
    assert on_table(recorded(("dry", 0, 2)).audit({"dry": [0, 2]}, actions=[1, 0])) == "pass"


def test_states_changed_in_place_and_actions_that_are_tuples():
    recorder, position = Recorder(), [0, 0]
    for reward in (3, 1):
        recorder.step(position, (0, 1), reward)
        position[1] += 1
    recorder.end()
    assert on_table(recorder.audit({((0, 0), (0, 1)): 2, ((0, 1), (0, 1)): 1})) == "pass"


def test_nested_states_with_the_same_items_stay_apart():
    left, right = ((1, 2), ()), ((1,), (2,))
    assert on_table(recorded((left, 0, 3), (right, 0, 1)).audit({left: [2], right: [1]})) == "pass"


def test_a_live_table_is_not_taken_as_rounded():
    assert on_table(recorded((0, 0, 1), (1, 0, 0), (1, 0, 0)).audit([[0.333], [0]])) == "fail"


def test_forgetting_to_end_episodes_gets_advice():
    recorder = Recorder()
    recorder.step(0, 0, 1)
    with pytest.raises(InputError, match=r"\.end\(\)"):
        recorder.audit([[1]])


def test_a_notebook_shows_the_report_once_in_the_cell_that_makes_it(capsys, monkeypatch):
    shell = SimpleNamespace(execution_count=1)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    report = recorded((0, 0, 1)).audit([[5]])
    for shell.execution_count in (1, 2):
        report._ipython_display_()
        assert capsys.readouterr().out.count("FAIL") == 1


def test_the_wrapper_records_a_real_environment():
    env = RecordEpisodes(gymnasium.make("Blackjack-v1"))
    env.reset(seed=0)
    Q = mcspec.train(env, 3000, 0.6, rng=random.Random(0))
    assert env.audit(Q, epsilon=0.6)
    assert env.audit(Q, epsilon=0.2).verdict == "fail"


def test_the_printed_draw_is_named_though_every_row_is_negative(capsys):
    script = (EXAMPLES / "melon_script.py").read_text(encoding="utf-8")
    exec(script.replace("random.random() < EPSILON", "random.random() > EPSILON"), {})
    assert "epsilon-swapped" in capsys.readouterr().out
