import pytest
from hypothesis import given
from hypothesis import strategies as st

from sadhana.core.clock import parse_duration
from sadhana.core.config import load_settings
from sadhana.core.errors import UsageError
from sadhana.core.text import clean, clip, visible


def test_the_environment_wins_over_the_file(configure, monkeypatch):
    configure('\ufeffmodel = "from-file"\r\n\r\n[task]\r\ntimeout = "2M"\r\n[sandbox]\r\nmode = "Off"\r\n')
    monkeypatch.delenv("SADHANA_MODEL")
    settings = load_settings()
    assert (settings.model, settings.task.timeout, settings.sandbox.mode) == ("from-file", 120, "off")
    monkeypatch.setenv("SADHAN_MODEL", "older")
    assert load_settings().model == "older"
    monkeypatch.setenv("SADHANA_MODEL", "newer")
    assert load_settings().model == "newer"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('modle = "x"', "Did you mean 'model'"),
        ("max_steps = 3", "Did you mean 'task.max_steps'"),
        ("[task]\nmax_step = 3", "Did you mean 'task.max_steps'"),
        ('[task]\nmax_steps = "3"', "whole number"),
        ("[task]\nmax_steps = true", "whole number"),
        ("[budget]\nusd_per_day = nan", "0 or more"),
        ('[task]\ntimeout = "soon"', "task.timeout"),
        ('[dream]\nauto = "yes"', "gaps, all, off"),
        ("task = 3", "must be a table"),
        ("model = x", "line 1"),
        ("x = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(configure, text, words):
    configure(text)
    with pytest.raises(UsageError, match=r"config\.toml") as error:
        load_settings()
    assert words in str(error.value)


def test_durations():
    assert [parse_duration(text) for text in ("90", "90s", "5m", "2H", "7d", 0.5)] == [90, 90, 300, 7200, 604_800, 0.5]


@given(st.text("0123456789.smhde -_n", max_size=20))
def test_a_duration_is_positive_or_refused(text):
    try:
        assert 0 < parse_duration(text) < 1e9
    except UsageError as error:
        assert text in str(error)


@given(
    st.lists(st.sampled_from(["\x1b", "[", "]", "2J", "\x07", "\x9b", "\r", "\n", "é", "\\", "\u202e"])).map("".join)
)
def test_no_control_character_is_shown(text):
    assert (clean(text) + visible(text)).replace("\n", "").isprintable()


def test_clip_keeps_the_head_and_the_tail():
    assert clip("a" * 50 + "z" * 50, 9) == "aaa\n[... 91 characters left out ...]\nzzzzzz"
