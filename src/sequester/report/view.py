"""The summary as the report reads it: each set with its name, colour and standing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from sequester.files import Json
from sequester.limits import FEWEST_IN_LEVEL
from sequester.report.blocks import Cell
from sequester.report.layout import Layout
from sequester.report.palette import DEVELOPMENT, POOLED, Style, nth_style
from sequester.report.two_scores import CALIBRATION_METRICS, are_decisions, without_calibration
from sequester.report.variables import with_time_unit
from sequester.schema.results import Curve, Group, OpenSet, SetResults
from sequester.tables import column_key
from sequester.tables.bands import band_names
from sequester.tasks import find_metric, get_task


@dataclass(frozen=True)
class SetView:
    """One set, open or sealed."""

    name: str
    stored: SetResults
    curves: dict[str, Curve]
    style: Style
    has_only_decisions: bool = False
    """Whether its scores are only 0 and 1."""

    @property
    def is_open(self) -> bool:
        """Whether it has numbers."""
        return self.stored["state"] == "open"

    @property
    def results(self) -> OpenSet:
        """Its numbers. Only an open set has any."""
        assert self.stored["state"] == "open"
        return self.stored

    @property
    def reason(self) -> str:
        """Why it is sealed."""
        assert self.stored["state"] == "sealed"
        return self.stored["reason"]

    @property
    def is_held_out(self) -> bool:
        """Whether it is the test set or one cohort."""
        return self.name not in ("validation", "external")

    @property
    def is_cohort(self) -> bool:
        """Whether it is one external cohort."""
        return self.is_held_out and self.name != "test"

    @property
    def tag(self) -> str:
        """What must be said wherever its numbers stand."""
        if self.name == "validation":
            return "descriptive"
        if not self.is_open:
            return ""
        standing = self.results.get("standing", "pre-specified")
        marks: list[str] = [] if standing == "pre-specified" else [standing]
        return ", ".join(
            [*marks, *(["diverged replay"] if "diverged_from" in self.results else [])]
        )

    @property
    def title(self) -> str:
        """Its name and tag, for a sentence or a caption."""
        name = self.label().text
        return f"{name} ({self.tag})" if self.tag else name

    def label(self, remark: str = "") -> Cell:
        """Return its name and tag, for a table or a legend."""
        name = "external, pooled" if self.name == "external" else self.name
        return Cell(name, remark, self.style, self.tag)

    @property
    def label_with_n(self) -> Cell:
        """The label of an open set's row, with its number of cases."""
        return self.label(f"n = {self.results['n']:,}")

    @property
    def n_compared(self) -> int | None:
        """The number of cases that both models scored, if there is a comparator."""
        if "against" not in self.results:
            return None
        return self.results["against"].get("n", self.results["n"])

    def warns_of(self, code: str) -> bool:
        """Tell whether its results carry a warning."""
        return any(each["code"] == code for each in self.results.get("warnings", ()))

    def metric(self, name: str, *, difference: bool = False) -> Mapping[str, Any]:
        """Return a metric's entry, which is empty if the set has none."""
        if not self.is_open:
            return {}
        entries = self.results.get("difference", {}) if difference else self.results["metrics"]
        return entries.get(name, {})

    @property
    def prevalence(self) -> float:
        """The share of the cases with the outcome, or of those that they stand for."""
        weighted = self.results.get("sampling", {}).get("prevalence")
        return (
            self.results["counts"]["events"] / self.results["n"] if weighted is None else weighted
        )

    def diagnosis(self, name: str) -> Json:
        """Return one part of the diagnosis, which is empty if it was not made."""
        return self.results.get("diagnosis", {}).get(name, {})

    def levels(self, column: str) -> dict[str, Group]:
        """Return a subgroup column's levels, without those so small that they would show a case."""
        levels = self.results.get("subgroups", {}).get(column, {})
        return {name: level for name, level in levels.items() if level["n"] >= FEWEST_IN_LEVEL}

    @property
    def shape(self) -> str:
        """Its marker in a forest plot."""
        return {"validation": "hollow", "external": "diamond"}.get(self.name, "solid")


class View:
    """A study's summary. `train` is no set here, because only the ladder may show it."""

    def __init__(self, summary: Json, layouts: Mapping[str, Layout]) -> None:
        self.summary = summary
        self.plan: Json = summary["plan"]
        self.evaluation: Json = self.plan["evaluation"]
        self.task = get_task(self.plan["outcome"]["task"]).under(self.plan["outcome"])
        self.layout = layouts[self.task.name]
        self.metrics = self.task.metrics
        self.lead = self.task.headline[0]
        """The metric that summaries lead with, where no goal names another."""
        self.all_criteria: list[Json] = [
            one for goal in summary["goals"] for one in goal["criteria"]
        ]
        self.criteria = [each for each in self.all_criteria if not each.get("where")]
        """Those that are judged on the main results, and not on a variant, subgroup or class."""
        self.custody: Json | None = summary.get("custody")
        self.level = f"{100 * self.plan['intervals']['level']:g}%"

    @cached_property
    def sets(self) -> dict[str, SetView]:
        """Every set, in the order shown."""
        stored = {name: each for name, each in self.summary["sets"].items() if name != "train"}
        styles = {"validation": DEVELOPMENT, "external": POOLED}
        held_out = [name for name in stored if name not in styles]
        styles |= {name: nth_style(position) for position, name in enumerate(held_out)}
        if len(self.plan["data"]["external"]) == 1 and not self._has_pooled_goal:
            stored.pop("external", None)
        return {name: self._set(name, results, styles[name]) for name, results in stored.items()}

    def _set(self, name: str, results: SetResults, style: Style) -> SetView:
        curves = self.summary["curves"].get(name, {})
        if has_only_decisions := are_decisions(results, curves):
            results, curves = without_calibration(results, curves)
        return SetView(name, results, curves, style, has_only_decisions)

    @property
    def model(self) -> Json:
        """The plan of the model under evaluation."""
        model: Json = self.plan["models"][self.evaluation["model"]]
        return model

    def is_waiting(self, name: str) -> bool:
        """Tell whether a set is registered, and the custodian has yet to look."""
        return self.custody is not None and name in self.custody["waiting"]

    @property
    def primary_goal(self) -> Json | None:
        """The first goal on held-out data."""
        return next((goal for goal in self.summary["goals"] if goal["weight"] == "primary"), None)

    @property
    def _has_pooled_goal(self) -> bool:
        return any(each["set"] == "external" for each in self.all_criteria)

    @cached_property
    def headline(self) -> list[str]:
        """The metrics that summaries show: the task's usual ones, and those of the goals."""
        return self.with_goal_metrics(self.task.headline)

    def with_goal_metrics(self, usual: Sequence[str]) -> list[str]:
        """Add the goals' metrics to a table's own, and leave out calibration that means nothing."""
        if self.observed and all(each.has_only_decisions for each in self.observed):
            usual = [name for name in usual if name not in CALIBRATION_METRICS]
        return list(dict.fromkeys([*usual, *(each["metric"] for each in self.criteria)]))

    def criteria_of(self, each: SetView) -> list[Json]:
        """Return the criteria that rest on a set, by itself or pooled."""
        names = (each.name, "external") if each.is_cohort else (each.name,)
        return [criterion for criterion in self.criteria if criterion["set"] in names]

    def deciding_metrics(self, each: SetView) -> list[str]:
        """Return the metrics of a set's goals; or else of the other goals; or the leading one."""
        criteria = self.criteria_of(each) or self.criteria
        return list(dict.fromkeys(criterion["metric"] for criterion in criteria)) or [self.lead]

    def compared_metrics(self, each: SetView) -> list[str]:
        """Return the same, but only those in which a goal asks for a difference, if any does."""
        for criteria in (self.criteria_of(each), self.criteria):
            if names := [criterion["metric"] for criterion in criteria if criterion["difference"]]:
                return list(dict.fromkeys(names))
        return self.deciding_metrics(each)

    @cached_property
    def pooled(self) -> SetView | None:
        """The pooled result, if there is one of several cohorts."""
        pooled = self.sets.get("external")
        is_shown = pooled is not None and pooled.is_open and len(self.plan["data"]["external"]) > 1
        return pooled if is_shown else None

    @cached_property
    def pooled_after_a_look(self) -> bool:
        """Whether the pooled result is post hoc, though none of its cohorts is."""
        post_hoc = [each for each in self.open if each.results.get("standing") == "post hoc"]
        return [each.name for each in post_hoc if each.name != "test"] == ["external"]

    @cached_property
    def open(self) -> list[SetView]:
        """The sets that have numbers, the pooled cohorts included."""
        return [each for each in self.sets.values() if each.is_open]

    @cached_property
    def observed(self) -> list[SetView]:
        """The open sets that have cases of their own."""
        return [each for each in self.open if each.name != "external"]

    @cached_property
    def held_out(self) -> list[SetView]:
        """The test set and the cohorts, open or sealed."""
        return [each for each in self.sets.values() if each.is_held_out]

    @cached_property
    def looked(self) -> list[SetView]:
        """The held-out sets that have numbers."""
        return [each for each in self.held_out if each.is_open]

    @cached_property
    def rungs(self) -> dict[str, Json]:
        """The ladder's steps, by set."""
        return {rung["name"]: rung for rung in self.summary["ladder"]}

    def step_before(self, name: str) -> str:
        """Name the ladder's step that a set's drop is measured from."""
        earlier: str = self.rungs[name]["from"]
        return "the training rows" if earlier == "train" else earlier

    def drop(self, name: str, metric: str) -> Json:
        """Return a set's fall from the step before it, which is empty if there is none."""
        drop: Json = self.rungs.get(name, {}).get("drop", {}).get(metric, {})
        return drop

    def label(self, metric: str, *, with_period: bool = True) -> str:
        """Name a metric for people. Classes, and earlier looks, hold those of another task."""
        known = self.metrics.get(metric) or find_metric(metric)
        period = self.layout.period(self.plan["outcome"], metric) if with_period else ""
        period = with_time_unit(self.plan["study"], period)
        return metric if known is None else f"{known.label} {period}".strip()

    def level_order(self, column: str, levels: Iterable[str]) -> list[str]:
        """Put bands in rising order, and leave other levels as they are."""
        cut = (
            each["cuts"] for each in self.evaluation.get("bands", ()) if each["column"] == column
        )
        names = [name for cuts in cut for name in band_names(cuts)]
        return sorted(levels, key=lambda level: (*names, level).index(level))

    def as_typed(self, column: str, level: str) -> str:
        """Write a feature's level as the tables do. Results name it in lower case."""
        return self._spellings.get((column_key(column), level), level)

    @cached_property
    def _spellings(self) -> dict[tuple[str, str], str]:
        return {
            (column_key(row["name"]), level["level"]): level["typed"]
            for each in reversed(self.observed)
            if "description" in each.results
            for row in each.results["description"]["features"]
            for level in row.get("levels", ())
            if "typed" in level
        }

    def noun(self, metric: str) -> str:
        """Name a metric in the middle of a sentence."""
        label = self.label(metric)
        names = ("Brier", "Dice", "Harrell", "Hausdorff", "IoU", "Matthews", "Uno", "Wolbers")
        is_name = label.startswith(names) or label[:2].isupper()
        return label if is_name else label[0].lower() + label[1:]

    def look_of(self, each: SetView) -> Json | None:
        """Return the look that an open set's numbers come from."""
        looks = self.summary["looks"]
        found = (look for look in looks if look["set"] == each.name and not look["superseded"])
        return next(found, None)

    def originals(self, each: SetView) -> list[tuple[str, Json]]:
        """Return, with their names, the recorded results that must stand beside a set's own."""
        look = self.look_of(each)
        if look is None:
            return self._pooled_originals(each)
        found = _before_amendments(
            other["results"]
            for other in self.summary["looks"]
            if other["registration"] in look["amends"] and other["results"]
        )
        if "diverged_from" in each.results and look["results"]:
            found.append(("as first recorded", look["results"]))
        return found

    def _pooled_originals(self, each: SetView) -> list[tuple[str, Json]]:
        if each.name != "external" or not each.is_open or each.results.get("standing") != "amended":
            return []
        records = takewhile(
            lambda record: record["record"] != each.results.get("record"),
            self.summary.get("pooled", ()),
        )
        cohorts = sorted(each.results["cohorts"])
        return _before_amendments(one["results"] for one in records if one["cohorts"] == cohorts)


def _before_amendments(results: Iterable[Json]) -> list[tuple[str, Json]]:
    named = [(f"before amendment {at}", each) for at, each in enumerate(results, start=1)]
    return [("before the amendment", named[0][1])] if len(named) == 1 else named


def is_trained_here(model: Json) -> bool:
    """Tell whether the pipeline fits a model of the plan."""
    return bool(model["estimator"] or model["fit"])


def has_interval(metric: Mapping[str, Any]) -> bool:
    """Tell whether a metric has an estimate and both limits."""
    return all(metric.get(key) is not None for key in ("estimate", "low", "high"))


def excludes(metric: Mapping[str, Any], value: float) -> bool:
    """Tell whether a metric's interval lies wholly to one side of a value."""
    return has_interval(metric) and not metric["low"] <= value <= metric["high"]
