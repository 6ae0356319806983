"""Refreshing a study's copies of Sequester's files, without losing an edit."""

import difflib
import re
from dataclasses import dataclass
from typing import Literal

from sequester import __version__
from sequester.errors import RefusedError
from sequester.files import write_atomically
from sequester.scaffold.changes import all_or_nothing
from sequester.scaffold.ignores import generated_lines
from sequester.scaffold.requirements import remote_plugins, requirements_text
from sequester.scaffold.template import RECORD_PATH, Record, pipeline_files, workflow_file
from sequester.study.study import Study
from sequester.study.upstream import dependencies


@dataclass(frozen=True)
class Change:
    """What became of one file that was not up to date."""

    name: str
    outcome: Literal["added", "refreshed", "extended", "removed", "edited"]
    diff: str = ""


def upgrade(study: Study) -> list[Change]:
    """Refresh each untouched copy, and compare each edited one with the present version."""
    record = Record.read(study.root)
    if _numbers(record.version) > _numbers(__version__):
        raise RefusedError(
            f"This study's files are from Sequester {record.version}, and {__version__} is "
            f"installed. Run `pip install -r {study.plan.software}`."
        )
    files = _present_files(study, record)
    changes = [_refresh(study, name, content, record) for name, content in files.items()]
    changes += _remove_old_stages(study, record, keep=set(files))
    changes.append(_mark_generated_files(study))
    edited = {change.name for change in changes if change and change.outcome == "edited"}
    digests = Record.of({name: files[name] for name in files.keys() - edited}).digests
    digests |= {name: record.digests[name] for name in edited & record.digests.keys()}
    write_atomically(study.root / RECORD_PATH, Record(__version__, digests).content())
    return [change for change in changes if change is not None]


def _mark_generated_files(study: Study) -> Change | None:
    with all_or_nothing() as changes:
        is_new = changes.add_lines(study.root / ".gitattributes", generated_lines())
    return Change(".gitattributes", "extended") if is_new else None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _present_files(study: Study, record: Record) -> dict[str, bytes]:
    """Return what `init` would write today. A study may do without the last two files."""
    files, software = pipeline_files(dependencies(study.plan)), study.plan.software
    if software in record.digests:
        files[software] = requirements_text(study.plan, plugins=remote_plugins(study.root)).encode()
    name, workflow = workflow_file(study.ledger.location.prefix, software=software)
    if name in record.digests and (study.root / name).is_file():
        files[name] = workflow
    return files


def _refresh(study: Study, name: str, new: bytes, record: Record) -> Change | None:
    path = study.root / name
    if not path.exists():
        write_atomically(path, new)
        return Change(name, "added")
    old = path.read_bytes()
    if old.splitlines() == new.splitlines():
        return None
    if not old.strip() or record.is_untouched(name, old):
        write_atomically(path, new)
        return Change(name, "refreshed")
    yours, ours = (content.decode(errors="replace").splitlines() for content in (old, new))
    labels = f"{name} (yours)", f"{name} (Sequester {__version__})"
    return Change(
        name, "edited", "\n".join(difflib.unified_diff(yours, ours, *labels, lineterm=""))
    )


def _remove_old_stages(study: Study, record: Record, *, keep: set[str]) -> list[Change]:
    changes = []
    for path in sorted((study.root / "stages").iterdir()):
        name = f"stages/{path.name}"
        if name not in keep and path.is_file() and record.is_untouched(name, path.read_bytes()):
            path.unlink()
            changes.append(Change(name, "removed"))
    return changes
