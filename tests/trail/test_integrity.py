import json
import shutil

import pytest

from sequester.errors import RefusedError
from sequester.trail.ledger.entry_files import read_entry_files
from sequester.trail.ledger.integrity import verify_entries, verify_ledger, verify_parents
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.restore import restore
from support.ledgers import (
    BRANCH,
    append,
    clone,
    commit_all,
    committed_study,
    entry_text,
    file_of,
    git,
    ids_on_branch,
    kinds,
    plant,
)


@pytest.fixture
def study(tmp_path):
    return committed_study(tmp_path / "study")


@pytest.fixture
def entries(study):
    made = [append(study, "freeze"), append(study, "result", auc=0.7)]
    commit_all(study)
    return made


def problems(study):
    checks = verify_ledger(Ledger.open(study))
    return {check.name: " ".join(check.problems) for check in checks if not check.passed}


def notes(study):
    checks = verify_ledger(Ledger.open(study))
    return " ".join(note for check in checks for note in check.notes + check.unchecked)


def sync(study):
    return restore(Ledger.open(study))


def improve(path):
    path.write_text(path.read_text().replace('"auc":0.7', '"auc":0.9'))


def test_an_empty_ledger_passes_and_needs_no_sync(tmp_path):
    git(tmp_path, "init", "-q")
    assert problems(tmp_path) == {}
    assert not sync(tmp_path).branch_moved


def test_a_sound_ledger_passes_and_sync_changes_nothing(study, entries):
    assert problems(study) == {}
    done = sync(study)
    assert (done.files, done.branch_moved, done.problems) == ([], False, [])


def test_an_edited_entry_is_named_kept_and_restored_on_request(study, entries):
    path = file_of(study, entries[1])
    improve(path)
    assert list(problems(study)) == ["entries"]
    (problem,) = sync(study).problems
    assert f"{entries[1].id}.json was edited" in problem
    assert "Move the file" in problem
    assert '"auc":0.9' in path.read_text()

    path.unlink()
    assert sync(study).files == [entries[1].id]
    assert Ledger.open(study).entries() == entries


def test_an_edit_that_was_committed_and_undone_stays_on_record(study, entries):
    improve(file_of(study, entries[1]))
    commit = commit_all(study)
    git(study, "revert", "--no-edit", "HEAD")
    assert problems(study) == {}
    assert f"committed in an edited form, at {commit[:12]}." in notes(study)


def test_an_edit_with_no_original_does_not_promise_a_sync(study):
    improve(plant(study, entry_text(body={"auc": 0.7})))
    assert "No sound copy" in problems(study)["entries"]
    assert not sync(study).branch_moved


@pytest.mark.parametrize("position", [0, 1], ids=["oldest", "newest"])
@pytest.mark.parametrize(("option", "check"), [("-q", "branch"), ("--single-branch", "history")])
def test_a_removed_entry_is_found_and_restored(study, entries, tmp_path, position, option, check):
    removed = entries[position]
    file_of(study, removed).unlink()
    commit_all(study)
    other = clone(study, tmp_path / "other", option)
    found = problems(other)
    assert list(found) == [check]
    assert removed.id[:8] in found[check]
    assert "sequester sync" in found[check]

    done = sync(other)
    assert (done.files, done.problems) == ([removed.id], [])
    assert ids_on_branch(other) == {entry.id for entry in entries}


def test_an_entry_edited_and_renamed_to_its_new_hash_is_found(study, entries):
    path = file_of(study, entries[1])
    improve(path)
    plant(study, path.read_bytes())
    path.unlink()
    commit_all(study)
    git(study, "branch", "-D", BRANCH)
    assert entries[1].id[:8] in problems(study)["history"]


def test_an_entry_dropped_by_a_merge_is_found(study, entries, monkeypatch):
    git(study, "checkout", "-q", "-b", "trial")
    look = append(study)
    commit_all(study)
    git(study, "checkout", "-q", "main")
    git(study, "merge", "-q", "--no-edit", "-s", "ours", "trial")
    git(study, "branch", "-D", "trial", BRANCH)
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert look.id[:8] in problems(study)["history"]


def test_sync_recovers_an_entry_from_a_stash(study):
    entry = append(study)
    git(study, "stash", "-uq")
    git(study, "branch", "-D", BRANCH)
    assert sync(study).files == [entry.id]


def test_history_is_followed_across_a_rename(study, entries):
    (study / "moved").mkdir()
    git(study, "mv", "params.yaml", "dvc.yaml", "ledger", "moved")
    file_of(study / "moved", entries[1]).unlink()
    commit_all(study)
    git(study, "branch", "-D", BRANCH)
    assert entries[1].id[:8] in problems(study / "moved")["history"]


def test_a_shallow_clone_says_what_it_cannot_see(study, entries, tmp_path):
    file_of(study, entries[1]).unlink()
    commit_all(study)
    other = clone(study, tmp_path / "other", "--depth=1")
    assert problems(other) == {}
    assert "git fetch --unshallow" in notes(other)
    assert f"no branch {BRANCH}" in notes(other)


def test_a_parent_that_is_nowhere_is_named(study):
    plant(study, entry_text(parents=["a" * 64]))
    assert "aaaaaaaa is missing" in problems(study)["parents"]


def test_an_entry_removed_from_files_and_branch_is_found(study, tmp_path):
    entry = append(study)
    git(study, "worktree", "add", "-q", tmp_path / "branch", BRANCH)
    file_of(tmp_path / "branch", entry).unlink()
    commit_all(tmp_path / "branch")
    file_of(study, entry).unlink()
    assert entry.id[:8] in problems(study)["history"]
    assert sync(study).branch_moved
    assert entry.id in git(study, "ls-tree", "-r", "--name-only", BRANCH)


def test_an_edit_on_the_branch_is_named_and_not_overwritten(study, entries, tmp_path):
    git(study, "worktree", "add", "-q", tmp_path / "branch", BRANCH)
    improve(file_of(tmp_path / "branch", entries[1]))
    commit_all(tmp_path / "branch")
    with pytest.raises(RefusedError, match=f"edited on the branch {BRANCH}"):
        kinds(study)
    assert not sync(study).branch_moved
    assert list(problems(study)) == ["branch"]

    git(tmp_path / "branch", "revert", "--no-edit", "HEAD")
    assert problems(study) == {}


def test_sync_merges_diverged_branches_without_adding_an_entry(study, entries, tmp_path):
    other = clone(study, tmp_path / "other")
    ours, _ = append(study), append(other)
    git(other, "fetch", "-q")
    assert f"lacks 1 entry. Run `git push origin {BRANCH}`" in notes(other)
    done = sync(other)
    assert (done.files, done.branch_moved) == ([ours.id], True)
    git(other, "push", "-q", "origin", BRANCH)
    assert len(kinds(study)) == 4


def test_sync_in_a_fresh_clone_makes_no_commit(study, entries, tmp_path):
    other = clone(study, tmp_path / "other")
    sync(other)
    assert git(other, "rev-parse", BRANCH) == git(study, "rev-parse", BRANCH)


def test_a_lost_git_object_is_a_problem_and_not_a_crash(study):
    entry = append(study)
    blob = git(study, "hash-object", file_of(study, entry))
    shutil.rmtree(study / "ledger")
    (study / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    assert f"lost the object {blob}" in problems(study)["entries"]


def test_checks_a_folder_with_no_repository(tmp_path):
    plant(tmp_path, json.dumps(json.loads(entry_text()), indent=1).encode())
    plant(tmp_path, entry_text(parents=["b" * 64]))
    contents = read_entry_files(tmp_path / "ledger" / "entries")
    (form,), (gap,) = verify_entries(contents).problems, verify_parents(contents).problems
    assert "not in canonical form" in form
    assert "bbbbbbbb is missing" in gap
