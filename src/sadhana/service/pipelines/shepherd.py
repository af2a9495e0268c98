"""Put a pipeline in a shepherd's care."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from sadhana.core.clock import format_duration
from sadhana.core.errors import NotFoundError, SadhanaError, UsageError
from sadhana.core.inputs import check_directory, check_text
from sadhana.core.paths import private_dir
from sadhana.core.text import one_line, plural
from sadhana.diagnose.patterns import load_patterns
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.spec import DEFAULT_TURNS
from sadhana.service.agents.start import start_agent
from sadhana.service.pipelines.why import job_id, why
from sadhana.shell.spool import remove_folder
from sadhana.shepherd import attempts
from sadhana.shepherd.agent import begin, pipeline_of
from sadhana.shepherd.explain import examine_run, find_run
from sadhana.shepherd.findings import Argv, Run
from sadhana.shepherd.site import Site, name_writers
from sadhana.shepherd.systems import batch_system, system_for
from sadhana.shepherd.systems.base import Batch, System
from sadhana.store import agents
from sadhana.store.agents import ACTIVE, Agent, Options
from sadhana.wiring.app import App
from sadhana.wiring.environments import settings_of

__all__ = ["charter", "parting_words", "remove_logs", "standing", "start_shepherd", "survival", "why"]

KIND = "shepherd"
DEFAULT_INTERVAL = 60
DEFAULT_RESTARTS = 3
MAX_RESTARTS = 1000


def start_shepherd(
    app: App,
    command: str | Sequence[str],
    cwd: Path,
    options: Options | None = None,
    *,
    check: str = "",
    interval: float | None = None,
    max_restarts: int = DEFAULT_RESTARTS,
    stall_after: float | None = None,
    attach: bool = False,
    job: str | int | None = None,
    name: str | None = None,
    model: str | None = None,
    realm: str | None = None,
    max_turns: int = DEFAULT_TURNS,
    start_engine: bool = True,
    resubmit_while: str | None = None,
    end_stalled: bool = False,
) -> Agent:
    """Launch `command`, or with `attach` or `job` take over what is going on, and start the agent that owns it.

    The pipeline runs with this process's environment, outside the sandbox. If another run is writing in `cwd`,
    the agent launches it when that one has ended.
    """
    cwd, argv = check_directory(cwd), to_argv(command)
    if not 0 <= max_restarts <= MAX_RESTARTS:
        raise UsageError(f"The most restarts must be from 0 to {MAX_RESTARTS}, not {max_restarts}.")
    load_patterns(app.settings.env)
    checkpoint = "" if resubmit_while is None else check_text(resubmit_while, "--resubmit-while path")
    if checkpoint and cwd.is_relative_to((cwd / checkpoint).resolve()):
        raise UsageError(
            "--resubmit-while names the whole working directory, which every run changes. Name the checkpoint."
        )
    if attach and job is None and len(argv) == 1 and argv[0].replace("_", "").isdecimal():
        job, argv = argv[0], ()
    if attach or job is not None:
        system, run = _going_on(
            argv, cwd, None if job is None else job_id(job, app.settings.env), Site(app.settings.env)
        )
    else:
        system, run = system_for(argv), Run(cwd, _runnable(argv, cwd, app))
    _refuse_a_second_shepherd(app, run)
    umask = os.umask(0o077)
    os.umask(umask)
    agent = start_agent(
        app,
        f"Shepherd {app.mask(shlex.join(run.command)) or 'job ' + run.job}",
        run.folder,
        options,
        interval=DEFAULT_INTERVAL if interval is None else interval,
        max_turns=max_turns,
        name=name,
        realm=realm,
        model=model,
        kind=KIND,
        config={
            "system": system.NAME,
            "command": run.command,
            "attach": attach or job is not None,
            "job": run.job,
            "check": check and check_text(check, "--check command"),
            "max_restarts": max_restarts,
            "stall_after": stall_after,
            "umask": umask,
            "resubmit_while": os.path.expanduser(checkpoint),
            "end_stalled": end_stalled,
        },
        check_model=False,
        start_engine=start_engine,
    )
    pipeline = pipeline_of(agent, app.settings.paths, app.settings.env)
    private_dir(pipeline.home)
    begin(agent, pipeline)
    return agent


def to_argv(command: str | Sequence[str]) -> Argv:
    """A command that is one string is split into words, or left to bash if it needs a shell."""
    words = (command,) if isinstance(command, str) else tuple(command)
    if any("\0" in word for word in words):
        raise UsageError("The command holds a NUL character.")
    if len(words) != 1 or os.path.exists(words[0]):
        return words
    try:
        split = tuple(shlex.split(words[0]))
    except ValueError as error:
        raise UsageError(f"The command cannot be read: {str(error).lower()}.") from None
    needs_shell = set(words[0]) & set("|&;<>()$`*?~\n") or "=" in "".join(split[:1])
    return ("bash", "-c", words[0]) if needs_shell else split


def standing(app: App, agent: Agent) -> str:
    """How a shepherd that has just been started stands with its pipeline."""
    pipeline = pipeline_of(agent, app.settings.paths, app.settings.env)
    what = agent.goal.removeprefix("Shepherd ")
    if agent.config["attach"]:
        return f"{agent.label} has taken over {what}"
    if attempts.has_begun(pipeline.home):
        return f"{agent.label} has started {what}"
    writers = name_writers(pipeline.system.writers(Run(pipeline.folder, pipeline.command), Site(pipeline.env)))
    return app.mask(f"{agent.label} will start {what} once nothing else may be writing here: {writers}")


def charter(app: App, agent: Agent) -> list[tuple[str, str]]:
    """What the shepherd will do, ask about and never do, under headings."""
    caps, config = app.settings.shepherd, agent.config
    others = "replay lessons" if agent.model == NO_MODEL else f"replay lessons, then ask {agent.model}"
    stall = format_duration(config["stall_after"] or caps.stall_after)
    restarts, checkpoint = plural(config["max_restarts"], "time"), config.get("resubmit_while")
    asked = [f"submit it again for as long as each run changes {checkpoint}"] if checkpoint else []
    asked += ["end and resume a controller that waits for what cannot come"] if config.get("end_stalled") else []
    return [
        ("It will", f"restart up to {restarts} without progress, and only when nothing else is writing"),
        *(("", text) for text in asked),
        ("", "resume a killed run, retry passing faults and late files, and wait for inputs and for room"),
        ("", f"double a step's memory or time, up to {caps.max_mem_mb:,} MB and {format_duration(caps.max_time)}"),
        ("", "let good samples go on past a bad one"),
        ("", f"for other failures: {others}"),
        ("", f"alert you once to each cause of failure, to a job that can never start, and to a stall of {stall}"),
        ("It will ask", "before a repair edits the workflow, or changes or deletes a result"),
        ("It will never", "unlock a live run, start a second writer, fake a file, or restart what you cancelled"),
    ]


def survival(app: App) -> list[tuple[str, str]]:
    """How to keep the shepherd going when this host is restarted or dies, under a heading."""
    home = f"SADHANA_HOME={shlex.quote(str(app.settings.paths.data))} " if app.settings.env.get("SADHANA_HOME") else ""
    cron = f"*/5 * * * * {home}{shlex.quote(sys.executable)} -m sadhana daemon run --once"
    heartbeat = (
        "your alerts.heartbeat_url falls silent, which tells you"
        if app.settings.alerts.heartbeat_url
        else "no alert can tell you: set alerts.heartbeat_url, so that an outside service does"
    )
    return [
        (
            "If this host",
            "restarts, `sadhana daemon install` brings the shepherd back, or else this line of a crontab:",
        ),
        ("", f"  {cron}"),
        ("", f"stays down, {heartbeat}"),
    ]


def parting_words(app: App, agent: Agent) -> str:
    """Whether the pipeline still runs. Stopping a shepherd never stops that."""
    pipeline = pipeline_of(agent, app.settings.paths, settings_of(app, agent.environment).env)
    site = Site(pipeline.env)
    if not (attempt := attempts.latest(pipeline.home, site)):
        return "The pipeline was not started, and will not be."
    state = examine_run(attempt.system, attempt.run, attempt, site).state
    writers = attempts.writers(attempt.system, attempt.run, attempt, site)
    if state == "running" or any(writer.certain for writer in writers):
        alive = f": {app.mask(name_writers(writers))}" if writers else ""
        return f"The pipeline is still running, and nothing will restart it if it fails{alive}."
    if writers or state == "unknown":
        return "There is no telling whether the pipeline still runs. See `sadhana why`."
    return "The pipeline is not running."


def remove_logs(app: App, agent: Agent) -> None:
    """Delete the attempts of a shepherd that has ended."""
    home = pipeline_of(agent, app.settings.paths, {}).home
    if (attempt := attempts.latest(home, Site({}))) and attempt.run.alive:
        raise SadhanaError(
            f"The pipeline of {agent.label} is still running, and writes to its logs. Remove it when that has ended."
        )
    remove_folder(home)


def _runnable(argv: Argv, cwd: Path, app: App) -> Argv:
    if not argv or not argv[0].strip():
        raise UsageError(
            "Name the pipeline's command, as in `sadhana shepherd -- snakemake --cores 8`, or use --attach."
        )
    if not shutil.which(cwd / argv[0] if "/" in argv[0] else argv[0], path=app.settings.env.get("PATH")):
        raise UsageError(f"There is no program '{one_line(argv[0])}' to run. Check its name, its mode and the PATH.")
    return argv


def _going_on(argv: Argv, cwd: Path, job: str | None, site: Site) -> tuple[System, Run]:
    """The run to take over. `argv`, where it is given, is how to restart it."""
    system = system_for(argv)
    if job is not None:
        system = batch = batch_system(site)
        run = batch.run_of(job, cwd, site)
    elif argv and system.NAME == "command" and system.writers(Run(cwd, argv), site):
        return system, Run(cwd, argv)
    elif argv and (
        last := system.last_job(cwd, site) if isinstance(system, Batch) else system.last_run(Run(cwd, argv), site)
    ):
        run = last[1]
    elif not argv and (found := find_run(Run(cwd), site)):
        _, system, run = found
    elif not argv and site.scheduler.SYSTEM and (last := batch_system(site).last_job(cwd, site)):
        system, run = batch_system(site), last[1]
    else:
        raise NotFoundError(f"There is no such run in {cwd} to attach to. Leave out --attach to start one.")
    if isinstance(system, Batch):
        scheduler = site.scheduler
        if not (jobs := scheduler.lookup(run.job)):
            raise NotFoundError(
                f"{scheduler.NAME} tells nothing of job {run.job}. {scheduler.silence or 'Check the id'}."
            )
        return system, Run(run.folder, argv or system.command_of(jobs[0], site), job=run.job)
    command = argv or run.command or system.examine(run, site).command
    if not command:
        raise UsageError("The run's log does not say how it was started. Give its command after `--attach --`.")
    return system, Run(run.folder, command)


def _refuse_a_second_shepherd(app: App, run: Run) -> None:
    for other in agents.select(app.db, kind=KIND, cwd=str(run.folder)):
        same = other.config["job"] == run.job if run.job else tuple(other.config["command"]) == run.command
        if same and other.state in ACTIVE:
            raise UsageError(f"{other.label} already shepherds this pipeline. See `sadhana status {other.id}`.")
