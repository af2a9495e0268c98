"""Ask Slurm. One `Scheduler` is one look: it asks each question once."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress

from sadhana.shepherd.jobs import (
    SACCT_FORMAT,
    SQUEUE_FORMAT,
    Job,
    megabytes,
    minutes,
    parse_sacct,
    parse_scontrol,
    parse_squeue,
)

TIMEOUT_SECONDS = 30
# A user's defaults for these commands would hide jobs or change the output.
_DEFAULTS = ("SQUEUE_", "SACCT_", "SINFO_", "SCONTROL_", "SLURM_TIME_FORMAT")


class UnreachableError(Exception):
    """Slurm gave no answer, which says nothing about any job."""


class Scheduler:
    """`silence` says why Slurm gave no answer, once it has failed to."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = {name: value for name, value in env.items() if not name.startswith(_DEFAULTS)}
        self._env["SLURM_BITSTR_LEN"] = "0"  # Otherwise a long list of array indices is cut short.
        self._answers: dict[tuple[str, ...], str] = {}
        self.silence = ""

    def queue(self) -> list[Job]:
        """The user's jobs that are alive or have just ended, but for the one that we ourselves run in."""
        jobs = parse_squeue(self._ask("squeue", "--me", "-h", "-a", "-r", "-t", "all", "-o", SQUEUE_FORMAT))
        return [job for job in jobs if job.id != self._env.get("SLURM_JOB_ID")]

    def describe(self, job_id: str) -> str:
        """What the controller knows of a job, which is nothing from a few minutes after its end."""
        return self._try("scontrol", "-o", "show", "job", job_id)

    def lookup(self, job_id: str) -> list[Job]:
        """A job's tasks, as far as anyone answers: the controller, or else accounting, where a site has it."""
        current = parse_scontrol(self.describe(job_id))
        if len(current) == 1 and current[0].index is None:
            return current
        try:
            accounted = parse_sacct(self._ask("sacct", "-nPX", "-j", job_id, "-o", SACCT_FORMAT))
        except UnreachableError as error:
            accounted = []
            if not current and "database" in str(error):  # It is down, as opposed to absent.
                self.silence = self.silence or str(error)
        return list({job.id: job for job in (*accounted, *current)}.values())

    def recent(self) -> list[Job]:
        """The user's jobs of the last two weeks, as far as anyone answers."""
        accounted = parse_sacct(self._try("sacct", "-nPX", "-S", "now-14days", "-o", SACCT_FORMAT))
        with suppress(UnreachableError):
            return accounted + self.queue()
        return accounted

    def submit_line(self, job_id: str) -> str:
        """The words of the `sbatch` command, without their quotes."""
        lines = self._try("sacct", "-nPX", "-j", job_id, "-o", "SubmitLine")
        return lines.split("\nsbatch ")[0].strip()

    def script(self, job_id: str) -> str:
        return self._try("scontrol", "write", "batch_script", job_id, "-")

    def cpu_times(self, job_ids: tuple[str, ...]) -> str:
        """Text that changes while any of these jobs computes."""
        return self._try("sstat", "-nPa", "-j", ",".join(job_ids), "-o", "AveCPU")

    def is_idle_node(self, host: str) -> bool:
        """Whether `host` is a compute node on which the user has no job, and so no process."""
        node = host.partition(".")[0]
        is_node = self._ask("sinfo", "-h", "-a", "-n", node, "-o", "%N").strip()
        return bool(is_node) and not self._ask("squeue", "--me", "-h", "-a", "-w", node, "-o", "%i").strip()

    def most(self, partition: str, kind: str) -> int | None:
        """The most minutes or megabytes that a job can get in `partition`, or else in any."""
        where = ("-p", partition) if partition else ()
        words = self._try("sinfo", "-h", "-e", *where, "-o", "%l" if kind == "time" else "%m").split()
        values = [minutes(word) if kind == "time" else megabytes(word) for word in words]
        return None if None in values else max(filter(None, values), default=None)

    def _try(self, *command: str) -> str:
        try:
            return self._ask(*command)
        except UnreachableError:
            return ""

    def _ask(self, *command: str) -> str:
        if command not in self._answers:
            # A controller that is down takes seconds to fail, so it is not asked twice. Accounting is another server.
            if self.silence and command[0] != "sacct":
                raise UnreachableError(self.silence)
            try:
                self._answers[command] = self._run(command)
            except UnreachableError as error:
                if command[:2] in (("squeue", "--me"), ("scontrol", "-o")):
                    self.silence = str(error)
                raise
        return self._answers[command]

    def _run(self, command: tuple[str, ...]) -> str:
        try:
            done = subprocess.run(
                command,
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except OSError as error:
            raise UnreachableError(f"{command[0]} cannot be run here: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise UnreachableError(f"{command[0]} gave no answer in {TIMEOUT_SECONDS} seconds") from None
        if done.returncode and "Invalid job id" not in done.stderr:
            raise UnreachableError(done.stderr.strip().rpartition("\n")[2] or f"{command[0]} failed")
        return done.stdout
