"""A project's working notes: what its user wrote, then a line for each recent task."""

import re
import zlib
from pathlib import Path

from sadhana.core.events import Result
from sadhana.core.paths import Paths, write_private
from sadhana.core.text import clean, one_line

RECENT = "## Recent tasks"
RECENT_TASKS = 5
MAX_CHARACTERS = 100_000


def notes_file(paths: Paths, workdir: Path) -> Path:
    name = re.sub(r"\W+", "-", workdir.name)[:40]
    return paths.data / "notes" / f"{name}-{zlib.crc32(bytes(workdir)):08x}.md"


def read_notes(file: Path) -> str:
    return clean(_read(file)[:MAX_CHARACTERS]).strip()


def note_task(file: Path, goal: str, result: Result) -> None:
    """Add the task's line and drop the oldest such lines. Whatever else the file holds is the user's, and stays."""
    line = f"- [{result.outcome}] {one_line(goal, 120)}"
    if result.changed_files:
        line += f" Changed: {one_line(', '.join(result.changed_files), 100)}."
    if result.answer:
        line += f" Answer: {one_line(result.answer, 160)}"
    lines = _read(file).splitlines()
    lines += [line] if RECENT in lines else [RECENT, line]
    ours = [n for n, text in enumerate(lines) if re.match(r"- \[(verified|unverified|stopped|blocked)\] ", text)]
    dropped = set(ours[:-RECENT_TASKS])
    write_private(file, "".join(f"{text}\n" for n, text in enumerate(lines) if n not in dropped))


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.exists() else ""
