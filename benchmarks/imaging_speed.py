"""Time detection and segmentation beside their fastest peers, in CPU seconds on one thread.

    pip install hotcoco surface-distance
    python benchmarks/imaging_speed.py

Each piece of work runs in a process of its own, the best of three, after a small one has loaded the
libraries. It exits 1 if a target is missed. It needs Linux.
"""

import contextlib
import io
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")
)

import numpy as np

SHAPE, SPACING = (256, 256, 128), (0.8, 0.8, 2.0)


def write_boxes(folder, images):
    """Make 80 classes, about 7 objects in an image, and 100 detections."""
    from sequester.tasks.detection.simulation import made_up_detections, made_up_objects

    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 81) ** 0.7
    objects = made_up_objects(rng.poisson(7.3, images), shares / shares.sum(), rng)
    found = made_up_detections(objects, 80, np.ones(images), rng, clutter=93)

    def listed(boxes):
        for image, own in enumerate(boxes, start=1):
            for label, *box, last in own.tolist():
                yield {"image_id": image, "category_id": int(label) + 1, "bbox": box}, last

    truth = {
        "info": {},
        "images": [
            {"id": at, "file_name": f"{at}.jpg", "width": 500, "height": 500}
            for at in range(1, images + 1)
        ],
        "categories": [{"id": at, "name": f"class {at}"} for at in range(1, 81)],
        "annotations": [
            box | {"id": at, "iscrowd": 0, "area": box["bbox"][2] * box["bbox"][3]}
            for at, (box, _) in enumerate(listed(objects), start=1)
        ],
    }
    # Scores do not tie, since the peer orders ties by image.
    detections = [box | {"score": last + 1e-4 * rng.random()} for box, last in listed(found)]
    folder.mkdir()
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "detections.json").write_text(json.dumps(detections))


def our_boxes(folder):
    from sequester import evaluate_detection

    return evaluate_detection(folder / "truth.json", folder / "detections.json")["ap"].estimate


def hotcoco_boxes(folder):
    from hotcoco import COCO, COCOeval

    truth = COCO(str(folder / "truth.json"))
    evaluation = COCOeval(truth, truth.load_res(str(folder / "detections.json")), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.summarize()
    return evaluation.stats[0]


def organs(shape=SHAPE, shift=0.0):
    """Return an organ of about 495,000 voxels at full size, and a prediction with a wavy border."""
    x, y, z = np.ogrid[tuple(slice(-1, 1, size * 1j) for size in shape)]
    away = (x / 0.55) ** 2 + (y / 0.45) ** 2 + (z / 0.46) ** 2
    wavy = away + 0.08 * np.sin(9 * x + shift) * np.cos(7 * y) + 0.05 * np.sin(11 * z)
    return (away < 1).astype(np.uint8), (wavy < 1).astype(np.uint8)


def our_surfaces(masks):
    from sequester import evaluate_segmentation

    return evaluate_segmentation(masks[:1], masks[1:], spacing=SPACING, tolerance=2)[
        "dice"
    ].estimate


def peer_surfaces(masks):
    import surface_distance as peer

    truth, predicted = (each.view(bool) for each in masks)
    distances = peer.compute_surface_distances(truth, predicted, SPACING)
    peer.compute_robust_hausdorff(distances, 95)
    peer.compute_average_surface_distance(distances)
    peer.compute_surface_dice_at_tolerance(distances, 2)
    return peer.compute_dice_coefficient(truth, predicted)


def write_volumes(folder, cases):
    import nibabel

    folder.mkdir()
    for case in range(cases):
        for name, voxels in zip(("truth", "found"), organs((128, 128, 64), case), strict=True):
            image = nibabel.Nifti1Image(voxels, np.diag([*SPACING, 1]))
            nibabel.save(image, folder / f"{name}{case}.nii.gz")


def our_volumes(folder):
    from sequester import evaluate_segmentation

    paths = (sorted(folder.glob(f"{name}*")) for name in ("truth", "found"))
    return evaluate_segmentation(*paths, tolerance=2)["dice"].estimate


def _timed(work, small, large, repeats):
    work(small)
    times, start_up = [], time.process_time()
    for _ in range(repeats):
        began = time.process_time()
        value = work(large)
        times.append(time.process_time() - began)
    # Unlike ru_maxrss, this does not start at the parent's peak.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return min(times), int(peak) / 1e6, value, start_up


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(name, work, small, large, repeats=3):
    seconds, gigabytes, value, start_up = apart(_timed, work, small, large, repeats)
    print(
        f"{name:<42}{seconds:>7.3f} s{gigabytes:>6.2f} GB  {value:.9f}  start-up {start_up:.1f} s"
    )
    return seconds, gigabytes, value


def main():
    with tempfile.TemporaryDirectory() as scratch:
        boxes, volumes = (
            {n: Path(scratch, f"{kind}{n}") for n in sizes}
            for kind, sizes in (("b", (50, 500, 5000)), ("v", (20, 200)))
        )
        for count, folder in boxes.items():
            apart(write_boxes, folder, count)
        for count, folder in volumes.items():
            apart(write_volumes, folder, count)
        ours = timed("5,000 images, with intervals", our_boxes, boxes[50], boxes[5000])
        peer = timed("5,000 images, hotcoco", hotcoco_boxes, boxes[50], boxes[5000])
        fewer = timed("500 images, with intervals", our_boxes, boxes[50], boxes[500])
        small, large = organs((16, 16, 8)), organs()
        case = timed("One volume", our_surfaces, small, large)
        theirs = timed("One volume, surface-distance", peer_surfaces, small, large)
        few = timed("20 NIfTI volumes of 128 x 128 x 64", our_volumes, volumes[20], volumes[20], 1)
        many = timed("200 of them", our_volumes, volumes[20], volumes[200], 1)
    targets = {
        "Detection's time over hotcoco's": (ours[0] / peer[0], 1.5),
        "Detection's memory in GB": (ours[1], 1),
        "The difference in AP, times 1e9": (1e9 * abs(ours[2] - peer[2]), 1),
        "A volume's time over surface-distance's": (case[0] / theirs[0], 1 / 3),
        "Time for ten times the images, detection": (ours[0] / fewer[0], 12),
        "Time for ten times the cases, segmentation": (many[0] / few[0], 12),
        "Memory for ten times the cases": (many[1] / few[1], 1.05),
    }
    for name, (value, most) in targets.items():
        print(f"{name:<44}{value:>6.2f}  at most {most:.3g}{'' if value <= most else '  MISSED'}")
    return any(value > most for value, most in targets.values())


if __name__ == "__main__":
    sys.exit(main())
