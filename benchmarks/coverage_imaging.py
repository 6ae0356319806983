"""Coverage of the default 95% intervals of AP and of mean Dice, and of their paired differences.

    python benchmarks/coverage_imaging.py [detection] [segmentation] [--sets 1000]

Each set draws subjects from a population of 60,000 images, whose own values are the true ones. It
exits 1 if the intervals with no warning cover under 92% in a cell, if one does not hold its
estimate, or if a set of 100 images, 30 subjects and 40 objects in every class is warned.
"""

import argparse
import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from sequester.analysis.data import Data, Model
from sequester.analysis.estimates import Estimates
from sequester.analysis.inputs import Prediction, Settings
from sequester.metrics.surfaces import IN_TRUTH, PREDICTED, WIDTH
from sequester.tasks.detection.simulation import made_up_detections, made_up_objects
from sequester.tasks.detection.truth import Detection
from sequester.tasks.segmentation.truth import Segmentation

POPULATION, TARGET, ENOUGH_UNWARNED = 60_000, 0.92, 100


@dataclass(frozen=True)
class Cell:
    images: int
    classes: int
    per_class: int
    """The objects of each class, or the cases with each structure, that a set has on average."""
    per_subject: int = 1
    level: float = 1.0
    """A detector's skill, or a segmenter's share of misses."""


CELLS = {
    "detection": [
        *(Cell(50, 1, 50), Cell(50, 20, 10), Cell(100, 1, 45), Cell(100, 1, 150)),
        *(Cell(100, 1, 150, level=3.5), Cell(100, 3, 50), Cell(100, 20, 10), Cell(100, 20, 50)),
        *(Cell(500, 1, 500), Cell(500, 20, 50), Cell(500, 20, 50, level=0.0)),
        *(Cell(100, 3, 60, 3), Cell(200, 20, 60, 5), Cell(500, 3, 250, 10)),
    ],
    "segmentation": [
        *(Cell(50, 1, 50, level=0.0), Cell(50, 1, 25, level=0.05), Cell(100, 1, 45, level=0.03)),
        *(Cell(100, 1, 45, level=0.1), Cell(100, 1, 100, level=0.01), Cell(100, 3, 50, level=0.05)),
        *(Cell(100, 20, 50, level=0.03), Cell(500, 1, 500, level=0.01)),
        *(Cell(500, 20, 50, level=0.05), Cell(100, 1, 100, 3, 0.03), Cell(500, 3, 250, 10, 0.03)),
    ],
}
METRICS = {"detection": ("ap", "ap50", "froc"), "segmentation": ("dice",)}


def of_subjects(cell, values):
    return np.repeat(values, cell.per_subject)


def detectors(cell, rng):
    """Subjects differ in how many objects they have, and in how hard those are to find."""
    subjects = POPULATION // cell.per_subject
    density = of_subjects(cell, rng.gamma(3, 1 / 3, subjects))
    counts = rng.poisson(density * cell.classes * cell.per_class / cell.images)
    boxes = made_up_objects(counts, np.full(cell.classes, 1 / cell.classes), rng)
    skill = cell.level + of_subjects(cell, rng.normal(0, 0.5, subjects))
    found = [
        made_up_detections(boxes, cell.classes, skill - lag, rng, clutter=1 + counts.mean())
        for lag in (0, 0.3)
    ]
    return Detection(boxes, tuple(map(str, range(cell.classes)))), found


def segmenters(cell, rng):
    """Dice is skewed, alike within a subject and between the models, and 0 for a miss."""
    shape = (POPULATION, cell.classes)
    has = rng.random(shape) < cell.per_class / cell.images
    ease = of_subjects(cell, rng.normal(size=POPULATION // cell.per_subject))[:, None]
    shared, found = 0.5 * ease + rng.normal(0, 0.4, shape), []
    for lag, misses in ((0, cell.level), (0.15, 1.5 * cell.level)):
        values = np.zeros((*shape, WIDTH))
        is_found = rng.random(shape) > misses * np.exp(-0.8 * ease - 0.32)
        values[:, :, 0] = has * is_found * expit(2 - lag + shared + rng.normal(0, 0.2, shape))
        values[:, :, IN_TRUTH], values[:, :, PREDICTED] = has, has & is_found
        found.append(values.reshape(POPULATION, -1))
    return Segmentation(has.astype(float), tuple(map(str, range(1, cell.classes + 1)))), found


def entries(data, settings):
    estimates = Estimates(data.truth.task, data.cases(), data.clusters(), settings)
    own, differences = estimates.of_model(0), estimates.differences()
    estimates.finish()
    lead = settings.metrics[0]
    return own | {f"{lead} difference": differences[lead]}, estimates.cases[0].class_sizes


def run(task, cell, sets):
    """Print the cell's row, and tell whether it meets the targets."""
    rng = np.random.default_rng(0)
    truth, found = (detectors if task == "detection" else segmenters)(cell, rng)
    whole = Data(truth, tuple(Model(Prediction(each), False) for each in found), None)
    settings = Settings(n_resamples=1000, metrics=METRICS[task])
    true, _ = entries(whole, replace(settings, method="none"))
    covers, warns, errors, is_sound = [], [], [], True
    size = -(-cell.images // cell.per_subject)
    for seed in range(sets):
        subjects = rng.integers(POPULATION // cell.per_subject, size=size)
        rows = (subjects[:, None] * cell.per_subject + np.arange(cell.per_subject)).ravel()
        data = replace(whole.take(rows), subject=of_subjects(cell, np.arange(size)))
        got, sizes = entries(data, replace(settings, seed=seed))
        covers.append([got[key]["low"] <= true[key]["estimate"] <= got[key]["high"] for key in got])
        warns.append(["warning" in each for each in got.values()])
        lead = METRICS[task][0]
        errors.append(
            [got[lead][key] - true[lead]["estimate"] for key in ("estimate", "low", "high")]
        )
        is_sound &= all(each["low"] <= each["estimate"] <= each["high"] for each in got.values())
        is_sound &= not (any(warns[-1]) and len(rows) >= 100 and size >= 30 and sizes.min() >= 40)
    covers, warns, (bias, low, high) = np.array(covers), np.array(warns), np.transpose(errors)
    for column in range(covers.shape[1]):
        unwarned = covers[~warns[:, column], column]
        is_sound &= len(unwarned) < ENOUGH_UNWARNED or unwarned.mean() >= TARGET
    numbers = [f"{100 * share:.1f}" for share in (*covers.mean(axis=0), (low > 0).mean())]
    numbers += [
        f"{100 * warns[:, 0].mean():.0f}",
        f"{bias.mean():+.3f}",
        f"{(high - low).mean():.3f}",
    ]
    shape = f"{cell.images}, {cell.classes}, {cell.per_class}"
    shape += f"; {size} subjects" * (cell.per_subject > 1)
    value = f"{true[lead]['estimate']:.2f}" + f", {cell.level:.0%}" * (task == "segmentation")
    print("|", " | ".join([shape, value, *numbers]), "|" if is_sound else "| FAILS", flush=True)
    return is_sound


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=list(CELLS))
    parser.add_argument("--sets", type=int, default=1000)
    options, results = parser.parse_args(), []
    for task in options.tasks:
        head = ["Images, classes, objects of each", "True value", *METRICS[task], "Difference"]
        print("\n|", " | ".join([*head, "Lower limit too high", "Warned", "Bias", "Width"]), "|")
        results += [run(task, cell, options.sets) for cell in CELLS[task]]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
