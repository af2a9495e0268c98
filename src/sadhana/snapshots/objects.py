"""The contents of files, each kept once under its hash."""

import hashlib
import os
from pathlib import Path

from sadhana.core.paths import private_dir


def put(root: Path, data: bytes) -> str:
    key = hashlib.sha256(data).hexdigest()
    path = _path(root, key)
    try:
        whole = path.stat().st_size == len(data)
    except FileNotFoundError:
        whole = False
    if not whole:
        private_dir(path.parent)
        replace_file(path, data)
    return key


def get(root: Path, key: str) -> bytes | None:
    """None if the content was never kept, or is damaged."""
    try:
        data = _path(root, key).read_bytes()
    except OSError:
        return None
    return data if hashlib.sha256(data).hexdigest() == key else None


def keep_only(root: Path, keys: set[str]) -> None:
    for path in root.glob("objects/*/*"):
        if path.name not in keys:
            path.unlink()


def replace_file(path: Path, data: bytes) -> None:
    """Put a private file at `path` in one step, without following a link that is there."""
    scratch = path.with_name(f".sadhana-{os.urandom(6).hex()}")
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
        scratch.replace(path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise


def _path(root: Path, key: str) -> Path:
    return root.joinpath("objects", key[:2], key)
