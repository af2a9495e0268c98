"""A run, and what can be found out about it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

State = Literal["running", "succeeded", "failed", "unknown"]
Cause = Literal[
    "out_of_memory",
    "time_limit",
    "disk_full",
    "missing_input",
    "missing_output",
    "command_not_found",
    "workflow_definition",
    "transient",
    "interrupted",
    "cancelled",
    "stalled",
    "never_starts",
    "rule_error",
    "unknown",
]
Argv = tuple[str, ...]


@dataclass(frozen=True)
class Run:
    """One execution of a pipeline in `folder`.

    Of a run that we launched we know the `output`, whether it is `alive`, and its `exit_code` (-N for signal N).
    `record` is a folder for what must be remembered about it. Logs last written before `since` are not its own.
    """

    folder: Path
    command: Argv = ()
    since: float = 0
    output: Path | None = None
    alive: bool = False
    exit_code: int | None = None
    record: Path | None = None
    job: str = ""


@dataclass(frozen=True)
class Evidence:
    """A line of a file. With `line` 0, the text is about the file, or `file` names the command that gave it."""

    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Limit:
    """How much of something a `step` may have: megabytes, minutes or seconds. No step means the whole run."""

    kind: Literal["memory", "memory_per_cpu", "time", "latency"]
    value: int
    step: str = ""


@dataclass(frozen=True)
class Failure:
    """One thing that went wrong, in one `task` of the rule or process `step`, or in the array task `index`.

    `limit` is the one that was hit, if raising it can help; `partition` is set when Slurm enforced it.
    `files` are the missing ones, or else the step's outputs. `may_pass` says that one plain retry is worth its cost.
    `is_empty` says that a step succeeded and wrote nothing.
    """

    cause: Cause
    evidence: tuple[Evidence, ...]
    step: str = ""
    task: str = ""
    index: int | None = None
    limit: Limit | None = None
    partition: str | None = None
    files: tuple[Path, ...] = ()
    logs: tuple[Path, ...] = ()
    may_pass: bool = False
    is_empty: bool = False


@dataclass(frozen=True)
class Report:
    """How a run stands.

    `done` and `total` count this run's steps, and with `recounts` also those that earlier attempts did.
    `command` is what the logs say was run. `finished` names the tasks that succeeded, `outputs` their files,
    and `jobs` the Slurm jobs that are still out.
    A run that is `running` has `failures` only if it needs attention.
    """

    state: State
    failures: tuple[Failure, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    done: int | None = None
    total: int | None = None
    recounts: bool = False
    command: Argv = ()
    logs: tuple[Path, ...] = ()
    finished: frozenset[str] = frozenset()
    outputs: tuple[Path, ...] = ()
    jobs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Writer:
    """Something that can still write a run's files. If not `certain`, it could only not be ruled out."""

    text: str
    certain: bool = True
    pid: int | None = None


@dataclass(frozen=True)
class Launch:
    """How to start a run: write `files`, run each command of `before`, then `command`."""

    command: Argv
    before: tuple[Argv, ...] = ()
    files: dict[str, str] = field(default_factory=dict)


class CannotResumeError(Exception):
    """There is no safe way to build the command. The message tells a person what to do."""
