import os
import subprocess
from dataclasses import replace

import pytest

from sadhana.shell import process
from sadhana.shell.process import end_tree, identify, is_alive
from tests.support.waiting import eventually


@pytest.fixture
def child():
    with subprocess.Popen(["sleep", "600"]) as started:
        yield started
        started.kill()


def test_a_zombie_and_a_gone_process_are_not_alive(child):
    identity = identify(child.pid)
    assert is_alive(identity) is True
    child.kill()
    eventually(lambda: is_alive(identity) is False)
    child.wait()
    assert is_alive(identity) is False
    assert is_alive(identify(child.pid)) is False


@pytest.mark.parametrize(
    ("change", "alive"),
    [({"started": 1}, False), ({"boot_id": "earlier"}, False), ({"host": "elsewhere", "boot_id": "other"}, None)],
)
def test_another_process_with_the_pid_is_left_alone(child, change, alive):
    identity = replace(identify(child.pid), **change)
    assert is_alive(identity) is alive
    end_tree(identity)
    assert child.poll() is None


def test_a_process_in_our_own_session_is_ended_alone(child):
    with subprocess.Popen(["sh", "-c", "trap '' TERM HUP; echo; exec sleep 600"], stdout=subprocess.PIPE) as stubborn:
        stubborn.stdout.readline()
        end_tree(identify(stubborn.pid), grace=0.05)
        assert stubborn.wait() == -9
    assert child.poll() is None


def test_systems_without_proc_get_the_same_answers(child):
    assert process._portable_status(os.getpid())[1]
    child.kill()
    child.wait()
    assert process._portable_status(child.pid) == (0, False)
