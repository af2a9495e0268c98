"""Errors that a user can act on. Each message names the cause and the way out."""

from collections.abc import Iterable


class SadhanaError(Exception):
    """The work was not done. Fronts print the message and exit with `exit_code`."""

    exit_code = 1


class NotFoundError(SadhanaError):
    """The thing named does not exist."""


class StoreError(SadhanaError):
    """The store cannot be read or written."""


class DiskFullError(StoreError):
    """The store's disk or quota is full."""


class UsageError(SadhanaError):
    """An argument or a setting is wrong."""

    exit_code = 2


class BlockedError(SadhanaError):
    """A person is needed."""

    exit_code = 3


class ModelError(SadhanaError):
    """The model could not be reached, or refused the request."""

    exit_code = 4


class ContextOverflowError(ModelError):
    """The request does not fit the model's window."""


class CancelledError(SadhanaError):
    """The user, or the engine, asked for the work to end."""

    exit_code = 130


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing when none is near."""
    import difflib

    near = difflib.get_close_matches(name.lower(), list(known), n=1, cutoff=0.5)
    return f" Did you mean '{near[0]}'?" if near else ""
