"""Explain the last run in a folder, with no model, daemon, store or settings."""

import re
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sadhana.core.clock import format_duration
from sadhana.core.paths import find_paths
from sadhana.core.settings import ShepherdSettings
from sadhana.shepherd import attempts, pulse
from sadhana.shepherd.attempts import Attempt
from sadhana.shepherd.findings import CannotResumeError, Cause, Evidence, Failure, Launch, Report, Run, State, Writer
from sadhana.shepherd.logs import modified, read_log
from sadhana.shepherd.remedies import headline, merged, prescribe
from sadhana.shepherd.site import Site, name_writers
from sadhana.shepherd.systems import SYSTEMS, slurm
from sadhana.shepherd.systems.base import System

MAX_EVIDENCE = 12
# What a shepherd has found out and no log of the run shows, in the attempt's folder.
CHECK_LOG, STALL_LOG = "check.log", "stall.log"
_SAMPLE_SECONDS = 1
_FLAG_FILE = re.compile(r"(^|[._-])(done|ok|flag|touch|complete|finished|success|log|err)$", re.IGNORECASE)


@dataclass(frozen=True)
class Explanation:
    """`restart_safe` says that nothing else can write the run's files. `fix` is to run in `folder`, after `advice`."""

    state: State
    cause: Cause | None
    evidence: tuple[Evidence, ...]
    restart_safe: bool
    fix: str | None
    summary: str
    advice: str = ""
    folder: str | None = None
    system: str | None = None
    step: str | None = None
    done: int | None = None
    total: int | None = None
    writers: tuple[str, ...] = ()


def find_run(folder: Path, site: Site) -> tuple[float, System, Run] | None:
    """The run that was last active in `folder`, of whichever system, and when that was."""
    found = [(last[0], system, last[1]) for system in SYSTEMS if (last := system.last_run(folder, site))]
    return max(found, key=lambda one: one[0], default=None)


def explain_folder(folder: Path, env: Mapping[str, str]) -> Explanation:
    site = Site(env)
    found = find_run(folder, site)
    plans = attempts.homes(find_paths(env), folder).glob("*/attempt-*/keeper.json")
    newest = max(plans, key=modified, default=None)
    # Of a run that we launched we know more, so it is preferred unless another has come since.
    if newest and (ours := attempts.latest(newest.parent.parent, site)) and ours.host:
        same_job = found and found[2].job and found[2].job == slurm.job_of(ours.run)
        if not found or same_job or ours.run.alive or found[0] <= max(map(modified, ours.path.glob("*.json"))) + 0.1:
            return _explain(ours.system, ours.run, ours, site)
    if not found:
        summary = f"There is no run of Snakemake, Nextflow or Slurm in {folder}."
        return Explanation(
            "unknown", None, (), False, None, summary, "Name the folder that the pipeline was started in."
        )
    return _explain(found[1], found[2], None, site)


def explain_job(job_id: str, folder: Path, env: Mapping[str, str]) -> Explanation:
    site = Site(env)
    return _explain(slurm, slurm.run_of(job_id, folder, site), None, site)


def look(system: System, run: Run, attempt: Attempt | None, site: Site) -> Report:
    if attempt and attempts.is_elsewhere(attempt):
        return Report("unknown", evidence=(Evidence(attempt.host, 0, "It was launched on this other host"),))
    return system.examine(run, site)


def check_failure(attempt: Attempt, report: Report) -> tuple[Failure, ...]:
    """What the shepherd's `--check` said, if it failed, and the empty outputs that would explain it."""
    if not (said := tuple(read_log(attempt.path / CHECK_LOG)[-5:])):
        return ()
    data = (path for path in report.outputs if not _FLAG_FILE.search(path.name))
    empty = [Evidence(str(path), 0, "The file is empty") for path in data if path.is_file() and not path.stat().st_size]
    return (Failure("rule_error", (*empty[:5], *said), "--check", "--check", is_empty=bool(empty)),)


def _explain(system: System, run: Run, attempt: Attempt | None, site: Site) -> Explanation:
    report = look(system, run, attempt, site)
    if report.state == "succeeded" and attempt and (failures := check_failure(attempt, report)):
        report = replace(report, state="failed", failures=failures)
    writers = attempts.writers(system, run, attempt, site)
    if report.state == "running" and not report.failures and (quiet := _stall(report, attempt, writers, site)):
        report = replace(report, failures=(quiet,))
    plain = Explanation(
        report.state,
        "unknown" if report.state == "unknown" else None,
        report.evidence,
        restart_safe=not writers and report.state in ("failed", "succeeded"),
        fix=None,
        summary=_summary(report),
        advice=f"Start nothing while this may be writing: {name_writers(writers)}." if writers else "",
        folder=str(run.folder),
        system="slurm" if system is slurm else system.NAME,
        done=report.done,
        total=report.total,
        writers=tuple(writer.text for writer in writers[:MAX_EVIDENCE]),
    )
    if report.state == "unknown" or not report.failures:
        return plain

    remedies = prescribe(report.failures, ShepherdSettings(), site)
    first = remedies[0]
    advice, fix = first.advice, None
    if plain.restart_safe:
        try:
            how = system.resume(attempt.original if attempt else run.command, run, report, merged([], remedies), site)
            fix = _in_shell(how)
        except CannotResumeError as error:
            advice = f"{advice} {error}"
    elif report.state == "failed":
        advice = f"{plain.advice} Then: {advice}"
    evidence = dict.fromkeys(line for remedy in remedies for line in remedy.failure.evidence)
    more = (
        f", and there are {len(remedies) - 1} more failures" if len(remedies) > 2 else ", and there is one more failure"
    )
    return replace(
        plain,
        cause=first.failure.cause,
        evidence=tuple(evidence)[:MAX_EVIDENCE],
        fix=fix,
        summary=f"{_capitalized(headline(first.failure), first.failure)}{more if remedies[1:] else ''}.",
        advice=advice,
        step=first.failure.step or None,
    )


def _in_shell(how: Launch) -> str:
    steps = [f"printf %s {shlex.quote(text)} > {shlex.quote(name)}" for name, text in how.files.items()]
    if how.command[0].removeprefix("./") in how.files:
        steps.append(shlex.join(("chmod", "+x", how.command[0])))
    return " && ".join((*steps, *map(shlex.join, (*how.before, how.command))))


def _capitalized(words: str, failure: Failure) -> str:
    return f"The step {words}" if failure.step else words[0].upper() + words[1:]


def _summary(report: Report) -> str:
    return {"running": "It is running.", "succeeded": "It succeeded."}.get(
        report.state, "There is no telling how it stands."
    )


def _stall(report: Report, attempt: Attempt | None, writers: list[Writer], site: Site) -> Failure | None:
    """A shepherd's word, or else a log that has long been silent and processes that do nothing while we watch."""
    if attempt and (noted := read_log(attempt.path / STALL_LOG)):
        return Failure("stalled", tuple(noted))
    silent = time.time() - max(map(modified, report.logs), default=time.time())
    pids = {writer.pid for writer in writers}
    if (
        report.jobs
        or silent < ShepherdSettings().stall_after
        or not (local := [p for p in site.processes if p.pid in pids])
    ):
        return None
    before = pulse.take(0, report, local)
    time.sleep(_SAMPLE_SECONDS)
    if pulse.has_moved(before, pulse.take(_SAMPLE_SECONDS, report, local)):
        return None
    idle = Evidence("ps", 0, f"No output for {format_duration(silent)}, and no CPU time: {name_writers(writers)}")
    return Failure("stalled", (*read_log(report.logs[0], tail_blocks=1)[-1:], idle))
