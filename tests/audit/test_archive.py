import csv
import hashlib
import io
import json
import shutil
import zipfile

import pytest
from sklearn.metrics import roc_auc_score

from support.audits import (
    away_from_any_study,
    documented_script,
    edit_json,
    entry_files,
    failures,
    members,
    new_signer,
    repack,
    unchecked,
    verify,
    with_value,
)
from support.studies import simulated, small_study

RESULTS = "reports/test/results.json"


@pytest.fixture(scope="module")
def exported(_looked, tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "study.zip"
    _looked.sequester("export", path)
    return path


@pytest.fixture
def auditor(exported, tmp_path):
    return away_from_any_study(exported, tmp_path / "auditor")


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_the_archive_holds_report_plans_ledger_and_versions(exported, _looked):
    files = members(exported)
    assert files["reports/report.html"] == (_looked / "reports/report.html").read_bytes()
    plans = [content for name, content in files.items() if name.startswith("plans/")]
    assert plans == [(_looked / "params.yaml").read_bytes()] * 2
    ids = [path.stem for path in entry_files(_looked)]
    assert [row["id"] for row in rows(files["ledger.csv"])] == ids
    assert all(f"ledger/entries/{entry_id}.json" in files for entry_id in ids)
    assert "scikit-learn" in json.loads(files["software.json"])[0]["versions"]


def test_a_clone_exports_the_same_bytes_and_prints_their_digest(exported, _looked, tmp_path):
    printed = _looked.clone(tmp_path / "clone").sequester("export", tmp_path / "again.zip").text
    assert (tmp_path / "again.zip").read_bytes() == exported.read_bytes()
    assert hashlib.sha256(exported.read_bytes()).hexdigest() in printed
    assert "Not checked: Predictions" in printed


def test_an_archive_verifies_with_no_repository_and_says_what_it_cannot_show(auditor, exported):
    lacking = unchecked(verify(auditor, "study.zip"))
    assert lacking.keys() - {"contents"} == {
        "code",
        "registrations",
        "validation",
        "report",
        "origin",
    }
    assert hashlib.sha256(exported.read_bytes()).hexdigest() in lacking["origin"]
    assert "Leave it out" in auditor.sequester("verify", "study.zip", "--recompute", expect=2).text


def test_the_documented_check_without_sequester_finds_a_changed_result(auditor):
    if not (shutil.which("jq") and shutil.which("unzip")):
        pytest.skip("the check by hand needs jq and unzip")
    script = documented_script("## Without Sequester", "auditing.md")
    auditor.command("sh", "-ec", script)
    shutil.rmtree(auditor / "study")
    edited = with_value(members(auditor / "study.zip")[RESULTS], "sets.test.metrics.auc.low", 0.99)
    repack(auditor / "study.zip", {RESULTS: edited}, new_manifest=True)
    assert "false" in auditor.command("sh", "-ec", script, expect=1).text


@pytest.mark.parametrize(
    ("name", "content", "said", "check"),
    [
        ("ledger.csv", "time\n", "Changed", "contents"),
        ("reports/report.md", "All goals were met.\n", "Changed", "report"),
        ("reports/test/roc.csv", None, "Removed", "contents"),
        ("reports/extra.json", "{}", "Added", "contents"),
        ("cases/test.csv", "id,y\n", "Added", "contents"),
    ],
)
def test_a_changed_archive_fails_with_or_without_a_new_manifest(
    auditor, name, content, said, check
):
    repack(auditor / "study.zip", {name: content})
    assert (
        f"{said} since the archive was made: {name}" in failures(auditor, "study.zip")["manifest"]
    )
    repack(auditor / "study.zip", {}, new_manifest=True)
    problems = failures(auditor, "study.zip")
    assert name in problems[check]
    assert "manifest" not in problems


def test_a_changed_result_fails_with_a_new_manifest(auditor, exported):
    edited = with_value(members(exported)[RESULTS], "sets.test.metrics.auc.estimate", 0.99)
    repack(auditor / "study.zip", {RESULTS: edited}, new_manifest=True)
    assert "sets.test.metrics.auc.estimate is 0.99" in failures(auditor, "study.zip")["results"]


def test_an_edited_page_is_blamed_and_not_its_figures(auditor, exported):
    page = members(exported)["reports/report.html"].replace(b"A simulated study", b"Another")
    repack(auditor / "study.zip", {"reports/report.html": page}, new_manifest=True)
    problems = failures(auditor, "study.zip")
    assert "reports/report.html does not follow" in problems["contents"]
    assert "figure-01" not in problems["contents"]


def test_a_changed_plan_fails_with_a_new_manifest(auditor, exported):
    files = members(exported)
    plans = {
        name: text.replace(b"C: 1.0", b"C: 2.0") for name, text in files.items() if ".yaml" in name
    }
    repack(auditor / "study.zip", plans, new_manifest=True)
    problems = failures(auditor, "study.zip")
    assert "plans/test-" in problems["contents"]
    assert "params.C changed" in problems["registrations"]


def test_a_removed_newest_entry_fails_with_a_new_manifest(auditor, _looked):
    newest = entry_files(_looked)[-1]
    repack(auditor / "study.zip", {f"ledger/entries/{newest.name}": None}, new_manifest=True)
    assert newest.stem[:8] in failures(auditor, "study.zip")["contents"]


def test_a_damaged_zip_gives_a_clear_error(auditor, exported):
    whole = exported.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes(200) + whole[middle + 200 :]):
        (auditor / "study.zip").write_bytes(damaged)
        assert "The zip file is damaged" in failures(auditor, "study.zip")["archive"]
    (auditor / "study.zip").write_text("id,y\n")
    assert "is no zip file" in auditor.sequester("verify", "study.zip", expect=2).text
    assert "cannot be read" in auditor.sequester("verify", "absent.zip", expect=2).text


def test_a_zip_that_is_no_export_fails(auditor):
    with zipfile.ZipFile(auditor / "study.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    assert "did not make it" in failures(auditor, "study.zip")["archive"]


def test_a_name_that_occurs_twice_fails(auditor):
    with zipfile.ZipFile(auditor / "study.zip", "a") as archive, pytest.warns(UserWarning):
        archive.writestr(RESULTS, "{}")
    assert f"{RESULTS} twice" in failures(auditor, "study.zip")["archive"]


def test_keys_inside_an_archive_are_not_thereby_trusted(looked, tmp_path):
    looked.sequester("sign", "--meaning", "approval", "--key", new_signer(looked, tmp_path))
    looked.sequester("export", "signed.zip", "--no-pdf")
    auditor = away_from_any_study(looked / "signed.zip", tmp_path / "auditor")
    assert "--allowed-signers" in unchecked(verify(auditor, "study.zip"))["signatures"]
    own = ("study.zip", "--allowed-signers", looked / "ledger/allowed_signers")
    assert verify(auditor, *own)["signatures"]["status"] == "passed"
    new_signer(looked, auditor.root)
    assert "untrusted" in failures(auditor, *own)["signatures"]


def test_what_does_not_verify_is_neither_exported_nor_disclosed(looked):
    edit_json(looked / "reports/test/metrics.json", "auc", 0.99)
    assert "auc is 0.99" in looked.sequester("export", "study.zip", "--cases", expect=1).text
    assert not (looked / "study.zip").exists()
    assert looked.entries("disclosure") == []


def test_a_bad_destination_is_refused_before_anything_is_disclosed(looked):
    (looked / "study.zip").write_text("earlier")
    assert "--force" in looked.sequester("export", "study.zip", "--cases", expect=1).text
    assert (looked / "study.zip").read_text() == "earlier"
    looked.sequester("export", "params.yaml", "--force", "--cases", expect=2)
    looked.sequester("export", "absent/study.zip", "--cases", expect=2)
    assert looked.entries("disclosure") == []
    looked.sequester("export", "study.zip", "--force", "--no-pdf")
    assert zipfile.is_zipfile(looked / "study.zip")


def test_users_text_stays_text_in_the_table(built):
    built.sequester("register", "test", "--reason", '=SUM(1,2), "quoted"\nand é')
    built.sequester("export", "study.zip", "--no-pdf")
    table = rows(members(built / "study.zip")["ledger.csv"])
    assert table[-1]["reason"] == '\'=SUM(1,2), "quoted"\nand é'
    verify(built, "study.zip")


def test_cases_leave_only_when_asked_for_and_only_as_a_recorded_disclosure(tmp_path):
    tables = {"main.csv": simulated(200, seed=1), "north.csv": simulated(80, seed=2, first_id=1001)}
    for table in tables.values():
        table["id"] = [f"patient-{number}" for number in table["id"]]
    study = small_study(tmp_path / "study", tables=tables)
    study.run()
    assert "No held-out set is open" in study.sequester("export", "a.zip", "--cases", expect=1).text
    study.sequester("register", "test")
    study.run()
    study.sequester("export", "plain.zip", "--no-pdf")
    assert not any(b"patient-" in content for content in members(study / "plain.zip").values())

    study.sequester("export", "cases.zip", "--cases", "--no-pdf")
    files = members(study / "cases.zip")
    assert [name for name in files if b"patient-" in files[name]] == ["cases/test.csv"]
    cases = rows(files["cases/test.csv"])
    auc = roc_auc_score(
        [row["y"] for row in cases], [float(row["logistic_score"]) for row in cases]
    )
    assert auc == pytest.approx(study.results("test")["test"]["metrics"]["auc"]["estimate"])
    (disclosure,) = study.entries("disclosure")
    assert disclosure["body"]["file"] == hashlib.sha256(files["cases/test.csv"]).hexdigest()
    assert study.status()["test"]["standing"] == "pre-specified"
    verify(study)
    verify(study, "cases.zip")

    flipped = files["cases/test.csv"].replace(b"yes", b"no", 1)
    repack(study / "cases.zip", {"cases/test.csv": flipped}, new_manifest=True)
    assert "cases/test.csv" in failures(study, "cases.zip")["contents"]
