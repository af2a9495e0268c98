"""Earlier tasks: list them, see what they changed, and take that back."""

from pathlib import Path

from sadhana.core.errors import NotFoundError
from sadhana.core.messages import Json
from sadhana.core.paths import private_dir
from sadhana.core.text import clean
from sadhana.loop.notes import notes_file, read_notes
from sadhana.service.app import App
from sadhana.snapshots import history
from sadhana.store import journal
from sadhana.store.database import Row


def list_tasks(app: App, cwd: Path, limit: int = 20) -> list[Json]:
    """The tasks, conversations and repairs of a directory, newest first."""
    shown = ("id", "agent_id", "title", "cwd", "outcome", "created_at", "updated_at")
    return [{name: getattr(run, name) for name in shown} for run in journal.runs_in(app.db, str(cwd), limit)]


def task_diff(app: App, cwd: Path, run_id: int | None = None) -> str:
    """What `undo_task` would take back."""
    return clean(app.mask(history.diff(app.settings.paths.snapshots, _last_change(app, cwd, run_id)["name"])))


def undo_task(app: App, cwd: Path, run_id: int | None = None, *, force: bool = False) -> Json:
    """Take back the newest changes of a run, or in a directory. What is in `conflicts` was left as it is."""
    change = _last_change(app, cwd, run_id)
    done = history.restore(app.settings.paths.snapshots, change["name"], force)
    if not done.conflicts:
        journal.mark_snapshot(app.db, change["run_id"], change["name"], "undone")
    return {"id": change["run_id"], **vars(done), "workdir": str(done.workdir)}


def project_notes(app: App, cwd: Path) -> Json:
    file = notes_file(app.settings.paths, cwd)
    private_dir(file.parent)
    return {"path": str(file), "text": read_notes(file)}


def _last_change(app: App, cwd: Path, run_id: int | None) -> Row:
    if run_id is not None:
        journal.get_run(app.db, run_id)
    if change := journal.last_snapshot(app.db, run_id=run_id, cwd=str(cwd)):
        return change
    what = f"No task in {cwd} has" if run_id is None else f"Task {run_id} has no"
    raise NotFoundError(f"{what} file changes that are still to be undone. `sadhana history` lists the tasks.")
