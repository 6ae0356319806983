"""What regulators and journals ask of an evaluation, and where this report answers it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sequester.errors import counted, listing
from sequester.report.amendments import amended_sets, earlier_questions
from sequester.report.blocks import Block, Cell, Paragraph, ReportTable, Row
from sequester.report.numbers import joined
from sequester.report.view import SetView, View, is_trained_here

AUTHORS = "The authors must"
_NO_GOALS = "The plan sets no goal on held-out data."
_SITE = re.compile(r"(site|centre|center|hospital|clinic|institution)([ _.]?(id|name|code))?", re.I)
_SOURCES = (
    "CADe: FDA, Computer-Assisted Detection Devices (2022). AI25: FDA, AI-Enabled Device "
    "Software Functions (draft, 2025). Dx07: FDA, Statistical Guidance on Reporting Results "
    "from Studies Evaluating Diagnostic Tests (2007). Part 11: 21 CFR 11. EU: the AI Act. "
    "TRIPOD: TRIPOD+AI (BMJ 2024), with its item numbers. PIECES: Kleppe et al. (Nat Rev Cancer "
    "2021). VanC: Van Calster et al. (arXiv:2412.10288)."
)


@dataclass(frozen=True)
class Answer:
    """The section that holds this study's evidence, if any does, and what is still lacking."""

    anchor: str = ""
    remark: str = ""
    applies: bool = True


def blocks(view: View, places: Mapping[str, str]) -> Iterator[Block]:
    """Map each item to a section. `places` names the sections that this report has, by anchor."""
    yield Paragraph("This is an index for reviewers. It is no claim of compliance.")
    rows: list[Row] = []
    for item, sources, answer in (*_of_conduct(view), *_of_results(view), *_for_the_authors(view)):
        place = places.get(answer.anchor, "")
        remark = answer.remark or ("" if place else "This report has no such results yet.")
        tag = "" if place else "not shown" if answer.applies else "does not arise"
        rows.append([Cell(item, sources), Cell(place, remark, tag=tag)])
    head = ["Asked for", "Answered in"]
    yield ReportTable("Reporting checklist", head, rows, [_SOURCES], layout="words")


Item = tuple[str, str, Answer]
"""What is asked for, who asks for it, and the answer."""


def _of_conduct(view: View) -> Iterator[Item]:
    trail = Answer("trail" if view.summary["events"] else "")
    yield "A time-stamped trail in which no change hides an earlier entry", "Part 11", trail
    unsigned = Answer(remark=f"{AUTHORS} sign. Signatures are kept in the ledger.")
    yield "Dated signatures of those responsible", "Part 11, EU", unsigned
    yield "Metrics and thresholds fixed beforehand", "EU, AI25", _fixed_beforehand(view)
    yield "One primary analysis fixed beforehand", "AI25, PIECES", _primary_analysis(view)
    yield "Deviations justified; failed and unreported runs kept", "AI25, CADe", trail
    yield "A fixed limit on the uses of each case, and a log of them", "CADe", _limit(view)
    yield "Reused and never-used cases reported apart", "CADe", _reuse(view)
    yield "Developers see only summary results", "CADe", _access(view)
    item = "Test data independent of training data, by patient and ideally by site"
    yield item, "AI25", _independence(view)
    yield "Goals judged on a confidence limit, with multiplicity controlled", "AI25", _goals(view)


def _of_results(view: View) -> Iterator[Item]:
    yield "Correlation within a patient accounted for", "AI25", _correlation(view)
    yield "A comparator on the same patients", "AI25", _comparator(view)
    if view.layout.has_decision_table:
        item = "A table of decisions against truth, with fractions beside percentages"
        yield item, "Dx07", decision_table(view)
    yield "Every subject accounted for", "Dx07, AI25, TRIPOD 20a", Answer("cases")
    yield "No case left out for want of a clear output", "Dx07", _left_out(view)
    measured = Answer("performance" if view.looked else "")
    yield "Performance with confidence intervals", "TRIPOD 23a", measured
    yield "Results in key subgroups", "AI25, TRIPOD 23a, EU", results_by_subgroup(view)
    yield "Results by site, and their heterogeneity", "AI25, TRIPOD 23b", results_by_site(view)
    yield "Development and evaluation cohorts compared", "TRIPOD 20c", cohorts_compared(view)
    if view.layout.recommended_figures:
        yield "AUC, a calibration plot, net benefit, and risks by outcome", "VanC", _figures(view)


def _for_the_authors(view: View) -> Iterator[Item]:
    study = view.plan["study"]
    size = Answer("design") if study.get("sample_size") else Answer(remark=f"{AUTHORS} justify it.")
    yield "Sample size justified", "AI25, TRIPOD 10", size
    keys = ("setting", "eligibility", "reference_standard")
    lacking = [key.replace("_", " ") for key in keys if not study.get(key)]
    described = Answer("design", f"{AUTHORS} add {joined([*lacking, 'blinding', 'intended use'])}.")
    yield (
        "Setting, eligibility, reference standard, blinding and intended use",
        "AI25, Dx07, TRIPOD 3b, 6, 8",
        described if len(lacking) < len(keys) else Answer(remark=f"{AUTHORS} describe them."),
    )
    yield (
        "System validation, access control and written procedures",
        "Part 11",
        Answer(remark=f"{AUTHORS} provide them at their site."),
    )


def stated(view: View, key: str) -> Answer:
    """Say where the authors' own words on a key of `study` are, or how to add them."""
    if view.plan["study"].get(key):
        return Answer("design")
    return Answer(remark=f"For the authors, who can give it as study.{key}.")


def _names(sets: list[SetView]) -> str:
    return listing((each.label().text for each in sets), most=6)


def _access(view: View) -> Answer:
    if view.custody is None:
        return Answer(
            remark=f"This report shows no held-out row. {AUTHORS} control access to the raw data."
        )
    features = "" if view.custody["withhold"] == "all" else "They had the held-out features. "
    return Answer("trail", f"{features}The custodian must control access to the vault.")


def _fixed_beforehand(view: View) -> Answer:
    post_hoc = [each for each in view.open if each.results.get("standing") == "post hoc"]
    remarks = [f"Post hoc: {_names(post_hoc)}."] if post_hoc else []
    if amended := amended_sets(view):
        remarks.append(f"Cases changed after a look: {_names(amended)}.")
    is_any_planned = any(each.results["standing"] != "post hoc" for each in view.looked)
    return Answer("trail" if is_any_planned else "", " ".join(remarks))


def _primary_analysis(view: View) -> Answer:
    primary = view.primary_goal
    if primary is None:
        return Answer(remark=_NO_GOALS)
    if primary["post_hoc"]:
        return Answer(remark="The primary goal is post hoc.")
    if primary["outcome"] == "pending":
        return Answer(remark="The primary goal is not yet judged.")
    changed = "The question has changed since registration." if earlier_questions(view) else ""
    return Answer("summary", changed)


def _goals(view: View) -> Answer:
    primary = view.primary_goal
    if primary is None or primary["outcome"] == "pending":
        return _primary_analysis(view)
    if primary["post_hoc"]:
        return Answer(remark="The primary goal is post hoc, so no error rate is controlled.")
    return Answer("summary", "For the goals only.")


def _limit(view: View) -> Answer:
    if not view.summary["looks"]:
        return Answer(remark="Nothing is registered yet.")
    limit = view.evaluation["max_looks"]
    limits = {limit, *(look.get("max_looks", limit) for look in view.summary["looks"])}
    if view.custody:
        limits = {view.custody["max_looks"], *(look["max_looks"] for look in view.custody["looks"])}
    if len(limits) > 1:
        return Answer(
            "trail", f"The limit was not fixed: it has been {joined(map(str, sorted(limits)))}."
        )
    return Answer("trail")


def _reuse(view: View) -> Answer:
    if any("new" in each.results.get("reuse", {}) for each in view.looked):
        return Answer("performance")
    return Answer(remark="No set mixes them.", applies=False) if view.looked else Answer()


def _independence(view: View) -> Answer:
    if not view.held_out:
        return Answer(remark="No data are held out.")
    doubts = []
    if not view.plan["data"]["subject"]:
        doubts.append(
            f"The plan names no subject. {AUTHORS} confirm that no person gives two rows."
        )
    if not is_trained_here(view.model):
        doubts.append(f"The model was made elsewhere. {AUTHORS} confirm that it saw none of these.")
    if used := [each for each in view.looked if each.results.get("reuse", {}).get("developed_on")]:
        doubts.append(f"Cases of {_names(used)} had served for training or validation.")
    remarks = [] if view.plan["data"]["external"] else ["There is no external cohort."]
    if not view.plan["data"]["external"] and (column := _column_held_out(view)):
        remarks = [f"The test set is held out by {column}."]
    return Answer("" if doubts else "methods", " ".join([*doubts, *remarks]))


def _column_held_out(view: View) -> str | None:
    rule = view.plan["split"]["test"]
    return rule["column"] if isinstance(rule, dict) else None


def _correlation(view: View) -> Answer:
    if not view.plan["data"]["subject"]:
        return Answer(remark=f"{AUTHORS} confirm that no person gives two rows.")
    if all(size["n"] == size["subjects"] for size in view.summary["flow"]["sets"].values()):
        return Answer(remark="Each subject gives one row.", applies=False)
    return Answer("methods")


def _comparator(view: View) -> Answer:
    if not view.evaluation["against"]:
        return Answer(remark="The plan names none.")
    if not view.looked:
        return Answer()
    fewer = [each for each in view.looked if each.n_compared not in (None, each.results["n"])]
    return Answer("comparator", f"It scored only some cases of {_names(fewer)}." if fewer else "")


def decision_table(view: View) -> Answer:
    """Say where decisions are tabulated against the truth."""
    if any("confusion" in each.results for each in view.looked):
        return Answer("performance")
    if any("imputations" in each.results for each in view.looked):
        return Answer(remark="None is given, since the counts differ between imputations.")
    return Answer(remark="The plan sets no threshold." if view.looked else "")


def _left_out(view: View) -> Answer:
    if unscored := sum(each.results["counts"]["unscored"] for each in view.looked):
        remark = f"The results leave out {counted(unscored, 'held-out case')} with no prediction."
        return Answer(remark=remark)
    return Answer("cases" if view.looked else "")


def _columns_shown(view: View) -> list[str]:
    columns = (name for each in view.looked for name in each.results.get("subgroups", ()))
    return [
        name for name in dict.fromkeys(columns) if any(each.levels(name) for each in view.looked)
    ]


def results_by_subgroup(view: View) -> Answer:
    """Say where results are given by subgroup."""
    if columns := _columns_shown(view):
        return Answer("subgroups", f"By {joined(columns)} only.")
    return Answer(remark="" if view.evaluation["subgroups"] else "The plan names none.")


def results_by_site(view: View) -> Answer:
    """Say where results are given by site."""
    if view.pooled:
        return Answer("pooling")
    untested = "Their heterogeneity is not estimated."
    columns = _columns_shown(view)
    known = view.plan["benchmark"].get("site")
    if sites := [name for name in columns if name == known or _SITE.fullmatch(name)]:
        return Answer("subgroups", f"By {joined(sites)}. {untested}")
    if len(view.looked) > 1:
        return Answer("performance", f"By set: {_names(view.looked)}. {untested}")
    if view.summary["benchmark"].get("sites", {}).get("models"):
        return Answer("benchmark", "For the training procedures, on development data only.")
    if columns:
        return Answer(remark=f"Results are by {joined(columns)}; none is known to be the site.")
    return Answer(remark="It needs results in several cohorts, or the site as a subgroup.")


def cohorts_compared(view: View) -> Answer:
    """Say where the held-out cases are compared with the development data."""
    if "validation" not in view.sets:
        if any(each.diagnosis("shift").get("features") for each in view.looked):
            return Answer("generalisation")
        return Answer(remark=f"{AUTHORS} describe the development data.")
    if not view.looked:
        return Answer()
    if all(each.results["description"]["features"] for each in view.observed):
        return Answer("cases")
    return Answer(remark=f"Some sets have no features to compare. {AUTHORS} describe them.")


def _figures(view: View) -> Answer:
    drawn = {name for each in view.looked for name, points in each.curves.items() if points}
    lacking = [text for name, text in view.layout.recommended_figures.items() if name not in drawn]
    if view.looked and all(each.has_only_decisions for each in view.looked):
        return Answer(remark="The predictions are only decisions.", applies=False)
    if not drawn:
        return Answer()
    return Answer("curves", f"There is no {' and no '.join(lacking)}." if lacking else "")
