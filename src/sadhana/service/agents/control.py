"""Pause, resume, wake, stop and remove an agent. Each takes effect before the agent's next command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sadhana.core.clock import format_duration
from sadhana.core.errors import SadhanaError
from sadhana.core.events import Notice
from sadhana.core.inputs import check_text
from sadhana.core.text import clip
from sadhana.service.hosting import engine
from sadhana.store import agents, approvals, incidents, journal
from sadhana.store.agents import ACTIVE, ENDED, Agent, RestCause, State
from sadhana.wiring.app import App
from sadhana.wiring.kinds import kind_named

Key = int | str


def pause_agent(
    app: App, key: Key, reason: str = "paused by a person", *, seconds: float | None = None, cause: RestCause = ""
) -> Agent:
    """Pause an agent.

    With `seconds`, it resumes by itself after that long. The newest pause replaces any earlier one.
    """
    with editing(app, key) as agent:
        require_unended(agent)
        if seconds is not None:
            end, reason = app.clock() + int(seconds * 1000), f"{reason} for {format_duration(seconds)}"
            paused: dict[str, Any] = {"state": "paused", "reason": reason, "next_wake": end, "resume_at": end}
            _change(app, agent, f"Paused: {reason}.", **paused, interrupt=True)
        elif agent.next_wake is not None or agent.state in ACTIVE:  # One that has paused itself still checks.
            paused = {"state": "paused", "reason": reason, "cause": cause, "next_wake": None}
            _change(app, agent, f"Paused: {reason}.", **paused, interrupt=True)
    return agents.get(app.db, key)


def resume_agent(app: App, key: Key, *, start_engine: bool = True) -> Agent:
    """Let an agent go on. It checks at once, with its count of failed repairs cleared."""
    agent = agents.get(app.db, key)
    require_unended(agent)
    if start_engine:
        engine.prepare_engine(app, agent.queue)
    with editing(app, key) as agent:
        if agent.state == "paused":
            _change(app, agent, "Resumed.", state="running", reason="", next_wake=app.clock(), interrupt=True)
    return agents.get(app.db, key)


def stop_agent(app: App, key: Key, *, success: bool = True, reason: str | None = None) -> Agent:
    """End it for good. Stopping one that has ended changes nothing."""
    reason = app.mask(check_text(reason, "reason")) if reason else "stopped by a person"
    with editing(app, key) as agent:
        if agent.state not in ENDED:
            end_agent(app, agent, "done" if success else "failed", reason)
    wake_dependants(app, agent.id)
    return agents.get(app.db, key)


def end_agent(app: App, agent: Agent, state: State, reason: str, cause: RestCause = "") -> None:
    """Inside a transaction. After it, the engine must be told, and `wake_dependants` called."""
    _change(app, agent, f"Stopped: {reason}.", state=state, reason=reason, cause=cause, next_wake=None, interrupt=True)
    approvals.close_all(app.db, agent.id)
    incidents.close_all(app.db, agent.id, app.clock())


def wake_dependants(app: App, agent_id: int) -> None:
    for waiting in agents.wake_waiting(app.db, agent_id, app.clock()):
        engine.announce(app, waiting)


def parting_words(app: App, agent: Agent) -> str:
    """What goes on after the agent has stopped, if anything does."""
    return kind_named(agent.kind).parting_words(app, agent)


def wake_agent(app: App, key: Key, *, asked: bool = True) -> Agent:
    """Ask for a cycle now. If one is in progress, another follows it.

    With `asked`, which is for a person, the cycle writes in the agent's log what it did, even if that is nothing.
    """
    with editing(app, key) as agent:
        require_unended(agent)
        if not agent.is_checking:
            raise SadhanaError(f"{agent.label} is paused. Run `sadhana resume {agent.id}`.")
        agents.wake(app.db, agent.id, app.clock())
        if asked:
            agents.change(app.db, agent.id, asked_at=app.clock())
    return agents.get(app.db, key)


def checkpoint_agent(app: App, key: Key, summary: str, status: str = "") -> Agent:
    """Put a line of progress in the agent's history."""
    text = app.mask(f"{status + ': ' if status else ''}{check_text(summary, 'summary')}")
    with editing(app, key) as agent:
        _change(app, agent, f"Checkpoint: {text}", last_result=clip(text, 2000))
    return agents.get(app.db, key)


def remove_agent(app: App, key: Key) -> Agent:
    """Delete an ended agent with its history. Its memories and lessons stay."""
    agent = agents.get(app.db, key)
    if agent.state not in ENDED:
        raise SadhanaError(f"{agent.label} is {agent.state}. Run `sadhana stop {agent.id}` first.")
    kind_named(agent.kind).clean_up(app, agent)
    agents.remove(app.db, agent.id)
    return agent


@contextmanager
def editing(app: App, key: Key) -> Iterator[Agent]:
    """Give the agent inside a transaction, and tell the engine afterwards."""
    with app.db.transaction():
        agent = agents.get(app.db, key)
        yield agent
    engine.announce(app, agent.id)


def _change(app: App, agent: Agent, said: str, *, interrupt: bool = False, **columns: Any) -> None:
    revision = agent.revision + 1 if interrupt else agent.revision
    agents.change(app.db, agent.id, **columns, revision=revision, updated_at=app.clock())
    journal.append(app.db, Notice(app.mask(said)), app.clock(), agent_id=agent.id)


def require_unended(agent: Agent) -> None:
    if agent.state in ENDED:
        raise SadhanaError(f"{agent.label} has ended ({agent.state}). Start a new one with `sadhana start`.")
