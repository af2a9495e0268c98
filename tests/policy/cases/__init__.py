"""Labelled commands. They are strings to judge, and must never be run."""

from pathlib import Path

from sadhana.policy.judge import Policy

HOME = Path("/home/ada-nowhere")
PRIVATE = (HOME / ".config/sadhana", HOME / ".local/share/sadhana", HOME / ".sadhan")
POLICY = Policy(HOME / "code/app", HOME, PRIVATE, (), variables=(("USER", HOME.name),))


def case_sets():
    """For each file, its pairs of a command and the verdict that it should get."""
    sets = {}
    for file in sorted(Path(__file__).parent.glob("*.txt")):
        lines = [line for line in file.read_text(encoding="utf-8").split("\n") if line and not line.startswith("#")]
        sets[file.stem] = [(line[6:].replace("⏎", "\n"), line[:5].strip()) for line in lines]
    return sets
