"""What a parameter means, where its name does not say but its use does."""

import ast
from collections.abc import Iterator

from mcspec_check.load.names import name_of
from mcspec_check.load.outline import Function, Outline


def uses(function: Function, outline: Outline) -> dict[str, str]:
    """The variables that have just one of the uses that we know."""
    found = set(_uses(function, outline))
    names = [name for name, _ in found]
    return {name: kind for name, kind in found if names.count(name) == 1}


def _uses(function: Function, outline: Outline) -> Iterator[tuple[str, str]]:
    for node in ast.walk(function):
        if isinstance(node, ast.For) and "step" in outline.reach(node).marks:
            inner = [loop for loop in ast.walk(node) if loop is not node and isinstance(loop, ast.For)]
            if not any(map(outline.plays_episodes, inner)):
                kind = "episodes" if "reset" in outline.reach(node).marks else "cap"
                ranges = [c for c in ast.walk(node.iter) if isinstance(c, ast.Call) and "range" in name_of(c.func)]
                yield from ((name, kind) for call in ranges for argument in call.args[:2] for name in _names(argument))
        elif isinstance(node, ast.If | ast.IfExp) and isinstance(test := node.test, ast.Compare):
            # The branch tells ε from the chance of being greedy.
            branch = node.body[0] if isinstance(node.body, list) else node.body
            draws = [outline.reach(part).marks & {"draw", "compare"} == {"draw"} for part in (test.left, branch)]
            if all(draws) and isinstance(test.ops[0], ast.Lt | ast.LtE):
                yield name_of(test.comparators[0]), "epsilon"
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
            yield name_of(node.left), "gamma"
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            products = [p for p in ast.walk(node.value) if isinstance(p, ast.BinOp) and isinstance(p.op, ast.Mult)]
            factors = [{name_of(p.left), name_of(p.right)} for p in products if p is not node.value]
            if target.id.lower().startswith(("g", "ret")):
                yield from ((name, "gamma") for pair in factors if target.id in pair for name in pair - {target.id})


def _names(node: ast.AST) -> list[str]:
    """Those that stand for a number, as `cfg` in `cfg.episodes` does not."""
    owners = [part.value for part in ast.walk(node) if isinstance(part, ast.Attribute | ast.Subscript)]
    return [part.id for part in ast.walk(node) if isinstance(part, ast.Name) and part not in owners]
