"""Dated facts: a subject, a predicate and an object that held for some time."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from sadhana.core.errors import UsageError
from sadhana.store import facts
from sadhana.store.database import Database
from sadhana.store.facts import Fact

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def connect(db: Database, new: Fact) -> Fact:
    """Store a fact once. With the same start, or none, it restates the one that is there, and may end it."""
    with db.transaction():
        known = facts.find(db, new.subject, new.predicate, new.object)
        same = (old for old in known if (old.valid_from, old.valid_to) == (new.valid_from, new.valid_to))
        restated = (
            old
            for old in known
            if (old.valid_to is None if new.valid_from is None else old.valid_from == new.valid_from)
        )
        old = next(same, None) or next(restated, None)
        return facts.put(db, checked(replace(old, valid_to=new.valid_to) if old else new))


def checked(fact: Fact) -> Fact:
    if fact.valid_from is not None and fact.valid_to is not None and fact.valid_to <= fact.valid_from:
        start, end = format_date(fact.valid_from), format_date(fact.valid_to)
        raise UsageError(f"The fact would end ({end}) no later than it starts ({start}). Give a later end.")
    return fact


def parse_date(value: str | int | None) -> int | None:
    """Epoch milliseconds, from those or from an ISO 8601 date or time. Without a zone it is UTC."""
    if value is None or value == "":
        return None
    text = str(value).strip()
    try:
        if re.fullmatch(r"[0-9]{12,14}", text):
            return int(text)
        moment = datetime.fromisoformat(text.upper())
        return (moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) - _EPOCH) // _MILLISECOND
    except (ValueError, OverflowError):
        raise UsageError(
            f"'{text[:40]}' is not a date. Write it as 2026-03-01, 2026-03-01T14:30:00Z or epoch milliseconds."
        ) from None


def format_date(time: int | None) -> str | None:
    if time is None:
        return None
    return (_EPOCH + time * _MILLISECOND).isoformat().removesuffix("T00:00:00+00:00").replace("+00:00", "Z")
