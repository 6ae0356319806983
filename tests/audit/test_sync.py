import shutil

from support.audits import BRANCH, entry_files, failures, file_digests, ids_on_branch, verify


def test_sync_changes_nothing_in_a_sound_study(looked):
    before = file_digests(looked / "ledger"), looked.git("rev-parse", BRANCH).text
    assert looked.sequester("sync").text == "Nothing was missing.\n"
    assert (file_digests(looked / "ledger"), looked.git("rev-parse", BRANCH).text) == before


def test_sync_restores_a_deleted_ledger_folder_even_when_the_plan_is_broken(looked):
    before = file_digests(looked / "ledger")
    shutil.rmtree(looked / "ledger")
    (looked / "params.yaml").write_text("<<<<<<< HEAD\n")
    looked.sequester("sync")
    assert file_digests(looked / "ledger") == before


def test_sync_restores_a_deleted_branch(looked):
    looked.git("branch", "-D", BRANCH)
    assert BRANCH in looked.sequester("sync").text
    assert ids_on_branch(looked) == {path.stem for path in entry_files(looked)}


def test_sync_rebuilds_a_state_that_is_in_conflict(looked):
    state = looked / "ledger/state.json"
    state.write_text(f"<<<<<<< HEAD\n{state.read_text()}=======\n{{}}\n>>>>>>> other\n")
    assert "sequester sync" in failures(looked)["state"]
    assert "Rebuilt ledger/state.json" in looked.sequester("sync").text
    verify(looked)


def test_sync_names_an_edited_entry_and_leaves_it_as_evidence(looked):
    path = entry_files(looked)[0]
    path.write_text("{}")
    assert f"{path.name} was edited" in looked.sequester("sync", expect=1).text
    assert path.read_text() == "{}"
