"""The versions that are installed, and whether they are the ones that the study pins."""

import platform
import re
from importlib import metadata

from sequester import __version__
from sequester.errors import listing
from sequester.study.study import Study
from sequester.terminal import warn

PACKAGES = ("dvc", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")

_PIN = re.compile(r"^([\w.-]+)(?:\[[^\]]*\])?\s*==\s*([\w.+!-]+)\s*(?:#.*)?$", re.MULTILINE)
# Sequester is pinned by its URL, so `init` writes its version in a comment.
_OWN_PIN = re.compile(r"^# (sequester) (\d[\w.+!-]*)\s*$", re.MULTILINE)


def versions() -> dict[str, str]:
    """Return the versions of what bears on a result."""
    installed = {name: _installed(name) for name in PACKAGES}
    return {"sequester": __version__, "python": platform.python_version(), **installed}


def pins(study: Study) -> dict[str, str]:
    """Return the versions that `software` pins, if it names a requirements file."""
    path = study.root / study.plan.software
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return dict([*_OWN_PIN.findall(text), *_PIN.findall(text)])


def warn_of_other_versions(study: Study) -> None:
    """Warn when the pins are not what is installed."""
    others = [
        f"{name} {_installed(name)} (pinned: {pinned})"
        for name, pinned in pins(study).items()
        if _installed(name) != pinned
    ]
    if others:
        warn(
            f"the installed software differs from {study.plan.software}: {listing(others)}. "
            f"Run `pip install -r {study.plan.software}`, or update the pins. After "
            "installing a newer Sequester, `sequester upgrade` does that."
        )


def _installed(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "absent"
