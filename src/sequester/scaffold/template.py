"""The files that every study copies from Sequester, and the record of what was copied."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sequester import __version__
from sequester.errors import InputError
from sequester.files import json_text
from sequester.plan.plan import Plan
from sequester.scaffold.plan_text import SCHEMA_PATH, inline
from sequester.study.upstream import RUN_MODELS

RECORD_PATH = "stages/copies.json"

_PACKAGE = Path(__file__).resolve().parent


def template_files(*names: str) -> dict[str, bytes]:
    """Return files, and the files of folders, from the wheel or else from the checkout."""
    root = _PACKAGE / "template"
    if not root.is_dir():
        root = _PACKAGE.parents[2]
    files = {}
    for top in (root / name for name in names):
        for path in sorted(top.glob("[!._]*")) if top.is_dir() else [top]:
            files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


@cache
def _plan_schema() -> bytes:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json_text(draft | Plan.model_json_schema()).encode()


def pipeline_files(depends_on: Sequence[str] = ()) -> dict[str, bytes]:
    """Return `dvc.yaml`, the stages, and the plan's schema for editors.

    DVC takes no list of dependencies from `params.yaml`, so the models' are written in.
    """
    files = template_files("dvc.yaml", "stages") | {SCHEMA_PATH: _plan_schema()}
    lines = "".join(f"      - {json.dumps(path, ensure_ascii=False)}\n" for path in depends_on)
    for stage in RUN_MODELS:
        script = f"      - stages/{stage}.py\n".encode()
        files["dvc.yaml"] = files["dvc.yaml"].replace(script, script + lines.encode())
    return files


def workflow_file(prefix: str, *, software: str) -> tuple[str, bytes]:
    """Return the workflow's path from the study, and its content.

    `prefix` is the study's path in the repository, such as "" or "studies/heart/".
    """
    text = filled_in("workflow.yml", prefix).replace("-r requirements.txt", f"-r {software}")
    name = "-".join(["sequester", *re.findall(r"\w+", prefix)])
    # The names of GitHub's variables are in ASCII.
    in_ascii = re.sub(
        r"[^A-Z0-9]", "_", name.upper().encode("ascii", "backslashreplace").decode().upper()
    )
    text = text.replace("__NAME__", in_ascii)
    return f"{'../' * prefix.count('/')}.github/workflows/{name}.yml", text.encode()


def filled_in(workflow: str, prefix: str) -> str:
    """Put the study's path and this Python's version into a workflow."""
    study = prefix.removesuffix("/") or "."
    text = (_PACKAGE / workflow).read_text(encoding="utf-8")
    # The pinned versions are those that install under this Python.
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    text = re.sub(r'(?<=python-version: ")[\d.]+', python, text)
    return re.sub(
        r"(?<=: ).*__STUDY__.*", lambda value: inline(value[0].replace("__STUDY__", study)), text
    )


@dataclass(frozen=True)
class Record:
    """What Sequester last wrote to each file that it can refresh."""

    version: str
    digests: dict[str, str]

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> "Record":
        """Record files as this version wrote them."""
        return cls(__version__, {name: _digest(content) for name, content in files.items()})

    @classmethod
    def read(cls, study: Path) -> "Record":
        """Read a study's record. Where there is none, no file counts as untouched."""
        try:
            stored = json.loads((study / RECORD_PATH).read_bytes())
            return cls(str(stored["version"]), dict(stored["sha256"]))
        except FileNotFoundError:
            return cls.of({})
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{RECORD_PATH} is damaged; restore it from git.") from None

    def is_untouched(self, name: str, content: bytes) -> bool:
        """Tell whether a file is as Sequester left it, line ends aside."""
        return self.digests.get(name) == _digest(content)

    def content(self) -> bytes:
        """Return the stored form."""
        digests = dict(sorted(self.digests.items()))
        return json_text({"format": 1, "version": self.version, "sha256": digests}).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
