"""What the use cases need from whichever engine runs the cycles."""

from collections.abc import Callable

from sadhana.core.errors import UsageError
from sadhana.service import daemon
from sadhana.service.app import App
from sadhana.store.agents import Agent


def prepare_engine(app: App, queue: str | None) -> str:
    """Before an agent is stored or resumed: see that it will be run, and return its queue."""
    if queue:
        raise UsageError("--on needs a fleet. Set SADHANA_STORE and SADHANA_TEMPORAL, or leave it out.")
    daemon.ensure_daemon(app)
    return ""


def announce(app: App, agent_id: int) -> None:
    """After an agent's next wake has changed. The daemon sees that in the store by itself."""


def served(app: App) -> Callable[[Agent], bool]:
    """A test of whether something is alive to run an agent's cycles. If not, its health is unknown."""
    if daemon.daemon_status(app)["running"]:
        return lambda agent: True
    from_cron, late = daemon.runs_from_cron(app), app.clock() - daemon.CRON_GRACE_MS
    return lambda agent: from_cron and (agent.next_wake or 0) > late
