"""Fails with an error whose name, which its receipt keeps, is the caller's text."""


def run(title: str) -> None:
    raise type(title, (Exception,), {})()
