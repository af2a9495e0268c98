"""What can happen only to a store on another machine."""

import os
import random
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from sadhana.core.config import load_settings
from sadhana.core.errors import StoreError
from sadhana.memory.recall import recall
from sadhana.memory.remember import forget, remember
from sadhana.store import approvals, memories
from sadhana.store.connect import open_store
from sadhana.store.sqlite import open_sqlite
from tests.fleet.servers import PASSWORD

pytestmark = pytest.mark.fleet


def test_it_reconnects_between_transactions_and_never_within_one(postgres, db):
    approvals.allow_rule(db, "/", "before")
    postgres.stop()
    with pytest.raises(StoreError, match=f"Postgres at {postgres.address}/fleet.* cannot be reached"):
        approvals.allowed_rules(db, "/")
    postgres.start()
    with pytest.raises(StoreError), db.transaction():
        approvals.allow_rule(db, "/", "first half")
        postgres.stop()
        postgres.start()
        with suppress(StoreError):
            approvals.allow_rule(db, "/", "lost")
        approvals.allow_rule(db, "/", "second half")
    assert approvals.allowed_rules(db, "/") == ["before"]
    postgres.stop()
    postgres.start()
    approvals.allow_rule(db, "/", "unnoticed")
    assert approvals.allowed_rules(db, "/") == ["before", "unnoticed"]


def test_a_writer_that_falls_silent_loses_its_turn_and_its_change(postgres, db, settings):
    with closing(open_store(settings)) as other, pytest.raises(StoreError), db.transaction():
        approvals.allow_rule(db, "/", "frozen")
        approvals.allow_rule(other, "/", "waited")
    assert approvals.allowed_rules(db, "/") == ["waited"]


def test_a_swallowed_error_does_not_pass_for_a_commit(postgres, db):
    with pytest.raises(StoreError, match="dropped a change"), db.transaction():
        approvals.allow_rule(db, "/", "rule")
        with suppress(StoreError):
            db.execute("SELECT * FROM nowhere")


def test_a_wrong_password_is_named_and_not_shown(postgres, settings):
    wrong = replace(settings.fleet, store=settings.fleet.store.replace(PASSWORD, "wrong-horse"))
    with pytest.raises(StoreError, match="password authentication failed") as raised:
        open_store(replace(settings, fleet=wrong))
    assert "horse" not in str(raised.value)


def test_another_host_ranks_as_one_machine_does(postgres, db, tmp_path):
    chance, words = random.Random(7), [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    elsewhere = load_settings({**os.environ, "SADHANA_HOME": str(tmp_path / "elsewhere")})
    with closing(open_sqlite(tmp_path / "alone.db")) as alone, closing(open_store(elsewhere)) as other:
        for _ in range(3):
            for now in range(40):
                text, realm = " ".join(chance.choices(words, k=chance.randint(2, 12))), chance.choice("ab")
                for store in (db, alone):
                    last = remember(store, text, realm=realm, now=now, visibility=now % 3)
                    if now % 9 == 0:
                        forget(store, last.id, now=now)
            query = " ".join(chance.sample(words, 3))
            there, here = (recall(store, query, realm="a", now=99, limit=20, floor=False) for store in (other, alone))
            assert there == here != []


def test_the_index_is_kept_on_disk_for_each_store(postgres, settings, monkeypatch):
    second = replace(settings, fleet=replace(settings.fleet, store=postgres.new_database()))
    for one, text in ((settings, "a heron"), (second, "a walrus")):
        with closing(open_store(one)) as db:
            remember(db, text, realm="r", now=0)
    monkeypatch.delattr(memories, "changed_since")
    for one, word in ((settings, "heron"), (second, "walrus")):
        with closing(open_store(one)) as db:
            assert len(recall(db, word, realm="r", now=0, floor=False)) == 1


def test_only_the_transactions_of_one_agent_wait_for_each_other(postgres, db, settings):
    with closing(open_store(settings)) as other:
        with db.transaction(agent=1), other.transaction(agent=2):
            pass
        for rival in (1, None):  # it gets its turn only by the end of the silent one's session
            with pytest.raises(StoreError), db.transaction(agent=1), other.transaction(agent=rival):
                pass
