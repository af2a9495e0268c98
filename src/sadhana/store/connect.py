"""Open the store that the settings name."""

from sadhana.core.settings import Settings
from sadhana.store.database import Database
from sadhana.store.sqlite import open_sqlite


def open_store(settings: Settings) -> Database:
    return open_sqlite(settings.paths.store_file)
