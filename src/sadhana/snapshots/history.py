"""Named snapshots: the files of a working directory before some work, and after it."""

import errno
import fcntl
import hashlib
import json
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from sadhana.core.errors import DiskFullError, NotFoundError, SadhanaError
from sadhana.core.paths import private_dir
from sadhana.core.settings import UndoSettings
from sadhana.snapshots import objects
from sadhana.snapshots.revert import Restored, revert
from sadhana.snapshots.scan import scan
from sadhana.snapshots.tree import UNLISTED, Entry, Tree, differences, names, notable, printable

__all__ = ["Restored", "diff", "exists", "expire", "restore", "seal", "take"]

MAX_DIFF_BYTES = 256 * 1024


@dataclass(frozen=True)
class _Snapshot:
    workdir: Path
    limits: UndoSettings
    exclude: list[str]
    start: Tree
    end: Tree | None = None
    sealed: int = 0


def take(root: Path, name: str, workdir: Path, limits: UndoSettings, exclude: Sequence[Path] = ()) -> tuple[str, ...]:
    """Record `workdir` before some work, and return what was too large, too crowded or unreadable.

    When the work is resumed, the first record stays, except for what the user has changed since it was sealed.
    """
    with _using(root):
        if snapshot := _load(_file(root, name)):
            if snapshot.end is not None:
                now = _scan(root, snapshot)
                start = _patched(snapshot.start, {path: now.get(path) for path in differences(snapshot.end, now)})
                _save(root, name, snapshot := replace(snapshot, start=start, end=None))
        else:
            workdir, skipped = workdir.resolve(), [str(path.resolve()) for path in (root, *exclude)]
            latest = root / f"{hashlib.sha256(bytes(workdir)).hexdigest()[:32]}.latest"
            known = (previous.end or previous.start) if (previous := _load(latest)) else {}
            snapshot = _Snapshot(workdir, limits, skipped, scan(root, workdir, limits, skipped, known, {}))
            _save(root, name, snapshot)
            latest.unlink(missing_ok=True)
            with suppress(FileExistsError):
                latest.symlink_to(_file(root, name).name)
    left_out = [path for path, entry in snapshot.start.items() if entry.is_left_out and entry.content in ("", UNLISTED)]
    return names(left_out, snapshot.start)


def seal(root: Path, name: str) -> tuple[str, ...]:
    """Record the end of the work, and return the paths that it changed."""
    with _using(root):
        snapshot = _require(root, name)
        end = _scan(root, snapshot)
        _save(root, name, replace(snapshot, end=end, sealed=time.time_ns()))
    return names(differences(snapshot.start, end), end, snapshot.start)


def exists(root: Path, name: str) -> bool:
    return _file(root, name).exists()


def diff(root: Path, name: str) -> str:
    """What the work changed, or has changed so far, as a unified diff. The text is not cleaned or masked."""
    with _using(root):
        snapshot = _require(root, name)
        start, end = snapshot.start, _scan(root, snapshot) if snapshot.end is None else snapshot.end
        paths = notable(differences(start, end), end, start)
        return "".join(_describe(root, printable(path or "."), start.get(path), end.get(path)) for path in paths)


def restore(root: Path, name: str, force: bool = False) -> Restored:
    """Take back what the work changed. What was changed again since is left alone, unless `force`."""
    with _using(root):
        snapshot = _require(root, name)
        if snapshot.end is None and not force:
            raise SadhanaError(
                "That work is still running or was cut off, so its changes cannot be told from later ones. "
                "Use --force to take back all changes since it began."
            )
        now = _scan(root, snapshot)
        end = now if snapshot.end is None else snapshot.end
        return revert(root, snapshot.workdir, snapshot.start, end, now, None if force else snapshot.sealed)


def expire(root: Path, keep_seconds: float) -> None:
    """Remove old snapshots, and the contents that only they held. It does nothing while a snapshot is in use."""
    with suppress(OSError), (root / "lock").open("ab") as lock:
        files = set(root.glob("*.snapshot"))
        if not (old := {file for file in files if file.stat().st_mtime < time.time() - keep_seconds}):
            return
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for file in old:
            file.unlink()
        for link in root.glob("*.latest"):
            if not link.exists():
                link.unlink()
        keys = set()
        for snapshot in filter(None, map(_load, root.glob("*.snapshot"))):
            keys |= {entry.content for tree in (snapshot.start, snapshot.end or {}) for entry in tree.values()}
        objects.keep_only(root, keys)


@contextmanager
def _using(root: Path) -> Iterator[None]:
    """Keep `expire` away from contents that no saved snapshot names yet."""
    try:
        with (private_dir(root) / "lock").open("a+b") as lock:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(lock, fcntl.LOCK_SH)
            yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(f"The disk of {root} is full, so no snapshot can be kept. Free some space.") from error
        raise SadhanaError(f"Cannot use the snapshots in {root}: {error.strerror}.") from error


def _scan(root: Path, snapshot: _Snapshot) -> Tree:
    known = snapshot.end or snapshot.start
    return scan(root, snapshot.workdir, snapshot.limits, snapshot.exclude, known, known | snapshot.start)


def _file(root: Path, name: str) -> Path:
    return root / f"{quote(name, safe='')}.snapshot"


def _require(root: Path, name: str) -> _Snapshot:
    if not (snapshot := _load(_file(root, name))):
        raise NotFoundError(f"There is no snapshot for {name}. It may have expired: see the setting undo.keep.")
    return snapshot


def _save(root: Path, name: str, snapshot: _Snapshot) -> None:
    start, end = snapshot.start, snapshot.end
    record = {
        "workdir": str(snapshot.workdir),
        "limits": [snapshot.limits.max_file_mb, snapshot.limits.max_total_mb],
        "exclude": snapshot.exclude,
        "start": start,
        "sealed": snapshot.sealed,
        "patch": None if end is None else {p: end.get(p) for p in start | end if start.get(p) != end.get(p)},
    }
    objects.replace_file(_file(root, name), zlib.compress(json.dumps(record).encode(), 1))


def _load(file: Path) -> _Snapshot | None:
    try:
        record = json.loads(zlib.decompress(file.read_bytes()))
    except (FileNotFoundError, zlib.error):
        return None
    start = {path: Entry(*fields) for path, fields in record["start"].items()}
    end = None
    if (patch := record["patch"]) is not None:
        end = _patched(start, {path: Entry(*fields) if fields else None for path, fields in patch.items()})
    limits = UndoSettings(*record["limits"])
    return _Snapshot(Path(record["workdir"]), limits, record["exclude"], start, end, record["sealed"])


def _patched(tree: Tree, patch: dict[str, Entry | None]) -> Tree:
    return {path: entry for path, entry in {**tree, **patch}.items() if entry}


def _describe(root: Path, path: str, old: Entry | None, new: Entry | None) -> str:
    import difflib

    before, after = _lines(root, old), _lines(root, new)
    text = f"Mode of {path}: {old.mode:o} -> {new.mode:o}\n" if old and new and old.mode != new.mode else ""
    if before is not None and after is not None:
        ends = (f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null")
        lines = difflib.unified_diff(before, after, *ends)
        text += "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return text or f"{'Changed' if old and new else 'Added' if new else 'Removed'}: {path}\n"


def _lines(root: Path, entry: Entry | None) -> list[str] | None:
    """None for what is not a text file of a size worth showing."""
    if entry is None:
        return []
    data = objects.get(root, entry.content) if entry.kind == "file" and entry.size <= MAX_DIFF_BYTES else None
    if data is None or b"\0" in data:
        return None
    return [line.decode(errors="replace") for line in data.splitlines(keepends=True)]
