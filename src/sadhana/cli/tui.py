"""`sadhana tui`."""

import sys

import click

from sadhana.cli.common import directory_option, open_app, workdir
from sadhana.core.errors import UsageError


@click.command("tui", context_settings={"help_option_names": ["-h", "--help"]})
@directory_option
def tui_command() -> None:
    """Watch and control the agents in a dashboard.

    Press ? in it for the keys.

    \b
    Example:
      sadhana tui
    """
    cwd = workdir()
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The dashboard needs a terminal. In a script, use `sadhana list --json`.")
    from sadhana.tui.dashboard import run_dashboard

    run_dashboard(open_app(), cwd)
