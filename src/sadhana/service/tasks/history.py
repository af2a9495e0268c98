"""Earlier tasks: list them, see what they changed, take that back, and redo it."""

from pathlib import Path

from sadhana.core.errors import NotFoundError
from sadhana.core.events import Command, Prompt
from sadhana.core.messages import Json
from sadhana.core.paths import private_dir
from sadhana.core.text import clean
from sadhana.lessons.scores import retire_undone
from sadhana.loop.notes import notes_file, read_notes
from sadhana.memory.outcomes import retire_successes
from sadhana.service.tasks.trash import restored_as_json
from sadhana.snapshots import history
from sadhana.snapshots.diffs import diff
from sadhana.snapshots.trash import Trash
from sadhana.store import journal
from sadhana.store.database import Row
from sadhana.wiring.app import App


def list_tasks(app: App, cwd: Path, limit: int = 20) -> list[Json]:
    """The tasks, conversations and repairs of a directory, newest first."""
    shown = ("id", "agent_id", "title", "cwd", "outcome", "created_at", "updated_at")
    return [{name: getattr(run, name) for name in shown} for run in journal.runs_in(app.db, str(cwd), limit)]


def task_diff(app: App, cwd: Path, run_id: int | None = None) -> str:
    """What `undo_task` would take back."""
    change = _last_change(app, cwd, run_id)
    mask = app.mask_in(Path(journal.get_run(app.db, change["run_id"]).cwd))
    return clean(diff(app.settings.paths.snapshots, change["name"], mask))


def undo_task(
    app: App,
    cwd: Path,
    run_id: int | None = None,
    *,
    force: bool = False,
    everything: bool = False,
    dry_run: bool = False,
) -> Json:
    """Take back the newest changes of a run, or in a directory. What is in `conflicts` was left as it is.

    `force` also takes back what was changed since, and `everything` what others wrote while the work ran.
    """
    change = _last_change(app, cwd, run_id, leftovers=everything)
    run_id, name, root = change["run_id"], change["name"], app.settings.paths.snapshots
    done = history.restore(root, name, force, everything=everything, dry_run=dry_run, run_id=run_id)
    if not (done.conflicts or dry_run):
        journal.mark_snapshot(app.db, run_id, name, "leftovers" if done.in_use or done.others else "undone")
    retired = [] if dry_run else _unlearn(app, run_id, name)
    return {"id": run_id, **restored_as_json(app, done, dry_run), "retired_lessons": retired}


def _unlearn(app: App, run_id: int, snapshot: str) -> list[int]:
    """Retire what undone work taught, and return the ids of its lessons."""
    began_ms = history.open_record(app.settings.paths.snapshots, snapshot).began // 1_000_000
    events = [entry.event for entry in journal.run_entries(app.db, run_id)]
    commands = [event.command for event in events if isinstance(event, Command)]
    for goal in {event.text for event in events if isinstance(event, Prompt) and not event.steering}:
        retire_successes(app.db, goal=goal, commands=commands, since=began_ms, now=app.clock())
    return retire_undone(app.db, run_id, snapshot, app.clock())


def redo_task(app: App, cwd: Path, *, force: bool = False, dry_run: bool = False) -> Json:
    """Reverse the newest undo in a directory that has not been reversed."""
    root = app.settings.paths.snapshots
    undos = (item for item in Trash(root).items() if item.origin.cause == "undo" and item.scope.workdir == str(cwd))
    if not (item := next((item for item in undos if item.marked_at("redone") is None), None)):
        raise NotFoundError(f"No undo in {cwd} is left to be reversed. `sadhana trash` lists what can be restored.")
    done = history.redo(root, item, force, dry_run)
    if not dry_run:
        if item.origin.run_id is not None:
            journal.mark_snapshot(app.db, item.origin.run_id, item.origin.record, "changed")
        if not (done.conflicts or done.in_use):
            item.mark("redone")
    return {"id": item.origin.run_id, **restored_as_json(app, done, dry_run)}


def project_notes(app: App, cwd: Path) -> Json:
    file = notes_file(app.settings.paths, cwd)
    private_dir(file.parent)
    return {"path": str(file), "text": read_notes(file)}


def _last_change(app: App, cwd: Path, run_id: int | None, leftovers: bool = False) -> Row:
    if run_id is not None:
        journal.get_run(app.db, run_id)
    if change := journal.last_snapshot(app.db, run_id=run_id, cwd=str(cwd), leftovers=leftovers):
        return change
    if run_id is not None and (change := journal.last_snapshot(app.db, run_id=run_id, leftovers=True)):
        return change
    what = f"No task in {cwd} changed a file" if run_id is None else f"Task {run_id} changed no file"
    raise NotFoundError(f"{what}, or the changes have been taken back. `sadhana history` lists the tasks.")
