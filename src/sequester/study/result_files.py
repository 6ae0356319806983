"""The files in `reports/` that hold results. They have no times and no paths of the machine."""

import csv
import io
import json
from collections.abc import Mapping
from pathlib import Path

from sequester.analysis.task import AnyTask
from sequester.errors import InputError
from sequester.files import Json, json_text
from sequester.schema.results import (
    Curve,
    ResultsFile,
    SetResults,
    StudyFacts,
    Versioned,
    open_sets,
)
from sequester.schema.validation import Shape, ShapeError, validated

FORMAT = 1

# For `dvc plots`: each file's curve, and its axes.
_PLOTS = {
    "roc": ("fpr", "tpr"),
    "calibration": ("predicted", "observed"),
}


def estimate_files(sets: Mapping[str, SetResults]) -> dict[str, str]:
    """Lay out the `evaluate` stage's files, by name."""
    curves = {
        name: results["curves"] for name, results in open_sets(sets).items() if "curves" in results
    }
    without = {
        name: {key: value for key, value in results.items() if key != "curves"}
        for name, results in sets.items()
    }
    return {
        "estimates.json": json_text({"format": FORMAT, "sets": without}),
        "curves.json": _curves_text(curves),
        **{f"{kind}.csv": _plot_text(curves, kind, axes) for kind, axes in _PLOTS.items()},
    }


def result_files(
    sets: Mapping[str, SetResults], *, role: str, task: AnyTask, more: StudyFacts
) -> dict[str, str]:
    """Lay out the `bootstrap_ci` stage's files, by name.

    `metrics.json` is flat, so that `dvc metrics show` prints one row per set. DVC skips its list
    of cohorts, and shows their copies in `reports/cohorts` instead.
    """
    metrics: Json = headline_metrics(sets[role], task) if role in sets else {"state": "absent"}
    if role == "external" and sets:
        cohorts = [name for name in sets if name != "external"]
        metrics["cohorts"] = [
            {"set": name} | headline_metrics(sets[name], task) for name in cohorts
        ]
    return {
        "results.json": json_text({"format": FORMAT, "sets": sets, **more}),
        "metrics.json": json_text(metrics),
    }


def cohort_files(
    sets: Mapping[str, SetResults], *, cohorts: list[str], task: AnyTask
) -> dict[str, str]:
    """Lay out `reports/cohorts`, which is never left empty because DVC would warn of that."""
    files = {f"{name}.json": json_text(headline_metrics(sets[name], task)) for name in cohorts}
    return files or {"none.json": json_text({})}


def headline_metrics(results: SetResults, task: AnyTask) -> Json:
    """Return a set's state, standing, size and leading metrics, to four decimals."""
    if results["state"] != "open":
        return {"state": results["state"]}
    headline: Json = {key: results.get(key) for key in ("state", "standing", "n") if key in results}
    for name in filter(results["metrics"].__contains__, task.headline):
        if (estimate := results["metrics"][name]["estimate"]) is not None:
            headline[name] = round(estimate, 4)
    return headline


def read_results(path: Path) -> ResultsFile:
    """Read a role's `results.json` or `estimates.json`."""
    return read_report_file(path, ResultsFile)


def read_report_file(path: Path, shape: type[Shape]) -> Shape:
    """Read a file that a stage wrote into `reports/`."""
    name = f"reports/{path.parent.name}/{path.name}"
    try:
        stored = json.loads(path.read_bytes())
        if (version := validated(stored, Versioned)["format"]) > FORMAT:
            raise InputError(f"{name} has the newer format {version}; upgrade Sequester.")
        return validated(stored, shape)
    except InputError:
        raise
    except (FileNotFoundError, ValueError) as error:
        cause = f" ({error})" if isinstance(error, ShapeError) else ""
        raise InputError(f"{name} is missing or damaged{cause}; run `dvc repro`.") from None


def _curves_text(curves: dict[str, dict[str, Curve]]) -> str:
    """Give each set one line, so that curves do not swamp a pull request."""
    lines = [
        f"{json.dumps(name)}: {json.dumps(drawn, separators=(',', ':'), allow_nan=False)}"
        for name, drawn in curves.items()
    ]
    return f'{{"format": {FORMAT}, "sets": {{\n' + ",\n".join(lines) + "\n}}\n"


def _plot_text(curves: dict[str, dict[str, Curve]], kind: str, axes: tuple[str, str]) -> str:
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
