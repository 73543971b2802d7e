"""Types and values with a JSON form of their own."""

import dataclasses
import enum
from typing import NamedTuple


class Colour(enum.Enum):
    RED = "red"
    PAIR = (1, b"a")


@dataclasses.dataclass
class Node:
    name: str
    children: list["Node"]


class Point(NamedTuple):
    x: int
    y: int


def cyclic() -> Node:
    node = Node("root", [])
    node.children.append(node)
    return node


def nested(depth: int) -> object:
    value: object = 0
    for _ in range(depth):
        value = [value]
    return value
