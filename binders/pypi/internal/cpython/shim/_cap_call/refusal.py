"""Failures of the call itself, as opposed to exceptions of the function."""


class Refusal(BaseException):
    """It is no Exception, so that a package's own handlers let it through."""

    def __init__(self, kind: str, type_name: str, message: str) -> None:
        super().__init__(message)
        self.reply = {"kind": kind, "type": type_name, "message": printable(message)}


def bad_input(message: str) -> Refusal:
    return Refusal("bad_input", "TypeError", message)


def printable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def full_name(kind: type) -> str:
    return kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
