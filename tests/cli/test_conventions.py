"""What holds for every command: its options, its paths, and terminals of every kind."""

import os
import subprocess
import sys
import termios
from contextlib import suppress

import click
import pytest
from rich.cells import cell_len

from scripts.reference import contexts

COMMAND = [sys.executable, "-m", "sadhana"]


def on_terminal(columns, *args):
    """The lines that a command prints to a terminal of that width."""
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    with subprocess.Popen([*COMMAND, *args], stdout=terminal, env=os.environ | {"NO_COLOR": "1"}):
        os.close(terminal)
        printed = b""
        with open(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux ends it with EIO.
            while piece := stream.read(4096):
                printed += piece
    assert b"\x1b" not in printed
    return printed.decode().splitlines()


def test_every_command_has_an_example_and_the_common_options():
    for context in contexts():
        command, path = context.command, context.command_path
        options = {name for parameter in command.params for name in parameter.opts}
        assert "Example:" in context.get_help(), path
        assert "-C" in options or "hook" in path or command.name == "dream", path  # dream passes it on
        assert "--json" in options or isinstance(command, click.Group) or command.name in ("chat", "tui"), path


def test_the_help_fits_the_terminal():
    assert not [line for line in on_terminal(80, "--help")[1:] if line.endswith("...")]
    lines = on_terminal(40, "start", "--help")
    assert max(len(line) for line in lines if "sadhana start" not in line) <= 40


def test_a_narrow_table_keeps_what_matters_on_one_line_a_row(sadhana):
    sadhana("start", "目標をまもる" * 9, "--keep", "true", "--model", "none", "--no-daemon", "--name", "keeper")
    heading, row = on_terminal(40, "list")
    assert heading.split() == ["ID", "STATE", "HEALTH", "GOAL"]
    assert row.split()[:3] == ["1", "pending", "unknown"]
    assert cell_len(row) <= 40
    assert "COST" in on_terminal(80, "list")[0]
    assert "目標をまもる" * 9 in sadhana("list").stdout


def test_relative_paths_start_from_the_directory_option(sadhana, project):
    (folder := project / "là bas").mkdir()
    (folder / "~in.jsonl").write_text('{"text": "one"}')
    (folder / "empty.png").touch()
    (folder / "deeper").mkdir()
    sadhana("-C", folder.name, "memory", "import", "~in.jsonl")
    sadhana("memory", "export", "out.jsonl", "-C", folder.name)
    assert '"one"' in (folder / "out.jsonl").read_text()
    assert "is empty" in sadhana("run", "look", "--image", "empty.png", "-C", folder.name, code=2).stderr
    assert f"{folder}/deeper" in sadhana("why", "deeper", "-C", folder.name).stdout


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        ('"$@" chat <&-', 0, ""),
        ('mkdir gone; cd gone; rmdir ../gone; "$@" history', 2, "has been deleted"),
        ('PYTHONIOENCODING=latin-1 "$@" run go --until true', 0, "? verified"),
        ('"$@" policy rules | head -1', 0, "RULE"),
    ],
)
def test_odd_surroundings_give_no_traceback(project, script, code, words):
    done = subprocess.run(["bash", "-c", script, "bash", *COMMAND], cwd=project, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr
    assert words in done.stdout + done.stderr
