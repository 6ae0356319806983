"""Summaries written by hand, in which nothing is amiss until a test changes it."""

import json
import re
from html.parser import HTMLParser

from sequester.plan.plan import Plan
from support.studies import SMALL_PLAN


def metric(estimate, low=None, high=None, **more):
    return {"estimate": estimate, "low": low, "high": high, "method": "bca", **more}


def sound_results(**more):
    """200 cases, half of them positive, ranked well and calibrated."""
    return {
        "state": "open",
        "n": 200,
        "counts": {"rows": 200, "unlabelled": 0, "unscored": 0, "events": 100, "non_events": 100},
        "threshold": 0.5,
        "confusion": {"tp": 80, "fp": 20, "fn": 20, "tn": 80},
        "metrics": {
            "auc": metric(0.86, 0.80, 0.91),
            "sensitivity": metric(0.8, 0.711, 0.867, numerator=80, denominator=100),
            "specificity": metric(0.8, 0.711, 0.867, numerator=80, denominator=100),
            "accuracy": metric(0.8, 0.739, 0.85, numerator=160, denominator=200),
            "brier": metric(0.15, 0.12, 0.18),
            "ece": metric(0.05, if_calibrated={"mean": 0.05, "high": 0.08}),
            "calibration_slope": metric(1.0, 0.75, 1.25),
            "calibration_intercept": metric(0.0, -0.3, 0.3),
            "oe_ratio": metric(1.0, 0.9, 1.1),
        },
        "description": {"n": 200, "features": []},
        "diagnosis": {},
        "warnings": [],
        **more,
    }


def look(name, *, key="1", **more):
    return {
        "set": name,
        "registration": f"{key}{name}".ljust(64, "0"),
        "registered": "2024-03-01T09:00:00.000000Z",
        "looked": "2024-03-01T10:00:00.000000Z",
        "standing": "pre-specified",
        "superseded": False,
        "amends": [],
        "models": {"logistic": "a" * 64},
        "software": {"sequester": "0.1.0"},
        "digests": {"freeze": "b" * 64, "code": {}, "training": "c" * 64, "predictions": {}},
        "results": {"n": 200, "metrics": sound_results()["metrics"], "goals": []},
        **more,
    }


def event(kind, name, **more):
    blank = {"commit": None, "reason": None, "standing": None, "actor": "Test", "text": "It was so"}
    return (
        blank | {"id": "e" * 64, "time": "2024-03-02T08:00:00Z", "kind": kind, "set": name} | more
    )


def criterion(**more):
    asked = {"set": "test", "metric": "auc", "difference": False, "above": 0.7, "below": None}
    return asked | metric(0.86, 0.80, 0.91, reason=None) | {"goal": 1, "met": True} | more


def goal(*criteria, **more):
    judged = {"goal": 1, "outcome": "met", "weight": "primary", "post_hoc": False}
    return judged | {"criteria": list(criteria) or [criterion()]} | more


def sound_summary(changes=None, *, cohorts=("north",)):
    """A study after its one look. `changes` sets dotted keys, and `...` removes one."""
    typed = SMALL_PLAN | {
        "data": SMALL_PLAN["data"] | {"external": dict.fromkeys(cohorts, "x.csv")}
    }
    held_out = ["test", *cohorts]
    steps = {"train": None, "validation": "train", "test": "validation"}
    kinds = {"train": "resubstitution", "validation": "validation", "test": "test"}
    summary = {
        "plan": json.loads(Plan.model_validate(typed).model_dump_json(by_alias=True)),
        "sets": {
            "train": sound_results(),
            "validation": sound_results(),
            **{name: sound_results(standing="pre-specified", reuse={}) for name in held_out},
        },
        "curves": {},
        "goals": [goal()],
        "ladder": [
            {
                "name": name,
                "kind": kinds.get(name, "cohort"),
                "n": 200,
                "from": earlier,
                "metrics": {"auc": metric(0.86)},
                "drop": {"auc": metric(0, -0.07, 0.07, verdict="unclear")} if earlier else {},
            }
            for name, earlier in (steps | dict.fromkeys(cohorts, "test")).items()
        ],
        "flow": {
            "sets": {name: {"n": 200, "subjects": 200} for name in ["development", *held_out]},
            "withheld": 0,
        },
        "notes": [],
        "benchmark": {"state": "off"},
        "freezes": {name: {"digest": "b" * 64, "n": 200, "looks": 1} for name in held_out},
        "looks": [look(name) for name in held_out],
        "events": [event("look", "test")],
    }
    return changed(summary, changes or {})


def changed(summary, changes):
    summary = json.loads(json.dumps(summary))
    for dotted, value in changes.items():
        *parents, key = (int(part) if part.isdigit() else part for part in dotted.split("."))
        section = summary
        for parent in parents:
            section = section[parent]
        if value is ...:
            del section[key]
        else:
            section[key] = value
    return summary


class Page(HTMLParser):
    """A page's tags, and the text that a reader sees in each of its sections."""

    def __init__(self, html):
        super().__init__()
        self.tags, self._pieces, self._place = [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag in ("header", "section", "nav"):
            self._place = dict(attrs).get("id", tag)
        if tag in ("td", "th", "br", "dd"):
            self.handle_data(" ")

    def handle_data(self, data):
        if self._place:
            self._pieces.setdefault(self._place, []).append(data)

    @property
    def sections(self):
        return {key: re.sub(r"\s+", " ", "".join(each)) for key, each in self._pieces.items()}

    @property
    def text(self):
        return " ".join(self.sections.values())
