"""Made-up boxes and masks, and the files in which people keep them."""

import json

import nibabel
import numpy as np
import pandas as pd
from PIL import Image

from sequester.tasks.detection.simulation import made_up_detections, made_up_objects

CLASSES = ("cell", "nucleus")


def coco(objects, *, images=None, classes=("a",)):
    """A truth file from (image, bbox) or (image, bbox, more keys)."""
    images = images or sorted({each[0] for each in objects})
    return {
        "images": [{"id": image, "file_name": f"{image}.png"} for image in images],
        "categories": [{"id": at, "name": name} for at, name in enumerate(classes, start=1)],
        "annotations": [
            {"id": at, "image_id": image, "category_id": 1, "bbox": box, **dict(*more)}
            for at, (image, box, *more) in enumerate(objects)
        ],
    }


def detections(*found):
    """A bare list from the same, by falling score."""
    return [
        {"image_id": image, "category_id": 1, "bbox": box, "score": 0.99 - at / 1000, **dict(*more)}
        for at, (image, box, *more) in enumerate(found)
    ]


def scene(n, *, seed, first=1, skill=1.0):
    """The truth and the detections for `n` images, two to a patient."""
    rng = np.random.default_rng(seed)
    objects = made_up_objects(rng.poisson(3, n), np.array([0.6, 0.4]), rng)
    found = made_up_detections(objects, 2, np.full(n, skill), rng)

    def listed(boxes, last):
        return [
            {"image_id": image, "category_id": int(row[0]) + 1, "bbox": row[1:5], last: row[5]}
            for image, own in enumerate(boxes, start=first)
            for row in own.tolist()
        ]

    truth = coco([], images=list(range(first, first + n)), classes=CLASSES)
    for image in truth["images"]:
        image |= {"patient": f"p{(image['id'] + 1) // 2}", "site": "AB"[image["id"] % 2]}
    truth["annotations"] = [each | {"iscrowd": 0} for each in listed(objects, "iscrowd")]
    return truth, listed(found, "score")


def as_rows(boxes, truth):
    """The same boxes as a table, with a blank row for each image that has none."""
    names = {image["id"]: image["file_name"] for image in truth["images"]}
    rows = [
        {"image": names[box["image_id"]], "class": CLASSES[box["category_id"] - 1]}
        | dict(zip(("x", "y", "width", "height"), box["bbox"], strict=True))
        | ({"score": box["score"]} if "score" in box else {})
        for box in boxes
    ]
    empty = set(names.values()) - {row["image"] for row in rows}
    return pd.DataFrame([*rows, *({"image": name} for name in sorted(empty))])


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def save_image(path, pixels, spacing=(1, 1, 1)):
    path.parent.mkdir(parents=True, exist_ok=True)
    if ".nii" in path.name:
        nibabel.save(nibabel.Nifti1Image(pixels, np.diag([*spacing, 1])), path)
    else:
        Image.fromarray(pixels).save(path)
    return path


def discs(folder, n, *, seed, suffix=".png", first=1):
    """Write noisy pictures of an organ with or without a lesion, true masks and predicted ones."""
    rng, rows = np.random.default_rng(seed), []
    for case in range(first, first + n):
        centre, has_lesion = rng.uniform(10, 14, 2), rng.random() < 0.7

        def drawn(centre, has_lesion):
            away = np.hypot(*(np.indices((24, 24)) - centre[:, None, None]))
            flat = ((away < 8).astype(int) + (away < 3) * has_lesion).astype(np.uint8)
            return np.dstack([flat] * 3) if ".nii" in suffix else flat

        truth = drawn(centre, has_lesion)
        pictures = {
            "image": (40 + 80 * truth + rng.normal(0, 14, truth.shape))
            .clip(0, 255)
            .astype(np.uint8),
            "truth": truth,
            "predicted": drawn(centre + rng.normal(size=2), has_lesion ^ (rng.random() < 0.1)),
        }
        paths = {key: f"{key}/c{case}{suffix}" for key in pictures}
        for key, pixels in pictures.items():
            save_image(folder / paths[key], pixels, (0.5, 0.5, 2))
        rows.append({"case": f"c{case}", "site": "AB"[case % 2], **paths})
    return pd.DataFrame(rows)


def mean_dice(table, folder):
    """Worked out apart from Sequester, for PNG files."""
    means = []
    for label in (1, 2):
        pairs = [
            [np.asarray(Image.open(folder / path)) == label for path in pair]
            for pair in zip(table["truth"], table["predicted"], strict=True)
        ]
        means.append(
            np.mean([2 * (t & p).sum() / (t.sum() + p.sum()) for t, p in pairs if t.any()])
        )
    return np.mean(means)
