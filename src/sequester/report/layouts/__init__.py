"""The registry of layouts, one per task."""

from sequester.report.layout import Layout
from sequester.report.layouts import (
    binary,
    detection,
    multiclass,
    multilabel,
    ordinal,
    regression,
    segmentation,
    survival,
)

LAYOUTS: dict[str, Layout] = {
    "binary": binary.LAYOUT,
    "multiclass": multiclass.LAYOUT,
    "ordinal": ordinal.LAYOUT,
    "multilabel": multilabel.LAYOUT,
    "survival": survival.LAYOUT,
    "regression": regression.LAYOUT,
    "detection": detection.LAYOUT,
    "segmentation": segmentation.LAYOUT,
}
