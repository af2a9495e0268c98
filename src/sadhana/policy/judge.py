"""Judge a command: allow, ask or deny."""

from collections.abc import Mapping
from pathlib import Path

from sadhana.core.errors import UsageError
from sadhana.policy.parse import programs
from sadhana.policy.verdict import Policy, Verdict

__all__ = ["Policy", "Verdict", "check_rule", "judge", "judge_tool"]


def judge(command: str, policy: Policy, cwd: Path | None = None) -> Verdict:
    for argv in programs(command):
        line = " ".join(argv)
        if argv[:1] == ("rm",) and argv[-1] in ("/", "~"):
            return Verdict("deny", "It wipes a system or home directory.", "wipe")
        risky = line.startswith(("sudo ", "pkill ", "git push --force", "git reset --hard", "npm publish"))
        if risky and not line.startswith(policy.allow):
            return Verdict("ask", "It cannot be undone.", line)
    return Verdict("allow", "No rule stops it.", "")


def judge_tool(name: str, arguments: Mapping[str, object], policy: Policy) -> Verdict:
    return judge(str(arguments.get("command", name)), policy)


def check_rule(rule: str) -> None:
    if not rule.strip():
        raise UsageError("A rule cannot be empty.")
