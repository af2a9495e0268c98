"""Judge a command: gather what the rules find in each of its calls, and let the strictest finding decide."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sadhana.core.text import one_line, visible
from sadhana.policy.calls import Call, shown
from sadhana.policy.finding import Finding
from sadhana.policy.parse import DOWNLOAD, FORK_BOMB, read_calls
from sadhana.policy.places import path_findings, places_of
from sadhana.policy.rules import rule_findings
from sadhana.policy.user_rules import EXACT, check_rule, lifts, user_findings
from sadhana.policy.verdict import Level, Policy, Verdict

__all__ = ["Policy", "Verdict", "check_rule", "judge", "judge_tool"]

MAX_REASONS = 3


def judge(command: str, policy: Policy, cwd: Path | None = None) -> Verdict:
    """The verdict on `command`, were it run in `cwd` (by default the working directory). Nothing is run."""
    return _decide(command, read_calls(command, str(cwd or policy.workdir), _variables(policy)), (), policy)


def judge_tool(name: str, arguments: Mapping[str, object], policy: Policy) -> Verdict:
    """The verdict on a call of an MCP tool. Users' rules match its name, and a `command` argument is judged as one."""
    given = arguments.get("command")
    command = shlex.join(map(str, given)) if isinstance(given, list) else given if isinstance(given, str) else ""
    calls = read_calls(command, str(policy.workdir), _variables(policy)) if command else []
    return _decide(f"{name} {command}".strip(), calls, [Call((name,), str(policy.workdir))], policy)


def _variables(policy: Policy) -> dict[str, str]:
    return {**dict(policy.variables), "HOME": str(policy.home), "PWD": str(policy.workdir)}


def _decide(command: str, calls: Sequence[Call], tools: Sequence[Call], policy: Policy) -> Verdict:
    variables = _variables(policy)
    found = list(_built_in(calls, policy))
    own: tuple[tuple[Level, tuple[str, ...]], ...] = (("deny", policy.deny), ("ask", policy.ask))
    for level, rules in own:
        for rule in rules:
            if rule.startswith(EXACT) and rule.removeprefix(EXACT).strip() == command.strip():
                found.append(Finding(level, rule, "A rule of yours names this very command.", Call((), "")))
            found += list(user_findings(level, rule, [*tools, *calls], found, variables))
    if denied := [finding for finding in found if finding.level == "deny"]:
        return Verdict("deny", _reason(denied[:1]), denied[0].rule)
    writes = tuple(dict.fromkeys(path for finding in found for path in finding.writes))
    unconfined = any(finding.unconfined for finding in found)
    lifted = [next((rule for rule in policy.allow if lifts(rule, each, command, variables)), "") for each in found]
    if asked := [finding for finding, rule in zip(found, lifted, strict=True) if not rule]:
        return Verdict("ask", _reason(asked), _always(asked, command), writes, unconfined)
    if found:
        return Verdict("allow", f"Your rule '{one_line(lifted[0])}' allows it.", lifted[0], writes, unconfined)
    return Verdict("allow", "No rule stops it.", "")


def _built_in(calls: Sequence[Call], policy: Policy) -> Iterator[Finding]:
    places = places_of(policy)
    for call in dict.fromkeys(calls):
        if call.doubt == FORK_BOMB:
            yield Finding("deny", "fork-bomb", "It is a fork bomb.", call)
        elif call.doubt == DOWNLOAD:
            yield Finding("ask", "downloaded-code", "It runs code from the network that nobody has read.", call)
        elif call.doubt:
            yield Finding("ask", "unreadable", f"It cannot be read, as {call.doubt}.", call)
        if call.argv:
            yield from rule_findings(call)
            yield from path_findings(call, places)


def _reason(findings: Sequence[Finding]) -> str:
    reasons = list(dict.fromkeys(one_line(visible(finding.reason), 400) for finding in findings))
    more = f" And {len(reasons) - MAX_REASONS} more." if len(reasons) > MAX_REASONS else ""
    return " ".join(reasons[:MAX_REASONS]) + more


def _always(asked: Sequence[Finding], command: str) -> str:
    """The rule for "always". Where one name would not do, or would open the door to anything, it is this command."""
    rule, *others = dict.fromkeys(finding.rule for finding in asked)
    too_wide = (
        rule in ("root", "unreadable", "unknown-path", "downloaded-code", "remote-files", "destructive-verb")
        or shown(rule) != rule
    )
    return EXACT + command.strip() if others or too_wide else rule
