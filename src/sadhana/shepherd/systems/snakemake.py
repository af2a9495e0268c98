"""Snakemake."""

import getpass
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sadhana.shepherd.findings import Argv, Evidence, Failure, Launch, Limit, Report, Run, Writer
from sadhana.shepherd.jobs import Job
from sadhana.shepherd.logs import modified, read_ends, read_log
from sadhana.shepherd.options import last_value, position, without
from sadhana.shepherd.signs import diagnose, ended_by
from sadhana.shepherd.site import Process, Site, is_this_host
from sadhana.shepherd.systems.snakemake_failures import job_failures, own_failure
from sadhana.shepherd.systems.snakemake_log import MARKS, Log, parse
from sadhana.shepherd.systems.snakemake_resources import set_resources

NAME = "snakemake"

MAX_LOGS = 50
# `--summary`, `--unlock` and the like leave logs too, with none of these lines.
_IS_RUN = re.compile(
    r"^(SNAKEMAKE|Job stats|Nothing to be done|(local)?rule \S+:|\w+(Error|Exception)\b)", re.MULTILINE
)
_RAN_JOBS = re.compile(r"^(Job stats|Provided |(local)?rule \S+:)", re.MULTILINE)
_ON_CLUSTER = re.compile(r"^Provided (remote|cluster) nodes|(SLURM|external) jobid", re.MULTILINE)
# Snakemake sets these for every shell command, and a job keeps them when it outlives its controller.
_JOB_VARIABLES = {"GOTO_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"}


def last_run(folder: Path, site: Site) -> tuple[float, Run] | None:
    run = Run(folder)
    if controllers := _controllers(run, site):
        return float("inf"), replace(run, command=_command_of(controllers[0]))
    return next(((modified(path), run) for path, _ in _logs(run, _IS_RUN)), None)


def examine(run: Run, site: Site) -> Report:
    controllers = _controllers(run, site) if run.exit_code is None else []
    running = run.alive or bool(controllers)
    path = _main_log(run, running)
    lines = read_log(path, MARKS, 2 if running else 8) if path else []
    log = parse(lines)
    out = log.submitted.keys() - log.finished - log.errors.keys()
    report = Report(
        "running",
        evidence=tuple(filter(None, [log.progress])),
        done=log.done,
        total=log.total,
        command=_logged_command(log),
        logs=tuple(filter(None, [path])),
        finished=frozenset(log.jobs[job].task for job in log.finished & log.jobs.keys()),
        jobs=tuple(sorted(log.submitted[job] for job in out)),
    )
    if running:
        return replace(report, failures=site.stuck(set(report.jobs)))
    complete = bool(log.total and log.done == log.total) or "Nothing to be done" in (
        log.ended.text if log.ended else ""
    )
    if run.exit_code == 0 or (run.exit_code is None and complete and not own_failure(log, run.folder)):
        home = _home(run)
        outputs = tuple(home / name for job in log.jobs.values() for name in job.paths("output"))
        return replace(report, state="succeeded", evidence=report.evidence or tuple(lines[-1:]), outputs=outputs)
    if run.exit_code is None and not log.ended and _elsewhere(run, site):
        return replace(report, state="unknown", evidence=tuple(lines[-1:]))
    return replace(report, state="failed", failures=tuple(_failures(run, log, lines, site)))


def writers(run: Run, site: Site) -> list[Writer]:
    home, controllers = _home(run), _controllers(run, site)
    locked = {home / name for lock in _locks(home) if "output" in lock.name for name in read_ends(lock).splitlines()}

    def writes(process: Process) -> bool:
        is_job = process.env.keys() >= _JOB_VARIABLES and process.works_in(home)
        return is_job or process in controllers or bool(locked and locked.intersection(process.open_for_writing()))

    return [*(process.writer for process in site.family(writes)), *_cluster_jobs(run, site), *_elsewhere(run, site)]


def resume(command: Argv, run: Run, report: Report, limits: Sequence[Limit], site: Site) -> Launch:
    command = command or report.command or (NAME, "--cores", "1")
    start = position(command, NAME) or 0
    end = command.index("--", start) if "--" in command[start:] else len(command)
    options, targets = command[:end], command[end:]

    before: tuple[Argv, ...] = ()
    if _is_locked(_home(run)) or any(failure.cause == "interrupted" for failure in report.failures):
        # A script may have to set things up before it can run Snakemake. All that --unlock does is remove this folder.
        in_script = run.command and position(run.command, NAME) is None
        before = (("rm", "-rf", str(_home(run) / ".snakemake/locks")) if in_script else (*options, "--unlock"),)
    if resources := [limit for limit in limits if limit.step]:
        options += ("--set-resources", *set_resources(options[start:], resources, run.folder, site.env))
    for limit in limits:
        if limit.kind == "latency":
            options = (*without(options, "--latency-wait", "--output-wait"), "--latency-wait", str(limit.value))
    if not {"--rerun-incomplete", "--ri"} & set(options):
        options += ("--rerun-incomplete",)
    return Launch((*options, *targets), before)


def _failures(run: Run, log: Log, lines: list[Evidence], site: Site) -> list[Failure]:
    last, home = tuple(lines[-1:]), _home(run)
    if log.stopped or ended_by(run.exit_code) == "cancelled":
        return [Failure("cancelled", (log.stopped,) if log.stopped else last)]
    own = own_failure(log, home)
    if ended_by(run.exit_code) or (run.exit_code is None and not log.ended and not own):
        return [Failure("interrupted", last)]
    failures = job_failures(log, home, site)
    if own:  # It explains the jobs that left no word of their own.
        failures = [own, *(failure for failure in failures if failure.cause != "rule_error")]
    if failures:
        return failures
    failure = diagnose([log.others], run.exit_code)
    return [
        replace(failure, cause="unknown", evidence=failure.evidence or last)
        if failure.cause == "rule_error"
        else failure
    ]


def _main_log(run: Run, running: bool) -> Path | None:
    """What the run printed, if we have that: only there are the errors of rules that name no log."""
    if run.output and (position(run.command, NAME) is not None or _IS_RUN.search(read_ends(run.output))):
        return run.output
    # Beside a live run, a newer log is that of a second one, which found the folder locked.
    return next(
        (path for path, _ in _logs(run, _RAN_JOBS if running else _IS_RUN) if modified(path) >= run.since), None
    )


def _logs(run: Run, pattern: re.Pattern[str]) -> Iterator[tuple[Path, str]]:
    """The logs whose ends match `pattern`, newest first, each with those ends."""
    folders = {run.folder, _given_directory(run)}
    paths = [path for folder in folders for path in (folder / ".snakemake" / "log").glob("*.log")]
    for path in sorted(paths, key=lambda path: (modified(path), path.name), reverse=True)[:MAX_LOGS]:
        if pattern.search(text := read_ends(path)):
            yield path, text


def _given_directory(run: Run) -> Path:
    start = position(run.command, NAME)
    return (run.folder / last_value(() if start is None else run.command[start:], "--directory", "-d")).resolve()


def _home(run: Run) -> Path:
    """The working directory, which `--directory` or the Snakefile's `workdir:` can move."""
    for _, text in islice(_logs(run, _IS_RUN), 1):
        if _header(text, "Run directory") == str(run.folder) and _given_directory(run) == run.folder:
            return Path(_header(text, "Working directory") or run.folder)
    return _given_directory(run)


def _header(text: str, name: str) -> str:
    found = re.search(rf"^ *{name}: (.*?)\r?$", text, re.MULTILINE | re.IGNORECASE)
    return found[1] if found else ""


def _locks(home: Path) -> list[Path]:
    return list((home / ".snakemake" / "locks").glob("*.lock"))


def _is_locked(home: Path) -> bool:
    """With `--persistence-backend db` the locks are rows. A database that cannot be read may hold some."""
    if _locks(home):
        return True
    if not (database := home / ".snakemake" / "metadata.db").is_file():
        return False
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
            return bool(db.execute("SELECT 1 FROM snakemake_locks LIMIT 1").fetchall())
    except sqlite3.Error:
        return True


def _command_of(process: Process) -> Argv:
    """The process's command, if that is Snakemake."""
    program = process.command[0] if process.command else ""
    if program.endswith(f"{NAME}/__main__.py") or (program == NAME and "-m" in process.argv):
        return (process.argv[0], "-m", NAME, *process.command[1:])
    return process.command if Path(program).name == NAME else ()


def _controllers(run: Run, site: Site) -> list[Process]:
    folders = (str(run.folder), str(_home(run)))
    return [process for process in site.processes if process.cwd in folders and _command_of(process)]


def _logged_command(log: Log) -> Argv:
    """The log joins the words with spaces, so an argument that held a space comes back as two."""
    found = re.match(r".*?snakemake(?:/__main__\.py)?( .*)?$", log.header.get("Command", ""))
    return (NAME, *(found[1] or "").split()) if found else ()


def _cluster_jobs(run: Run, site: Site) -> list[Writer]:
    texts = [text for _, text in islice(_logs(run, _RAN_JOBS), 3) if _ON_CLUSTER.search(text)]
    if not texts:
        return []
    home = _home(run)
    locked = _is_locked(home)
    known = {word for text in texts for word in re.findall(r"(?:jobid \D*|job ID |run ID: )([\w-]+)", text)}

    def belongs(job: Job) -> bool:
        looks_ours = locked or job.is_an_engines or job.id.partition("_")[0] in known
        return job.name in known or (looks_ours and job.workdir == str(home))

    cut_short = "SLURM" in texts[0] and "Complete log" not in texts[0]
    return site.cluster_writers(belongs, must_know=locked or cut_short)


def _elsewhere(run: Run, site: Site) -> list[Writer]:
    """A lock names no process, so one that was taken on another host, or by another user, may be in use."""
    if not _is_locked(_home(run)):
        return []
    for path, text in islice(_logs(run, _RAN_JOBS), 1):
        host, user = _header(text, "Host"), _header(text, "User")
        in_our_job = run.job and modified(path) >= run.since  # Its controller ends when that job does.
        is_anothers = user not in ("", getpass.getuser()) and is_this_host(host)
        if is_anothers or (not in_our_job and site.out_of_sight(host)):
            words = f"{user or 'someone'} holds the lock on {host}, which cannot be seen from here"
            return [Writer(f"{words} (if that run is over, run `snakemake --unlock`)", certain=False)]
    return []
