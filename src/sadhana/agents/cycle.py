"""One cycle of one agent. It knows no engine: whoever calls `run_cycle` is told when to call it again."""

import errno
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Literal, TypeVar

from sadhana.agents.account import account_of
from sadhana.agents.pings import Ping, Pinger
from sadhana.agents.schedule import next_wake
from sadhana.agents.state import AgentState, Alert, StoredStates
from sadhana.agents.timeline import Timeline
from sadhana.agents.turns import Turns
from sadhana.agents.windows import open_until
from sadhana.core.clock import Clock
from sadhana.core.errors import CancelledError, DiskFullError, NotFoundError, SadhanaError, StoreError
from sadhana.core.events import Command, Event, Notice, Sense, ToolUse
from sadhana.core.settings import Settings
from sadhana.core.text import clean, clip
from sadhana.diagnose.keeper import BaselineKeeper
from sadhana.loop.journal import masked
from sadhana.loop.task import Tool, Workspace
from sadhana.store import agents, alerts, approvals, incidents, journal
from sadhana.store.agents import ACTIVE, ENDED, Agent, RestCause, State
from sadhana.store.database import Database
from sadhana.store.vault import missing_in

T = TypeVar("T")
AlertKind = Literal["failure", "success", "warning"]

RECENT_CHECKS = 30
MARKS = {"ok": "+", "failing": "x", "unknown": "?"}
_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    """What the cycles of one process share.

    settings     and `mask` are the process's own, for an agent whose settings cannot be read
    job_for      the job of an agent's `kind`, which does the cycle's work
    tools_for    the tools that a repair gets besides the shell
    observe      an observation made in code, for an agent that watches Sadhana's own data
    turns        bounds how many agents think or act at once
    baselines    keeps what each service looks like while it is healthy
    announce     tells the engine that another agent's next wake has changed
    """

    db: Database
    clock: Clock
    settings: Settings
    mask: Callable[[str], str]
    job_for: Callable[[str], Callable[["Cycle"], None]]
    workspace_for: Callable[[Agent], Workspace]
    tools_for: Callable[["Cycle"], AbstractContextManager[Sequence[Tool]]]
    observe: Callable[[Agent], str | None]
    turns: Turns
    baselines: BaselineKeeper
    pinger: Pinger
    announce: Callable[[int], None]


class SupersededError(Exception):
    """A newer cycle of this agent has begun, so this one may write nothing more."""


class Cycle:
    """A job's hold on its agent for one cycle. Its state and what `note` is given are stored by each `save`.

    `quiet_until` is the end of the maintenance window that the cycle began in, if it did.
    """

    def __init__(self, runtime: Runtime, agent: Agent, stopping: Callable[[], bool]) -> None:
        self.runtime, self.agent, self.db, self.now = runtime, agent, runtime.db, runtime.clock
        self._states = StoredStates(agent.scratch)
        self.state = self._states.get(AgentState)
        self.woken = self.state.wakes != agent.wakes
        self.revised = self.state.revision != agent.revision
        self.state.wakes, self.state.revision = agent.wakes, agent.revision
        self.is_paused = agent.state == "paused"
        self.quiet_until: int | None = None
        self._stopping = stopping
        self._timeline = Timeline(self.db, agent)
        self._interruptions: list[Callable[[], bool]] = []
        self._has_news = self._has_paused = False
        self._columns: dict[str, Any] = {}
        self._reason = ""
        self._wake_by: int | None = None
        self._polled, self._overtaken = time.monotonic(), False

    @cached_property
    def workspace(self) -> Workspace:
        return self.runtime.workspace_for(self.agent)

    def state_of(self, kind: type[T]) -> T:
        """What agents of one kind remember besides `state`. It is a dataclass, to be changed in place."""
        return self._states.get(kind)

    def cancelled(self) -> bool:
        """Whether a person changed the agent, or the engine is stopping. Cheap enough to ask all the time."""
        if time.monotonic() - self._polled > _POLL_SECONDS:
            row = agents.counters(self.db, self.agent.id)
            is_changed = (row["epoch"], row["revision"]) != (self.agent.epoch, self.agent.revision)
            self._overtaken = self._overtaken or is_changed or self._is_interrupted()
            self._polled = time.monotonic()
        return self._overtaken or self._stopping()

    def fence(self, event: Event | None = None) -> None:
        """Inside a transaction: refuse any write of a superseded cycle, and an intent that a person overtook."""
        row = agents.counters(self.db, self.agent.id)
        if row["epoch"] != self.agent.epoch:
            raise SupersededError
        is_intent = isinstance(event, Command | ToolUse)
        if is_intent and (row["revision"] != self.agent.revision or self._stopping() or self._is_interrupted()):
            raise CancelledError

    def interrupt_when(self, condition: Callable[[], bool]) -> None:
        """End this cycle before its next command once `condition` holds. The next cycle follows at once."""
        self._interruptions.append(condition)

    def _is_interrupted(self) -> bool:
        return any(condition() for condition in self._interruptions)

    def note(self, **columns: Any) -> None:
        """Set columns of the agent, such as `last_result` or `progress`."""
        self._columns.update(columns)

    def noted(self, column: str) -> Any:
        """A column's value as this cycle has left it."""
        return self._columns.get(column, getattr(self.agent, column))

    def explain(self, reason: str) -> None:
        """Say what a running agent is waiting for. It holds until the next cycle ends."""
        self._reason = reason

    def wake_in(self, seconds: float) -> None:
        """Wake no later than this, whatever the schedule says."""
        when = self.now() + int(seconds * 1000)
        self._wake_by = min(when, self._wake_by or when)

    def save(self, event: Event | None = None) -> None:
        """Commit the cycle's state, with `event` if one is given."""
        with self.db.transaction():
            self.fence(event)
            stored = self._states.to_json()
            agents.change(self.db, self.agent.id, **self._columns, scratch=stored, updated_at=self.now())
            if "health" in self._columns:
                self._timeline.note(self.now(), self._columns["health"])
            if event:
                journal.append(self.db, masked(event, self.mask), self.now(), agent_id=self.agent.id)

    def sensed(self, sense: Sense, news: str = "") -> None:
        """Note an observation. It is journaled only if its health or `news` changed, so quiet cycles add no rows."""
        recent = (self.noted("recent") + MARKS[sense.health])[-RECENT_CHECKS:]
        self.note(health=sense.health, last_sense=clip(self.mask(sense.text), 2000), recent=recent)
        if sense.duration_ms:
            self.note(check_ms=sense.duration_ms)
        if self.state.sensed != (sense.health, news):
            self.state.sensed, self._has_news = (sense.health, news), True
            self.save(sense)

    def alert(self, kind: AlertKind, headline: str, details: str = "", *, page: str = "") -> None:
        """Queue an alert for each address, in one commit with the state that says it was sent.

        In a maintenance window it is held back until the window has closed. If a public address is set, it links to
        `page`, or else to the page of the open incident or of the agent.
        """
        agent = self.agent
        title = clean(self.mask(f"{agent.label} {headline}"))
        goal, details = clip(self.mask(agent.goal), 300), clip(self.mask(details), 3000)
        body = clean(f"{goal}\nin {agent.cwd} on {os.uname().nodename}\n\n{details}".strip())
        if address := self._settings().serve.public_url:
            usual = f"/incidents/{self.state.incident_id}" if self.state.incident_id else f"/agents/{agent.id}"
            body += f"\n\n{address.rstrip('/')}{page or usual}"
        with self.db.transaction():
            self.state.held_back.append(Alert(kind, title, body))
            if not self.quiet_until:
                self.send_held_back()
            self.save(Notice(f"{title}.", "info" if kind == "success" else "warning"))

    def send_held_back(self) -> None:
        urls = dict.fromkeys((*self.agent.options.notify, *self._settings().alerts.urls))
        with self.db.transaction():
            for alert, url in product(self.state.held_back, urls):
                alerts.add(self.db, url, alert.kind, alert.title, alert.body, self.now())
            self.state.held_back = []
            self.save()

    def alert_once(self, key: str, headline: str, details: str = "") -> None:
        """Give a warning that is not repeated until `rearm` is called with its key. None is given in maintenance."""
        if key not in self.state.told and not self.quiet_until:
            self.state.told.append(key)
            self.alert("warning", headline, details)

    def rearm(self, *keys: str) -> None:
        self.state.told = [key for key in self.state.told if key not in keys]

    def ping(self) -> None:
        """Tell the agent's ping address, if it has one, whether there is trouble that a person should know of."""
        if not (address := self.agent.options.ping) or missing_in(address):
            return
        state = agents.counters(self.db, self.agent.id)["state"]
        has_given_up = state == "failed" or self._has_paused
        is_failure = has_given_up or self.state.incident is not None or "broken" in self.state.told
        text = f"{self.agent.label} is {state}, and its health is {self.noted('health')}."
        is_asked = self.agent.asked_at is not None
        self.runtime.pinger.send(self.agent.id, Ping(address, is_failure, text), even_if_recent=is_asked)

    def wake_other(self, agent_id: int) -> None:
        agents.wake(self.db, agent_id, self.now())
        self.runtime.announce(agent_id)

    def stop_waiting(self) -> None:
        """Note that no dependency holds the agent back."""
        if self.agent.waits_for is not None:
            self.note(waits_for=None)
            self.rearm("dependency")

    def release_dependents(self) -> None:
        """Wake the agents that wait for this one, if it may have just come back. A quiet cycle does not look."""
        if (self._has_news or self.woken or self.revised) and self.noted("health") == "ok":
            for agent_id in agents.wake_waiting(self.db, self.agent.id, self.now()):
                self.runtime.announce(agent_id)

    def end(
        self,
        state: State,
        reason: str,
        details: str = "",
        *,
        cause: RestCause = "",
        alert: bool = True,
        keep_checking: bool = False,
    ) -> None:
        """Leave the agent done, failed or paused, unless a person has changed it meanwhile.

        With `keep_checking`, a paused agent still has its cycles, in which `is_paused` is set.
        """
        wake = next_wake(self.agent, self.now()) if keep_checking else None
        self._has_paused = state == "paused"
        self.quiet_until = None  # There may be no later cycle to send what a window would hold back.
        with self.db.transaction():
            if agents.counters(self.db, self.agent.id)["revision"] != self.agent.revision:
                raise CancelledError
            self.save(None if alert else Notice(f"{self.agent.label} is {state}: {reason}."))
            agents.change(self.db, self.agent.id, state=state, reason=self.mask(reason), cause=cause, next_wake=wake)
            if state in ENDED:
                approvals.close_all(self.db, self.agent.id)
                incidents.close_all(self.db, self.agent.id, self.now())
            if alert:
                verb = {"paused": "is paused and needs you", "failed": "has failed"}.get(state, "is done")
                self.alert("success" if state == "done" else "warning", f"{verb}: {reason}", details)

    def resume(self, why: str) -> None:
        """End a pause that the agent took by itself, unless a person has changed it meanwhile."""
        with self.db.transaction():
            if agents.counters(self.db, self.agent.id)["revision"] == self.agent.revision:
                self.save(Notice(f"Resumed: {why}."))
                agents.change(self.db, self.agent.id, state="running", reason="")
                self.is_paused = False

    def slot(self) -> AbstractContextManager[None]:
        """Wait for a turn to use the agent's model."""
        return self.runtime.turns.take(self.agent.model, self.cancelled)

    def close(self, finished: bool) -> int | None:
        """Store the cycle's end, and return the next wake. What a person set meanwhile stands."""
        now = self.now()
        with self.db.transaction(durable=False, agent=self.agent.id):
            self.fence()
            agent = agents.get(self.db, self.agent.id)
            self.note(cycle_ended_at=now, iterations=agent.iterations + 1 if finished else agent.iterations)
            wake = agent.next_wake
            untouched = (agent.wakes, agent.revision) == (self.agent.wakes, self.agent.revision)
            if self.quiet_until and (self.state.held_back or self.noted("health") != "ok"):
                self.wake_in((self.quiet_until - now) / 1000)
            if agent.state in ACTIVE and finished and untouched:
                wake = next_wake(agent, now)
                wake = min(wake, self._wake_by or wake)
                self.note(next_wake=wake, reason=self.mask(self._reason))
            elif self.is_paused and wake is not None and finished and untouched:
                self.note(next_wake=(wake := next_wake(agent, now)))
            if agent.alarms != self.agent.alarms and wake is not None and agent.resume_at is None:
                wake = min(wake, agent.alarm_wake)  # An alarm has come since the check began.
                self.note(next_wake=wake)
            if finished and self.agent.asked_at is not None:
                self.note(asked_at=None if agent.wakes == self.agent.wakes else agent.asked_at)
                self.save(Notice(account_of(self.agent, replace(agent, **self._columns), self._has_news)))
            else:
                self.save()
        return wake

    def _settings(self) -> Settings:
        workspace = self._workspace_if_usable()
        return workspace.settings if workspace else self.runtime.settings

    def _workspace_if_usable(self) -> Workspace | None:
        """An agent whose settings are broken must still be able to say so."""
        try:
            return self.workspace
        except SadhanaError:
            return None

    def mask(self, text: str) -> str:
        return text and (workspace.mask if (workspace := self._workspace_if_usable()) else self.runtime.mask)(text)


def run_cycle(runtime: Runtime, agent_id: int, stopping: Callable[[], bool] = lambda: False) -> int | None:
    """Run the agent's cycle if it is due, and return when it wakes next: None if it checks no more.

    Only a `StoreError` escapes. The agent is then still due, so the engine should wait before it calls again.
    """
    db, now = runtime.db, runtime.clock()
    with db.transaction(durable=False, agent=agent_id):
        row = agents.counters(db, agent_id)
        wake: int | None = row["next_wake"]
        if wake is None or wake > now:
            return wake
        if row["resume_at"] is not None:
            agents.change(db, agent_id, reason="", revision=row["revision"] + 1)
            journal.append(db, Notice("Resumed: its pause is over."), now, agent_id=agent_id)
        state = "running" if row["state"] == "pending" or row["resume_at"] is not None else row["state"]
        agents.change(db, agent_id, epoch=row["epoch"] + 1, state=state, cycle_started_at=now)
        cycle = Cycle(runtime, agents.get(db, agent_id), stopping)
    try:
        wake = cycle.close(finished := _do_job(cycle))
    except SupersededError:
        return agents.get(db, agent_id).next_wake
    cycle.release_dependents()
    if finished:
        cycle.ping()
    return wake


def _do_job(cycle: Cycle) -> bool:
    options = cycle.agent.options
    try:
        cycle.quiet_until = open_until(options.maintenance, options.timezone, cycle.now())
        if cycle.state.held_back and not cycle.quiet_until:
            cycle.send_held_back()
        if not os.path.isdir(cycle.agent.cwd):
            raise NotFoundError(f"Its directory {cycle.agent.cwd} is gone. Put it back, or stop the agent.")
        cycle.runtime.job_for(cycle.agent.kind)(cycle)
        cycle.rearm("broken")
    except CancelledError:
        return False
    except Exception as error:
        if _is_other_disk_full(error):
            with suppress(CancelledError):
                cycle.end(
                    "paused", f"a disk is full: {error}", f"Make room, then run `sadhana resume {cycle.agent.id}`."
                )
            return True
        if isinstance(error, StoreError | SupersededError):
            raise
        if not isinstance(error, SadhanaError) and "broken" not in cycle.state.told:
            log.exception("The cycle of agent %d failed.", cycle.agent.id)
        problem = str(error) or repr(error)
        cycle.sensed(Sense(problem), problem)
        cycle.explain(problem)
        cycle.alert_once("broken", "cannot do its work", problem)
    return True


def _is_other_disk_full(error: Exception) -> bool:
    """Whether a file did not fit. That stops this agent, while a store that is full stops them all."""
    cause = error.__cause__ if isinstance(error, DiskFullError) else error
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)
