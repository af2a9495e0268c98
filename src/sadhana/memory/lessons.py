"""Lessons: the commands that mended a failure, kept to be replayed when it returns."""

import json
from collections.abc import Sequence
from dataclasses import replace

from sadhana.core.clock import DAY_MS
from sadhana.core.text import one_line
from sadhana.memory.effects import that_mattered
from sadhana.memory.remember import excerpt, keep, script, writing
from sadhana.store import lessons, memories
from sadhana.store.database import Database
from sadhana.store.lessons import Lesson
from sadhana.store.memories import Memory

__all__ = ["Lesson", "hints", "identity", "learn", "lost", "overused", "that_mattered", "to_replay", "won"]

RETIRE_AFTER = 3
OVERUSE_WINS, OVERUSE_MS = 5, 7 * DAY_MS


def to_replay(db: Database, realm: str, fingerprint: str) -> list[Lesson]:
    """The realm's lessons for this failure, best first."""
    return [lesson for lesson in _ranked(db, fingerprint) if lesson.realm == realm]


def hints(db: Database, realm: str, fingerprint: str) -> list[Lesson]:
    """Other realms' lessons for this failure. They may be shown to a model, and are never replayed."""
    return [lesson for lesson in _ranked(db, fingerprint) if lesson.realm != realm]


def learn(
    db: Database, *, realm: str, fingerprint: str, check: str, symptom: str, commands: Sequence[str], now: int
) -> Lesson:
    """Keep a lesson, which can be recalled as a memory too. Learning it again revives it."""
    new = Lesson(0, realm, fingerprint, check, excerpt(symptom), tuple(commands))
    seen = f" with: {new.symptom}\n" if new.symptom else ". "
    text = f"[lesson] `{one_line(check, 200)}` failed{seen}It was mended by: {script(commands)}"
    with writing(db):
        told = Memory(0, text, realm, "lesson", tags=("lesson",), created_at=now, reinforced_at=now)
        memory = keep(db, told, identity(new))
        lesson = replace(lessons.get(db, memory.id) or new, id=memory.id, losses_in_a_row=0)
        lessons.put(db, lesson)
    return lesson


def won(db: Database, lesson: Lesson, now: int) -> Lesson:
    """A replay passed the check."""
    with writing(db):
        old = lessons.get(db, lesson.id) or lesson
        won_at = (*old.won_at, now)[-OVERUSE_WINS:]
        return _save(db, replace(old, wins=old.wins + 1, losses_in_a_row=0, won_at=won_at, retired=False), now)


def lost(db: Database, lesson: Lesson, now: int) -> Lesson:
    """A replay failed the check."""
    with writing(db):
        old = lessons.get(db, lesson.id) or lesson
        run = old.losses_in_a_row + 1
        return _save(db, replace(old, losses=old.losses + 1, losses_in_a_row=run, retired=run >= RETIRE_AFTER), now)


def overused(lesson: Lesson, now: int) -> bool:
    """Whether it is needed so often that it hides a cause."""
    return sum(now - time <= OVERUSE_MS for time in lesson.won_at) >= OVERUSE_WINS


def identity(lesson: Lesson) -> str:
    return json.dumps([lesson.fingerprint, lesson.check, lesson.commands])


def _ranked(db: Database, fingerprint: str) -> list[Lesson]:
    found = lessons.with_fingerprint(db, fingerprint)
    return sorted(found, key=lambda one: (one.losses_in_a_row, -(one.wins + 1) / (one.wins + one.losses + 2)))


def _save(db: Database, lesson: Lesson, now: int) -> Lesson:
    if memory := memories.get(db, lesson.id):  # it may have been forgotten during the replay
        lessons.put(db, lesson)
        reinforced_at = memory.reinforced_at if lesson.losses_in_a_row else now
        memories.save(db, memory, reinforced_at=reinforced_at, retired_at=now if lesson.retired else None)
    return lesson
