"""The workflow systems, one module each. `base.System` is what they have in common."""

from sadhana.shepherd.findings import Argv
from sadhana.shepherd.options import position
from sadhana.shepherd.systems import command, slurm
from sadhana.shepherd.systems.base import System
from sadhana.shepherd.systems.nested import ENGINES

SYSTEMS: tuple[System, ...] = (*ENGINES, slurm, command)


def system_for(argv: Argv) -> System:
    return next((system for system in SYSTEMS if position(argv, system.NAME) is not None), command)


def system_named(name: str) -> System:
    return next(system for system in SYSTEMS if name == system.NAME)
