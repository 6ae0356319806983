"""Settling a merge's conflicts in generated files, by making them again. This makes no look."""

import os
import subprocess
import sys
from pathlib import Path

from sequester.errors import RefusedError, listing
from sequester.plan.plan import ROLES
from sequester.study.gate.recorded import AWAITS_LOOK, AWAITS_POOLING
from sequester.study.generated import DERIVED, is_derived, is_outer_lock
from sequester.study.result_files import read_results
from sequester.trail.git import git_text, run_git
from sequester.trail.ledger.read_only import VARIABLE
from sequester.trail.records.looks import STAGES

_OURS = "2"
_AGAIN = "then run `sequester resolve` again."


def take_one_side(root: Path) -> list[str]:
    """Put a whole version in place of each generated file in conflict, and return their names."""
    sides: dict[str, set[str]] = {}
    for line in filter(None, git_text(root, "ls-files", "--unmerged", "-z", ":/").split("\0")):
        details, _, path = line.partition("\t")
        if is_outer_lock(path) or not path.startswith("../"):
            sides.setdefault(path, set()).add(details.split()[2])
    if by_hand := [path for path in sides if not (is_derived(path) or is_outer_lock(path))]:
        raise RefusedError(
            f"Only you can settle the conflict in {listing(by_hand)}. Do so and `git add` it, "
            f"{_AGAIN}"
        )
    for path, stages in sides.items():
        if _OURS in stages:
            run_git(root, "checkout", "--ours", "--", f":(literal){path}")
        else:
            (root / path).unlink(missing_ok=True)
    return list(sides)


def regenerate(root: Path) -> list[str]:
    """Run the pipeline with no held-out set opened. Return the sets that await their look."""
    _check_out_merged_data(root)
    # Only these first stages may have something to record, such as new development cases.
    _repro(root, "train_predict")
    _repro(root, **{VARIABLE: "1"})
    reasons = {role: _why_sealed(root, role) for role in ROLES}
    waiting = [role for role in ROLES if {AWAITS_LOOK, AWAITS_POOLING} & {*reasons[role].values()}]
    _mark_as_not_run(root, [f"{stage}@{role}" for role in waiting for stage in STAGES])
    present = [name for name in ("ledger/entries", *DERIVED) if (root / name).exists()]
    locks = git_text(root, "ls-files", "-z", ":/*dvc.lock").split("\0")
    run_git(root, "add", "--all", "--", *present, *filter(is_outer_lock, locks))
    return [name for role in waiting for name, why in reasons[role].items() if why == AWAITS_LOOK]


def _check_out_merged_data(root: Path) -> None:
    """Left alone, `dvc repro` would take the data at hand, and undo the other side's change."""
    options = ["--name-only", "--relative", "--no-renames", "--diff-filter=AM", "-z"]
    pointers = git_text(root, "diff", *options, "HEAD", "--", "*.dvc").split("\0")[:-1]
    if pointers and not _dvc(root, "checkout", "--", *pointers):
        raise RefusedError(
            f"The merge changes {listing(pointers)}, and DVC cannot check that data out. Run "
            f"`dvc pull` on each, {_AGAIN}"
        )


def _repro(root: Path, *targets: str, **variables: str) -> None:
    if not _dvc(root, "repro", *targets, **variables):
        raise RefusedError(f"The merged study does not run. Fix what stopped it, {_AGAIN}")


def _dvc(root: Path, *arguments: str, **variables: str) -> bool:
    sys.stdout.flush()
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=root, env=os.environ | variables).returncode == 0


def _why_sealed(root: Path, role: str) -> dict[str, str]:
    sets = read_results(root / "reports" / role / "results.json")["sets"]
    return {name: each["reason"] for name, each in sets.items() if each["state"] == "sealed"}


def _mark_as_not_run(root: Path, stages: list[str]) -> None:
    """Or DVC would count them as up to date, and the next `dvc repro` would not be the look."""
    from dvc.utils.serialize import modify_yaml

    if stages:
        with modify_yaml(root / "dvc.lock") as lock:
            for stage in stages:
                del lock["stages"][stage]
