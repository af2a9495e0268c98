"""Read logs of any size and content in bounded memory."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from sadhana.core.text import clean
from sadhana.shepherd.findings import Evidence

BLOCK_BYTES = 256 * 1024
MAX_LINE = 4000
MAX_MARKED_BLOCKS = 8

Block = tuple[int, bytes]


def read_log(path: Path, marks: Iterable[bytes] = (), tail_blocks: int = 8) -> list[Evidence]:
    """The lines of a log that are not blank, with their numbers. A file that cannot be read has none.

    Of a long log that is the first block, the last `tail_blocks`, and the last few that hold one of `marks`.
    """
    head: dict[int, Block] = {}
    marked: deque[tuple[int, Block]] = deque(maxlen=MAX_MARKED_BLOCKS)
    tail: deque[tuple[int, Block]] = deque(maxlen=tail_blocks)
    follows_mark = False
    try:
        with _open(path) as file:
            for position, block in enumerate(_blocks(file)):
                head.setdefault(0, block)
                has_mark = any(mark in block[1] for mark in marks)
                if has_mark or follows_mark:
                    marked.append((position, block))
                follows_mark = has_mark
                tail.append((position, block))
    except OSError:
        return []
    kept = head | dict(marked) | dict(tail)
    return [line for position in sorted(kept) for line in _lines(str(path), *kept[position])]


def read_ends(path: Path) -> str:
    """The start and the end of a file, at a cost that does not grow with it."""
    try:
        with _open(path) as file:
            data = file.read(BLOCK_BYTES)
            file.seek(max(len(data), os.fstat(file.fileno()).st_size - BLOCK_BYTES))
            return (data + file.read(BLOCK_BYTES)).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def modified(path: Path) -> float:
    """When a file was last written, or 0 if it is not there."""
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def _open(path: Path) -> BinaryIO:
    if not path.is_file():  # A log can be a pipe or a device, which might never end.
        raise FileNotFoundError(path)
    return path.open("rb")


def _blocks(file: BinaryIO) -> Iterator[Block]:
    """Pieces that end with a line, where one is near, each with the number of its first line."""
    number = 1
    while data := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
        yield number, data
        number += data.count(b"\n")


def _lines(file: str, first: int, data: bytes) -> Iterator[Evidence]:
    for number, line in enumerate(data.decode("utf-8-sig", "replace").split("\n"), first):
        if len(line) > MAX_LINE:
            line = f"{line[: MAX_LINE // 2]} … {line[-MAX_LINE // 2 :]}"
        # A progress bar redraws its line after a carriage return: what it drew last is what a person saw.
        text = line.rstrip() if line.isprintable() else clean(line.rstrip().rpartition("\r")[2]).rstrip()
        if text:
            yield Evidence(file, number, text)
