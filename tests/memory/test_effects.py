import pytest

from sadhana.memory.effects import that_mattered


@pytest.mark.parametrize(
    ("command", "exit_code", "kept"),
    [
        ("ls -la && cat a | grep b 2>/dev/null", 0, False),
        ("git status; sed -n 1p a; find . -name x", 0, False),
        ("timeout 5 tail -f log", 0, False),
        ("tar --help", 0, False),
        ("samtools sort --help 2>&1 | head -20", 0, False),
        ("python3 --version", 0, False),
        ("man 5 crontab | grep -i path", 0, False),
        ("tar --help > usage.txt", 0, True),
        ("tar --help | tee usage.txt", 0, True),
        ("tar --help | head; touch a", 0, True),
        ("pip install numpy --version 2", 0, True),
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
    assert that_mattered([(command, exit_code), ("touch done", 0)]) == (
        (command, "touch done") if kept else ("touch done",)
    )


def test_looking_around_is_no_lesson():
    assert that_mattered([("cd sub", 0), ("ls", 0)]) == ()
    assert that_mattered([("touch a", 0), ("cd ..", 0)]) == ("touch a",)
