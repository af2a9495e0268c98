"""`sadhana demo`."""

import signal

import click

from sadhana.cli.common import common_options, open_app, print_json, print_table, say
from sadhana.core.errors import SadhanaError


@click.command("demo")
@click.option("--model", metavar="ID", help="The model. See `sadhana models`.")
@common_options
def demo_command(model: str | None, as_json: bool) -> None:
    """Watch an agent repair a real service, twice.

    It works in a temporary folder with a store of its own, and leaves nothing running.

    \b
    Example:
      sadhana demo --model embedded
    """
    from sadhana.cli.printer import Printer, print_notice
    from sadhana.cli.terminal import confirm
    from sadhana.service.demo import run_demo

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    report = run_demo(
        open_app(),
        model,
        say=lambda text: say(f"\n{text}\n", err=as_json, fg="blue", bold=True),
        emit=print_notice if as_json else Printer(),
        confirm=confirm,
    )
    repairs = report["repairs"]
    if as_json:
        print_json(report)
    else:
        say("")
        rows = [
            [name, one["outcome"], one["model_calls"], one["tokens"], f"{one['seconds']:.1f}"]
            for name, one in zip(("first", "second"), repairs, strict=False)
        ]
        print_table(["REPAIR", "OUTCOME", "MODEL CALLS", "TOKENS", "SECONDS"], rows)
    if len(repairs) == 1:
        raise SadhanaError(f"The model did not repair the service: {repairs[0]['reason']}. Try a stronger --model.")
    if not report["ok"]:
        raise SadhanaError("The lesson alone did not repair the service the second time.")
