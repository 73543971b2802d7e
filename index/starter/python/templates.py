"""Renders Jinja templates, which reach nothing but their data."""

from typing import Any

from jinja2 import DictLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment


def render(template: str, data: Any, escape_html: bool = False) -> dict[str, Any]:
    environment = SandboxedEnvironment(
        loader=DictLoader({}), undefined=StrictUndefined, autoescape=escape_html, keep_trailing_newline=True
    )
    try:
        compiled = environment.from_string(template)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from None
    return {"text": compiled.render({"data": data, **(data if isinstance(data, dict) else {})})}
