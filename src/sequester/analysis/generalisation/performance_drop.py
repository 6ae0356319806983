"""The optimism ladder: how performance falls as the cases get further from the training data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sequester.analysis.metric import Metric
from sequester.analysis.task import AnyTask
from sequester.intervals.independent import independent_difference

KINDS = ("resubstitution", "validation", "test", "cohort")
RESUBSTITUTION = "The model was fitted to these cases, so this is no estimate of performance."
SHARED_CASES = (
    "The two sets share cases. The interval treats them as independent, so it is a rough guide, "
    "and usually too wide."
)
FROM_RESUBSTITUTION = "The interval holds the fitted model fixed, so it is a rough guide."


@dataclass(frozen=True)
class Step:
    """One set's assessment. `shares_cases` says that it overlaps the step before it."""

    name: str
    kind: Literal["resubstitution", "validation", "test", "cohort"]
    result: Mapping[str, Any]
    shares_cases: bool = False


def ladder(steps: Sequence[Step], *, task: AnyTask) -> list[dict[str, Any]]:
    """Order the steps, and give each one's drop: the earlier value minus its own.

    Every cohort is compared with the last internal step, never with another cohort.
    """
    rungs = []
    earlier = None
    for step in sorted(steps, key=lambda step: (KINDS.index(step.kind), step.name)):
        rungs.append(_shown(step) | _comparison(earlier, step, task.metrics))
        if step.kind != "cohort":
            earlier = step
    return rungs


def _shown(step: Step) -> dict[str, Any]:
    rung = {"name": step.name, "kind": step.kind, "n": step.result["n"]}
    keys = ("estimate", "low", "high", "method", "reason")
    metrics = {
        name: {key: value[key] for key in keys if key in value}
        for name, value in step.result["metrics"].items()
    }
    if step.kind != "resubstitution":
        return rung | {"metrics": metrics}
    no_interval = {"low": None, "high": None, "method": "none"}
    metrics = {name: value | no_interval for name, value in metrics.items()}
    return rung | {"metrics": metrics, "note": RESUBSTITUTION}


def _comparison(earlier: Step | None, step: Step, known: Mapping[str, Metric]) -> dict[str, Any]:
    if earlier is None:
        return {"from": None, "independent": None, "drop": {}}
    drops = {}
    for name, value in step.result["metrics"].items():
        if name not in earlier.result["metrics"]:
            continue
        drop = independent_difference(earlier.result["metrics"][name], value)
        drop["verdict"] = _verdict(drop, known.get(name))
        if step.shares_cases:
            drop["warning"] = SHARED_CASES
        elif earlier.kind == "resubstitution":
            drop["warning"] = FROM_RESUBSTITUTION
        drops[name] = drop
    return {"from": earlier.name, "independent": not step.shares_cases, "drop": drops}


def _verdict(drop: Mapping[str, Any], metric: Metric | None) -> str | None:
    low, high = drop["low"], drop["high"]
    if low is None and high is None:
        return None
    fell, rose = low is not None and low > 0, high is not None and high < 0
    if not (fell or rose):
        return "unclear"
    if metric is None or metric.higher_is_better is None:
        return "changed"
    return "worse" if fell == metric.higher_is_better else "better"
