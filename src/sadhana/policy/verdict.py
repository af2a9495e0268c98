"""What the policy is given, and what it answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Level = Literal["allow", "ask", "deny"]


@dataclass(frozen=True)
class Policy:
    """`private` holds our store and keys; `writable` is where commands may write, besides `workdir`.

    `variables` are those of the environment that a command may use in a path.
    """

    workdir: Path
    home: Path
    private: tuple[Path, ...]
    writable: tuple[Path, ...]
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Verdict:
    """After `ask`, `rule` is an allow rule that lifts it. `writes` and `unconfined` are the access that it needs."""

    verdict: Level
    reason: str
    rule: str
    writes: tuple[str, ...] = ()
    unconfined: bool = False
