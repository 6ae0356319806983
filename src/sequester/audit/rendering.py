"""The text of the report against a fresh rendering of the stored results and the ledger."""

import itertools
from collections.abc import Iterator

from sequester import __version__
from sequester.audit.other_wording import contradictions
from sequester.audit.snapshot import RENDERINGS, Snapshot
from sequester.errors import listing
from sequester.files import Json
from sequester.report import render_html, render_markdown, strip_figures
from sequester.study.evaluation.summary import summarise
from sequester.trail.checks import Check
from sequester.trail.records.history import History
from sequester.trail.records.log import events

_CONTEXT = 30


def verify_report(study: Snapshot, *, pinned: str | None, with_figures: bool) -> Check:
    """Render the report again. `pinned` is the version of Sequester that the study names."""
    stored = {name: study.content(name).decode(errors="replace") for name in RENDERINGS}
    texts = stored | {"report.html": strip_figures(stored["report.html"])}
    unchecked = _other_files(study)
    tried: list[tuple[Json, dict[str, str]]] = []
    for history, reading in itertools.product(_histories(study.history()), study.readings()):
        summary = summarise(reading, history)
        fresh = {
            "report.html": render_html(summary, figures=False),
            "report.md": render_markdown(summary),
        }
        if fresh == texts:
            unchecked += _figures(stored["report.html"], summary, with_figures)
            behind = "The report is older than a registration that awaits its look."
            return Check("report", [], [] if history is study.history() else [behind], unchecked)
        tried.append((summary, fresh))

    fresh, witnessed = tried[0][1], _versions_at_work(study)
    problems = [
        _departure(name, texts[name], fresh[name]) for name in texts if texts[name] != fresh[name]
    ]
    if problems and study.plan.data.withhold:
        problems.append(
            "After a look, a developer must run `dvc repro` and push; never the custodian."
        )
    others = sorted((witnessed if pinned is None else {pinned}) - {__version__})
    if others and study.shown_open() and pinned not in {None, *witnessed}:
        problems.append(
            f"The study pins Sequester {pinned}, but the ledger shows that its results were "
            f"made by {listing(sorted(witnessed))}. Correct the pin."
        )
    elif others:
        problems = min((contradictions(texts, *each) for each in tried), key=len)
        doubt = (
            f"Sequester {listing(others)} worded the report, and this is {__version__}. Its "
            "intervals and verdict were checked, and every line whose wording is unchanged. To "
            "check the rest, verify with that version, or run `dvc repro` in the study."
        )
        unchecked.insert(0, doubt)
    return Check("report", problems, [], unchecked)


def summary_shown(study: Snapshot) -> Json | None:
    """Return the summary from which this version renders the stored page, if there is one."""
    page = strip_figures(study.content("report.html").decode(errors="replace"))
    choices = itertools.product(_histories(study.history()), study.readings())
    summaries = (summarise(reading, history) for history, reading in choices)
    return next((each for each in summaries if render_html(each, figures=False) == page), None)


def _versions_at_work(study: Snapshot) -> set[str]:
    """Return the versions in the ledger since the last look. One of them made the report."""
    history, versions = study.history(), list[str]()
    for entry, event in zip(history.entries, events(history), strict=True):
        if entry.kind in ("registration", "attempt"):
            # A registration may await its look, and the report be older.
            kept = versions if event.is_routine or entry.kind == "registration" else []
            versions = [*kept, entry.body["software"].get("sequester", "")]
    return set(versions)


def _histories(history: History) -> Iterator[History]:
    """Yield the history, and then what it was before each of the registrations that end it.

    The pipeline's next run is the look, so a registration is committed before a report shows it.
    """
    yield history
    for position, event in reversed(list(enumerate(events(history)))):
        if event.kind == "registration":
            yield History(history.entries[:position], as_released=history.as_released)
        elif not event.is_routine:
            return


def _departure(name: str, stored: str, fresh: str) -> str:
    pairs = enumerate(zip(stored, fresh, strict=False))
    at = next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(stored), len(fresh)))
    start, line = max(at - _CONTEXT, 0), stored.count("\n", 0, at) + 1
    return (
        f"reports/{name} is not what the results and the ledger give: line {line} has "
        f"{stored[start : at + _CONTEXT]!r} for {fresh[start : at + _CONTEXT]!r}. It was edited, "
        "or is out of date: run `dvc repro -f -s report`, which opens no set."
    )


def _figures(stored: str, summary: Json, with_figures: bool) -> list[str]:
    if stored == strip_figures(stored):
        return []
    if not with_figures:
        return ["The report's images were not drawn again; --recompute does so in the study."]
    if stored == render_html(summary):
        return []
    return [
        "The report's images are not byte for byte those drawn here, as other fonts or another "
        "matplotlib would cause. To be sure of them, run `dvc repro -f -s report`."
    ]


def _other_files(study: Snapshot) -> list[str]:
    files = (path for path in study.reports.rglob("[!.]*") if path.is_file())
    names = {path.relative_to(study.reports).as_posix() for path in files}
    others = sorted(names - set(study.report_names))
    if not others:
        return []
    return [f"No check covers these files in reports/, which no stage writes: {listing(others)}."]
