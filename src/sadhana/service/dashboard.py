"""What the dashboard reads, as rows that each have an `id`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sadhana.core.clock import parse_duration
from sadhana.core.events import Emit
from sadhana.core.messages import Json
from sadhana.memory.records import memory_json
from sadhana.service import approvals, daemon, memory, status
from sadhana.service.app import App
from sadhana.service.start import start_agent
from sadhana.store import journal
from sadhana.store.agents import Options
from sadhana.store.dashboard import entries_before
from sadhana.store.journal import Entry

MAX_ROWS = 500


@dataclass(frozen=True)
class Overview:
    """`engine` is `running`, `stopped` or `fleet`. `unserved` counts the agents that nothing is alive to run."""

    engine: str
    agents: list[Json]
    approvals: list[Json]
    unserved: int


def overview(app: App) -> Overview:
    agents = status.list_agents(app)["sadhanas"]
    engine = "fleet" if app.settings.fleet.store else "running" if daemon.daemon_status(app)["running"] else "stopped"
    return Overview(engine, agents, approvals.pending_approvals(app), sum(not agent["served"] for agent in agents))


def agent_log(app: App, agent_id: int, limit: int, after: int = 0) -> list[Entry]:
    """The newest `limit` entries past the entry `after`, oldest first."""
    return journal.agent_entries(app.db, agent_id, limit, after)


def older_log(app: App, agent_id: int, limit: int, before: int) -> list[Entry]:
    return entries_before(app.db, agent_id, limit, before)


def memory_rows(app: App, query: str) -> list[Json]:
    """The best matches of every realm, or with no query the newest."""
    if query.strip():
        return [memory.hit_json(hit) for hit in memory.search_memories(app, query, all_realms=True, limit=MAX_ROWS)]
    return [memory_json(one) for one in memory.list_memories(app, all_realms=True, limit=MAX_ROWS)]


def lesson_rows(app: App) -> list[Json]:
    return [vars(lesson) for lesson in memory.list_lessons(app)]


def dream_rows(app: App) -> list[Json]:
    from sadhana.service.dreams import list_dreams

    return [dream | {"id": dream["sadhana_id"]} for dream in list_dreams(app, limit=MAX_ROWS)["dreams"]]


def start_from_fields(app: App, fields: Mapping[str, str], *, confirm: Callable[[str], bool], emit: Emit) -> int:
    """Start an agent from a form's texts, where an empty one means the default. Gives its id."""
    return start_agent(
        app,
        fields["goal"],
        Path(fields["cwd"]),
        Options(keep=fields["keep"], until=fields["until"]),
        interval=parse_duration(fields["interval"]) if fields["interval"] else None,
        name=fields["name"] or None,
        model=fields["model"] or None,
        confirm=confirm,
        emit=emit,
    ).id
