"""Carries a binary file in one string: a path that the run was granted, or a base64 data URI."""

import base64
import io
from pathlib import Path
from typing import Any


def load(file: str) -> io.BytesIO:
    if file.startswith("data:"):
        _, marker, encoded = file.partition(";base64,")
        if not marker:
            raise ValueError("a data URI must have the form data:TYPE;base64,CONTENT")
        return io.BytesIO(base64.b64decode("".join(encoded.split()), validate=True))
    try:
        return io.BytesIO(Path(file).read_bytes())
    except OSError as error:
        raise ValueError(
            f"cannot read {file!r:.100} ({error.strerror}): give an absolute path that "
            "--read grants, or the content as data:;base64,CONTENT"
        ) from None


def deliver(content: io.BytesIO, media_type: str, save_as: str) -> dict[str, Any]:
    if not save_as:
        return {"file": f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"}
    path = Path(save_as)
    # Without a grant, the file would land in scratch space and vanish with the run.
    if not path.is_absolute():
        raise ValueError("save_as must be an absolute path in a folder that --write grants")
    try:
        with path.open("xb") as target:
            target.write(content.getvalue())
    except OSError as error:
        raise ValueError(
            f"cannot create {save_as} ({error.strerror}): name a new file in a folder that --write grants"
        ) from None
    return {"file": save_as}
