"""Time `dvc repro -f` on the example against a `dvc repro` with nothing to do.

Run it on an idle machine: python benchmarks/replay.py. It works in a temporary clone.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
TARGET = 25
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def seconds(folder: Path, *command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone")
        seconds(PROJECT, "git", "clone", "-q", ".", str(clone))
        seconds(clone, "dvc", "repro", "-f")
        idle = statistics.median(seconds(clone, "dvc", "repro") for _ in range(5))
        forced = statistics.median(seconds(clone, "dvc", "repro", "-f") for _ in range(3))
    print(f"nothing to do {idle:.2f} s, forced {forced:.1f} s: {forced / idle:.1f} times")
    sys.exit(forced / idle > TARGET)


if __name__ == "__main__":
    main()
