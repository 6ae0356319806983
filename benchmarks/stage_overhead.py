"""What the benchmark stage costs on one core, beside a bare loop over the same fits.

    python benchmarks/stage_overhead.py

Each side is a fresh process, timed from start to end in CPU seconds, with nothing kept from
before. Both fit two random forests on 29 splits of one table and score them by AUC. The forests
are sized so that a fit takes about 0.1 s, the shortest for which the target of 1.2 is set.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.ensemble import RandomForestClassifier

STAGES = Path(__file__).resolve().parents[1] / "stages"
ROUNDS, RUNS, FIT_SECONDS, TARGET = 21, 29, 0.1, 1.2
LEAVES = (1, 2)

BARE_LOOP = f"""
import sys

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit

table = pd.read_csv("data/raw/cases.csv", index_col="id")
y = table.pop("y")
for train, test in StratifiedShuffleSplit({RUNS}, test_size=0.25).split(table, y):
    for leaf in {LEAVES}:
        forest = RandomForestClassifier(int(sys.argv[1]), min_samples_leaf=leaf)
        forest.fit(table.iloc[train], y.iloc[train])
        roc_auc_score(y.iloc[test], forest.predict_proba(table.iloc[test])[:, 1])
"""


def cases():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 10)).round(3)).add_prefix("x")
    return table.assign(y=(table.x0 + table.x1 + rng.normal(size=1000) > 0).astype(int))


def trees_for_one_fit(table):
    """Return the number of trees at which a fit takes `FIT_SECONDS` here."""
    train, start = table[:750], time.process_time()
    forest = RandomForestClassifier(500, min_samples_leaf=max(LEAVES))
    forest.fit(train.drop(columns="y"), train.y)
    return int(np.ceil(500 * FIT_SECONDS / (time.process_time() - start)))


def make_study(root, table, trees):
    models = {
        f"leaf_{leaf}": {
            "estimator": "sklearn.ensemble.RandomForestClassifier",
            "params": {"n_estimators": trees, "min_samples_leaf": leaf},
            "preprocess": False,
        }
        for leaf in LEAVES
    }
    plan = {
        "format": 1,
        "software": "requirements.txt",
        "study": {},
        "data": {"development": "cases.csv", "id": "id"},
        "outcome": {"column": "y"},
        "split": {"test": 0},
        "models": models,
        "evaluation": {"model": next(iter(models))},
        "intervals": {},
        "benchmark": {"models": list(models), "runs": RUNS},
        "compute": {"jobs": 1},
    }
    (root / "data/raw").mkdir(parents=True)
    table.to_csv(root / "data/raw/cases.csv", index_label="id")
    (root / "params.yaml").write_text(yaml.safe_dump(plan))
    (root / "requirements.txt").touch()
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    cpu_seconds(root, STAGES / "split.py")


def cpu_seconds(root, *arguments):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, cwd=root, env=one_thread, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    table = cases()
    trees, bare, stage = trees_for_one_fit(table), [], []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        make_study(root, table, trees)
        for _ in range(ROUNDS):
            shutil.rmtree(root / ".sequester", ignore_errors=True)
            stage.append(cpu_seconds(root, STAGES / "benchmark.py"))
            bare.append(cpu_seconds(root, "-c", BARE_LOOP, trees))
        resumed = cpu_seconds(root, STAGES / "benchmark.py")
    ratios = [ours / theirs for ours, theirs in zip(stage, bare, strict=True)]
    ratio = statistics.median(ratios)
    print(f"{RUNS * len(LEAVES)} fits of {trees} trees; median of {ROUNDS} rounds, in CPU seconds")
    print(f"bare loop {statistics.median(bare):.2f}, stage {statistics.median(stage):.2f}")
    print(f"ratio {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}), target {TARGET}")
    print(f"stage with every fit kept {resumed:.2f}")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
