import tempfile

import pytest

from sadhana.evolve.plan import Plan
from sadhana.service.evolve import evolve
from tests.evolve.repository import commit

FILES = {
    "add.sh": "echo $(($1 - $2))\n",
    "tests/add.sh": 'test "$(sh add.sh 2 3)" = 5 || { echo "2 + 3 is not 5"; exit 1; }\n',
    "cost": "100\n",
    "bench.sh": 'echo "warning 7" >&2; echo "took $(cat cost) ms"\n',
    ".gitignore": "*.local\n",
}


@pytest.fixture(autouse=True)
def scratch(home, tmp_path, monkeypatch):
    """Where the worktrees go."""
    (folder := tmp_path / "scratch é").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def repo(project):
    """A repository whose one test fails."""
    commit(project, FILES)
    return project


@pytest.fixture
def attempt(model, app, repo):
    """Run evolve in this process, and give its report."""

    def run(proposal="fix add.sh", gates=("sh tests/add.sh",), *, cwd=repo, again=False, hooks=None, **plan):
        plan = Plan(proposal, gates, **{"protect": ("tests/**", "bench.sh"), "max_steps": 6, **plan})
        return evolve(app, plan, cwd, hooks, again=again)

    return run
