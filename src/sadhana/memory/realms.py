"""A realm is the project that a memory belongs to."""

import os
from pathlib import Path

from sadhana.core.text import one_line

GENERAL = "brahman"


def realm_of(directory: Path) -> str:
    """`project:<name>` for the git root or else the folder. A worktree is in the realm of its repository."""
    folder = Path(os.path.realpath(directory))
    root = next((path for path in (folder, *folder.parents) if os.path.exists(path / ".git")), folder)
    if os.path.isfile(root / ".git"):
        link = (root / ".git").read_text(encoding="utf-8", errors="replace").removeprefix("gitdir:").strip()
        repository, is_worktree, _ = link.partition("/.git/worktrees/")
        root = (root / repository).resolve() if is_worktree else root
    name = one_line(root.name, 255)
    return f"project:{name}" if name else GENERAL
