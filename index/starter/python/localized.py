"""Writes dates and numbers as a locale does."""

import copy
import decimal
from typing import Any

import moments
from babel import dates, numbers


def format_date(date: str, locale: str = "en-US", format: str = "long") -> dict[str, Any]:
    moment, locale = moments.read(date), locale.replace("-", "_")
    write = dates.format_datetime
    if format in ("short", "medium", "long", "full"):
        if not moments.has_time(date):
            write = dates.format_date
        elif not moment.tzinfo and format in ("long", "full"):
            # These styles would name a zone that the date does not have.
            day = dates.format_date(moment, format, locale)
            time = dates.format_time(moment, "medium", locale=locale)
            return {"text": dates.get_datetime_format(format, locale).replace("'", "").format(time, day)}
    return {"text": write(moment, format, locale=locale)}


def format_number(
    value: "float | str",
    locale: str = "en-US",
    currency: str = "",
    percent: bool = False,
    decimals: "int | None" = None,
) -> dict[str, Any]:
    locale = locale.replace("-", "_")
    if currency and percent:
        raise ValueError("set currency or percent, not both")
    if currency:
        numbers.validate_currency(currency)
    formats = numbers.Locale.parse(locale)
    pattern = copy.copy(
        formats.currency_formats["standard"]
        if currency
        else (formats.percent_formats if percent else formats.decimal_formats)[None]
    )
    if decimals is not None:
        pattern.frac_prec = (decimals, decimals)
    with decimal.localcontext(decimal.Context(prec=len(str(value)) + 400, rounding=decimal.ROUND_HALF_UP)):
        text = pattern.apply(
            decimal.Decimal(str(value)),
            formats,
            currency=currency or None,
            currency_digits=decimals is None,
            decimal_quantization=decimals is not None,
        )
    return {"text": text}
