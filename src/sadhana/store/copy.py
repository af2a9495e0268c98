"""Copy a SQLite store into Postgres. The tables are found by looking, so a new one is never left behind."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from sadhana.core.errors import SadhanaError, StoreError
from sadhana.store.database import Database, Row
from sadhana.store.sqlite import BUSY_SECONDS, SqliteDatabase, open_sqlite

_PAGE = 200


def open_copy(source: Path, scratch: Path) -> SqliteDatabase:
    """The store as it is now, in the file `scratch` and in today's format. `source` is only read."""
    # Read-only leaves new journal files behind. Read-write does not, but would fold an old one into the store.
    mode = "ro" if any(Path(f"{source}-{kind}").exists() for kind in ("wal", "journal")) else "rw"
    try:
        with closing(sqlite3.connect(f"{source.as_uri()}?mode={mode}", BUSY_SECONDS, uri=True)) as original:
            original.execute("SELECT version FROM migrations").fetchall()
            with closing(sqlite3.connect(scratch)) as duplicate:
                original.backup(duplicate)
    except sqlite3.Error as error:
        raise StoreError(f"{source} cannot be read as a Sadhana store: {error}. Name another with --from.") from None
    return open_sqlite(scratch)


def copy_store(source: Database, target: Database) -> dict[str, int]:
    """Copy all or nothing, read it back, and return each table's count of rows. Ids go on from where they were."""
    with target.transaction():
        tables = _tables(source, target)
        if used := [table for table in tables if target.execute(f"SELECT 1 FROM {table} LIMIT 1")]:
            raise SadhanaError(
                f"The Postgres store is not empty: it has rows in {', '.join(used)}. Migrate into a new database."
            )
        counts = {table: _copy_table(source, target, table) for table in tables}
        for row in source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"):
            target.execute("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", [row["name"], row["seq"]])
    return counts


def _tables(source: Database, target: Database) -> list[str]:
    """Those that hold data, each after the tables that it refers to. Only SQLite has the search index."""
    rows = source.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid")
    names = [row["name"] for row in rows if row["name"] not in ("migrations", "workers")]
    return [name for name in names if target.execute("SELECT 1 WHERE to_regclass(?) IS NOT NULL", [name])]


def _copy_table(source: Database, target: Database, table: str) -> int:
    def written() -> Iterator[Row]:
        for page in _pages(source, table):
            marks = ", ".join([f"({', '.join('?' * len(page[0]))})"] * len(page))
            values = [value for row in page for value in row.values()]
            target.execute(f"INSERT INTO {table} ({', '.join(page[0])}) VALUES {marks}", values)
            yield from page

    count, digest = _summary(written())
    if _summary(_read_back(target, table)) != (count, digest):
        raise StoreError(f"The copy of the table {table} differs from the original, so nothing was migrated.")
    return count


def _pages(source: Database, table: str) -> Iterator[list[Row]]:
    sql, last = f"SELECT rowid AS _place, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_PAGE}", -(2**63)
    while page := source.execute(sql, [last]):
        last = max(row.pop("_place") for row in page)
        yield page


def _read_back(target: Database, table: str) -> Iterator[Row]:
    target.execute(f"DECLARE copied CURSOR FOR SELECT * FROM {table}")
    while page := target.execute(f"FETCH {_PAGE} FROM copied -- {table}"):  # each text is prepared for one row type
        yield from page
    target.execute("CLOSE copied")


def _summary(rows: Iterable[Row]) -> tuple[int, int]:
    """A count and a digest, whatever the order."""
    count = digest = 0
    for row in rows:
        count += 1
        digest += int.from_bytes(hashlib.sha256(ascii(sorted(row.items())).encode()).digest())
    return count, digest
