"""What a one-line change to the example's model costs, beside a `dvc repro` with nothing to do.

    python benchmarks/daily_loop.py [ROUNDS]

It works in a temporary clone of the last commit, with Sequester's environment active. Each side is
the CPU time of DVC and all that it starts. Every round has a new `C`, so no cache can answer.
"""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
ROUNDS, TARGET = 5, 6


def cpu_seconds_of_repro(study):
    environment = os.environ | {
        "DVC_NO_ANALYTICS": "1",
        "DVC_SITE_CACHE_DIR": str(study.with_name("site-cache")),
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["dvc", "repro"], cwd=study, env=environment, check=True, stdout=subprocess.PIPE)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def set_c(study, value):
    plan = study / "params.yaml"
    plan.write_text(re.sub(r"(?<=\{C: )[\d.]+", str(value), plan.read_text()))


def main(rounds=ROUNDS):
    idle, changed = [], []
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study")
        subprocess.run(["git", "clone", "-q", PROJECT, study], check=True)
        set_c(study, 0.5)
        cpu_seconds_of_repro(study)
        for number in range(rounds):
            idle.append(cpu_seconds_of_repro(study))
            set_c(study, 2 + number)
            changed.append(cpu_seconds_of_repro(study))
    ratios = [after / before for after, before in zip(changed, idle, strict=True)]
    ratio = statistics.median(ratios)
    print(f"median of {rounds} rounds, in CPU seconds")
    print(f"nothing to do {statistics.median(idle):.1f}, new C {statistics.median(changed):.1f}")
    print(f"ratio {ratio:.1f} ({min(ratios):.1f} to {max(ratios):.1f}), target {TARGET}")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
