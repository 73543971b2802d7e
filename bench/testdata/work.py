"""The benchmarks' own wheel. As a script it takes a function's name, and a file of its arguments."""

import os
import sys


def same(value: object) -> object:
    return value


def letters(count: int) -> str:
    return "x" * count


def compute(rounds: int) -> int:
    squares = {}
    for n in range(rounds):
        squares[n % 100_003] = str(n * n)
    return sum(map(len, sorted(squares.values())))


def churn(folder: str, rounds: int) -> int:
    """Writes, lists, reads and removes a hundred files in each round."""
    total = 0
    for _ in range(rounds):
        for n in range(100):
            with open(f"{folder}/{n}", "wb") as file:
                file.write(bytes(4096))
        for entry in list(os.scandir(folder)):
            with open(entry, "rb") as source:
                total += len(source.read()) + entry.stat().st_size
            os.unlink(entry)
    return total


if __name__ == "__main__":
    import json

    with open(sys.argv[2], "rb") as arguments:
        print(json.dumps(globals()[sys.argv[1]](*json.load(arguments)), separators=(",", ":")))
