"""The files in git that Sequester and DVC write, and that nobody edits."""

from sequester.plan.plan import ROLES

DERIVED = (
    "dvc.lock",
    "ledger/state.json",
    "reports/report.html",
    "reports/report.md",
    *(f"reports/{folder}/" for folder in (*ROLES, "cohorts", "benchmark")),
)
"""What `dvc repro` makes again from the rest. A folder ends in a slash."""


def is_derived(path: str) -> bool:
    """Tell whether `dvc repro` writes a file, given by its path from the study.

    >>> is_derived("reports/test/roc.csv"), is_derived("reports/notes.md")
    (True, False)
    """
    return path in DERIVED or path.startswith(tuple(each for each in DERIVED if each[-1] == "/"))


def is_outer_lock(path: str) -> bool:
    """Tell whether a path from the study is the lock file of a pipeline in a folder above it.

    >>> is_outer_lock("../dvc.lock"), is_outer_lock("dvc.lock"), is_outer_lock("../a/dvc.lock")
    (True, False, False)
    """
    *folders, name = path.split("/")
    return name == "dvc.lock" and set(folders) == {".."}
