import os
import signal
import subprocess
from contextlib import suppress

import pytest

from benchmarks.tasks.__main__ import SUITES, cases, table


@pytest.mark.parametrize("case", [case for suite in SUITES for case in cases(suite)], ids=lambda case: case["id"])
def test_a_tasks_check_fails_before_its_solution_and_passes_after(case, project):
    script = 'bash -c "$1" && ! bash -c "$2" && bash -c "$3" && bash -c "$2"'
    parts = case["setup"], case["check"], case["solution"]
    shell = subprocess.Popen(["bash", "-c", script, "bash", *parts], cwd=project, start_new_session=True)
    code = shell.wait()
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)  # A solution may start a service.
    assert code == 0


def test_the_table_counts_failed_trials_tokens_and_false_claims():
    trial = {"suite": "plain", "entrant": "sadhana-until", "replies": ["x"], "input_tokens": 90, "output_tokens": 10}
    trial |= {"verified": True, "timed_out": False}
    rows = [trial | {"solved": True}, trial | {"solved": False}]
    assert table(rows).splitlines()[-1] == "| plain | sadhana-until | 1 of 2 | 2 | 200 | 200 | 1 | 0 |"
