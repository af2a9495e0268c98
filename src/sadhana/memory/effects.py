"""Which commands of a repair changed something. In doubt a command is kept, since a replay is checked anyway."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from sadhana.policy.effects import effects
from sadhana.policy.parse import read_calls

_SHELL_STATE = re.compile(r"(?:^|[;&\n{] *)(?:(?:cd|pushd|popd|export|unset|set|alias|umask)\b|\w+(?:=| ?\(\)))")
_ASKS_FOR_HELP = re.compile(
    r"(?:man(?: [\w.-]+)+|[\w.-]+(?: [a-z][\w-]*)? --(?:help|version))(?: 2>&1)?(?: *\| *(?P<reader>.+))?"
)
_NOWHERE = Path(os.devnull)  # No file lies under it, so the answers do not depend on the disk.


def that_mattered(steps: Sequence[tuple[str, int | None]]) -> tuple[str, ...]:
    """The commands to replay, out of the commands and exit codes that ended in a passing check."""
    return tuple(steps[place][0] for place in places_that_mattered(steps))


def places_that_mattered(steps: Sequence[tuple[str, int | None]]) -> list[int]:
    """The places of the commands to replay.

    Reads, calls for help and plain failures are dropped. A `cd`, an `export` or a `sleep` is kept when a change
    follows it.
    """
    kept: list[int] = []
    changed = 0
    for place, (command, exit_code) in enumerate(steps):
        if exit_code and place < len(steps) - 1 and len(read_calls(command, str(_NOWHERE), {})) <= 1:
            continue
        if not (only_reads(command) or _only_asks_for_help(command)):
            kept.append(place)
            changed = len(kept)
        elif _SHELL_STATE.search(command) or (kept and re.match(r"sleep \S+$", command)):
            kept.append(place)
    return kept[:changed]


def only_reads(command: str) -> bool:
    return effects(command, _NOWHERE).only_reads


def _only_asks_for_help(command: str) -> bool:
    """A program may ignore `--help`, so this says that the command is no fix, and not that it is safe."""
    asked = _ASKS_FOR_HELP.fullmatch(command.strip())
    return asked is not None and (not asked["reader"] or only_reads(asked["reader"]))
