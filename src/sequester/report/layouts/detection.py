"""The report of a detection task."""

from collections.abc import Iterator
from functools import partial

from sequester.errors import counted, listing
from sequester.report.blocks import (
    MOST_SETS,
    Block,
    Figure,
    Heading,
    Panel,
    ReportTable,
    Row,
    batches,
)
from sequester.report.figures import imaging as draw
from sequester.report.findings import transfer
from sequester.report.findings.catalogue import Finding, Severity
from sequester.report.findings.performance import few_events, warned
from sequester.report.layout import Layout
from sequester.report.layouts.by_class import class_tables, drop
from sequester.report.view import SetView, View
from sequester.tasks.detection.truth import COCO_CAP, DEFAULT_IOU

_SUSPECT = ("no_overlap", "no_detections", "boxes_like_corners", "boxes_not_in_pixels")
_COUNTS = {
    "objects": "Objects",
    "crowds": "Crowds",
    "detections": "Detections",
    "missed": "Missed",
    "false_alarms": "False alarms",
}


def _iou(view: View) -> float:
    return float(view.plan["outcome"]["iou"] or DEFAULT_IOU)


def _counts(view: View) -> Iterator[Block]:
    counts = [dict(each.results["counts"]) for each in view.observed]
    if not counts:
        return
    keys = [key for key in _COUNTS if all(key in own for own in counts)]
    rows: list[Row] = [
        [each.label(), f"{each.results['n']:,}", *(f"{own[key]:,}" for key in keys)]
        for each, own in zip(view.observed, counts, strict=True)
    ]
    note = f"Misses and false alarms are at the threshold, and at an overlap of {_iou(view):g}."
    yield Heading("Objects and detections")
    head = ["", "Images", *map(_COUNTS.__getitem__, keys)]
    yield ReportTable("Counts in each set", head, rows, [note] * ("missed" in keys), layout="line")


def _classes(view: View) -> Iterator[Block]:
    names = ("ap", "ap50", "ap75", "ar", "ap_voc")
    return class_tables(view, "Each class", names, "objects: {n:,}")


def _figures(view: View) -> Iterator[Block]:
    for sets in batches([each for each in view.observed if "froc" in each.curves], MOST_SETS):
        precision, froc = (
            [(each.style, each.curves[name]) for each in sets]
            for name in ("precision_recall", "froc")
        )
        dots = [
            (
                each.style,
                each.metric("false_alarms")["estimate"],
                each.metric("sensitivity")["estimate"],
            )
            for each in sets
            if each.metric("sensitivity")
        ]
        panels = [
            *(
                Panel(
                    f"Precision and recall at IoU {iou}",
                    partial(draw.precision_at_recall, precision, iou),
                )
                for iou in (0.5, 0.75)
            ),
            Panel(f"FROC at IoU {_iou(view):g}", partial(draw.froc, froc, dots)),
        ]
        notes = [
            "Precision is the best at that recall or a higher one; the areas are AP50 and AP75.",
            "The FROC curve pools the classes." + " A dot marks the threshold." * bool(dots),
        ]
        yield Figure("The detector's curves", panels, [each.label() for each in sets], notes)


def _warnings(view: View, each: SetView) -> Iterator[Finding]:
    for text in warned(each, *_SUSPECT):
        yield Finding("predictions_suspect", Severity.SERIOUS, each.name, text)
    for text in warned(each, "detections_capped"):
        yield Finding("detections_capped", Severity.CAUTION, each.name, text)
    for text in warned(each, "rare_classes"):
        yield Finding("rare_classes", Severity.CAUTION, each.name, text)


def _few_objects(view: View, each: SetView) -> Iterator[Finding]:
    count = each.results["counts"]["objects"]
    return few_events(each, count, counted(count, "object"), "an estimate of AP")


def _methods(view: View) -> Iterator[str]:
    outcome = view.plan["outcome"]
    if view.observed:
        yield f"The classes were {listing(view.observed[0].results['classes'], most=12)}."
    yield (
        "The image was the case. AP and AR followed COCO's rules, with up to "
        f"{outcome['max_detections'] or COCO_CAP:,} detections of a class in an image and with "
        "tied scores pooled, and were averaged over the classes that had an object."
    )
    yield f"For VOC's AP and the FROC curve, a hit needed an overlap (IoU) of {_iou(view):g}."
    for each in [each for each in view.observed if "threshold" in each.results][-1:]:
        yield (
            "Sensitivity and false alarms, at that overlap, counted detections with a score of at "
            f"least {each.results['threshold']:.6g}."
        )


LAYOUT = Layout(
    outcome=lambda outcome: "the objects' boxes",
    rules=(_warnings, drop, _few_objects),
    study_rules=(transfer.resubstitution_gap,),
    methods=_methods,
    figures=_figures,
    details=(_counts, _classes),
    subgroup_metrics=("ap", "ap50", "ar", "sensitivity"),
    shift_titles={"mean": "Boxes per image"},
    strata="the number of objects",
)
