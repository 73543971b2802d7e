"""Compares the miner with real imports, name by name. It installs and runs the projects, unconfined.

Usage, from the folder above: python3 -m testdata.measure SCRATCH PROJECT...
The names behind each figure are left in SCRATCH/PROJECT/misses.json.
"""

import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path

from miner.catalog import catalog
from miner.exports import Artifact
from miner.finder import Site
from miner.resolve import resolve

Scores = dict[str, tuple[list[str], int]]


def measure(home: Path, project: str) -> Scores:
    """For each figure, the names that went wrong and the number tried."""
    if not home.exists():
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, home], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "--only-binary", ":all:", "-p", home, project], check=True
        )
    (site,) = map(str, home.glob("lib/*/site-packages"))
    (installed,) = importlib.metadata.distributions(name=project, path=[site])
    files = [str(file) for file in installed.files or () if ".." not in file.parts]

    listed = catalog(Artifact(Site(site, files)))
    (home / "listed.json").write_text(json.dumps([candidate["path"] for candidate in listed]))
    script = Path(__file__).with_name("truth.py")
    command = [str(home / "bin/python"), "-I", str(script), project, "listed.json", "truth.json"]
    subprocess.run(command, cwd=home, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    truth = json.loads((home / "truth.json").read_text())

    artifact = Artifact(Site(site, files))

    def judged(paths: list[str], exist: bool) -> tuple[list[str], int]:
        return [path for path in paths if ("target" in resolve(artifact, path)) != exist], len(paths)

    return {
        "accepted": judged(truth["paths"], True),
        "methods accepted": judged(truth["methods"], True),
        "listed": (truth["unlisted"], truth["objects"]),
        "listed are real": (truth["unreal"], len(listed)),
        "misspelt refused": judged(truth["misspelt"], False),
    }


def main(scratch: str, *projects: str) -> None:
    sys.path[:] = [path for path in sys.path if path.startswith(sys.base_prefix) and "-packages" not in path]
    counts: dict[str, list[tuple[int, int]]] = {}
    for project in projects:
        home = Path(scratch, project).absolute()
        scores = measure(home, project)
        (home / "misses.json").write_text(json.dumps({name: wrong for name, (wrong, _) in scores.items()}))
        for name, (wrong, tried) in scores.items():
            counts.setdefault(name, []).append((tried - len(wrong), tried))
        print(f"{project:20}", *(f"{c[-1][0]:6}/{c[-1][1]:<6}" for c in counts.values()), flush=True)
    for name, pairs in counts.items():
        right, tried = map(sum, zip(*pairs))
        shares = [right / tried for right, tried in pairs if tried]
        print(f"{name}: {right}/{tried} = {right / max(tried, 1):.2%}", end="")
        print(f"; mean of projects {sum(shares) / max(len(shares), 1):.2%}")


main(*sys.argv[1:])
