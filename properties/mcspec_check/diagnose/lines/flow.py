"""Which lines of a program fed which, in one run of it."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from mcspec_check.diagnose.lines.places import Place
from mcspec_check.diagnose.lines.statements import Statement, position, reads, statements, variable
from mcspec_check.load.names import SETTINGS, name_of
from mcspec_check.load.program import Program
from mcspec_check.load.sites import Noted, Part, Site
from mcspec_check.record.watch.streams import Events, part_of
from mcspec_check.record.watch.trace import Store
from mcspec_check.replay.steps import Ints

FOLLOWED = 40  # of the times that each site was reached: later ones seldom show a new way for values to go


class Flow:
    """The places of a run, each linked to those that had last written what it read. `world` is not looked into."""

    def __init__(self, program: Program, events: Events, since: int = 0, world: Iterable[int] = ()) -> None:
        self.events, self._world = events, set(world)
        self._program = program
        self._statements: dict[str, list[Statement]] = {}
        self._at: dict[tuple[str, tuple[int, int]], Statement] = {}
        self._places: dict[tuple[object, str], Place] = {}
        self._writers: dict[tuple[str, str], Place] = {}
        self._results: dict[
            str, list[Place]
        ] = {}  # of the program's own functions, by the names that they are called by
        self._entered: dict[Site, str] = {}  # the scope that each call was last seen to enter
        self._relays: set[Statement] = set()
        self._call: Site | None = None
        self.sites: dict[Statement, list[Site]] = defaultdict(list)
        followed = [np.zeros(0, int)]
        for site in events.sites_between(0, len(events.trace.sites)):
            if statement := self.statement(site):
                self.sites[statement].append(site)
                followed += [events.times([site.number], 0, since)[-1:], events.times([site.number], since)[:FOLLOWED]]
        for time in np.sort(np.concatenate(followed)).tolist():
            self._follow(events.program_sites[events.trace.sites[time]])

    def statement(self, site: Site) -> Statement | None:
        """The statement that a site is in."""
        if site.file not in self._statements:
            self._statements[site.file] = list(statements(site.file, self._program.sources[site.file].tree.body))
            for each in self._statements[site.file]:
                nodes = [each.node, *(node for part in each.parts for node in ast.walk(part))]
                self._at |= {(site.file, position(node)): each for node in nodes}
        return self._at.get((site.file, position(site.node)))

    @property
    def places(self) -> list[Place]:
        return list(self._places.values())

    def at(self, sites: Iterable[int]) -> list[Place]:
        """The places of the statements that hold these sites."""
        own = {self.statement(self.events.program_sites[site]) for site in sites}
        return [place for place in self.places if place.statement in own]

    def read(self, site: Site) -> Place:
        """The place of a statement that is not noted, such as a `return`, as the run left its variables."""
        statement = self.statement(site)
        assert statement
        return self._read(statement)

    def exits(self, loop: Place) -> list[Place]:
        """The tests under which a loop is left."""
        jumps = [
            each for each in self._statements[loop.statement.file] if isinstance(each.node, ast.Break | ast.Return)
        ]
        own = [each for each in jumps if each.loop is loop.statement]
        return [self._read(each.guards[0]) for each in own]

    def held_back(self, within: Collection[str] = ()) -> list[Place]:
        """The tests and loops that never let a store or a step through, or anything `within` these functions."""
        wanted = [
            s for s in self.events.program_sites if s.kind is Noted.STORE or s.name == "step" or s.scope in within
        ]
        opened, scopes = {guard for each in self.sites for guard in each.guards}, {each.scope for each in self.sites}
        idle = [each for site in wanted if site.scope in scopes and (each := self.statement(site)) not in self.sites]
        opened |= {each for each in self.sites if isinstance(each.node, ast.For)}
        shut = [[guard for guard in each.guards if guard not in opened] for each in idle if each]
        tests = [self._read(guards[-1]) for guards in shut if guards]
        return tests + [each for test in tests for each in test.operands if not each.is_argument]

    def values(self, place: Place, start: int = 0, end: int | None = None) -> tuple[Ints, list[Any]]:
        """When a place got each of its values in a stretch of time, and those values."""
        times = self.events.times([place.site.number] if place.site else [], start, end)
        noted = (self.events.trace.values[time] for time in times.tolist())
        return times, [each.value if type(each) is Store else part_of(each, place.item) for each in noted]

    def _follow(self, site: Site) -> None:
        statement = self.statement(site)
        assert statement
        node = statement.node
        if site.kind is Noted.PARAMETER:
            self._bind(site, statement)
            return
        self._call = site.call or site
        if site.names and (site.kind is Noted.ASSIGNMENT or site.node.__class__ is ast.For):
            written = {name: self._read(statement, site, name, item) for item, name in site.names.items()}
            for name, place in written.items():
                if isinstance(node, ast.Assign) and not place.container:
                    place.container = self._container(statement, node.value)
                self._writers[self._key(statement, name)] = place
        elif site.kind is Noted.STORE:
            self._change(statement, site, site.text)
        elif site.kind is Noted.ARGUMENT and site.call:
            place = self._places.setdefault((site, ""), Place(statement, self._argument(statement, site), site))
            place.container = self._container(statement, place.parts[0]) if place.parts else None
            self._link(place)
        elif site.kind is Noted.ARGUMENT and isinstance(node, ast.AugAssign):
            self._change(statement, site, site.text.removesuffix(".extend"))
        elif site.kind is Noted.RESULT and not self._take_result(site, statement) and isinstance(node, ast.Expr):
            self._change(statement, [site, *site.arguments][-1], variable(node.value))
        elif isinstance(node, ast.While | ast.For) or site.text == "yield":
            self._read(statement, site)

    def _read(self, statement: Statement, site: Site | None = None, name: str = "", item: Part = ()) -> Place:
        """A statement's place, linked to what it reads now."""
        place = self._places.setdefault((statement, name), Place(statement, statement.parts, None, item, name))
        place.site = site or place.site
        place.sites, place.is_relay = self.sites.get(statement, []), statement in self._relays
        if not any(each.number in self._world for each in place.sites):
            self._link(place)
        return place

    def _link(self, place: Place) -> None:
        node = place.statement.node
        own = [(variable(node.target), False)] if isinstance(node, ast.AugAssign) else []
        for name, is_key in [read for part in place.parts for read in reads(part, self._results)] + own:
            writer = self._writer(place.statement, name)
            written = [writer, *(writer.container or writer).changes] if writer else []
            for each in self._results[name[:-2]] if name.endswith("()") else written:
                place.inputs[each] = is_key and place.inputs.get(each, True)
        if guards := place.statement.guards:
            # A loop's items were read when it began.
            nearest = next((p for (s, _), p in self._places.items() if s is guards[0] and s.is_loop), None)
            nearest = nearest or self._read(guards[0])
            place.guards = [nearest, *nearest.guards]

    def _change(self, statement: Statement, site: Site, text: str) -> None:
        name = text if text.startswith(".") else variable(ast.parse(text or "0", mode="eval").body)
        place, writer = self._read(statement, site, name), self._writer(statement, name)
        if writer:
            place.container = writer.container or writer
            place.container.changes += [place] * (place not in place.container.changes)

    def _container(self, statement: Statement, value: ast.AST) -> Place | None:
        is_copy = isinstance(value, ast.Call) and name_of(value.func) not in ("get", "setdefault")
        writer = None if is_copy else self._writer(statement, variable(value))
        return writer and (writer.container or writer)

    def _argument(self, statement: Statement, site: Site) -> list[ast.AST]:
        """An argument as it was written."""
        calls = [node for part in statement.parts for node in ast.walk(part) if isinstance(node, ast.Call)]
        given = [each for call in calls for each in (*call.args, *(keyword.value for keyword in call.keywords))]
        found: list[ast.AST] = [each for each in given if position(each) == position(site.node)]
        return found[:1]

    def _bind(self, site: Site, statement: Statement) -> None:
        """Let a parameter stand for its argument or, if it was given none, for the call that left it out."""
        assert site.function
        call, passed = self._call, {}
        if call and isinstance(call.node, ast.Call):
            self._entered[call] = site.scope
            named = [keyword.arg for keyword in call.node.keywords if keyword.arg]
            names = [p.arg for p in (*site.function.args.posonlyargs, *site.function.args.args)]
            in_order = [name for name in names if name not in ("self", "cls")][: len(call.arguments) - len(named)]
            passed = dict(zip(in_order + named, call.arguments, strict=False))
        caller = self.statement(call) if call else None
        default = self._places.setdefault(((site, caller), ""), Place(caller or statement, [], site))
        place = self._writers[site.scope, site.text] = self._places.get((passed.get(site.text), ""), default)
        place.name = site.text
        if place.meaning in SETTINGS:  # a probe changes it here, after the argument has been noted
            place.site = site

    def _take_result(self, call: Site, statement: Statement) -> bool:
        """Link a call to what its function returns or yields. Gives whether that function is the program's own."""
        self._call = None if call in self._entered else call  # a generator starts later
        scope = self._entered.get(call)
        body = [
            each
            for file in self._statements.values()
            for each in file
            if (each.scope == scope if scope else each.scope.rpartition(".")[2] == call.name != "")
        ]
        if body and call.number not in self._world:
            exits = [each for each in body if isinstance(each.node, ast.Return) or _yields(each)]
            is_only = len(exits) == 1 and isinstance(exits[0].node, ast.Return)
            self._results[call.name] = [self._read(each, call if is_only else None) for each in exits]
        self._relays |= {statement} if body or call.name in ("step", "reset") else set()
        return bool(body)

    def _key(self, statement: Statement, name: str) -> tuple[str, str]:
        """Attributes go by their last name alone, and variables by the function that they belong to."""
        if "." in name:
            return "", "." + name.rpartition(".")[2]
        shared = (each.node for each in self._statements[statement.file] if each.scope == statement.scope)
        is_global = any(isinstance(node, ast.Global) and name in node.names for node in shared)
        return "" if is_global else statement.scope, name

    def _writer(self, statement: Statement, name: str) -> Place | None:
        return next(filter(None, (self._writers.get((scope, name)) for scope in _outwards(statement.scope))), None)


def _outwards(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope.rpartition(".")[0]
    yield ""


def _yields(statement: Statement) -> bool:
    return any(isinstance(part, ast.Yield) for part in statement.parts)
