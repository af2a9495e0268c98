"""Keep the shells' folders from growing without bound."""

import fcntl
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

MAX_LOG_BYTES = 64 * 2**20


def is_written(log: Path) -> bool:
    """Whoever may still append to a log holds a lock on it."""
    try:
        with log.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def prune(folder: Path) -> None:
    """Remove one shell's oldest logs until the rest fit in `MAX_LOG_BYTES`."""
    total = 0
    for status, log in sorted(((log.stat(), log) for log in folder.glob("*.log")), key=lambda pair: -pair[0].st_mtime):
        total += status.st_size
        if total > MAX_LOG_BYTES:
            log.unlink()


def sweep(spool: Path, keep_seconds: float) -> None:
    """Remove the folders of shells that have been idle for `keep_seconds` and have no service running."""
    for folder in spool.glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - keep_seconds and not any(map(is_written, folder.glob("*.log"))):
                remove_folder(folder)


def remove_folder(folder: Path) -> None:
    """Remove all that can be removed, also where a command left read-only folders."""
    with suppress(OSError):
        return folder.rmdir()
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
