"""Examine the set-up, and say how to mend each part."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sadhana.core.errors import SadhanaError
from sadhana.core.events import ignore
from sadhana.core.text import one_line, plural
from sadhana.loop.checks import probe
from sadhana.loop.task import Workspace
from sadhana.models.choose import choose_model, is_paid, prepare
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.secrets import list_missing
from sadhana.service.agents.start import sandbox_warning
from sadhana.service.hosting import engine
from sadhana.service.hosting.daemon import daemon_status
from sadhana.service.hosting.handover import RESTART, stale_daemon
from sadhana.shell.bash import Shell
from sadhana.shell.spool import remove_folder
from sadhana.store import agents, alerts, upkeep
from sadhana.store.sqlite import SqliteDatabase
from sadhana.tools.mcp_tools import check_tool_names
from sadhana.wiring.app import App
from sadhana.wiring.fleet import is_fleet
from sadhana.wiring.policy import make_policy
from sadhana.wiring.workspace import make_workspace

Status = Literal["ok", "warning", "problem"]
Seen = tuple[Status, str, str]

LOW_DISK_BYTES = 200_000_000
PATIENCE_SECONDS = 60
_LOCAL_DISK = "Set SADHANA_HOME to a folder on a local disk."


@dataclass(frozen=True)
class Checkup:
    name: str
    status: Status
    detail: str
    fix: str


def examine(cwd: Path) -> list[Checkup]:
    """Examine each part of the set-up.

    It opens the application itself, since the settings are among what may be broken.
    """
    try:
        app = App()
        make_policy(app.settings, cwd)
        check_tool_names(app.settings, ())
    except SadhanaError as error:
        return [Checkup("settings", "problem", str(error), "Correct the file, then run this again.")]
    file = app.settings.paths.settings_file
    parts: dict[str, Callable[[], Seen]] = {
        "settings": lambda: ("ok", f"{file}{'' if file.exists() else ' (absent, so all are at their defaults)'}", ""),
        "model": lambda: _model(app),
        "shell": lambda: _shell(app),
        "sandbox": lambda: _sandbox(app, cwd),
        "store": lambda: _store(app),
        "locks": lambda: _locks(app),
        **({"temporal": lambda: ("ok", app.fleet.check(app.db), "")} if is_fleet(app.settings) else {}),
        "daemon": lambda: _daemon(app),
        "alerts": lambda: _alerts(app),
        "secrets": lambda: _secrets(app),
    }
    with app:
        return [_try(name, part) for name, part in parts.items()]


def _try(name: str, part: Callable[[], Seen]) -> Checkup:
    try:
        return Checkup(name, *part())
    except SadhanaError as error:
        detail, _, fix = (
            str(error).replace(" Run `sadhana doctor`.", " Restore a backup, or set SADHANA_HOME.").partition(". ")
        )
        return Checkup(name, "problem", f"{detail}." if fix else detail, fix)
    except OSError as error:
        return Checkup(name, "problem", f"{error.filename}: {error.strerror}.", "Mend that path, or set SADHANA_HOME.")


def _model(app: App) -> Seen:
    model, asked = choose_model(app.settings), []

    def decline(question: str) -> bool:
        asked.append(question)
        return False

    try:
        prepare(model, app.settings, confirm=decline, emit=ignore)
    except SadhanaError:
        if not asked:
            raise
        return "warning", f"{model} is not downloaded yet.", "`sadhana demo`, or any task, downloads it."
    return "ok", f"{model} is ready{', and costs money' if is_paid(model, app.settings) else ''}.", ""


def _shell(app: App) -> Seen:
    bash = shutil.which("bash", path=app.settings.env.get("PATH"))
    return ("ok", bash, "") if bash else ("problem", "There is no bash on the PATH.", "Install bash.")


def _sandbox(app: App, cwd: Path) -> Seen:
    workspace = make_workspace(app, cwd, NO_MODEL)
    if failure := _try_commands(workspace):
        return "problem", f"A command cannot read your home: {one_line(failure, 300)}", "Try another sandbox.mode."
    if workspace.sandbox.kind != "none":
        return "ok", f"{workspace.sandbox.kind} denied a real write, and a command in it read your home.", ""
    is_off = app.settings.sandbox.mode == "off"
    fix = "Set sandbox.mode to 'auto'." if is_off else "It takes Linux 5.13 or later with Landlock, or bubblewrap."
    return "warning", sandbox_warning(app), fix


def _try_commands(workspace: Workspace) -> str:
    """Read a file in the home, as a task's command and as a check. Returns what the first that failed said."""
    paths = workspace.settings.paths
    with ExitStack() as stack:
        command = "true"
        with suppress(OSError):  # A home that cannot be written stops no task.
            file = stack.enter_context(tempfile.NamedTemporaryFile(prefix=".sadhana-doctor-", dir=paths.user_home))
            command = f'cat "$SADHANA_DOCTOR"/{Path(file.name).name}'
        stack.callback(remove_folder, folder := paths.spool / f"doctor-{os.getpid()}")
        workspace = replace(workspace, env={**workspace.env, "SADHANA_DOCTOR": str(paths.user_home)})
        shell = Shell(folder, workspace.workdir, workspace.env, workspace.sandbox, workspace.mask)
        done = shell.run(command, step="1", timeout=PATIENCE_SECONDS, cancelled=lambda: False, limit=1000)
        check = probe(workspace, command, lambda: False, PATIENCE_SECONDS)
    return next((one.text or "It said nothing." for one in (done, check) if one.exit_code != 0), "")


def _store(app: App) -> Seen:
    alerts.try_writing(app.db)
    if not isinstance(db := app.db, SqliteDatabase):
        return "ok", "Postgres answers.", ""
    if problems := upkeep.integrity_problems(db):
        return "problem", f"{db.path} is damaged: {problems[0]}", "Stop the daemon, and put a backup in its place."
    if (free := shutil.disk_usage(db.path).free) < LOW_DISK_BYTES:
        return (
            "warning",
            f"Only {free // 10**6} MB are free beside {db.path}.",
            "Make room: a full disk pauses the agents.",
        )
    if db.path.parent.stat().st_mode & 0o077:
        return (
            "warning",
            f"Other users can look into {db.path.parent}.",
            f"Run `chmod 700 {shlex.quote(str(db.path.parent))}`.",
        )
    return "ok", f"{db.path} is sound, and took a row ({db.path.stat().st_size / 1e6:.1f} MB).", ""


def _locks(app: App) -> Seen:
    if not isinstance(db := app.db, SqliteDatabase):
        return "ok", "Postgres does the locking.", ""
    if not upkeep.locks_work(db):
        return "problem", "File locks do not work here, so two writers could damage the store.", _LOCAL_DISK
    return "ok", f"A second writer is kept out (journal mode: {upkeep.journal_mode(db)}).", ""


def _daemon(app: App) -> Seen:
    if stale := stale_daemon(app):
        return "problem", stale, RESTART
    served, found = engine.served(app), daemon_status(app)
    active = [agent for agent in agents.select(app.db) if agent.state in agents.ACTIVE]
    if idle := sum(not served(agent) for agent in active):
        start = (
            "Start a `sadhana worker` for each queue." if app.settings.fleet.temporal else "Run `sadhana daemon start`."
        )
        return "problem", f"Nothing is running {plural(idle, 'agent')}.", start
    if found["running"]:
        return "ok", f"It runs on {found['host']}, pid {found['pid']}, with {plural(len(active), 'agent')}.", ""
    return "ok", f"{plural(len(active), 'agent')} served." if active else "None runs, and no agent needs one.", ""


def _secrets(app: App) -> Seen:
    found, fix = list_missing(app), "Backups hold no secrets. Run `sadhana secrets`."
    if lacking := {one["agent_id"] for one in found["missing"]}:
        return "problem", f"A secret is missing for {plural(len(lacking), 'agent')}.", fix
    if others := found["without_variables"]:
        return "warning", f"The secret variables of {plural(len(others), 'agent')} are not on this machine.", fix
    return "ok", "None is missing.", ""


def _alerts(app: App) -> Seen:
    if stuck := alerts.undelivered(app.db):
        return (
            "warning",
            f"{plural(stuck, 'alert')} could not be delivered yet.",
            "Check the addresses and the network.",
        )
    return "ok", "None is held up.", ""
