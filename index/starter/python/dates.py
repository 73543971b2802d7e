"""Parses dates and calculates with them, refusing whatever it would have to guess."""

import re
from datetime import date, datetime, timedelta, timezone
from itertools import islice
from typing import Any

import moments
from dateutil import parser
from dateutil.relativedelta import relativedelta

NUMERIC = r"(?<![\d:.])(\d{1,4})[-/., ]+(\d{1,2})[-/., ]+(\d{1,4})(?![\d:])"
SCHEDULES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def settle(match: "re.Match[str]", order: str, century: int) -> str:
    """Rewrites an all-numeric date in ISO order, if it has exactly one reading."""
    parts = match.groups()
    readings = {}
    for candidate in ["YMD"] if len(parts[0]) == 4 else [order] if order else ["DMY", "MDY", "YMD"]:
        year, month, day = (parts[candidate.index(letter)] for letter in "YMD")
        try:
            readings[date(int(year) + (century if len(year) < 3 else 0), int(month), int(day))] = candidate
        except ValueError:
            continue
    if max(map(len, parts)) < 4 and not century:
        raise ValueError(f"{match[0]} has no four-digit year: write it in full, or set century")
    if not readings:
        raise ValueError(f"{match[0]} is not a day of the calendar" + (f" in {order} order" if order else ""))
    if len(readings) > 1:
        choices = " or ".join(f"{name} for {day}" for day, name in readings.items())
        raise ValueError(f"{match[0]} is ambiguous: set order to {choices}")
    return next(iter(readings)).isoformat()


def fixed_offset(name: "str | None", seconds: "int | None") -> "timezone | None":
    if seconds is None and name:
        raise ValueError(f"{name} can mean several time zones: write an offset, such as -05:00")
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def parse(text: str, order: str = "", century: int = 0) -> dict[str, Any]:
    moments.check_precision(text)

    class Calendar(parser.parserinfo):  # type: ignore[misc]
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            if year >= 100 or century_specified:
                return year
            if not century:
                raise ValueError("the year must have four digits")
            if not order:
                raise ValueError("the day and a two-digit year can be confused: set order")
            return century + year

    calendar, words = Calendar(yearfirst=order == "YMD"), re.findall("[A-Za-z]+", text)
    named_month = any(map(calendar.month, words))
    settled, numeric = (
        re.subn(NUMERIC, lambda match: settle(match, order, century), text, count=1)
        if not named_month
        else (text, 0)
    )
    if not (named_month or numeric or re.match(r"\s*[12]\d{7}(\d{4}|\d{6})?(?!\d)", text)):
        raise ValueError(f"{text!r} needs a year, a month in digits or English, and a day")
    # dateutil gives UTC+3 the sign that POSIX does, the opposite of what people mean.
    settled = re.sub(r"(?:UTC|GMT) ?(?=[-+]\d)", "", settled)
    # Whatever differs between two defaults was not in the text.
    first, second = (
        parser.parse(settled, calendar, default=default, tzinfos=fixed_offset)
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 15, 1))
    )
    if missing := [
        part for part in ("year", "month", "day") if getattr(first, part) != getattr(second, part)
    ]:
        raise ValueError(f"{text!r} has no {' or '.join(missing)}")
    if any(calendar.weekday(word) not in (None, first.weekday()) for word in words):
        raise ValueError(f"the weekday is wrong: {first.date()} is a {first:%A}")
    return {"date": (first if first.hour == second.hour else first.date()).isoformat()}


def add(date: str, **amounts: int) -> dict[str, Any]:
    moment = moments.read(date) + relativedelta(**amounts)
    timed = moments.has_time(date) or any(map(amounts.get, ("hours", "minutes", "seconds")))
    return {"date": (moment if timed else moment.date()).isoformat()}


def difference(date: str, other: str) -> dict[str, Any]:
    start, end = moments.read(date), moments.read(other)
    if (start.tzinfo is None) != (end.tzinfo is None):
        raise ValueError("only one of the dates has a UTC offset: give both one, or neither")
    parts = relativedelta(end, start)
    units = ("years", "months", "days", "hours", "minutes", "seconds")
    return {
        "total_days": (end - start) / timedelta(days=1),
        "total_seconds": (end - start).total_seconds(),
        "calendar": {unit: getattr(parts, unit) for unit in units},
    }


def convert_timezone(date: str, to: str, timezone: str = "") -> dict[str, Any]:
    moment = moments.read(date)
    if not moment.tzinfo and not timezone:
        raise ValueError(f"{date} has no UTC offset: set timezone to the zone that it is in")
    converted = moments.place(moment, timezone).astimezone(moments.zone(to))
    return {"date": converted.isoformat(), "abbreviation": converted.tzname()}


def cron_next(expression: str, date: str = "", timezone: str = "UTC", count: int = 5) -> dict[str, Any]:
    from cronsim import CronSim

    zone = moments.zone(timezone)
    after = moments.place(moments.read(date), timezone).astimezone(zone) if date else datetime.now(zone)
    schedule = CronSim(SCHEDULES.get(expression.strip(), expression), after)
    return {"data": [moment.isoformat() for moment in islice(schedule, count)], "text": schedule.explain()}
