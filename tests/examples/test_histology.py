"""The study in examples/histology: its script and model on made-up data, and its README."""

import json
import re
import runpy
import shutil
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from support.newcomers import commands
from support.studies import PROJECT, StudyFolder

EXAMPLE = PROJECT / "examples/histology"
COHORTS = {"a7": "A7", "other_sites": "rest"}  # each with its name in expected.json
PATCHES = (
    *("TCGA-A8-0001-DX1", "TCGA-A8-0001-DX2", "TCGA-A8-0002-DX1"),
    *("TCGA-A7-0003-DX1", "TCGA-Q1-0004-DX1", "TCGA-Q2-0005-DX1"),
)
WIDTH, HEIGHT = 160, 96

cells = SimpleNamespace(**runpy.run_path(str(EXAMPLE / "cells.py")))


@pytest.fixture
def source(tmp_path):
    """Patches with eight cells each, and two too near an edge. Tumour cells are the large ones."""
    folder, rng = tmp_path / "source", np.random.default_rng(0)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    rows, columns = np.indices((HEIGHT, WIDTH))
    centres = [(y, x) for y in (16, HEIGHT - 16) for x in (16, 60, 100, WIDTH - 16)]
    for patch in PATCHES:
        pixels = rng.normal((220, 160, 200), 8, size=(HEIGHT, WIDTH, 3))
        lines = ["15 80 2", f"48 {WIDTH - 15} 2"]
        for (y, x), kind in zip(centres, (2, 1, 2, 3, 3, 2, 1, 2), strict=True):
            pixels[np.hypot(rows - y, columns - x) < (8 if kind == 2 else 3)] -= (110, 100, 50)
            lines.append(f"{y} {x} {kind}")
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"images/{patch}.png")
        (folder / f"labels/{patch}_gt_class_coords.txt").write_text("\n".join(lines))
    return folder


@pytest.fixture
def cut(source, tmp_path, monkeypatch):
    """Run the script on the made-up source, and return its tables."""

    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["cut_crops.py", str(source), str(tmp_path), *flags])
        runpy.run_path(str(EXAMPLE / "cut_crops.py"), run_name="__main__")
        return read_tables(tmp_path)

    return run


def read_tables(folder):
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
    for table in tables.values():
        table["image"] = [str(folder / path) for path in table["image"]]
    return tables


def test_each_set_has_its_sites_and_no_cell_at_an_edge(cut):
    found = {
        name: table.groupby(["site", "patient"]).size().to_dict() for name, table in cut().items()
    }
    assert found == {
        "a8": {("A8", "TCGA-A8-0001"): 16, ("A8", "TCGA-A8-0002"): 8},
        "a7": {("A7", "TCGA-A7-0003"): 8},
        "other_sites": {("Q1", "TCGA-Q1-0004"): 8, ("Q2", "TCGA-Q2-0005"): 8},
    }


def test_a_crop_holds_the_pixels_around_its_cell(cut, source):
    table = cut()["a7"].set_index("cell")
    assert table["tumour"].tolist() == [1, 0, 1, 0, 0, 1, 0, 1]
    patch = np.asarray(Image.open(source / "images/TCGA-A7-0003-DX1.png"))
    crop = np.asarray(Image.open(table.loc["TCGA-A7-0003-DX1_x100_y16", "image"]))
    np.testing.assert_array_equal(crop, patch[0:32, 84:116])


def test_the_draw_is_limited_by_patient_and_fixed_by_the_seed(cut):
    first, again, other = (cut("--per-patient", "5", "--seed", seed)["a8"] for seed in "001")
    assert first.groupby("patient").size().tolist() == [5, 5]
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize("line", ["20 20 4", "20 20", "20 twenty 1"])
def test_a_malformed_label_is_refused_with_its_file(cut, source, line):
    (source / "labels/TCGA-A7-0003-DX1_gt_class_coords.txt").write_text(line)
    with pytest.raises(SystemExit, match=f"TCGA-A7-0003-DX1_gt_class_coords.txt has '{line}'"):
        cut()


def test_a_folder_that_is_not_the_source_is_refused(cut, source):
    shutil.rmtree(source / "images")
    with pytest.raises(SystemExit, match="give a clone of Dataset-BRCA-M2C"):
        cut()


def test_lab_values_are_the_published_ones_and_convert_back():
    rgb = np.array([[1, 1, 1], [0, 0, 0], [1, 0, 0], [0, 0, 1.0]])
    lab = [[100, 0, 0], [0, 0, 0], [53.24, 80.09, 67.20], [32.30, 79.19, -107.86]]
    np.testing.assert_allclose(cells.to_lab(rgb), lab, atol=0.05)
    colours = np.random.default_rng(0).random((1000, 3))
    np.testing.assert_allclose(cells.to_rgb(cells.to_lab(colours)), colours, atol=1e-4)


def test_normalisation_gives_each_crop_the_stain_asked_for(cut):
    images = cells.read_images(cut()["a8"]["image"])
    mean, spread = np.array([60, 20, -10]), np.array([5, 3, 2])
    lab = cells.to_lab(cells.normalise_stain(images, mean, spread))
    assert np.abs(lab.mean(axis=(1, 2)) - mean).max() < 0.01
    assert np.abs(lab.std(axis=(1, 2)) - spread).max() < 0.01
    blank = cells.normalise_stain(np.ones_like(images[:1]), mean, spread)
    assert np.abs(cells.to_lab(blank) - mean).max() < 0.01


def test_colours_change_more_with_the_strength_and_not_at_zero(cut):
    images = cells.read_images(cut()["a8"]["image"])
    changes = []
    for strength in (0, 0.25, 1):
        altered = cells.alter_colours(images, strength=strength, rng=np.random.default_rng(0))
        changes.append(np.abs(altered - images).mean())
    assert changes[0] < 1e-6 < changes[1] < changes[2] / 2


@pytest.mark.parametrize("params", [{}, {"normalise": True, "strength": 0.5}])
def test_the_model_learns_repeatably_and_scores_each_crop_alone(cut, params):
    tables = cut()
    train, test = tables["a8"], tables["other_sites"]
    model = cells.build(**params).set_params(random_state=0).fit(train, train["tumour"])
    assert model.predict(test).tolist() == test["tumour"].tolist()
    again = clone(model).fit(train, train["tumour"])
    alone, together = again.predict_proba(test[:1]), model.predict_proba(test)
    np.testing.assert_allclose(alone, together[:1], atol=1e-4)


@pytest.fixture(scope="module")
def crops(reference, tmp_path_factory):
    """The reference crops, laid out as cut_crops.py would write them."""
    archive = reference / "images/histology/cells.zip"
    folder = tmp_path_factory.mktemp("crops")
    with zipfile.ZipFile(archive) as opened:
        table = pd.read_csv(opened.open("cells.csv")).drop(columns="kind")
        opened.extractall(folder, table["image"])
    names = table["site"].map({"A8": "a8", "A7": "a7"}).fillna("other_sites")
    for name, rows in table.groupby(names):
        rows.to_csv(folder / f"{name}.csv", index=False)
    return folder


def metrics(y_true, y_score):
    return {
        "auc": roc_auc_score(y_true, y_score),
        "balanced_accuracy": balanced_accuracy_score(y_true, y_score >= 0.5),
    }


@pytest.mark.parametrize(
    ("variant", "params"),
    [
        ("none", {}),
        ("reinhard+none", {"normalise": True}),
        ("reinhard+hsv", {"normalise": True, "strength": 1}),
    ],
)
def test_the_model_agrees_with_another_implementation(reference, crops, variant, params):
    """The reference used OpenCV and HSV, and its fits vary by as much as these tolerances."""
    expected = json.loads((reference / "images/histology/expected.json").read_text())
    expected, tables = expected["trained_on"]["A8"][variant], read_tables(crops)
    model = cells.build(**params).set_params(random_state=0)
    model.fit(tables["a8"], tables["a8"]["tumour"])
    for name, key in COHORTS.items():
        found = metrics(tables[name]["tumour"], model.predict_proba(tables[name])[:, 1])
        for metric, tolerance in {"auc": 0.02, "balanced_accuracy": 0.06}.items():
            assert found[metric] == pytest.approx(expected[metric][key]["value"][0], abs=tolerance)


def follow_readme(folder, heading):
    """Run the commands under a heading as programs, and return the folder that they end in."""
    section = (EXAMPLE / "README.md").read_text().split(f"## {heading}\n")[1]
    for program, *arguments in commands(re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]):
        if program == "cd":
            folder = StudyFolder(folder / arguments[0])
        else:
            folder.command(program, *arguments)
    return folder


@pytest.fixture
def example(crops, tmp_path, monkeypatch):
    """A copy of the example with a quarter of the reference crops, and a shorter sweep."""
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    example = StudyFolder(EXAMPLE).copy(tmp_path / "histology")
    example.change_plan({"benchmark.runs": 2, "intervals.n_resamples": 200})
    (example / "cells/cells").mkdir(parents=True)
    for path in crops.glob("*.csv"):
        table = pd.read_csv(path)[::4]
        table.to_csv(example / "cells" / path.name, index=False)
        for image in table["image"]:
            shutil.copy(crops / image, example / "cells" / image)
    return example


def test_the_readme_leads_to_one_pre_specified_look_at_each_cohort(example):
    study = follow_readme(example, "Develop")
    assert [study.status()[name]["state"] for name in COHORTS] == ["sealed", "sealed"]
    sweep = study.json("reports/benchmark/results.json")["sweep"]
    close = np.array(sweep["mean"]) >= max(sweep["mean"]) - 0.01
    assert sweep["chosen"] == np.flatnonzero(close)[-1] and len(set(sweep["mean"])) > 1

    follow_readme(study, "Register and look")
    assert [study.status()[name]["looks"] for name in COHORTS] == [1, 1]
    assert (study / "reports/report.html").is_file()
    assert ".jpg" not in study.git("ls-files").text

    tables = read_tables(example / "cells")
    train = tables["a8"]
    plan = yaml.safe_load((EXAMPLE / "params.yaml").read_text())
    remedied = cells.build(**plan["models"]["remedied"]["params"]).set_params(random_state=0)
    models = [model.fit(train, train["tumour"]) for model in (remedied, cells.build())]
    for name in COHORTS:
        results, table = study.results("external")[name], tables[name]
        assert (results["n"], results["standing"]) == (len(table), "pre-specified")
        ours, plain = (metrics(table["tumour"], each.predict_proba(table)[:, 1]) for each in models)
        for metric in ours:
            parts = (results["metrics"], results["against"]["metrics"], results["difference"])
            expected = [ours[metric], plain[metric], ours[metric] - plain[metric]]
            assert [part[metric]["estimate"] for part in parts] == pytest.approx(expected, abs=1e-4)
