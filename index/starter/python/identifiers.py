"""Checks the form of addresses, account numbers and versions. Nothing is looked up."""

from typing import Any


def email(text: str) -> dict[str, Any]:
    import email_validator

    try:
        address = email_validator.validate_email(text.strip(), check_deliverability=False)
    except email_validator.EmailNotValidError as error:
        return {"valid": False, "reason": str(error)}
    return {"valid": True, "normalized": address.normalized}


def iban(text: str) -> dict[str, Any]:
    from stdnum import exceptions, iban

    try:
        return {"valid": True, "normalized": iban.validate(text, check_country=False)}
    except exceptions.ValidationError as error:
        return {"valid": False, "reason": str(error)}


def compare_versions(version: str, other: str) -> dict[str, Any]:
    from semver import Version

    first, second = (
        Version.parse(text.strip().removeprefix("v"), optional_minor_and_patch=True)
        for text in (version, other)
    )
    order = first.compare(second)
    return {"order": order, "newest": other if order < 0 else version}
