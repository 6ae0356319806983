"""The benchmark over several development sites."""

from collections.abc import Iterator, Mapping
from typing import Any

from sequester.errors import listing
from sequester.files import Json
from sequester.report.blocks import (
    Block,
    Bullets,
    Cell,
    Forest,
    Heading,
    Mark,
    ReportTable,
    Row,
    batches,
)
from sequester.report.forests import mark
from sequester.report.numbers import Scale, decimal, p_value
from sequester.report.sections.notes import caveats, gathered

MOST_MODELS = 5


def blocks(results: Json) -> Iterator[Block]:
    """Show the drop away from home, the ranks, and how often a win repeats."""
    sites = results["sites"]
    yield Heading(f"Leaving out one {sites.get('column', 'site')} at a time")
    if not sites.get("models"):
        yield Bullets(caveats([("Withheld", sites)]))
        return
    scale = Scale(results["metric"], difference=True)
    marks = [
        mark(Cell(name), model | {"estimate": model.get("drop")}, scale)
        for name, model in sites["models"].items()
    ]
    notes = ["To the right of zero, a procedure does worse at a site that it was not trained on."]
    notes += [*gathered(sites["left_out_sites"].items()), *caveats(sites["models"].items())]
    change = "drop" if results["higher_is_better"] else "rise"
    caption = f"Mean {change} in {results['label']} from the same-site score"
    yield Forest(caption, marks, reference=0, percent=scale.is_percent, notes=notes)
    for names in batches(list(sites["models"]), MOST_MODELS):
        yield _rank_table(results, {name: sites["models"][name] for name in names})
    if "friedman" in sites:
        yield _rank_diagram(sites["friedman"])
    if pairs := sites.get("replicability"):
        rows = [
            [
                f"{pair['model']} against {pair['against']}",
                f"{pair['count']} of {len(pair['p'])}",
                listing(pair["sites"], most=12) or "none",
            ]
            for pair in pairs
        ]
        head = ["", "Wins at no fewer sites than", "Sites named by Holm's procedure"]
        yield ReportTable("Replicability", head, rows, layout="words")


def _rank_table(results: Json, models: Json) -> ReportTable:
    sites, scale = results["sites"], Scale(results["metric"])
    rows: list[Row] = []
    for place, (name, size) in enumerate(zip(sites["names"], sites["n"], strict=True)):
        cells = [
            Cell(
                f"{scale.value(model['left_out'][place])}, rank {_rank(model['ranks'][place])}",
                f"same site {scale.value(model['same_site'][place])}",
            )
            for model in models.values()
        ]
        rows.append([Cell(name, f"n = {size:,}"), *cells])
    rows.append(["Mean rank", *(decimal(model["mean_rank"], 2) for model in models.values())])
    return ReportTable(f"{results['label']} at the site that was left out", ["", *models], rows)


def _rank(rank: float | None) -> str:
    return "undefined" if rank is None else f"{rank:g}"


def _rank_diagram(test: Mapping[str, Any]) -> Block:
    if "mean_ranks" not in test:
        return Bullets(caveats([("Ranks", test)]))
    reach = (test.get("critical_difference") or 0) / 2
    marks = [
        Mark(Cell(name), Cell(decimal(rank, 2)), rank, rank - reach, rank + reach)
        for name, rank in sorted(test["mean_ranks"].items(), key=lambda item: item[1])
    ]
    notes = [f"Test of equal ranks ({test.get('method')}): {p_value(test.get('p'))}."]
    if reach:
        different = "; ".join(" and ".join(pair) for pair in test["different"]) or "none"
        notes.append(
            f"Each line is as long as Nemenyi's critical difference, {decimal(2 * reach, 2)}. "
            f"If the test rejects, procedures whose lines do not overlap differ: {different}."
        )
    caption = "Friedman's mean ranks of the same-site scores (1 is best)"
    return Forest(caption, marks, span=(1, len(marks)), notes=[*notes, *caveats([("Ranks", test)])])
