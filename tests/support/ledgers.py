"""Real git repositories with small ledgers in them."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sequester.trail.ledger.ledger import Ledger

BRANCH = "evaluation-ledger"
FORMAT_PAGE = Path(__file__).resolve().parents[2] / "docs" / "ledger-format.md"


def git(folder, *arguments):
    command = ["git", "-C", folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def identify(root):
    with (root / ".git" / "config").open("a") as config:
        config.write("[user]\nname = Test Signer\nemail = signer@example.org\n")


def new_repository(root, *options):
    root.mkdir(parents=True, exist_ok=True)
    git(root, "init", "-q", "--template=", "-b", "main", *options)
    identify(root)
    return root


def new_study(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.yaml").write_text(f"title: {folder.name!a}\n")
    (folder / "dvc.yaml").write_text("stages: {}\n")
    return folder


def committed_study(root):
    new_study(new_repository(root))
    commit_all(root)
    return root


def commit_all(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Work")
    return git(folder, "rev-parse", "HEAD")


def clone(origin, target, *options):
    git(origin, "clone", "-q", "--template=", *options, origin.as_uri(), target)
    identify(target)
    return target


def append(study, kind="note", **body):
    return Ledger.open(study).append(kind, body)


def kinds(study):
    return [entry.kind for entry in Ledger.open(study).entries()]


def file_of(study, entry):
    return study / "ledger" / "entries" / f"{entry.id}.json"


def ids_on_branch(folder):
    paths = git(folder, "ls-tree", "-r", "--full-tree", "--name-only", BRANCH)
    return set(re.findall("[0-9a-f]{64}", paths))


def plant(study, content):
    """Put a file that Sequester did not write among the entries, under its right name."""
    path = study / "ledger" / "entries" / f"{hashlib.sha256(content).hexdigest()}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def entry_text(**fields):
    """Return an entry's file, written from the description of the format."""
    time = "2026-01-01T00:00:00.000000Z"
    plain = {"format": 1, "kind": "note", "time": time, "actor": "", "commit": None}
    whole = plain | {"parents": [], "body": {}} | fields
    return json.dumps(whole, sort_keys=True, separators=(",", ":")).encode()


def by_hand(heading, study, entry=None):
    """Run the shell commands that the page on the format gives under a heading."""
    if not shutil.which("jq"):
        pytest.skip("the checks by hand need jq")
    section = FORMAT_PAGE.read_text().split(f"### {heading}\n")[1]
    script = section.split("```sh\n")[1].split("```")[0]
    environment = os.environ | {"ENTRY": str(entry)}
    command = ["sh", "-ec", script]
    return subprocess.run(command, cwd=study, env=environment, capture_output=True, text=True)
