import shutil

import pytest

from support.audits import (
    edit_json,
    edit_unseen,
    entry_files,
    failures,
    file_digests,
    new_signer,
    plant,
    plant_last,
    unchecked,
    verify,
)
from support.authority import Authority, serving
from support.studies import simulated, small_study

AUC = "metrics.auc.estimate"

FORGED_SET = {
    "state": "open",
    "n": 5,
    "counts": {"rows": 5, "unlabelled": 0, "unscored": 0},
    "metrics": {},
}


def test_a_sound_study_passes_and_nothing_is_written(looked):
    before = file_digests(looked.root)
    printed = looked.sequester("verify").text
    assert "test (pre-specified), north (pre-specified)" in printed
    assert printed.endswith("Verified only in part. Not checked in full: validation, report.\n")
    assert file_digests(looked.root) == before


def test_a_sealed_study_passes(built):
    assert "none shows a number" in verify(built)["results"]["notes"][0]


def test_a_fresh_clone_passes_before_and_after_a_run_and_says_what_it_lacks(looked, tmp_path):
    clone = looked.clone(tmp_path / "clone", "--single-branch")
    lacking = unchecked(verify(clone))
    assert "no branch evaluation-ledger" in lacking["branch"]
    assert "no current predictions" in lacking["registrations"]
    assert "not computed again" in lacking["validation"]
    assert "data" not in lacking

    clone.run()
    assert unchecked(verify(clone)).keys() == {"validation", "report"}
    assert clone.git("status", "--porcelain", "reports").text == ""


def test_data_that_is_not_pulled_is_not_passed_in_silence(looked):
    shutil.rmtree(looked / "data/raw")
    assert "dvc pull" in unchecked(verify(looked))["data"]


def test_a_registration_verifies_before_its_look(built):
    built.sequester("register", "test", "external")
    assert "awaits its look" in verify(built)["report"]["notes"][0]


def test_an_edited_entry_is_named(looked):
    path = entry_files(looked, "result")[0]
    path.write_text(path.read_text().replace('"test"', '"best"'))
    assert f"{path.name} was edited" in failures(looked)["entries"]


@pytest.mark.parametrize("position", [3, -1], ids=["middle", "newest"])
def test_a_removed_entry_is_named_and_sync_restores_it(looked, position):
    path = entry_files(looked)[position]
    path.unlink()
    assert path.stem[:8] in failures(looked)["branch"]
    assert "Restored 1 entry" in looked.sequester("sync").text
    verify(looked)


def test_the_newest_entry_is_missed_even_with_no_branch_and_no_history(looked):
    entry_files(looked)[-1].unlink()
    shutil.rmtree(looked / ".git")
    looked.git("init", "-q")
    assert "the ledger has no record of" in failures(looked)["results"]


def test_a_lost_entry_stops_the_checks_that_rest_on_it_and_says_so(looked):
    lost = entry_files(looked, "registration")[0]
    lost.unlink()
    shutil.rmtree(looked / ".git")
    looked.git("init", "-q")
    checks = verify(looked, expect=1)
    assert lost.stem[:8] in checks["parents"]["problems"][0]
    assert "No data, result or report was checked" in unchecked(checks)["results"]
    assert lost.stem[:8] in looked.sequester("sync", expect=1).text


@pytest.mark.parametrize(
    ("file", "path", "value", "check"),
    [
        ("test/results.json", f"sets.test.{AUC}", 0.99, "results"),
        ("test/results.json", "sets.test.metrics.brier.high", 0.01, "results"),
        ("test/results.json", "sets.test.standing", "amended", "results"),
        ("test/results.json", "sets.other", FORGED_SET, "results"),
        ("test/metrics.json", "auc", 0.99, "results"),
        ("test/estimates.json", f"sets.test.{AUC}", 0.99, "results"),
        ("test/curves.json", "sets.test.roc.1.tpr", 0.987, "results"),
        ("external/results.json", "sets.external.n", 8000, "results"),
        ("external/metrics.json", "cohorts.0.auc", 0.99, "results"),
        ("cohorts/north.json", "auc", 0.99, "results"),
        ("validation/metrics.json", "auc", 0.99, "validation"),
        ("validation/results.json", "sets.validation.metrics.mcc.estimate", 0.99, "validation"),
        ("validation/results.json", "sets.validation.splits.metrics.auc.sd", 0.9, "validation"),
        ("validation/results.json", "sets.train.metrics.auc.estimate", 0.5, "validation"),
        ("validation/results.json", "sets.test", FORGED_SET, "validation"),
        ("validation/results.json", "flow.sets.test.n", 6000, "data"),
    ],
)
def test_an_edited_number_is_named(looked, file, path, value, check):
    edit_json(looked / "reports" / file, path, value)
    problems = failures(looked)[check]
    assert f"reports/{file}" in problems
    assert f"{path} is" in problems


@pytest.mark.parametrize(
    ("file", "check"),
    [("test/roc.csv", "results"), ("validation/calibration.csv", "validation")],
)
def test_an_edited_plot_is_named(looked, file, check):
    path = looked / "reports" / file
    path.write_text(path.read_text().replace("0.", "1.", 1))
    assert f"reports/{file}" in failures(looked)[check]


@pytest.mark.parametrize("file", ["report.html", "report.md"])
def test_an_edited_report_fails_even_if_the_pin_is_edited_too(looked, file):
    path = looked / "reports" / file
    auc = looked.results("test")["test"]["metrics"]["auc"]["estimate"]
    path.write_text(path.read_text().replace(f"{auc:.3f}", "0.999"))
    assert "0.999" in failures(looked)["report"]
    (looked / "requirements.txt").write_text("# sequester 0.0.1\n")
    assert "pins Sequester 0.0.1, but the ledger shows" in failures(looked)["report"]
    looked.sequester("export", "study.zip", expect=1)


def test_validation_numbers_edited_in_step_are_found_only_where_predictions_are(looked, tmp_path):
    for file in ("results.json", "estimates.json"):
        edit_json(looked / "reports/validation" / file, f"sets.validation.{AUC}", 0.99)
    edit_json(looked / "reports/validation/metrics.json", "auc", 0.99)
    looked.run("report")
    assert "a fresh computation" in failures(looked)["validation"]
    looked.commit()
    assert "not computed again" in unchecked(verify(looked.clone(tmp_path / "clone")))["validation"]


def test_a_sealed_set_may_hold_no_number(built):
    edit_json(built / "reports/test/metrics.json", "auc", 0.9)
    assert "auc is 0.9, and should be absent" in failures(built)["results"]


def test_numbers_from_a_copy_whose_ledger_was_thrown_away_fail(built, _looked):
    shutil.copytree(_looked / "reports", built / "reports", dirs_exist_ok=True)
    assert "numbers for test that the ledger has no record of" in failures(built)["results"]


def test_a_look_cannot_be_hidden_behind_the_sealed_reports_of_an_earlier_commit(looked):
    looked.git("checkout", "HEAD~", "--", "reports")
    assert failures(looked).keys() == {"registrations", "report"}


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("<<<<<<< HEAD\n", "is damaged"),
        ('{"auc": 0.99, "auc": 0.5}', "a key occurs twice"),
        ('{"format": 2}', "newer format"),
        ("[1]", "is damaged (its content"),
        (None, "is missing"),
    ],
)
def test_a_damaged_report_file_fails_with_no_traceback(looked, damage, said):
    path = looked / "reports/test/results.json"
    path.unlink() if damage is None else path.write_text(damage)
    assert said in failures(looked)["results"]


def test_files_that_the_pipeline_did_not_write_are_named(looked):
    (looked / "reports/slides.txt").write_text("AUC 0.99")
    assert "slides.txt" in unchecked(verify(looked))["report"]
    shutil.copy(looked / "reports/cohorts/north.json", looked / "reports/cohorts/south.json")
    assert "south.json belongs to no cohort" in failures(looked)["results"]


def test_a_standing_that_has_since_fallen_fails_until_the_pipeline_has_run(looked):
    looked.sequester("disclose", "test", "--earlier", "--reason", "Seen in a notebook")
    assert '"pre-specified", and should be "post hoc"' in failures(looked)["results"]
    looked.run()
    verify(looked)


def test_a_set_shown_under_another_plan_fails_even_on_a_clone(looked, tmp_path):
    looked.change_plan({"models.logistic.params.C": 0.1})
    looked.run("report")
    looked.commit()
    problems = failures(looked.clone(tmp_path / "clone"))
    assert "models.logistic.params.C changed from 1.0 to 0.1" in problems["registrations"]


def test_a_set_shown_under_a_replaced_freeze_fails(looked):
    looked.write_table("north.csv", looked.table("north.csv")[1:])
    looked.sequester("freeze", "north", "--reason", "Consent was withdrawn")
    assert "the set was frozen again" in failures(looked)["registrations"]


def test_registered_code_is_compared_and_weights_that_are_not_pulled_are_named(built):
    weights = built / "models/weights.bin"
    weights.write_text("1")
    built.change_plan({"models.logistic.files": ["weights.bin"]})
    built.build()
    built.sequester("register", "test")
    built.finish()
    weights.write_text("2")
    assert "models/weights.bin changed" in failures(built)["registrations"]
    weights.unlink()
    assert "models/weights.bin changed" in failures(built)["registrations"]
    (built / "models/weights.bin.dvc").write_text("outs: [{path: weights.bin}]\n")
    assert "models/weights.bin" in unchecked(verify(built))["registrations"]


@pytest.mark.parametrize("is_built", [True, False], ids=["built", "clone"])
@pytest.mark.parametrize(
    ("name", "table", "said"),
    [
        ("test", "main.csv", "The frozen set test has changed: values changed in column b."),
        ("north", "north.csv", "The frozen set north has changed: values changed in column b."),
        ("development", "main.csv", "The development data has"),
    ],
)
def test_a_data_edit_of_equal_size_and_time_is_named(looked, name, table, said, is_built):
    edit_unseen(looked, table, looked.ids(name)[0], "b")
    if not is_built:
        shutil.rmtree(looked / "data/features")
    assert said in failures(looked)["data"]


def test_data_that_was_only_saved_again_passes(looked):
    looked.write_table("main.csv", looked.table("main.csv")[::-1], sep=";", lineterminator="\r\n")
    assert verify(looked)["data"]["status"] == "passed"


def test_a_study_with_no_repository_fails(looked):
    shutil.rmtree(looked / ".git")
    assert "git init" in failures(looked)["entries"]


def test_a_broken_plan_fails_and_the_ledger_is_still_checked(looked):
    (looked / "params.yaml").write_text("<<<<<<< HEAD\n")
    checks = verify(looked, expect=1)
    assert "params.yaml" in checks["plan"]["problems"][0]
    assert checks["looks"]["notes"] == ["The ledger holds 2 looks and 0 replays."]


def test_a_result_with_no_attempt_before_it_fails(looked):
    result = looked.entries("result")[0]
    forged = plant(looked, result | {"parents": [result["body"]["registration"]]})
    assert f"result {forged[:8]} does not follow the attempt" in failures(looked)["order"]


def test_an_attempt_with_no_registration_before_it_fails(looked):
    forged = plant(looked, looked.entries("attempt")[0] | {"parents": []})
    assert f"attempt {forged[:8]} does not follow the registration" in failures(looked)["order"]


def test_a_result_filed_under_another_set_fails(looked):
    result = looked.entries("result")[0]
    plant_last(looked, result | {"body": result["body"] | {"set": "north"}})
    assert "differs from its attempt" in failures(looked)["order"]


def test_a_look_beyond_the_limit_fails(looked):
    second = looked.entries("registration")[0]
    second["body"]["pins"]["plan"]["intervals.seed"] = 1
    second["body"]["max_looks"] = 1
    attempt = looked.entries("attempt")[0]
    attempt["body"]["registration"] = plant_last(looked, second)
    plant_last(looked, attempt)
    assert "had had 1 look, and max_looks was 1" in failures(looked)["looks"]


def test_signatures_and_timestamps_say_what_they_cover(looked, tmp_path):
    count = len(looked.entries())
    looked.sequester("sign", "--meaning", "approval", "--key", new_signer(looked, tmp_path))
    authority = Authority(tmp_path)
    (looked / "ledger/timestamp_authorities.pem").write_bytes(authority.root)
    with serving(authority.reply) as address:
        looked.sequester("timestamp", "--tsa", address)
    checks = verify(looked)
    assert f"covers {count} entries. Later, and not covered" in checks["signatures"]["notes"][0]
    assert f"covers {count + 1} entries. None came later" in checks["timestamps"]["notes"][0]

    nobody = tmp_path / "nobody"
    nobody.touch()
    distrusted = failures(looked, "--allowed-signers", nobody, "--authorities", nobody)
    assert distrusted.keys() == {"signatures", "timestamps"}
    looked.sequester("verify", "--allowed-signers", tmp_path / "absent", expect=2)


def test_a_moved_signature_is_named(looked, tmp_path):
    looked.sequester("sign", "--meaning", "approval", "--key", new_signer(looked, tmp_path))
    looked.look()
    moved = plant_last(looked, looked.entries("signature")[0])
    assert f"Signature {moved[:8]} is invalid" in failures(looked)["signatures"]


@pytest.mark.parametrize("task", ["multiclass", "survival", "supplied"])
def test_other_kinds_of_study_verify_and_export(tmp_path, task):
    cases = simulated(160, seed=3)
    changes = {"data.external": {}, "evaluation.goals": []}
    if task == "multiclass":
        cases["y"] = cases["y"].where(cases["noise"] < 0.5, "maybe")
        changes["outcome"] = {"task": task, "column": "y"}
    else:
        cases["p"] = (cases["a"].rank() / 161).round(4)
        changes["models"] = {"logistic": {"predictions": "p.csv", "score": "p"}}
    if task == "survival":
        cases["days"] = (100 * (cases["noise"] + 4 - cases["a"] / 3)).round()
        changes["outcome"] = {"task": task, "time": "days", "event": "y", "horizon": 400}
    if task == "supplied":
        changes |= {
            "data.development": ...,
            "data.external": {"north": "main.csv"},
            "split.test": 0,
        }
    table = cases.drop(columns="p", errors="ignore")
    study = small_study(tmp_path / "study", changes, tables={"main.csv": table})
    cases.filter(["id", "p"]).to_csv(study / "models/p.csv", index=False)
    study.build()
    study.sequester("register", "north" if task == "supplied" else "test")
    study.run()
    assert unchecked(verify(study, "--recompute")) == {}
    study.sequester("export", tmp_path / "study.zip", "--cases", "--no-pdf")
    verify(study, tmp_path / "study.zip")
