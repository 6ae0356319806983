import json
import os
import subprocess
import sys

import numpy as np

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Settings
from sequester.metrics import compiled
from sequester.tasks import TASK_NAMES
from support.predictions import predictions

SMALL_ESTIMATES = """
import json, sys
from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Settings
from sequester.tasks import TASK_NAMES
from support.predictions import predictions
def results(task):
    return assess(*predictions(task)[:2], settings=Settings(method="none"))
found = {task: results(task) for task in TASK_NAMES if task != "segmentation"}
imported = sorted({"numba", "scipy", "pandas"} & set(sys.modules))
print(json.dumps([[found.get(task) or results(task) for task in TASK_NAMES], imported]))
"""


def test_small_estimates_need_no_heavy_import_and_equal_the_compiled_ones(monkeypatch):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", SMALL_ESTIMATES], env=environment)
    interpreted, imported = json.loads(printed)
    monkeypatch.setattr(compiled, "INTERPRETED_WEIGHTS", 0)
    settings = Settings(method="none")
    assert imported == []
    assert interpreted == [assess(*predictions(task)[:2], settings=settings) for task in TASK_NAMES]


def test_a_loop_compiles_where_no_cache_can_be_kept():
    namespace = {}
    exec("def double(values):\n    values[0] *= 2", namespace)  # It has no file to cache beside.
    values = np.ones(compiled.INTERPRETED_WEIGHTS + 1)
    compiled.Kernel(namespace["double"])(values)
    assert values[0] == 2
