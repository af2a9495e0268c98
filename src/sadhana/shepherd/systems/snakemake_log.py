"""Snakemake's log, as versions 7 to 9 write it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sadhana.shepherd.findings import Evidence

MARKS = (b"Error in rule", b"Exception in rule")

_JOB = re.compile(r"\s*(?:local)?(?:rule|checkpoint) (\S+):$")
_ERROR = re.compile(r"\s*Error in rule (\S+):$")
_FIELD = re.compile(r"\s+([A-Za-z][\w ()-]{0,24}):(?: (.*))?$")
_PROGRESS = re.compile(r"([0-9]{1,9}) of ([0-9]{1,9}) steps \(.*\) done")
_TOTAL = re.compile(r"total +([0-9]{1,9})\b")
_FINISHED = re.compile(r"Finished job(?:id:)? ([0-9]+)")
_SUBMITTED = re.compile(
    r"(?:Job|Submitted job) ([0-9]+) (?:has been submitted )?with (?:SLURM|external) jobid \D*([0-9_]+)"
)
_SUBMITTED_ARRAY = re.compile(
    r"Submitted array job with Snakemake IDs ([0-9,]+) and SLURM job ID ([0-9]+)\. .* IDs are ([0-9]{1,9})-"
)
_STATUS = re.compile(r"(?:returned non-zero exit status (\d{1,3})|died with <Signals\.\w+: (\d{1,2})>)\.$")
_EXCEPTION = re.compile(r"([A-Z]\w*(?:Error|Exception))(?::| in (?:rule (\S+) )?)")
_STOPPED = re.compile(
    r"Will exit after finishing currently running jobs|Terminating processes on user|KeyboardInterrupt"
)
_ENDED = re.compile(r"Complete log|Exiting because a job execution failed|Nothing to be done")
_ROUTINE = re.compile(
    r"\[\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\]$|(RuleException|WorkflowError):$|CalledProcessError in |Command '"
    r"|Select jobs|Execute \d+ jobs|Building DAG|Using (shell|profile)|Provided |Rules claiming|Job stats|job +count"
    r"|-+ +-+|=+$|SNAKEMAKE$|Shutting down|Removing (output|temporary)|Elapsed time|At least one job|Storing output"
    r"|Assuming unrestricted|Activating |Shell command:|Trying to restart|Waiting at most|Cleaning up SLURM|None$"
)


@dataclass(frozen=True)
class Block:
    """The paragraph that announces a job, or its error. `exit_code` is that of its shell command."""

    rule: str
    line: Evidence
    fields: dict[str, str] = field(default_factory=dict)
    exit_code: int | None = None

    def paths(self, name: str) -> list[str]:
        listed = self.fields.get(name, "").removesuffix(" (check log file(s) for error details)")
        return [path for path in listed.split(", ") if path]

    def resource(self, name: str) -> str:
        found = re.search(rf"(?:^|, ){name}=([^,]*)", self.fields.get("resources", ""))
        return found[1] if found else ""

    @property
    def task(self) -> str:
        """The job's name from one run to the next, in which its number changes."""
        return f"{self.rule} {self.fields.get('wildcards', '')}".strip()


@dataclass
class Log:
    """`jobs`, `errors` and `submitted` go by job number. `others` are the lines that are not Snakemake's routine."""

    header: dict[str, str] = field(default_factory=dict)
    jobs: dict[str, Block] = field(default_factory=dict)
    errors: dict[str, Block] = field(default_factory=dict)
    submitted: dict[str, str] = field(default_factory=dict)
    finished: set[str] = field(default_factory=set)
    exceptions: list[Block] = field(default_factory=list)
    others: list[Evidence] = field(default_factory=list)
    done: int | None = None
    total: int | None = None
    progress: Evidence | None = None
    stopped: Evidence | None = None
    ended: Evidence | None = None

    def after(self, line: Evidence, count: int = 40) -> list[Evidence]:
        return [other for other in self.others if other.line > line.line][:count]


def parse(lines: Sequence[Evidence]) -> Log:
    log = Log()
    fields: dict[str, str] | None = None  # Those of the paragraph that is open.
    group: dict[str, str] | None = None  # The error of a group of jobs, whose members follow it.
    exit_code = None
    started: list[Block] = []
    failed: list[Block] = []
    for line in lines:
        text, indented = line.text, line.text[0].isspace()
        group = group if indented else None
        if found := _ERROR.match(text):
            failed.append(Block(found[1], line, fields := {}, exit_code))
            exit_code = None
        elif found := _JOB.match(text):
            fields = {"message": group.get("message", ""), "group log": group.get("log", "")} if group else {}
            (failed if group else started).append(Block(found[1], line, fields))
        elif indented and fields is not None:
            if "shell" in fields and text.startswith(" " * 8):
                fields["shell"] += text.strip() + "\n"
            elif found := _FIELD.match(text):
                fields[found[1]] = found[2] or ""
                group = fields if found[1] == "jobs" else group
            else:
                log.others.append(line)
        elif found := _STATUS.search(text):
            exit_code = int(found[1]) if found[1] else -int(found[2])
        else:
            is_title = text.startswith(("[", "Error in group")) and text.endswith(("]", ":"))
            fields = log.header if text.startswith("====") else {} if is_title else None
            _read_line(log, line)
    log.jobs = {block.fields.get("jobid", ""): block for block in started}
    errors = {block.fields.get("jobid", ""): block for block in failed}
    log.errors = {job: block for job, block in errors.items() if job not in log.finished}
    return log


def _read_line(log: Log, line: Evidence) -> None:
    text = line.text
    if found := _PROGRESS.match(text):
        log.done, log.total, log.progress = int(found[1]), int(found[2]), line
    elif (found := _TOTAL.match(text)) and not log.done:
        log.done, log.total = 0, int(found[1])
    elif found := _FINISHED.match(text):
        log.finished.add(found[1])
    elif found := _SUBMITTED.match(text):
        log.submitted[found[1]] = found[2]
    elif found := _SUBMITTED_ARRAY.match(text):
        log.submitted |= {job: f"{found[2]}_{index}" for index, job in enumerate(found[1].split(","), int(found[3]))}
    elif text.startswith("host: "):
        log.header["Host"] = text.removeprefix("host: ")
    elif _STOPPED.match(text):
        log.stopped = log.stopped or line
    elif _ENDED.match(text):
        log.ended = log.ended or line
    else:
        if found := _EXCEPTION.match(text):
            log.exceptions.append(Block(found[2] or "", line, {"type": found[1]}))
        if not _ROUTINE.match(text):
            log.others.append(line)
