"""All of the user's processes at one moment, for a proof that none of them still works in some place."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from sadhana.diagnose.processes import Process, read_process

_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z)?sh")
_MAX_ROUNDS = 10


def users_processes() -> list[Process]:
    """The user's live processes but for this one, each with its whole environment and its exact arguments.

    One that starts while we look may have a parent that ends while we look, so we look until none is new.
    """
    seen, found = {os.getpid()}, list[Process]()
    for _ in range(_MAX_ROUNDS):
        if not (new := set(psutil.pids()) - seen):
            break
        seen |= new
        found += filter(None, map(_read_if_ours, sorted(new)))
    return found


def with_descendants(processes: Sequence[Process], belongs: Callable[[Process], bool]) -> list[Process]:
    """The processes that `belongs` picks, and all their descendants."""
    pids = {process.pid for process in processes if belongs(process)}
    while children := {one.pid for one in processes if one.parent in pids} - pids:
        pids |= children
    return [process for process in processes if process.pid in pids]


def script_args(process: Process) -> tuple[str, ...]:
    """Its arguments from the script or module on, where an interpreter runs one."""
    args = process.args
    if not args or not _INTERPRETER.fullmatch(Path(args[0]).name.lower()):
        return args
    return args[next((at for at, word in enumerate(args) if at and not word.startswith("-")), 0) :]


def works_in(process: Process, folder: Path) -> bool:
    """Whether it is in `folder`, or came from there."""
    places = (process.cwd, process.env.get("PWD"), process.env.get("OLDPWD"))
    return any(place and Path(place).is_relative_to(folder) for place in places)


def open_for_writing(process: Process) -> list[Path]:
    with suppress(psutil.Error, OSError):
        files = psutil.Process(process.pid).open_files()
        return [Path(file.path) for file in files if getattr(file, "mode", "w") != "r"]
    return []


def _read_if_ours(pid: int) -> Process | None:
    with suppress(psutil.Error):
        live = psutil.Process(pid)
        # The kernel's threads belong to root, and have no memory of their own.
        if live.uids().real == os.getuid() and live.memory_info().vms and (process := read_process(pid)):
            seen = live.as_dict(["cmdline", "environ"])
            return replace(process, args=tuple(seen["cmdline"] or ()), env=seen["environ"] or {})
    return None
