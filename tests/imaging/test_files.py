"""Cases whose files are many or large: folders, links, the cache of digests, and copies."""

import os
import shutil
import sqlite3

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image, PngImagePlugin

from support.images import save_image
from support.studies import QUICK, StudyFolder, simulated
from support.teams import BINARY, Team

# An audit hook cannot be removed, and slows all that follows. So it gets a process of its own.
WATCHED = """
import sys
from support.studies import StudyFolder
study, opened = StudyFolder("."), set()
sys.addaudithook(lambda event, arguments: event == "open" and opened.add(str(arguments[0])))
for method, *arguments in map(str.split, sys.argv[1:]):
    opened.clear()
    getattr(study, method)(*arguments)
    print(sum("/scans/" in path for path in opened))
"""
COUNT = """
import csv, math, os, sys
cases = list(csv.DictReader(open(sys.argv[1])))
assert all(len(os.listdir(case["scan"])) == 3 for case in cases)
rows = [(case["id"], 1 / (1 + math.exp(-float(case["a"])))) for case in cases]
with open(sys.argv[2], "w") as out:
    csv.writer(out).writerows([("id", "score"), *rows])
"""


def noise(seed):
    return np.random.default_rng(seed).integers(0, 255, (8, 8), np.uint8)


def save_dicom(path, pixels, patient):
    data = pydicom.Dataset()
    data.PatientID, data.SOPClassUID = patient, pydicom.uid.CTImageStorage
    data.set_pixel_data(pixels, "MONOCHROME2", 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)


def series(folder, n=40):
    cases = simulated(n, seed=1).assign(scan=lambda table: "scans/" + table["id"].astype(str))
    for case, path in zip(cases["id"], cases["scan"], strict=True):
        for number, pixels in enumerate([noise(case), noise(1000 + case), 0 * noise(0)]):
            save_dicom(folder / path / f"{number}.dcm", pixels, f"p{case}")
    cases.to_csv(folder / "cases.csv", index=False)
    return cases


def made(folder, *flags, data="cases.csv"):
    StudyFolder(folder).sequester(
        "init", "study", "--data", data, *BINARY, "--files", "scan", *flags
    )
    study = StudyFolder(folder / "study")
    study.change_plan(QUICK)
    return study


def test_a_case_may_be_a_folder(tmp_path):
    series(tmp_path)
    study = made(tmp_path)
    study.build()
    folder = study / "data/raw/scans" / study.ids("test")[0]
    (folder / ".DS_Store").write_text("litter")
    study.build()
    save_dicom(folder / "3.dcm", noise(7777), "p")
    assert "values changed in column scan" in study.build(expect=1).text


def test_an_unchanged_file_is_read_only_by_the_look_and_by_verify(tmp_path):
    series(tmp_path)
    study = made(tmp_path)
    steps = [("build", 120), ("run", 0), ("sequester register test", 0)]
    steps += [("look", 120), ("run", 0), ("sequester verify", 120)]
    methods, scans_opened = zip(*steps, strict=True)
    said = study.command("warm-python", WATCHED, *methods).text
    assert tuple(map(int, said.split())) == scans_opened


def test_an_edit_that_the_cache_misses_stops_the_look(tmp_path):
    series(tmp_path)
    study = made(tmp_path)
    study.build()
    study.sequester("register", "test")
    path = study / "data/raw/scans" / study.ids("test")[0] / "0.dcm"
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    now = path.stat()
    with sqlite3.connect(study / ".sequester/files.sqlite") as cache:  # as if the clock stood still
        stamp = f"{now.st_size} {now.st_mtime_ns} {now.st_ctime_ns} {now.st_ino}"
        cache.execute("update facts set stamp = ? where path = ?", (stamp, bytes(path)))
    cache.close()
    assert "values changed in column scan" in study.run("evaluate@test", expect=1).text
    assert study.entries("attempt") == []


def test_a_series_that_was_only_anonymised_again_is_leakage(tmp_path):
    series(tmp_path)
    study = made(tmp_path)
    study.build()
    held_out, folder = (
        int(study.ids("test")[0]),
        study / "data/raw/scans" / study.ids("development")[0],
    )
    shutil.rmtree(folder)
    save_dicom(folder / "b.dcm", noise(held_out), "anonymous")
    save_dicom(folder / "a.dcm", noise(1000 + held_out), "anonymous")
    assert "saved with another header" in study.build(expect=1).text


@pytest.mark.parametrize("suffix", [".png", ".tif", ".nii.gz"])
def test_a_picture_that_was_only_saved_again_is_leakage(tmp_path, suffix):
    first = ".png" if suffix == ".tif" else suffix
    cases = simulated(30, seed=1).assign(
        scan=lambda table: "scans/" + table["id"].astype(str) + first
    )
    for case, path in zip(cases["id"], cases["scan"], strict=True):
        save_image(tmp_path / path, noise(case))
    cases.to_csv(tmp_path / "cases.csv", index=False)
    study = made(tmp_path)
    study.build()
    pixels, copy = noise(int(study.ids("test")[0])), study / f"data/raw/scans/copy{suffix}"
    if suffix == ".nii.gz":
        nibabel.save(nibabel.Nifti1Image(pixels.astype(np.float32), np.diag([2, 2, 2, 1])), copy)
    else:
        note = PngImagePlugin.PngInfo()
        note.add_text("Software", "another")
        Image.fromarray(pixels).convert("RGB").save(copy, pnginfo=note)
    cases.loc[30] = [99, 0.1, 0.2, 0.3, "Male", "yes", f"scans/copy{suffix}"]
    study.write_table("cases.csv", cases)
    assert "1 row of test" in study.build(expect=1).text


def test_files_are_used_by_links_or_in_place(tmp_path):
    series(tmp_path)
    study = made(tmp_path, "--link")
    study.dvc("repro", "train_predict")
    assert (study / "data/raw/scans/1/0.dcm").samefile(tmp_path / "scans/1/0.dcm")
    assert (tmp_path / "scans/1/0.dcm").stat().st_nlink == 3  # with DVC's cache
    assert not (study / "data/raw/cases.csv").samefile(tmp_path / "cases.csv")

    series(tmp_path / "other/study/data/raw")
    made(tmp_path / "other", data="study/data/raw/cases.csv").build()
    assert len(list((tmp_path / "other").rglob("*.dcm"))) == 120


@pytest.mark.parametrize("withhold", ["labels", "all"])
def test_a_vault_takes_folders(tmp_path, withhold):
    flags = ("--files", "scan", "--withhold", withhold)
    team = Team.start(tmp_path, *flags, tables={"cases.csv": series(tmp_path)})
    (team.developer / "models/count.py").write_text(COUNT)
    model = {"predict": "python models/count.py {features} {out}", "features": ["a", "scan"]}
    assert team.evaluate({"models.logistic": model}, "--run-model")["n"] == 12
    assert len(list(team.developer.root.glob("data/raw/**/*.dcm"))) == (
        120 if withhold == "labels" else 84
    )
