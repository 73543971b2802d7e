"""Parses and finds telephone numbers."""

from typing import Any

import phonenumbers
from phonenumbers import PhoneNumberFormat, PhoneNumberType


def region_of(country: str) -> "str | None":
    if country and country.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError(f"{country} is not an ISO 3166 country code, such as US or GB")
    return country.upper() or None


def describe(number: Any) -> dict[str, Any]:
    return {
        "e164": phonenumbers.format_number(number, PhoneNumberFormat.E164),
        "international": phonenumbers.format_number(number, PhoneNumberFormat.INTERNATIONAL),
        "national": phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL),
        "country": phonenumbers.region_code_for_number(number),
        "type": PhoneNumberType.to_string(phonenumbers.number_type(number)).lower(),
    }


def parse(text: str, country: str = "") -> dict[str, Any]:
    if not country and "+" not in text:
        raise ValueError("the number does not start with + and a country code: set country")
    number = phonenumbers.parse(text, region_of(country))
    return {"valid": phonenumbers.is_valid_number(number), **describe(number)}


def find(text: str, country: str = "") -> dict[str, Any]:
    matches = phonenumbers.PhoneNumberMatcher(text, region_of(country), max_tries=len(text))
    return {"data": [{"text": match.raw_string, **describe(match.number)} for match in matches]}
