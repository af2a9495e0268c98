"""Lesson rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sadhana.store.database import Database


@dataclass(frozen=True)
class Lesson:
    """Commands that mended a failure. Its `id`, `realm` and retirement are those of the memory that tells of it."""

    id: int
    realm: str
    fingerprint: str
    check: str
    symptom: str
    commands: tuple[str, ...]
    wins: int = 0
    losses: int = 0
    losses_in_a_row: int = 0
    won_at: tuple[int, ...] = ()
    retired: bool = False


def put(db: Database, lesson: Lesson) -> None:
    db.execute(
        "INSERT INTO lessons (id, fingerprint, check_command, symptom, commands, wins, losses, losses_in_a_row, won_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET wins = excluded.wins,"
        " losses = excluded.losses, losses_in_a_row = excluded.losses_in_a_row, won_at = excluded.won_at",
        [
            *(lesson.id, lesson.fingerprint, lesson.check, lesson.symptom, json.dumps(lesson.commands)),
            *(lesson.wins, lesson.losses, lesson.losses_in_a_row, json.dumps(lesson.won_at)),
        ],
    )


def delete(db: Database, lesson_id: int) -> None:
    db.execute("DELETE FROM lessons WHERE id = ?", [lesson_id])


def get(db: Database, lesson_id: int) -> Lesson | None:
    return next(iter(_select(db, "WHERE lessons.id = ?", [lesson_id])), None)


def with_fingerprint(db: Database, fingerprint: str) -> list[Lesson]:
    return _select(db, "WHERE fingerprint = ? AND retired_at IS NULL", [fingerprint])


def newest(db: Database, realm: str | None = None) -> list[Lesson]:
    return _select(db, "", []) if realm is None else _select(db, "WHERE realm = ?", [realm])


def _select(db: Database, where: str, parameters: Sequence[Any]) -> list[Lesson]:
    sql = "SELECT lessons.*, realm, retired_at FROM lessons JOIN memories ON memories.id = lessons.id"
    rows = db.execute(f"{sql} {where} ORDER BY lessons.id DESC", parameters)
    for row in rows:
        row.update({name: tuple(json.loads(row[name])) for name in ("commands", "won_at")})
        row.update(check=row.pop("check_command"), retired=row.pop("retired_at") is not None)
    return [Lesson(**row) for row in rows]
