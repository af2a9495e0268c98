"""Record a folder within limits on count, size and time."""

import os
import stat
import time
from collections import deque
from collections.abc import Sequence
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
    unread = []
    room = limits.max_total_mb * 2**20
    for path, entry in tree.items():
        if entry.kind != "file" or entry.size > limits.max_file_mb * 2**20:
            continue
        old = known.get(path)
        if old and old.touched and old[3:] == entry[3:] and (old.content or layout):
            tree[path] = entry._replace(content=old.content)
            room -= 0 if layout else entry.size
        else:
            unread.append((entry.size, path))
    deadline = time.monotonic() + MAX_SECONDS
    for size, path in sorted(unread):  # Small files first: they are the ones that people write.
        if (room := room - size) < 0 or time.monotonic() > deadline:
            break
        if (data := _read(f"{workdir}/{path}", size)) is not None:
            tree[path] = tree[path]._replace(content=objects.put(root, data))
    return tree


def _list(workdir: str, exclude: Sequence[str], layout: Tree) -> Tree:
    """Breadth first, and hidden folders last, so that what the limit cuts off is what matters least."""
    try:
        top = os.stat(workdir)
    except OSError:
        return {}
    settled = time.time_ns() - _TIMESTAMP_GRAIN_NS
    deadline = time.monotonic() + MAX_SECONDS
    tree = {"": Entry("folder", stat.S_IMODE(top.st_mode), UNTOUCHABLE if workdir in exclude else UNLISTED)}
    familiar, plain, hidden = deque([""] * (workdir not in exclude)), deque[str](), deque[str]()
    while queue := familiar or plain or hidden:
        folder = queue.popleft()
        room = MAX_ENTRIES + len(layout) - len(tree)
        if folder not in layout and time.monotonic() > deadline:
            break
        try:
            with os.scandir(os.path.join(workdir, folder)) as listing:
                children = list(islice(listing, room + 1))
        except OSError:
            continue
        if queue is not familiar and any(child.name in PACKAGE_MARKERS for child in children):
            tree[folder] = tree[folder]._replace(content=PACKAGES)
        elif len(children) <= room:
            tree[folder] = tree[folder]._replace(content="")
            for child in children:
                path = f"{folder}/{child.name}" if folder else child.name
                with suppress(OSError):
                    status = child.stat(follow_symlinks=False)
                    if not (entry := _entry(child, status, settled)):
                        continue
                    was = layout.get(path)
                    if entry.kind != "folder":
                        pass
                    elif reason := UNTOUCHABLE if child.path in exclude else SKIPPED_NAMES.get(child.name):
                        entry = entry._replace(content=reason)
                    elif was and was.is_closed:
                        entry = entry._replace(content=was.content)
                    elif was and was.kind == "folder":
                        familiar.append(path)
                    elif status.st_dev == top.st_dev:
                        (hidden if queue is hidden or child.name.startswith(".") else plain).append(path)
                    tree[path] = entry
    return tree


def _entry(child: os.DirEntry[str], status: os.stat_result, settled: int) -> Entry | None:
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return Entry("folder", mode, UNLISTED, inode=status.st_ino)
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
