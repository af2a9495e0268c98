import pytest

import sadhana as api
from tests.support.model_server import bash


def test_run_a_task(model, project):
    model.script(bash("touch a"))
    seen = []
    result = api.run("make a", until="test -f a", cwd=project, on_event=seen.append)
    assert isinstance(result, api.Result)
    assert (result.outcome, result.changed_files, seen[-1]["type"]) == ("verified", ("a",), "result")


def test_start_and_inspect_an_agent(model, project, sadhana):
    model.script(bash("touch a"))
    agent = api.start("make a", until="test -f a", cwd=project, name="maker", interval="1m")
    assert api.wait(agent["id"], timeout=60)["state"] == "done"
    assert "command" in [event["event_type"] for event in api.inspect("maker")["history"]]
    assert api.stop("maker")["reason"].startswith("verified")
    assert [one["name"] for one in api.list_agents(state="done")] == ["maker"]
    with pytest.raises(api.SadhanaError, match="no agent 9"):
        api.inspect(9)


def test_an_empty_check_is_refused_as_the_command_refuses_it(project):
    with pytest.raises(api.SadhanaError, match="until command is empty"):
        api.run("go", until="", cwd=project)
    with pytest.raises(api.SadhanaError, match="keep command is empty"):
        api.start("go", keep="", cwd=project)
    assert api.list_agents() == []


def test_remember_and_recall():
    kept = api.remember("the staging database is on port 5433", tags="db", realm="project:shop")
    assert kept["tags"] == ["db"]
    assert [hit["id"] for hit in api.recall("staging port", realm="project:shop")] == [kept["id"]]
    assert api.recall("staging port", realm="project:other") == []


def test_the_names_can_be_discovered():
    assert dir(api) == sorted(api.__all__)


def test_the_home_of_an_unknown_user_is_a_folder_that_is_not_there():
    with pytest.raises(api.SadhanaError, match="~nobody-at-all"):
        api.run("go", cwd="~nobody-at-all")
