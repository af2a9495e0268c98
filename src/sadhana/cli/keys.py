"""`sadhana keys`: store providers' keys, and see which are there."""

import click

from sadhana.cli.common import answer, common_options, open_app, print_json, print_table, say


@click.group("keys", invoke_without_command=True)
@common_options
@click.pass_context
def keys_command(context: click.Context, as_json: bool) -> None:
    """Store providers' keys, and see which are set.

    Keys are kept in a file that only you can read, and are never shown.

    \b
    Example:
      sadhana keys
      sadhana keys set anthropic
    """
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
    else:
        context.invoke(list_command, as_json=as_json)


@keys_command.command("list")
@common_options
def list_command(as_json: bool) -> None:
    """Show where each key comes from.

    \b
    Example:
      sadhana keys list --json
    """
    from dataclasses import asdict

    from sadhana.service.models import list_keys

    entries = list_keys(open_app())
    if as_json:
        print_json({"keys": [asdict(entry) for entry in entries]})
    else:
        print_table(("PROVIDER", "VARIABLE", "SOURCE"), [(e.provider, e.name, e.source) for e in entries])


@keys_command.command("set")
@click.argument("name")
@click.argument("value", required=False)
@common_options
def set_command(name: str, value: str | None, as_json: bool) -> None:
    """Store the key of NAME, a provider or a variable.

    Leave VALUE out to type it unseen or to pipe it in, which keeps it out of your shell's history.

    \b
    Example:
      sadhana keys set anthropic
      pass show groq | sadhana keys set GROQ_API_KEY
    """
    import sys

    from sadhana.service.models import MAX_KEY_CHARACTERS, key_variable, set_key

    variable = key_variable(name)
    if value is None and sys.stdin.isatty():
        value = click.prompt(variable, hide_input=True, err=True)
    elif value is None:
        value = sys.stdin.buffer.read(2 * MAX_KEY_CHARACTERS).decode(errors="surrogateescape")
    app = open_app()
    set_key(app, variable, value)
    if app.settings.env.get(variable):
        say(f"{variable} is also set in the environment, which wins.", err=True, fg="yellow")
    answer(as_json, {"name": variable, "stored": True}, f"Stored {variable} in {app.settings.paths.keys_file}.")


@keys_command.command("remove")
@click.argument("name")
@common_options
def remove_command(name: str, as_json: bool) -> None:
    """Remove one stored key.

    \b
    Example:
      sadhana keys remove anthropic
    """
    from sadhana.service.models import remove_key

    variable = remove_key(open_app(), name)
    answer(as_json, {"name": variable, "stored": False}, f"Removed {variable}.")
