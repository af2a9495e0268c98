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
    """Gives a function to call now and then. A terminal gets a bar. A log gets notices, and a TUI redraws its own."""
    in_tui = sys.stderr is not sys.__stderr__
    if not in_tui and sys.stderr and sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = (title, progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
        with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.update(task, completed=min(_size(folder), total))
            bar.update(task, completed=total)
        return
    step, told = 5 if in_tui else 25, -1

    def tell() -> None:
        nonlocal told
        if (percent := min(99, 100 * _size(folder) // max(total, 1)) // step * step) > told:
            told = percent
            emit(Notice(f"{title}: {percent}% of {format_size(total)}."))

    yield tell


def _size(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # It was renamed just now.
            size += path.stat().st_size
    return size
