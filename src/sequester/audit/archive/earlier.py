"""The reports of superseded looks, taken from git and checked against the ledger of their time."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sequester.audit.archive.contents import ID_LENGTH, PLAN
from sequester.audit.archive.stored_reports import laid_out
from sequester.audit.archive.zipping import GET_ANOTHER
from sequester.audit.held_out import verify_held_out
from sequester.audit.registrations import verify_registered_plans
from sequester.audit.rendering import verify_report
from sequester.audit.running import Audit
from sequester.audit.snapshot import Snapshot
from sequester.audit.validation import verify_validation
from sequester.errors import listing
from sequester.trail.checks import Check
from sequester.trail.git import commit_of, git_text, read_blobs
from sequester.trail.ledger.entry import heads, short
from sequester.trail.ledger.folders import split_entry_path
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look

_HELD_OUT_RESULTS = ("reports/test/results.json", "reports/external/results.json")


@dataclass(frozen=True)
class EarlierReport:
    """A plan and its reports as they once stood, and what a check of them found."""

    folder: str
    heads: list[str]
    """The newest entries of the ledger at that time."""
    files: dict[str, bytes]
    looks: list[Look]
    """The looks that it shows."""
    problems: list[str]
    has_other_wording: bool


def superseded_looks(study: Snapshot) -> list[Look]:
    """Return the looks with a result that the present report does not come from."""
    shown = _looks_shown(study, study.history())
    return [look for look in study.history().looks if look.results and look not in shown]


def _looks_shown(study: Snapshot, history: History) -> list[Look]:
    named = (results.get("registration", "") for results in study.shown_open().values())
    return [history.look_of[each] for each in named if each in history.look_of]


def committed_reports(study: Snapshot) -> list[EarlierReport]:
    """Find, for each superseded look, the last commit whose report shows it and verifies."""
    history, wanted, found = study.history(), superseded_looks(study), []
    for commit in _commits(study.root) if wanted else ():
        blobs = _blobs(study.root, commit, PLAN, "reports")
        results = read_blobs(
            study.root, (blobs[name] for name in _HELD_OUT_RESULTS if name in blobs)
        )
        text = b"".join(results.values())
        ids = [each for each, look in history.look_of.items() if look in wanted]
        if not any(each.encode() in text for each in ids):
            continue
        names = [name for name in blobs if name.endswith((PLAN, ".json", ".csv", ".html", ".md"))]
        contents = read_blobs(study.root, (blobs[name] for name in names))
        files = {name: contents[blobs[name]] for name in names}
        if _has_coefficients_withdrawn(study, files):
            continue
        paths = map(split_entry_path, _blobs(study.root, commit, "ledger/entries"))
        known = {path[1] for path in paths if path}
        newest = heads([entry for entry in history.entries if entry.id in known])
        report = _checked(f"earlier/{commit[:ID_LENGTH]}", newest, files, history)
        if not report.problems and any(look in wanted for look in report.looks):
            found.append(report)
            wanted = [look for look in wanted if look not in report.looks]
        if not wanted:
            break
    return sorted(found, key=lambda report: report.folder)


def _has_coefficients_withdrawn(study: Snapshot, files: Mapping[str, bytes]) -> bool:
    """Coefficients are a model's weights, which leave only while the plan asks for that."""
    is_asked = any(study.plan.models[name].coefficients for name in study.plan.evaluation.models)
    return not is_asked and b'"intercepts"' in files.get("reports/validation/results.json", b"")


def _commits(root: Path) -> list[str]:
    if commit_of(root) is None:
        return []
    options = ("--full-history", "--topo-order", "HEAD", "--", "reports/report.html")
    return git_text(root, "rev-list", *options).split()


def _blobs(root: Path, commit: str, *paths: str) -> dict[str, str]:
    """Return the name of each file's blob, by its path from the study's folder."""
    lines = git_text(root, "ls-tree", "-r", "-z", commit, "--", *paths).split("\0")
    rows = (line.partition("\t") for line in lines)
    return {path: about.split()[2] for about, _, path in rows if " blob " in about}


def archived_reports(
    study: Snapshot, files: Mapping[str, bytes], listed: Mapping[str, list[str]]
) -> list[EarlierReport]:
    """Check the earlier reports that an archive lists, each by its folder and heads."""
    return [
        _checked(folder, newest, dict(_under(folder, files)), study.history())
        for folder, newest in sorted(listed.items())
    ]


def _under(folder: str, files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    for name, content in files.items():
        if name.startswith(f"{folder}/"):
            yield name.removeprefix(f"{folder}/"), content


def _checked(
    folder: str, newest: list[str], files: Mapping[str, bytes], history: History
) -> EarlierReport:
    """Make the checks of an archive, on the part of the ledger that existed then."""
    known = set(newest).union(
        *(history.ancestors(entry) for entry in history.entries if entry.id in newest)
    )
    audit, names, looks = Audit(), [PLAN], []
    with tempfile.TemporaryDirectory() as scratch, audit.failing_as("earlier"):
        then = History([entry for entry in history.entries if entry.id in known])
        if (study := laid_out(audit, files, then, Path(scratch))) is not None:
            names += [f"reports/{name}" for name in study.report_names]
            audit.run("registrations", lambda: verify_registered_plans(study))
            audit.run_on("results", verify_held_out)
            audit.run("validation", lambda: verify_validation(study, recompute=False, advice=""))
            audit.run_on("report", partial(verify_report, pinned=None, with_figures=False))
            looks = _looks_shown(study, history)
    doubts = [text for check in audit.checks if check.name == "report" for text in check.unchecked]
    return EarlierReport(
        folder,
        newest,
        {f"{folder}/{name}": files[name] for name in names if name in files},
        looks,
        audit.problems,
        has_other_wording=any("worded the report" in text for text in doubts),
    )


def looks_without_report(study: Snapshot, reports: list[EarlierReport]) -> list[str]:
    """Name the superseded looks that none of the reports shows."""
    return [
        f"{look.registration.set} (registration {short(look.registration.id)})"
        for look in superseded_looks(study)
        if not any(look in report.looks for report in reports)
    ]


def verify_earlier_reports(study: Snapshot, reports: list[EarlierReport]) -> list[Check]:
    """Say what the checks of the earlier reports found, if any look is superseded."""
    problems = [
        f"In {report.folder}: {problem} {GET_ANOTHER}"
        for report in reports
        for problem in report.problems
    ]
    notes, unchecked = [], []
    if reports and not problems:
        folders = listing(report.folder for report in reports)
        notes.append(f"The held-out numbers in {folders} are those of the ledger at that time.")
        unchecked.append("Their images and validation numbers were not made again.")
    if others := [report.folder for report in reports if report.has_other_wording]:
        unchecked.append(
            f"Another version worded the report in {listing(others)}, so only its intervals, its "
            "verdict and the lines whose wording is unchanged were checked."
        )
    if not problems and (lacking := looks_without_report(study, reports)):
        unchecked.append(
            f"The archive has no report of the superseded look at {listing(lacking)}. The ledger "
            "holds its results."
        )
    return [Check("earlier", problems, notes, unchecked)] if problems or unchecked else []
