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
            f"cannot read {file!r:.100} ({error.strerror}): grant it with --mount HOST:GUEST and give "
            "its GUEST path, or give the content as data:;base64,CONTENT"
        ) from None


def deliver(content: io.BytesIO, media_type: str, save_as: str) -> dict[str, Any]:
    if not save_as:
        return {"file": f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"}
    path = Path(save_as)
    try:
        # /dev/shm is always scratch space, which /tmp shares unless it was granted.
        if path.parent.stat().st_dev != Path("/dev/shm").stat().st_dev:
            with path.open("xb") as target:
                target.write(content.getvalue())
            return {"file": save_as}
        cause = "it would vanish with the sandbox"
    except OSError as error:
        cause = str(error.strerror)
    raise ValueError(f"cannot create {save_as} ({cause}): name a new file under a --mount HOST:GUEST:rw")
