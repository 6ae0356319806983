"""The text of the report against a fresh rendering of the stored results and the ledger."""

import itertools
import re
from collections.abc import Iterator

from sequester import __version__
from sequester.audit.snapshot import RENDERINGS, Snapshot
from sequester.errors import listing
from sequester.files import Json
from sequester.report import render_html, render_markdown, strip_figures
from sequester.study.results.summary import summarise
from sequester.trail.checks import Check
from sequester.trail.history import History
from sequester.trail.narrative import events

_MAKER = re.compile(r"Made by Sequester (\d+\.\d+(?:\.?\w+)*)")
_CONTEXT = 30


def verify_report(study: Snapshot, *, with_figures: bool) -> Check:
    """Render the report again, and say what in `reports/` no check covers."""
    stored = {name: study.content(name).decode(errors="replace") for name in RENDERINGS}
    unchecked = _other_files(study)
    makers = {_maker(text) for text in stored.values()}
    if __version__ not in makers:
        unchecked.append(
            f"The report's text was not compared: it says that Sequester {listing(sorted(makers))} "
            f"made it, and this is {__version__}. Verify with that version, or run `dvc repro`."
        )
        return Check("report", unchecked=unchecked)
    texts = stored | {"report.html": strip_figures(stored["report.html"])}
    problems: list[str] = []
    for history, reading in itertools.product(_histories(study.history()), study.readings()):
        summary = summarise(reading, history)
        fresh = {
            "report.html": render_html(summary, figures=False),
            "report.md": render_markdown(summary),
        }
        if fresh == texts:
            is_behind = history is not study.history()
            notes = ["The report is older than a registration that awaits its look."] * is_behind
            unchecked += _figures(stored["report.html"], summary, with_figures)
            return Check("report", [], notes, unchecked)
        problems = problems or [
            _departure(name, texts[name], fresh[name])
            for name in texts
            if texts[name] != fresh[name]
        ]
    return Check("report", problems, [], unchecked)


def _maker(text: str) -> str:
    named: list[str] = _MAKER.findall(text)
    return named[-1] if named else __version__


def _histories(history: History) -> Iterator[History]:
    """Yield the history, and then what it was before each of the registrations that end it.

    The pipeline's next run is the look, so a registration is committed before a report shows it.
    """
    yield history
    for position, event in reversed(list(enumerate(events(history)))):
        if event.kind == "registration":
            yield History(history.entries[:position])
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
