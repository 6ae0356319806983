"""No ordinary use of git loses a record of a look."""

import re

import pytest

from support.audits import (
    BRANCH,
    documented_script,
    entry_files,
    failures,
    recorded_aucs,
    run_script,
    shown_auc,
    unchecked,
    use_of_test,
    verify,
)
from support.studies import StudyFolder

STAGE = "evaluate@test"


def reset_and_clean(study):
    study.git("reset", "--hard", "HEAD~")
    study.git("clean", "-fdx")


def stash_and_drop(study):
    study.git("stash", "-u")
    study.git("stash", "drop")


def delete_the_branch(study):
    study.git("switch", "-c", "attempt")
    study.commit("Look")
    study.git("switch", "main")
    study.git("branch", "-D", "attempt")


def rebase_without_the_look(study):
    study.commit("Look")
    study.commit("Later work")
    study.git("rebase", "--onto", "HEAD~2", "HEAD~")


def squash_a_look_that_was_reverted(study):
    study.git("switch", "-c", "attempt")
    study.commit("Look")
    study.git("revert", "--no-edit", "HEAD")
    study.git("switch", "main")
    study.git("merge", "--squash", "attempt")
    study.git("branch", "-D", "attempt")


def entry_names(study):
    return {path.name for path in entry_files(study)}


@pytest.mark.parametrize(
    "forget",
    [
        reset_and_clean,
        stash_and_drop,
        delete_the_branch,
        rebase_without_the_look,
        squash_a_look_that_was_reverted,
    ],
)
def test_a_look_that_git_has_forgotten_still_counts_and_is_restored(evaluated, forget):
    before = entry_names(evaluated)
    forget(evaluated)
    evaluated.git("reflog", "expire", "--expire=now", "--all")
    evaluated.git("gc", "-q", "--prune=now")
    assert evaluated.entries("attempt") == []
    assert "sequester sync" in failures(evaluated)["branch"]

    evaluated.change_plan({"evaluation.threshold": 0.4})
    evaluated.build()
    assert "have been looked at" in evaluated.sequester("register", "test", expect=1).text
    evaluated.sequester("register", "test", "--reason", "Another threshold")
    evaluated.dvc("repro", "-s", STAGE)
    assert use_of_test(evaluated) == (2, 0, "post hoc")

    evaluated.sequester("sync")
    assert entry_names(evaluated) > before
    evaluated.run()
    verify(evaluated)


@pytest.mark.parametrize("join", ["rebase", "squash"])
def test_a_look_verifies_after_its_commits_are_rewritten(evaluated, tmp_path, join):
    evaluated.git("switch", "-c", "attempt")
    evaluated.commit("Look")
    evaluated.git("switch", "main")
    (evaluated / "NOTES.md").write_text("Other work\n")
    evaluated.commit("Other work")
    if join == "rebase":
        evaluated.git("rebase", "main", "attempt")
    else:
        evaluated.git("merge", "--squash", "attempt")
        evaluated.commit("Squash")
    assert "up to date" in evaluated.dvc("status").text
    clone = evaluated.clone(tmp_path / "clone", "--single-branch")
    assert use_of_test(clone) == (1, 0, "pre-specified")
    verify(clone)


def test_a_shallow_clone_verifies_and_can_only_replay(evaluated, tmp_path):
    evaluated.commit("Look")
    clone = evaluated.clone(tmp_path / "clone", "--depth", "1")
    assert "shallow" in unchecked(verify(clone))["history"]
    clone.dvc("repro")
    verify(clone)
    clone.dvc("repro", "-f", "-s", STAGE)
    assert use_of_test(clone) == (1, 1, "pre-specified")
    assert clone.git("status", "--porcelain", "reports").text == ""


def test_a_look_in_a_worktree_outlives_it(registered, tmp_path):
    registered.git("worktree", "add", "--detach", tmp_path / "other")
    other = StudyFolder(tmp_path / "other")
    other.build()
    other.dvc("repro", "-s", STAGE)
    auc = shown_auc(other)
    registered.git("worktree", "remove", "--force", other.root)
    assert use_of_test(registered) == (1, 0, "pre-specified")
    registered.sequester("sync")
    assert recorded_aucs(registered) == [auc]


def look_apart(first, second, thresholds):
    for study, threshold in zip((first, second), thresholds, strict=True):
        if threshold is not None:
            study.change_plan({"evaluation.threshold": threshold})
        study.build()
        study.sequester("register", "test", "--reason", "The plan is final")
        study.finish()


def test_the_documented_merge_of_two_clones_that_looked_under_different_plans(registered, tmp_path):
    other = registered.clone(tmp_path / "other")
    look_apart(registered, other, thresholds=(None, 0.4))
    for study in (registered, other):
        study.dvc("commit", "--force")
        study.commit("Look")
    both = entry_names(registered) | entry_names(other)
    conflicts = other.git("pull", "--no-rebase", expect=1).text
    assert {"dvc.lock", "ledger/state.json", "reports/report.md"} <= set(
        re.findall(r"Merge conflict in (\S+)", conflicts)
    )

    run_script(other, documented_script("## Merging", "pull-requests.md"))
    assert entry_names(other) == both
    assert use_of_test(other) == (2, 0, "post hoc")
    verify(other)
    other.git("push", "origin", BRANCH)
    assert use_of_test(registered) == (2, 0, "post hoc")


def merge(study):
    study.git("pull", "--no-rebase", expect=None)
    study.git("checkout", "HEAD", "--", "params.yaml", "data/raw", "reports")
    study.sequester("sync")
    study.run()
    study.commit("Merge")


def test_two_clones_that_registered_and_looked_under_one_plan_made_one_look(built, tmp_path):
    other = built.clone(tmp_path / "other")
    look_apart(built, other, thresholds=(None, None))
    built.commit("Look")
    other.commit("Look")
    merge(other)
    assert use_of_test(other) == (1, 2, "pre-specified")
    verify(other)


def test_clones_that_together_pass_max_looks_are_told_so(built, tmp_path):
    built.change_plan({"evaluation.max_looks": 1})
    built.commit("Allow one look")
    other = built.clone(tmp_path / "other")
    look_apart(built, other, thresholds=(0.3, 0.4))
    built.commit("Look")
    other.commit("Look")
    merge(other)
    assert "2 looks, more than the max_looks of 1" in verify(other)["looks"]["notes"][1]


def test_clones_that_froze_a_set_differently_give_an_archive_that_verifies(built, tmp_path):
    other = built.clone(tmp_path / "other")
    for withdrawn, study in enumerate((other, built), start=1):
        study.write_table("north.csv", study.table("north.csv")[withdrawn:])
        study.sequester("freeze", "north", "--reason", "Consent was withdrawn")
        study.commit("Freeze")
    merge(other)
    other.sequester("export", "study.zip", "--no-pdf")
    verify(other, "study.zip")
