"""What a failed step's logs and exit status say about the cause, whichever system ran it."""

import re
import signal
from collections.abc import Iterable, Sequence

from sadhana.shepherd.findings import Cause, Evidence, Failure

LAST_LINES = 40

Signs = tuple[tuple[Cause, str], ...]

# Slurm's word on why it ended a job. It writes `CANCELLED AT` for every reason, so that comes last.
VERDICTS: Signs = (
    ("out_of_memory", r"exceeded (job |step )?memory limit|detected \d+ oom[-_]kill|task \d+: out of memory"),
    ("time_limit", r"DUE TO TIME LIMIT"),
    ("transient", r"DUE TO (PREEMPTION|NODE FAILURE|JOB REQUEUE)"),
    ("cancelled", r"\*\*\* JOB \S+ ON \S+ CANCELLED AT"),
)
JOB_STATES: dict[str, Cause] = {
    "OUT_OF_MEMORY": "out_of_memory",
    "TIMEOUT": "time_limit",
    "CANCELLED": "cancelled",
    **dict.fromkeys(("NODE_FAIL", "BOOT_FAIL", "PREEMPTED"), "transient"),
}
# What programs say as they fail. A full disk or a lack of memory also breaks connections, so those come first.
SYMPTOMS: Signs = (
    ("disk_full", r"no space left on device|disk quota exceeded|\bENOSPC\b|database or disk is full"),
    (
        "out_of_memory",
        r"MemoryError|std::bad_alloc|(?<!cuda )(?<!cuda error: )out of memory|oom[-_ ]kill"
        r"|(cannot|can't|could not|couldn't|failed to|unable to) allocate (\S+ ){0,3}(memory|vector|bytes)"
        r"|memory allocation (of \d+ bytes )?failed",
    ),
    ("command_not_found", r"command not found|^\S*sh: (line )?\d+: \S+: not found|^\S*env: \S+: No such file"),
    (
        "transient",
        r"connection (was )?(reset|refused|timed out|aborted|closed by)|Connection(Reset|Refused|Aborted)?Error"
        r"|temporary failure in name resolution|could not resolve host|network is unreachable|no route to host"
        r"|(read|operation|socket|handshake) timed out|stale (NFS )?file handle|temporarily unavailable"
        r"|service unavailable|bad gateway|gateway time-?out|too many requests|transport endpoint is not connected"
        r"|(HTTP( Error)?|returned error):? (429|50[234])\b|curl: \((6|7|18|28|35|52|55|56)\)"
        r"|unable to contact slurm controller|MaxSubmitJob",
    ),
    ("never_starts", r"Batch job submission failed|^sbatch: (fatal|error): "),
)
_SURVIVED = re.compile(r"^\W*warn(ing)?\b|\bretrying\b|\bwill retry\b", re.IGNORECASE)
_COMPLAINT = re.compile(
    r"error|exception|fatal|fail|cannot|can't|no such|not found|denied|invalid|killed", re.IGNORECASE
)


def find_sign(lines: Sequence[Evidence], signs: Signs) -> Failure | None:
    """The first of `signs` that any line shows, with the last line that shows it."""
    for cause, pattern in signs:
        matches = re.compile(pattern, re.IGNORECASE).search
        for line in reversed(lines):
            if matches(line.text) and not _SURVIVED.search(line.text):
                return Failure(cause, (line,))
    return None


def diagnose(logs: Iterable[Sequence[Evidence]], exit_code: int | None) -> Failure:
    """Why a step failed. Only the end of each log counts: a program survived what it said earlier."""
    endings = [log[-LAST_LINES:] for log in logs if log]
    lines = [line for ending in reversed(endings) for line in ending]
    if found := find_sign(lines, (*VERDICTS, *SYMPTOMS)):
        return found
    evidence = last_words(endings[0]) if endings else ()
    if exit_code == 127:
        return Failure("command_not_found", evidence)
    if signal_of(exit_code) in (signal.SIGTERM, signal.SIGINT):
        return Failure("cancelled", evidence)
    if signal_of(exit_code) == signal.SIGKILL:  # Often memory, but a person or a watchdog leaves the same trace.
        return Failure("unknown", evidence, may_pass=True)
    return Failure("rule_error", evidence)


def diagnose_job(state: str, logs: Sequence[Sequence[Evidence]], exit_code: int | None) -> Failure:
    """Why a Slurm job failed. Its state decides, but for one thing: without cgroups a memory kill is a cancellation."""
    verdict = find_sign([line for log in logs for line in log], VERDICTS)
    cause = JOB_STATES.get(state)
    if verdict and cause in (None, "cancelled", verdict.cause):
        return verdict
    return Failure(cause, ()) if cause else diagnose(logs, exit_code)


def last_words(lines: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """The last line that complains, with the next if it announces one; or else the last line."""
    for i, line in reversed(list(enumerate(lines))):
        if _COMPLAINT.search(line.text):
            return tuple(lines[i : i + 1 + line.text.endswith(":")])
    return tuple(lines[-1:])


def signal_of(exit_code: int | None) -> int | None:
    """The signal that ended a process, as Python or a shell reports it."""
    if exit_code is None or 0 <= exit_code <= 128:
        return None
    return -exit_code if exit_code < 0 else exit_code - 128


def ended_by(exit_code: int | None) -> Cause | None:
    """What a signal to a whole run means: a person's wish, or an accident that it can be resumed from."""
    number = signal_of(exit_code)
    if number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
        return "cancelled"
    return "interrupted" if number in (signal.SIGKILL, signal.SIGHUP, signal.SIGXCPU) else None
