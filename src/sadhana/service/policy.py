"""Build the command policy from the settings, and explain its verdicts."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from sadhana.core.errors import UsageError
from sadhana.core.messages import Json
from sadhana.core.settings import Settings
from sadhana.policy.judge import Policy, check_rule, judge
from sadhana.service.app import App


def make_policy(
    settings: Settings, workdir: Path, allow: Sequence[str] = (), allow_write: Sequence[str] = ()
) -> Policy:
    """The policy for work in `workdir`. `allow` and `allow_write` add to those of the settings."""
    rules, paths = settings.policy, settings.paths
    for rule in allow:
        check_rule(rule)
    try:
        for rule in (*rules.allow, *rules.ask, *rules.deny):
            check_rule(rule)
    except UsageError as error:
        raise UsageError(f"{paths.settings_file}: {error}") from None
    writable = (workdir / Path(path).expanduser() for path in (*settings.sandbox.allow_write, *allow_write))
    return Policy(
        workdir, paths.user_home, paths.private, tuple(writable), (*rules.allow, *allow), rules.ask, rules.deny
    )


def explain(app: App, command: str, workdir: Path, allow: Sequence[str] = (), allow_write: Sequence[str] = ()) -> Json:
    """The verdict that `command` would get. Nothing is run."""
    return asdict(judge(command, make_policy(app.settings, workdir, allow, allow_write)))
