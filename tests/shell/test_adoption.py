import os
import random
import signal
import time

import pytest

from sadhana.core.errors import CancelledError
from sadhana.shell import spool
from tests.shell.rig import is_running
from tests.support.waiting import eventually

WAITS = 'echo $$ >>runs; echo before; cd /; X=1; until [ -e "$OLDPWD/go" ]; do sleep 0.05; done; echo after; exit 7'


def crash(rig, command, step, wait):
    """Run the step in a child, and kill -9 that child after `wait()`."""
    if not (child := os.fork()):
        try:
            rig.run(command, step=step)
        finally:
            os._exit(0)
    wait()
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def crash_in_command(rig):
    log = rig.shell.folder / "s.log"
    crash(rig, WAITS, "s", lambda: eventually(lambda: log.exists() and log.read_text()))
    return (rig.workdir / "runs").read_text()


@pytest.mark.parametrize("finished", [False, True])
def test_a_command_outlives_us_and_is_adopted(confined, finished):
    pid = crash_in_command(confined)
    go = confined.workdir / "go"
    if finished:
        go.touch()
        eventually(lambda: not spool.is_written(confined.shell.folder / "s.log"))
    done = confined.adopt("s", cancelled=lambda: go.touch())
    assert (done.exit_code, done.text) == (7, "before\nafter\n")
    assert confined.out("echo $PWD $X") == "/ 1\n"
    assert (confined.workdir / "runs").read_text() == pid


def test_adoption_times_out(rig):
    pid = crash_in_command(rig)
    done = rig.adopt("s", timeout=0.1)
    assert (done.exit_code, done.timed_out) == (None, True)
    assert not is_running(pid)


def test_adoption_is_cancelled(rig):
    pid = crash_in_command(rig)
    with pytest.raises(CancelledError):
        rig.adopt("s", cancelled=lambda: True)
    assert not is_running(pid)


def test_a_command_that_died_with_us_is_unknown(rig):
    os.killpg(os.getpgid(int(crash_in_command(rig))), signal.SIGKILL)
    done = rig.adopt("s")
    assert (done.exit_code, done.text, done.timed_out) == (None, "before\n", False)


def test_a_step_that_never_started_is_unknown(rig):
    assert rig.adopt("s").exit_code is None


def test_a_command_waits_until_it_is_recorded(rig, monkeypatch):
    monkeypatch.setattr("sadhana.shell.bash.identify", lambda pid: os.kill(os.getpid(), signal.SIGKILL))
    if not (child := os.fork()):
        try:
            rig.run("touch ran", step="s")
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert rig.adopt("s").exit_code is None
    assert not (rig.workdir / "ran").exists()


def test_no_crash_makes_a_step_run_twice_or_unseen(rig):
    chance = random.Random(5)
    runs = rig.workdir / "runs"
    runs.touch()
    for step in map(str, range(30)):
        command = f"echo {step} >>runs"
        crash(rig, command, step, lambda: time.sleep(chance.uniform(0, 0.02)))
        rig.reopen()
        done = rig.run(command, step=step)
        assert runs.read_text().split().count(step) == (done.exit_code == 0)
