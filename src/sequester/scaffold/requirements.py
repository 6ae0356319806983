"""A study's `requirements.txt`: the installed versions, and where Sequester itself came from."""

import json
import re
from collections.abc import Iterable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit
from urllib.request import url2pathname

from sequester import __version__
from sequester.files import Json
from sequester.plan.plan import Plan
from sequester.study.sets.sources import path_columns
from sequester.trail.git import GitError, git_text

_HEADING = """\
# The software that this study runs on. Every stage depends on this file, and warns when other
# versions are installed. `sequester upgrade` writes it again, unless you have edited it.
"""
_NOT_ON_PYPI = "# Sequester is not on PyPI, so never ask for it by name alone."
_LOCAL = "# Only this machine has that path. For CI and colleagues, put a git URL in its place."
_UNKNOWN = "# Its source is unknown. Add a line such as: sequester @ git+https://HOST/PATH@COMMIT"
_PLUGINS = ("azure", "gdrive", "gs", "hdfs", "oss", "s3", "ssh", "webdav", "webhdfs")


def requirements_text(plan: Plan, *, heading: str = _HEADING, plugins: Iterable[str] = ()) -> str:
    """Pin Sequester, what it depends on, and the extras that the plan needs."""
    required = [line for line in metadata.requires("sequester") or () if ";" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in required] + _extras(plan)
    names += plugins
    lines = [heading, f"# sequester {__version__}", _NOT_ON_PYPI, *own_lines(own_source()), ""]
    return "\n".join([*lines, *map(_pinned, sorted(names)), ""])


def remote_plugins(folder: Path) -> list[str]:
    """Name the packages that DVC needs for the remotes in the project's committed settings."""
    from dvc.config import Config

    projects = [each / ".dvc" for each in (folder, *folder.parents) if (each / ".dvc").is_dir()]
    remotes = Config(str(projects[0]), validate=False).read("repo")["remote"] if projects else {}
    schemes = {urlsplit(remote.get("url", "")).scheme for remote in remotes.values()}
    return [f"dvc-{name}" for name in _PLUGINS if schemes & {name, f"{name}s"}]


def own_lines(source: str | None) -> list[str]:
    """Return the lines that install Sequester from a URL, or say that there is none."""
    if source is None:
        return [_UNKNOWN]
    if source.startswith("git+file:"):
        return [source, _LOCAL]  # older pips refuse a name before a git URL that has no host
    return [f"sequester @ {source}", *([_LOCAL] if source.startswith("file:") else [])]


def _extras(plan: Plan) -> list[str]:
    tables = [plan.data.development, plan.split.test_file, *plan.data.external.values()]
    tables += [table for model in plan.models.values() for table in model.tables]
    estimators = [model.estimator or "" for model in plan.models.values()]
    needs = {
        "openpyxl": any(str(table).lower().endswith((".xlsx", ".xlsm")) for table in tables),
        "scikit-survival": any(path.startswith("sksurv.") for path in estimators),
        "nibabel": bool(path_columns(plan) and find_spec("nibabel")),
        "pydicom": bool(plan.data.files and find_spec("pydicom")),
        "distributed": plan.compute.scheduler is not None,
    }
    return [name for name, is_needed in needs.items() if is_needed]


def _pinned(name: str) -> str:
    try:
        return f"{name}=={metadata.version(name)}"
    except metadata.PackageNotFoundError:
        return name


def own_source() -> str | None:
    """Return the URL that installs this Sequester again, if the installer recorded one."""
    recorded = metadata.distribution("sequester").read_text("direct_url.json")
    return None if recorded is None else source_url(json.loads(recorded))


def source_url(origin: Json) -> str:
    """Turn an installer's `direct_url.json` into a requirement's URL, with no credentials.

    >>> vcs = {"vcs": "git", "commit_id": "3f9a"}
    >>> source_url({"url": "https://me:secret@example.org/sequester.git", "vcs_info": vcs})
    'git+https://example.org/sequester.git@3f9a'
    """
    url = _without_credentials(origin["url"])
    if "vcs_info" in origin:
        url = f"{origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"
    elif origin.get("dir_info", {}).get("editable"):
        url = _published(Path(url2pathname(urlsplit(url).path))) or url
    return f"{url}#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else url


def _published(checkout: Path) -> str | None:
    """Return the remote's URL and the commit, if the remote holds the very code that runs."""
    code = ("src", "stages", "dvc.yaml", "pyproject.toml")
    try:
        is_top = not git_text(checkout, "rev-parse", "--show-prefix")
        is_edited = git_text(checkout, "status", "--porcelain", "--", *code)
        is_pushed = git_text(checkout, "for-each-ref", "--contains=HEAD", "refs/remotes/origin")
        remote = git_text(checkout, "config", "--get", "remote.origin.url")
        commit = git_text(checkout, "rev-parse", "HEAD")
    except GitError:
        return None
    if is_edited or not (is_top and is_pushed):
        return None
    if "://" not in remote:
        host, colon, path = remote.partition(":")
        is_scp = colon and "/" not in host and len(host) > 1
        remote = f"ssh://{host}/{path.lstrip('/')}" if is_scp else (checkout / remote).as_uri()
    return f"git+{_without_credentials(remote)}@{commit}"


def _without_credentials(url: str) -> str:
    """Drop the user, the password and the query. Over SSH the user is no secret, and is needed."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    if parts.scheme == "ssh" and parts.username:
        host = f"{parts.username}@{host}"
    return urlunsplit((parts.scheme, host, parts.path, "", ""))
