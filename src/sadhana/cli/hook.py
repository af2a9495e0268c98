"""`sadhana hook`."""

import click

from sadhana.cli.common import json_option
from sadhana.cli.hook_io import answer_hook

_LENIENT = {"ignore_unknown_options": True, "allow_extra_args": True}


@click.group("hook")
def hook_command() -> None:
    """Answer Claude Code's hooks: JSON in, JSON out.

    The exit code is always 0.

    \b
    Example:
      echo '{"session_id": "1", "prompt": "deploy to staging"}' | sadhana hook prompt
    """


@hook_command.command(context_settings=_LENIENT)
@json_option
def prompt(as_json: bool) -> None:
    """Give up to three relevant memories for a prompt, or nothing.

    \b
    Example:
      echo '{"session_id": "1", "prompt": "deploy to staging"}' | sadhana hook prompt
    """
    answer_hook(ended=False)


@hook_command.command("session-end", context_settings=_LENIENT)
@json_option
def session_end(as_json: bool) -> None:
    """Queue a conversation's transcript for the distiller, and return at once.

    \b
    Example:
      echo '{"transcript_path": "chat.jsonl"}' | sadhana hook session-end
    """
    answer_hook(ended=True)
