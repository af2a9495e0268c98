"""One reason to stop a command."""

from dataclasses import dataclass

from sadhana.policy.calls import Call
from sadhana.policy.verdict import Level


@dataclass(frozen=True)
class Finding:
    """`rule` names its kind, and `path` is the file that it is about. The last two are the access that it needs."""

    level: Level
    rule: str
    reason: str
    call: Call
    path: str = ""
    writes: tuple[str, ...] = ()
    unconfined: bool = False
