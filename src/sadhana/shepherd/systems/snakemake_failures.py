"""Follow Snakemake's log to the cause, which is usually in the rule's log or the job's."""

import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from sadhana.shepherd.findings import Evidence, Failure, Limit
from sadhana.shepherd.logs import read_log
from sadhana.shepherd.signs import SYMPTOMS, VERDICTS, diagnose, diagnose_job, find_sign
from sadhana.shepherd.site import Site
from sadhana.shepherd.systems.snakemake_log import Block, Log, parse

MAX_FAILED_JOBS = 50


def job_failures(log: Log, home: Path, site: Site) -> list[Failure]:
    """The jobs that failed, and did not succeed on a retry. `home` is the working directory."""
    late = {}
    for exception in log.exceptions:
        if exception.fields["type"] == "MissingOutputException":
            job, failure = _missing_output(log, exception, home)
            late[job] = failure
    errors = [(job, error) for job, error in log.errors.items() if job not in late][-MAX_FAILED_JOBS:]
    failures = [_failed_job(log, job, error, home, site) for job, error in errors]
    return failures + [failure for job, failure in late.items() if job not in log.finished]


def own_failure(log: Log, home: Path) -> Failure | None:
    """What Snakemake itself failed with, outside any job."""
    last_job = max((block.line.line for block in (*log.jobs.values(), *log.errors.values())), default=0)
    for exception in log.exceptions:
        kind, line = exception.fields["type"], exception.line
        details = log.after(line)
        is_mute = line.text == f"{kind}:" and not details
        if line.line < last_job or is_mute or kind == "MissingOutputException":
            continue
        evidence = (line, *details[:1])
        if kind in ("LockException", "IncompleteFilesException"):
            return Failure("interrupted", evidence)
        if kind == "MissingInputException" and (named := _affected_files(details)):
            files = tuple(home / file.text.strip() for file in named)
            return Failure("missing_input", (*named[:5], line), exception.rule, files=files)
        if found := find_sign([line, *details], SYMPTOMS):
            return found
        if log.total is None and "Conda" not in kind:
            return Failure("workflow_definition", evidence)
        if not log.errors and kind.endswith(("Exception", "WorkflowError")):
            return Failure("rule_error", evidence)
    return None


def _affected_files(details: list[Evidence]) -> list[Evidence]:
    """Version 7.8 began to put a heading above the files."""
    heading = next((i for i, line in enumerate(details) if line.text.strip() == "affected files:"), None)
    return details[1:] if heading is None else list(takewhile(lambda x: x.text[0].isspace(), details[heading + 1 :]))


def _missing_output(log: Log, exception: Block, home: Path) -> tuple[str, Failure]:
    details = log.after(exception.line)
    text = " ".join(line.text for line in details[:1])
    job, waited = re.search(r"Job (\d+) ", text), re.search(r"after (\d{1,6}) seconds", text)
    named = [line for line in details[1:] if " (missing " in line.text] or details[1:2]
    return job[1] if job else "", Failure(
        "missing_output",
        (*named[:5], exception.line),
        exception.rule,
        limit=Limit("latency", int(waited[1]) if waited else 5),
        files=tuple(dict.fromkeys(home / line.text.partition(" (missing ")[0] for line in named)),
    )


def _failed_job(log: Log, job: str, error: Block, home: Path, site: Site) -> Failure:
    start = log.jobs.get(job, error)
    paths = tuple(_located(name, log, home) for name in (*error.paths("log"), *error.paths("group log")))
    parsed = [parse(read_log(path, tail_blocks=2)) for path in paths]  # A cluster job's log is Snakemake's, too.
    since = start.line.line if start is not error else 0
    printed = [line for line in log.others if since < line.line < error.line.line]
    message = error.fields.get("message", "")
    said = [replace(error.line, line=error.line.line + 1, text=f"    message: {message}")] if "batch" in message else []
    logs = [_without_script(lines, error) for lines in (*(each.others for each in parsed), printed, said)]
    codes = (block.exit_code for block in (error, *(e for each in parsed for e in each.errors.values())))
    exit_code = next((code for code in codes if code is not None), None)

    if state := re.search(r"SLURM status is: '(\w+)", message):
        failure = diagnose_job(state[1], logs, exit_code)
        if failure.cause == "rule_error" and not any(each.others or each.errors for each in parsed):
            failure = replace(failure, cause="unknown")
    else:
        failure = diagnose(logs, exit_code)
    external = error.fields.get("external_jobid") or log.submitted.get(job, "")
    return replace(
        failure,
        evidence=(*failure.evidence, error.line),
        step=error.rule,
        task=start.task,
        limit=_limit(failure, log, start, error, external, site),
        partition=start.resource("slurm_partition") if external else None,
        files=tuple(home / name for name in error.paths("output")),
        logs=paths,
    )


def _without_script(lines: list[Evidence], error: Block) -> list[Evidence]:
    """Snakemake repeats the rule's shell command, whose text may spell an error that never happened."""
    script = set(error.fields.get("shell", "").splitlines())
    return [line for line in lines if line.text.strip() not in script]


def _located(name: str, log: Log, home: Path) -> Path:
    """The log names some files by where the working directory was. It may have been moved since."""
    path, was = home / name, log.header.get("Working directory", "")
    return home / path.relative_to(was) if was and path.is_relative_to(was) else path


def _limit(failure: Failure, log: Log, start: Block, error: Block, external: str, site: Site) -> Limit | None:
    if failure.cause not in ("out_of_memory", "time_limit"):
        return None
    limit = Limit("time", 0, error.rule)
    name = "runtime"
    if failure.cause == "out_of_memory":
        per_cpu = start.resource("mem_mb_per_cpu").isdecimal()
        limit = replace(limit, kind="memory_per_cpu" if per_cpu else "memory")
        name = "mem_mb_per_cpu" if per_cpu else "mem_mb"
    if not (value := start.resource(name)).isdecimal():
        return _granted(limit, external, site) if external else None
    # Nothing enforces the resources of a local job: they matter only to a rule that hands them to its tool.
    script = error.fields.get("shell", "")
    if not external and script and not re.search(rf"(?<!\d){value}(?!\d)", script):
        return replace(limit, value=int(value)) if find_sign(failure.evidence, VERDICTS) else None
    # The new value holds for all of the rule's jobs, so it must not be less than any of them asked for.
    asked = [int(v) for job in log.jobs.values() if job.rule == error.rule and (v := job.resource(name)).isdecimal()]
    return replace(limit, value=max([int(value), *(-(-v // 2) for v in asked)]))


def _granted(limit: Limit, external: str, site: Site) -> Limit | None:
    """A rule that names no limit got the cluster's default."""
    for job in site.scheduler.lookup(external):
        if limit.kind == "time" and job.minutes:
            return replace(limit, value=job.minutes)
        if limit.kind != "time" and job.memory_mb:
            return replace(limit, kind="memory_per_cpu" if job.per_cpu else "memory", value=job.memory_mb)
    return None
