"""What a folder holds at one moment, and how two such records differ."""

import os
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple


class Entry(NamedTuple):
    """`content` is a file's hash (empty if it was not kept), a link's target, or why a folder was not listed."""

    kind: Literal["file", "link", "folder"]
    mode: int
    content: str
    size: int = 0
    modified: int = 0
    inode: int = 0
    touched: int = 0
    """The inode's change time, or 0 if that was too recent to tell one write from the next."""

    @property
    def is_closed(self) -> bool:
        return self.kind == "folder" and bool(self.content)

    @property
    def is_left_out(self) -> bool:
        return self.is_closed or (self.kind == "file" and not self.content)


Tree = dict[str, Entry]
"""By path relative to the working directory, which is itself the empty path."""

UNTOUCHABLE = "untouchable"
CACHE = "cache"
PACKAGES = "packages"
UNLISTED = "unlisted"


def same(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.kind, one.mode) == (other.kind, other.mode) and same_content(one, other)


def same_content(one: Entry, other: Entry) -> bool:
    if one.kind == other.kind == "file" and not (one.content and other.content):
        return (one.size, one.modified, one.inode) == (other.size, other.modified, other.inode)
    return one.kind == other.kind and (one.kind == "folder" or one.content == other.content)


def parents(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])


def differences(before: Tree, after: Tree) -> list[str]:
    """The paths that differ, parents first. Nothing is known of what lies in a folder that either did not list."""
    closed = {path for tree in (before, after) for path, entry in tree.items() if entry.is_closed}
    return sorted(
        path
        for path in before.keys() | after.keys()
        if before.get(path) != after.get(path)
        and not same(before.get(path), after.get(path))
        and closed.isdisjoint(parents(path))
    )


def notable(paths: Iterable[str], *trees: Tree) -> Tree:
    """Those of `paths` that people care for: no caches, and a folder only if nothing in it is among them."""
    entries = {path: next(tree[path] for tree in trees if path in tree) for path in sorted(paths)}
    entries = {path: entry for path, entry in entries.items() if not (entry.is_closed and entry.content == CACHE)}
    implied = {parent for path in entries for parent in parents(path)}
    return {path: entry for path, entry in entries.items() if entry.kind != "folder" or path not in implied}


def names(paths: Iterable[str], *trees: Tree) -> tuple[str, ...]:
    """The notable paths as text. A folder ends with a slash."""
    return tuple(
        printable(path or ".") + "/" * (entry.kind == "folder") for path, entry in notable(paths, *trees).items()
    )


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
