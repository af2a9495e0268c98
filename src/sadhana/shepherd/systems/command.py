"""Any other command, which is watched by its exit code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sadhana.shepherd.findings import Argv, Failure, Launch, Limit, Report, Run, Writer
from sadhana.shepherd.logs import read_log
from sadhana.shepherd.signs import diagnose, ended_by
from sadhana.shepherd.site import Process, Site
from sadhana.shepherd.systems import nested

NAME = "command"


def last_run(folder: Path, site: Site) -> tuple[float, Run] | None:
    """A command leaves no traces by which it could be found."""
    return None


def examine(run: Run, site: Site) -> Report:
    inner = nested.examine(run, site)
    report = replace(inner or Report("running"), command=(), failures=())
    if run.alive or (run.exit_code is None and _copies(run, site)):
        return replace(report, state="running", failures=inner.failures if inner and inner.state == "running" else ())
    lines = read_log(run.output, tail_blocks=2) if run.output else []
    if run.exit_code == 0:
        return replace(report, state="succeeded")
    if inner and inner.failures and ended_by(run.exit_code) != "cancelled":
        return replace(report, state="failed", failures=inner.failures)
    if run.exit_code is None:
        return replace(report, state="unknown", evidence=tuple(lines[-1:]))
    cause = ended_by(run.exit_code)
    failure = Failure(cause, tuple(lines[-1:])) if cause else diagnose([lines], run.exit_code)
    return replace(report, state="failed", failures=(failure,))


def writers(run: Run, site: Site) -> list[Writer]:
    copies = _copies(run, site)
    return [process.writer for process in site.family(copies.__contains__)] + nested.writers(run, site)


def resume(command: Argv, run: Run, report: Report, limits: Sequence[Limit], site: Site) -> Launch:
    return nested.resume(command, run, report, limits, site)


def _copies(run: Run, site: Site) -> list[Process]:
    """The processes that run the same command in the same folder."""

    def words(argv: Argv) -> Argv:
        return (*(Path(word).name for word in argv[:1]), *argv[1:])

    here = (process for process in site.processes if process.cwd == str(run.folder))
    return [process for process in here if words(run.command) in (words(process.argv), words(process.command))]
