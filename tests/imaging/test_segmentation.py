"""Segmentation's metrics: worked answers, and MetricsReloaded's values."""

import json

import joblib
import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import beta

from sequester import InputError, evaluate_per_case, evaluate_segmentation
from sequester.images.mask_files import MaskFile
from sequester.images.masks import loaded, packed
from support.images import save_image


def mask(shape, *places):
    array = np.zeros(shape, dtype=np.uint8)
    for place in places:
        array[place] = 1
    return array


def values(truth, predicted, **options):
    result = evaluate_segmentation([truth], [predicted], interval="none", **options)
    return {name: each.estimate for name, each in result.items()}


SQUARE, MOVED = mask((5, 6), np.s_[1:4, 1:4]), mask((5, 6), np.s_[1:4, 2:5])
SEVEN = mask((9, 9), np.s_[1:8, 1:8])
ONE_COLUMN = {"dice": 2 / 3, "iou": 1 / 2, "hd95": 1, "assd": 1 / 2, "nsd": 1 / 2}


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "expected"),
    [
        (SQUARE, MOVED, {"tolerance": 0.5}, ONE_COLUMN),
        (SQUARE[..., None], MOVED[..., None], {"tolerance": 0.5}, ONE_COLUMN),
        (SQUARE[None], MOVED[None], {"tolerance": 0.5, "spacing": (9, 1, 1)}, ONE_COLUMN),
        (SQUARE, MOVED, {"spacing": (1, 3)}, {"hd95": 3, "assd": 1.25}),
        (SQUARE.T, MOVED.T, {"spacing": (3, 1)}, {"hd95": 3, "assd": 1.25}),
        (
            mask((3, 25), np.s_[1, :10]),
            mask((3, 25), np.s_[1, :10], np.s_[1, 19]),
            {},
            {"hd": 10, "hd95": 5, "assd": 10 / 21},
        ),
        (SEVEN, SEVEN - mask((9, 9), np.s_[4, 4]), {}, {"hd": 2, "assd": 2 / 13}),
        (
            np.ones((5, 5)),
            mask((5, 5), np.s_[1:4, 1:4]),
            {"tolerance": 1},
            {"hd": 2**0.5, "nsd": 5 / 6},
        ),
        (
            mask((3, 9), np.s_[1, 1]),
            mask((3, 9), np.s_[1, 4]),
            {"tolerance": 0.3, "spacing": np.float32([0.1, 0.1])},
            {"nsd": 1},
        ),
        (
            SQUARE,
            0 * SQUARE,
            {"tolerance": 9},
            {"dice": 0, "nsd": 0, "hd95": 61**0.5, "miss_rate": 1},
        ),
    ],
    ids=[
        "moved one column",
        "as a volume of one slice",
        "with the slice first",
        "columns 3 mm apart",
        "the same, transposed",
        "a stray pixel",
        "a hole",
        "the image's edge is a border",
        "a distance equal to the tolerance",
        "a miss",
    ],
)
def test_a_worked_answer(truth, predicted, options, expected):
    got = values(truth, predicted, **options)
    assert {name: got[name] for name in expected} == pytest.approx(expected)


def test_means_are_over_the_cases_that_have_the_structure():
    empty = 0 * SQUARE
    result = evaluate_segmentation(
        [SQUARE, SQUARE, empty, empty, empty, SQUARE, None],
        [MOVED, empty, MOVED, empty, empty, None, MOVED],
    )
    assert result["dice"].estimate == pytest.approx(1 / 3)
    assert (result["miss_rate"].estimate, result["false_alarm_rate"].estimate) == (1 / 2, 1 / 3)
    assert result.classes["1"].counts == {"missed": 1, "false_alarms": 1}
    assert (result.n, result.counts["unscored"], result.counts["unlabelled"]) == (5, 1, 1)
    assert result.worst_case["dice"].estimate == pytest.approx(2 / 9)
    assert result["hd95"].high <= 61**0.5


def test_the_interval_of_a_rate_is_jeffreys():
    result = evaluate_segmentation([SQUARE] * 30, [SQUARE] * 26 + [0 * SQUARE] * 4)
    limits = beta.ppf([0.025, 0.975], 4.5, 26.5)
    assert (result["miss_rate"].low, result["miss_rate"].high) == pytest.approx(limits)
    assert (result["dice"].high, result["dice"].low) == pytest.approx(1 - limits)


def test_a_sample_with_no_failure_still_allows_for_one():
    dice = evaluate_segmentation([SQUARE] * 40, [SQUARE] * 40)["dice"]
    assert (dice.low, dice.high) == pytest.approx((beta.ppf(0.025, 40.5, 0.5), 1))


@pytest.mark.parametrize("name", ["segmentation_volumes", "segmentation_cells"])
def test_agreement_with_metrics_reloaded(reference, name):
    folder = reference / "images" / name
    expected = json.loads((folder / "expected.json").read_text())
    cases = pd.read_csv(folder / "cases.csv", dtype=str).set_index("case").map(folder.joinpath)
    options = {"tolerance": expected["nsd_tolerance"], "classes": [1, 2], "interval": "none"}

    def check(result, label, wanted):
        shared = wanted.keys() & set(result.classes[str(label)])
        got = {key: result.classes[str(label)][key].estimate for key in shared}
        assert len(got) >= 5 and got == pytest.approx({key: wanted[key] for key in got}, abs=1e-5)

    whole = evaluate_segmentation(cases["truth"], cases["predicted"], **options)
    for structure, label in expected["labels"].items():
        means = expected["means"][structure]
        check(whole, label, means)
        own = whole.classes[str(label)]
        assert [own.n, *own.counts.values()] == [
            means[k] for k in ("cases", "missed", "false_alarm")
        ]
        for case, row in cases.iterrows():
            known = expected["cases"][case][structure]
            if wanted := known.get("border") or known.get("by_rule"):
                check(
                    evaluate_segmentation([row["truth"]], [row["predicted"]], **options),
                    label,
                    wanted,
                )


CUBE = mask((6, 6, 6), np.s_[1:4, 1:4, 1:4])


@pytest.mark.parametrize(
    ("pixels", "affine", "says"),
    [
        (CUBE[:5], np.eye(4), "its shape is 5 x 6 x 6"),
        (CUBE, np.diag([1, 1, 2, 1]), "its spacing is 1 x 1 x 2"),
        (CUBE, np.diag([-1, 1, 1, 1]), "origin or orientation"),
        (CUBE * np.float32(0.7), np.eye(4), "holds fractions"),
        (CUBE * 255, np.eye(4), "holds the label 255"),
        (np.stack([CUBE, CUBE], axis=-1), np.eye(4), "join channels"),
    ],
)
def test_a_mask_that_does_not_fit_is_named(tmp_path, pixels, affine, says):
    nibabel.save(nibabel.Nifti1Image(pixels, affine), tmp_path / "p.nii.gz")
    with pytest.raises(InputError, match=rf"p\.nii\.gz \(predicted\[0\]\).*{says}"):
        values(save_image(tmp_path / "t.nii.gz", CUBE), tmp_path / "p.nii.gz")


def test_a_picture_is_read_however_it_was_saved(tmp_path):
    grey = Image.fromarray(SQUARE)
    palette = grey.copy()
    palette.putpalette([0, 0, 0, 255, 0, 0])
    forms = [
        palette,
        grey.convert("RGB"),
        grey.convert("RGBA"),
        grey.convert("I;16"),
        Image.fromarray(SQUARE > 0),
    ]
    digests = set()
    for form in (grey, *forms):
        form.save(tmp_path / "m.png")
        text = packed(MaskFile(tmp_path / "m.png", "m").load())
        assert np.array_equal(loaded(text).voxels, SQUARE)
        digests.add(text[:64])
    assert len(digests) == 1


def test_a_file_that_is_no_mask_is_refused_with_the_cause(tmp_path):
    Image.fromarray(SQUARE).save(tmp_path / "lossy.jpg")
    save_image(tmp_path / "red.png", np.dstack([SQUARE, 0 * SQUARE, 0 * SQUARE]))
    whole = save_image(tmp_path / "whole.nii.gz", CUBE).read_bytes()
    (tmp_path / "cut.nii.gz").write_bytes(whole[:-30])
    (tmp_path / "text.png").write_text("no picture")
    causes = {
        "lossy.jpg": "JPEG",
        "red.png": "colour",
        "cut.nii.gz": "cannot be read",
        "text.png": "cannot be read",
        "lost.png": "is no file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            values(SQUARE, tmp_path / name)


def test_spacing_is_in_millimetres_whatever_the_files_unit(tmp_path):
    for name, pixels in (("t", CUBE), ("p", np.roll(CUBE, 1, axis=2))):
        image = nibabel.Nifti1Image(pixels, np.diag([500, 500, 2000, 1]))
        image.header.set_xyzt_units("micron")
        nibabel.save(image, tmp_path / f"{name}.nii")
    assert values(tmp_path / "t.nii", tmp_path / "p.nii")["hd"] == pytest.approx(2)


def test_a_value_per_case():
    rng = np.random.default_rng(0)
    first = rng.normal(0.8, 0.05, 200)
    second = first - rng.normal(0.02, 0.01, 200)
    result = evaluate_per_case([*first, None], against=[*second, 0.5])
    assert result["median"].estimate == pytest.approx(np.median(first))
    margin = 1.972 * first.std(ddof=1) / 200**0.5
    expected = first.mean() + np.array([-margin, 0, margin])
    assert (result["mean"].low, result["mean"].estimate, result["mean"].high) == pytest.approx(
        expected, abs=1e-3
    )
    assert result.comparison["mean"].estimate == pytest.approx((first - second).mean())
    assert result.counts["unscored"] == 1


def test_labels_that_a_header_has_scaled_are_whole_and_a_void_label_is_warned_of():
    mask = np.zeros((8, 8))
    mask[:3], mask[3] = 1, 255
    result = evaluate_segmentation([mask * (1 - 2e-10)] * 2, [mask] * 2).to_dict()
    assert result["metrics"]["dice"]["estimate"] == 1
    assert "label_255" in [each["code"] for each in result["warnings"]]


@pytest.mark.end_to_end
def test_masks_are_measured_alike_on_dask():
    distributed = pytest.importorskip("distributed")
    truth, predicted = (
        list(each) for each in np.random.default_rng(0).integers(0, 3, (2, 6, 9, 9))
    )
    expected = evaluate_segmentation(truth, predicted, interval="none").to_dict()
    cluster = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.Client(**cluster),
        joblib.parallel_config("dask"),
        distributed.get_task_stream() as ran,
    ):
        assert evaluate_segmentation(truth, predicted, interval="none").to_dict() == expected
    assert ran.data
