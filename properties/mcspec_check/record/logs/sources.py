"""Opening a log or a table: a text, Parquet or .npy file, or columns in memory."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mcspec_check.errors import InputError
from mcspec_check.record.logs.columns import InMemory, Source


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def opened(source: Any, names: Sequence[str], title: str, encodings: set[str]) -> Source:
    """Open a source of the columns `names`. Messages call it `title`, and `encodings` is as for `text_blocks`."""
    if not is_path(source):
        return InMemory(source, names, title)
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} is not a regular file" if path.exists() else f"{path}: no such file")
    try:
        with path.open("rb") as file:
            start = file.read(len(np.lib.format.MAGIC_PREFIX))
        if start == np.lib.format.MAGIC_PREFIX:
            return InMemory(np.asarray(np.load(path, mmap_mode="r")), names, title)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise InputError(f"{path} is cut short, or is a pickled object such as a dict: save it as CSV") from None
    try:
        from mcspec_check.record.logs.arrow_files import ParquetFile, TextFile
    except ImportError as error:
        raise InputError(f"reading {title} needs the extra `logs`: pip install pyarrow chardet ({error})") from None
    return ParquetFile(path, names) if start.startswith(b"PAR1") else TextFile(path, names, encodings)
