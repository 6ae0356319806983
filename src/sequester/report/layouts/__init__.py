"""The registry of layouts, one per task."""

from sequester.report.layout import Layout
from sequester.report.layouts import (
    binary,
    detection,
    multiclass,
    regression,
    segmentation,
    survival,
)

LAYOUTS: dict[str, Layout] = {
    "binary": binary.LAYOUT,
    "multiclass": multiclass.LAYOUT,
    "survival": survival.LAYOUT,
    "regression": regression.LAYOUT,
    "detection": detection.LAYOUT,
    "segmentation": segmentation.LAYOUT,
}
