"""From what was seen of a learner to what the judge is told of it: its name, its kind and its runs."""

import ast

import numpy as np

from mcspec_check.findings import Kind
from mcspec_check.load.names import another_algorithm, has_exploring_starts, is_prediction, meaning, name_of
from mcspec_check.load.program import Program
from mcspec_check.load.role import Learner
from mcspec_check.load.sites import Noted
from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.matches import OFTEN
from mcspec_check.record.watch.observations import merged_states
from mcspec_check.record.watch.stores import stores_between
from mcspec_check.record.watch.transcript import label

_CHOOSES = {"max", "argmax", "amax", "idxmax", "argsort", "sorted", "min", "argmin", "nanargmax", "nanmax"}


def describe(program: Program, sighting: Sighting, has_own_world: bool) -> Learner:
    """The learner, with no role yet. A run on our trial world is not among its runs."""
    reading, session = sighting.reading, sighting.session
    loop = program.sites[session.loop.site]
    at = program.line(loop.file, loop.function.lineno if loop.function else loop.line)
    name = loop.scope or f"the loop at line {at.line}" + (f" of cell {at.cell}" if at.cell else "")
    names = " ".join(program.sites[site].scope for site in (loop.number, *reading.stores))
    resembles = _resembles(program, sighting, names)
    while_playing = session.timeline.is_playing(sighting.transcript.stores.times)
    return Learner(
        name,
        at.line,
        Kind.OTHER if resembles else Kind.CONTROL if _improves(program, sighting, names) else Kind.PREDICTION,
        runs=[sighting.recording] if has_own_world else [],
        binding=_binding(sighting),
        resembles=resembles,
        writes_while_playing=reading.table.is_stored and bool(while_playing.mean() > OFTEN),
        doubt=sighting.doubt or _trained_before(sighting),
        merged_states=tuple(map(label, _merged(program, sighting))),
        runs_past_truncation=not session.is_whole and _runs_past_truncation(sighting),
    )


def _binding(sighting: Sighting) -> str:
    reading = sighting.reading
    parts = {"states": reading.layout.state, "actions": reading.layout.action}
    names = {kind: dict.fromkeys(p.column.stream.name.partition("[")[0] for p in own) for kind, own in parts.items()}
    names |= {"rewards": {reading.reward.column.stream.name: None}}
    taken = [f"{kind} from `{'`, `'.join(own)}`" for kind, own in names.items() if own]
    shaped = ", as it shapes them" * reading.reward.is_shaped
    return ", ".join([f"the table is `{reading.table.name}`", *taken]) + shaped


def _resembles(program: Program, sighting: Sighting, names: str) -> str:
    """The other algorithm that it is, if it shows signs of one and its table is not right by ours."""
    session = sighting.session
    found = another_algorithm(names) or "off-policy Monte Carlo" * _weighs_returns(program, sighting)
    if has_exploring_starts(names) and not sighting.reading.settings.epsilon.held:
        found = found or "Monte Carlo with exploring starts"
    if session.timeline.lengths.max() == 1 and session.loop.site == sighting.reading.play.loop:
        found = found or "a method that updates at every step"
    return "" if found and sighting.recording.q.any() and sighting.is_right else found


def _improves(program: Program, sighting: Sighting, names: str) -> bool:
    """Whether it improves its policy: it has an ε or looks for a maximum, and keeps a value for each action."""
    session, own = sighting.session, program.sites[sighting.session.loop.site]
    within = session.timeline.events.sites_between(session.loop.start, session.end)
    functions = {site.function: site for site in within if site.function not in (None, own.function)}
    code = [program.written(own), *(program.written(site, whole_function=True) for site in functions.values())]
    chooses = any(isinstance(n, ast.Call) and name_of(n.func) in _CHOOSES for part in code for n in ast.walk(part))
    has_epsilon = sighting.reading.settings.epsilon.held is not None
    return bool(sighting.reading.layout.action) and chooses + has_epsilon > is_prediction(names)


def _weighs_returns(program: Program, sighting: Sighting) -> bool:
    """Whether it keeps a product that starts at 1 and is no power of γ, as an importance ratio is."""
    store, loop = (program.sites[site] for site in (sighting.reading.stores[0], sighting.session.loop.site))
    nodes = list(ast.walk(program.written(store, whole_function=True) if store.function else program.written(loop)))
    ones, products = set(), set()
    for node in nodes:
        if isinstance(node, ast.Assign):
            targets, values = getattr(node.targets[0], "elts", node.targets), getattr(node.value, "elts", [node.value])
            pairs = zip(targets, values, strict=False)
            ones |= {name_of(target) for target, value in pairs if getattr(value, "value", None) == 1}
        if isinstance(node, ast.Assign | ast.AugAssign):
            products.add(_multiplied(node))
    return bool(ones & products - {""})


def _multiplied(node: ast.Assign | ast.AugAssign) -> str:
    """The variable that a statement multiplies or divides by something that is neither a constant nor a setting."""
    target, operation = (node.target, node) if isinstance(node, ast.AugAssign) else (node.targets[0], node.value)
    name, read = name_of(target), {name_of(each) for each in ast.walk(node.value)} - {"", "self"}
    is_running = isinstance(getattr(operation, "op", None), ast.Mult | ast.Div) and (operation is node or name in read)
    is_schedule = meaning(name) == "epsilon" or {"gamma", "alpha"} & set(map(meaning, {name, *read}))
    return name if is_running and read - {name} and not is_schedule else ""


def _trained_before(sighting: Sighting) -> str:
    """A table and counts that were both filled before the run hold returns that we did not see."""
    start, session = sighting.recording.start, sighting.session
    if start is None or len(np.unique(start[np.isfinite(start)])) < 2:
        return ""
    for stores in stores_between(session.timeline.events, session.loop.start, session.end):
        first = {key: store.before for key, store in zip(stores.keys[::-1], stores.stores[::-1], strict=True)}
        if (stores.counts or stores.holds_lists) and len(set(first.values()) - {None}) > 2:
            return "it goes on from an earlier training, whose episodes we did not see"
    return ""


def _merged(program: Program, sighting: Sighting) -> list[object]:
    """Two states of its world that get one row of its table."""
    reading, transcript = sighting.reading, sighting.transcript
    if (wrapped := transcript.wrapped_states()) or not (reading.observation and reading.layout.action):
        return wrapped
    numbers = [*(site for part in reading.layout.state for site in part.column.stream.sites), *reading.stores]
    sites = [program.sites[number] for number in numbers]
    code = [program.written(site) for site in sites if site.kind in (Noted.ASSIGNMENT, Noted.RESULT, Noted.STORE)]
    called = {name_of(node.func) for part in code for node in ast.walk(part) if isinstance(node, ast.Call)}
    code += [function for name in called - {"reset", "step"} for function in program.outline.functions.get(name, [])]
    return merged_states(transcript.timeline, reading.observation.column, transcript.step_states, code)


def _runs_past_truncation(sighting: Sighting) -> bool:
    """Whether the episode that we had to cut short had long been truncated by its world."""
    events, session = sighting.session.timeline.events, sighting.session
    last = events.times(sighting.reading.play.results, session.until, session.end)[-2:]
    answers = [events.trace.values[time] for time in last.tolist()]
    return bool(answers) and all(type(answer) is tuple and len(answer) == 5 and answer[3] is True for answer in answers)
