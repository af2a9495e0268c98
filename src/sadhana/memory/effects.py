"""Which commands of a repair changed something. In doubt a command is kept, since a replay is checked anyway."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

# The last line has wrappers: what they run is judged by itself.
_READERS = frozenset(
    """: [ [[ basename cat cksum cmp column comm cut df diff dirname du echo egrep false fgrep file free grep head id jq
    less ls lsof md5sum more netstat nl nproc od pgrep printenv printf ps pwd readlink realpath rg sha1sum sha256sum ss
    stat strings tac tail test tr tree true type uname uptime wc which whoami
    command env nice sudo time timeout xargs""".split()  # noqa: SIM905
)
# Programs that only read when their arguments, joined by spaces, match.
_READS_WHEN = {
    "awk": r"(?!.*(?:system|inplace|\|)).*",
    "date": r"(?:-u ?)?(?:\+.*)?",
    "docker": r"(?:ps|logs|images|inspect)\b.*",
    "find": r"(?!.*-(?:delete|exec|ok|fprint|fls)).*",
    "git": r"(?:status|log|diff|show|blame|grep|ls-files|rev-parse)\b(?!.*--output).*",
    "journalctl": r"(?!.*--(?:vacuum|rotate|flush)).*",
    "kubectl": r"(?:get|describe|logs)\b.*",
    "sed": r"(?!(?:.* )?(?:-[a-zA-Z]*i|--in-place))(?!.*\bw ).*",
    "sort": r"(?!(?:.* )?(?:-[a-zA-Z]*o|--output)).*",
    "systemctl": r"(?:--user )?(?:status|is-\w+|show|list-\S+)\b.*",
    "uniq": r"(?:-\S+ ?)*\S*",
}
_SHELL_STATE = frozenset({"cd", "pushd", "popd", "export", "unset", "set", "alias", "umask"})
_NO_FILE = r"[0-9&]?>>? ?/dev/(?:null|stdout|stderr)\b|[0-9]?>&[0-9-]"


def that_mattered(steps: Sequence[tuple[str, int | None]]) -> tuple[str, ...]:
    """The commands to replay, out of the commands and exit codes that ended in a passing check.

    Reads and plain failures are dropped. A `cd` or an `export` is kept when a kept command follows it.
    """
    kept: list[str] = []
    changed = 0
    for number, (command, exit_code) in enumerate(steps, 1):
        called = _programs(command)
        acting = [argv for argv in called if not _reads(argv)]
        writes = _redirects(command)
        if exit_code and (len(acting) + writes <= 1 and len(called) <= 1) and number < len(steps):
            continue
        if writes or any(argv[0] not in _SHELL_STATE for argv in acting):
            kept.append(command)
            changed = len(kept)
        elif acting or not called or re.search(r"(?:^|[;&\n] *)\w+(?:=| ?\(\))", command):
            kept.append(command)
    return tuple(kept[:changed])


def only_reads(command: str) -> bool:
    return not _redirects(command) and all(_reads(argv) or argv[0] == "cd" for argv in _programs(command))


def _programs(command: str) -> list[tuple[str, ...]]:
    from sadhana.policy.parse import programs

    return [argv for argv in programs(command) if argv]


def _reads(argv: Sequence[str]) -> bool:
    name = PurePosixPath(argv[0]).name if argv[0].startswith(("/bin/", "/usr/bin/")) else argv[0]
    if name in _READS_WHEN:
        return re.fullmatch(_READS_WHEN[name], " ".join(argv[1:]), re.DOTALL) is not None
    return name in _READERS


def _redirects(command: str) -> bool:
    return ">" in re.sub(_NO_FILE, "", command)
