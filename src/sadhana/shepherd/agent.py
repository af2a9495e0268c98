"""One cycle of a shepherd: its agent, its pipeline and its memory."""

import sys
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from sadhana.agents.cycle import Cycle
from sadhana.core.events import Event
from sadhana.core.paths import Paths
from sadhana.core.redact import without_own_tokens
from sadhana.shepherd import attempts, ledger
from sadhana.shepherd.attempts import Pipeline
from sadhana.shepherd.findings import Launch, Run, Writer
from sadhana.shepherd.site import Site
from sadhana.shepherd.systems import system_named
from sadhana.shepherd.table import Row
from sadhana.store.agents import Agent

WAKE = (sys.executable, "-m", "sadhana", "wake", "--quiet")
MIN_POLL_SECONDS = 1
# Without accounting, Slurm forgets a job 300 seconds after its end.
MAX_POLL_SECONDS = 60


def pipeline_of(agent: Agent, paths: Paths, env: Mapping[str, str]) -> Pipeline:
    config, folder = agent.config, Path(agent.cwd)
    home = attempts.homes(paths, folder) / f"agent-{agent.id}-{agent.created_at}"
    wake = (*WAKE, str(agent.id))
    system, checkpoint = system_named(config["system"]), config.get("resubmit_while", "")
    env = without_own_tokens(env)  # Schedulers and workflow systems copy it into files, which commands can read.
    return Pipeline(system, tuple(config["command"]), folder, home, env, config["umask"], wake, checkpoint)


def begin(agent: Agent, pipeline: Pipeline) -> list[Writer]:
    """Make the first attempt, unless it has been made. Returns what it has to wait for, if anything.

    Only whoever starts the agent makes `pipeline.home`. Without it there is no telling what has been launched.
    """
    if not pipeline.home.is_dir():
        unseen = f"its attempts, in {pipeline.home}, cannot be seen from here"
        return [Writer(f"{unseen} (a worker needs the SADHANA_HOME that started it)", certain=False)]
    if not agent.config["attach"]:
        return attempts.launch(pipeline, 1, Launch(pipeline.command))
    attempts.attach(pipeline, Run(pipeline.folder, pipeline.command, job=agent.config["job"]))
    return []


class Shepherd:
    """One cycle of a shepherd.

    `ledger` is changed in place, and stored by `save`. `rows` is the table of failures as this cycle found it.
    """

    def __init__(self, cycle: Cycle) -> None:
        self.cycle, self.settings = cycle, cycle.workspace.settings
        saved = cycle.state_of(ledger.ShepherdState).ledger
        self.ledger = deepcopy(saved) or ledger.Ledger(ledger.Watch(0, self.now))
        self.site = Site(self.pipeline.env)
        self.rows: list[Row] = []

    @property
    def now(self) -> float:
        return self.cycle.now() / 1000

    @property
    def pipeline(self) -> Pipeline:
        pipeline = pipeline_of(self.cycle.agent, self.settings.paths, self.settings.env)
        return replace(pipeline, env={**pipeline.env, "PATH": self.ledger.path}) if self.ledger.path else pipeline

    @property
    def watch(self) -> ledger.Watch:
        return self.ledger.watch

    @property
    def waited(self) -> float:
        """For how long things have stood as they do."""
        return self.now - self.watch.since

    @property
    def restarts_in_a_row(self) -> int:
        """How often the pipeline has been restarted since it last got further than ever before."""
        return max(0, self.watch.number - self.ledger.counted_from)

    @property
    def stall_after(self) -> float:
        return float(self.cycle.agent.config["stall_after"] or self.settings.shepherd.stall_after)

    def keep(self) -> None:
        """Put the ledger where the cycle's next commit will store it."""
        self.cycle.state_of(ledger.ShepherdState).ledger = deepcopy(self.ledger)

    def save(self, event: Event | None = None) -> None:
        self.keep()
        self.cycle.save(event)

    def poll(self, reason: str = "") -> None:
        """Look again after a tenth of the time that has passed, so that a short wait ends promptly."""
        self.cycle.explain(reason)
        self.cycle.wake_in(min(max(self.waited / 10, MIN_POLL_SECONDS), MAX_POLL_SECONDS))

    def hand_over(self, reason: str, details: str = "") -> None:
        """Pause until a person has dealt with it. `resume` then restarts the pipeline."""
        self.watch.paused = True
        self.keep()
        way_on = f"When that is dealt with, `sadhana resume {self.cycle.agent.id}` restarts the pipeline."
        self.cycle.end("paused", reason, f"{details}\n{way_on}".strip())
