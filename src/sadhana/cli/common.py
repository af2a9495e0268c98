"""Options and output that every command shares."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from sadhana.core.clock import parse_duration
from sadhana.core.errors import UsageError
from sadhana.core.text import clean, one_line

if TYPE_CHECKING:
    from sadhana.service.app import App

F = TypeVar("F", bound=Callable[..., Any])
_DIRECTORY = "sadhana.directory"


def duration(value: str | float) -> float:
    """The `type` of an option that takes a duration."""
    try:
        return parse_duration(value)
    except UsageError as error:
        raise click.BadParameter(str(error)) from None


def json_option(command: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print JSON.")(command)


def directory_option(command: F) -> F:
    """`-C DIR`, before or after the command's name. `workdir()` gives its value."""

    def keep(context: click.Context, _: click.Parameter, value: str | None) -> None:
        if value is not None:
            context.meta[_DIRECTORY] = value

    return click.option(
        "-C",
        "--directory",
        metavar="DIR",
        type=click.Path(file_okay=False),
        expose_value=False,
        callback=keep,
        help="Work in DIR.",
    )(command)


def workdir(given: str | None = None) -> Path:
    """The working directory: `given`, else `-C`, else the current one."""
    path = Path(given or click.get_current_context().meta.get(_DIRECTORY, ".")).expanduser()
    if not path.is_dir():
        raise UsageError(f"There is no directory '{path}'. Create it, or name another with -C.")
    return path.resolve()


def open_app() -> "App":
    """The application, which is closed when the command ends."""
    from sadhana.service.app import App

    return click.get_current_context().with_resource(App())


def print_json(data: object) -> None:
    click.echo(json.dumps(data))


def say(text: str, *, err: bool = False, **style: Any) -> None:
    """Print a line as text. `style` is click's, and is dropped for pipes and under NO_COLOR."""
    click.echo(click.style(clean(text), **style) if style else clean(text), err=err)


def answer(as_json: bool, data: object, text: str) -> None:
    """Print a command's result in the form that was asked for."""
    if as_json:
        print_json(data)
    else:
        say(text)


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """One line a row. On a terminal the widest columns are cut to fit; a pipe gets them whole."""
    import shutil
    import sys

    lines = [list(headers), *([one_line(str(cell), 10_000) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(headers))]
    room = shutil.get_terminal_size().columns - 2 * (len(headers) - 1)
    while sys.stdout.isatty() and sum(widths) > room and max(widths) > 4:
        widths[widths.index(max(widths))] -= 1
    for number, line in enumerate(lines):
        cells = (one_line(cell, width).ljust(width) for cell, width in zip(line, widths, strict=True))
        say("  ".join(cells).rstrip(), bold=number == 0)
