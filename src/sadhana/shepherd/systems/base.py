"""What a module must offer to teach the shepherd a workflow system."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from sadhana.shepherd.findings import Argv, Launch, Limit, Report, Run, Writer
from sadhana.shepherd.site import Site


class System(Protocol):
    """None of these functions changes the pipeline's files. The module's `NAME` is also that of its program."""

    NAME: str

    def last_run(self, folder: Path, site: Site) -> tuple[float, Run] | None:
        """The newest run that left traces in `folder`, and when it was last active."""

    def examine(self, run: Run, site: Site) -> Report:
        """How the run stands, and why it failed."""

    def writers(self, run: Run, site: Site) -> list[Writer]:
        """Whatever could write the run's files now, whoever started it. An empty list is a proof that nothing can."""

    def resume(self, command: Argv, run: Run, report: Report, limits: Sequence[Limit], site: Site) -> Launch:
        """How to go on after `run`, given the user's own `command` and every limit that has been raised so far."""
