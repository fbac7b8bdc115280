"""Rewriting a program's syntax tree so that it reports what it does. Its meaning stays as it was.

`r = env.step(a)` becomes `r = __note__(3, __note__(2, env.step(__note__(1, a))))`, and `Q[s][a] += x` becomes
`__store__(4, Q)[s][a] += x`. `trace` has the functions that these names stand for.
"""

import ast
import builtins
from collections.abc import Callable, Iterator
from typing import Any, TypeGuard

from mcspec_check.load.names import DRAWS, SETTINGS, UNIFORM_DRAWS, meaning, name_of
from mcspec_check.load.sites import Function, Noted, Part, Site

NOTE, CHANCE, RETURN = "__note__", "__chance__", "__return__"
STORE, LOOP, ABSENT = "__store__", "__loop__", "__absent__"
# Calls into these compute or display. They are neither a world nor a record, so their arguments are not noted.
_LIBRARIES = {"np", "numpy", "math", "plt", "os", "sys", "time", "logging", "pygame", "itertools", "pd"}
_PLACE_OF_CHANCES = {"choices": 1, "multinomial": 1, "choice": 3}
_LOOKUPS = ("setdefault", "get")


class Instrumenter(ast.NodeTransformer):
    """Rewrites the trees of one program's files, and numbers their sites in one list."""

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self._file = ""
        self._scopes: list[Function | ast.ClassDef] = []
        self._uniform: set[str] = set()  # variables that hold a uniform draw

    def for_file(self, tree: ast.Module, file: str) -> Callable[[ast.stmt], ast.Module]:
        """Gives the function that rewrites one of this tree's statements, in place."""
        self._file = file
        assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
        self._uniform = {ast.unparse(node.targets[0]) for node in assignments if _is_uniform(node.value)}
        return lambda statement: ast.fix_missing_locations(ast.Module(self._block([statement]), []))

    def _site(self, kind: Noted, node: ast.AST, text: str = "", **facts: Any) -> Site:
        functions = [scope for scope in self._scopes if not isinstance(scope, ast.ClassDef)]
        scope, function = ".".join(scope.name for scope in self._scopes), functions[-1] if functions else None
        line = getattr(node, "lineno", 0)
        self.sites.append(Site(len(self.sites), kind, self._file, node, line, scope, function, text, **facts))
        return self.sites[-1]

    def _noted(self, kind: Noted, node: ast.expr, text: str = "", **facts: Any) -> ast.expr:
        site = self._site(kind, node, text, **facts)
        return _hook(NOTE, site, self.visit(node))

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._scopes.append(node)
        node.body = self._block(node.body)
        self._scopes.pop()
        return node

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        self._scopes.append(node)
        notes: list[ast.stmt] = []
        for parameter in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            if (name := parameter.arg) not in ("self", "cls"):
                site = self._site(Noted.PARAMETER, parameter, name, names={(): name})
                notes.append(_noted_again(site, ast.Name(name, ast.Load()), node))
        docstring = int(ast.get_docstring(node) is not None)
        node.body = [*node.body[:docstring], *notes, *self._block(node.body[docstring:])]
        self._scopes.pop()
        return node

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block = ast.Module(statements, [])
        self.generic_visit(block)
        return block.body

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value:
            items = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
            site = self._site(Noted.RETURN, node, given_to=tuple(map(name_of, items)))
            node.value = _hook(RETURN, site, self.visit(node.value))
        return node

    def visit_Yield(self, node: ast.Yield) -> ast.AST:
        node.value = node.value and self._noted(Noted.ARGUMENT, node.value, "yield")
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        node.value = self._assigned(node.targets[0], node.value)
        node.targets = list(map(self.visit, node.targets))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self._assigned(node.target, node.value)
        node.target = self.visit(node.target)
        return node

    def _assigned(self, target: ast.expr, value: ast.expr) -> ast.expr:
        names = dict(_names(target))
        if not names:
            return self.visit(value)  # type: ignore[no-any-return]
        first = len(self.sites)
        noted = self._noted(Noted.ASSIGNMENT, value, ast.unparse(target), names=names)
        for call in (site for site in self.sites[first + 1 : first + 2] if site.node is value):
            call.given_to = tuple(map(name_of, target.elts if isinstance(target, ast.Tuple | ast.List) else [target]))
        return noted

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        text, names = ast.unparse(node.target), dict(_names(node.target))
        if isinstance(node.value, ast.List | ast.Tuple):
            node.value = self._noted(Noted.ARGUMENT, node.value, f"{text}.extend")
            return node
        again = ast.parse(text, mode="eval").body
        node.value, node.target = self.visit(node.value), self.visit(node.target)
        if not names:
            return node
        return [node, _noted_again(self._site(Noted.ASSIGNMENT, node, text, names=names), again, node)]

    def visit_For(self, node: ast.For) -> ast.AST:
        site = self._site(Noted.LOOP, node, names=dict(_names(node.target)))
        self.generic_visit(node)
        node.iter = _hook(LOOP, site, node.iter)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        site = self._site(Noted.LOOP, node)
        self.generic_visit(node)
        leave = ast.If(ast.UnaryOp(ast.Not(), node.test), [*node.orelse, ast.Break()], [])
        loop = ast.For(ast.Name("__turn__", ast.Store()), _hook(LOOP, site), [leave, *node.body], [])
        return ast.copy_location(loop, node)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp) -> ast.AST:
        """A comprehension may play episodes, or give a table. One that calls nothing does neither."""
        calls = [call for call in ast.walk(node) if isinstance(call, ast.Call) and not _only_computes(call)]
        if not calls or node.generators[0].is_async:
            return node
        site = self._site(Noted.LOOP, node, names=dict(_names(node.generators[0].target)))
        self.generic_visit(node)
        node.generators[0].iter = _hook(LOOP, site, node.generators[0].iter)
        return node

    visit_GeneratorExp = visit_SetComp = visit_DictComp = visit_ListComp

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = self._block(node.body)  # a pattern may hold no call
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """A call made only for its effect may fail for want of a plotting library, and training goes on."""
        self.generic_visit(node)
        if not isinstance(node.value, ast.Call):
            return node
        handler = ast.ExceptHandler(ast.Name(ABSENT, ast.Load()), None, [ast.Pass()])
        return ast.copy_location(ast.Try([node], [handler], [], []), node)

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        text = ast.unparse(node) if isinstance(node.ctx, ast.Load) and meaning(name_of(node)) in SETTINGS else ""
        self.generic_visit(node)
        return _hook(NOTE, self._site(Noted.SETTING, node, text), node) if text else node

    visit_Attribute = visit_Name

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Store):
            return self._stored(node)
        key = node.slice.value if isinstance(node.slice, ast.Constant) else None
        names = [key] if isinstance(key, str) else [name_of(node.value).removesuffix("s")]  # config["eps"], alphas[k]
        self.generic_visit(node)
        is_setting = isinstance(node.ctx, ast.Load) and meaning(names[0]) in SETTINGS
        return _hook(NOTE, self._site(Noted.SETTING, node, names[0]), node) if is_setting else node

    def _stored(self, node: ast.expr) -> ast.expr:
        """Route a chain of subscripts through the hook that notes its keys."""
        links = [node]
        while _is_link(inner := _inner(links[-1])):
            links.append(inner)
        site = self._site(Noted.STORE, node, ast.unparse(inner), depth=len(links))
        for link in links:
            if isinstance(link, ast.Subscript):
                link.slice = self.visit(link.slice)
            elif isinstance(link, ast.Call):
                link.args = list(map(self.visit, link.args))
        holder: Any = links[-1].func if isinstance(links[-1], ast.Call) else links[-1]
        holder.value = _hook(STORE, site, self.visit(inner))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        sides = [node.left, *node.comparators]
        draws = [_is_uniform(side) or ast.unparse(side) in self._uniform for side in sides]
        if len(sides) != 2 or sum(draws) != 1 or not isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            return self.generic_visit(node)
        node.left, node.comparators[0] = (
            self.visit(side) if is_draw else self._noted(Noted.THRESHOLD, side, ast.unparse(side))
            for side, is_draw in zip(sides, draws, strict=True)
        )
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        text, name = ast.unparse(node.func), name_of(node.func)
        if _only_computes(node):
            return self.generic_visit(node)
        site = self._site(Noted.RESULT, node, text, is_chance=name in DRAWS or name == "step")
        if isinstance(node.func, ast.Attribute) and name == "append" and _is_link(node.func.value):
            node.func.value = self._stored(node.func.value)
        else:
            node.func = self.visit(node.func)
        node.args = [self._argument(site, argument, at) for at, argument in enumerate(node.args)]
        for keyword in node.keywords:
            keyword.value = self._argument(site, keyword.value, keyword.arg or "")
        return _hook(CHANCE if site.is_chance else NOTE, site, node)

    def _argument(self, call: Site, node: ast.expr, place: int | str) -> ast.expr:
        if isinstance(node, ast.Starred) or place == "":
            return self.visit(node)  # type: ignore[no-any-return]
        if call.name not in DRAWS:
            first = len(self.sites)
            noted = self._noted(Noted.ARGUMENT, node, call.text, call=call)
            call.arguments.append(self.sites[first])
            return noted
        if call.name == "binomial" and place in (1, "p"):
            return self._noted(Noted.THRESHOLD, node, ast.unparse(node))
        if place in ("p", "weights", "pvals", _PLACE_OF_CHANCES.get(call.name)):
            return self._noted(Noted.CHANCES, node, call=call)
        return self.visit(node)  # type: ignore[no-any-return]


def _hook(name: str, site: Site, *values: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(name, ast.Load()), [ast.Constant(site.number), *values], [])
    return ast.copy_location(call, values[0] if values else site.node)


def _noted_again(site: Site, variable: ast.expr, place: ast.stmt) -> ast.stmt:
    """A statement that notes a variable. A plain name takes the value back, so that a probe can change it."""
    for node in ast.walk(variable):
        ast.copy_location(node, place)
    noted = _hook(NOTE, site, variable)
    if isinstance(variable, ast.Name):
        return ast.copy_location(ast.Assign([ast.Name(variable.id, ast.Store())], noted), place)
    return ast.copy_location(ast.Expr(noted), place)


def _names(target: ast.expr, at: Part = ()) -> Iterator[tuple[Part, str]]:
    """The variables of an assignment's target, each with the part of the value that it gets."""
    if isinstance(target, ast.Tuple | ast.List):
        for index, item in enumerate(target.elts):
            if isinstance(item, ast.Starred):
                break
            yield from _names(item, (*at, index))
    elif all(isinstance(node, ast.Name | ast.Attribute | ast.expr_context) for node in ast.walk(target)):
        yield at, ast.unparse(target)


def _is_link(node: ast.expr) -> TypeGuard[ast.Subscript | ast.Call]:
    """Whether it looks a key up: `x[key]`, `x.get(key)` or `x.setdefault(key, ...)`."""
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Attribute) and node.func.attr in _LOOKUPS and bool(node.args)
    return isinstance(node, ast.Subscript)


def _inner(link: Any) -> ast.expr:
    inner: ast.expr = getattr(link, "func", link).value  # of a lookup's call, or of a subscript
    return inner


def _only_computes(call: ast.Call) -> bool:
    if name_of(call.func) in DRAWS:
        return False
    if isinstance(call.func, ast.Name):
        return hasattr(builtins, call.func.id) and call.func.id not in ("next", "eval")
    return ast.unparse(call.func).partition(".")[0] in _LIBRARIES


def _is_uniform(node: ast.expr) -> bool:
    """Whether it draws one number from [0, 1)."""
    if isinstance(node, ast.Subscript):
        return _is_uniform(node.value)
    if not isinstance(node, ast.Call) or name_of(node.func) not in UNIFORM_DRAWS:
        return False
    bounds = [getattr(given, "value", None) for given in (*node.args, *(keyword.value for keyword in node.keywords))]
    return bounds in ([], [1], [0, 1], [0, 1, 1])
