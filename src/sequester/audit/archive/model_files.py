"""The models' scripts and environment. Any other file may hold weights or cases, and stays out."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from sequester.audit.archive.zipping import GET_ANOTHER, sha256
from sequester.audit.snapshot import Snapshot
from sequester.errors import InputError, RefusedError, listing, suggestion
from sequester.plan.base import is_inner_path
from sequester.trail.checks import Check
from sequester.trail.records.registration import pinned_path

MOST_BYTES = 200_000
"""A longer script is more likely to be weights or data written as code."""

_SCRIPT = re.compile(r".+\.(py|pyx|r|jl|m|sas|do|stan|sh|bash|c|cc|cpp|cu|h|hpp|java|rs)", re.I)
_ENVIRONMENT = re.compile(
    r"[\w.-]*(requirements|constraints)[\w.-]*\.(txt|in)|(environment|conda)[\w.-]*\.ya?ml"
    r"|(uv|poetry|pixi|renv|Pipfile)\.lock|(pyproject|pixi|pylock|Project|Manifest)\.toml"
    r"|Pipfile|Dockerfile|DESCRIPTION"
)
_LOGIN = re.compile(rb"(?<=://)(?!git@)[^/\s]+(?=@)")


def pinned_files(study: Snapshot) -> dict[str, str]:
    """Return each file's digest, from the registration in force for each set or its newest."""
    history, shown = study.history(), study.shown_open()
    in_force = [history.look_of.get(each.get("registration", "")) for each in shown.values()]
    newest = [look for name in study.plan.held_out for look in history.looks_of(name)[-1:]]
    looks = [look for look in newest if look.registration.set not in shown]
    return {
        pinned_path(name): digest
        for look in (*looks, *filter(None, in_force))
        for name, digest in sorted(look.registration.pins.code.items())
    }


def model_files(study: Snapshot, *, asked_for: Collection[str]) -> dict[str, bytes]:
    """Return the registered scripts and lists of packages, and the registered files asked for."""
    pinned = {
        name: digest
        for name, digest in pinned_files(study).items()
        if _is_in_models(name) and name.isprintable() and "\\" not in name
    }
    asked = [PurePosixPath(name).as_posix() for name in asked_for]
    for name in (name for name in asked if name not in pinned):
        advice = suggestion(name, pinned) if pinned else "None is pinned, so leave it out."
        raise InputError(
            f"--include {name} is no file in models/ that a registration pins. {advice}"
        )
    files = {}
    for name, digest in pinned.items():
        path = study.root / name
        is_wanted = path.is_file() and (name in asked or _is_plain_code(path))
        if is_wanted and sha256(content := path.read_bytes()) == digest:
            files[name] = content
        elif name in asked:
            raise RefusedError(
                f"{name} is absent, or is not as it was registered. Run `dvc pull`, or restore it."
            )
    return files


def _is_in_models(name: str) -> bool:
    return is_inner_path(name) and name.startswith("models/")


def _is_plain_code(path: Path) -> bool:
    """Judge a link by its target too. A pinned file cannot be masked, so a login keeps it out."""
    names = (path.name, path.resolve().name)
    if not all(_SCRIPT.fullmatch(name) or _ENVIRONMENT.fullmatch(name) for name in names):
        return False
    if path.stat().st_size > MOST_BYTES:
        return False
    content = path.read_bytes()
    return b"\0" not in content and not _LOGIN.search(content)


def environment_name(study: Snapshot) -> str | None:
    """Return the archive's name for the plan's `software`, if that is a list of packages."""
    name = PurePosixPath(study.plan.software).name
    return f"environment/{name}" if _ENVIRONMENT.fullmatch(name) else None


def environment_files(study: Snapshot) -> dict[str, bytes]:
    """Return the list of packages, less any login in its addresses."""
    name, path = environment_name(study), study.root / study.plan.software
    if name is None or not (path.is_file() and _ENVIRONMENT.fullmatch(path.resolve().name)):
        return {}
    return {name: _LOGIN.sub(b"****", path.read_bytes())}


def verify_model_files(study: Snapshot, files: Mapping[str, bytes]) -> Check:
    """Compare the files under models/ with their registered digests, and name those not here."""
    pinned = pinned_files(study)
    present = [name for name in pinned if _is_in_models(name) and name in files]
    changed = [name for name in present if sha256(files[name]) != pinned[name]]
    problems = [f"Not as registered: {listing(changed)}. {GET_ANOTHER}"] if changed else []
    notes = [f"As registered: {listing(present)}."] if present and not changed else []
    unchecked = []
    if absent := [name for name in pinned if name not in present]:
        unchecked.append(
            f"Registered, but not in the archive: {listing(absent)}. The ledger has the SHA-256 "
            "of each, for a copy that reaches you another way."
        )
    if (name := environment_name(study)) in files:
        unchecked.append(
            f"No registration pins {name}. software.json has the versions that the ledger records."
        )
    return Check("code", problems, notes, unchecked)
