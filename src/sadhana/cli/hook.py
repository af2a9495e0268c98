"""`sadhana hook`. Claude Code blocks a prompt on exit code 2 and waits for a slow hook, so these do neither."""

import gc
import json
import os
import sys
import threading

import click

from sadhana.cli.common import json_option, print_json, say

DEADLINE_SECONDS = 2
MAX_INPUT = 20_000_000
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
    _answer(ended=False)


@hook_command.command("session-end", context_settings=_LENIENT)
@json_option
def session_end(as_json: bool) -> None:
    """Queue a conversation's transcript for the distiller, and return at once.

    \b
    Example:
      echo '{"transcript_path": "chat.jsonl"}' | sadhana hook session-end
    """
    _answer(ended=True)


def _answer(ended: bool) -> None:
    gc.disable()  # the process is about to end, so collecting, now and at exit, would only hold the prompt up
    from sadhana.service import hooks
    from sadhana.service.app import App

    watchdog = threading.Timer(DEADLINE_SECONDS, _give_up)
    watchdog.start()
    try:
        event = json.loads(sys.stdin.buffer.read(MAX_INPUT).decode("utf-8-sig", errors="replace"))
        with App() as app:
            if ended:
                hooks.on_session_end(app, event)
            elif output := hooks.on_prompt(app, event):
                print_json(output)
    except Exception as error:
        cause = f"The input has no {error}." if isinstance(error, KeyError) else error
        say(f"sadhana: The hook did nothing. {cause}", err=True)
    finally:
        watchdog.cancel()
        gc.freeze()


def _give_up() -> None:
    say(f"sadhana: The hook gave up after {DEADLINE_SECONDS} s. Is the store locked?", err=True)
    os._exit(0)
