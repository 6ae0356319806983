import hashlib
import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from sequester.errors import InputError, RefusedError
from sequester.trail.digests import canonical_json, digest_of, file_digest
from sequester.trail.ledger.entry import in_order
from sequester.trail.ledger.entry_files import read_entry_files
from sequester.trail.ledger.integrity import readable_entries, verify_ledger
from sequester.trail.ledger.ledger import Ledger
from support.ledgers import (
    BRANCH,
    append,
    by_hand,
    clone,
    commit_all,
    committed_study,
    entry_text,
    file_of,
    git,
    ids_on_branch,
    kinds,
    new_repository,
    plant,
)

WRITER = """
import sys
from pathlib import Path
from sequester.trail.ledger.ledger import Ledger
ledger = Ledger.open(Path(sys.argv[1]))
for _ in range(int(sys.argv[2])):
    with ledger.locked():
        print(ledger.append("note", {"before": len(ledger.entries())}).id, flush=True)
"""


@pytest.fixture
def study(tmp_path):
    return committed_study(tmp_path / "study")


def start_writer(study, count):
    command = [sys.executable, "-c", WRITER, study, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)


def test_digests_are_those_of_sha256sum(tmp_path):
    of_empty_object = "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    (tmp_path / "file").write_text("{}")
    assert digest_of({}) == file_digest(tmp_path / "file") == of_empty_object
    assert canonical_json({"é": 1.0, "z": "\n"}) == '{"z":"\\n","é":1.0}'.encode()


def test_an_entry_is_stored_as_documented(study):
    first = append(study)
    second = append(study, "freeze", n=3)
    content = file_of(study, second).read_bytes()
    assert hashlib.sha256(content).hexdigest() == second.id
    assert content == entry_text(
        kind="freeze",
        time=second.time,
        actor="Test Signer <signer@example.org>",
        commit=git(study, "rev-parse", "HEAD"),
        parents=[first.id],
        body={"n": 3},
    )
    assert git(study, "show", f"{BRANCH}:ledger/entries/{second.id}.json") == content.decode()


def test_append_returns_what_a_reader_will_see(study):
    entry = append(study, counts={10: (1,), 9: 2}, text="stray \udcff byte")
    assert entry.body == {"counts": {"10": [1], "9": 2}, "text": "stray \udcff byte"}
    assert Ledger.open(study).entries() == [entry]
    assert all(check.passed for check in verify_ledger(Ledger.open(study)))


def test_a_body_with_nan_records_nothing(study):
    with pytest.raises(ValueError, match="JSON"):
        append(study, auc=float("nan"))
    assert kinds(study) == []


def test_needs_no_commit_and_no_identity(tmp_path):
    git(tmp_path, "init", "-q")
    entry = append(tmp_path)
    assert (entry.actor, entry.commit) == ("unknown (no git identity)", None)
    assert git(tmp_path, "log", "--format=%cn <%ce>", BRANCH) == "unknown (no git identity) <>"
    git(tmp_path, "fsck", "--strict")


def test_works_in_a_sha256_repository(tmp_path):
    new_repository(tmp_path, "--object-format=sha256")
    assert {append(tmp_path).id, append(tmp_path).id} == ids_on_branch(tmp_path)
    assert all(check.passed for check in verify_ledger(Ledger.open(tmp_path)))


def test_leaves_index_head_and_work_tree_alone(study):
    git(study, "checkout", "-q", "--detach")
    (study / "staged").write_text("work")
    git(study, "add", "staged")
    before = [(study / ".git" / name).read_bytes() for name in ("index", "HEAD")]
    entry = append(study)
    assert [(study / ".git" / name).read_bytes() for name in ("index", "HEAD")] == before
    status = git(study, "status", "--porcelain", "-uall").splitlines()
    assert status == ["A  staged", f"?? ledger/entries/{entry.id}.json"]


def test_ignores_hooks_commit_signing_and_the_variables_of_a_hook(study, monkeypatch):
    hook = study / ".git" / "hooks" / "reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    git(study, "config", "commit.gpgsign", "true")
    git(study, "config", "gpg.program", "false")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", "elsewhere")
        entry = append(study)
    assert ids_on_branch(study) == {entry.id}


@pytest.mark.parametrize("command", ["clean -fdxq", "stash -uq"])
def test_lost_files_are_read_from_the_branch_and_not_restored(study, command):
    first = append(study)
    git(study, *command.split())
    second = append(study)
    assert Ledger.open(study).entries() == [first, second]
    assert Ledger.open(study).in_files() == {second.id}


def test_append_brings_to_the_branch_what_only_the_files_hold(study):
    first = append(study)
    git(study, "branch", "-D", BRANCH)
    assert {first.id, append(study).id} == ids_on_branch(study)


def test_continues_from_a_remote_tracking_copy(study, tmp_path):
    first = append(study)
    other = clone(study, tmp_path / "other")
    second = append(other)
    git(other, "push", "-q", "origin", BRANCH)
    assert Ledger.open(study).entries() == [first, second]


def test_diverged_copies_are_merged(study, tmp_path):
    append(study)
    other = clone(study, tmp_path / "other")
    ours, theirs = append(study), append(other)
    git(other, "fetch", "-q")
    merge = append(other)
    git(other, "push", "-q", "origin", BRANCH)
    assert set(merge.parents) == {ours.id, theirs.id}
    assert Ledger.open(study).entries()[1:] == [ours, theirs, merge]


def test_a_shallow_clone_starts_a_branch_that_merges_later(study, tmp_path):
    append(study, "first")
    commit_all(study)
    other = clone(study, tmp_path / "other", "--depth=1")
    append(other, "second")
    git(other, "fetch", "-q", "--depth=1", "origin", f"{BRANCH}:refs/remotes/origin/{BRANCH}")
    append(other, "third")
    git(other, "push", "-q", "origin", BRANCH)
    assert kinds(study) == ["first", "second", "third"]


def test_parents_come_first_whatever_the_clocks_say(study):
    parent = plant(study, entry_text(kind="parent", time="2999-01-01T00:00:00.000000Z"))
    plant(study, entry_text(kind="child", parents=[parent.stem]))
    assert kinds(study) == ["parent", "child"]


def test_an_open_ledger_sees_new_entries_and_later_edits(study):
    ledger = Ledger.open(study)
    first = ledger.append("note", {"n": 1})
    assert ledger.entries() == [first]
    second = append(study)
    assert ledger.entries() == [first, second]
    path = file_of(study, first)
    path.write_text(path.read_text().replace('"n":1', '"n":2'))
    with pytest.raises(RefusedError, match=f"{first.id}.json was edited"):
        ledger.append("note", {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (entry_text(format=3), "Install a newer Sequester"),
        (entry_text(parents=["a" * 64]), "aaaaaaaa is missing"),
        (entry_text(body=[]), "lacks the fields"),
        (entry_text(body={"auc": float("nan")}), "is not JSON"),
        (b"[]", "lacks the fields"),
        (b"\xff", "is not JSON"),
    ],
)
def test_refuses_an_entry_that_it_cannot_trust(tmp_path, content, message):
    plant(new_repository(tmp_path), content)
    with pytest.raises(RefusedError, match=message):
        kinds(tmp_path)


def test_refuses_a_damaged_branch_rather_than_overlook_it(study):
    append(study)
    (study / ".git" / "refs" / "heads" / BRANCH).write_text("")
    with pytest.raises(RefusedError, match=f"broken ref refs/heads/{BRANCH}"):
        kinds(study)


def test_refuses_when_the_file_cannot_be_written(study):
    (study / "ledger").symlink_to("unmounted/volume")
    with pytest.raises(RefusedError, match="cannot be written to ledger/entries"):
        append(study)
    assert git(study, "branch", "--list", BRANCH) == ""


def test_refuses_and_leaves_no_file_when_the_branch_cannot_be_written(study):
    git(study, "branch", f"{BRANCH}/in-the-way")
    with pytest.raises(RefusedError, match=f"cannot be written to the branch {BRANCH}"):
        append(study)
    assert kinds(study) == []


def test_a_draft_is_refused_once_the_ledger_has_moved_on(study):
    ledger = Ledger.open(study)
    draft = ledger.draft("signature", {})
    append(study)
    with pytest.raises(RefusedError, match="changed while this signature was being made"):
        ledger.record(draft)


def test_twelve_writers_in_two_worktrees_make_one_chain(study, tmp_path):
    git(study, "worktree", "add", "-q", tmp_path / "second")
    writers = [start_writer(folder, 2) for folder in [study, tmp_path / "second"] * 6]
    reported = {line for writer in writers for line in writer.communicate()[0].split()}
    assert ids_on_branch(study) == reported
    assert [entry.body["before"] for entry in Ledger.open(study).entries()] == list(range(24))


def test_a_killed_writer_loses_nothing_that_it_reported(study):
    reported = set()
    for milliseconds in (0, 10, 20, 30, 45, 60):
        writer = start_writer(study, 1000)
        reported.add(writer.stdout.readline().strip())
        time.sleep(milliseconds / 1000)
        os.killpg(writer.pid, 9)
        reported.update(writer.communicate()[0].split())
    append(study)
    assert reported <= ids_on_branch(study) == Ledger.open(study).in_files()
    assert all(check.passed for check in verify_ledger(Ledger.open(study)))


def test_clears_what_a_kill_leaves_behind(study):
    first = append(study)
    (study / "ledger" / "entries" / ".half.draft").write_text('{"act')
    lock = study / ".git" / "refs" / "heads" / f"{BRANCH}.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    assert {first.id, append(study).id} == ids_on_branch(study)


def test_reading_takes_no_more_git_processes_for_more_entries(study, tmp_path, monkeypatch):
    def processes_after(count):
        for number in range(count):
            plant(study, entry_text(body={"number": number}))
        append(study)
        shutil.rmtree(study / "ledger")
        trace = tmp_path / f"trace-{count}"
        with monkeypatch.context() as patch:
            patch.setenv("GIT_TRACE", str(trace))
            assert len(kinds(study)) > count
            verify_ledger(Ledger.open(study))
        return trace.read_text().count("built-in: git")

    assert processes_after(2) == processes_after(150) > 0


def test_reads_the_entries_of_a_revision(study):
    first = append(study)
    base = commit_all(study)
    append(study)
    commit_all(study)
    ledger = Ledger.open(study)
    assert ledger.entries_at(base) == [first]
    assert ledger.entries_at(f"{base}^") == []
    with pytest.raises(InputError, match="'--all' is not a commit"):
        ledger.entries_at("--all")


def test_reads_a_folder_with_no_repository(study, tmp_path):
    entries = [append(study), append(study)]
    shutil.copytree(study / "ledger" / "entries", tmp_path / "unpacked")
    assert in_order(readable_entries(read_entry_files(tmp_path / "unpacked"))) == entries


def test_the_documented_check_by_hand_finds_an_edit_and_a_gap(study):
    first, _ = append(study), append(study)
    assert by_hand("Check the entries by hand", study).returncode == 0
    path = file_of(study, first)
    path.write_text(json.dumps(json.loads(path.read_text())))
    assert by_hand("Check the entries by hand", study).returncode == 1
    path.unlink()
    assert by_hand("Check the entries by hand", study).stdout == f"missing: {first.id}\n"
