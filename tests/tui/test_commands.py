"""The real commands, on a pseudo-terminal."""

import os
import re
import signal

import psutil
import pytest

from benchmarks.tui import shows, started
from tests.support.waiting import eventually


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("way_out", ["ctrl+q", "hang up"])
def test_leaving_the_chat_ends_its_running_command(configure, project, way_out):
    configure('[memory]\ndistill_model = "none"\n')
    pid = project / "pid"
    with started(["sadhan", project], dict(os.environ)) as screen:
        screen.wait_for(shows("A task, or"))
        screen.answer_time("!echo $$ > next; mv next pid; sleep 600\r", shows("running"))
        eventually(lambda: screen.rest() or pid.exists())
        if way_out == "ctrl+q":
            screen.answer_time("\x11", lambda text: True)
        else:
            screen.process.send_signal(signal.SIGHUP)
        eventually(lambda: screen.rest() or is_gone(int(pid.read_text())))


def test_no_color_sends_no_colour():
    with started(["sadhana-tui"], {**os.environ, "NO_COLOR": "1", "COLORTERM": "truecolor"}) as screen:
        screen.wait_for(shows("No agents yet"))
        codes = {code for codes in re.findall(rb"\x1b\[([\d;]+)m", screen.drawn) for code in codes.split(b";")}
    assert codes and not {int(code) for code in codes} & {*range(30, 39), *range(40, 49), *range(90, 108)}


def test_the_dashboard_without_a_terminal_names_the_way_out(sadhana):
    assert "sadhana list --json" in sadhana("tui", code=2).stderr
