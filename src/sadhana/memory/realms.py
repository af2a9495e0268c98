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
        if (worktrees := (root / link).parent).name == "worktrees":
            return _named(_repository_name(Path(os.path.normpath(worktrees.parent))))
    return _named(root.name)


def _repository_name(git_directory: Path) -> str:
    """`shop` for `shop/.git`, `shop/.bare` and `shop.git`."""
    name = git_directory.name
    return git_directory.parent.name if name.startswith(".") else name.removesuffix(".git")


def _named(name: str) -> str:
    name = one_line(name, 255)
    return f"project:{name}" if name else GENERAL
