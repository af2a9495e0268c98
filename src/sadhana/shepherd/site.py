"""What can be seen from this host at one moment: the user's processes and Slurm's jobs."""

import os
import re
import shlex
import socket
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from sadhana.core.text import one_line
from sadhana.shepherd.findings import Argv, Failure, Writer
from sadhana.shepherd.jobs import Job
from sadhana.shepherd.scheduler import Scheduler, UnreachableError

_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z)?sh")


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    argv: Argv
    cwd: str
    env: Mapping[str, str]

    @property
    def command(self) -> Argv:
        """`argv` from the script or module on, where an interpreter runs one."""
        if not self.argv or not _INTERPRETER.fullmatch(Path(self.argv[0]).name.lower()):
            return self.argv
        start = next((i for i, word in enumerate(self.argv) if i and not word.startswith("-")), 0)
        return self.argv[start:]

    @property
    def writer(self) -> Writer:
        return Writer(f"process {self.pid} ({one_line(shlex.join(self.argv), 80)})", pid=self.pid)

    def works_in(self, folder: Path) -> bool:
        """Whether it is in `folder`, or came from there."""
        places = (self.cwd, self.env.get("PWD"), self.env.get("OLDPWD"))
        return any(place and Path(place).is_relative_to(folder) for place in places)

    def open_for_writing(self) -> list[Path]:
        with suppress(psutil.Error):
            files = psutil.Process(self.pid).open_files()
            return [Path(file.path) for file in files if getattr(file, "mode", "w") != "r"]
        return []


class Site:
    """Make a new one for each look, since it keeps what it saw."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env
        self.scheduler = Scheduler(env)

    @cached_property
    def processes(self) -> list[Process]:
        """The user's live processes, but for this one.

        One that starts while we look may have a parent that ends while we look, so we look until none is new.
        """
        seen, found = {os.getpid()}, list[Process]()
        for _ in range(10):
            if not (new := set(psutil.pids()) - seen):
                break
            seen |= new
            found += filter(None, map(_inspect, sorted(new)))
        return found

    def family(self, belongs: Callable[[Process], bool]) -> list[Process]:
        """The processes that `belongs` picks, and all their descendants."""
        pids = {process.pid for process in self.processes if belongs(process)}
        while children := {p.pid for p in self.processes if p.parent in pids} - pids:
            pids |= children
        return [process for process in self.processes if process.pid in pids]

    def cluster_writers(self, belongs: Callable[[Job], bool], *, must_know: bool = True) -> list[Writer]:
        """The live jobs that `belongs` picks. With `must_know`, no answer from Slurm is itself a reason to wait."""
        try:
            jobs = [job for job in self.scheduler.queue() if job.alive and belongs(job)]
        except UnreachableError as error:
            return [Writer(f"Slurm cannot be asked about its jobs ({error})", certain=False)] if must_know else []
        return [Writer(f"Slurm job {job.id} ({job.state})") for job in jobs]

    def stuck(self, job_ids: Collection[str]) -> tuple[Failure, ...]:
        """Those of these jobs that will wait in the queue for ever."""
        with suppress(UnreachableError):
            jobs = self.scheduler.queue() if job_ids else []
            return tuple(Failure("never_starts", (j.evidence,)) for j in jobs if j.never_starts and j.id in job_ids)
        return ()

    def out_of_sight(self, host: str) -> bool:
        """Whether a process that was started on `host` could be alive without our seeing it."""
        if not host or is_this_host(host):
            return False
        try:
            return not self.scheduler.is_idle_node(host)
        except UnreachableError:
            return True


def is_this_host(host: str) -> bool:
    return host.partition(".")[0].lower() == socket.gethostname().partition(".")[0].lower()


def name_writers(writers: Iterable[Writer]) -> str:
    texts = list(dict.fromkeys(writer.text for writer in writers))
    return "; ".join(texts[:3]) + (f"; and {len(texts) - 3} more" if len(texts) > 3 else "")


def _inspect(pid: int) -> Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.uids().real == os.getuid() and process.status() != psutil.STATUS_ZOMBIE:
            seen = process.as_dict(["ppid", "cmdline", "cwd", "environ"])
            return Process(pid, seen["ppid"], tuple(seen["cmdline"] or ()), seen["cwd"] or "", seen["environ"] or {})
    return None
