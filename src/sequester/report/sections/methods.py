"""A methods paragraph that states only what the plan and the ledger show."""

from collections.abc import Iterator

from sequester.errors import counted
from sequester.files import Json
from sequester.report import custody
from sequester.report.amendments import amended_sets, changed_cases, earlier_questions
from sequester.report.blocks import Block, Paragraph
from sequester.report.findings.conduct import earlier_uses
from sequester.report.goals import claim
from sequester.report.numbers import joined, percent
from sequester.report.overview import outcome
from sequester.report.sections import analysed
from sequester.report.sections.flow import size_in_words
from sequester.report.variants import comparator_names, further_views, listed
from sequester.report.versions import as_an_update
from sequester.report.view import SetView, View, is_trained_here
from sequester.trail.ledger.entry import short

_METHODS = {
    "logit_delong": "DeLong's variance on the logit scale",
    "delong": "DeLong's method",
    "newcombe": "Newcombe's score interval",
    "wilson": "Wilson's score interval",
    "effective_wilson": "Wilson's score interval at the effective size under censoring",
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
    "half_sample": "bias-corrected balanced half-samples",
    "fisher_z": "the delta method on Fisher's z",
    "poisson": "the exact Poisson interval, widened for overdispersion",
    "jeffreys": "Jeffreys' interval for a bounded mean",
    "rubin_wilson": "Rubin's rules with Wilson's score interval",
    "rubin_wald": "Rubin's rules",
    **{f"rubin_{scale}": f"Rubin's rules on the {scale} scale" for scale in ("logit", "log")},
    **{
        f"{design}_{scale}": f"the design-based interval{words}"
        for design in ("two_phase", "design")
        for scale, words in (
            ("wald", ""),
            ("logit", " on the logit scale"),
            ("log", " on the log scale"),
        )
    },
}
_BOOTSTRAPS = ("bca", "percentile", "normal", "studentized")


def blocks(view: View) -> Iterator[Block]:
    """Word the paragraph."""
    yield Paragraph("To adapt for a paper. The checklist names what only the authors can add.")
    parts = (
        _data,
        _models,
        _validation,
        _exclusions,
        analysed.methods,
        _threshold,
        _intervals,
        _analyses,
        _goals,
        _standing,
        _change_plan,
        custody.methods,
        _conduct,
    )
    yield Paragraph(" ".join(sentence for part in parts for sentence in part(view)), quotation=True)


def _data(view: View) -> Iterator[str]:
    sizes, plan = view.summary["flow"]["sets"], view.plan
    yield f"The outcome was {outcome(view)}."
    yield from view.layout.methods(view)
    if "development" in sizes:
        yield f"The development data held {size_in_words(sizes['development'])}."
    if "test" in sizes:
        yield f"A test set of {size_in_words(sizes['test'])} {_test_rule(view)}."
    if cohorts := [f"{name} ({size_in_words(sizes[name])})" for name in plan["data"]["external"]]:
        subject = "cohort was" if len(cohorts) == 1 else "cohorts were"
        yield f"The external {subject} {joined(cohorts)}."
    if withheld := view.summary["flow"]["withheld"]:
        yield f"No set held the {counted(withheld, 'row')} added after the freeze."
    if awaited := plan["data"].get("awaited"):
        yield f"The plan also declared {joined(awaited)}, whose data had yet to arrive."
    yield from _also_given(view, "horizon", "time")
    if by := view.evaluation.get("combine_by"):
        rule = view.evaluation["combine"]
        yield f"The rows of each subject's {by} were combined by their {rule}, to give one case."
        return
    if (rule := view.evaluation["combine"]) and view.task.combines_same_rows:
        yield (
            f"Each subject's outcomes and predictions were each combined by their {rule}, over "
            "the rows that had both, to give one case."
        )
        return
    if rule:
        yield f"Each subject's predictions were combined by their {rule}, to give one case."
    if any(each.warns_of("mixed_outcomes") for each in view.observed):
        yield f"Rows of one subject that differ in outcome {view.task.mixed_outcomes}."


def _also_given(view: View, key: str, noun: str) -> Iterator[str]:
    if items := listed(view, key):
        yield f"Results were also given at {noun} {joined(f'{each:.10g}' for each in items)}."


def _test_rule(view: View) -> str:
    rule = view.plan["split"]["test"]
    if not isinstance(rule, dict):
        by_subject = " by subject" if view.plan["data"]["subject"] else ""
        return f"was drawn at random{by_subject}, stratified by {view.layout.strata}"
    if rule["file"]:
        return "was supplied as a table of its own"
    if rule["isolate"]:
        return f"was drawn to make {rule['isolate']} independent of the outcome in it"
    values = " or ".join(rule["values"]) if rule["values"] else f"{rule['from']} or later"
    others = ", with all other rows of their subjects" if rule["whole_subjects"] else ""
    return f"held those whose {rule['column']} is {values}{others}"


def _models(view: View) -> Iterator[str]:
    for role, key in (("model", "model"), ("comparator", "against")):
        if name := view.evaluation[key]:
            yield f"The {role}, {name}, {_recipe(view.plan['models'][name])}."
    for name in listed(view, "against"):
        yield f"A further comparator, {name}, {_recipe(view.plan['models'][name])}."
    changed = [
        each.name for each in view.looked if (view.look_of(each) or {}).get("comparator_change")
    ]
    if changed:
        yield f"The comparator had changed since an earlier registration of {joined(changed)}."


def _recipe(model: Json) -> str:
    if registration := model.get("registration"):
        return f"was the version of registration {short(registration)}, with its very predictions"
    if equation := model.get("equation"):
        text = f"was an equation with the linear predictor {equation['linear_predictor'].strip()}"
        if risks := equation["baseline_risk"]:
            return f"{text}, and a baseline risk of {joined(f'{each:g}' for each in risks)}"
        return text if equation["link"] == "identity" else f"{text}, and a {equation['link']} link"
    if model["predictions"] or model.get("in_data"):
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
        text += ", with median or mode imputation, scaling and one-hot coding"
        text += " fitted on training rows only"
    return text


def _validation(view: View) -> Iterator[str]:
    validation = view.sets.get("validation")
    if validation and "splits" in validation.results:
        plan, splits = view.plan["split"]["validation"], validation.results["splits"]["n_splits"]
        yield f"Validation was by {_splitting(plan, splits)}."
        if splits > (plan["folds"] if plan["method"] == "kfold" else 1):
            yield "Its estimates use each case's first out-of-sample prediction."
        yield "The final model was fitted to all development data."
    if "development" not in view.summary["flow"]["sets"]:
        return
    for name in filter(None, (view.evaluation["model"], view.evaluation["against"])):
        model = view.plan["models"][name]
        is_validated = validation and (model is view.model or "against" in validation.results)
        if model.get("saw_development") or (is_validated and not is_trained_here(model)):
            yield _on_development(name, model.get("saw_development"))


def _on_development(name: str, saw_development: bool | None) -> str:
    if saw_development:
        return (
            f"Since {name} had been trained or tuned on the development data, any result of it "
            "there is resubstitution, and no estimate of performance."
        )
    if saw_development is None:
        return f"The plan does not say whether {name} had been trained on the development data."
    return f"According to the plan, {name} had not been trained on the development data."


def _exclusions(view: View) -> Iterator[str]:
    for each in view.observed:
        counts, n = each.results["counts"], each.results["n"]
        lacks = {"label": counts["unlabelled"], "prediction": counts["unscored"]}
        lacks["determinate result"] = counts.get("indeterminate", 0)
        if parts := [f"{count:,} with no {thing}" for thing, count in lacks.items() if count]:
            cases = f"{counted(counts['rows'], 'case')} in {each.label().text}"
            yield f"Of {cases}, the analysis excluded {joined(parts)}, leaving {n:,}."


def _splitting(plan: Json, splits: int) -> str:
    if plan["method"] == "kfold":
        repeats = f", repeated {plan['repeats']} times" if (plan["repeats"] or 1) > 1 else ""
        return f"{plan['folds']}-fold cross-validation{repeats}"
    if plan["method"] == "bootstrap":
        return f"the cases left out of {counted(splits, 'bootstrap sample')}"
    return f"{counted(splits, 'random split')} holding back {percent(plan['size'])} of subjects"


def _threshold(view: View) -> Iterator[str]:
    sets = [each for each in view.looked or view.observed if _uses_threshold(each)]
    if not sets:
        return
    value, rule = sets[-1].results["threshold"], view.evaluation["threshold"]
    models = [view.model, *(view.plan["models"][name] for name in comparator_names(view))]
    if all(model.get("predicted") for model in models):
        yield f"The model{'s' * (len(models) > 1)} gave classes, so no threshold was applied."
        return
    how = "the default" if rule is None else "set in the plan"
    if view.model.get("registration"):
        how = "that of the model's registration"
    elif isinstance(rule, dict):
        key, goal = next((key, goal) for key, goal in rule.items() if goal is not None)
        aim = (
            f"maximise {view.noun(goal)}"
            if key == "maximise"
            else f"reach a {key} of {percent(goal)}"
        )
        how = f"chosen on validation data to {aim}"
    yield f"{view.layout.threshold_use.format(f'{value:.6g}')}; this threshold was {how}."
    yield from _also_given(view, "threshold", "threshold")
    compared = [each.results["against"] for each in sets if "against" in each.results]
    for own in further_views(view, "against"):
        last = (own.looked or own.observed)[-1].results.get("against", {})
        if last.get("threshold") not in (None, value):
            yield f"The threshold of {own.evaluation['against']} was {last['threshold']:.6g}."
    if (theirs := compared[-1].get("threshold") if compared else None) not in (None, value):
        source = "set in the plan" if view.evaluation["against_threshold"] is not None else how
        if view.plan["models"][view.evaluation["against"]].get("registration"):
            source = "as it had been registered"
        whose = "main comparator's" if listed(view, "against") else "comparator's"
        yield f"The {whose} threshold was {theirs:.6g}, {source}."


def _uses_threshold(each: SetView) -> bool:
    is_used = "confusion" in each.results or each.metric("net_benefit").get("estimate") is not None
    return is_used and "threshold" in each.results


def _uses(view: View) -> dict[str, list[str]]:
    """Name what each interval method served, with the sets if a metric had several methods."""
    subjects = {view.noun(name): (name, False) for name in view.headline}
    for name in (name for each in view.observed for name in view.compared_metrics(each)):
        subjects[f"the difference in {view.noun(name)}"] = (name, True)
    uses: dict[str, list[str]] = {}
    for subject, (name, difference) in subjects.items():
        sets: dict[str, list[str]] = {}
        for each in view.looked or view.observed:
            entry = each.metric(name, difference=difference)
            method = entry.get("method") or "none"
            if method != "none" and (entry.get("low"), entry.get("high")) != (None, None):
                sets.setdefault(method, []).append(each.label().text)
        for method, names in sets.items():
            where = f" (in {joined(names)})" if len(sets) > 1 else ""
            uses.setdefault(method, []).append(subject + where)
    for goal in view.summary["goals"]:
        own = (
            each["method"]
            for each in goal["criteria"]
            if "where" in each and each["set"] != "external"
        )
        for method in dict.fromkeys(each for each in own if each not in (None, "none")):
            uses.setdefault(method, []).append(f"goal {goal['goal']}")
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
    if any("cluster_" in method for method in uses):
        yield "Intervals allowed for the correlation between a subject's rows."


def _analyses(view: View) -> Iterator[str]:
    if any(each.has_only_decisions for each in view.observed):
        yield "Calibration was not assessed where the predictions were only decisions."
    sets = view.looked or view.observed
    for own in (view, *further_views(view, "against")):
        which = f" with {own.evaluation['against']}" if listed(view, "against") else ""
        if sizes := [
            f"{each.n_compared:,} in {each.label().text}"
            for each in own.looked or own.observed
            if each.n_compared is not None
        ]:
            cases = f"the cases that both models scored: {joined(sizes)}"
            yield f"Comparisons{which} were paired, on {cases}."
    if view.pooled:
        yield (
            "Cohorts were pooled by random-effects meta-analysis (REML, with Hartung-Knapp "
            "intervals)."
        )
    if columns := dict.fromkeys(
        name for each in sets for name in each.results.get("subgroups", ())
    ):
        is_asked = any("subgroup" in each.get("where", ()) for each in view.all_criteria)
        how = "descriptively but for the goals" if is_asked else "descriptively"
        yield f"Results were also estimated by {joined(columns)}, {how}."
    if any(each.diagnosis("confounder").get("within") for each in sets):
        yield f"Performance was also estimated within levels of {view.evaluation['confounder']}."
    if targets := view.evaluation["target_population"]:
        yield f"The plan also asked for results reweighted on {joined(targets)}."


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
    if not goals:
        return
    is_judged = any(goal["outcome"] != "pending" for goal in view.summary["goals"])
    verb = "were judged" if is_judged else "are to be judged"
    yield f"Goals {verb} on the confidence limit: {'; '.join(goals)}."
    if len(goals) > 1:
        yield "They count in that order, until one is not met or is post hoc."
    if any(each["set"] == "validation" for each in view.all_criteria):
        yield "A goal on development data is only descriptive."
    for outcome_word, words in (("pending", "Not yet judged"), ("not evaluable", "Not evaluable")):
        numbers = [
            f"({goal['goal']})" for goal in view.summary["goals"] if goal["outcome"] == outcome_word
        ]
        if numbers and is_judged:
            yield f"{words}: {joined(numbers)}."


def _standing(view: View) -> Iterator[str]:
    if names := [each.name for each in view.looked if each.results["standing"] == "pre-specified"]:
        pinned = "model" if view.plan["data"].get("withhold") == "all" else "predictions"
        yield (
            f"For {joined(names)}, plan and {pinned} were registered before any recorded look "
            "at those cases."
        )
    for each in amended_sets(view):
        yield f"After a look, {changed_cases(view, each)}, and the same plan was run again."
        amends = (view.look_of(each) or {}).get("amends", ())
        originals = (look for look in view.summary["looks"] if look["registration"] in amends)
        if any(look["standing"] == "pre-specified" for look in originals):
            yield f"That plan had been registered before any recorded look at {each.name}."
    for each in view.looked:
        if each.results["standing"] == "post hoc":
            yield f"For {each.name}, the analysis is post hoc: {earlier_uses(view, each)}."
        if "diverged_from" in each.results:
            yield f"The numbers for {each.name} are those of a replay that differs from its look."
    if view.pooled_after_a_look:
        yield "The pooled analysis is post hoc: the list of cohorts changed after a look."
    if names := [each.name for each in view.held_out if not each.is_open]:
        yield f"No result under this plan is reported for {joined(names)}."


def _change_plan(view: View) -> Iterator[str]:
    updates = view.evaluation.get("updates")
    reused = [each for each in view.looked if each.results["standing"] == "planned reuse"]
    yield from (as_an_update(view, each) for each in reused)
    if reused and updates and updates["count"] > 1:
        yield f"The error rate was divided over the {updates['count']} planned updates."
    if updates and not view.plan["models"].get(view.evaluation["against"], {}).get("registration"):
        yield f"The plan provides for {counted(updates['count'], 'later update')} of the model."


def _conduct(view: View) -> Iterator[str]:
    if earlier_questions(view):
        yield "The study's question was changed after registration."
    spent = [look for look in view.summary["looks"] if look["looked"]]
    if superseded := sum(look["superseded"] for look in spent):
        yield f"The ledger also records {counted(superseded, 'superseded look')}."
    versions = dict.fromkeys(look["software"]["sequester"] for look in spent)
    registered = f" (at registration, version {joined(versions)})" if versions else ""
    yield f"The analysis used Sequester{registered}."
