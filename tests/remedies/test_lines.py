"""Putting lines back with the real sed: exactly those lines change, whatever they hold."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sadhana.diagnose.edits import Blame, edits_of, lines_of, without
from sadhana.remedies.lines import put_back

LINES = st.lists(st.text("ab =/\\&$^.*[]'\"#{};\té", max_size=8), min_size=1, max_size=6)


def undone(folder, before, after, edits):
    file = folder / "-my $ettings.conf"
    file.write_bytes(after.encode())
    subprocess.run(["bash", "-c", put_back(file.name, edits, len(lines_of(after)))], cwd=folder, check=True)
    return file.read_bytes().decode()


@settings(max_examples=80)
@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_putting_back_every_edit_gives_the_healthy_text(new_folder, old, new, end):
    before, after = (end.join(["[main]", *lines, ""]) for lines in (old, new))
    if edits := edits_of("app.conf", before, after, ""):
        assert without(edits, after) == before
        assert undone(new_folder("lines"), before, after, edits) == before
    else:
        assert before == after


@pytest.mark.parametrize(
    "error", ["error in app.conf:3", 'app.conf: unknown directive "wokers"', "bad line 3 of /srv/app.conf"]
)
def test_only_the_edit_that_the_error_names_is_put_back(tmp_path, error):
    before, after = "port 80\ntitle Old\nworkers 2\n", "port 80\ntitle New\nwokers 2\nlog on\n"
    named = [edit for edit in edits_of("app.conf", before, after, error) if edit.blame == Blame.NAMED]
    assert undone(tmp_path, before, after, named) == "port 80\ntitle New\nworkers 2\nlog on\n"


def test_a_line_that_was_changed_again_meanwhile_is_left(tmp_path):
    edits = edits_of("app.conf", "workers 2\n", "workers x\n", "")
    assert undone(tmp_path, "workers 2\n", "workers 8\n", edits) == "workers 8\n"


def test_the_frames_of_a_traceback_blame_no_other_file():
    error = 'Traceback (most recent call last):\n  File "app.py", line 2, in serve\nOSError: Address in use'
    assert [edit.blame for edit in edits_of("app.conf", "a = 1\n", "a = 1\nlast = call\n", error)] == [Blame.NONE]
