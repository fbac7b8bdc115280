"""Where a learner's final table may be, given the stores into a container that has its keys."""

import ast
from collections.abc import Iterator, Mapping

from mcspec_check.load.names import meaning, name_of
from mcspec_check.load.sites import Noted
from mcspec_check.record.cells import path
from mcspec_check.record.watch.contents import Contents
from mcspec_check.record.watch.reading import Kept, TableSource
from mcspec_check.record.watch.stores import Stores, stores_between
from mcspec_check.record.watch.transcript import Transcript


def table_sources(transcript: Transcript) -> Iterator[TableSource]:
    """What it returns, what it stored into, and what it computed whole."""
    stores, session = transcript.stores, transcript.session
    if not stores.stores:
        return
    for given in session.returns[:1]:
        for item, (name, contents) in enumerate(zip(given.site.given_to, given.items, strict=False)):
            if _is_table(name, contents, transcript, is_alone=len(given.items) == 1):
                is_stored = stores.holds_values and _is_as_stored(contents, transcript)
                yield TableSource(Kept.RETURNED, name or "the result", given.site.number, item, is_stored)
    if counts := stores.holds_values and _divisor(transcript):
        yield TableSource(Kept.SUMS, f"{stores.name} / {counts.name}", counts.sites[0], is_stored=False)
    elif stores.holds_values:
        yield from [TableSource(Kept.STORED, stores.name)] * (not _changes_unseen(stores))
        yield TableSource(Kept.LEFT, stores.name, is_stored=False)
    for number, container in session.assigned.items():
        site = transcript.events.program_sites[number]
        is_named = site.kind is Noted.ASSIGNMENT and meaning(site.name) in ("q", "v")
        is_another = container is not stores.stores[-1].root
        if is_named and is_another and _is_table(site.name, Contents(container), transcript):
            yield TableSource(Kept.ASSIGNED, site.name, number, is_stored=False)
    if stores.holds_lists:
        yield TableSource(Kept.LISTS, stores.name, is_stored=False)


def _is_table(name: str, contents: Contents, transcript: Transcript, is_alone: bool = False) -> bool:
    """Whether it has the table's keys, and holds neither a policy nor counts. A lone result is the answer."""
    values = [value for key in transcript.cells.values() if (value := contents.number(key)) is not None]
    if meaning(name) == "policy":
        return False
    if is_alone and isinstance(contents.container, Mapping) and not contents.container:
        return meaning(name) in ("q", "v") or not name
    if meaning(name) in ("q", "v") or contents.container is transcript.stores.stores[-1].root:
        return bool(values) and (is_alone or meaning(name) in ("q", "v") or transcript.stores.holds_values)
    if 2 * len(values) <= len(transcript.cells) or contents.holds_labels:
        return False
    are_chances, are_counts = all(0 < v <= 1 for v in values), all(v >= 1 and v % 1 == 0 for v in values)
    return not are_chances and (is_alone or any(values) and not are_counts and meaning(name) != "visits")


def _divisor(transcript: Transcript) -> Stores | None:
    """The counts by which the program divides these cells, if they are sums."""
    stores, events = transcript.stores, transcript.events
    expressions = [site.node for site in events.program_sites if site.kind in (Noted.ASSIGNMENT, Noted.RETURN)]
    divisors = {
        name_of(each)
        for node in (node for expression in expressions for node in ast.walk(expression))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div) and _looked_up(node.left) == stores.name
        for each in ast.walk(node.right)
    }
    if not divisors or len(stores.sites) > 1:
        return None
    others = stores_between(events, int(transcript.timeline.starts[0]), transcript.session.until)
    alike = [x for x in others if x.name in divisors and x.counts and len(x.sites) == 1]
    return next((x for x in alike if path(x.keys[-1]) == path(stores.keys[-1])), None)


def _looked_up(node: ast.expr) -> str:
    return _looked_up(node.value) if isinstance(node, ast.Subscript) else name_of(node)


def _is_as_stored(contents: Contents, transcript: Transcript) -> bool:
    stores = transcript.stores.stores
    return all(contents.number(key) == stores[transcript.last[pair]].value for pair, key in transcript.cells.items())


def _changes_unseen(stores: Stores) -> bool:
    """Whether a cell changed between two stores into it, as it does where all rows are one list."""
    last: dict[object, object] = {}
    for key, row, store in zip(stores.keys, stores.rows, stores.stores, strict=True):
        if last.get((key, row), store.before) != store.before and store.before == store.before:
            return True
        last[key, row] = store.value
    return False
