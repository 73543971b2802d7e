"""Lists public holidays."""

from typing import Any

import holidays


def of_year(country: str, year: int, subdivision: str = "") -> dict[str, Any]:
    found = holidays.country_holidays(country.upper(), subdivision or None, year, language="en_US")
    if not found.start_year <= year <= found.end_year:
        raise ValueError(f"the holidays of {country} are known from {found.start_year} to {found.end_year}")
    return {"data": [{"date": day.isoformat(), "name": name} for day, name in sorted(found.items())]}
