"""Imports run one way, and light commands stay light."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from mcspec_check import _HOMES

ROOT = Path(__file__).parent.parent
TOOL = ROOT / "properties" / "mcspec_check"
# A module may import from its own layer and from those after it. The longest name that covers a module places it.
LAYERS = [
    {"__init__", "__main__", "cli", "testing"},
    {"verifying", "catalogue", "vectors", "citation", "problems"},
    {"batch", "record.recorder", "record.wrapper"},
    {"checking", "auditing"},
    {"report"},
    {"laws", "discovery"},
    {"judge", "diagnose.action_faults"},
    {"diagnose"},
    {"record"},
    {"load", "record.transport"},
    # Watching chooses among its readings of a program by whether their tables are right.
    {"diagnose.tables", "diagnose.candidates", "diagnose.search", "diagnose.fitting", "diagnose.excerpts"},
    {"record.recording", "record.cells", "faults", "diagnose.policies"},
    {"replay"},
    {"spec", "findings", "output", "text", "errors", "laws.training"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
MODULES = {
    ".".join(path.relative_to(TOOL).with_suffix("").parts).removesuffix(".__init__"): path
    for path in TOOL.rglob("*.py")
}
HEAVY = {"gymnasium", "hypothesis", "matplotlib", "numpy", "pyarrow", "pytest", "sympy"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def covering(name, names):
    """The longest of `names` that is this dotted name or the start of it."""
    return max((each for each in names if f"{name}.".startswith(f"{each}.")), key=len)


def modules_used_by(module):
    """The oracle's modules that it imports, even inside a function. A public name counts as its own module."""
    names = {name.partition(".")[2] for name in imported(MODULES[module]) if name.startswith("mcspec_check.")}
    return {covering(_HOMES.get(name, name), MODULES) for name in names - {"__version__"}} - {module}


def test_the_reference_imports_only_itself_and_the_standard_library():
    tops = {name.partition(".")[0] for path in (ROOT / "reference").rglob("*.py") for name in imported(path)}
    assert "mcspec" in tops
    assert tops - sys.stdlib_module_names == {"mcspec"}


def test_the_laws_do_not_import_the_oracle():
    tops = {name.partition(".")[0] for path in TOOL.with_name("mcspec_laws").glob("*.py") for name in imported(path)}
    assert "mcspec" in tops and "mcspec_check" not in tops


def test_no_module_imports_from_a_layer_above_its_own():
    upwards = [
        (module, other)
        for module in MODULES
        for other in modules_used_by(module)
        if DEPTH[covering(other, DEPTH)] < DEPTH[covering(module, DEPTH)]
    ]
    assert not upwards
    assert DEPTH.keys() <= MODULES.keys()


def test_no_modules_import_each_other():
    order = TopologicalSorter({module: modules_used_by(module) for module in MODULES}).static_order()
    assert set(order) == MODULES.keys()


def test_the_architecture_page_names_every_part():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    tree = set(re.findall(r"\w+", page.split("```")[1]))
    assert {module.partition(".")[0] for module in MODULES} - tree == {"__init__", "__main__"}


@pytest.mark.parametrize(
    "code",
    [
        "import mcspec",
        "import mcspec_check",
        *(
            f"import sys; sys.argv[1:] = {words}; import mcspec_check.cli as c; c.main()"
            for words in (["--help"], ["show", "16.52"])
        ),
    ],
)
def test_no_heavy_library_is_loaded(code):
    done = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True, encoding="utf-8")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "mcspec" in {name.partition("_")[0] for name in loaded}
    assert not loaded & HEAVY
