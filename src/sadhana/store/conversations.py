"""The runs that a person can carry on: those that no agent made."""

import json

from sadhana.store.database import Database


def newest(db: Database, cwd: str, limit: int) -> list[int]:
    """The ids of a directory's runs in which something was said, newest first."""
    rows = db.execute(
        "SELECT id FROM runs WHERE cwd = ? AND agent_id IS NULL "
        "AND EXISTS (SELECT 1 FROM events WHERE run_id = runs.id) ORDER BY updated_at DESC, id DESC LIMIT ?",
        [cwd, limit],
    )
    return [row["id"] for row in rows]


def prompts(db: Database, cwd: str, limit: int) -> list[str]:
    """What was last asked in a directory, oldest first."""
    rows = db.execute(
        "SELECT data FROM events WHERE type = 'prompt' "
        "AND run_id IN (SELECT id FROM runs WHERE cwd = ? AND agent_id IS NULL) ORDER BY id DESC LIMIT ?",
        [cwd, limit],
    )
    return [json.loads(row["data"])["text"] for row in reversed(rows)]
