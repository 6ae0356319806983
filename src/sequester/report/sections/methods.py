"""A methods paragraph that states only what the plan and the ledger show."""

from collections.abc import Iterator

from sequester.errors import counted
from sequester.files import Json
from sequester.report.blocks import Block, Paragraph
from sequester.report.goals import claim
from sequester.report.numbers import joined, percent
from sequester.report.overview import outcome
from sequester.report.view import View

_METHODS = {
    "logit_delong": "DeLong's variance on the logit scale",
    "delong": "DeLong's method",
    "newcombe": "Newcombe's score interval",
    "wilson": "Wilson's score interval",
    "clopper_pearson": "the Clopper-Pearson interval",
    "wald": "the Wald interval",
    "bayesian": "the shortest Bayesian interval under a uniform prior",
    "tango": "Tango's score interval",
    "koopman": "Koopman's score interval",
    "mover": "Wilson's intervals combined by the method of variance estimates recovery",
    "bca": "the BCa bootstrap",
    "percentile": "the percentile bootstrap",
    "normal": "the normal bootstrap",
    "studentized": "the studentized bootstrap",
    "parametric": "normal theory",
}
_BOOTSTRAPS = ("bca", "percentile", "normal", "studentized")


def blocks(view: View) -> Iterator[Block]:
    """Word the paragraph."""
    yield Paragraph("To adapt for a paper. The checklist names what only the authors can add.")
    parts = (_data, _models, _threshold, _intervals, _goals, _conduct)
    yield Paragraph(" ".join(sentence for part in parts for sentence in part(view)), quotation=True)


def _data(view: View) -> Iterator[str]:
    sizes, plan = view.summary["flow"]["sets"], view.plan
    horizon = plan["outcome"]["horizon"]
    at_horizon = "" if horizon is None else f", with risks judged at time {horizon:.10g}"
    yield f"The outcome was {outcome(view)}{at_horizon}."
    if "development" in sizes:
        yield f"The development data held {_size(sizes['development'])}."
    if "test" in sizes:
        yield f"A test set of {_size(sizes['test'])} {_test_rule(plan['split']['test'])}."
    if cohorts := [f"{name} (n = {sizes[name]['n']:,})" for name in plan["data"]["external"]]:
        subject = "cohort was" if len(cohorts) == 1 else "cohorts were"
        yield f"The external {subject} {joined(cohorts)}."
    if rule := view.evaluation["combine"]:
        yield f"Each subject's predictions were combined by their {rule}."


def _size(size: Json) -> str:
    if size["subjects"] == size["n"]:
        return counted(size["n"], "case")
    return f"{counted(size['n'], 'row')} from {counted(size['subjects'], 'subject')}"


def _test_rule(rule: Json | float) -> str:
    if not isinstance(rule, dict):
        return "was drawn at random, by subject and stratified by outcome"
    if rule["file"]:
        return "was supplied as a table of its own"
    if rule["isolate"]:
        return f"was drawn so that {rule['isolate']} is independent of the outcome in it"
    if rule["values"]:
        return f"held those whose {rule['column']} is {' or '.join(rule['values'])}"
    return f"held those whose {rule['column']} is {rule['from']} or later"


def _models(view: View) -> Iterator[str]:
    for role, key in (("model", "model"), ("comparator", "against")):
        if name := view.evaluation[key]:
            yield f"The {role}, {name}, {_recipe(view.plan['models'][name])}."
    if "splits" in (view.sets["validation"].results if "validation" in view.sets else ()):
        yield f"Validation was by {_validation(view.plan['split']['validation'], view)}."


def _recipe(model: Json) -> str:
    if model["predictions"]:
        return "was made elsewhere, and its predictions were supplied"
    if not model["estimator"]:
        return "was fitted by the authors' code" if model["fit"] else "was supplied already fitted"
    features = model["features"]
    inputs = "all features"
    if features:
        inputs = joined(features) if len(features) <= 12 else counted(len(features), "feature")
    settings = ", ".join(f"{key} = {value}" for key, value in model["params"].items())
    text = f"was {model['estimator']}{f' ({settings})' if settings else ''} on {inputs}"
    if model.get("search"):
        text += ", tuned by random search inside each training split"
    if model["preprocess"]:
        text += ", with median imputation, scaling and one-hot coding fitted on training rows only"
    return text


def _validation(plan: Json, view: View) -> str:
    splits = view.sets["validation"].results["splits"]["n_splits"]
    if plan["method"] == "kfold":
        repeats = f", repeated {plan['repeats']} times" if (plan["repeats"] or 1) > 1 else ""
        return f"{plan['folds']}-fold cross-validation{repeats}"
    if plan["method"] == "bootstrap":
        return f"the cases left out of {counted(splits, 'bootstrap sample')}"
    return f"{counted(splits, 'random split')} holding back {percent(plan['size'])} of subjects"


def _threshold(view: View) -> Iterator[str]:
    values = [
        each.results["threshold"]
        for each in view.observed
        if each.results.get("threshold") is not None
    ]
    if not values:
        return
    rule, how = view.evaluation["threshold"], "fixed in the plan"
    if isinstance(rule, dict):
        key, value = next((key, value) for key, value in rule.items() if value is not None)
        aim = (
            f"maximise {view.noun(value)}"
            if key == "maximise"
            else f"reach a {key} of {percent(value)}"
        )
        how = f"chosen on validation data to {aim}"
    yield f"Scores of at least {values[-1]:.6g} counted as positive; this threshold was {how}."


def _uses(view: View) -> dict[str, list[str]]:
    """Name what each interval method served, with the sets if a metric had several methods."""
    subjects = {view.noun(name): (name, False) for name in view.headline}
    subjects[f"the difference in {view.noun(view.lead)}"] = (view.lead, True)
    uses: dict[str, list[str]] = {}
    for subject, (name, difference) in subjects.items():
        sets: dict[str, list[str]] = {}
        for each in view.looked or view.observed:
            method = each.metric(name, difference=difference).get("method") or "none"
            if method != "none":
                sets.setdefault(method, []).append(each.name)
        for method, names in sets.items():
            where = f" (in {joined(names)})" if len(sets) > 1 else ""
            uses.setdefault(method, []).append(subject + where)
    return uses


def _intervals(view: View) -> Iterator[str]:
    uses = _uses(view)
    if not uses:
        return
    clauses = [f"{_method(method)} for {joined(names)}" for method, names in uses.items()]
    yield f"Two-sided {view.level} confidence intervals used {'; '.join(clauses)}."
    settings = view.plan["intervals"]
    unit = "whole subjects" if any("cluster_" in method for method in uses) else "cases"
    within = " within each class" if settings["resample"] == "class" else ""
    if any(name in method for method in uses for name in _BOOTSTRAPS):
        yield f"The bootstrap resampled {unit}{within} {settings['n_resamples']:,} times."
    if any("difference" in each.results for each in view.observed):
        yield "Comparisons were paired on the same cases."
    if len(view.summary["sets"].get("external", {}).get("cohorts", ())) > 1:
        yield "Cohorts were pooled by random-effects meta-analysis."
    if columns := view.evaluation["subgroups"]:
        yield f"Results were also estimated by {joined(columns)}."


def _method(stored: str) -> str:
    """Word a stored method.

    >>> _method("cluster_bca+wilson")
    "the BCa bootstrap by subject, widened to Wilson's score interval where that is wider,"
    """
    plain = stored.removeprefix("cluster_").removeprefix("stratified_")
    first, *guards = (_METHODS.get(part, part) for part in plain.split("+"))
    text = f"{first} by subject" if stored.startswith("cluster_") else first
    return f"{text}, widened to {joined(guards)} where that is wider," if guards else text


def _goals(view: View) -> Iterator[str]:
    goals = [
        f"({goal['goal']}) {joined(claim(view, each) for each in goal['criteria'])}"
        for goal in view.summary["goals"]
    ]
    if goals:
        order = ", in a fixed order, with those after a miss descriptive" if len(goals) > 1 else ""
        yield f"Goals were judged on the confidence limit{order}: {'; '.join(goals)}."


def _conduct(view: View) -> Iterator[str]:
    by_standing: dict[str, list[str]] = {}
    for each in view.held_out:
        by_standing.setdefault(each.results["standing"] if each.is_open else "sealed", []).append(
            each.name
        )
    sentences = {
        "pre-specified": "For {}, plan and predictions were registered before any recorded look.",
        "amended": "For {}, cases were corrected or withdrawn after a look, under the same plan.",
        "post hoc": "For {}, the analysis is post hoc.",
        "sealed": "No result is reported for {}.",
    }
    for standing, names in by_standing.items():
        yield sentences.get(standing, f"For {{}}, the standing is {standing}.").format(
            joined(names)
        )
    spent = [look for look in view.summary["looks"] if look["looked"]]
    if superseded := sum(look["superseded"] for look in spent):
        yield f"The ledger also records {counted(superseded, 'superseded look')}."
    version = f" {spent[-1]['software']['sequester']}" if spent else ""
    yield f"The analysis used Sequester{version}."
