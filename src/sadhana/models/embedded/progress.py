"""Show how far a download or a conversion has come, by the size of the folder that it fills."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sadhana.core.events import Emit, Notice


def format_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, size / 1e6):.0f} MB"


@contextmanager
def folder_progress(title: str, folder: Path, total: int, emit: Emit) -> Iterator[Callable[[], None]]:
    """Gives a function to call now and then. A terminal gets a bar; a log or a TUI gets a notice at each quarter."""
    if sys.stderr is sys.__stderr__ and sys.stderr and sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = (title, progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
        with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.update(task, completed=min(_size(folder), total))
            bar.update(task, completed=total)
        return
    told = -1

    def tell() -> None:
        nonlocal told
        if (quarter := min(3, 4 * _size(folder) // max(total, 1))) > told:
            told = quarter
            emit(Notice(f"{title}: {25 * quarter}% of {format_size(total)}."))

    yield tell


def _size(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # It was renamed just now.
            size += path.stat().st_size
    return size
