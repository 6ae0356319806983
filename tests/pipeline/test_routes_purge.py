"""The documented purge of a withdrawn patient, with a real cache and a real remote."""

import pandas as pd

from support.audits import documented_script, run_script, use_of_test, verify
from support.studies import simulated, small_study


def holders(folder, patient):
    """Return the files under a folder that name a patient, compressed tables included."""
    found = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            content = pd.read_parquet(path).to_csv().encode()
        if patient.encode() in content:
            found.append(path.relative_to(folder).as_posix())
    return found


def test_the_documented_purge_leaves_no_copy_of_a_patient_and_a_trail_that_verifies(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site-cache"))  # searched below
    cases = simulated(200, seed=1)
    cases["id"] = [f"patient-{number:03}" for number in cases["id"]]
    study = small_study(tmp_path / "study", {"data.external": {}}, tables={"main.csv": cases})
    study.dvc("remote", "add", "--default", "store", tmp_path / "remote")
    study.dvc("add", "data/raw")
    study.build()
    study.sequester("register", "test")
    study.finish()
    study.dvc("commit", "--force")
    study.commit("Look")
    study.dvc("push")
    patient = study.ids("test")[0]
    for place in (study / "data/labels", study / ".dvc/cache", tmp_path / "remote"):
        assert holders(place, patient) != []

    study.write_table("main.csv", cases[cases["id"] != patient])
    run_script(study, documented_script("## Purging a withdrawn patient", "privacy.md"))
    assert holders(tmp_path, patient) == []
    assert patient not in study.git("log", "--all", "--patch").text
    assert holders(tmp_path / "remote", study.ids("test")[0]) != []

    study.sequester("register", "test", "--reason", "The same plan, less one participant")
    study.run()
    assert use_of_test(study) == (2, 0, "amended")
    verify(study)
