import json

import pytest

from sadhana.core.clock import DAY_MS
from sadhana.core.errors import UsageError
from sadhana.memory import transfer
from sadhana.memory.lessons import hints, learn, lost, overused, that_mattered, to_replay, won
from sadhana.memory.recall import recall
from sadhana.memory.remember import forget


def teach(db, command="rm app.lock", realm="a"):
    return learn(db, realm=realm, fingerprint="f", check="sh up.sh", symptom="stale lock", commands=[command], now=0)


def test_a_lesson_is_replayed_at_home_and_a_hint_elsewhere(db):
    lesson = teach(db)
    assert teach(db) == lesson
    assert (to_replay(db, "a", "f"), hints(db, "a", "f")) == ([lesson], [])
    assert (to_replay(db, "b", "f"), hints(db, "b", "f")) == ([], [lesson])
    assert to_replay(db, "a", "another") == []
    assert "rm app.lock" in recall(db, "stale lock", realm="a", now=0)[0].memory.text


def test_a_loss_costs_rank_and_three_in_a_row_retire(db):
    veteran, rival = teach(db), teach(db, "pkill app")
    for _ in range(5):
        won(db, veteran, 1)
    assert to_replay(db, "a", "f")[0].id == veteran.id
    lost(db, veteran, 2)
    assert to_replay(db, "a", "f")[0].id == rival.id
    won(db, veteran, 3)
    assert [lost(db, veteran, 4).retired for _ in range(3)] == [False, False, True]
    assert to_replay(db, "a", "f") == [rival]
    assert [hit.memory.id for hit in recall(db, "stale lock", realm="a", now=5)] == [rival.id]
    assert (teach(db).wins, teach(db).losses, len(to_replay(db, "a", "f"))) == (6, 4, 2)


def test_a_lesson_forgotten_during_its_replay_stays_forgotten(db):
    lesson = teach(db)
    forget(db, lesson.id, 1)
    won(db, lesson, 2)
    assert to_replay(db, "a", "f") == []


def test_an_imported_lesson_has_the_very_commands_that_were_exported(db):
    lesson = teach(db, "sed -i 's/\r$//' up.sh\n")
    [line] = map(json.dumps, transfer.export(db))
    [entry] = transfer.read_lines([line], realm="a", now=0, mask=str)
    assert entry.lesson.commands == lesson.commands
    assert transfer.store(db, [entry]).known == 1
    for unrunnable in ("\\u0000", "\\ud800"):
        with pytest.raises(UsageError, match="line 1"):
            transfer.read_lines([line.replace("\\r", unrunnable)], realm="a", now=0, mask=str)


@pytest.mark.parametrize(("days_apart", "expected"), [(1, [False] * 4 + [True] * 2), (3, [False] * 6)])
def test_five_wins_in_a_week_are_overuse(db, days_apart, expected):
    lesson, times = teach(db), [n * days_apart * DAY_MS for n in range(6)]
    assert [overused(won(db, lesson, now), now) for now in times] == expected


@pytest.mark.parametrize(
    ("command", "exit_code", "kept"),
    [
        ("ls -la && cat a | grep b 2>/dev/null", 0, False),
        ("git status; sed -n 1p a; find . -name x", 0, False),
        ("timeout 5 tail -f log", 0, False),
        ("rm nothing", 1, False),
        ("cd sub && make", 2, True),
        ("echo x > a; false", 1, True),
        ("echo x > a", 0, True),
        ("sed -i s/a/b/ f", 0, True),
        ("find . -name x -delete", 0, True),
        ("echo $(touch a)", 0, True),
        ("./cat", 0, True),
        ("cd sub", 0, True),
        ("export A=1", 0, True),
        ("A=1", 0, True),
        ("make", None, True),
    ],
)
def test_which_commands_mattered(command, exit_code, kept):
    assert that_mattered([(command, exit_code), ("touch done", 0)]) == (command,) * kept + ("touch done",)


def test_looking_around_is_no_lesson():
    assert that_mattered([("cd sub", 0), ("ls", 0)]) == ()
    assert that_mattered([("touch a", 0), ("cd ..", 0)]) == ("touch a",)
