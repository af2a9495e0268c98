"""The distiller's bookmarks."""

import json

from sadhana.core.messages import Json
from sadhana.store.database import Database


def bookmark(db: Database, name: str, stage: str) -> Json:
    rows = db.execute("SELECT bookmark FROM transcripts WHERE name = ? AND stage = ?", [name, stage])
    return json.loads(rows[0]["bookmark"]) if rows else {}


def set_bookmark(db: Database, name: str, stage: str, value: Json) -> None:
    db.execute(
        "INSERT INTO transcripts VALUES (?, ?, ?) ON CONFLICT (name, stage) DO UPDATE SET bookmark = excluded.bookmark",
        [name, stage, json.dumps(value)],
    )
