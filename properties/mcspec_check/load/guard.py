"""What a worker changes around the program that it runs: its files, its pauses and its unseeded generators."""

import builtins
import io
import os
import random
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

LONGEST_PAUSE_SKIPPED = 1.0  # seconds; such pauses are for someone watching an animation
MAX_DATA_BYTES = 50 << 20


def skip_pauses() -> None:
    sleep = time.sleep
    time.sleep = lambda seconds: sleep(seconds) if seconds > LONGEST_PAUSE_SKIPPED else None  # type: ignore[operator]


def seed_new_generators() -> None:
    """An unseeded `Random()` or `default_rng()` takes its seed from `random`, so that `--seed` repeats the run."""
    seed = random.Random.seed

    def repeatable(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, random.getrandbits(64) if a is None else a, version)

    random.Random.seed = repeatable  # type: ignore[method-assign]
    vars(np.random.bit_generator)["randbits"] = random.getrandbits


def spare_old_files() -> None:
    """A learner that saves its table would put one from a probe in place of the user's trained one."""
    real, scratch, start = io.open, Path.cwd(), time.time()

    def sparing(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if "w" in mode and isinstance(file, str | os.PathLike):
            path = Path(file).resolve()
            is_old = path.is_file() and path.stat().st_size and path.stat().st_mtime < start
            if is_old and not path.is_relative_to(scratch):
                file = scratch / path.name
        return real(file, mode, *arguments, **options)

    builtins.open = io.open = sparing


def lend_data(folder: Path) -> None:
    """When the program opens a relative path, the scratch folder gets a copy of that folder or file beside it."""

    def lend(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], str):
            return
        name, source = Path(arguments[0]), folder / arguments[0]
        if name.is_absolute() or ".." in name.parts or name.exists() or not source.parent.is_dir():
            return
        name.parent.mkdir(parents=True, exist_ok=True)
        if not arguments[2] & os.O_TRUNC and source.is_file() and source.stat().st_size < MAX_DATA_BYTES:
            shutil.copyfile(source, name.absolute())

    sys.addaudithook(lend)
