"""Read and change the options of another program's command line."""

import re
from pathlib import Path

from sadhana.shepherd.findings import Argv

_LAUNCHER = re.compile(
    r"python[\d.]*|env|exec|command|nohup|nice|ionice|time|timeout|stdbuf|setsid|srun"
    r"|conda|mamba|micromamba|pixi|uvx?|pipx|poetry|apptainer|singularity"
)


def values(command: Argv, *names: str, many: bool = False) -> list[str]:
    """What was given for an option, in order. With `many`, it takes every word up to the next option."""
    found: list[str] = []
    taking = False
    for word in command:
        name, equals, value = word.partition("=")
        if word.startswith("-"):
            taking = word in names
            found += [value] if equals and name in names else []
        elif taking:
            found.append(word)
            taking = many
    return found


def last_value(command: Argv, *names: str) -> str:
    return (values(command, *names) or [""])[-1]


def without(command: Argv, *names: str) -> Argv:
    """`command` without these options, each of which takes one value."""
    return tuple(
        word
        for before, word in zip(("", *command), command, strict=False)
        if before not in names and word.partition("=")[0] not in names
    )


def position(command: Argv, program: str) -> int | None:
    """Where `program` is run in `command`: at the start, or after a launcher such as `conda run -n ENV`."""
    names = [Path(word).name for word in command]
    if names[:1] == [program]:
        return 0
    if not names or not _LAUNCHER.fullmatch(names[0]) or names[1:2] in (["install"], ["create"], ["activate"]):
        return None
    named = (i for i, name in enumerate(names) if name == program and names[i - 1] not in ("-n", "--name", "-p", "-e"))
    return next(named, None)
