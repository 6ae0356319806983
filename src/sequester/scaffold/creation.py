"""Writing a drafted study to its folder: all of it, or nothing."""

from contextlib import suppress
from pathlib import Path

from sequester.errors import InputError, RefusedError, SequesterError
from sequester.plan.reading import parse_plan
from sequester.scaffold import ignores
from sequester.scaffold.changes import Changes, all_or_nothing
from sequester.scaffold.destination import Destination
from sequester.scaffold.draft import Draft
from sequester.scaffold.requirements import remote_plugins, requirements_text
from sequester.scaffold.template import (
    RECORD_PATH,
    Record,
    pipeline_files,
    template_files,
    workflow_file,
)
from sequester.study.labels.questions import uses_by_neighbours
from sequester.study.study import Study
from sequester.study.tracking import dvc_add, ignored_by_git, link_to_cache, unknown_to_dvc
from sequester.trail.git import run_git, setting, unreadable_by_dvc

_SCRIPT = "models/predict.py"


def create_study(destination: Destination, draft: Draft) -> list[str]:
    """Make a study that is ready for `dvc repro`, and return what the user should know."""
    folder = destination.folder
    of_models = (name for name in draft.files if name.startswith("models/") and name != _SCRIPT)
    tracked = ["data/raw", *dict.fromkeys("/".join(name.split("/")[:2]) for name in of_models)]
    for name in tracked:
        if destination.in_git(folder / name):
            raise InputError(
                f"git tracks {folder / name}, so DVC cannot. Run `git rm -r --cached` on it, and "
                "mind that git's history keeps what was committed."
            )
    files, notes = _files(destination, draft)
    try:
        with all_or_nothing() as changes:
            changes.expect(folder / "params.yaml")
            _make_repositories(destination, changes)
            # The ignore rules come before the data, so that no moment exposes it to git.
            _write_rules(destination, changes)
            notes += _ignore_originals(destination, draft, changes)
            for name, content in files.items():
                changes.create(folder / name, content, link=name in draft.linked)
            if draft.linked:
                link_to_cache(folder)
            untracked = unknown_to_dvc(folder, [folder / name for name in tracked])
            for path in untracked:
                changes.expect(path.with_name(f"{path.name}.dvc"))
            dvc_add(folder, untracked)
    except OSError as error:
        raise RefusedError(f"The study could not be written, so nothing is left: {error}") from None
    # A mistake in the tables is the first run's to report, now that the study is made.
    with suppress(SequesterError):
        notes += uses_by_neighbours(Study(folder)) if destination.repository else []
    return [*draft.notes, *notes, *filter(None, [unreadable_by_dvc(folder)])]


def _files(destination: Destination, draft: Draft) -> tuple[dict[str, Path | bytes], list[str]]:
    """Return every file to write, by its path from the study."""
    folder, software, notes = destination.folder, destination.software, []
    plan = draft.files["params.yaml"]
    assert isinstance(plan, bytes)
    plugins = remote_plugins(destination.dvc_project) if destination.dvc_project else []
    pins = requirements_text(parse_plan(plan.decode()), plugins=plugins)
    copies = pipeline_files() | {software: pins.encode()}
    name, workflow = workflow_file(destination.prefix, software=software)
    if (taken := (folder / name).resolve()).exists():
        notes.append(f"{taken} exists, so this study has no workflow of its own.")
    else:
        copies[name] = workflow
    files = {**draft.files, **copies, RECORD_PATH: Record.of(copies).content()}
    files |= template_files("models/README.md")
    files = {
        name: content
        for name, content in files.items()
        if name not in ("models/README.md", "data/README.md") or not (folder / name).exists()
    }
    return destination.lacking(files), notes


def _make_repositories(destination: Destination, changes: Changes) -> None:
    folder = destination.folder
    if destination.repository is None:
        changes.expect(folder / ".git")
        branch = setting(folder, "init.defaultBranch") or "main"
        run_git(folder, "init", "--quiet", f"--initial-branch={branch}")
    if destination.dvc_project is None:
        for name, content in ignores.DVC_PROJECT.items():
            changes.create(folder / name, content)


def _write_rules(destination: Destination, changes: Changes) -> None:
    folder = destination.folder
    attributes = ignores.attribute_lines(
        software=destination.software, is_alone=destination.is_empty
    )
    changes.add_lines(folder / ".gitattributes", attributes)
    changes.add_lines(folder / ".dvcignore", ignores.DVCIGNORE)
    hidden = ignored_by_git(folder, ignores.KEPT_IN_GIT)
    exceptions = [line for name in hidden for line in ignores.KEPT_IN_GIT[name]]
    changes.add_lines(folder / ".gitignore", [*exceptions, *ignores.GITIGNORE])
    for name in ignored_by_git(folder, ignores.KEPT_IN_GIT):
        rule = run_git(folder, "check-ignore", "--verbose", name).decode(errors="replace")
        raise InputError(
            f"git would ignore the study's {name}, by the rule {rule.rpartition(chr(9))[0]}. "
            "Change that rule, or give another folder."
        )


def _ignore_originals(destination: Destination, draft: Draft, changes: Changes) -> list[str]:
    """Keep the files that the data was copied from out of git, if they lie in the repository."""
    notes = []
    lines: dict[Path, list[str]] = {destination.folder: [], destination.top: []}
    for original in draft.originals:
        path = original.parent.resolve() / original.name
        base = next((base for base in lines if base in path.parents), None)
        if base is None or path.is_relative_to(destination.folder / "data" / "raw"):
            continue
        if destination.in_git(path):
            notes.append(f"git already tracks {original}. If it is private, take it out of git.")
        else:
            own_folders = [destination.folder / name for name in ("data", "models", "reports")]
            holds_study = path in own_folders or destination.folder.is_relative_to(path)
            files = _copied_from(path, draft) if holds_study else [path]
            lines[base] += [ignores.pattern_for(f.relative_to(base).as_posix()) for f in files]
    for base, patterns in lines.items():
        changes.add_lines(base / ".gitignore", patterns)
    return notes


def _copied_from(folder: Path, draft: Draft) -> list[Path]:
    sources = [each.resolve() for each in draft.files.values() if isinstance(each, Path)]
    return [path for path in sources if path.is_relative_to(folder)]
