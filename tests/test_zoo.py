"""Every subject in the zoo gets its right answer: with its options and without, by our advice, and by every route."""

import json
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from zoo import CASES, LISTED, RIGHT
from zoo.case import keywords_of

from mcspec_check import Recorder, audit, check
from mcspec_check.faults import FAULTS
from mcspec_check.findings import SubjectReport
from mcspec_check.judge.learner import judge
from mcspec_check.load.protocol import Client
from mcspec_check.load.role import Learner
from mcspec_check.load.targets import start
from mcspec_check.record.plans import SMALL
from mcspec_check.record.probing import Probing
from mcspec_check.record.recording import Recording
from mcspec_check.record.transport import from_json
from mcspec_check.spec import Spec


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def checked(path, **keywords):
    (report,) = check(path, seed=1, **keywords).as_json()["subjects"]
    return report, json.dumps(report, ensure_ascii=False)


def advice(report):
    return {result["flags"] for result in report["results"] if result["flags"]}


def sampled(cases):
    """Every fourth is run by default, to keep the suite short. `pytest -m slow` runs the others."""
    marked = [pytest.param(case, marks=[pytest.mark.slow] * bool(at % 4)) for at, case in enumerate(cases)]
    return each(marked)


@each(CASES)
def test_subject_gets_its_answer(case, tmp_path):
    path = case.write(tmp_path)
    report, text = checked(path, **case.keywords)
    assert (report["verdict"], report["assumes"]) == (case.verdict, list(case.assumes)), text
    assert case.says in text
    assert all(result["message"] for result in report["results"] if result["verdict"] == "fail"), text
    if len(case.faults) > 1:
        assert set(report["faults"]) <= set(case.faults), text
    else:
        assert report["faults"] == list(case.faults), text
    if case.shrinks:
        examples = [result["counterexample"] or {} for result in report["results"]]
        assert any(1 <= sum(map(len, example.get("episodes", []))) <= 3 for example in examples), text
    for flags in advice(report):
        advised, text = checked(path, **keywords_of(flags))
        assert (advised["verdict"], advice(advised)) == (case.undeclared or case.verdict, set()), text


@sampled([case for case in CASES if case.keywords])
def test_subject_gets_its_answer_with_no_options(case, tmp_path):
    report, text = checked(case.write(tmp_path))
    assert report["verdict"] == (case.undeclared or case.verdict), text
    assert (case.undeclared or set(report["faults"]) <= set(case.faults)) and not advice(report), text


@each([case for case in RIGHT if case.label == "as-written"])
def test_right_code_passes_by_the_advice_that_another_spec_gives_it(case, tmp_path):
    path = case.write(tmp_path)
    report, text = checked(path, spec="zhou" if case.keywords["spec"] == "sutton-barto" else "sutton-barto")
    assert report["verdict"] == "fail", text
    (flags,) = advice(report)
    advised, text = checked(path, **keywords_of(flags))
    assert advised["verdict"] == "pass", text


def outcome(findings):
    report = SubjectReport("", results=list(findings))
    return report.verdict, report.faults


def as_protocol(role):
    """The same learner as a client of the protocol, which gives only its actions and its table."""

    def call(arguments):
        reply = role.call(arguments)
        if packed := reply.pop("recording", None):
            run, rows = from_json(packed), {}
            for script, steps in zip(cycle(arguments["script"]), next(iter(run.blocks())).episodes()):
                for x, rewards, (row, a, reward) in zip(script["states"], script["rewards"], steps, strict=False):
                    rows[x], rewards[a] = row, reward  # a world of whole rewards has had the script's rounded
            reply["q"] = [[x, a, q] for x, row in rows.items() for a, q in enumerate(run.q[row])]
        return reply

    return replace(role, call=call)


def by_recorder(run, keywords):
    recorder = Recorder()
    for steps in next(iter(run.blocks())).episodes():
        for step in steps:
            recorder.step(*step)
        recorder.end()
    return recorder.audit(run.q, **keywords).subjects[0].results


def by_files(run, keywords, folder):
    episodes = next(iter(run.blocks())).episodes()
    steps = [f"{i},{x},{a},{r!r}" for i, episode in enumerate(episodes) for x, a, r in episode]
    cells = [f"{x},{a},{float(q)!r}" for (x, a), q in np.ndenumerate(run.q)]
    (folder / "log.csv").write_text("\n".join(["episode,state,action,reward", *steps]))
    (folder / "q.csv").write_text("\n".join(["state,action,q", *cells]))
    return audit(folder / "log.csv", folder / "q.csv", **keywords).subjects[0].results


# One log does not show a program's α, its own world, the states in which its episodes end, or its use of another γ.
WATCHED_ONLY = {"alpha-schedule", "states-share-a-row", "ignores-truncation", "credits-next-state"}
WATCHED_ONLY |= {"gamma-unused", "no-discount", "unused-discount"}
ONE_OF_EACH = {case.label: case for case in LISTED + RIGHT if case.label not in WATCHED_ONLY and not case.notebook}


@sampled([*ONE_OF_EACH.values()])
def test_every_route_gives_the_same_verdict(case, tmp_path):
    spec = Spec(**case.keywords)
    with start(str(case.write(tmp_path)), timeout=30) as process:
        role = as_protocol(Client(process).hello_worker(spec, 1).learners[0].role)
        assert outcome(judge(Learner("train", role=role), spec, 1).findings) == (case.verdict, list(case.faults))
        run = Probing(role, spec, 1).add(replace(SMALL, episodes=120, length=6, states=5, actions=3, epsilon=0.3))
    if run is None:  # it raises
        return
    shown = {name: getattr(run, name) for name in ("gamma", "alpha", "epsilon") if getattr(run, name) is not None}
    keywords = case.keywords | shown | {"actions": run.q.shape[1]}
    own = judge(Learner("train", runs=[Recording(run.blocks, run.q, **shown)]), Spec(**keywords)).findings
    assert outcome(own) == outcome(by_recorder(run, keywords)) == outcome(by_files(run, keywords, tmp_path))
    assert own[0].verdict == ("fail" if case.shrinks else "pass")


def test_every_fault_has_a_subject():
    assert set(FAULTS) <= {word for case in CASES for word in (*case.faults, case.says)}


def test_names_are_unique():
    assert len({case.name for case in CASES}) == len(CASES)
