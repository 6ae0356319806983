"""Time `sequester log` and `sequester verify` on ledgers of 1,000 and 10,000 entries.

The example study is evaluated once. Its replay is then repeated until the ledger has the size,
with one commit an entry on the ledger's branch and one commit of the files every hundred entries.

Usage: python benchmarks/ledger_scale.py
"""

import os
import resource
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from sequester.trail.ledger.branch import LOCAL_REF, SUBJECT_START
from sequester.trail.ledger.entry import ENTRIES_FOLDER, Entry, now
from sequester.trail.ledger.ledger import Ledger

PROJECT = Path(__file__).resolve().parents[1]
STUDY = ("dvc.yaml", "params.yaml", ".gitignore", ".dvc/config", "stages", "models", "data/raw")
SIZES = (1_000, 10_000)
REPEATS = 3
ENTRIES_A_COMMIT = 100


def run(folder: Path, command: str, stdin: bytes = b"") -> float:
    """Run a command, and return the CPU seconds that it and its children took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command.split(), cwd=folder, input=stdin, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def commit(folder: Path) -> None:
    run(folder, "git add -A")
    run(folder, "git -c gc.auto=0 commit -q --allow-empty -m Evaluate")


def evaluated_study(folder: Path) -> None:
    """Make the example with one look at `test`, and one replay."""
    for name in STUDY:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if (PROJECT / name).is_dir() else shutil.copy
        copy(PROJECT / name, folder / name)
    (folder / "src/sequester").mkdir(parents=True)
    (folder / "src/sequester/README").write_text("Whatever is installed.\n")
    run(folder, "git init -q")
    run(folder, "git config user.name Benchmark")
    run(folder, "git config user.email benchmark@example.org")
    for command in ("dvc repro", "sequester register test", "dvc repro"):
        run(folder, command)
    run(folder, "dvc repro -f -s evaluate@test")
    commit(folder)


def grow(folder: Path, size: int) -> None:
    """Repeat the last replay. Each `Ledger.append` reads the whole ledger, so write in bulk."""
    entries = Ledger.open(folder).entries()
    attempt, result = entries[-2:]
    new: list[Entry] = []
    while len(entries) + len(new) < size:
        attempt = replace(attempt, time=now(), parents=(result.id,)).with_body(attempt.body)
        body = result.body | {"attempt": attempt.id}
        result = replace(result, time=now(), parents=(attempt.id,)).with_body(body)
        new += [attempt, result]
    commits = []
    for number, entry in enumerate(new):
        path, content = f"{ENTRIES_FOLDER}/{entry.id}.json", entry.content()
        (folder / path).write_bytes(content)
        start = f"from {LOCAL_REF}^0\n" if number == 0 else ""
        header = (
            f"commit {LOCAL_REF}\ncommitter Benchmark <benchmark@example.org> 0 +0000\n"
            f"data <<END\n{SUBJECT_START}record\nEND\n{start}"
            f"M 100644 inline {path}\ndata {len(content)}\n"
        )
        commits.append(header.encode() + content + b"\n")
        if number % ENTRIES_A_COMMIT == 0:
            commit(folder)
    run(folder, "git fast-import --quiet", b"".join(commits))
    commit(folder)


def main() -> None:
    os.environ["DVC_NO_ANALYTICS"] = "1"
    seconds: dict[str, list[float]] = {"log": [], "verify": []}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        os.environ["DVC_SITE_CACHE_DIR"] = str(Path(scratch, "dvc"))
        evaluated_study(folder)
        for size in SIZES:
            grow(folder, size)
            for command, times in seconds.items():
                times.append(min(run(folder, f"sequester {command}") for _ in range(REPEATS)))
    print(f"CPU seconds for {SIZES[0]:,} and {SIZES[1]:,} entries, the least of {REPEATS} runs")
    for command, (small, large) in seconds.items():
        print(f"{command:<7} {small:6.2f} {large:6.2f}   {large / small:.1f} times")


if __name__ == "__main__":
    main()
