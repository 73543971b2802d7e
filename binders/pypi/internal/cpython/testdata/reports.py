# mypy: ignore-errors
"""Reads granted files with real packages, and writes new ones."""


def resize(source: str, destination: str, width: int, height: int) -> None:
    from PIL import Image

    Image.open(source).resize((width, height)).save(destination)


def summarize(source: str, destination: str) -> None:
    import pandas

    pandas.read_csv(source).groupby("city").sum().to_csv(destination)
