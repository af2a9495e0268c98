"""Evolve leaves the user's tree, index, branches and hooks alone, also when it is cut short."""

import shlex
import subprocess
import sys

import pytest

from sadhana.core.errors import CancelledError
from sadhana.loop.task import Hooks
from sadhana.service import evolve
from sadhana.shell.process import identify, is_alive
from sadhana.shell.sandbox import probe
from tests.evolve.repository import branches, git, worktrees
from tests.support.model_server import bash, hang
from tests.support.waiting import eventually

FIX = "sed -i 's/-/+/' add.sh"
needs_sandbox = pytest.mark.skipif(probe() == "none", reason="no sandbox works here")


def state(repo):
    """Every file of the repository but its objects and what belongs to evolve's branches."""
    files = (path for path in repo.rglob("*") if path.is_file() and not {"objects", "sadhana-evolve"} & {*path.parts})
    return {path: path.read_bytes() for path in files if path.name != "packed-refs"}


def test_the_users_tree_index_and_hooks_are_untouched(attempt, model, app, repo, tmp_path):
    git(repo, "branch", "other")
    git(repo, "worktree", "add", tmp_path / "away")
    (tmp_path / "away").rename(tmp_path / "on another disk")
    (repo / "cost").write_text("staged\n")
    git(repo, "add", "cost")
    (repo / "add.sh").write_text("not committed\n")
    git(repo, "config", "commit.gpgSign", "true")
    for name in ("post-checkout", "pre-commit", "post-commit", "reference-transaction", "post-index-change"):
        (hook := repo / ".git" / "hooks" / name).write_text(f"#!/bin/sh\ntouch '{repo}/{name}-ran'\n")
        hook.chmod(0o755)
    app.settings.env.update(GIT_DIR=str(repo / ".git"), GIT_INDEX_FILE=str(repo / ".git" / "index"))
    before, events = state(repo), []
    model.script(bash(FIX))
    report = attempt(hooks=Hooks(events.append))
    assert (report["verdict"], report["candidates"][0]["files"]) == ("accepted", ["add.sh"])
    assert state(repo) == before
    assert any("not committed is left out" in getattr(event, "text", "") for event in events)


@needs_sandbox
@pytest.mark.parametrize("mode", ["landlock", "bubblewrap"])
def test_candidates_gates_and_metrics_cannot_write_the_repository(model, sadhana, repo, configure, mode):
    if probe(mode) != mode:
        pytest.skip(f"{mode} does not work here")
    # All that the user may have opened for ordinary tasks stays shut.
    configure(f'[sandbox]\nmode = "{mode}"\nallow_write = ["{repo}"]\n[policy]\nallow = ["*"]')
    there = shlex.quote(str(repo))
    (repo / "reach.sh").write_text(
        f"touch {there}/made {there}/.git/hooks/made\ngit branch made\ngit commit -qam made\ntouch ../made\nexit 0\n"
    )
    git(repo, "add", ".")
    git(repo, "commit", "-m", "A script that reaches out")
    before = state(repo)
    model.script(bash(f"touch {there}/made"), bash("sh reach.sh; git log -1 --format=%s; echo 50 > cost"))
    sadhana("evolve", "lower it", "--gate", "sh reach.sh", "--metric", "sh reach.sh; sh bench.sh")
    assert "A script that reaches out" in model.requests[-1]["messages"][-1]["content"]
    assert state(repo) == before


@needs_sandbox
def test_a_repository_inside_a_writable_cache_is_still_shut(attempt, model, app, repo):
    app.settings.env["PIP_CACHE_DIR"] = str(repo.parent)
    model.script(bash(FIX))
    report = attempt(gates=(f"touch {shlex.quote(str(repo))}/made; sh tests/add.sh",))
    assert report["verdict"] == "accepted"
    assert not (repo / "made").exists()


def test_a_candidate_cannot_push(attempt, model, repo, tmp_path):
    git(tmp_path, "init", "--bare", "remote")
    git(repo, "remote", "add", "origin", tmp_path / "remote")
    model.script(bash("git push origin HEAD"), bash(FIX))
    attempt()
    assert "never allowed" in model.requests[1]["messages"][-1]["content"]
    assert branches(tmp_path / "remote") == []


def test_what_a_candidate_does_to_git_files_is_not_obeyed(attempt, model, repo):
    script = f"{FIX}\nrm .git\ngit init -q .\ngit init -q inner\necho text > inner/file"
    model.script(bash(f"echo {shlex.quote(script)} > s.local"), bash("sh s.local"))
    assert attempt()["candidates"][0]["files"] == ["add.sh", "inner/file"]
    assert len(worktrees(repo)) == 1


def test_what_a_candidate_left_running_is_ended(attempt, model):
    model.script(bash("sleep 600 & echo $!"), bash(FIX))
    running = []

    def watch(event):
        if event.type == "output" and event.text.strip().isdigit():
            running.append(identify(int(event.text)))

    attempt(hooks=Hooks(watch))
    assert [is_alive(process) for process in running] == [False]


def test_an_interruption_leaves_nothing(attempt, model, app, repo, scratch):
    model.script(bash(FIX), hang())
    with pytest.raises(CancelledError):
        attempt(candidates=2, hooks=Hooks(cancelled=lambda: len(model.requests) == 2))
    assert (branches(repo), len(worktrees(repo)), [*scratch.iterdir()]) == (["main"], 1, [])
    assert evolve.get_report(app, 1)["verdict"] == "interrupted"


def test_the_next_run_cleans_up_after_a_crash_but_not_after_a_live_run(attempt, model, app, repo, scratch):
    model.script(hang(), bash(FIX))
    command = [sys.executable, "-m", "sadhana", "evolve", "fix add.sh", "--gate", "sh tests/add.sh"]
    with subprocess.Popen(command, cwd=repo, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        try:
            eventually(lambda: model.requests)
            assert evolve.overview(app, repo)["runs"][0]["verdict"] == "running"
        finally:
            first.kill()
    assert (len(worktrees(repo)), len(branches(repo))) == (3, 2)
    report = attempt()
    assert (branches(repo), len(worktrees(repo)), [*scratch.iterdir()]) == (["main", report["branch"]], 1, [])
    assert evolve.get_report(app, 1)["verdict"] == "interrupted"
