import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sadhana.shell import relay
from sadhana.shell.output import denial_hint, excerpt
from sadhana.shell.sandbox import Sandbox


@given(st.lists(st.binary(max_size=60), max_size=40))
def test_a_log_keeps_its_head_and_tail_under_the_cap(chunks):
    log, whole = io.BytesIO(), b"".join(chunks)
    for chunk in chunks:
        relay.append(log, chunk, head=100, tail=60)
        assert len(log.getvalue()) <= 340
    assert log.getvalue().startswith(whole[:100])
    assert log.getvalue().endswith(whole[-60:])
    assert log.getvalue() == whole or relay.GAP in log.getvalue()


@given(st.binary(), st.integers(1, 100))
def test_an_excerpt_is_short_and_clean(data, limit):
    text = excerpt(io.BytesIO(data), limit)
    assert len(text) <= limit + 40
    assert not {"\x1b", "\0", "\r"} & set(text)


@pytest.mark.parametrize(
    "line",
    [
        "bash: line 1: {}/a: Permission denied",
        "sh: 1: cannot create {}/a: Read-only file system",
        "touch: cannot touch '../out side/a': Permission denied",
        "mkdir: cannot create directory ‘{}/a/b’: Permission denied",
        "mv: cannot move 'x' to '{}/a': Permission denied",
        "sed: couldn't open temporary file {}/sedAb1: Permission denied",
        "PermissionError: [Errno 13] Permission denied: '{}/a'",
        "Error: EACCES: permission denied, open '{}/a'",
        "open {}/a: permission denied",
    ],
)
def test_the_hint_names_the_folder(project, line):
    outside = project.parent / "out side"
    outside.mkdir()
    text = f"first\n{line.format(outside)}\nlast"
    assert denial_hint(text, Sandbox("landlock", (project,)), project).endswith(f"--allow-write '{outside}'")
    assert denial_hint(text, Sandbox("none"), project) == ""


@pytest.mark.parametrize(
    "line",
    [
        "git@example.org: Permission denied (publickey).",
        "bash: line 1: {}/run.sh: Permission denied",
        "cat: locked: Permission denied",
        "cat: /etc/missing: No such file or directory",
    ],
)
def test_other_failures_get_no_hint(project, line):
    assert denial_hint(line.format(project), Sandbox("landlock", (project,)), project) == ""
