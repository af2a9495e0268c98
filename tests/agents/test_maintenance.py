"""Maintenance windows, pauses that end by themselves, and wakes."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sadhana.agents.cycle import run_cycle
from sadhana.agents.windows import check_window, open_until
from sadhana.core.errors import SadhanaError, UsageError
from sadhana.core.events import Notice
from sadhana.daemon.runtime import make_runtime
from sadhana.service.agents import control, status
from tests.support.model_server import bash

PARIS = "Europe/Paris"


def at(time):
    """Paris time, unless it has an offset. 2026-03-29 and 2026-10-25 are the Sundays when its clocks change."""
    moment = datetime.fromisoformat(time)
    return int(moment.replace(tzinfo=moment.tzinfo or ZoneInfo(PARIS)).timestamp() * 1000)


@pytest.mark.parametrize(
    ("window", "now", "end"),
    [
        ("02:00-03:00", "2026-06-01 02:00", "2026-06-01 03:00"),
        ("02:00-03:00", "2026-06-01 03:00", None),
        ("Mon-Fri 22:00-06:00", "2026-06-06 05:59:59", "2026-06-06 06:00"),
        ("Mon-Fri 22:00-06:00", "2026-06-01 05:00", None),
        ("SUNDAY 23:00 \N{EN DASH} 01:00", "2026-06-01 00:30", "2026-06-01 01:00"),
        ("Sat 22:00-Mon 04:00", "2026-06-07 12:00", "2026-06-08 04:00"),
        ("weekends", "2026-06-07 12:00", "2026-06-08 00:00"),
        ("tue, thu 9:30 for 45m", "2026-06-04 10:00", "2026-06-04 10:15"),
        ("0 2 1 * * for 2h", "2026-06-01 03:59", "2026-06-01 04:00"),
        ("0 2 1 * * for 2h", "2026-06-02 03:00", None),
        ("01:00-04:00", "2026-03-29 01:30", "2026-03-29 04:00"),
        ("01:00-02:30", "2026-03-29 01:30", "2026-03-29 03:30"),
        ("01:00-04:00", "2026-10-25 01:30", "2026-10-25 04:00"),
        ("02:00-02:45", "2026-10-25 02:30+02:00", "2026-10-25 02:45+01:00"),
        ("02:00-02:45", "2026-10-25 02:30+01:00", "2026-10-25 02:45+01:00"),
        ("02:00-03:00", "2026-03-29 03:10", "2026-03-29 04:00"),
        ("02:30 for 10m", "2026-03-29 03:00", "2026-03-29 03:40"),
        ("01:00-02:30", "2026-03-29 03:10", "2026-03-29 03:30"),
    ],
)
def test_a_window_follows_the_wall_clock(window, now, end):
    assert open_until([window], PARIS, at(now)) == (end and at(end))


@pytest.mark.parametrize(
    "window", ["", "soon", "25:00-26:00", "02:00-02:00", "Sonntag 02:00-03:00", "daily", "02:00", "61 * * * * for 1h"]
)
def test_a_bad_window_is_refused(window):
    with pytest.raises(UsageError, match="not a maintenance window"):
        check_window(window)


@given(st.lists(st.sampled_from(["mon", "sun", "-", ",", " ", "02:00", "24:00", " for ", "2h", "*", "0", ":"])))
def test_any_text_is_refused_or_is_a_window_that_closes_later(words):
    try:
        end = open_until(["".join(words)], PARIS, now := at("2026-10-25 02:30"))
    except UsageError:
        return
    assert end is None or end > now


@pytest.fixture
def night(bench, monkeypatch):
    """An agent with a window from 02:00 to 03:00, which has just passed its check at 01:59."""
    monkeypatch.setenv("TZ", PARIS)
    bench.app.settings.env["TZ"] = PARIS
    bench.now = at("2026-06-01 01:59")
    (bench.project / "up").touch()
    bench.start(keep="test -f up", maintenance=("02:00-03:00",), interval=1500)
    bench.cycle()
    return bench


def test_in_a_window_checks_go_on_and_nothing_acts_or_pages(night, model):
    (night.project / "up").unlink()
    agent = night.cycle(2)
    assert (agent.recent, night.alerts, model.requests) == ("+xx", [], [])
    assert (agent.reason, agent.next_wake) == (
        "left alone in a maintenance window, for 11m more",
        at("2026-06-01 03:00"),
    )
    model.script(bash("touch up"))
    assert (night.cycle().health, night.alerts[0]) == ("ok", "is failing")


def test_a_folder_that_is_gone_for_the_window_pages_nobody(night):
    night.project.rename(away := night.project.with_name("away"))
    assert night.cycle().health == "unknown"
    away.rename(night.project)
    assert (night.cycle(2).health, night.alerts) == ("ok", [])


def test_a_repair_stops_when_a_window_opens_and_its_good_news_waits_for_the_end(night, model):
    def respond(request):
        night.now = at("2026-06-01 02:00")
        return bash("touch up")

    model.respond = respond
    (night.project / "up").unlink()
    control.wake_agent(night.app, night.id)
    assert night.cycle(2).reason.startswith("left alone in a maintenance window")
    assert not (night.project / "up").exists()
    (night.project / "up").touch()
    assert (night.cycle(2).health, night.alerts) == ("ok", ["is failing"])
    night.cycle()
    assert (night.now, night.alerts[1][:13]) == (at("2026-06-01 03:00"), "has recovered")


def test_a_pause_ends_by_itself_even_if_no_daemon_ran_at_its_end(bench):
    bench.start(keep="true")
    end = control.pause_agent(bench.app, bench.id, seconds=1800).resume_at
    assert run_cycle(make_runtime(bench.app), bench.id) == end == bench.now + 1_800_000
    assert (bench.agent.state, bench.agent.iterations) == ("paused", 0)
    assert not status.wait_for_agent(bench.app, bench.id, 0)["needs_person"]
    with pytest.raises(SadhanaError, match="is paused"):
        control.wake_agent(bench.app, bench.id)
    bench.now += 86_400_000
    agent = bench.cycle()
    assert (agent.state, agent.reason, agent.health, agent.resume_at) == ("running", "", "ok", None)


def test_the_newest_word_on_a_pause_stands(bench):
    bench.start(keep="true")
    control.pause_agent(bench.app, bench.id, seconds=60)
    agent = control.pause_agent(bench.app, bench.id)
    assert (agent.next_wake, agent.resume_at) == (None, None)
    assert control.pause_agent(bench.app, bench.id, seconds=60).resume_at == bench.now + 60_000
    assert control.resume_agent(bench.app, bench.id, start_engine=False).resume_at is None


def test_the_command_pauses_for_a_time(sadhana):
    sadhana("start", "stay up", "--keep", "true", "--model", "none", "--no-daemon", "--maintenance", "Sun 02:00-04:00")
    assert "waits" in sadhana("wake", 1).stdout
    assert "is paused for 30m" in sadhana("pause", 1, "--for", "30m").stdout
    shown = sadhana("status", 1).stdout
    assert "resumes     in " in shown
    assert "maintenance Sun 02:00-04:00" in shown


def accounts(bench):
    return [event.text for event in bench.events(Notice) if event.text.startswith("Woken")]


def test_a_wake_says_once_that_there_was_nothing_to_do(bench, model):
    bench.start(sense="echo 3 waiting")
    bench.cycle()
    control.wake_agent(bench.app, bench.id, asked=False)
    bench.cycle()
    control.wake_agent(bench.app, bench.id)
    bench.cycle(2)
    assert accounts(bench) == [
        "Woken: all is well. It ran no repair and called no model (nothing has changed since its last cycle)."
    ]


def test_a_quiet_wake_adds_no_line_to_the_log(bench, sadhana):
    bench.start(keep="true")
    bench.cycle()
    sadhana("wake", bench.id, "--quiet")
    assert bench.agent.wakes == 1
    bench.cycle()
    assert accounts(bench) == []


def test_a_wake_whose_cycle_is_cut_off_is_answered_by_the_next(bench, model):
    model.script(bash("touch up"))
    bench.start(keep="test -f up")
    control.wake_agent(bench.app, bench.id)
    run_cycle(make_runtime(bench.app), bench.id, stopping=lambda: True)
    assert accounts(bench) == []
    bench.cycle()
    [account] = accounts(bench)
    assert account.startswith("Woken: it went to work, and the result was verified")
