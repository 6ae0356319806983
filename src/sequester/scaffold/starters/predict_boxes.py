"""Write the detections for a table of images. Put your own detector in `detect`."""

import csv
import json
import sys
from pathlib import Path


def detect(image: str) -> list[tuple[str, list[float], float]]:
    """Return each object's class, its box as [x, y, width, height] in pixels, and its score."""
    return []


if __name__ == "__main__":
    features, out = map(Path, sys.argv[1:])
    with features.open(newline="", encoding="utf-8") as stream:
        header, *cases = csv.reader(stream)
    # The id comes first, then any subject, and then the features that params.yaml lists.
    path = header.index("file_name") if "file_name" in header else -1
    detections = [
        {"image_id": case[0], "category": name, "bbox": box, "score": score}
        for case in cases
        for name, box, score in detect(case[path])
    ]
    out.write_text(json.dumps(detections), encoding="utf-8")
