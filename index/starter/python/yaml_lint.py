"""Checks YAML for mistakes of syntax and style."""

from typing import Any

from yamllint import config, linter


def lint(text: str, strict: bool = False) -> dict[str, Any]:
    rules = config.YamlLintConfig(f"extends: {'default' if strict else 'relaxed'}")
    if not strict:
        rules.rules["new-lines"] = rules.rules["line-length"] = False
    problems = [
        {"line": found.line, "column": found.column, "rule": found.rule or "syntax", "message": found.desc}
        for found in linter.run(text.removeprefix("\ufeff"), rules)
    ]
    return {"valid": not problems, "problems": problems}
