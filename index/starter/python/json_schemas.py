"""Checks data against a JSON Schema. References to other documents are never fetched."""

from typing import Any

import jsonschema
from referencing import Registry


def validate(data: Any, schema: Any) -> dict[str, Any]:
    draft = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"the schema is wrong at {error.json_path}: {error.message}") from None
    errors = draft(schema, registry=Registry()).iter_errors(data)
    problems = [{"path": error.json_path, "message": error.message} for error in errors]
    return {"valid": not problems, "problems": problems}
