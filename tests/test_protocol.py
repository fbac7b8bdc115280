"""`check --exec`: the page, the JavaScript client, and what other languages' libraries make of JSON."""

import json
import re
import shutil
from pathlib import Path

import pytest

from mcspec_check import Command, check
from mcspec_check.load.role import ROLES

DOCS = Path(__file__).parents[1] / "docs"
CLIENT = (DOCS / "examples/client.js").read_text(encoding="utf-8")
PAGE = (DOCS / "protocol.md").read_text(encoding="utf-8")
REPLY = "console.log(JSON.stringify({ id, result: { hello, ...roles }[call](args) }));"
SEEDED = "let state = 1; Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647;\n"
RETURNS, SAMPLER, TABLE = "returns-are-suffix-averages", "argmax-frequency", "table-matches-replay"

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


@pytest.fixture
def client(tmp_path):
    """The example as a command, with some of its text replaced."""

    def write(*edits):
        source = CLIENT
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        (tmp_path / "client.js").write_text(SEEDED + source, encoding="utf-8")
        return Command(f'node "{tmp_path / "client.js"}"')

    return write


def writing(code):
    """An edit that leaves the reply, `m`, to this code."""
    return (
        REPLY,
        f"let m = {{ id, result: {{ hello, ...roles }}[call](args) }}, out = s => process.stdout.write(s); {code}",
    )


def changing(role, code):
    """An edit that changes the result, `v`, of one role."""
    return writing(f'let v = m.result; if (call == "{role}") m.result = {code}; console.log(JSON.stringify(m));')


def through(replacer):
    return writing(f"const f = {replacer}; console.log(JSON.stringify(f(m)));")


def test_the_example_passes(mcspec, client):
    done = mcspec("check", "--exec", client().line, "--json", "--seed", 1)
    (subject,) = done.json["subjects"]
    assert (done.returncode, subject["verdict"]) == (0, "pass")
    assert set(subject["bindings"]) == {"incremental_mean", "returns", "choose_action", "train"}


@pytest.mark.parametrize(
    "old, new, law, fault",
    [
        ("Math.random() < epsilon", "Math.random() > epsilon", SAMPLER, "epsilon-swapped"),
        ("Math.max(...row)", "Math.min(...row)", "actions-favour-the-best", "argmin"),
        ("total / (R.length - t)", "total / R.length", RETURNS, "divides-by-horizon"),
        ("++count[x][a]", "actions.length + 1", TABLE, "count-by-episode"),
        ("const x = states[t]", "const x = states[t + 1]", TABLE, "credits-next-state"),
    ],
)
def test_a_planted_fault_is_named(client, old, new, law, fault):
    report = check(client((old, new)), laws=[law], seed=1)
    assert (report.verdict, report.faults) == ("fail", [fault])


@pytest.mark.parametrize(
    "edit, law, says",
    [
        (("total += rewards[t];", "total += rewards[t]; if (t > 1) throw Error('far');"), RETURNS, "Error: far"),
        (changing("returns", "v.map(() => NaN)"), RETURNS, "nan"),
        (changing("returns", "v.map(() => '-Inf')"), RETURNS, "-inf"),
        (changing("returns", "[...v, 0]"), RETURNS, "one for each reward"),
        (changing("train", "{ ...v, q: v.q.map(([x, a]) => [x, a, 'NA']) }"), TABLE, "nan"),
        (("Math.floor(Math.random() * row.length)", "Math.round(Math.random() * row.length)"), SAMPLER, "chose 4"),
    ],
)
def test_a_wrong_answer_fails(client, edit, law, says):
    report = check(client(edit), laws=[law], seed=1)
    assert report.verdict == "fail" and says in repr(report)


EACH = "Object.fromEntries(Object.entries(v).map(([k, x]) => [k, f(x)]))"
DIALECTS = {
    "boxed scalars": through(
        f"v => Array.isArray(v) ? (v.every(x => typeof x != 'object') ? v : v.map(f)) : v.length == null"
        f" && typeof v == 'object' ? {EACH} : [v]"
    ),
    "unboxed lists": through(
        f"v => Array.isArray(v) ? (v.length == 1 ? f(v[0]) : v.map(f)) : typeof v == 'object' ? {EACH} : v"
    ),
    "numbers in strings": through(f"v => Array.isArray(v) ? v.map(f) : typeof v == 'object' ? {EACH} : String(v)"),
    "scientific ids and Windows text": writing(
        r"""out(`\r\n\ufeff{"id":${id.toExponential()},"error":{},"result":${JSON.stringify(m.result)}}\r\n`);"""
    ),
    "rows grouped by state": ("Q.flatMap((row, x)", "Q.map((row, x)"),
    "empty objects": ("Object.keys(roles)", "{ returns: [], train: { takes: {}, own: null }, choose_action: null }"),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_a_dialect_is_accepted(client, name):
    report = check(client(DIALECTS[name]), laws=[RETURNS, TABLE, "runs-the-episodes-asked"], seed=1)
    assert report and len(report.subjects[0].results) == 3, report


def test_a_program_is_held_to_its_own_epsilon(client):
    own = "Object.keys(roles)", "{ train: { own: { epsilon: 0.3 }, actions: 3 } }"
    assert check(client(own, ("n_actions, epsilon }", "n_actions, epsilon = 0.3 }")), seed=1)


@pytest.mark.parametrize(
    "edit, law, says",
    [
        (("const roles", "console.log('Loading...'); const roles"), RETURNS, "stray output.*'Loading...'"),
        (("const R =", "console.log(rewards); const R ="), RETURNS, "stray output where a reply to (returns|train)"),
        (writing("for (;;) require('fs').writeSync(1, '\\n');"), RETURNS, "stray output"),
        (writing("out(JSON.stringify(m).slice(0, 20)); process.exit(0);"), RETURNS, "exited early.*partial line"),
        (writing("out(JSON.stringify(m).slice(0, 20) + '\\n');"), RETURNS, "not one whole JSON object"),
        (writing("console.log(JSON.stringify(m, null, 2));"), RETURNS, "on one line"),
        (writing("console.log(JSON.stringify(m).replace('[0]', '[-nan]'));"), RETURNS, "breaks at.*-nan"),
        (writing("console.log('['.repeat(1e6));"), RETURNS, "nested too deeply"),
        (changing("returns", "JSON.parse('[0,'.repeat(500) + 0 + ']'.repeat(500))"), RETURNS, "a number is due"),
        (writing("out('x'.repeat(40e6));"), RETURNS, "over the limit of 32 MB"),
        (writing("out(Buffer.from([0xff, 0xfe, 10]));"), RETURNS, "stray output"),
        (("const R =", "process.exit(0); const R ="), RETURNS, "exited early during (returns|train), with status 0"),
        (("const roles", "nonsense(); const roles"), RETURNS, "exited early.*nonsense is not defined"),
        (writing("console.log(line);"), RETURNS, 'neither "result" nor "error"'),
        (writing("m.id = 1e5; console.log(JSON.stringify(m));"), RETURNS, 'has the "id" 100000'),
        (("protocol: 1", "protocol: 2"), RETURNS, "we speak version 1"),
        (("1, echo,", "1,"), RETURNS, '"echo" back'),
        (("1, echo,", "1, echo: echo.map(x => +x.toFixed(4)),"), RETURNS, "rounds .* to 0.0001"),
        (("1, echo,", "1, echo: echo.map(x => +x.toPrecision(6)),"), RETURNS, "rounds"),
        (("Object.keys(roles)", "[]"), RETURNS, 'offers no "roles"'),
        (("Object.keys(roles)", "['learn']"), RETURNS, "'learn', which is none of"),
        (("Object.keys(roles)", "{ train: { take: ['gamma'] } }"), TABLE, "'take', which is none of"),
        (("Object.keys(roles)", "{ train: { own: { epsilon: 5 } } }"), TABLE, '"epsilon" from 0 to 1'),
        (("const R =", "throw Error('todo'); const R ="), RETURNS, "failed on a trivial case: Error: todo"),
        (changing("returns", "{ R: v }"), RETURNS, "a number is due"),
        (changing("choose_action", "v[0]"), SAMPLER, 'as many actions as "draws"'),
        (changing("choose_action", "v.map(a => a + 1)"), SAMPLER, "actions from 1"),
        (changing("train", "v.q"), TABLE, 'object with "actions" and "q"'),
        (changing("train", "{ ...v, actions: v.actions.map(e => e.map(a => a + 1)) }"), TABLE, "actions from 1"),
        (changing("train", "{ ...v, q: v.q.filter(r => r[2]).map(([x, a, q]) => [x + 1, a, q]) }"), TABLE, "states fr"),
        (changing("train", "{ ...v, q: v.q.map(([x, a, q]) => [x, a + 1, q]) }"), TABLE, "actions from 1"),
        (changing("train", "{ ...v, actions: v.actions.flat() }"), TABLE, "one flat list"),
        (changing("train", "{ ...v, actions: [v.actions.flat()] }"), TABLE, "not for each step"),
        (("Q.flatMap((row, x) => row.map((value, a) => [x, a, value]))", "Q"), TABLE, "state, action, value"),
    ],
)  # fmt: skip
def test_a_slip_is_an_error_that_names_its_cause(client, edit, law, says):
    report = check(client(edit), laws=[law], seed=1)
    assert (report.verdict, report.faults) == ("error", []) and re.search(says, repr(report)), report


def test_silence_and_a_missing_newline_time_out(client):
    assert "flush each reply" in repr(check(client((REPLY, "")), timeout=0.2))
    report = check(client(writing("out(JSON.stringify(m));")), timeout=2)
    assert report.verdict == "error" and re.search("timed out.*partial line with no newline", repr(report))


def test_a_command_that_does_not_exist(mcspec):
    done = mcspec("check", "--exec", "no-such-program")
    assert done.returncode == 2 and re.search("exited early.*saying.*no-such-program", done.stdout)


def test_the_page_shows_the_requests_that_are_sent(client, tmp_path):
    log = tmp_path / "requests"
    spy = "const { id,", f"require('fs').appendFileSync({json.dumps(str(log))}, line + '\\n'); const {{ id,"
    others = "batch_mean", "action_probabilities", "evaluate"
    check(client(spy, ("  train,", "train," + "".join(f"{role}: null," for role in others))), seed=1)
    sent = {m["call"]: m["args"] for m in map(json.loads, log.read_text().splitlines())}
    shown = {m["call"]: m["args"] for m in map(json.loads, re.findall("^> (.*)", PAGE, re.M))}
    assert set(shown) == {"hello", *ROLES} and shown["hello"] == sent["hello"]
    assert {call: set(args) for call, args in shown.items()} == {call: set(args) for call, args in sent.items()}


def test_the_page_shows_right_replies():
    import mcspec

    requests, replies = (map(json.loads, re.findall(f"^{mark} (.*)", PAGE, re.M)) for mark in "><")
    shown = {ask["call"]: (ask["args"], reply["result"]) for ask, reply in zip(requests, replies, strict=True)}
    for role in ("batch_mean", "incremental_mean", "returns", "action_probabilities"):
        assert getattr(mcspec, role)(**shown[role][0]) == pytest.approx(shown[role][1])
    script, run = shown["train"][0]["script"], shown["train"][1]
    played = [
        [(e["states"][t], a, e["rewards"][t][a]) for t, a in enumerate(taken)]
        for e, taken in zip(script, run["actions"], strict=True)
    ]
    for episodes, rows in (played, run["q"]), (shown["evaluate"][0]["episodes"], shown["evaluate"][1]):
        assert mcspec.evaluate(episodes) == {(x, a): q for x, a, q in rows}
