"""A job or an array that was submitted with `sbatch`."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from sadhana.core.paths import write_private
from sadhana.shepherd.findings import Argv, CannotResumeError, Evidence, Failure, Launch, Limit, Report, Run, Writer
from sadhana.shepherd.jobs import Job, tasks
from sadhana.shepherd.logs import modified, read_ends, read_log
from sadhana.shepherd.options import without
from sadhana.shepherd.signs import VERDICTS, diagnose, diagnose_job, ended_by, find_sign
from sadhana.shepherd.site import Site
from sadhana.shepherd.systems import nested, sbatch

NAME = "sbatch"

MAX_FAILED_LOGS = 500
_NO_LOG_FOLDER = "0:53"
_SCRIPTS = ("*.sh", "*.sbatch", "*.slurm", "*.job")


def last_run(folder: Path, site: Site) -> tuple[float, Run] | None:
    """Slurm is asked only where a job's log or script suggests that it is used."""
    outputs = chain(folder.glob("*.out"), folder.glob("log*/*.out"))
    scripts = (path for pattern in _SCRIPTS for path in islice(folder.glob(pattern), 100))
    is_used = next(outputs, None) or any("#SBATCH" in read_ends(path) for path in scripts)
    return last_job(folder, site) if is_used else None


def last_job(folder: Path, site: Site) -> tuple[float, Run] | None:
    """The newest job that a person submitted from `folder`, as opposed to a workflow engine."""
    outputs = folder.glob("slurm-*.out")
    ids = {int(found[1]) for path in outputs if (found := re.fullmatch(r"slurm-([0-9]+)(_\d+)?\.out", path.name))}
    here = [job for job in site.scheduler.recent() if job.workdir == str(folder)]
    ids |= {int(number) for job in here if (number := job.id.partition("_")[0]).isdecimal()}
    ids -= {int(number) for job in here if job.is_an_engines and (number := job.id.partition("_")[0]).isdecimal()}
    if not ids:
        return None
    run = Run(folder, job=str(max(ids)))
    jobs = _jobs(run, site)
    if any(job.alive for job in jobs):
        return time.time(), run
    written = [modified(path) for job in jobs[-MAX_FAILED_LOGS:] for path in _logs(job, folder)]
    # An engine inside the job may write its own log a moment after the job's.
    return max([*written, *map(modified, _named_after(run.job, folder))], default=0) + 2, run


def examine(run: Run, site: Site) -> Report:
    if not (job_id := job_of(run)):
        return _not_submitted(run)
    jobs = _jobs(run, site)
    alive = [job for job in jobs if job.alive]
    if not jobs or (alive and site.scheduler.silence):
        return _without_slurm(run, job_id, site)
    ended_well = [job for job in jobs if job.state == "COMPLETED"]
    report = Report(
        "running",
        evidence=((alive or jobs)[0].evidence,),
        done=len(ended_well),
        total=len(jobs),
        logs=_logs(jobs[0], run.folder),
        finished=frozenset(str(job.index) for job in ended_well),
        jobs=tuple(job.id for job in alive),
    )
    stuck = tuple(Failure("never_starts", (job.evidence,)) for job in alive if job.never_starts)[:5]
    if (
        jobs[0].index is None
        and jobs[0].state != "PENDING"
        and (inner := nested.examine(_inside(run, jobs[0], site), site))
    ):
        report = replace(
            report,
            done=inner.done,
            total=inner.total,
            recounts=inner.recounts,
            finished=report.finished | inner.finished,
        )
        stuck += inner.failures if inner.state == "running" else ()
    if any(job.source != "memory" for job in alive):
        return replace(report, failures=stuck)
    failed = [job for job in jobs if job.state != "COMPLETED"]
    if alive:
        lost = (Evidence("scontrol", 0, f"Job {alive[0].id} has left the queue, and Slurm has no record of its end"),)
        if len(jobs) == 1 and (logged := _without_slurm(run, job_id, site)).failures:
            return replace(logged, failures=(_of_job(logged.failures[0], jobs[0]),))
        return replace(
            report,
            state="unknown",
            evidence=lost,
            failures=tuple(Failure("unknown", lost, index=job.index) for job in failed),
        )
    if not failed:
        return replace(report, state="succeeded")
    command = run.command or sbatch.recover(jobs[0], site.scheduler)
    failed = sbatch.with_asked_memory(failed, command, run.folder)
    failures = [f for n, job in enumerate(failed) for f in _failures(run, job, site, read=n < MAX_FAILED_LOGS)]
    if ended_well:  # The script works for other indices, so the fault may have been the node's or the moment's.
        failures = [replace(failure, may_pass=True) for failure in failures]
    return replace(report, state="failed", failures=tuple(failures), command=() if run.command else command)


def writers(run: Run, site: Site) -> list[Writer]:
    job_id = job_of(run)
    script = sbatch.split(run.command)[1] if run.command else ()
    same = " ".join((str(run.folder / script[0]), *script[1:])).replace(nested.COPY_PREFIX, "") if script else None
    # A submission that timed out may have gone through all the same.
    unaccounted = run.exit_code and not job_id and run.output and "timed out" in read_ends(run.output)

    def belongs(job: Job) -> bool:
        is_twin = unaccounted or job.command.replace(nested.COPY_PREFIX, "").replace("/./", "/") == same
        return job_id in (job.id, job.id.partition("_")[0]) or bool(is_twin and job.workdir == str(run.folder))

    return site.cluster_writers(belongs) + nested.writers(replace(run, job=job_id), site)


def resume(command: Argv, run: Run, report: Report, limits: Sequence[Limit], site: Site) -> Launch:
    if not (command := command or report.command):
        raise CannotResumeError("Slurm no longer knows how the job was submitted. Submit it again yourself.")
    if not job_of(run) and run.command != command:  # What we tried to submit, perhaps a part of an array, is still due.
        return Launch(run.command)
    again = [failure for failure in report.failures if failure.cause != "cancelled"] or report.failures
    if indices := [failure.index for failure in again if failure.index is not None]:
        command = sbatch.with_indices(command, indices, run.folder)
    options, script = sbatch.split(sbatch.with_limits(command, limits))
    if job_of(run):  # It has run, so what it waited for is over, and Slurm may have forgotten that job.
        options = without(options, "--dependency", "-d")
    launch = nested.resume((*options, *script), run, report, limits, site)
    folders = {str(path) for failure in again if failure.cause == "never_starts" for path in failure.files}
    return replace(launch, before=(*(("mkdir", "-p", name) for name in sorted(folders)), *launch.before))


def run_of(job_id: str, folder: Path, site: Site) -> Run:
    """The run of a job that someone else submitted. Its folder is `folder` only if Slurm knows no better."""
    jobs = site.scheduler.lookup(job_id)
    return Run(Path(jobs[0].workdir) if jobs and jobs[0].workdir else folder, job=job_id)


def job_of(run: Run) -> str:
    printed = read_ends(run.output) if run.output and not run.job else ""
    found = re.search(r"^(?:Submitted batch job )?([0-9]+)(?:;\S+| on cluster \S+)?$", printed, re.MULTILINE)
    return found[1] if found else run.job


def _jobs(run: Run, site: Site) -> list[Job]:
    """The job's tasks. Slurm soon forgets those that ended, so what it said before is kept in the run's record."""
    record = run.record / "jobs.json" if run.record else None
    saved = [Job(**values) for values in json.loads(record.read_text())] if record and record.exists() else []
    jobs = {job.id: replace(job, source="memory") if job.alive else job for job in saved}
    for job in site.scheduler.lookup(job_of(run)):
        old = jobs.get(job.id, job)
        jobs[job.id] = replace(job, stdout=old.stdout, stderr=old.stderr) if job.source == "sacct" else job
        if job.source == "sacct" and old.source == "scontrol":
            jobs[job.id] = old
    if indexed := {job.id: job for job in jobs.values() if job.index is not None}:
        jobs = indexed  # For a few seconds, accounting may list a new array as one plain job.
    if indexed and run.output:  # Some may have gone before our first look.
        submitted = tasks(Job("", "PENDING", "memory"), job_of(run), sbatch.array_of(run.command, run.folder))
        jobs = {job.id: job for job in submitted} | jobs
    found = sorted(jobs.values(), key=lambda job: job.index or 0)
    if record and found != saved and not site.scheduler.silence:
        with suppress(OSError):
            write_private(record, json.dumps([vars(job) for job in found]))
    return found


def _logs(job: Job, folder: Path) -> tuple[Path, ...]:
    named = [Path(name) for name in dict.fromkeys((job.stderr, job.stdout)) if name and "%" not in name]
    return tuple(named or _named_after(job.id, Path(job.workdir or folder)))


def _named_after(job_id: str, folder: Path) -> list[Path]:
    """Accounting does not keep a log's name, but the name nearly always holds the job's id."""
    paths = chain(folder.glob(f"*{job_id}.*"), folder.glob(f"log*/*{job_id}.*"))
    return sorted(path for path in paths if re.search(rf"(?<!\d)(?<!\d_){job_id}\.(out|err|log|txt)$", path.name))


def _inside(run: Run, job: Job, site: Site) -> Run:
    """The run as the job's own script saw it."""
    logs = _logs(job, run.folder)
    command = run.command or sbatch.recover(job, site.scheduler)
    since = run.since or job.submitted
    return Run(run.folder, command, since, logs[0] if logs else None, alive=job.alive, job=job.id)


def _failures(run: Run, job: Job, site: Site, *, read: bool) -> list[Failure]:
    paths = _logs(job, run.folder) if read else ()
    code, _, number = job.exit_code.partition(":")
    exit_code = -int(number) if number.isdecimal() and int(number) else int(code) if code.isdecimal() else None
    logs = [read_log(path, tail_blocks=1) for path in paths]
    failure = diagnose_job(job.state, logs, exit_code)
    by_slurm = job.state != "FAILED" or find_sign(failure.evidence, VERDICTS)
    if job.never_starts or job.exit_code == _NO_LOG_FOLDER:
        absent = tuple(dict.fromkeys(path.parent for path in paths if not path.parent.exists()))
        words = (Evidence(job.source, 0, f"The folder for its log, {folder}, does not exist") for folder in absent)
        failure = Failure("never_starts", tuple(words), files=absent)
    elif not by_slurm and job.index is None and (inner := nested.examine(_inside(run, job, site), site)):
        # The job's own limit holds for whatever the engine ran inside it, as opposed to on the cluster.
        inside = [f if f.partition is not None else _of_job(f, job) for f in inner.failures]
        if inside:
            return [replace(f, evidence=(*f.evidence, job.evidence), logs=(*f.logs, *paths)) for f in inside]
    evidence = (*failure.evidence, job.evidence)
    return [replace(_of_job(failure, job), evidence=evidence, task=str(job.index), index=job.index, logs=paths)]


def _of_job(failure: Failure, job: Job) -> Failure:
    limit = failure.limit
    if failure.cause == "out_of_memory" and job.memory_mb:
        limit = Limit("memory_per_cpu" if job.per_cpu else "memory", job.memory_mb)
    elif failure.cause == "time_limit" and job.minutes:
        limit = Limit("time", job.minutes)
    return replace(failure, limit=limit, partition=job.partition)


def _not_submitted(run: Run) -> Report:
    lines = read_log(run.output) if run.output else []
    if run.alive or not run.exit_code:
        return Report("running" if run.alive else "unknown", evidence=tuple(lines[-1:]))
    cause = ended_by(run.exit_code)
    return Report("failed", (Failure(cause, tuple(lines[-1:])) if cause else diagnose([lines], run.exit_code),))


def _without_slurm(run: Run, job_id: str, site: Site) -> Report:
    """Only Slurm's own last word in a log can tell how a job ended. Silence is not success."""
    paths = tuple(_named_after(job_id, run.folder))
    lines = [line for path in paths for line in read_log(path, tail_blocks=1)]
    if found := find_sign(lines[-5:], VERDICTS) and find_sign(lines, VERDICTS):
        return Report("failed", (replace(found, logs=paths),), logs=paths)
    text = site.scheduler.silence or f"Slurm has no record of job {job_id}"
    return Report("unknown", evidence=(Evidence("scontrol", 0, text), *lines[-1:]), logs=paths)
