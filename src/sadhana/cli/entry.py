"""Where `sadhana` starts. The prompt hook runs before every prompt, so it does not wait for click to load."""

import sys


def main() -> None:
    if sys.argv[1:] == ["hook", "prompt"]:
        from sadhana.cli.hook_io import answer_hook

        answer_hook(ended=False)
    else:
        from sadhana.cli.main import cli, invoke

        invoke(cli, prog_name="sadhana")
