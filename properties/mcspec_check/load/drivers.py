"""The files near a module that import it, one of which its author runs."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

MOST_DRIVERS = 3
MOST_FILES = 300  # that are looked at in one folder
LARGEST_FILE = 20 << 20
FOLDERS_ABOVE = 2


def drivers(module: Path, names: Sequence[str]) -> list[Path]:
    """Those that import the module, the likeliest first. `names` are its learners, as `function` or `Class.method`."""
    if module.suffix != ".py":
        return []
    stem = re.escape(module.parent.name if module.stem == "__init__" else module.stem)
    imports = re.compile(rf"\b(from\s+[\w.]*\b{stem}\s+import|import\s+[\w., ]*\b{stem}\b)")
    words = {word for name in names for word in name.split(".")}
    found = {}
    for distance, file in _files_near(module):
        text = file.read_text(encoding="utf-8", errors="replace")
        is_exported = distance and words & set(re.findall(r"\w+", text)) and (module.parent / "__init__.py").exists()
        if (
            imports.search(text)
            and (not distance or module.parent.name in text)
            or is_exported
            and module.parent.name in text
        ):
            mentions = sum(word in text for word in words)
            found[file] = (
                distance,
                -mentions,
                not re.search("main|run|train", file.stem),
                file.suffix != ".py",
                file.name,
            )
    return sorted(found, key=found.__getitem__)[:MOST_DRIVERS]


def _files_near(module: Path) -> Iterator[tuple[int, Path]]:
    for distance, folder in enumerate(module.parents[: FOLDERS_ABOVE + 1]):
        for file in islice(folder.iterdir(), MOST_FILES):
            is_code = file.suffix in (".py", ".ipynb") and file != module and file.stem != "__init__"
            if is_code and file.is_file() and file.stat().st_size < LARGEST_FILE:
                yield distance, file
