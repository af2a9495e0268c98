import pytest

from sadhana.core.events import Brief, Check, Command, Output, Prompt, Refusal, Reply
from sadhana.core.messages import ToolCall
from sadhana.loop.repetition import is_spent, is_stuck_on, patience
from sadhana.loop.strategy import strategy_named
from tests.support.model_server import bash

MAKE = ToolCall("1", "run_bash", {"command": "make"})
START = [Prompt("build"), Check(False, 1, "10:00:01 no target"), Brief("")]


def ran(command, text=""):
    return [Command(command), Output(0, text)]


@pytest.mark.parametrize(
    ("history", "small", "stuck"),
    [
        (ran("make"), True, True),
        (ran("make") * 2, False, False),
        (ran("make") * 3, False, True),
        (ran("make", "1") + ran("make", "2") + ran("make", "3"), False, False),
        (ran("make") + ran("touch x"), True, False),
        ([*ran("make"), Prompt("again")], True, False),
        ([*ran("make"), Brief("", rewound=True)], True, False),
        ([*ran("make"), Brief("")], True, True),
    ],
)
def test_a_repeat_is_a_command_that_could_tell_nothing_new(history, small, stuck):
    assert is_stuck_on(MAKE, history, strategy_named("small" if small else "strong").repeats) is stuck


@pytest.mark.parametrize(
    ("step", "spent"),
    [
        ([], False),
        ([Reply(), *ran("true"), Check(False, 1, "10:00:07 no target")], True),
        ([Reply(), *ran("true"), Check(False, 1, "no compiler")], False),
        ([Reply(), *ran("cat Makefile", "all:"), START[1]], False),
        ([Reply(), Command("mak"), Output(127, "not found"), START[1]], True),
        ([Reply(), *ran("ls", "a"), Refusal("ls", "Not run.", repeated=True)], True),
        ([Reply(), *ran("true"), START[1], Brief("")], False),
    ],
)
def test_an_attempt_lasts_while_it_brings_news(step, spent):
    assert is_spent([*START, *step]) is spent


def test_patience_follows_lubys_sequence():
    assert [patience(attempt) for attempt in range(1, 16)] == [1, 1, 2, 1, 1, 2, 4, 1, 1, 2, 1, 1, 2, 4, 8]


def test_a_model_that_only_repeats_itself_is_stopped(model, run, project):
    model.respond = lambda body: bash("echo x >> tally")
    assert run("count")[-1].outcome == "stopped"
    assert (project / "tally").read_text() == "x\n" * 3
