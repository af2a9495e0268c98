"""A workflow engine inside a script: `sbatch job.sh`, `sbatch --wrap ...` or `bash run.sh`.

To resume it, its command needs other options. The user's script is never changed: a copy beside it is.
"""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sadhana.shepherd.findings import Argv, CannotResumeError, Launch, Limit, Report, Run, Writer
from sadhana.shepherd.logs import BLOCK_BYTES, read_ends
from sadhana.shepherd.options import position
from sadhana.shepherd.site import Site
from sadhana.shepherd.systems import nextflow, snakemake
from sadhana.shepherd.systems.base import System

ENGINES: tuple[System, ...] = (snakemake, nextflow)
COPY_PREFIX = ".sadhana-"
_NOT_A_RUN = {"--unlock", "--version", "-version", "--dry-run", "--summary", "--report", "--dag", "pull", "clean"}


@dataclass(frozen=True)
class Call:
    """An engine's command in a script, which is the `word` of the outer command or the `file` that it names."""

    engine: System
    word: int
    file: Path | None
    head: str
    words: tuple[str, ...]
    tail: str

    @property
    def argv(self) -> Argv:
        return tuple(map(_unquoted, self.words))

    def script_with(self, argv: Argv) -> str:
        """The script with `argv` in this command's place. The words that stay keep their quotes and variables."""
        written = dict(zip(self.argv, self.words, strict=True))
        return self.head + " ".join(written.get(word) or shlex.quote(word) for word in argv) + self.tail


def examine(run: Run, site: Site) -> Report | None:
    """The report of the engine that ran as part of `run`, if one did."""
    for engine in _engines(run, site):
        report = engine.examine(replace(run, exit_code=None), site)
        if report.state != "unknown" and report.logs and (report.total or report.failures):
            return report
    return None


def writers(run: Run, site: Site) -> list[Writer]:
    return [writer for engine in _engines(run, site) for writer in engine.writers(run, site)]


def resume(command: Argv, run: Run, report: Report, limits: Sequence[Limit], site: Site) -> Launch:
    """`command`, changed so that the engine in it resumes with `limits`."""
    calls = list(_calls(command, run.folder))
    inner_limits = [limit for limit in limits if limit.step or limit.kind == "latency"]
    if len(calls) != 1:
        if inner_limits:
            limit = inner_limits[-1]
            raise CannotResumeError(
                f"Give {limit.step or 'the run'} a {limit.kind} limit of {limit.value} in the script."
            )
        return Launch(command)
    call = calls[0]
    inner = call.engine.resume(call.argv, replace(run, command=command), report, inner_limits, site)
    word = script = call.script_with(inner.command)
    files = inner.files
    if call.file:
        word = str(Path(command[call.word]).with_name(COPY_PREFIX + call.file.name))
        word, files = word if "/" in word else f"./{word}", files | {word: script}
    elif command[call.word].startswith("--wrap="):
        word = f"--wrap={script}"
    return Launch((*command[: call.word], word, *command[call.word + 1 :]), inner.before, files)


def scripts(command: Argv, folder: Path) -> Iterator[tuple[int, Path | None, str]]:
    """The words of `command` that may be shell scripts or name one: each one's place, file and text."""
    for i, word in enumerate(command):
        path = folder / word
        with suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size < BLOCK_BYTES and "\0" not in (text := read_ends(path)):
                yield i, path, text
                continue
        if word.startswith("--wrap=") or (i and command[i - 1] in ("--wrap", "-c", "-lc", "-ec")):
            yield i, None, word.removeprefix("--wrap=")


def _engines(run: Run, site: Site) -> list[System]:
    """Those that the script names, and those whose own words are in its output."""
    texts = [text for *_, text in scripts(run.command, run.folder)]
    output = read_ends(run.output) if run.output else ""
    named = [engine for engine in ENGINES if any(engine.NAME in text for text in texts)]
    return named or [e for e in ENGINES if e.NAME in output.lower().replace(" ", "") and e.last_run(run.folder, site)]


def _calls(command: Argv, folder: Path) -> Iterator[Call]:
    import tree_sitter
    import tree_sitter_bash

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    for word, file, text in scripts(command, folder):
        source = text.encode()
        root = parser.parse(source).root_node
        nodes = [] if root.has_error else [root]
        while nodes:
            node = nodes.pop()
            nodes += node.children
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            if node.type != "command" or not parts:
                continue
            words = tuple(source[part.start_byte : part.end_byte].decode() for part in parts)
            argv = tuple(map(_unquoted, words))
            head, tail = source[: parts[0].start_byte].decode(), source[parts[-1].end_byte :].decode()
            for engine in ENGINES:
                start = position(argv, engine.NAME)
                if start is not None and not {*_NOT_A_RUN, "-n"} & set(argv[start:]):
                    yield Call(engine, word, file, head, words, tail)


def _unquoted(word: str) -> str:
    with suppress(ValueError):
        return " ".join(shlex.split(word))
    return word
