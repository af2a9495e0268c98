"""Memories and queries with a real vocabulary: the words and messages of Python's standard library.

A few thousand messages and names are drawn again and again, some far more than others, so each memory has
hundreds of near neighbours, as in a store that agents filled.
"""

import itertools
import random
import re
import sysconfig
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sadhana.core.clock import DAY_MS
from sadhana.store import memories, search
from sadhana.store.database import Database
from sadhana.store.memories import GLOBAL, PRIVATE, Memory
from sadhana.store.terms import terms

REALMS = 20
PROGRAMS = ("pytest", "make", "python -m", "snakemake", "sh", "npm run", "docker run", "sbatch", "tox -e")


@dataclass(frozen=True)
class Vocabulary:
    errors: list[str]
    error_weights: list[float]
    sentences: list[str]
    code: list[str]
    files: list[str]
    functions: list[str]


@dataclass(frozen=True)
class Incident:
    """What one memory is about."""

    realm: str
    program: str
    file: str
    function: str
    error: str
    goal: str


def read_vocabulary() -> Vocabulary:
    root = Path(sysconfig.get_path("stdlib"))
    paths = [p for p in sorted(root.rglob("*.py")) if not {"site-packages", "test", "encodings"} & {*p.parts}]
    source = "\n".join(path.read_text(errors="replace") for path in paths)
    errors = sorted({f"{kind}: {text}" for kind, text in re.findall(r"raise (\w+)\(f?[\"']([^\"'\n]{15,})", source)})
    random.Random(0).shuffle(errors)
    return Vocabulary(
        errors=errors,
        error_weights=list(itertools.accumulate(1 / rank for rank in range(10, len(errors) + 10))),
        sentences=sorted({*re.findall(r'(?:# |""")([A-Z][a-z]+(?: [a-z,]+){6,})', source)}),
        code=re.findall(r"(?m)^ +((?:return |\w+ = )[\w.]+\(.{5,50}\))$", source),
        files=[str(path.relative_to(root)) for path in paths],
        functions=re.findall(r"def _*([a-z]\w{3,}[a-z])\(", source),
    )


def incident(words: Vocabulary, number: int) -> Incident:
    dice = random.Random(number)
    return Incident(
        realm=f"project:p{dice.randrange(REALMS)}",
        program=dice.choice(PROGRAMS),
        file=dice.choice(words.files),
        function=dice.choice(words.functions),
        error=dice.choices(words.errors, cum_weights=words.error_weights)[0],
        goal=dice.choice(words.sentences),
    )


def error_output(case: Incident, dice: random.Random) -> str:
    """The incident's output, with a new time, process, job and line number on each run."""
    clock = f"2026-{dice.randint(1, 12):02}-{dice.randint(1, 28):02} {dice.randrange(24):02}:{dice.randrange(60):02}:07"
    where = f'File "{case.file}", line {dice.randint(1, 900)}, in {case.function}'
    return f"{clock} job {dice.randrange(10**7)} pid {dice.randrange(2**15)}\n{where}\n{case.error}"


def long_query(words: Vocabulary, case: Incident, dice: random.Random, filler: list[str]) -> str:
    """The error again, with a frame and lines of `filler` that the memory does not hold: 50 words and numbers."""
    text = f"Traceback (most recent call last):\n{case.program} {error_output(case, dice)}"
    text += f"\nrequest {uuid.UUID(int=dice.getrandbits(128)).hex}"
    text += f'\nFile "{dice.choice(words.files)}", in {dice.choice(words.functions)}'
    while len(re.findall(r"[^\W_]+", text)) < 50:
        text += f"\n{dice.choice(filler)}"
    return text


def keywords(case: Incident, dice: random.Random) -> str:
    """A word at random from each of the file, the function, the error and the goal."""
    parts = (case.file.removesuffix(".py"), case.function, case.error, case.goal)
    return " ".join(dice.choice([w for w in re.findall(r"[^\W_]+", part) if terms(w)] or [part]) for part in parts)


def generate(words: Vocabulary, count: int, now: int) -> Iterator[Memory]:
    """Half are global failures and half private notes, all from the last 90 days. Memory N is about incident N."""
    dice = random.Random(-1)
    for number in range(1, count + 1):
        case, time = incident(words, number), now - 90 * DAY_MS * (count - number) // count
        if number % 2:
            text = f"[failure] `{case.program} {case.file}` failed: {error_output(case, dice)}\nGoal: {case.goal}"
        else:
            text = f"{case.goal}: {case.program} stops in {case.function} of {case.file} with {case.error}"
        kind, visibility = ("failure", GLOBAL) if number % 2 else ("note", PRIVATE)
        yield Memory(number, text, case.realm, kind, visibility, created_at=time, reinforced_at=time)


def fill(db: Database, words: Vocabulary, count: int, now: int) -> None:
    """Fill an empty store. One that is filled already is left as it is."""
    if not memories.count(db):
        with db.transaction():
            for memory in generate(words, count, now):
                memories.add(db, memory, str(memory.id))
    search.follow(db)
