import json

from sadhana.core.events import Result
from sadhana.loop.notes import RECENT_TASKS, note_task, notes_file, read_notes
from tests.support.model_server import bash


def test_the_next_task_gets_the_notes_and_not_the_history(model, run):
    model.script(bash("echo 8123 > port.txt # marker"), "The port is set.")
    run("choose a port")
    run("start the server")
    sent = json.dumps(model.requests[-1])
    assert "choose a port Changed: port.txt. Answer: The port is set." in sent
    assert "marker" not in sent


def test_the_users_lines_stay_while_old_tasks_go(settings, project):
    file = notes_file(settings.paths, project)
    file.parent.mkdir(parents=True)
    file.write_bytes("\ufeffDeploy from the café branch.\r\n- [ ] a to-do\r\n".encode())
    for number in range(RECENT_TASKS + 2):
        note_task(file, f"task {number}", Result(1, "verified", ""))
    lines = read_notes(file).splitlines()
    assert lines[:2] == ["Deploy from the café branch.", "- [ ] a to-do"]
    assert lines[3:] == [f"- [verified] task {number}" for number in range(2, RECENT_TASKS + 2)]


def test_folders_of_one_name_have_notes_of_their_own(settings, tmp_path):
    assert notes_file(settings.paths, tmp_path / "a/app") != notes_file(settings.paths, tmp_path / "b/app")
