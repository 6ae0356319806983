"""Charts of the benchmark. They show development data only, so they take no set's colour."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sequester.files import Json
from sequester.report.figures.curves import with_gaps
from sequester.report.palette import GREY, INK, LIGHT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHED = (0, (3, 2))
_LONGEST_NAME = 18


def paired_runs(models: Json, comparison: Json, axes: Axes) -> None:
    """Draw one dot per run, above the diagonal where the first model scored higher."""
    names = comparison["against"], comparison["model"]
    scores = [models[name]["scores"] for name in names]
    known = [score for each in scores for score in each if score is not None] or [0, 1]
    ends = [min(known), max(known)]
    axes.plot(ends, ends, color=LIGHT, linewidth=1)
    axes.plot(*map(with_gaps, scores), "o", color=INK, markersize=4, alpha=0.65, markeredgewidth=0)
    axes.set(xlabel=_shortened(names[0]), ylabel=_shortened(names[1]))


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def search(curve: Json, label: str, axes: Axes) -> None:
    """Draw the score to expect from a search of each size."""
    budget = curve["budget"]
    axes.plot(budget, with_gaps(curve["validation"]), color=GREY, linestyle=_DASHED)
    axes.plot(budget, with_gaps(curve["test"]), color=INK, marker="o" if len(budget) < 15 else "")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Trials", ylabel=label)


def learning(curve: Json, label: str, axes: Axes) -> None:
    """Draw the score against training size, with the fit dashed where it extrapolates."""
    sizes, shown = curve["sizes"], list(curve["sizes"])
    low, mean, high = (with_gaps(curve[key]) for key in ("low", "mean", "high"))
    axes.set_xscale("log")
    axes.fill_between(sizes, low, high, color=GREY, alpha=0.18, linewidth=0)
    axes.plot(sizes, mean, "o", color=INK, markersize=4)
    if fitted := curve["fit"].get("curve"):
        points = list(zip(fitted["sizes"], with_gaps(fitted["scores"]), strict=True))
        within = sum(size <= max(sizes) for size, _ in points)
        for part, dashes in ((points[:within], "-"), (points[max(within - 1, 0) :], _DASHED)):
            axes.plot([x for x, _ in part], [y for _, y in part], color=INK, linestyle=dashes)
        shown += fitted["sizes"]
    if "target" in curve:
        axes.axhline(curve["target"]["score"], color=GREY, linewidth=0.8)
    first, last = min(shown), max(shown)
    ticks = sorted({float(f"{first * (last / first) ** (step / 3):.2g}") for step in range(4)})
    axes.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    axes.minorticks_off()
    axes.set(xlabel="Training subjects (log scale)", ylabel=label)
