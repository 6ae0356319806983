"""Made-up objects, and detectors of a chosen skill."""

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray, expit
from sequester.ragged import Ragged, ragged


def made_up_objects(counts: IntArray, shares: FloatArray, rng: np.random.Generator) -> Ragged:
    """Scatter so many objects over each image of 500 by 500, with classes in these shares."""
    size = counts.sum()
    label = rng.choice(len(shares), size, p=shares)
    boxes = np.column_stack([label, _anywhere(size, rng), np.zeros(size)])
    return ragged(np.split(boxes, np.cumsum(counts)[:-1]))


def made_up_detections(
    truth: Ragged,
    n_classes: int,
    skill: FloatArray,
    rng: np.random.Generator,
    *,
    clutter: float = 2,
) -> Ragged:
    """Find most objects, roughly, and add false alarms. Each image's `skill` is about 0 to 2."""
    image = np.repeat(np.arange(len(truth)), [len(each) for each in truth])
    found = np.concatenate(list(truth))
    ease = skill[image] + rng.normal(size=len(found))
    blur = 0.1 * np.exp(-ease / 3)[:, None] * rng.normal(size=(len(found), 4))
    found[:, 1:3] += blur[:, :2] * found[:, 3:5]
    found[:, 3:5] *= np.exp(blur[:, 2:])
    found[:, 5] = expit(ease + rng.normal(size=len(found)) / 2)
    stray = np.repeat(np.arange(len(truth)), rng.poisson(clutter, len(truth)))
    scores = expit(rng.normal(-1, size=len(stray)))
    false = np.column_stack(
        [rng.integers(n_classes, size=len(stray)), _anywhere(len(stray), rng), scores]
    )
    is_seen = ease > -0.7
    image, boxes = np.append(image[is_seen], stray), np.vstack([found[is_seen], false])
    ends = np.cumsum(np.bincount(image, minlength=len(truth)))[:-1]
    return ragged(np.split(boxes[np.argsort(image, kind="stable")].round(3), ends))


def _anywhere(size: int, rng: np.random.Generator) -> FloatArray:
    return rng.uniform([0, 0, 20, 20], [400, 400, 100, 100], size=(size, 4)).round(1)
