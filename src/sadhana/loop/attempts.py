"""An attempt is a transaction: what it changed is taken back when it fails, so that the next one starts clean."""

from sadhana.core.events import Attempt, Brief, Command, Rung, TakenBack, ToolUse
from sadhana.core.text import one_line
from sadhana.loop.progress import Progress
from sadhana.loop.work import Work


def begin(work: Work, rung: Rung, about: str, model: str = "", *, track: bool = True) -> None:
    """Start an attempt. `about` is a sentence for the log. Without `track`, it will never be taken back."""
    work.journal.record(Attempt(rung, about, model))
    work.actions.progress = Progress()
    if track:
        work.actions.changes.begin_attempt()


def in_progress(work: Work) -> Attempt | None:
    """The attempt that has begun and has not been taken back."""
    for event in reversed(work.journal.of_task()):
        if isinstance(event, Attempt | TakenBack):
            return event if isinstance(event, Attempt) else None
    return None


def last_model(work: Work) -> str:
    """The id of the model that last worked on the task, if one has."""
    made = (event for event in reversed(work.journal.of_task()) if isinstance(event, Attempt))
    return next((attempt.model for attempt in made if attempt.model), "")


def is_briefed(work: Work) -> bool:
    """Whether a model has been briefed, and its attempt is still in progress."""
    for event in reversed(work.journal.of_task()):
        if isinstance(event, Brief | Attempt | TakenBack):
            return isinstance(event, Brief)
    return False


def take_back(work: Work) -> TakenBack:
    """End an attempt that failed: put its files back where that is safe, and forget its shell's state."""
    undone = work.actions.changes.take_back()
    work.actions.shell.reset()
    work.actions.progress = Progress()
    files = (*undone.restored, *undone.removed)
    left = (*undone.conflicts, *undone.lost, *undone.kept, *undone.in_use, *undone.others)
    text = "That did not mend it." if _has_acted(work) else "Nothing was run."
    if files:
        text += f" Taken back: {one_line(', '.join(files), 200)}."
    if left:
        text += f" Left as it is: {one_line(', '.join(left), 200)}."
    if undone.trash:
        text += f" `sadhana trash restore {undone.trash}` brings back what that displaced."
    return work.journal.record(TakenBack(text, files, left))


def _has_acted(work: Work) -> bool:
    """Whether the newest attempt has run a command or used a tool."""
    marks = (event for event in reversed(work.journal.of_task()) if isinstance(event, Attempt | Command | ToolUse))
    return isinstance(next(marks, None), Command | ToolUse)
