"""The lines that keep data out of git and the record in, and the files of a new DVC project."""

import re

from sequester.scaffold.plan_text import SCHEMA_PATH
from sequester.study.generated import DERIVED

_DATA = """\
# Sequester: DVC holds the data and what is made from it.
/data/raw
/data/features
/data/labels/development
/data/labels/test
/data/labels/external
/data/models
/data/predictions
/dvc_plots
/.sequester
/.venv
.*.draft
__pycache__/
"""
_CODE = "py R r jl m sh do sas stan sql c cpp h rs yaml yml toml md dvc"
_CODE_FILES = [
    *(f"*.{suffix}" for suffix in _CODE.split()),
    *("Dockerfile", "Makefile", "requirements*.txt", ".gitignore"),
]
_MODELS = """\
# Sequester: under models/, git takes only code. `dvc repro` gives weights and predictions to DVC.
/models/**
!/models/**/
"""
_ARCHIVES = """\
# Sequester: an archive from `sequester export --cases` holds held-out labels.
/*.zip
"""

GITIGNORE = [
    *_MODELS.splitlines(),
    *(f"!/models/**/{pattern}" for pattern in _CODE_FILES),
    *_DATA.splitlines(),
    *_ARCHIVES.splitlines(),
]
DVCIGNORE = [
    *("__pycache__", "/.venv", ".*.draft", "/.sequester"),
    *("Thumbs.db", "desktop.ini", ".DS_Store", "~$*"),
]

KEPT_IN_GIT = {
    "data/raw.dvc": ["!/data/", "/data/*", "!/data/raw.dvc"],
    "models/raw.dvc": ["!/models/"],
    "ledger/state.json": ["!/ledger/", "!/ledger/**/*.json"],
    "stages/copies.json": ["!/stages/*.json"],
    "reports/report.html": ["!/reports/", "!/reports/report.*"],
    "reports/test/results.json": ["!/reports/", "!/reports/*/", "!/reports/*/*.json"],
    "reports/test/roc.csv": ["!/reports/*/roc.csv", "!/reports/*/calibration.csv"],
    "dvc.lock": ["!/dvc.lock"],
    "dvc.yaml": ["!/dvc.yaml"],
    "params.yaml": ["!/params.yaml"],
}
"""Files that git must take, each with the lines that undo a repository's own rule against it."""

DVC_PROJECT = {
    ".dvc/config": b"[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": b"/config.local\n/tmp\n/cache\n",
}


def attribute_lines(*, software: str, is_alone: bool) -> list[str]:
    """Stop git from changing line ends, and with them DVC's hashes, in the study's files only."""
    folders = [f"/{name}/**" for name in ("stages", "models", "ledger", "reports")]
    patterns = ["*"] if is_alone else ["/dvc.*", "/params.yaml", f"/{software}", *folders]
    return [*(f"{pattern} -text" for pattern in patterns), *generated_lines()]


def generated_lines() -> list[str]:
    """Have GitHub and GitLab fold the files that no reviewer reads. `report.md` stays open."""
    names = [*DERIVED, "ledger/entries/", "stages/copies.json", SCHEMA_PATH]
    patterns = [f"/{name}**" if name.endswith("/") else f"/{name}" for name in names]
    return [
        "# Sequester: generated files. After a merge, `sequester resolve` settles their conflicts.",
        *(
            f"{pattern} linguist-generated gitlab-generated"
            for pattern in patterns
            if pattern != "/reports/report.md"
        ),
    ]


def pattern_for(path: str) -> str:
    r"""Return the ignore line that matches one path and no other.

    >>> print(pattern_for("ward [2]/cases.csv"))
    /ward\ \[2\]/cases.csv
    """
    return "/" + re.sub(r"([\\*?\[\] ])", r"\\\1", path).replace("\n", "?")
