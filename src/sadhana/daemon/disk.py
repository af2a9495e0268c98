"""A full disk pauses the agents. A reserve file is given up to make room for saying so."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from sadhana.core.errors import DiskFullError, StoreError
from sadhana.service.agents.control import pause_agent, resume_agent
from sadhana.store import agents, alerts
from sadhana.wiring.app import App

RESERVE_BYTES = 2_000_000

log = logging.getLogger(__name__)


def on_store_error(app: App, error: StoreError) -> None:
    log.error("%s", error)
    if not isinstance(error, DiskFullError):
        return
    _reserve(app).unlink(missing_ok=True)
    with suppress(StoreError), app.db.transaction():
        active = [agent for agent in agents.select(app.db) if agent.state in agents.ACTIVE]
        if not active:
            return
        urls = {url for agent in active for url in agent.options.notify}
        for agent in active:
            pause_agent(app, agent.id, "the disk is full; it resumes by itself when there is room", cause="disk_full")
        for url in urls.union(app.settings.alerts.urls):
            alerts.add(app.db, url, "warning", "Sadhana's agents are paused: the disk is full", str(error), app.clock())


def keep_reserve(app: App) -> None:
    """Set the reserve aside if it is gone. Room for three times as much ends the pause."""
    file = _reserve(app)
    if file.exists() and file.stat().st_size == RESERVE_BYTES:
        return
    try:
        with file.open("wb") as reserve:
            reserve.write(os.urandom(3 * RESERVE_BYTES))
            reserve.flush()
            os.fsync(reserve.fileno())
            reserve.truncate(RESERVE_BYTES)
    except OSError:
        file.unlink(missing_ok=True)
        return
    for agent in agents.select(app.db, state="paused", cause="disk_full"):
        resume_agent(app, agent.id, start_engine=False)


def _reserve(app: App) -> Path:
    return app.settings.paths.data / "reserve"
