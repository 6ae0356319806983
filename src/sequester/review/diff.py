"""Gathering what changed between two revisions of a study."""

import posixpath
import tempfile
from dataclasses import asdict
from pathlib import Path

from sequester.errors import InputError, counted, listing
from sequester.files import Json
from sequester.plan.flat import flat_keys
from sequester.plan.plan import Plan
from sequester.review.comparison import compare_sides
from sequester.review.revision import Revision, open_revision, resolve
from sequester.review.sides import Side, read_side
from sequester.study.generated import is_outer_lock
from sequester.study.upstream import dependencies
from sequester.terminal import warn
from sequester.trail.git import git_text
from sequester.trail.ledger.copies import find_ledger_copies
from sequester.trail.ledger.entry import in_order
from sequester.trail.ledger.integrity import readable_entries
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.location import Location
from sequester.trail.ledger.read_only import is_read_only
from sequester.trail.records.committed import news
from sequester.trail.records.freeze import changed_keys
from sequester.trail.records.history import History
from sequester.trail.records.log import events

_FATES = {"A": "added", "D": "removed"}


def diff(folder: Path, base: str, head: str | None, *, may_rebuild: bool) -> Json:
    """Compare a revision with another, or with the work tree."""
    ledger = Ledger.open(folder)
    commits = resolve(ledger, base), None if head is None else resolve(ledger, head)
    recorded, files_here = ledger.entries(), ledger.in_files()
    here = [each for each in recorded if each.id in files_here] if is_read_only() else recorded
    held = [here if commit is None else ledger.entries_at(commit) for commit in commits]
    elsewhere = (
        readable_entries(find_ledger_copies(ledger.location).originals) if is_read_only() else []
    )
    known = {entry.id: entry for entries in (recorded, elsewhere, *held) for entry in entries}
    history = History(in_order(list(known.values())))
    was, now = ({entry.id for entry in entries} for entries in held)

    with tempfile.TemporaryDirectory(prefix="sequester-diff-") as scratch:
        later = open_revision(ledger, commits[1], scratch=Path(scratch, "head"), history=history)
        if later is None:
            raise InputError(f"{head} has no params.yaml in this folder; name another revision.")
        earlier = _base(ledger, commits[0], Path(scratch, "base"), history)
        before = None if earlier is None else read_side(earlier, may_rebuild=may_rebuild)
        after = read_side(later, may_rebuild=may_rebuild)
    files = _changed_files(ledger.location, *commits)
    return {
        "base": {"revision": base, "commit": commits[0], "predictions": before and before.source},
        "head": {"revision": head, "commit": commits[1], "predictions": after.source},
        "events": [asdict(event) for event in events(history) if event.id in now - was],
        "absent_entries": len(was - now),
        "news": asdict(news(history, now)) if head is None else None,
        "plan": [] if before is None else _changed_plan(before.plan, after.plan),
        "code": _under(files, "models/", "stages/", "dvc.yaml", after.plan.software)
        + _upstream(files, after.plan),
        "data": [*_changed_sets(before, after), *_under(files, "data/raw")],
        "validation": before and compare_sides(before, after),
    }


def _base(ledger: Ledger, commit: str, scratch: Path, history: History) -> Revision | None:
    """A pull request may be the one that fixes the plan, so a broken base is no error."""
    try:
        return open_revision(ledger, commit, scratch=scratch, history=history)
    except InputError as error:
        warn(f"the base's plan cannot be read. {error}")
        return None


def _changed_plan(before: Plan, after: Plan) -> list[str]:
    was, now = flat_keys(before), flat_keys(after)
    # A key that is at its default on one side is still shown with both of its values.
    for keys, plan in ((was, before), (now, after)):
        every_key = flat_keys(plan, defaults=True)
        keys |= {key: every_key[key] for key in {*was, *now} if every_key.get(key) is not None}
    return list(changed_keys(was, now).values())


def _changed_files(location: Location, base: str, head: str | None) -> dict[str, str]:
    """Return the fate of each changed file in the repository, by its path from the study."""
    top, options = location.root, ["--name-status", "--no-renames", "-z"]
    words = git_text(top, "diff", *options, base, *([head] if head else []), "--").split("\0")
    fates = zip(words[1::2], words[::2], strict=False)
    files = {path: _FATES.get(status, "changed") for path, status in fates}
    if head is None:
        untracked = git_text(top, "ls-files", "--others", "--exclude-standard", "-z")
        files |= dict.fromkeys(filter(None, untracked.split("\0")), "added")
    return {posixpath.relpath(path, location.prefix or "."): files[path] for path in files}


def _upstream(files: dict[str, str], plan: Plan) -> list[str]:
    """What a stage outside the study writes shows in git only as a change to its lock file."""
    if not (listed := dependencies(plan)):
        return []
    folders = (f"{posixpath.normpath(path)}/" for path in listed)
    whole = {posixpath.normpath(path) + suffix for path in listed for suffix in ("", ".dvc")}
    named = [path for path in files if path in whole or is_outer_lock(path)]
    return _under(files, *folders, *named)


def _under(files: dict[str, str], *places: str) -> list[str]:
    return [f"{path} {fate}" for path, fate in sorted(files.items()) if path.startswith(places)]


def _changed_sets(before: Side | None, after: Side) -> list[str]:
    """Compare the sets by their digests, which also sees data that git does not hold."""
    if before is None or before.manifest is None or after.manifest is None:
        return []
    was, now = before.manifest.sets, after.manifest.sets
    changes = [f"{name}: removed" for name in was if name not in now]
    for name, present in now.items():
        if name not in was:
            changes.append(f"{name}: new, with {counted(present['n'], 'case')}")
        elif was[name]["n"] != present["n"]:
            changes.append(f"{name}: from {was[name]['n']:,} to {counted(present['n'], 'case')}")
        elif columns := changed_keys(was[name]["columns"], present["columns"]):
            changes.append(f"{name}: changed in {listing(columns, most=10)}")
    return changes


def worse_metrics(changes: Json) -> list[str]:
    """Name the headline and goal metrics that are worse beyond noise."""
    metrics = changes["validation"]["metrics"] if changes["validation"] else {}
    return [name for name, each in metrics.items() if each["leading"] and each["word"] == "worse"]
