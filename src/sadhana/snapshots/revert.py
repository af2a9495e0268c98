"""Bring a folder's files back to an earlier record."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sadhana.snapshots import objects
from sadhana.snapshots.tree import CACHE, PACKAGES, Entry, Tree, differences, names, parents, same, same_content

_SMALL_BYTES = 2**20


@dataclass(frozen=True)
class Restored:
    """Paths relative to `workdir`. A folder ends with a slash."""

    workdir: Path
    restored: tuple[str, ...] = ()
    """Are as they were before the work."""
    removed: tuple[str, ...] = ()
    """Were made by the work, and are gone."""
    conflicts: tuple[str, ...] = ()
    """Were changed after the work, and so left alone. `force` overwrites them."""
    lost: tuple[str, ...] = ()
    """Cannot be brought back: the snapshot left them out, or they cannot be written."""
    kept: tuple[str, ...] = ()
    """Were made by the work, but hold a repository, later files, or perhaps the only copy of something lost."""


def revert(root: Path, workdir: Path, start: Tree, end: Tree, now: Tree, sealed: int | None) -> Restored:
    """Undo what differs between `start` and `end`, in a folder that is `now`.

    `sealed` is the time of `end`, in nanoseconds. What was changed later is spared, unless it is None.
    """
    due = [path for path in differences(start, end) if not same(start.get(path), now.get(path))]
    conflicts = set()
    if sealed is None:  # A folder that was removed since is needed again.
        due = sorted({*due, *(up for path in due if path in start for up in parents(path) if up not in now)})
    else:
        conflicts = {path for path in due if _changed_since(workdir / path, end.get(path), now.get(path), sealed)}
        due = [path for path in due if path not in conflicts]
    moves = _moves(start, now, due)
    lost = {path for path in due if path not in moves and not _can_bring_back(root, start.get(path), now.get(path))}
    missing = {_stem(path) for path in lost if start[path].content != CACHE}
    new = [path for path in due if path not in start]
    spared = lost | {*moves.values()} | {path for path in new if _may_be_a_copy(path, now[path], missing)}

    modes = _unlock(workdir, now, due)
    for path in reversed(due):
        if path in now and path not in spared and (path not in start or start[path].kind != now[path].kind):
            _remove(workdir / path, now[path])
    for path in due:
        if path in start and path not in lost:
            try:
                _bring_back(root, workdir, path, start[path], now.get(path), moves.get(path))
            except OSError:
                lost.add(path)
    for path in sorted({up for source in moves.values() for up in parents(source) if up not in start}, reverse=True):
        _remove(workdir / path, now[path])
    modes |= {path: start[path].mode for path in due if path in start and start[path].kind == "folder"}
    for path in sorted(modes, reverse=True):
        with suppress(OSError):
            if (workdir / path).is_dir():
                _real(workdir / path).chmod(modes[path])

    kept = {path for path in new if os.path.lexists(workdir / path)}
    return Restored(
        workdir,
        restored=names({*due} - {*new} - lost, start),
        removed=names({*new} - kept, now),
        conflicts=names(conflicts, now, end, start),
        lost=names(lost, start),
        kept=names(kept - {up for path in conflicts for up in parents(path)}, now),
    )


def _changed_since(path: Path, sealed_as: Entry | None, entry: Entry | None, sealed: int) -> bool:
    if not (same(sealed_as, entry) and entry and entry.is_closed and entry.content == PACKAGES):
        return not same(sealed_as, entry)
    # The record does not say what is in such a folder, so go by the files' times.
    files = (Path(parent, name) for parent, _, found in os.walk(path) if "__pycache__" not in parent for name in found)
    return any(file.lstat().st_mtime_ns > sealed for file in files)


def _moves(start: Tree, now: Tree, due: list[str]) -> dict[str, str]:
    """Where each left-out file or folder that was only renamed is now."""
    arrived = {now[path].inode: path for path in due if path in now and path not in start}
    return {
        path: arrived[old.inode]
        for path in due
        if path not in now
        and (old := start[path]).is_left_out
        and old.inode in arrived
        and (new := now[arrived[old.inode]]).is_closed == old.is_closed
        and (new.kind, new.size, new.modified) == (old.kind, old.size, old.modified)
    }


def _can_bring_back(root: Path, old: Entry | None, new: Entry | None) -> bool:
    if old is None or (new and same_content(old, new)):
        return True
    return not old.is_left_out and (old.kind != "file" or objects.get(root, old.content) is not None)


def _may_be_a_copy(path: str, entry: Entry, missing: set[str]) -> bool:
    """`gzip data` leaves a file that must outlive an undo which cannot bring `data` back."""
    return bool(missing) and (entry.is_left_out or entry.size > _SMALL_BYTES or _stem(path) in missing)


def _stem(path: str) -> str:
    return Path(path).name.lstrip(".").partition(".")[0]


def _unlock(workdir: Path, now: Tree, due: list[str]) -> dict[str, int]:
    """Make read-only folders on the way writable, and return their modes."""
    ups = {up for path in due for up in parents(path) if up in now and now[up].kind == "folder"}
    locked = {up: now[up].mode for up in sorted(ups) if now[up].mode & 0o700 != 0o700}
    for path, mode in locked.items():
        with suppress(OSError):
            _real(workdir / path).chmod(mode | 0o700)
    return locked


def _remove(path: Path, entry: Entry) -> None:
    with suppress(OSError):
        _real(path.parent)
        if entry.kind != "folder":
            path.unlink()
        elif entry.content in (CACHE, PACKAGES) and not (path / ".git").exists():
            shutil.rmtree(path)
        elif not entry.is_closed:
            path.rmdir()


def _bring_back(root: Path, workdir: Path, name: str, old: Entry, new: Entry | None, moved_to: str | None) -> None:
    path = workdir / name
    _real(path.parent)
    if moved_to:
        _real(workdir / moved_to).rename(path)
    elif old.kind == "folder":
        path.mkdir(exist_ok=True)
    elif old.kind == "link":
        path.unlink(missing_ok=True)
        path.symlink_to(old.content)
    elif not (new and same_content(old, new)):
        if (data := objects.get(root, old.content)) is None:
            raise FileNotFoundError(old.content)
        owner = path.lstat() if os.path.lexists(path) else path.parent.stat()
        objects.replace_file(path, data)
        with suppress(PermissionError):
            os.lchown(path, owner.st_uid, owner.st_gid)
    if old.kind == "file":
        _real(path).chmod(old.mode)


def _real(path: Path) -> Path:
    """We are outside the sandbox, so we must not follow a link that the work left."""
    if os.path.realpath(path) != str(path):
        raise NotADirectoryError(path)
    return path
