"""Functions that behave in all the ways that a call must cope with."""

import functools
import importlib
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

CONSTANT = 1


class Modules(dict[str, object]):
    def __missing__(self, name: str) -> object:
        try:
            return importlib.import_module(name)
        except ImportError:
            raise KeyError(name) from None


def evaluate(expression: str) -> object:
    """Imports each module that the expression names."""
    return eval(expression, {"__name__": __name__}, Modules())


def show(*args: object, **kwargs: object) -> str:
    return ascii(args) + ascii(kwargs)


def add(a: int, b: int = 1) -> int:
    return a + b


def logged(function: Callable[..., int]) -> Callable[..., int]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> int:
        return function(*args, **kwargs)

    return wrapper


decorated = logged(add)


def noisy() -> str:
    print('{"value": "printed"}')
    print("warned", file=sys.stderr)
    return "returned"


def leave(status: int) -> None:
    print("leaving", end="")
    sys.exit(status)


def fail() -> None:
    import json

    json.loads("{")


def fail_late() -> Iterator[int]:
    yield 1
    raise LookupError("caf\udce9")


async def later(value: object) -> object:
    import asyncio

    await asyncio.sleep(0)
    return value


async def count(stop: int) -> AsyncIterator[int]:
    for number in range(stop):
        yield number


class Counter:
    def __init__(self, start: int = 0, step: int = 1) -> None:
        self.start, self.step = start, step

    def after(self, steps: int = 1) -> int:
        return self.start + steps * self.step

    @property
    def doubled(self) -> int:
        return self.start * 2

    @classmethod
    def name(cls, suffix: str) -> str:
        return cls.__name__ + suffix

    @staticmethod
    def negate(number: int) -> int:
        return -number
