"""Where Temporal is, and whether anything listens there. The SDK takes a second to import, and this does without."""

import re
import socket

from sadhana.core.errors import SadhanaError, UsageError

DEFAULT_PORT = 7233


class TemporalError(SadhanaError):
    """Temporal cannot be reached, or refuses us."""


def read_address(given: str) -> tuple[str, int]:
    found = re.fullmatch(
        r"(\[[0-9a-fA-F:.]+\]|[\w-]{1,63}(?:\.[\w-]{1,63})*\.?)(?::([0-9]{1,5}))?", given.strip(), re.ASCII
    )
    if not found or not 0 < int(found[2] or DEFAULT_PORT) < 65536:
        raise UsageError("SADHANA_TEMPORAL (fleet.temporal) is not an address. Write it as host:7233, with no scheme.")
    return found[1], int(found[2] or DEFAULT_PORT)


def unreachable(address: str, why: str) -> TemporalError:
    return TemporalError(f"Temporal at {address} cannot be reached: {why}. Start it, or check SADHANA_TEMPORAL.")


def knock(address: str) -> None:
    host, port = read_address(address)
    try:
        socket.create_connection((host.strip("[]"), port), timeout=2).close()
    except OSError as error:
        raise unreachable(address, error.strerror or str(error)) from None
