"""The files near a module that import it, one of which its author runs."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

MOST_DRIVERS, SPARE_DRIVERS = 6, 2  # in all, and for the same learners
MOST_ENTRIES = 200  # that are looked at in one folder
LARGEST_FILE = 20 << 20
FOLDERS_ABOVE = 2


def drivers(module: Path, names: Sequence[str]) -> list[tuple[Path, list[str]]]:
    """Those that import the module, the likeliest first, each with the learners that it mentions.

    `names` are its learners, as `function` or `Class.method`.

    A file in another folder has to import it through its folder's name, so a classmate's is never taken.
    """
    if module.suffix != ".py":
        return []
    stem, package = re.escape(module.stem), re.escape(module.parent.name)
    beside = re.compile(rf"\b(from\s+[\w.]*\b{stem}\s+import|import\s+[\w., ]*\b{stem}\b)")
    elsewhere = re.compile(rf"\b(from|import)\s+[\w.]*\b{package}\b")
    found = []
    for distance, file in _files_near(module):
        text = file.read_text(encoding="utf-8", errors="replace")
        mentions = [name for name in names if name.partition(".")[0] in text]
        if beside.search(text) if not distance else elsewhere.search(text) and (mentions or beside.search(text)):
            is_named_for_it = any(word in file.stem for word in ("main", "run", "train", module.stem))
            found.append(((distance > 0, not mentions, file.suffix != ".py", not is_named_for_it), file, mentions))
    chosen: list[tuple[Path, list[str]]] = []
    for _, file, mentions in sorted(found):
        if sum(mentions == others for _, others in chosen) < SPARE_DRIVERS:
            chosen.append((file, mentions))
    return chosen[:MOST_DRIVERS]


def _files_near(module: Path) -> Iterator[tuple[int, Path]]:
    """Beside it and above it; in a package, also in the folders beside its own."""
    folders = list(module.parents[: FOLDERS_ABOVE + 1])
    if (module.parent / "__init__.py").exists():
        folders += [entry for entry in _entries(module.parent.parent) if entry.is_dir() and entry != module.parent]
    for distance, folder in enumerate(folders):
        for file in _entries(folder):
            is_code = file.suffix in (".py", ".ipynb") and file != module and file.stem != "__init__"
            if is_code and file.is_file() and file.stat().st_size < LARGEST_FILE:
                yield distance, file


def _entries(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return [folder / entry.name for entry in islice(entries, MOST_ENTRIES)]
    return []
