"""Run a whole study on tables of growing size: its time, its memory and what it adds to git.

    python benchmarks/pipeline_scale.py [ROWS ...] [--all-held-out] [--vault] [--keep FOLDER]

Each study has 20 features and supplied predictions, and goes through `sequester init`,
`dvc repro`, `sequester register`, `dvc repro`, a commit and `sequester verify`. With --vault, each
is run again with a custodian's `sequester look`, and must take at most 1.5 times the CPU time.
It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

FEATURES = 20
MOST_WITH_A_VAULT = 1.5
IDENTITY = "-c user.name=Benchmark -c user.email=benchmark@example.org"
ENVIRONMENT = os.environ | {
    "DVC_NO_ANALYTICS": "1",
    "GIT_AUTHOR_NAME": "Benchmark",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak memory of the largest process."""


def write_tables(folder: Path, rows: int) -> None:
    """Write cases with features of six decimals, and calibrated predictions that never tie."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    features = rng.normal(size=(FEATURES, rows)).round(6)
    risk = 1 / (1 + np.exp(1 - features[:5].sum(axis=0) / 2))
    ids = [f"case{number}" for number in rng.permutation(rows)]
    columns = {f"x{number}": values for number, values in enumerate(features)}
    labels = (rng.random(rows) < risk).astype(int)
    csv.write_csv(pa.table({"id": ids, **columns, "y": labels}), folder / "cases.csv")
    csv.write_csv(pa.table({"id": ids, "p": risk}), folder / "scores.csv")


def run(command: str, folder: Path) -> Cost:
    """Run a command, and count the processes that it starts too."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command.split(), cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            output.seek(0)
            sys.exit(f"`{command}` failed:\n{output.read()}")
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def megabytes_in_git(study: Path) -> tuple[float, float]:
    """Return the size of the tracked files, and that of the packed repository."""
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=study, text=True)
    tracked = sum((study / name).stat().st_size for name in names.split("\0") if name)
    run("git gc --quiet", study)
    packed = sum(path.stat().st_size for path in (study / ".git/objects/pack").iterdir())
    return tracked / 1e6, packed / 1e6


def measure(folder: Path, rows: int, *, all_held_out: bool, vault: bool = False) -> Cost:
    """Print the cost of each step, and return the whole."""
    folder.mkdir(parents=True)
    # Apart, since a child process starts with its parent's peak memory.
    writer = get_context("spawn").Process(target=write_tables, args=(folder, rows))
    writer.start()
    writer.join()
    study, table = folder / "study", "--test" if all_held_out else "--data"
    flags = f"{table} cases.csv --predictions scores.csv --id id --label y --score p"
    flags += " --vault vault" if vault else ""
    steps = [
        ("init", f"sequester init study {flags}", folder),
        ("first dvc repro", "dvc repro", study),
        ("register", "sequester register test", study),
        *([("look", "sequester look test --vault ../vault", study)] if vault else []),
        ("second dvc repro", "dvc repro", study),
        ("git add", "git add -A", study),
        ("git commit", f"git {IDENTITY} commit -m Look", study),
        ("verify", "sequester verify", study),
    ]
    title = f"{rows:,} {'in a vault' if vault else 'rows'}"
    print(f"\n{title:<20}{'seconds':>10}{'CPU':>10}{'peak MB':>10}")
    costs = []
    for name, command, where in steps:
        costs.append(run(command, where))
        show(name, costs[-1])
    whole = Cost(
        sum(cost.seconds for cost in costs),
        sum(cost.cpu_seconds for cost in costs),
        max(cost.megabytes for cost in costs),
    )
    show("all", whole)
    print("In git: {:.1f} MB of files, {:.1f} MB packed".format(*megabytes_in_git(study)))
    return whole


def show(name: str, cost: Cost) -> None:
    print(
        f"{name:<20}{cost.seconds:10.1f}{cost.cpu_seconds:10.1f}{cost.megabytes:10.0f}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--all-held-out", action="store_true", help="test on all rows, not on 30%%")
    parser.add_argument("--vault", action="store_true", help="compare with a study with a vault")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the studies")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        costs = [
            measure(folder / str(rows), rows, all_held_out=options.all_held_out)
            for rows in options.rows
        ]
        ratios = [
            measure(
                folder / f"{rows}-vault", rows, all_held_out=options.all_held_out, vault=True
            ).cpu_seconds
            / plain.cpu_seconds
            for rows, plain in zip(options.rows, costs, strict=True)
            if options.vault
        ]
    for rows, ratio in zip(options.rows, ratios, strict=False):
        print(f"\nWith a vault, {rows:,} rows took {ratio:.2f} times the CPU time.")
    if len(costs) > 1:
        first, last = costs[0], costs[-1]
        print(
            f"\nThe largest took {last.seconds / first.seconds:.1f} times as long as the smallest, "
            f"and {last.cpu_seconds / first.cpu_seconds:.1f} times the CPU time."
        )
    sys.exit(any(ratio > MOST_WITH_A_VAULT for ratio in ratios))


if __name__ == "__main__":
    main()
