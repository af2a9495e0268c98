"""Fixtures for each folder of tests that needs a fleet's servers. Name them before `app`, `db` or `settings`."""

import pytest

from tests.fleet.servers import Postgres, Temporal, Workers

__all__ = ["fleet", "postgres", "postgres_server", "temporal", "temporal_server", "workers"]


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def temporal_server():
    with Temporal() as server:
        yield server


@pytest.fixture
def postgres(postgres_server, monkeypatch):
    """The server, with a new database as the store."""
    postgres_server.start()
    monkeypatch.setenv("SADHANA_STORE", postgres_server.new_database())
    return postgres_server


@pytest.fixture
def temporal(temporal_server, monkeypatch):
    temporal_server.start()
    monkeypatch.setenv("SADHANA_TEMPORAL", temporal_server.address)
    return temporal_server


@pytest.fixture
def workers(tmp_path):
    with Workers(tmp_path) as made:
        yield made
    for worker in made.all:
        print(made.log(worker))


@pytest.fixture
def fleet(postgres, temporal, workers):
    """The workers, with both servers set."""
    return workers
