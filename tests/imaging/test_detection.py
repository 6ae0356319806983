"""Detection's metrics: worked answers, and pycocotools' and VOC's values."""

import json

import numpy as np
import pytest

from sequester import InputError, evaluate_detection
from sequester.analysis.curves import curves
from sequester.analysis.data import weighted_metrics
from sequester.analysis.inputs import Prediction
from sequester.images.coco import coco_of
from sequester.tasks.detection.truth import Detection
from support.images import coco, detections, scene

A, FAR = [0, 0, 10, 10], [500, 500, 10, 10]
ROW = [[20 * at, 0, 10, 10] for at in range(200)]
CROWD = (1, [100, 100, 50, 50], {"iscrowd": 1})
OTHER = {"category_id": 2}


def values(truth, found, **options):
    result = evaluate_detection(truth, found, interval="none", **options)
    return {name: each.estimate for name, each in result.items()} | result.warnings


def in_one_image(boxes):
    return [each if isinstance(each, tuple) else (1, each) for each in boxes]


@pytest.mark.parametrize(
    ("objects", "found", "expected"),
    [
        (ROW[:2], [ROW[0], FAR, ROW[1]], {"ap50": (51 + 50 * 2 / 3) / 101, "ap_voc": 5 / 6}),
        (ROW[:10], ROW[:7], {"ap50": 70 / 101, "ar": 0.7}),
        ([A], [[0, 0, 10, 5]], {"ap50": 1, "ap": 0.1}),
        ([A], [[0, 0, 7, 7]], {"ap50": 0, "ap_voc": 1}),
        ([A, [3, 0, 10, 10]], [A, [1, 0, 10, 10]], {"ap50": 1, "ap_voc": 0.5}),
        ([A, CROWD], [[110, 110, 5, 5], [120, 120, 5, 5], A], {"ap50": 1, "froc": 1}),
        ([A, (1, FAR, OTHER)], [A], {"ap50": 0.5}),
        ([A], [A], {"ap": 1}),
        ([A], [], {"ap": 0, "ar": 0, "froc": 0, "ap_voc": 0}),
    ],
    ids=[
        "hit, false alarm, hit",
        "seven of ten",
        "overlap at the threshold",
        "VOC adds a pixel",
        "VOC tries one object",
        "a crowd",
        "a class never detected",
        "an object whose id is 0",
        "no detections",
    ],
)
def test_a_worked_answer(objects, found, expected):
    got = values(coco(in_one_image(objects), classes="ab"), detections(*in_one_image(found)))
    assert {name: got[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("own", "other"), [(1, 2), (2, 1)])
def test_a_hit_that_ties_with_a_false_alarm_does_not_hang_on_the_images_names(own, other):
    found = detections((own, A, {"score": 0.5}), (other, A, {"score": 0.5}))
    assert values(coco([(own, A)], images=[1, 2]), found)["ap50"] == pytest.approx(0.5)


def test_ties_within_an_image_do_not_hang_on_the_rows():
    tied = [(1, box, {"score": 0.5}) for box in ([0, 0, 10, 6], [1, 0, 10, 10], [3, 0, 10, 10])]
    truth = coco([(1, A), (1, [4, 0, 10, 10])])
    assert values(truth, detections(*tied)) == values(truth, detections(*tied[::-1]))


def test_a_class_with_no_object_is_left_out_with_a_note():
    got = values(coco([(1, A)], classes="ab"), detections((1, FAR, OTHER), (1, A)))
    assert got["ap50"] == pytest.approx(1) and "class b" in got["absent_classes"]


def test_the_cap_is_noted_when_it_bites():
    truth, found = coco(in_one_image(ROW)), detections(*in_one_image(ROW))
    got = values(truth, found)
    assert got["ap50"] == pytest.approx(51 / 101) and "leave out 100" in got["detections_capped"]
    assert got["ap_voc"] == got["froc"] == pytest.approx(1)
    got = values(truth, found, max_detections=200)
    assert got["ap50"] == pytest.approx(1) and "detections_capped" not in got


def test_froc_and_the_threshold():
    # Four objects in two images: hit, false, hit, false, then a hit tied with two false alarms.
    truth = coco([(1, ROW[0]), (1, ROW[1]), (2, ROW[0]), (2, ROW[1])])
    last = [(2, box, {"score": 0.1}) for box in (ROW[0], ROW[5], ROW[6])]
    found = detections((1, ROW[0]), (1, FAR), (1, ROW[1]), (2, FAR), *last)
    got = values(truth, found, threshold=0.5)
    at_rates = [1, 1, 2, 2, 3, 3, 3]  # with 0.25, 0.5, 1, 2, 4, 8 and 16 false alarms
    assert got["froc"] == pytest.approx(np.mean(at_rates) / 4)
    assert (got["sensitivity"], got["false_alarms"]) == (0.5, 1)
    # With three images, 1 false alarm each is halfway through the tie.
    truth["images"].append({"id": 3})
    assert values(truth, found)["froc"] == pytest.approx(np.mean([1, 1, 2, 2.5, 3, 3, 3]) / 4)


def test_iou_sets_the_overlap_outside_cocos_metrics():
    truth, found = coco([(1, A)]), detections((1, [0, 0, 10, 3]))
    assert [values(truth, found, iou=0.3)[name] for name in ("ap", "ap_voc", "froc")] == [0, 1, 1]


def test_images_and_classes_are_joined_by_name():
    truth, found = scene(30, seed=1)
    renumbered = {
        "images": [image | {"id": 100 - image["id"]} for image in truth["images"]],
        "categories": [{"id": 3 - c["id"], "name": c["name"].upper()} for c in truth["categories"]],
        "annotations": [
            box | {"image_id": 100 - box["image_id"], "category_id": 3 - box["category_id"]}
            for box in reversed(found)
        ],
    }
    expected = evaluate_detection(truth, found).to_dict()
    assert evaluate_detection(truth, renumbered).to_dict() == expected
    from_numpy = [
        box | {"bbox": np.array(box["bbox"]), "image_id": np.int64(box["image_id"])}
        for box in found
    ]
    assert evaluate_detection(truth, from_numpy).to_dict() == expected


@pytest.mark.parametrize(
    ("box", "says"),
    [
        ({"category_id": 9}, "box 2, of image 1, has the unknown class 9"),
        ({"image_id": 7}, "box 2, of image 7, is of no known image"),
        ({"bbox": [0, 0, 5]}, "box 2, of image 1, is not as COCO has it"),
        ({"bbox": [0, 0, "5", 5]}, "box 2, of image 1, is not as COCO has it"),
        ({"bbox": [0, 0, -5, 5]}, "box 2, of image 1, has a negative width"),
        ({"bbox": [0, 0, np.inf, 5]}, "box 2, of image 1, lacks a finite box"),
        ({"score": np.nan}, "box 2, of image 1, lacks a finite box or score"),
    ],
)
def test_a_malformed_box_is_named(box, says):
    with pytest.raises(InputError, match=f"detections, {says}"):
        evaluate_detection(coco([(1, A)]), detections((1, A), (1, A, box)))


def test_swapped_files_and_corners_are_noticed():
    truth, found = scene(30, seed=1)
    with pytest.raises(InputError, match="not swapped"):
        evaluate_detection(found, truth)
    corners = [b | {"bbox": [*b["bbox"][:2], *np.add(b["bbox"][:2], b["bbox"][2:])]} for b in found]
    corners = [box for box in corners if min(box["bbox"]) > 0]
    assert "two corners" in values(truth, corners)["boxes_like_corners"]


def test_the_interval_is_corrected_for_bias_and_holds_its_estimate():
    for seed in range(5):
        ap = evaluate_detection(*scene(60, seed=seed), metrics=["ap"]).to_dict()["metrics"]["ap"]
        assert ap["method"] == "half_sample" and ap["bias"] > 0
        assert ap["estimate"] - ap["low"] > ap["high"] - ap["estimate"] >= 0


def as_arrays(truth, found):
    known = coco_of(truth, "truth")
    boxes = coco_of(found, "found").boxes("score")
    return (
        Detection(known.objects(known.classes), tuple(known.classes)),
        Prediction(boxes.by_image(known.cases, "image", known.classes, known.categories)),
    )


def test_the_curves_of_hit_false_alarm_hit():
    found = detections((1, ROW[0]), (1, FAR), (1, ROW[1]))
    drawn = curves(*as_arrays(coco(in_one_image(ROW[:2])), found))
    at_half = {p["recall"]: p["precision"] for p in drawn["precision_recall"] if p["iou"] == 0.5}
    assert (at_half[0.5], at_half[0.55], at_half[1]) == (1, 0.66667, 0.66667)
    assert [point["sensitivity"] for point in drawn["froc"]] == [0.5] * 6 + [1] * 7


NAMES = {"AP": "ap", "AP50": "ap50", "AP75": "ap75", "AR100": "ar", "AR": "ar"}


@pytest.fixture(params=["detection_indoor", "detection_edges"])
def case(request, reference):
    folder = reference / "images" / request.param
    return [
        json.loads((folder / f"{n}.json").read_text()) for n in ("truth", "detections", "expected")
    ]


def agrees(got, expected):
    wanted = {NAMES[key]: value for key, value in expected.items() if key in NAMES}
    assert wanted and {name: got[name] for name in wanted} == pytest.approx(wanted, abs=1e-9)


def test_agreement_with_pycocotools(case):
    truth, found, expected = case
    agrees(values(truth, found), expected["coco"]["summary"])
    agrees(values(truth, found), expected["pooled_ties"])
    for cap in (1, 10):
        recall = values(truth, found, max_detections=cap)["ar"]
        assert recall == pytest.approx(expected["coco"]["summary"][f"AR{cap}"], abs=1e-9)
    if "no_cap" in expected:
        agrees(values(truth, found, max_detections=100_000), expected["no_cap"])
    classes = evaluate_detection(truth, found, interval="none").classes
    for name, own in expected["coco"]["per_class"].items():
        if own["AP"] is None:
            assert classes[name].n == len(classes[name]) == 0
        else:
            agrees({key: each.estimate for key, each in classes[name].items()}, own)


def test_agreement_under_weights(case):
    truth, found, expected = case
    truth["images"].sort(key=lambda image: image["id"])
    for each in expected["weighted"]["cases"]:
        got = weighted_metrics(*as_arrays(truth, found), each["weights"])
        agrees({name: value[0] for name, value in got.items()}, each)


def test_agreement_with_voc_and_with_a_bootstrap_by_brute_force(reference):
    folder = reference / "images/detection_indoor"
    expected = json.loads((folder / "expected.json").read_text())
    result = evaluate_detection(
        folder / "truth.json", folder / "detections.json", interval="percentile"
    )
    assert result["ap_voc"].estimate == pytest.approx(expected["voc"]["all_point"], abs=1e-9)
    for name, value in expected["voc"]["all_point_per_class"].items():
        assert result.classes[name]["ap_voc"].estimate == pytest.approx(value, abs=1e-9)
    for key in ("AP", "AP50", "AP75", "AR100"):
        ours, theirs = result[NAMES[key]], expected["bootstrap"][key]
        assert (ours.low, ours.high) == pytest.approx((theirs["lower"], theirs["upper"]), abs=0.006)
