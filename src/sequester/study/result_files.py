"""The files in `reports/` that hold results. They have no times and no paths of the machine."""

import csv
import io
import json
from pathlib import Path

from sequester.errors import InputError
from sequester.files import Json, json_text
from sequester.metrics.registry import HEADLINE

FORMAT = 1

# For `dvc plots`: each file's curve, and its axes.
_PLOTS = {
    "roc": ("fpr", "tpr"),
    "calibration": ("predicted", "observed"),
}


def estimate_files(sets: dict[str, Json]) -> dict[str, str]:
    """Lay out the `evaluate` stage's files, by name."""
    curves = {name: results["curves"] for name, results in sets.items() if "curves" in results}
    without = {
        name: {key: value for key, value in results.items() if key != "curves"}
        for name, results in sets.items()
    }
    return {
        "estimates.json": json_text({"format": FORMAT, "sets": without}),
        "curves.json": _curves_text(curves),
        **{f"{kind}.csv": _plot_text(curves, kind, axes) for kind, axes in _PLOTS.items()},
    }


def result_files(sets: dict[str, Json], *, role: str, task: str, more: Json) -> dict[str, str]:
    """Lay out the `bootstrap_ci` stage's files, by name.

    `metrics.json` is flat, so that `dvc metrics show` prints one row per set. DVC skips its list
    of cohorts, and shows their copies in `reports/cohorts` instead.
    """
    metrics = headline_metrics(sets.get(role, {"state": "absent"}), task)
    if role == "external" and sets:
        cohorts = [name for name in sets if name != "external"]
        metrics["cohorts"] = [
            {"set": name} | headline_metrics(sets[name], task) for name in cohorts
        ]
    return {
        "results.json": json_text({"format": FORMAT, "sets": sets, **more}),
        "metrics.json": json_text(metrics),
    }


def cohort_files(sets: dict[str, Json], *, cohorts: list[str], task: str) -> dict[str, str]:
    """Lay out `reports/cohorts`, which is never left empty because DVC would warn of that."""
    files = {f"{name}.json": json_text(headline_metrics(sets[name], task)) for name in cohorts}
    return files or {"none.json": json_text({})}


def headline_metrics(results: Json, task: str) -> Json:
    """Return a set's state, standing, size and leading metrics, to four decimals."""
    headline: Json = {key: results[key] for key in ("state", "standing", "n") if key in results}
    for name in HEADLINE[task]:
        estimate = results.get("metrics", {}).get(name, {}).get("estimate")
        if estimate is not None:
            headline[name] = round(estimate, 4)
    return headline


def read_report_file(path: Path) -> Json:
    """Read a file that a stage wrote into `reports/`."""
    name = f"reports/{path.parent.name}/{path.name}"
    try:
        stored: Json = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise InputError(f"{name} is missing or damaged; run `dvc repro`.") from None
    if stored.get("format", FORMAT) > FORMAT:
        raise InputError(f"{name} has the newer format {stored['format']}; upgrade Sequester.")
    return stored


def _curves_text(curves: dict[str, Json]) -> str:
    """Give each set one line, so that curves do not swamp a pull request."""
    lines = [
        f"{json.dumps(name)}: {json.dumps(drawn, separators=(',', ':'), allow_nan=False)}"
        for name, drawn in curves.items()
    ]
    return f'{{"format": {FORMAT}, "sets": {{\n' + ",\n".join(lines) + "\n}}\n"


def _plot_text(curves: dict[str, Json], kind: str, axes: tuple[str, str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["set", "class", "point", *axes])
    lines: dict[str | None, int] = {}
    for name, drawn in curves.items():
        for number, point in enumerate(drawn.get(kind, [])):
            # The class is numbered, since a spreadsheet might take a user's label for a formula.
            line = lines.setdefault(point.get("class"), len(lines))
            writer.writerow([name, line, number, *(point[axis] for axis in axes)])
    return text.getvalue()
