"""Every test runs in a clean environment with a home of its own, and can reach no model but its own."""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from sadhana.core.config import load_settings
from sadhana.wiring.app import App

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
hypothesis_settings.load_profile("seeded")

KEPT = (
    "LD_PRELOAD",
    "HF_HUB_",
    "SSL_CERT_",
    "REQUESTS_CA_",
    "NODE_EXTRA_CA_",
    "SLURM_CONF",
    "SADHANA_TEST_",
    "PYTEST_CURRENT_TEST",
    "PYTEST_XDIST_",
)
CLOSED_PORT = "http://127.0.0.1:9"
FOLDERS_A_GROUP = 40


def pytest_xdist_auto_num_workers():
    """Tests spend half of their time waiting for other processes, so two workers share each core."""
    return 2 * (os.cpu_count() or 1)


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """Make a temporary folder that has few others beside it.

    The sandbox hides a home by granting each of its neighbours, so one folder for all tests would slow every command.
    """
    numbers = itertools.count()

    def make(name):
        group, number = divmod(next(numbers), FOLDERS_A_GROUP)
        folder = tmp_path_factory.getbasetemp() / str(group) / f"{name}{number}"
        folder.mkdir(mode=0o700, parents=True)
        return folder

    return make


@pytest.fixture
def tmp_path(new_folder, request):
    return new_folder(re.sub(r"\W", "_", request.node.name)[:26])


@pytest.fixture(autouse=True)
def home(new_folder, monkeypatch):
    """The user's home directory."""
    folder = new_folder("home")
    for name in [name for name in os.environ if not name.startswith(KEPT)]:
        monkeypatch.delenv(name)
    for name, value in {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin:/usr/sbin:/sbin",
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "SADHANA_HOME": str(folder / "sadhana"),
        "SADHANA_MODEL": "openai/unreachable",
        "OLLAMA_HOST": CLOSED_PORT,
        "OPENAI_BASE_URL": CLOSED_PORT,
        "SADHANA_SEARXNG_URL": CLOSED_PORT,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }.items():
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture
def project(tmp_path):
    """An empty working directory, with a space and an accent in its name."""
    folder = tmp_path / "my projé"
    folder.mkdir()
    return folder


@pytest.fixture
def model(monkeypatch):
    """A scripted model on loopback, made the active one. Name it before `app` or `settings`."""
    from tests.support.model_server import ModelServer

    with ModelServer() as server:
        monkeypatch.setenv("SADHANA_MODEL", "openai/scripted")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.fixture
def configure(home):
    """Write `config.toml`."""

    def write(text):
        (home / "sadhana").mkdir(mode=0o700, exist_ok=True)
        (home / "sadhana" / "config.toml").write_text(text)

    return write


@pytest.fixture
def settings():
    return load_settings()


@pytest.fixture
def app():
    with App() as opened:
        yield opened


@pytest.fixture
def db(app):
    return app.db


@pytest.fixture
def sadhana(project, home):
    """Run the real command in `project`, and require the exit `code`. A daemon that it started is stopped."""

    def run(*args, code=0, stdin="", timeout=120):
        done = subprocess.run(
            [sys.executable, "-m", "sadhana", *map(str, args)],
            cwd=project,
            input=stdin,
            text=True,
            capture_output=True,
            timeout=timeout,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    yield run
    if (home / "sadhana" / "daemon.json").exists():
        run("daemon", "stop", code=None)
