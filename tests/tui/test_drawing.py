"""Properties of the parts that need no screen."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from sadhana.core.text import clean
from sadhana.tui.blocks import Block, draw
from sadhana.tui.chat.commands import COMMANDS
from sadhana.tui.chat.screen import ChatScreen
from sadhana.tui.dashboard.search import narrow

PIECES = [
    "\x1b[31m",
    "\x1b]0;",
    "\r",
    "\n",
    "\t",
    " ",
    "[/b]",
    "<i>",
    "`",
    "```",
    "&#x202e;",
    "&#27;",
    "漢",
    "word",
    "\x9b",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
ROWS = [{"id": 1, "state": "running", "goal": "Keep 12 up"}, {"id": 12, "state": "paused", "goal": "see http://a"}]


@given(TEXTS, st.sampled_from(["prose", "code", "markdown"]), st.integers(10, 40))
def test_a_block_fits_its_width_and_holds_no_control_character(text, kind, width):
    for line in draw(Block(text, mark="│", kind=kind), Console(), width, is_open=True):
        assert line.cell_length <= width
        assert clean(line.text) == line.text and "\n" not in line.text


@given(TEXTS, st.sampled_from(["prose", "code"]), st.integers(10, 40))
def test_an_open_block_loses_nothing(text, kind, width):
    drawn = "".join(line.text for line in draw(Block(text, kind=kind, fold=2), Console(), width, is_open=True))
    assert "".join(drawn.split()) == "".join(clean(text).split())


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", [1, 12]),
        ("12", [1, 12]),
        ("id:1", [1]),
        ("id:", [1, 12]),
        ("STATE: Paused", [12]),
        ("goal:keep state:paused", []),
        ("http://a", [12]),
    ],
)
def test_search(query, ids):
    assert [row["id"] for row in narrow(ROWS, query, ("id", "state", "goal"))] == ids


def test_each_command_has_its_action():
    assert [name for name in COMMANDS if not hasattr(ChatScreen, f"action_{name}")] == []
