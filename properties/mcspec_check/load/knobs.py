"""Settings that a program writes as literals, such as `EPSILON = 0.1`, rewritten so that we can turn them."""

import ast
from dataclasses import dataclass
from typing import TypeGuard

from mcspec_check.load.names import meaning, meaning_of
from mcspec_check.load.outline import Function, Outline, name_of

HOOK = "__mcspec__"  # called with a kind and the program's own value; it gives the value to use
_RANGES = {"epsilon": (1e-3, 1), "first epsilon": (1e-3, 1), "gamma": (0, 1), "alpha": (0, 1), "episodes": (2, 1e12)}


@dataclass(frozen=True)
class Knob:
    kind: str
    name: str
    value: float
    holder: Function | None


class Knobs(ast.NodeTransformer):
    """Literals inside loops and conditions are left alone: they belong to a schedule, or are counters."""

    def __init__(self, outline: Outline) -> None:
        self.found: list[Knob] = []
        self._outline = outline
        self._holder: Function | None = None

    def read_by(self, node: ast.AST) -> list[Knob]:
        """The knobs that this code may depend on, and those that no other code uses."""
        facts = self._outline.reach(node)
        return [
            knob
            for knob in self.found
            if (knob.name in facts.names or knob.name not in self._outline.used or knob.holder is node)
            and (knob.holder in (None, node, *facts.functions) or getattr(knob.holder, "name", "") == "__init__")
        ]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._holder = self._holder, node
        named = node.args.args[len(node.args.args) - len(node.args.defaults) :]
        node.args.defaults[: len(named)] = [
            self._knob(p.arg, d) for p, d in zip(named, node.args.defaults, strict=False)
        ]
        self.generic_visit(node)
        self._holder = outer
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        """Of nested loops, the innermost one that plays episodes counts them."""
        inner = [loop for loop in node.body if isinstance(loop, ast.For) and self._outline.plays_episodes(loop)]
        count = node.iter.args[0] if _is_call(node.iter, "tqdm") else node.iter
        if inner:
            self.visit_For(inner[0])
        elif _is_call(count, "range", "trange") and len(count.args) < 3 and self._outline.plays_episodes(node):
            count.args[-1] = self._knob("episodes", count.args[-1])
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        node.value = self._assigned(node.targets[0], node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        self.generic_visit(node)
        node.value = node.value and self._assigned(node.target, node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        self.generic_visit(node)
        node.values = [self._knob(_text(key), value) for key, value in zip(node.keys, node.values, strict=True)]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        called = name_of(node.func)
        for keyword in node.keywords:
            is_option = called == "add_argument" and keyword.arg == "default" and node.args
            name = _text(node.args[-1]).lstrip("-").replace("-", "_") if is_option else keyword.arg or ""
            keyword.value = self._knob(name, keyword.value)
        if called in ("get", "pop") and len(node.args) == 2:
            node.args[1] = self._knob(_text(node.args[0]), node.args[1])
        for function in self._outline.functions.get(called, [])[:1]:
            names = [p.arg for p in function.args.args if p.arg != "self"]
            node.args[: len(names)] = [self._knob(*pair) for pair in zip(names, node.args, strict=False)]
        return node

    def _assigned(self, target: ast.expr, value: ast.expr) -> ast.expr:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
            value.elts = [self._assigned(*pair) for pair in zip(target.elts, value.elts, strict=True)]
        made = name_of(value.func) if isinstance(value, ast.Call) else ""
        if made in self._outline.worlds or made.endswith("Env"):
            steps = self._outline.functions["step"]
            if meaning(name_of(target)) == "env" and not any("step" in self._outline.reach(f).marks for f in steps):
                no_arguments = ast.arguments([], [], None, [], [], None, [])
                return _hooked("env", ast.Lambda(no_arguments, value), value)
        return self._knob(name_of(target), value)

    def _knob(self, name: str, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Constant) or not isinstance(node.value, int | float):
            return node
        kind = meaning_of(name, node.value)
        if kind not in _RANGES or not _RANGES[kind][0] <= node.value <= _RANGES[kind][1]:
            return node
        self.found.append(Knob(kind, name, node.value, self._holder))
        return _hooked(kind, node, node)


def _is_call(node: ast.expr, *names: str) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and name_of(node.func) in names and bool(node.args)


def _text(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _hooked(kind: str, value: ast.expr, place: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(HOOK, ast.Load()), [ast.Constant(kind), value], [])
    return ast.fix_missing_locations(ast.copy_location(call, place))
