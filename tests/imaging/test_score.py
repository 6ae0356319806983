"""`sequester score` on files of boxes and of masks."""

import json

import pandas as pd
import pytest

from sequester import evaluate_detection
from support.images import as_rows, coco, detections, discs, mean_dice, save_json, scene
from support.studies import StudyFolder


@pytest.fixture
def desk(tmp_path):
    return StudyFolder(tmp_path)


def scored(desk, *words):
    return json.loads(desk.sequester("score", *words, "--json").text)


def as_corners(rows):
    corners = rows.assign(
        x2=rows["x"] + rows["width"], y2=rows["y"] + rows["height"], width=500, height=500
    )
    names = {"image": "FileName", "class": "Label", "x": "X1", "y": "Y1", "score": "Confidence"}
    return corners.rename(columns=names).sample(frac=1, random_state=0)


def test_json_and_tables_of_boxes_give_one_result(desk):
    truth, found = scene(40, seed=2)
    save_json(desk / "t.json", truth)
    save_json(desk / "d.json", found)
    for name, boxes in (("t", truth["annotations"]), ("d", found)):
        as_rows(boxes, truth).to_csv(desk / f"{name}.csv", index=False)
        as_corners(as_rows(boxes, truth)).to_csv(
            desk / f"{name}.txt", index=False, sep=";", decimal=","
        )
    expected = evaluate_detection(truth, found, threshold=0.5).to_dict()
    for files in ("d.json t.json", "d.csv t.csv", "d.csv t.json", "d.txt t.txt", "d.txt t.json"):
        detections, objects = files.split()
        assert scored(desk, detections, "--truth", objects, "--threshold", 0.5) == expected, files


def test_subjects_subgroups_and_a_second_detector(desk):
    truth, found = scene(80, seed=2)
    files = [
        save_json(desk / name, each)
        for name, each in (("d.json", found), ("t.json", truth), ("half.json", found[::2]))
    ]
    flags = (
        "--truth",
        files[1],
        "--against",
        files[2],
        "--subject",
        "patient",
        "--subgroup",
        "site",
    )
    result = scored(desk, files[0], *flags)
    assert result["metrics"]["ap"]["method"] == "cluster_half_sample"
    assert result["difference"]["ap"]["low"] > 0 and result["subgroups"]["site"]["A"]["n"] == 40
    assert "80 cases, 40 subjects" in desk.sequester("score", files[0], *flags).text


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (
            lambda rows: rows.assign(height=rows["height"].mask(rows.index == 3)),
            "d.csv, row 5, of image",
        ),
        (lambda rows: rows.replace({"class": {"cell": "cel"}}), "unknown class 'cel'"),
        (lambda rows: rows.replace({"image": {"2.png": "2.jpg"}}), "'2.jpg', is of no known image"),
        (lambda rows: rows.drop(columns="score"), "no column of scores"),
        (lambda rows: rows.rename(columns={"x": "x_center"}), "no columns for a box"),
    ],
)
def test_a_faulty_table_of_detections_is_refused(desk, edit, says):
    truth, found = scene(10, seed=2)
    edit(as_rows(found, truth)).to_csv(desk / "d.csv", index=False)
    flags = ("--truth", save_json(desk / "t.json", truth))
    assert says in desk.sequester("score", "d.csv", *flags, expect=2).text


def test_json_that_is_cut_short_is_refused(desk):
    truth, found = scene(10, seed=2)
    (desk / "d.json").write_text(json.dumps(found)[:-20])
    flags = ("--truth", save_json(desk / "t.json", truth))
    assert "d.json is no JSON" in desk.sequester("score", "d.json", *flags, expect=2).text


def test_masks_are_found_from_the_tables_folder(desk):
    table = discs(desk / "scans", 20, seed=1)
    table.to_csv(desk / "scans/cases.csv", index=False)
    flags = (
        "scans/cases.csv",
        "--task",
        "segmentation",
        "--label",
        "truth",
        "--predicted",
        "predicted",
    )
    result = scored(desk, *flags, "--against", "truth", "--subgroup", "site")
    assert result["metrics"]["dice"]["estimate"] == pytest.approx(mean_dice(table, desk / "scans"))
    assert result["against"]["metrics"]["dice"]["estimate"] == 1 and result["unit"] == "pixels"
    (desk / "scans/predicted/c7.png").unlink()
    said = desk.sequester("score", *flags, "--id", "case", expect=2).text
    assert "predicted/c7.png (case c7) is no file" in said


def test_a_value_per_case(desk):
    (desk / "dice.csv").write_text("case,dice\na,0.9\nb,0.8\nc,0.1\nd,\n")
    result = scored(desk, "dice.csv", "--task", "per_case", "--score", "dice")
    assert [each["estimate"] for each in result["metrics"].values()] == pytest.approx([0.6, 0.8])
    flags = ("--task", "per_case", "--predictions", "dice.csv", "--id", "case", "--score", "dice")
    assert "Use `sequester score`" in desk.sequester("init", "study", *flags, expect=2).text


def with_filler(rows):
    filler = rows.iloc[:1].assign(x=0, y=0, width=0, height=0, **{"class": "No finding"})
    return pd.concat([rows, filler]) if "score" not in rows else rows


@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: rows.rename(columns={"width": "w", "height": "h"}).assign(
            width=640, height=480
        ),
        lambda rows: rows.rename(columns={"class": "name"}),
        lambda rows: rows.assign(name=rows["class"], **{"class": 7}),
        lambda rows: rows.assign(**{"class": rows["class"].map({"cell": 1, "nucleus": 2})}),
        with_filler,
    ],
    ids=["image's size", "VOC", "YOLO", "numbers", "zeros"],
)
def test_other_layouts_of_boxes_give_the_same_metrics(desk, edit):
    truth, found = scene(60, seed=2)
    assert as_rows(truth["annotations"], truth)["x"].isna().any()
    edit(as_rows(truth["annotations"], truth)).to_csv(desk / "t.csv", index=False)
    edit(as_rows(found, truth).dropna(subset="x")).to_csv(desk / "d.csv", index=False)
    expected = evaluate_detection(truth, found).to_dict()["metrics"]
    assert scored(desk, "d.csv", "--truth", "t.csv")["metrics"] == expected


def test_a_class_under_an_unknown_header_is_not_pooled_in_silence(desk):
    truth, found = scene(20, seed=2)
    for name, boxes in (("t.csv", truth["annotations"]), ("d.csv", found)):
        as_rows(boxes, truth).rename(columns={"class": "Kind"}).to_csv(desk / name, index=False)
    assert "'Kind' differs" in desk.sequester("score", "d.csv", "--truth", "t.csv", expect=2).text


@pytest.mark.parametrize(
    ("count", "low", "high"), [(0, 0, 3.689), (1, 0.0253, 5.572), (5, 1.623, 11.668)]
)
def test_few_false_alarms_have_garwoods_published_limits(count, low, high):
    truth = coco([(image, [0, 0, 9, 9]) for image in range(60)])
    found = detections((0, [0, 0, 9, 9]), *((image, [50, 50, 9, 9]) for image in range(count)))
    entry = evaluate_detection(truth, found, threshold=0.5).to_dict()["metrics"]["false_alarms"]
    assert [60 * entry["low"], 60 * entry["high"]] == pytest.approx([low, high], abs=1e-3)


def test_a_slip_in_a_true_class_is_mended_or_warned_of(desk):
    truth, found = scene(20, seed=2)
    rows = as_rows(truth["annotations"], truth)
    as_rows(found, truth).to_csv(desk / "d.csv", index=False)
    for slip, is_warned in ((".", False), ("s", True)):
        rows.assign(**{"class": rows["class"].mask(rows.index == 0, rows["class"] + slip)}).to_csv(
            desk / "t.csv", index=False
        )
        result = scored(desk, "d.csv", "--truth", "t.csv", "--interval", "none")
        assert len(result["classes"]) == 2 + is_warned
        assert ("undetected_classes" in [each["code"] for each in result["warnings"]]) == is_warned
