"""Slurm's jobs, read from what its commands print."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from sadhana.shepherd.findings import Evidence

MAX_ARRAY_TASKS = 100_000
SQUEUE_FORMAT = "%i|%T|%r|%Z|%k|%o|%j"
SACCT_FORMAT = "JobID,State,ExitCode,TimelimitRaw,ReqMem,Partition,Submit,WorkDir,JobName"

# Every other state, also one that a later Slurm adds, counts as alive.
_ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
)
_ENGINES_NAME = re.compile(r"snakejob\.|nf-|(.*_)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
_NEVER = re.compile(
    r"DependencyNeverSatisfied|Partition(TimeLimit|NodeLimit|Config)|BadConstraints|Invalid(Account|QOS)"
    r"|(Account|QOS)NotAllowed|MaxMemPerLimit|(QOS|Assoc)M(ax|in)\w*Per(Job|Node)|JobHeld|requeued.held"
)


@dataclass(frozen=True)
class Job:
    """A job, or one task of an array, whose id is then `ARRAY_INDEX`. `source` is the command that told of it."""

    id: str
    state: str
    source: str
    reason: str = ""
    exit_code: str = ""
    name: str = ""
    workdir: str = ""
    comment: str = ""
    command: str = ""
    partition: str = ""
    submitted: float = 0
    minutes: int | None = None
    memory_mb: int | None = None
    per_cpu: bool = False
    stdout: str = ""
    stderr: str = ""

    @property
    def alive(self) -> bool:
        return self.state not in _ENDED

    @property
    def never_starts(self) -> bool:
        return self.state != "RUNNING" and bool(_NEVER.search(self.reason))

    @property
    def is_an_engines(self) -> bool:
        """Whether Snakemake or Nextflow submitted it, to go by the names that they give."""
        return self.comment.startswith(("rule_", "group_")) or bool(_ENGINES_NAME.match(self.name))

    @property
    def index(self) -> int | None:
        index = self.id.partition("_")[2]
        return int(index) if index.isdecimal() else None

    @property
    def evidence(self) -> Evidence:
        details = [f"reason {self.reason}"] if self.reason not in ("", "None") else []
        details += [f"exit code {self.exit_code}"] if self.exit_code and not self.alive else []
        return Evidence(self.source, 0, ", ".join([f"Job {self.id} is {self.state}", *details]))


def parse_squeue(text: str) -> list[Job]:
    rows = (line.split("|", 6) for line in text.splitlines())
    return [
        Job(row[0], row[1], "squeue", row[2], workdir=row[3], comment=row[4], command=row[5], name=row[6])
        for row in rows
        if len(row) == 7
    ]


def parse_sacct(text: str) -> list[Job]:
    jobs: list[Job] = []
    for row in (line.split("|", 8) for line in text.splitlines()):
        if len(row) == 9 and "." not in row[0]:
            job_id, state, exit_code, limit, memory, partition, submitted, workdir, name = row
            job = Job(job_id, state.split(" ")[0], "sacct", "", exit_code, name, workdir, partition=partition)
            job = replace(job, minutes=minutes(limit), memory_mb=megabytes(memory), per_cpu=memory.endswith("c"))
            job = replace(job, submitted=_epoch(submitted))
            jobs += tasks(job, *job_id.split("_", 1)) if "_" in job_id else [job]
    return jobs


def parse_scontrol(text: str) -> list[Job]:
    """`scontrol show job`, with or without `-o`."""
    jobs: list[Job] = []
    for record in re.split(r"^(?=JobId=)", text, flags=re.MULTILINE)[1:]:
        per_cpu = field(record, "MinMemoryCPU")
        job = Job(
            field(record, "JobId"),
            field(record, "JobState"),
            "scontrol",
            reason=field(record, "Reason"),
            exit_code=field(record, "ExitCode"),
            name=field(record, "JobName"),
            workdir=field(record, "WorkDir"),
            command=field(record, "Command"),
            partition=field(record, "Partition"),
            submitted=_epoch(field(record, "SubmitTime")),
            minutes=minutes(field(record, "TimeLimit")),
            memory_mb=megabytes(per_cpu or field(record, "MinMemoryNode")),
            per_cpu=bool(per_cpu),
            stdout=field(record, "StdOut"),
            stderr=field(record, "StdErr"),
        )
        array = field(record, "ArrayJobId")
        jobs += tasks(job, array, field(record, "ArrayTaskId")) if array else [job]
    return jobs


def field(record: str, name: str) -> str:
    """One of `scontrol`'s values. Nothing is quoted, so a value runs up to the next thing that looks like a key."""
    found = re.search(rf"(?:^|\s){name}=(.*?)(?=\s+(?:[A-Z]+[a-z][\w:/]*|TRES|QOS)=|\s*$)", record, re.MULTILINE)
    return found[1] if found and found[1] != "(null)" else ""


def minutes(text: str) -> int | None:
    """A time in any of Slurm's forms: `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`."""
    found = re.fullmatch(r"(?:([0-9]+)-)?([0-9]+(?::[0-9]+){0,2})", text)
    if not found:
        return None
    parts = [int(part) for part in found[2].split(":")]
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    seconds = int(found[1] or 0) * 86_400 + sum(part * unit for part, unit in zip(parts, units, strict=False))
    return -(-seconds // 60)


def megabytes(text: str) -> int | None:
    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([KMGT]?)B?[NC+]?", text.upper())
    return round(float(found[1]) * 1024 ** ("KMGT".index(found[2] or "M") - 1)) if found else None


def index_list(indices: list[int]) -> str:
    """`1-3,7`, as `--array` takes it."""
    present = set(indices)
    firsts = sorted(index for index in present if index - 1 not in present)
    lasts = sorted(index for index in present if index + 1 not in present)
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))


def _epoch(local_time: str) -> float:
    try:
        return datetime.fromisoformat(local_time).timestamp()
    except ValueError:
        return 0


def tasks(job: Job, array: str, indices: str) -> list[Job]:
    """Tasks that have not started share one record, with indices such as `[5-9:2,12%2]`."""
    return [
        replace(job, id=f"{array}_{index}")
        for first, last, step in re.findall(r"([0-9]+)(?:-([0-9]+)(?::([1-9][0-9]*))?)?", indices.partition("%")[0])
        for index in range(int(first), int(last or first) + 1, int(step or 1))[:MAX_ARRAY_TASKS]
    ]
