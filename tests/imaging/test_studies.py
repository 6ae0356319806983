"""Detection and segmentation through `init`, the stages, `diff`, the report and a vault."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from sequester import evaluate_detection
from support.images import as_rows, discs, mean_dice, save_image, save_json, scene
from support.studies import QUICK, StudyFolder
from support.teams import Team

MASKS = ("--task", "segmentation", "--id", "case", "--label", "truth")
FIT = """
import csv, json, sys
from PIL import Image
cases, by_label = list(csv.DictReader(open(sys.argv[1]))), [[], [], []]
for case in cases:
    for pixel, label in zip(*(Image.open(case[key]).tobytes() for key in ("image", "truth"))):
        by_label[label].append(pixel)
json.dump([sum(pixels) / len(pixels) for pixels in by_label], open(sys.argv[2], "w"))
"""
SEGMENT = """
import csv, json, os, sys
from PIL import Image
means, cases = json.load(open(sys.argv[1])), list(csv.DictReader(open(sys.argv[2])))
assert "truth" not in cases[0]
nearest = [min(range(3), key=lambda label: abs(pixel - means[label])) for pixel in range(256)]
for case in cases:
    case["predicted"] = case["case"] + ".png"
    mask = Image.open(case["image"]).point(nearest)
    mask.save(os.path.join(os.path.dirname(sys.argv[3]), case["predicted"]))
with open(sys.argv[3], "w") as out:
    csv.writer(out).writerows([cases[0], *(case.values() for case in cases)])
"""
NEAREST = {
    "fit": "python models/fit.py {train} {model}",
    "predict": "python models/segment.py {model} {features} {out}",
    "features": ["image"],
}


def made(folder, *flags, plan=None):
    StudyFolder(folder).sequester("init", "study", *flags)
    study = StudyFolder(folder / "study")
    study.change_plan(QUICK | (plan or {}))
    return study


def looked(study, *sets):
    study.build()
    study.sequester("register", *(sets or ["test"]), "--reason", "Ready")
    study.run()
    study.commit()
    assert "Verified in full" in study.sequester("verify", "--recompute").text
    return study.results("test")["test"]


def of_images(truth, found, names):
    images = [image for image in truth["images"] if image["file_name"] in names]
    ids = {image["id"] for image in images}
    kept = [
        [box for box in boxes if box["image_id"] in ids] for boxes in (truth["annotations"], found)
    ]
    return truth | {"images": images, "annotations": kept[0]}, kept[1]


def stored_ids(study, name, column):
    return pd.read_parquet(study / f"data/features/{name}.parquet")[column].tolist()


def test_a_detector_is_judged_once_and_compared_in_a_diff(tmp_path):
    truth, found = scene(160, seed=1)
    north, its_own = scene(60, seed=2, first=1001, skill=0)
    for name, content in {"all": truth, "north": north, "found": found + its_own}.items():
        save_json(tmp_path / f"{name}.json", content)
    flags = ("--task", "detection", "--data", "all.json", "--external", "north=north.json")
    flags += ("--predictions", "found.json", "--subject", "patient", "--subgroup", "site")
    goals = [{"set": "test", "metric": "ap50", "above": 0.6}]
    plan = {"evaluation.goals": goals, "evaluation.confounder": "site"}
    study = made(tmp_path, *flags, "--threshold", 0.5, plan=plan)
    results = looked(study, "test", "north")
    expected = evaluate_detection(*of_images(truth, found, stored_ids(study, "test", "image")))
    assert results["metrics"]["ap"]["estimate"] == pytest.approx(expected["ap"].estimate)
    report = (study / "reports/report.md").read_text()
    assert "The primary goal was met." in report and "worse in new images" in report
    study.sequester("export", "study.zip", "--cases", "--no-pdf")
    assert (
        '""category"":""cell""'
        in zipfile.ZipFile(study / "study.zip").read("cases/test.csv").decode()
    )
    study.sequester("verify", "study.zip")

    study.commit()
    (study / "models/found.json").unlink()
    save_json(study / "models/found.json", found[::2] + its_own)
    study.run()
    assert "are not the registered ones" in study.results("test")["test"]["reason"]
    assert "AP" in study.sequester("diff", "HEAD", expect=None).text


def test_boxes_are_frozen_by_content_and_noise_in_detections_is_allowed(tmp_path):
    truth, found = scene(60, seed=1)
    rows = as_rows(truth["annotations"], truth)
    rows.to_csv(tmp_path / "boxes.csv", index=False)
    as_rows(found, truth).to_csv(tmp_path / "found.csv", index=False)
    study = made(
        tmp_path, "--task", "detection", "--test", "boxes.csv", "--predictions", "found.csv"
    )
    first = looked(study)
    assert first["metrics"] == evaluate_detection(truth, found).to_dict()["metrics"]

    study.write_table("boxes.csv", rows[::-1], sep=";")
    noisy = as_rows(found, truth)[::-1]
    noisy.astype(dict.fromkeys(["x", "y", "score"], np.float32)).astype({"x": float}).to_csv(
        study / "models/found.csv", index=False
    )
    study.build()
    assert study.status()["test"]["state"] == "open"
    noisy.loc[5, "x"] += 1
    noisy.to_csv(study / "models/found.csv", index=False)
    study.build()
    assert study.status()["test"]["state"] == "sealed"
    outside = ("score", study / "models/found.csv", "--truth", "boxes.csv")
    assert "held-out set test" in StudyFolder(tmp_path).sequester(*outside, expect=1).text
    rows.loc[0, "x"] += 1
    study.write_table("boxes.csv", rows)
    assert "values changed in column boxes" in study.build(expect=1).text
    assert (
        "60 cases of the held-out set test"
        in study.sequester(
            "score", "models/found.csv", "--truth", "data/raw/boxes.csv", expect=1
        ).text
    )


def test_sets_that_number_their_images_alike_need_files_of_their_own(tmp_path):
    (first, found), (second, _) = scene(20, seed=1), scene(20, seed=2)
    for image in second["images"]:
        image["file_name"] = f"other{image['id']}.png"
    for name, content in {"a": first, "b": second, "found": found}.items():
        save_json(tmp_path / f"{name}.json", content)
    flags = (
        "--task",
        "detection",
        "--data",
        "a.json",
        "--test",
        "b.json",
        "--predictions",
        "found.json",
    )
    assert (
        "could be of several sets"
        in StudyFolder(tmp_path).sequester("init", "s", *flags, expect=2).text
    )


CHEAT = """
import csv, json, sys
boxes = [json.loads(row["boxes"]) for row in csv.DictReader(open(sys.argv[1]))]
json.dump(max(boxes, key=len), open(sys.argv[2], "w"))
"""
REPEAT = """
import csv, json, sys
found = [box | {"image_id": row["image"], "score": 0.5} for row in csv.DictReader(open(sys.argv[2]))
         for box in json.load(open(sys.argv[1]))]
json.dump(found, open(sys.argv[3], "w"))
"""


def test_a_detector_is_trained_by_commands_on_images_in_a_folder(tmp_path):
    truth, _ = scene(30, seed=1)
    rng = np.random.default_rng(0)
    for image in truth["images"]:
        save_image(tmp_path / "images" / image["file_name"], rng.integers(0, 255, (8, 8), np.uint8))
    flags = ("--task", "detection", "--data", save_json(tmp_path / "all.json", truth))
    study = made(tmp_path, *flags, "--files", "file_name")
    study.run()
    assert study.results("validation")["validation"]["metrics"]["ap"]["estimate"] == 0
    (study / "models/fit.py").write_text(CHEAT)
    (study / "models/repeat.py").write_text(REPEAT)
    model = {
        "fit": "python models/fit.py {train} {model}",
        "predict": "python models/repeat.py {model} {features} {out}",
    }
    benchmark = {"models": ["mine"], "runs": 2}
    study.change_plan({"models.mine": model, "evaluation.model": "mine", "benchmark": benchmark})
    assert looked(study)["counts"]["detections"] > 0
    assert study.results("validation")["train"]["metrics"]["ar"]["estimate"] > 0


@pytest.mark.parametrize("apart", [False, True], ids=["in the table", "in a table of their own"])
def test_supplied_masks(tmp_path, apart):
    table = discs(tmp_path, 60, seed=1)
    table.drop(columns=["image", *["predicted"] * apart]).to_csv(
        tmp_path / "cases.csv", index=False
    )
    table[["case", "predicted"]].to_csv(tmp_path / "found.csv", index=False)
    flags = (*MASKS, "--data", "cases.csv", "--predicted", "predicted", "--tolerance", 1)
    study = made(tmp_path, *flags, *["--predictions", "found.csv"] * apart, "--subgroup", "site")
    results = looked(study)
    test = table[table["case"].isin(stored_ids(study, "test", "case"))]
    assert results["metrics"]["dice"]["estimate"] == pytest.approx(mean_dice(test, tmp_path))
    assert results["standing"] == "pre-specified"
    study.sequester("export", "study.zip", "--cases", "--no-pdf")

    path = study / ("models/found" if apart else "data/raw") / test["predicted"].iloc[0]
    path.unlink()
    save_image(path, np.ones((24, 24), np.uint8))
    if apart:
        assert "run `dvc repro` first" in study.sequester("register", "test", expect=1).text
    else:
        assert "values changed in column predicted" in study.build(expect=1).text


def test_a_mask_of_another_shape_spends_no_look(tmp_path):
    table = discs(tmp_path, 12, seed=1, suffix=".nii.gz")
    save_image(tmp_path / table["predicted"][3], np.ones((24, 24, 3), np.uint8), (1, 1, 2))
    table.to_csv(tmp_path / "cases.csv", index=False)
    study = made(tmp_path, *MASKS, "--predictions", "cases.csv", "--predicted", "predicted")
    study.build()
    study.sequester("register", "test")
    said = study.run(expect=2).text
    assert "c4.nii.gz (case c4) does not fit its true mask: its spacing is 1 x 1 x 2" in said
    assert study.entries("attempt") == []


def write_model(study):
    (study / "models/fit.py").write_text(FIT)
    (study / "models/segment.py").write_text(SEGMENT)
    return {"models.nearest": NEAREST, "evaluation.model": "nearest"}


def test_a_segmenter_is_trained_by_commands_and_beats_the_placeholder(tmp_path):
    discs(tmp_path, 40, seed=1).drop(columns="predicted").to_csv(
        tmp_path / "cases.csv", index=False
    )
    study = made(tmp_path, *MASKS, "--data", "cases.csv", "--files", "image")
    goal = {"set": "test", "metric": "dice", "difference": True, "above": 0.3}
    plan = {"evaluation.against": "placeholder", "evaluation.goals": [goal]}
    study.change_plan(write_model(study) | plan | {"benchmark": {"models": ["nearest"], "runs": 2}})
    results = looked(study)
    assert (
        results["goals"][0]["met"] and results["against"]["metrics"]["miss_rate"]["estimate"] == 1
    )
    before = (study / "data/predictions/nearest/test.parquet").read_bytes()
    study.build()
    assert (study / "data/predictions/nearest/test.parquet").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"models.placeholder": {"estimator": "sklearn.svm.SVC"}}, "Give `fit` and `predict`"),
        (
            {"data.subject": "site", "evaluation.combine": "mean"},
            "does not apply to the segmentation",
        ),
        (
            {"evaluation.target_population": {"a": {"mean": 1}}},
            "does not apply to the segmentation",
        ),
        ({"evaluation.threshold": 0.5}, "does not apply"),
        ({"outcome.classes": [1]}, "holds the label 2"),
        ({"data.files": ["image", "truth"]}, "would be given that true mask"),
    ],
    ids=lambda each: next(iter(each)) if isinstance(each, dict) else "",
)
def test_what_has_no_meaning_for_masks_is_refused_by_name(tmp_path, change, says):
    discs(tmp_path, 10, seed=1).drop(columns="predicted").to_csv(
        tmp_path / "cases.csv", index=False
    )
    study = made(tmp_path, *MASKS, "--data", "cases.csv", "--files", "image", plan=change)
    assert says in study.build(expect=2).text


@pytest.mark.parametrize("withhold", ["labels", "all"])
def test_a_vault_keeps_the_masks(tmp_path, withhold):
    table = discs(tmp_path, 40, seed=1).drop(columns="predicted")
    flags = (*MASKS, "--data", "cases.csv", "--files", "image", "--withhold", withhold)
    team = Team.start(tmp_path, *flags, tables={"cases.csv": table})
    team.run_models_warm()
    results = team.evaluate(write_model(team.developer), "--run-model", report=True)
    assert results["n"] == 12 and results["metrics"]["dice"]["estimate"] > 0.7
    assert len(list(team.developer.root.glob("data/raw/**/truth/*"))) == 28
    reach = team.within_reach()
    assert [path for path in team.held_out()["truth"] if path in reach] == []
    team.developer.sequester("verify")


@pytest.mark.parametrize("withhold", ["labels", "all"])
def test_a_vault_with_predicted_masks_in_its_table(tmp_path, withhold):
    table = discs(tmp_path, 20, seed=1).drop(columns="image")
    flags = (
        *MASKS,
        "--predictions",
        "cases.csv",
        "--predicted",
        "predicted",
        "--withhold",
        withhold,
    )
    results = Team.start(tmp_path, *flags, tables={"cases.csv": table}).evaluate()
    assert results["metrics"]["dice"]["estimate"] == pytest.approx(mean_dice(table, tmp_path))


def test_a_vault_keeps_the_boxes(tmp_path):
    truth, found = scene(100, seed=1)
    for at, box in enumerate(truth["annotations"]):
        box["bbox"][0] += (1001 + 2 * at) * 1e-7
    save_json(tmp_path / "all.json", truth)
    save_json(tmp_path / "found.json", found)
    flags = (
        "--task",
        "detection",
        "--id",
        "image",
        "--data",
        "all.json",
        "--predictions",
        "found.json",
    )
    team = Team.start(tmp_path, *flags)
    results, held_out = team.evaluate(report=True), team.held_out()
    expected = evaluate_detection(*of_images(truth, found, set(held_out["image"]))).to_dict()
    assert (results["metrics"], results["classes"]) == (expected["metrics"], expected["classes"])
    corners = [str(box["bbox"][0]) for cell in held_out["boxes"] for box in json.loads(cell)]
    reach = team.within_reach()
    assert corners and [each for each in corners if each in reach] == []

    team.developer.push()
    held_out.loc[0, "boxes"] = "[]" if held_out["boxes"][0] != "[]" else held_out["boxes"][1]
    team.hold_out(held_out)
    team.refreeze("test")
    team.hand_back()
    assert team.evaluate()["standing"] == "amended"
