"""Reads ISO 8601 dates and places them in time zones."""

import re
import zoneinfo
from datetime import datetime

from dateutil.parser import isoparse


def check_precision(text: str) -> None:
    if re.search(r":\d\d[.,]\d{6}0*[1-9]", text):
        raise ValueError(f"{text!r} is finer than a microsecond: round it to six decimals")


def read(text: str) -> datetime:
    check_precision(text)
    try:
        moment: datetime = isoparse(text)
    except ValueError as error:
        raise ValueError(f"{text!r} is not an ISO 8601 date: {error}") from None
    return moment


def has_time(text: str) -> bool:
    return len(text) > len("YYYY-MM-DD")


def zone(name: str) -> zoneinfo.ZoneInfo:
    zoneinfo.reset_tzpath([])  # the pinned tzdata, whatever the runtime holds
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not an IANA time zone, such as Europe/Paris or UTC") from None


def place(moment: datetime, name: str) -> datetime:
    """Gives a local time its zone, unless a change of the clocks skips or repeats it."""
    if moment.tzinfo:
        return moment
    first, second = (moment.replace(tzinfo=zone(name), fold=fold) for fold in (0, 1))
    if first.timestamp() > second.timestamp():
        raise ValueError(f"{moment.isoformat()} does not exist in {name}: the clocks went forward")
    if first.timestamp() < second.timestamp():
        raise ValueError(
            f"that time occurs twice in {name}: write {first.isoformat()} or {second.isoformat()}"
        )
    return first
