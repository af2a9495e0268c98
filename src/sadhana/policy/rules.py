"""The built-in rules, which are data: `rules.d/*.toml`. Their examples are in the same tables, and are tested.

Parsing all of them would cost more than the rest of a start-up, so a table is parsed only for a program that it names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sadhana.policy.calls import Call, program
from sadhana.policy.finding import Finding
from sadhana.policy.patterns import has_argument, matches
from sadhana.policy.verdict import Level

_HARMLESS_OPTIONS = ("--help", "--dry-run", "--dryrun", "--dry-run=client", "--dry-run=server", "--dry-run=true")


@dataclass(frozen=True)
class Rule:
    """It holds for a call that fits a pattern in `match`, has no argument in `unless`, and has `text` in it.

    `text` is a regular expression, searched in the arguments and the input, one to a line. `unconfined` says that the
    command cannot work in the sandbox. `stops` and `passes` are examples.
    """

    name: str
    reason: str
    match: list[str]
    stops: list[str]
    passes: list[str]
    verdict: Level = "ask"
    unless: str = ""
    text: str = ""
    unconfined: bool = False


def rule_findings(call: Call) -> Iterator[Finding]:
    words = call.argv[1:]
    if any(word in _HARMLESS_OPTIONS for word in words) or words == ("--version",):
        return
    for rule in _rules_for(program(call.argv)):
        if (
            any(matches(pattern.split(), call.argv) for pattern in rule.match)
            and not (rule.unless and has_argument(rule.unless, words))
            and (not rule.text or re.search(rule.text, "\n".join((*words, call.stdin))))
        ):
            yield Finding(rule.verdict, rule.name, rule.reason, call, unconfined=rule.unconfined and not call.remote)


def all_rules() -> list[Rule]:
    return [_parse(table) for table in _tables()]


@cache
def _tables() -> tuple[str, ...]:
    files = sorted(Path(__file__).with_name("rules.d").glob("*.toml"))
    return tuple(table for file in files for table in file.read_text(encoding="utf-8").split("[[rule]]\n")[1:])


@cache
def _index() -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for table in _tables():
        patterns = table.partition("\nmatch = ")[2].partition("\nstops = ")[0].split('"')[1::2]
        for name in {name for pattern in patterns for name in pattern.partition(" ")[0].split("|")}:
            index.setdefault(name, []).append(table)
    return index


def _rules_for(name: str) -> Iterator[Rule]:
    return map(_parse, _index().get(name, ()))


@cache
def _parse(table: str) -> Rule:
    import tomllib

    return Rule(**tomllib.loads(table))
