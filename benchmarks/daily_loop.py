"""What a one-line change to the example's model costs, beside a `dvc repro` with nothing to do.

    python benchmarks/daily_loop.py [ROUNDS]

It works in temporary folders, with Sequester's environment active: a clone of the last commit,
whose sets have had their looks, and `sequester init --example`, where nothing is registered. Times
are the CPU time of DVC and all that it starts. Every round has a new `C`, so no cache can answer.
The floor is the ratio if the stages did nothing but import the libraries in `LIBRARIES`.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PROJECT = Path(__file__).resolve().parents[1]
ROUNDS, TARGET = 5, 6
LIBRARIES = {
    "train_predict": "pandas, pyarrow.parquet, sklearn.compose, sklearn.impute",
    "evaluate@validation": "pandas, pyarrow.parquet",
    "bootstrap_ci@validation": "pandas, pyarrow.parquet",
    "report": "jinja2, matplotlib.backends.backend_svg, matplotlib.figure",
}

# As the `dvc` program does, but telling its own time from that of the stages.
REPRO = """
import os, sys
from dvc.cli import main
code = main(["repro"])
times = os.times()
print(times.user + times.system, times.children_user + times.children_system)
sys.exit(code)
"""


def run(folder, *words):
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def repro(study):
    """Return the CPU seconds of DVC itself, and of the stages."""
    return [float(word) for word in run(study, sys.executable, "-c", REPRO).split()[-2:]]


def import_time(study, modules):
    """Return the CPU seconds of a process that only imports, and looks for no garbage."""
    code = f"import gc, time; gc.disable(); import {modules}; print(time.process_time())"
    return float(run(study, sys.executable, "-c", code))


def set_c(study, value):
    plan = study / "params.yaml"
    plan.write_text(re.sub(r"(?<=\{C: )[\d.]+", str(value), plan.read_text()))


def measure(study, rounds):
    """Print a study's row, and return its ratio."""
    set_c(study, 0.5)
    repro(study)
    idle, changed, imports = [], [], []
    for number in range(rounds):
        idle.append(sum(repro(study)))
        set_c(study, 2 + number)
        changed.append(repro(study))
        imports.append(sum(import_time(study, modules) for modules in LIBRARIES.values()))
    ratios = np.sum(changed, axis=1) / idle
    floors = (np.array(changed)[:, 0] + imports) / idle
    own, stages = np.median(changed, axis=0)
    print(
        f"{study.name}: nothing to do {np.median(idle):.1f}; new C {own:.1f} in DVC and "
        f"{stages:.1f} in the stages; ratio {np.median(ratios):.1f} "
        f"({ratios.min():.1f} to {ratios.max():.1f}); floor {np.median(floors):.1f}"
    )
    return np.median(ratios)


def main(rounds=ROUNDS):
    print(f"Medians of {rounds} rounds, in CPU seconds. The target is a ratio of {TARGET}.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(DVC_NO_ANALYTICS="1", DVC_SITE_CACHE_DIR=str(Path(folder, "site-cache")))
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        run(folder, "git", "clone", "-q", PROJECT, "looked")
        run(folder, "sequester", "init", "unregistered", "--example")
        ratios = [measure(Path(folder, name), rounds) for name in ("looked", "unregistered")]
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
