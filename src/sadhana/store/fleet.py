"""What only a fleet asks of its store. This SQL is for Postgres alone."""

from collections.abc import Sequence

from sadhana.store.database import Database, Row

ABSENT_SECONDS = 10
_SESSION = "sadhana worker"
_ALIVE = f"backend IN (SELECT pid FROM pg_stat_activity WHERE application_name = '{_SESSION}')"


def identity(db: Database) -> str:
    return str(db.execute("SELECT id FROM fleet")[0]["id"])


def attend(session: Database, queues: Sequence[str], host: str, pid: int) -> None:
    """Show this worker as alive. `session` has no other use, so Postgres ends it soon after these calls cease."""
    if session.execute("SELECT 1 WHERE current_setting('application_name') = ?", [_SESSION]):
        return
    with session.transaction():
        session.execute(f"DELETE FROM workers WHERE NOT {_ALIVE}")
        for queue in queues:
            session.execute("INSERT INTO workers VALUES (pg_backend_pid(), ?, ?, ?)", [queue, host, pid])
        session.execute(f"SET application_name = '{_SESSION}'")
        session.execute(f"SET idle_session_timeout = '{ABSENT_SECONDS}s'")


def workers(db: Database) -> list[Row]:
    """The `queue`, `host` and `pid` of each live worker; one with several queues has a row for each."""
    return db.execute(f"SELECT queue, host, pid FROM workers WHERE {_ALIVE} ORDER BY queue, host, pid")


def overdue(db: Database, queue: str, before: int) -> list[tuple[int, int]]:
    """The ids and wakes of a queue's agents that were due by `before`. One that is in a cycle still is."""
    sql = "SELECT id, next_wake FROM agents WHERE next_wake <= ? AND queue = ? ORDER BY next_wake"
    return [(row["id"], row["next_wake"]) for row in db.execute(sql, [before, queue])]


def assign(db: Database, queue: str) -> None:
    """Put the agents that came from one machine on a queue."""
    db.execute("UPDATE agents SET queue = ? WHERE queue = ''", [queue])
