"""A text file in any of the usual encodings, as blocks of whole rows in UTF-8."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from mcspec_check.errors import InputError

BLOCK = 1 << 20  # bytes
LINES_IN_A_CELL = 100
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
LOCAL = ["gb18030", "big5hkscs", "cp932", "cp1252"]  # of Chinese, Taiwanese, Japanese and Western Windows
_TO_SPACES = bytes.maketrans(b',;"', b"   ")


def text_blocks(path: Path, seen: set[str]) -> Iterator[bytes]:
    """Give the file's rows, about a block at a time. A name that ends in .gz or the like is decompressed.

    `seen` holds the local encoding found so far in the files of this run, so that a log and its table are read alike.
    """
    decoder, rest = None, b""
    with pa.input_stream(path) as stream:
        while chunk := stream.read(BLOCK):
            if not decoder and (not chunk.isascii() or b"\0" in chunk):  # ASCII is the same in all of them
                chunk += stream.read(BLOCK)
                encoding = _encoding(chunk, seen)
                if not encoding:
                    raise InputError(f"{path} is not CSV, TSV, Parquet or .npy: save it as CSV")
                decoder = codecs.getincrementaldecoder(encoding)("backslashreplace")
            rest += decoder.decode(chunk).encode(errors="backslashreplace") if decoder else chunk
            end = _end_of_rows(rest)
            if len(rest) - end > BLOCK:
                raise InputError(f"{path}: a row is longer than {BLOCK:,} bytes")
            if end:
                yield rest[:end]
                rest = rest[end:]
    if rest := rest + (decoder.decode(b"", final=True).encode() if decoder else b""):
        yield rest


def _encoding(chunk: bytes, seen: set[str]) -> str | None:
    """Guess the encoding from the words that are not ASCII, each taken once: repeats and digits mislead chardet."""
    import chardet

    if b"\0" not in chunk:
        words = chunk.translate(_TO_SPACES).split()
        if len(chunk) == 2 * BLOCK:
            words = words[:-1] or words  # the last may be cut in mid-character
        chunk = b" ".join(word for word in dict.fromkeys(words) if not word.isascii())
    local = list(seen) or LOCAL
    found = chardet.detect(chunk, include_encodings=UNICODE + local, no_match_encoding=local[-1], compat_names=False)
    seen.update({found["encoding"]}.intersection(LOCAL))  # type: ignore[arg-type]
    return found["encoding"]


def _end_of_rows(text: bytes) -> int:
    """Find the end of the last whole row. A line that ends within quotes is not one."""
    newline = b"\n" if b"\n" in text else b"\r"
    end = last = text.rfind(newline) + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    for _ in range(LINES_IN_A_CELL):
        if quotes % 2 == 0:
            return end or last
        start = text.rfind(newline, 0, end - 1) + 1
        quotes, end = quotes - text.count(b'"', start, end), start
    return last
