"""Narrow rows by what the user typed: words, and `field:value`."""

from collections.abc import Callable, Sequence

from sadhana.core.messages import Json


def narrow(rows: Sequence[Json], query: str, fields: Sequence[str]) -> Sequence[Json]:
    """The rows that match every term, in any letter case. A bare word may be in any of `fields`."""
    for term in query.lower().replace(": ", ":").split():
        rows = list(filter(_test(term, fields), rows))
    return rows


def _test(term: str, fields: Sequence[str]) -> Callable[[Json], bool]:
    field, colon, value = term.partition(":")
    if not colon or field not in fields:
        return lambda row: any(term in _text(row, name) for name in fields)
    if field == "id":
        return lambda row: value in ("", _text(row, "id"))
    return lambda row: value in _text(row, field)


def _text(row: Json, field: str) -> str:
    return str(row[field] or "").lower()
