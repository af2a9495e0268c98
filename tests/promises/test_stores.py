"""A store that any release wrote opens whole. The dumps are never edited."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sadhana.agents.cycle import run_cycle
from sadhana.daemon.disk import keep_reserve
from sadhana.daemon.runtime import make_runtime
from sadhana.service import dreams
from sadhana.service.agents import control, status
from sadhana.service.evolve import get_report
from sadhana.service.memory import memories
from sadhana.store import approvals, journal
from sadhana.wiring.app import App
from tests.promises.dump import rows

STORES = Path(__file__).with_name("stores")


def load(dump, home, project):
    (home / "sadhana").mkdir(mode=0o700)
    script = dump.read_text().replace("/WORK", str(project.parent)).replace("/HOME", str(home))
    with closing(sqlite3.connect(file := home / "sadhana" / "sadhana.db")) as db:
        db.executescript(script)
    return file


@pytest.fixture(params=sorted(STORES.glob("*.sql")), ids=lambda path: path.stem)
def store(request, home, project):
    return load(request.param, home, project)


def test_every_row_is_kept_and_can_be_read(store):
    before = rows(store)
    with App() as app:
        listed = status.list_agents(app)["sadhanas"]
        assert [agent["kind"] for agent in listed] == [agent["kind"] for agent in before["agents"]]
        of_agents = {entry["id"] for agent in listed for entry in status.agent_history(app, agent["id"], 1000)}
        of_runs = {entry.id for run in before["runs"] for entry in journal.run_entries(app.db, run["id"])}
        assert of_agents | of_runs == {event["id"] for event in before["events"]}
        assert len(list(memories.export_memories(app))) == len(before["memories"]) + len(before["facts"])
        assert "Le café" in memories.search_memories(app, "cafe staging")[0].memory.text
        assert approvals.get(app.db, 1).state == "approved"
        assert dreams.list_dreams(app)["count"] == 1
        assert get_report(app, 1)["verdict"] == before["evolutions"][0]["verdict"]
    after = rows(store)
    for table, old in before.items():
        kept = [{column: row[column] for column in old[0]} for row in after[table]] if old else []
        assert [row for row in old if row not in kept] == [], table


def test_an_old_agent_still_repairs_with_an_old_lesson(store, project):
    with App() as app:
        agent = control.resume_agent(app, "web", start_engine=False)
        run_cycle(make_runtime(app), agent.id)
        assert status.agent_status(app, "web")["last_action"] == "touch up"
    assert (project / "up").exists()


def test_an_agent_that_1_0_0_paused_for_a_full_disk_resumes_when_there_is_room(home, project):
    file = load(STORES / "1.0.0.sql", home, project)
    with closing(sqlite3.connect(file)) as db, db:
        reason = "the disk is full; it resumes by itself when there is room"
        db.execute("UPDATE agents SET state = 'paused', reason = ?, next_wake = NULL WHERE name = 'web'", [reason])
    with App() as app:
        keep_reserve(app)
        assert status.agent_status(app, "web")["state"] == "running"
