"""Notice a change to the files that `--protect` names."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from sadhana.core.errors import UsageError
from sadhana.snapshots.scan import PACKAGE_MARKERS, SKIPPED_NAMES
from sadhana.snapshots.tree import printable

MAX_VISITS = 200_000
MAX_HASHED_BYTES = 10 * 2**20


def digest(workdir: Path, globs: Iterable[str], hash_all: bool = False) -> dict[str, str]:
    """A fingerprint of each file that matches, or lies in a folder that matches.

    A glob with a wildcard and no slash, such as `test_*.py`, matches at any depth. A large file goes by its change
    time, which no copy shares, unless `hash_all`.
    """
    found = {}
    for glob in globs:
        path = Path(os.path.expanduser(glob))
        parts = path.parts[1:] if path.is_absolute() else path.parts
        if "/" not in glob and _is_wild(glob) and not os.path.lexists(workdir / glob):
            parts = ("**", glob)
        for count, (file, matches) in enumerate(_visit(path.anchor or str(workdir), parts)):
            if count > MAX_VISITS:
                raise UsageError(f"--protect '{glob}' has to look at over {MAX_VISITS:,} files. Name a folder in it.")
            if matches and (mark := _fingerprint(file, hash_all)):
                found[printable(file.removeprefix(os.path.join(workdir, "")))] = mark
    return found


def violations(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """The protected files that were changed, removed or added."""
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def _is_wild(part: str) -> bool:
    return any(letter in part for letter in "*?[")


def _visit(top: str, glob: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
    """Each path on the way, and whether it matches. Only a name that is spelled out leads through a link or a cache."""
    stack, seen = [(top, glob)], set()
    while stack:
        if (item := stack.pop()) in seen:
            continue
        seen.add(item)
        path, parts = item
        yield path, not parts
        part, rest = (parts[0], parts[1:]) if parts else ("*", ())
        if parts and (not _is_wild(part) or os.path.lexists(os.path.join(path, part))):
            stack.append((os.path.join(path, part), rest))
        if parts and not _is_wild(part):
            continue
        if part == "**" and rest:
            stack.append((path, rest))
        for child in _children(path):
            if child.is_symlink() and os.path.isdir(child):
                yield child.path, not rest and fnmatchcase(child.name, part)
            elif part == "**" and rest:
                if child.is_dir(follow_symlinks=False):
                    stack.append((child.path, parts))
            elif fnmatchcase(child.name, part):
                stack.append((child.path, rest))
            else:
                yield child.path, False


def _children(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return [child for child in listing if not (child.is_dir(follow_symlinks=False) and _is_skipped(child))]
    except OSError:
        return []


def _is_skipped(folder: os.DirEntry[str]) -> bool:
    return folder.name in SKIPPED_NAMES or any(os.path.exists(f"{folder.path}/{name}") for name in PACKAGE_MARKERS)


def _fingerprint(path: str, hash_all: bool) -> str:
    """Empty for a folder and for what does not exist. A link counts with what it points to."""
    link = os.readlink(path) if os.path.islink(path) else ""
    try:
        status = os.stat(path)
    except OSError:
        return link
    if stat.S_ISDIR(status.st_mode):
        return link
    content = f"{status.st_size} {status.st_ctime_ns}"
    if stat.S_ISREG(status.st_mode) and (hash_all or status.st_size <= MAX_HASHED_BYTES) and os.access(path, os.R_OK):
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
    return f"{status.st_mode:o} {content} {link}".rstrip()
