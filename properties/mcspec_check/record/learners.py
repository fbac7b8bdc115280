"""From what was seen of a learner to what the judge is told of it: its name, its kind and its runs."""

import ast
from collections.abc import Iterator

import numpy as np

from mcspec_check.diagnose.tables import is_right
from mcspec_check.findings import Kind
from mcspec_check.load.names import another_algorithm, is_prediction, meaning, name_of
from mcspec_check.load.program import Program
from mcspec_check.load.role import Learner
from mcspec_check.load.sites import Noted, Site
from mcspec_check.record.recording import Recording
from mcspec_check.record.watch.identify import Sighting
from mcspec_check.record.watch.observations import merged_states
from mcspec_check.record.watch.reading import Transcript, label
from mcspec_check.record.watch.stores import stores_between

_CHOOSES = {"max", "argmax", "amax", "idxmax", "argsort", "sorted", "min", "argmin", "nanargmax", "nanmax"}


def describe(program: Program, sighting: Sighting, has_own_world: bool) -> Learner:
    """The learner, with no role yet. A run on our trial world is not among its runs."""
    reading, session = sighting.reading, sighting.session
    transcript = Transcript(reading, session)
    recording, loop = transcript.recording(), program.sites[session.loop.site]
    line = program.line(loop.file, loop.function.lineno if loop.function else loop.line)
    where = f"line {line.line}" + (f" of cell {line.cell}" if line.cell else "")
    name = loop.scope or f"the loop at {where}"
    code = list(executed(program, sighting))
    names = " ".join(program.sites[site].scope for site in (loop.number, *reading.stores))
    writes_while_playing = reading.table.is_stored and session.timeline.is_playing(transcript.stores.times).mean() > 0.3
    resembles = another_algorithm(names) or "off-policy Monte Carlo" * _weighs_returns(program, sighting)
    if session.timeline.lengths.max() == 1 and loop.number == reading.play.loop:
        resembles = resembles or "temporal-difference learning"
    is_other = resembles and not (recording.q.any() and is_right(recording))
    chooses = any(
        isinstance(node, ast.Call) and name_of(node.func) in _CHOOSES for part in code for node in ast.walk(part)
    )
    has_epsilon = (
        reading.epsilon.held
        or recording.drawn_epsilon is not None
        and np.isfinite(recording.drawn_epsilon).any()
        and chooses
    )
    is_control = reading.layout.action and (
        has_epsilon and (chooses or not is_prediction(names)) or chooses and not is_prediction(names)
    )
    parts = {"states": reading.layout.state, "actions": reading.layout.action}
    taken = [f"{kind} {', '.join(f'`{p.column.stream.name}`' for p in own)}" for kind, own in parts.items() if own]
    return Learner(
        name,
        line.line,
        Kind.OTHER if is_other else Kind.CONTROL if is_control else Kind.PREDICTION,
        runs=[recording] if has_own_world else [],
        binding=f"{name}: table `{reading.table.name}`, {', '.join(taken)}, rewards `{reading.reward.column.stream.name}`",
        resembles=resembles if is_other else "",
        writes_while_playing=bool(writes_while_playing),
        doubt=sighting.doubt or _trained_before(sighting, recording),
        merged_states=tuple(map(label, _merged(program, sighting, transcript))),
    )


def executed(program: Program, sighting: Sighting) -> Iterator[ast.AST]:
    """The learner's loop as it was written, and each function that ran within it."""
    session = sighting.session
    yield _written(program, program.sites[session.loop.site])
    functions = {site.function: site for site in session.timeline.events.sites_between(session.loop.start, session.end)}
    own = program.sites[session.loop.site].function
    yield from (
        _written(program, site, whole=True) for function, site in functions.items() if function not in (None, own)
    )


def _written(program: Program, site: Site, whole: bool = False) -> ast.AST:
    """A site's node, or its whole function, as it was before it was instrumented."""
    node = site.function if whole and site.function else site.node
    place = type(node), node.lineno, node.col_offset  # type: ignore[attr-defined]
    tree = program.sources[site.file].tree
    return next(
        (n for n in ast.walk(tree) if (type(n), getattr(n, "lineno", 0), getattr(n, "col_offset", 0)) == place), node
    )


def _weighs_returns(program: Program, sighting: Sighting) -> bool:
    """Whether it keeps a product that starts at 1 and is no power of γ, as an importance ratio is."""
    store = program.sites[sighting.reading.stores[0]]
    nodes = list(
        ast.walk(
            _written(program, store, whole=True)
            if store.function
            else _written(program, program.sites[sighting.session.loop.site])
        )
    )
    ones = set()
    for node in (node for node in nodes if isinstance(node, ast.Assign)):
        pairs = zip(
            getattr(node.targets[0], "elts", node.targets), getattr(node.value, "elts", [node.value]), strict=False
        )
        ones |= {name_of(target) for target, value in pairs if isinstance(value, ast.Constant) and value.value == 1}
    for node in nodes:
        target = (
            node.target
            if isinstance(node, ast.AugAssign)
            else node.targets[0]
            if isinstance(node, ast.Assign)
            else None
        )
        operation = node if isinstance(node, ast.AugAssign) else getattr(node, "value", None)
        if target and name_of(target) in ones - {""} and isinstance(getattr(operation, "op", None), ast.Mult | ast.Div):
            read = {name_of(each) for each in ast.walk(node.value)} - {"", "self"}  # type: ignore[attr-defined]
            is_running = isinstance(node, ast.AugAssign) or name_of(target) in read
            if (
                is_running
                and read - {name_of(target)}
                and not {*map(meaning, {name_of(target), *read})} & {"gamma", "alpha"}
                and meaning(name_of(target)) != "epsilon"
            ):
                return True
    return False


def _trained_before(sighting: Sighting, recording: Recording) -> str:
    """A table and counts that were both filled before the run hold returns that we did not see."""
    if recording.start is None or len(np.unique(recording.start[np.isfinite(recording.start)])) < 2:
        return ""
    session = sighting.session
    for stores in stores_between(session.timeline.events, session.loop.start, session.end):
        first = {key: store.before for key, store in zip(stores.keys[::-1], stores.stores[::-1], strict=True)}
        if (stores.counts or stores.holds_lists) and len(set(first.values()) - {None}) > 2:
            return "it goes on from an earlier training, whose episodes we did not see"
    return ""


def _merged(program: Program, sighting: Sighting, transcript: Transcript) -> list[object]:
    reading = sighting.reading
    wrapped = transcript.wrapped_states()
    if wrapped or not reading.observation or not reading.layout.action:
        return wrapped
    sites = [program.sites[site] for part in reading.layout.state for site in part.column.stream.sites]
    sites += [program.sites[site] for site in reading.stores]
    code = [_written(program, site) for site in sites if site.kind in (Noted.ASSIGNMENT, Noted.RESULT, Noted.STORE)]
    called = {name_of(node.func) for part in code for node in ast.walk(part) if isinstance(node, ast.Call)} - {
        "reset",
        "step",
    }
    code += [function for name in called for function in program.outline.functions.get(name, [])]
    return merged_states(transcript.timeline, reading.observation, transcript.step_states, code)
