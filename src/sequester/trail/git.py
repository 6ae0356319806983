"""The one place that runs git."""

import hashlib
import io
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sequester.errors import RefusedError

NO_IDENTITY = "unknown (no git identity)"

# Hooks and editors set these. Inherited, they would point git at the wrong repository or paths.
_REDIRECTIONS = {
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}
# For a new repository. As variables they override the user's defaults, and an old git ignores them.
_FORMATS_THAT_DVC_READS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
_OLDEST_GIT = (2, 28)
_SETTINGS = (
    "core.fsmonitor=",
    "safe.bareRepository=explicit",  # or a committed folder could pose as one, with its own config
    "core.fsync=committed,reference",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
    "log.diffMerges=separate",
)


class GitError(RefusedError):
    """Git failed. The message holds what it said."""


@dataclass(frozen=True)
class Identity:
    """Who git says the user is. Either part may be empty."""

    name: str
    email: str

    def __str__(self) -> str:
        name = self.name or ("" if self.email else NO_IDENTITY)
        return f"{name} <{self.email}>".strip() if self.email else name


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    accept: tuple[int, ...] = (0,),
    with_hooks: bool = False,
) -> bytes:
    """Run git in `folder`, by default without the user's hooks, and return its output."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    environment.update(LC_ALL="C", GIT_NO_REPLACE_OBJECTS="1", GIT_OPTIONAL_LOCKS="0")
    environment.update(_FORMATS_THAT_DVC_READS)
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    settings += [] if with_hooks else ["-c", f"core.hooksPath={os.devnull}"]
    command = ["git", "-C", str(folder), *settings, *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment)
    except OSError as error:
        raise RefusedError(f"git cannot be run ({error.strerror}). Install git.") from error
    # Git skips a damaged branch with only a warning, which would hide the entries on it.
    if done.returncode not in accept or b"ignoring broken ref" in done.stderr:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise GitError(f"git {arguments[0]} failed: {said or f'exit code {done.returncode}'}")
    return done.stdout


def git_text(folder: Path, *arguments: str, accept: tuple[int, ...] = (0,)) -> str:
    """Run git and return its output as text, less the last line end."""
    return os.fsdecode(run_git(folder, *arguments, accept=accept)).removesuffix("\n")


def require_recent_git(folder: Path) -> None:
    """Refuse a git that lacks options which Sequester uses."""
    said = git_text(folder, "version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        oldest = ".".join(map(str, _OLDEST_GIT))
        raise RefusedError(f"This is {said}, and Sequester needs {oldest} or newer. Install that.")


def unreadable_by_dvc(folder: Path) -> str | None:
    """Say which of the repository's formats keeps DVC from reading its commits, if one does."""
    for key, usual in (("extensions.objectFormat", "sha1"), ("extensions.refStorage", "files")):
        if (value := setting(folder, key)) not in ("", usual):
            return (
                f"This git repository has {key} = {value}, in which DVC cannot read past commits. "
                f"`sequester diff` and `dvc exp` need a repository with {usual}."
            )
    return None


def commit_of(folder: Path, revision: str = "HEAD") -> str | None:
    """Return the commit that a revision names, or None if it names none."""
    arguments = ["--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    return git_text(folder, "rev-parse", *arguments, accept=(0, 1)) or None


def setting(folder: Path, key: str) -> str:
    """Return a value of git's configuration, or "" if it is not set."""
    return git_text(folder, "config", "--get", key, accept=(0, 1))


def identity(folder: Path) -> Identity:
    """Return the author that the user has set, never git's guess from login and host name."""
    pattern = r"^(user|author)\.(name|email)$"
    found = git_text(folder, "config", "-z", "--get-regexp", pattern, accept=(0, 1))
    settings = dict(item.partition("\n")[::2] for item in found.split("\0"))

    def part(key: str) -> str:
        from_environment = os.environ.get(f"GIT_AUTHOR_{key.upper()}")
        text = from_environment or settings.get(f"author.{key}") or settings.get(f"user.{key}", "")
        return " ".join(text.replace("<", "").replace(">", "").split())

    return Identity(part("name"), part("email"))


def read_blobs(folder: Path, blobs: Iterable[str]) -> dict[str, bytes]:
    """Return the content of each blob, through one process."""
    wanted = list(dict.fromkeys(blobs))
    if not wanted:
        return {}
    request = "".join(f"{blob}\n" for blob in wanted).encode()
    stream = io.BytesIO(run_git(folder, "cat-file", "--batch", "--buffer", stdin=request))
    contents = {}
    for blob in wanted:
        header = stream.readline().split()
        if header[1:2] != [b"blob"]:
            raise GitError(f"git has lost the object {blob}. Run `git fsck`, or clone again.")
        contents[blob] = stream.read(int(header[2]))
        stream.readline()
    return contents


def blob_name(content: bytes, algorithm: str) -> str:
    """Return the name that git gives to this content.

    >>> blob_name(b"", "sha1")
    'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391'
    """
    digest = hashlib.new(algorithm, b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()
