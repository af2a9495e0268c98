"""Page back through an agent's log."""

from sadhana.store.database import Database
from sadhana.store.journal import Entry, to_entry


def entries_before(db: Database, agent_id: int, limit: int, before: int) -> list[Entry]:
    """The `limit` entries that came just before the entry `before`, oldest first."""
    sql = "SELECT * FROM events WHERE agent_id = ? AND id < ? ORDER BY id DESC LIMIT ?"
    return [to_entry(row) for row in reversed(db.execute(sql, [agent_id, before, limit]))]
