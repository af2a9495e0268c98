"""Record a folder within limits on count, size and time."""

import os
import stat
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sadhana.core.settings import UndoSettings
from sadhana.snapshots import objects
from sadhana.snapshots.tree import CACHE, PACKAGES, UNLISTED, UNTOUCHABLE, Entry, Tree

MAX_ENTRIES = 50_000
MAX_SECONDS = 10
"""For listing, and again for copying."""

SKIPPED_NAMES = {
    **dict.fromkeys((".git", ".hg", ".svn", ".jj", ".snakemake", ".nextflow"), UNTOUCHABLE),
    **dict.fromkeys(("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"), CACHE),
    "node_modules": PACKAGES,
}
PACKAGE_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_TIMESTAMP_GRAIN_NS = 2 * 10**9


def scan(root: Path, workdir: Path, limits: UndoSettings, exclude: Sequence[str], known: Tree, layout: Tree) -> Tree:
    """Keep the contents of `workdir` in `root`.

    A file that is untouched since `known` is not read. The folders of `layout` are listed or not as they were then, so
    that the two records can be compared.
    """
    tree = _list(str(workdir), exclude, layout)
    room, deadline = limits.max_total_mb * 2**20, time.monotonic() + MAX_SECONDS
    # Small files first: they are the ones that people write.
    for size, path in sorted((entry.size, path) for path, entry in tree.items() if entry.kind == "file"):
        entry, old = tree[path], known.get(path)
        kept = old.content if old and old.touched and old[3:] == entry[3:] else None
        if layout and kept is not None:
            tree[path] = entry._replace(content=kept)
        elif size <= min(room, limits.max_file_mb * 2**20):
            room -= size
            if not kept and time.monotonic() < deadline and (data := _read(f"{workdir}/{path}", size)) is not None:
                kept = objects.put(root, data)
            tree[path] = entry._replace(content=kept or "")
    return tree


def _list(workdir: str, exclude: Sequence[str], layout: Tree) -> Tree:
    """Breadth first, and hidden folders last, so that what the limit cuts off is what matters least."""
    try:
        top = os.stat(workdir)
    except OSError:
        return {}
    settled, deadline = time.time_ns() - _TIMESTAMP_GRAIN_NS, time.monotonic() + MAX_SECONDS
    # Under a new name, the files of such a folder would pass for new ones, and an undo would remove them.
    unknown = {entry.inode for entry in layout.values() if entry.is_closed and entry.content in (UNLISTED, UNTOUCHABLE)}
    tree = {"": Entry("folder", stat.S_IMODE(top.st_mode), UNLISTED)}
    familiar, plain, hidden = deque([] if workdir in exclude else [""]), deque[str](), deque[str]()
    while (queue := familiar or plain or hidden) and (queue is familiar or time.monotonic() < deadline):
        folder, room = queue.popleft(), MAX_ENTRIES + len(layout) - len(tree)
        try:
            with os.scandir(os.path.join(workdir, folder)) as listing:
                children = list(islice(listing, room + 1))
            if queue is not familiar and any(child.name in PACKAGE_MARKERS for child in children):
                tree[folder] = tree[folder]._replace(content=PACKAGES)
                continue
            if len(children) > room:
                continue
            found = list(_entries(children, settled))
        except OSError:
            continue
        tree[folder] = tree[folder]._replace(content="")
        for child, entry in found:
            tree[path := f"{folder}/{child.name}" if folder else child.name] = entry
            if entry.kind != "folder":
                continue
            was = layout.get(path)
            if reason := UNTOUCHABLE if child.path in exclude else SKIPPED_NAMES.get(child.name):
                tree[path] = entry._replace(content=reason)
            elif was and was.is_closed:
                tree[path] = entry._replace(content=was.content)
            elif was and was.kind == "folder":
                familiar.append(path)
            elif child.stat(follow_symlinks=False).st_dev == top.st_dev and entry.inode not in unknown:
                (hidden if queue is hidden or child.name.startswith(".") else plain).append(path)
    return tree


def _entries(children: list[os.DirEntry[str]], settled: int) -> Iterator[tuple[os.DirEntry[str], Entry]]:
    for child in children:
        with suppress(FileNotFoundError):
            if entry := _entry(child, child.stat(follow_symlinks=False), settled):
                yield child, entry


def _entry(child: os.DirEntry[str], status: os.stat_result, settled: int) -> Entry | None:
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return Entry("folder", mode, UNLISTED, modified=status.st_mtime_ns, inode=status.st_ino)
    if child.name == ".git":
        return None
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", 0, os.readlink(child.path))
    if stat.S_ISREG(status.st_mode):
        touched = status.st_ctime_ns if status.st_ctime_ns < settled else 0
        return Entry("file", mode, "", status.st_size, status.st_mtime_ns, status.st_ino, touched)
    return None


def _read(path: str, size: int) -> bytes | None:
    """None if the file is unreadable, or has become something else since it was listed."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file.read(size)
    return None
