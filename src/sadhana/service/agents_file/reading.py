"""Read a `sadhana.toml`. The first fault raises a `UsageError` with its line."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sadhana.core.errors import UsageError, suggest
from sadhana.core.messages import Json
from sadhana.core.text import one_line
from sadhana.core.toml_text import KeyPath, key_lines, parse_toml, toml_key
from sadhana.core.variables import fill_variables, variables_in
from sadhana.lessons.files import KEYS, MAX_LESSONS, LessonError, Written, read_lesson
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.spec import (
    ALIASES,
    DEFAULTS,
    OPTIONS,
    AgentSpec,
    SpecError,
    amended,
    blaming,
    option_named,
    read_options,
    with_keys_for_flags,
)
from sadhana.service.agents.spec_checks import check_name
from sadhana.service.agents.spec_rows import ADDRESSES
from sadhana.service.agents.spec_values import COMMAND, TEXTS

FILE_NAME = "sadhana.toml"
MAX_BYTES = 4 * 2**20
MAX_AGENTS = 5000
# `lessons` is the mode or the tables, so an agent that needs both gives the mode under this key.
LESSONS_MODE = "lessons_mode"
UNCHANGED = "Nothing was changed."
_TABLES = ("agents", "defaults")
_EXAMPLE = "Each agent is a table [agents.NAME] with its `goal`."


@dataclass(frozen=True)
class Declared:
    """One agent of a file. `name` is its table's, and `spec.depends_on` holds names as the file has them."""

    name: str
    spec: AgentSpec
    lessons: tuple[Written, ...]


@dataclass
class AgentsFile:
    """A file of agents, as it was read.

    `path` is whole, and is what the file's agents are known by. `secrets` are the variables in its addresses.
    """

    path: Path
    text: str
    agents: list[Declared] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)

    def fault(self, message: str, *places: KeyPath) -> UsageError:
        """An error at the first of `places` that the file has, or else at the nearest table that it has."""
        lines = key_lines(self.text)
        around = (places[0][:length] for length in range(len(places[0]), 0, -1))
        line = next((lines[place] for place in (*places, *around) if place in lines), 1)
        return UsageError(f"{self.path.name}, line {line}: {with_keys_for_flags(message)} {UNCHANGED}")

    @contextmanager
    def about(self, *table: str) -> Iterator[None]:
        """Give an error of the block the line of its key, in this table or among the defaults."""
        try:
            yield
        except SpecError as error:
            keys = [error.key, *(alias for alias, name in ALIASES.items() if name == error.key)]
            places = [(*where, key) for where in (table, ("defaults",)) for key in keys]
            message = str(error)
            if error.key in ADDRESSES:  # Its start, which the message may quote, may have come from a variable.
                message = re.sub(r" '[^']*://\.\.\.'", "", message)
            raise self.fault(message, *places) from None


def file_path(given: Path) -> Path:
    """The whole path of the file, or of the `sadhana.toml` in a folder. A link to a file counts where it lies."""
    path = given / FILE_NAME if given.is_dir() else given
    return path.parent.resolve() / path.name


def read_file(path: Path, env: Mapping[str, str]) -> AgentsFile:
    """The agents of the file at a whole path, with the variables that it names filled in from `env`."""
    file = AgentsFile(path, _text(path))
    try:
        data = parse_toml(file.text)
    except UsageError as error:
        raise UsageError(f"{path.name}, {error} {UNCHANGED}") from None
    tables = _agent_tables(file, data)
    with file.about("defaults"):
        if isinstance(data.get("defaults", {}).get("lessons"), list):
            raise SpecError("A lesson belongs to one agent: write [[agents.NAME.lessons]].", "lessons")
        defaults = amended(DEFAULTS, _options(data.get("defaults", {}), env))
    file.agents = [_declared(file, name, table, defaults, env) for name, table in tables.items()]
    for table in (data.get("defaults", {}), *tables.values()):
        file.secrets.update(name for key in ADDRESSES for name in variables_in(str(table.get(key, ""))))
    if sum(len(one.lessons) for one in file.agents) > MAX_LESSONS:
        raise file.fault(f"The limit is {MAX_LESSONS:,} lessons in a file.", ("agents",))
    return file


def _text(path: Path) -> str:
    if not path.is_file():
        raise UsageError(f"There is no file {path}. `sadhana init` drafts one, and -f names another.")
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path.name} is larger than the limit of {MAX_BYTES // 2**20} MB. Split it, and use -f.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path.name}, line {line}: It is not UTF-8 text. Save it as UTF-8. {UNCHANGED}") from None


def _agent_tables(file: AgentsFile, data: Json) -> Json:
    for key, value in data.items():
        if key not in _TABLES:
            is_option = key in OPTIONS and not isinstance(value, dict)
            advice = " Put it below [agents.NAME], or [defaults]." if is_option else suggest(key[:40], _TABLES)
            raise file.fault(f"'{one_line(key, 40)}' is not known here.{advice or ' ' + _EXAMPLE}", (key,))
        if not isinstance(value, dict):
            raise file.fault(f"'{key}' must be a table. {_EXAMPLE}", (key,))
    tables: Json = data.get("agents", {})
    if not tables:
        raise file.fault(f"The file has no agents. {_EXAMPLE} `sadhana down` stops those that it had.", ("agents",))
    if len(tables) > MAX_AGENTS:
        raise file.fault(f"The limit is {MAX_AGENTS:,} agents in a file.", ("agents", list(tables)[MAX_AGENTS]))
    return tables


def _declared(file: AgentsFile, name: str, table: object, defaults: AgentSpec, env: Mapping[str, str]) -> Declared:
    if not isinstance(table, dict):
        raise file.fault(f"'{one_line(name, 40)}' must be a table. {_EXAMPLE}", ("agents", name))
    has_tables = isinstance(table.get("lessons"), list | dict)
    with file.about("agents", name):
        with blaming(""):
            _check_table_name(name)
        spec = amended(defaults, _options({k: v for k, v in table.items() if k != "lessons" or not has_tables}, env))
        if not spec.goal:
            raise SpecError(f"[agents.{toml_key(name)}] has no `goal`. Say in a few words what it is for.", "")
    spec = replace(spec, cwd=str(file.path.parent / os.path.expanduser(spec.cwd)))
    return Declared(name, spec, _lessons(file, name, table["lessons"]) if has_tables else ())


def _check_table_name(name: str) -> None:
    check_name(name)
    if "/" in name or name != name.strip():
        raise UsageError("An agent's name in a file has no '/', and no space at either end.")


def _options(table: Json, env: Mapping[str, str]) -> Json:
    """The checked options of one table."""
    given: Json = {}
    for key, value in table.items():
        if key == "name":
            raise SpecError("An agent's name is that of its table, as in [agents.NAME].", key)
        if key == LESSONS_MODE and "lessons" in table:
            raise SpecError(f"Give `lessons` or `{LESSONS_MODE}`, not both.", key)
        name = "lessons" if key == LESSONS_MODE else option_named(key)
        with blaming(key):
            if name != "goal" and OPTIONS[name].kind is not COMMAND:  # The shell fills in a command's variables.
                value = _filled(value, env, is_list=OPTIONS[name].kind is TEXTS)
            if key == LESSONS_MODE:
                key, value = name, OPTIONS[name].kind.read(value, LESSONS_MODE)
        # An empty list must not fall back to the models of the settings.
        given[key] = [NO_MODEL] if name == "escalate" and value == [] else value
    return read_options(given)


def _filled(value: object, env: Mapping[str, str], *, is_list: bool) -> object:
    """What `${NAME:-}` leaves empty counts as not given."""
    if isinstance(value, list) and is_list:
        return [filled for item in value if (filled := _filled(item, env, is_list=False)) is not None]
    if isinstance(value, str) and "${" in value:
        return fill_variables(value, env) or None
    return value


def _lessons(file: AgentsFile, name: str, tables: object) -> tuple[Written, ...]:
    place = ("agents", name, "lessons")
    if not isinstance(tables, list):
        raise file.fault(f"A lesson's heading has two brackets: [[agents.{toml_key(name)}.lessons]].", place)
    lessons = []
    for number, table in enumerate(tables):
        try:
            lessons.append(read_lesson(table, name))
        except LessonError as error:
            advice = " An agent's own keys go above its lessons." if error.key in OPTIONS.keys() - KEYS else ""
            raise file.fault(f"{error}{advice}", (*place, number, error.key)) from None
    return tuple(lessons)
