"""Words what went wrong. Only a call that fails imports this."""

import os

from .refusal import Refusal, bad_input, full_name, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SHIM = os.path.dirname(__file__) + "/"
SITE_PACKAGES = os.path.dirname(os.path.dirname(__file__)) + "/"
MAX_FRAMES = 50
MAX_MESSAGE = 16 << 10


def message_of(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        return "(its message could not be read)"
    return printable(message if len(message) <= MAX_MESSAGE else message[:MAX_MESSAGE] + "…")


def describe(error: BaseException) -> "dict[str, object]":
    frames = []
    step = error.__traceback__
    while step:
        code = step.tb_frame.f_code
        # Cython gives its frames relative names.
        name = code.co_filename.removeprefix(SITE_PACKAGES)
        if not name.startswith(("/", "<frozen ")) and not code.co_filename.startswith(SHIM):
            frames.append(printable(f"{name}:{step.tb_lineno} in {code.co_name}"))
        step = step.tb_next
    if len(frames) > MAX_FRAMES:
        del frames[MAX_FRAMES // 2 : -MAX_FRAMES // 2]
    message = message_of(error)
    if error.__cause__:
        message += f" (caused by {full_name(type(error.__cause__))}: {message_of(error.__cause__)})"
    return {"kind": "exception", "type": full_name(type(error)), "message": message, "frames": frames}


def no_such_member(owner: object, owner_name: str, name: str) -> Refusal:
    import difflib

    offered = [other for other in dir(owner) if name.startswith("_") or not other.startswith("_")]
    by_lower_case = {other.lower(): other for other in offered}
    nearest = [by_lower_case[match] for match in difflib.get_close_matches(name.lower(), by_lower_case)]
    suggestion = f"; the nearest names are {', '.join(nearest)}" if nearest else ""
    return Refusal("no_such_symbol", "AttributeError", f"{owner_name} has no {name}{suggestion}")


def blame_input(
    error: TypeError, function: "Any", name: str, args: "list[object]", kwargs: "dict[str, object]"
) -> None:
    """Refuses the input if error came from passing the arguments, not from the function's work."""
    if type(error) is not TypeError:
        return
    import inspect

    entered = bool(error.__traceback__ and error.__traceback__.tb_next)
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        if entered:
            return
        raise bad_input(f"{name}: {message_of(error)}") from None
    if entered:
        # A decorator's frame comes first, and may have supplied arguments of its own.
        if "argument" not in message_of(error):
            return
        try:
            signature.bind(*args, **kwargs)
            return
        except TypeError:
            pass
    raise bad_input(f"{message_of(error)}; {name} takes {signature}") from None
