"""What agents are doing, in the shape that `--json`, MCP and the dashboard show."""

import time
from collections.abc import Callable, Iterator

from sadhana.agents.confined import confinement_warning
from sadhana.agents.state import AgentState
from sadhana.core import codec
from sadhana.core.describe import describe
from sadhana.core.errors import UsageError, suggest
from sadhana.core.events import to_json
from sadhana.core.messages import Json
from sadhana.models.ids import NO_MODEL, split_id
from sadhana.service.agents.control import wake_agent
from sadhana.service.agents.spec_rows import shown_spec, spec_of
from sadhana.service.hosting import engine
from sadhana.store import agents, approvals, journal
from sadhana.store.agents import ACTIVE, ENDED, Agent
from sadhana.store.journal import JournalEntry
from sadhana.tools.own_tool_specs import goal_tools_warning
from sadhana.wiring.app import App

STATES = (*ACTIVE, "paused", *ENDED)
_BRAINS = {"ollama": "local", "claude-cli": "claude"}
_MAX_ROWS = 1_000_000


def list_agents(app: App, *, state: str | None = None, realm: str | None = None, limit: int | None = None) -> Json:
    """Oldest first. `limit` keeps the newest."""
    if state is not None and state not in STATES:
        raise UsageError(f"There is no state '{state}'.{suggest(state, STATES)} The states: {', '.join(STATES)}.")
    served = engine.served(app)
    found = agents.select(app.db, state=state, realm=realm)[-(limit or 0) :]
    return {"count": len(found), "sadhanas": [agent_json(app, agent, served) for agent in found]}


def agent_status(app: App, key: int | str, history_limit: int = 20) -> Json:
    agent = agents.get(app.db, key)
    return agent_json(app, agent) | {"history": agent_history(app, agent.id, history_limit)}


def agent_history(app: App, key: int | str, limit: int, after: int = 0) -> list[Json]:
    """The newest `limit` events past the one whose id is `after`, oldest first."""
    entries = journal.agent_entries(app.db, agents.get(app.db, key).id, max(0, min(limit, _MAX_ROWS)), after)
    return [entry_json(entry) for entry in entries]


def follow_history(app: App, key: int | str, limit: int, follow: bool) -> Iterator[Json]:
    """The newest `limit` events and, with `follow`, each later one until the agent has ended."""
    newest = agent_history(app, key, max(limit, 1))
    yield from newest if limit else ()
    after = newest[-1]["id"] if newest else 0
    while follow:
        follow = agents.get(app.db, key).state not in ENDED
        for entry in agent_history(app, key, _MAX_ROWS, after):
            after = entry["id"]
            yield entry
        time.sleep(0.1)


def wait_for_agent(app: App, key: int | str, timeout: float | None = None) -> Json:
    """Wait until it has ended or needs a person, or for `timeout`. `needs_person` says which of the first two."""
    deadline = None if timeout is None else time.monotonic() + timeout
    while True:
        agent = agents.get(app.db, key)
        needs_person = _needs_person(app, agent)
        if needs_person or agent.state in ENDED or (deadline is not None and time.monotonic() >= deadline):
            return agent_json(app, agent) | {"needs_person": needs_person}
        time.sleep(0.1)


def wait_for_health(app: App, key: int | str, timeout: float | None = None) -> Json:
    """Wake the agent, and wait until a check that began after that has passed. `healthy` says whether one did.

    The wait also ends when the agent ends or needs a person, and after `timeout`.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    is_woken = False
    while True:
        agent = agents.get(app.db, key)
        if agent.is_checking and not is_woken:
            agent, is_woken = wake_agent(app, agent.id), True
        is_answered = agent.asked_at is None or not agent.is_checking
        has_checked = is_woken and (agent.asked_at is None or agent.state == "done")
        healthy = has_checked and agent.health == "ok"
        needs_person = is_answered and not healthy and _needs_person(app, agent)
        is_late = deadline is not None and time.monotonic() >= deadline
        if healthy or needs_person or agent.state in ENDED or is_late:
            return agent_json(app, agent) | {"needs_person": needs_person, "healthy": healthy}
        time.sleep(0.1)


def _needs_person(app: App, agent: Agent) -> bool:
    asks = any(one.state == "pending" for one in approvals.open_for(app.db, agent.id))
    return asks or (agent.state == "paused" and agent.resume_at is None)


def agent_json(app: App, agent: Agent, served: Callable[[Agent], bool] | None = None) -> Json:
    unserved = agent.state in ACTIVE and not (served or engine.served(app))(agent)
    provider, model = (NO_MODEL, NO_MODEL) if agent.model == NO_MODEL else split_id(agent.model)
    interval = agent.interval_seconds
    state = codec.decode(AgentState, agent.scratch)
    copied = (
        "kind queue state reason iterations brain_calls tokens cost_usd "
        "last_sense last_action last_result progress next_wake resume_at created_at updated_at"
    )
    return {
        "id": agent.id,
        **shown_spec(spec_of(agent), app.mask),
        **{name: getattr(agent, name) for name in copied.split()},
        "name": agent.short_name or None,
        "full_name": agent.name,
        "file": agent.file or None,
        "health": "unknown" if unserved else agent.health,
        "served": not unserved,
        "busy": agent.state in ACTIVE and not unserved and agent.cycle_started_at > agent.cycle_ended_at,
        "recent_checks": agent.recent,
        "interval_seconds": int(interval) if interval == int(interval) else interval,
        "brain_provider": _BRAINS.get(provider, provider),
        "brain_model": model,
        "incident": state.incident_id if agent.state not in ENDED else None,
        "warnings": list(filter(None, [goal_tools_warning(agent), confinement_warning(agent, state)])),
    }


def entry_json(entry: JournalEntry) -> Json:
    content = to_json(entry.event)
    return {
        "id": entry.id,
        "task_id": entry.run_id,
        "event_type": entry.event.type,
        "content": {name: value for name, value in content.items() if name != "images"},
        "text": describe(entry.event),
        "timestamp": entry.created_at,
        "duration_ms": content.get("duration_ms", 0),
    }
