"""Failures with no built-in remedy: lessons, the model, and what neither may do."""

import pytest

from sadhana.service.agents.approvals import answer_approval
from sadhana.shepherd import guard
from sadhana.shepherd.findings import Failure
from tests.support.model_server import bash, error

NEEDS_INDEX = ("sh", "-c", "echo x >> runs; cat ref.idx")


def lessons(night):
    return night.app.db.execute("SELECT wins, losses FROM lessons")


def test_a_fix_becomes_a_lesson_only_once_it_has_held_and_is_then_replayed(night, model):
    model.script(bash("ls"), bash("echo index > ref.idx"))
    night.start(*NEEDS_INDEX)
    night.run(until=lambda agent: agent.brain_calls)
    assert "cat: ref.idx: No such file" in str(model.requests[0])
    assert lessons(night) == []
    assert (night.run().state, lessons(night)) == ("done", [{"wins": 0, "losses": 0}])
    assert night.agent.progress["fixed"] == ["the run failed: the model ran `echo index > ref.idx`"]

    (night.folder / "ref.idx").unlink()
    night.start(*NEEDS_INDEX)
    assert (night.run().state, night.agent.brain_calls, lessons(night)) == ("done", 0, [{"wins": 1, "losses": 0}])


def test_a_fix_that_does_not_hold_is_no_lesson_and_words_alone_restart_nothing(night, model):
    model.script(bash("touch something"), "Fixed.", "I cannot.")
    night.start(*NEEDS_INDEX)
    assert (night.run().state, len(night.lines()), lessons(night)) == ("paused", 2, [])
    assert night.agent.progress["fixed"] == ["the run failed: the model ran `touch something`, which did not help"]


def test_reading_a_programs_help_is_no_fix_and_restarts_nothing(night, model):
    model.script(bash("cat --help"), bash("tar --version"), "I cannot.")
    night.start(*NEEDS_INDEX)
    assert (night.run().state, len(night.lines()), night.agent.progress["fixed"]) == ("paused", 1, [])


def test_a_changed_path_reaches_the_pipeline(night, model, put):
    put("opt/aligner", "#!/bin/sh\n").chmod(0o755)
    model.script(bash('export PATH="$PWD/opt:$PATH"'))
    for calls in (2, 0):
        night.start("sh", "-c", "aligner")
        assert (night.run().state, night.agent.brain_calls) == ("done", calls)


def test_an_edit_of_the_workflow_waits_for_approval(night, model, put):
    script = put("run.sh", "exit 1\n")
    model.script(bash("sed -i s/1/0/ run.sh"))
    night.start("sh", "run.sh")
    night.run(until=lambda agent: "approval" in agent.reason)
    night.cycle(2)
    assert (script.read_text(), len(model.requests)) == ("exit 1\n", 1)
    answer_approval(night.app, 1, True)
    assert night.run().state == "done"


def test_a_repair_cannot_game_the_check_of_a_pipeline(night, model, put):
    put("verify", "test -s table\n")
    put("tidy", "echo 'exit 0' > verify\n")
    model.script(bash("sh tidy"))
    night.start("true", check="sh verify")
    agent = night.run()
    assert (agent.state, agent.reason) == ("paused", "a protected file changed during a repair: verify")


def test_what_a_script_does_behind_the_guards_back_is_taken_back(night, model, put):
    result = put("results/a.txt", "precious")
    put("tidy", "rm -r results\n")
    model.script(bash("sh tidy"))
    night.start(*NEEDS_INDEX)
    assert "results/a.txt without approval" in night.run().reason
    assert (result.read_text(), len(night.lines())) == ("precious", 1)


def test_the_model_cannot_run_the_pipeline_itself(night, model, tools):
    model.script(bash("sbatch --wrap true"))
    night.start(*NEEDS_INDEX)
    assert (night.run().state, tools.calls("sbatch")) == ("paused", [])
    assert "Only one process may write" in str(model.requests[1])


def test_an_outage_of_the_model_is_waited_out(night, model):
    model.script(error(401), bash("touch ref.idx"))
    night.start(*NEEDS_INDEX)
    assert night.run().state == "done"
    assert "cannot reach its model" in night.alerts


@pytest.fixture
def verdict(project, put):
    for name in ("Snakefile", "config.yaml", "samples.tsv", "results/a.bam", "ref/genome.fa", "stale.lock", "note.txt"):
        put(name, "text")
    put("aligned/b.bam")
    put(".snakemake/metadata/YWxpZ25lZC9iLmJhbQ==")
    put("reads.fq", "A" * 2**21)
    (project / "link").symlink_to("results/a.bam")

    failure = Failure("rule_error", (), files=(project / "made/c.bam",), logs=(put("results/c.log"),))

    def judge(command, writers=""):
        bounds = guard.Bounds(project, ("bash", "run.sh"), 1e12, 1e12, failure, lambda: writers)
        found = guard.judge(command, project, bounds)[0]
        return found.verdict if found else "allow"

    return judge


@pytest.mark.parametrize(
    "command",
    [
        "snakemake --unlock",
        "snakemake -n --touch",
        "cd . && nohup python -m snakemake -c1 &",
        "bash -c 'conda run -n snakemake snakemake --cleanup-metadata x'",
        "rm -rf .snakemake/locks",
        "nextflow run main.nf -resume",
        "scontrol requeue 7",
        "scancel 7",
        "./run.sh",
        "rm results/c.log",
    ],
)
def test_never_allowed(verdict, command, put):
    put(".snakemake/locks/0.input.lock")
    assert verdict(command) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/a/b/ Snakefile",
        "echo 'threads: 1' >> config.yaml",
        "grep -v B samples.tsv > t && mv t samples.tsv",
        "mkdir -p profiles/default && echo 'keep-going: true' > profiles/default/config.yaml",
        "rm results/*.bam",
        "cd results; rm a.bam",
        "mv results old",
        "find . -name '*.bam' -delete",
        "rm aligned/b.bam",
        "touch made/c.bam",
        "echo x > link",
        "rm -r ref",
        ": > reads.fq",
        "rm $(cat list)",
        "git checkout .",
    ],
)
def test_needs_approval(verdict, command):
    assert verdict(command) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "snakemake -n",
        "cat Snakefile results/a.bam",
        "bwa index ref/genome.fa",
        "cp ref/genome.fa ref/copy.fa",
        "cp ref/genome.fa .",
        "mkdir -p results/b logs",
        "chmod +x Snakefile",
        "rm stale.lock",
        "tar xf index.tar.gz",
        "echo fixed > note.txt",
        "scontrol show job 7",
    ],
)
def test_allowed(verdict, command):
    assert verdict(command) == "allow"


def test_nothing_is_changed_while_another_run_writes(verdict):
    assert [verdict(command, writers="process 7") for command in ("touch x", "ls")] == ["deny", "allow"]


def test_making_a_script_executable_is_no_edit(night, model, put):
    put("scripts/count.sh", "#!/bin/sh\n")
    model.script(bash("chmod +x scripts/count.sh"))
    night.start("sh", "-c", "scripts/count.sh")
    assert night.run().state == "done"


def test_a_failed_check_goes_back_to_work(night, model):
    model.script(bash("echo 42 > input"))
    night.start("sh", "-c", "cat input > out; true", check="grep -q 42 out || { echo no answer; false; }")
    assert night.run().state == "done"
    assert "no answer" in str(model.requests[0])
