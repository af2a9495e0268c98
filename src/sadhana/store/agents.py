"""Agents' rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sadhana.core import codec
from sadhana.core.errors import NotFoundError, suggest
from sadhana.core.messages import Json
from sadhana.core.settings import LessonMode, RemedyMode, TimeoutMeaning
from sadhana.store.database import Database, Row, insert, update
from sadhana.store.vault import Vault

State = Literal["pending", "running", "paused", "done", "failed"]
Health = Literal["ok", "failing", "unknown"]
RestCause = Literal["", "disk_full", "missing_secret", "protected_file", "taken_down"]
"""Why an agent is paused or has ended, where code can later start it again. Its `reason` says so for a person."""

ACTIVE = ("pending", "running")
ENDED = ("done", "failed")
_JSON = ("config", "scratch", "progress")
_COUNTERS = ("epoch", "revision", "wakes", "state", "next_wake", "resume_at")
_IS_CHECKING = "next_wake IS NOT NULL AND resume_at IS NULL"
_TYPED = ("goal", "options", "config")  # What a person wrote, which may hold secrets.


@dataclass(frozen=True)
class Options:
    """What `start` was given, beyond the columns that can be changed later."""

    until: str = ""
    keep: str = ""
    sense: str = ""
    stable_for: float = 0
    cron: str = ""
    timezone: str = ""
    watch: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    notify: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    allow_write: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    observe_only: bool = False
    timeout: float | None = None
    max_tokens_per_day: int | None = None
    max_usd_per_day: float | None = None
    protect_check: bool = True
    lessons: LessonMode = "auto"
    remedies: RemedyMode = "auto"
    restart: str = ""
    escalate: tuple[str, ...] = ()
    fail_after: int = 1
    settle: float | None = None
    on_timeout: TimeoutMeaning = "unknown"
    depends_on: tuple[str, ...] = ()
    nagios: bool = False
    maintenance: tuple[str, ...] = ()
    ping: str = ""


@dataclass(frozen=True)
class Agent:
    """`config` is fixed by the job of this `kind`; `scratch` and `progress` are the cycle's to write.

    A person's change raises `revision`, which interrupts a cycle, or `wakes`, which asks for another.
    Each cycle raises `epoch`, which shuts out an older cycle that is still running somewhere.

    resume_at  when a pause ends by itself. It is the next wake too
    asked_at   when a person asked for a cycle, until one has said what it did
    waits_for  the id of the dependency that is down, and that wakes this agent when it is back
    file       the whole path of the `sadhana.toml` that describes it, if one does
    check_ms   how long its last check took
    alarms     how often a monitoring system has asked for a check, and `alarm_wake` when the last such one is due
    """

    id: int
    name: str | None
    kind: str
    goal: str
    realm: str
    cwd: str
    environment: str
    model: str
    queue: str
    parent_id: int | None
    interval_seconds: float
    max_turns: int
    options: Options
    config: Json
    state: State
    reason: str
    health: Health
    next_wake: int | None
    revision: int
    wakes: int
    epoch: int
    scratch: Json
    progress: Json
    recent: str
    iterations: int
    brain_calls: int
    tokens: int
    cost_usd: float
    last_sense: str
    last_action: str
    last_result: str
    cycle_started_at: int
    cycle_ended_at: int
    acted_at: int
    created_at: int
    updated_at: int
    resume_at: int | None = None
    asked_at: int | None = None
    waits_for: int | None = None
    file: str = ""
    check_ms: int | None = None
    alarms: int = 0
    alarm_wake: int = 0
    cause: RestCause = ""

    @property
    def short_name(self) -> str:
        """Its name as it was given. `name` has the project before it, if another agent had that name first."""
        return (self.name or "").rpartition("/")[2] if self.file else self.name or ""

    @property
    def is_checking(self) -> bool:
        """Whether it has cycles, as one that has paused itself may."""
        return self.next_wake is not None and self.resume_at is None

    @property
    def label(self) -> str:
        return f"Agent {self.id}" + (f" ({self.name})" if self.name else "")


def add(db: Database, options: Options, **columns: Any) -> Agent:
    with db.transaction():
        agent_id = insert(db, "agents", encode(db, {**columns, "options": options}, columns["cwd"]))
        set_watches(db, agent_id, options.watch)
        return get(db, agent_id)


def set_watches(db: Database, agent_id: int, paths: Sequence[str]) -> None:
    db.execute("DELETE FROM watches WHERE agent_id = ?", [agent_id])
    for path in set(paths):
        db.execute("INSERT INTO watches VALUES (?, ?)", [agent_id, path])


def get(db: Database, key: int | str) -> Agent:
    """The agent with this id or name."""
    is_id = str(key).isascii() and str(key).isdigit() and len(str(key)) < 19
    rows = db.execute(f"SELECT * FROM agents WHERE {'id' if is_id else 'name'} = ?", [int(key) if is_id else str(key)])
    if not rows:
        hint = "" if is_id else suggest(str(key), names(db))
        raise NotFoundError(f"There is no agent {key}.{hint} `sadhana list` shows them all.")
    return to_agent(db, rows[0])


def names(db: Database) -> list[str]:
    return [row["name"] for row in db.execute("SELECT name FROM agents WHERE name IS NOT NULL")]


def with_short_name(db: Database, name: str) -> list[Agent]:
    rows = db.execute("SELECT id, name FROM agents WHERE name = ? OR file <> '' ORDER BY id", [name])
    return [get(db, row["id"]) for row in rows if name in (row["name"], row["name"].rpartition("/")[2])]


def names_by_id(db: Database) -> dict[int, str | None]:
    return {row["id"]: row["name"] for row in db.execute("SELECT id, name FROM agents")}


def select(db: Database, **equal: str | int | None) -> list[Agent]:
    """The agents whose columns have these values, oldest first. None matches anything."""
    wanted = {name: value for name, value in equal.items() if value is not None}
    where = "".join(f" AND {name} = ?" for name in wanted)
    rows = db.execute(f"SELECT * FROM agents WHERE 1 = 1{where} ORDER BY id", [*wanted.values()])
    return [to_agent(db, row) for row in rows]


def alert_addresses(db: Database) -> set[str]:
    """Those of all agents, found without holding all their rows in memory."""
    rows = db.execute("SELECT DISTINCT options FROM agents WHERE options NOT LIKE ?", ['%"notify": []%'])
    return {url for row in rows for url in db.vault.reveal_json(row["options"]).get("notify", ())}


def change(db: Database, agent_id: int, **columns: Any) -> None:
    """Set columns of an agent's row.

    `options` may be given as `Options` or as JSON. Stored options that this release does not know are kept.
    A new `reason` clears the `cause` of the old one.
    """
    if isinstance(options := columns.get("options"), Options):
        stored = db.execute("SELECT options FROM agents WHERE id = ?", [agent_id])
        columns["options"] = json.dumps(codec.encode(options, json.loads(stored[0]["options"]) if stored else None))
    if "state" in columns:
        columns.setdefault("resume_at", None)
    if "reason" in columns:
        columns.setdefault("cause", "")
    folder = get(db, agent_id).cwd if columns.keys() & _TYPED else ""
    update(db, "agents", agent_id, encode(db, columns, folder))


def remove(db: Database, agent_id: int) -> None:
    db.execute("DELETE FROM agents WHERE id = ?", [agent_id])


def counters(db: Database, agent_id: int) -> Row:
    """The few columns that a running cycle needs to look at."""
    rows = db.execute(f"SELECT {', '.join(_COUNTERS)} FROM agents WHERE id = ?", [agent_id])
    return rows[0] if rows else dict.fromkeys(_COUNTERS)


def due(db: Database, before: int, limit: int) -> list[tuple[int, int]]:
    """The ids and times of the agents that wake by `before`, soonest first."""
    sql = "SELECT id, next_wake FROM agents WHERE next_wake <= ? ORDER BY next_wake LIMIT ?"
    return [(row["id"], row["next_wake"]) for row in db.execute(sql, [before, limit])]


def due_with_cause(db: Database, before: int, limit: int) -> list[tuple[int, int, bool]]:
    """As `due`, and for each whether it is an alarm that has asked for that time."""
    sql = "SELECT id, next_wake, alarm_wake FROM agents WHERE next_wake <= ? ORDER BY next_wake LIMIT ?"
    rows = db.execute(sql, [before, limit])
    return [(row["id"], row["next_wake"], row["next_wake"] == row["alarm_wake"]) for row in rows]


def due_without_alarm(db: Database, before: int, alarms_before: int, limit: int) -> list[tuple[int, int]]:
    """As `due`, less the wakes that only an alarm has asked for, unless those were due before `alarms_before`."""
    wanted = "next_wake <= ? AND (next_wake <> alarm_wake OR next_wake < ?)"
    sql = f"SELECT id, next_wake FROM agents WHERE {wanted} ORDER BY next_wake LIMIT ?"
    return [(row["id"], row["next_wake"]) for row in db.execute(sql, [before, alarms_before, limit])]


def ahead_of(db: Database, time: int) -> list[Agent]:
    """The checking agents that were last changed after `time`."""
    rows = db.execute(f"SELECT id FROM agents WHERE updated_at > ? AND {_IS_CHECKING}", [time])
    return [get(db, row["id"]) for row in rows]


def hasten(db: Database, agent_id: int, now: int, share: float) -> None:
    """Bring an agent's next cycle forward to this share of its interval from now. A schedule by cron is kept."""
    with db.transaction(durable=False):
        for agent in select(db, id=agent_id, state="running"):
            soon = now + int(agent.interval_seconds * share * 1000)
            if agent.next_wake is not None and soon < agent.next_wake and not agent.options.cron:
                change(db, agent_id, next_wake=soon)


def wake(db: Database, agent_id: int, now: int) -> None:
    """Ask for a cycle now, if the agent has any. If one is in progress, another follows it."""
    with db.transaction(agent=agent_id):
        sql = f"UPDATE agents SET next_wake = ?, wakes = wakes + 1 WHERE id = ? AND {_IS_CHECKING}"
        db.execute(sql, [now, agent_id])


def wake_waiting(db: Database, agent_id: int, now: int) -> list[int]:
    """Wake the agents that wait for this one, and return their ids."""
    waiting = [row["id"] for row in db.execute("SELECT id FROM agents WHERE waits_for = ?", [agent_id])]
    for other in waiting:
        wake(db, other, now)
    return waiting


def watched(db: Database, queues: Sequence[str]) -> list[tuple[int, str]]:
    """The ids and paths of the active agents on these queues. One machine's queue has the empty name."""
    sql = f"SELECT agent_id, path FROM watches CROSS JOIN agents WHERE id = agent_id AND {_IS_CHECKING}"
    rows = db.execute(f"{sql} AND queue IN ({', '.join('?' * len(queues))})", queues)
    return sorted((row["agent_id"], row["path"]) for row in rows)


def add_environment(db: Database, digest: str, variables: dict[str, str]) -> None:
    db.execute("INSERT INTO environments VALUES (?, ?) ON CONFLICT DO NOTHING", [digest, json.dumps(variables)])


def environment(db: Database, digest: str) -> dict[str, str]:
    row = db.execute("SELECT variables FROM environments WHERE digest = ?", [digest])[0]
    return dict(db.vault.reveal_json(row["variables"]))


def environments_in_use(db: Database) -> list[str]:
    rows = db.execute("SELECT DISTINCT environment FROM agents WHERE state NOT IN (?, ?)", ENDED)
    return [row["environment"] for row in rows]


def folders_in_use(db: Database) -> list[str]:
    return [row["cwd"] for row in db.execute("SELECT DISTINCT cwd FROM agents WHERE state NOT IN (?, ?)", ENDED)]


def encode(db: Database, columns: Row, folder: str) -> Row:
    """The columns as they are stored, with their secrets in the vault."""
    row = dict(columns)
    if given := row.get("options"):
        options = json.loads(given) if isinstance(given, str) else codec.encode(given)
        row["options"] = with_sealed_addresses(options, db.vault)
    if typed := {name: row[name] for name in _TYPED if name in row}:
        row |= db.vault.seal(typed, folder)
    if "scratch" in row:  # It repeats the goal.
        row["scratch"] = db.vault.seal_again(row["scratch"])
    return {name: json.dumps(value) if name in (*_JSON, "options") else value for name, value in row.items()}


def with_sealed_addresses(options: Json, vault: Vault) -> Json:
    notify = [vault.seal_address(url) for url in options.get("notify", ())]
    return options | {"notify": notify, "ping": vault.seal_address(options.get("ping", ""))}


def to_agent(db: Database, row: Row) -> Agent:
    decoded: Row = {name: db.vault.reveal_json(row[name]) for name in (*_JSON, "options")}
    # Whoever started an agent before there were remedies never agreed to them.
    options = codec.decode(Options, {"remedies": "ask", **decoded["options"]})
    return Agent(**{**row, **decoded, "goal": db.vault.reveal(row["goal"]), "options": options})
