"""The branch `evaluation-ledger`: a second copy of every entry, out of reach of reset and clean."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sequester.trail.git import NO_IDENTITY, GitError, blob_name, git_text, identity, run_git
from sequester.trail.ledger.folders import entry_path, split_entry_path
from sequester.trail.ledger.location import Location

BRANCH = "evaluation-ledger"
LOCAL_REF = f"refs/heads/{BRANCH}"
REMOTE_REFS = f"refs/remotes/*/{BRANCH}"
SUBJECT_START = "Ledger: "

_ATTEMPTS = 3
_STALE_LOCK_SECONDS = 5.0

Tree = dict[tuple[str, str], str]
"""The blob of each entry in a commit, by the study's prefix and the entry's id."""


@dataclass(frozen=True)
class Copy:
    """The local branch, or a remote-tracking copy of it."""

    ref: str
    commit: str
    tree: Tree

    @property
    def name(self) -> str:
        """The name that a user gives to git, such as origin/evaluation-ledger."""
        return self.ref.split("/", 2)[2]


def read_tree(location: Location, commit: str) -> Tree:
    """List the entries of every study in a commit."""
    tree = {}
    for line in git_text(location.root, "ls-tree", "-r", "-z", commit).split("\0"):
        details, _, path = line.partition("\t")
        if key := split_entry_path(path):
            tree[key] = details.split()[2]
    return tree


def ids_by_prefix(keys: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    """Group the keys of trees by study."""
    held = defaultdict(set)
    for prefix, entry_id in keys:
        held[prefix].add(entry_id)
    return dict(held)


class Branch:
    """Reads and extends the branch by plumbing alone, so no index or work tree is involved."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._trees: dict[str, Tree] = {}

    def copies(self) -> list[Copy]:
        """Return the copies that exist, the local one first."""
        layout = "--format=%(refname) %(objectname)"
        listed = git_text(self._location.root, "for-each-ref", layout, LOCAL_REF, REMOTE_REFS)
        found = (line.split(" ") for line in listed.split("\n") if line)
        tips = {ref: commit for ref, commit in found if not ref.startswith(f"{LOCAL_REF}/")}
        self._trees = {
            commit: self._trees.get(commit) or read_tree(self._location, commit)
            for commit in set(tips.values())
        }
        return [Copy(ref, commit, self._trees[commit]) for ref, commit in tips.items()]

    def earlier_contents(self, ids: set[str]) -> Iterator[set[str]]:
        """Yield which of some entries each commit holds, back to where none is left."""
        tips = [copy.commit for copy in self.copies()]
        if not tips:
            return
        listed = git_text(self._location.root, "rev-list", "--parents", "--topo-order", *tips, "--")
        reached = set(tips)
        for commit, *parents in map(str.split, listed.splitlines()):
            if commit in reached:
                held = ids & {entry_id for _, entry_id in read_tree(self._location, commit)}
                if held:
                    reached.update(parents)
                    yield held

    def store(self, contents: Mapping[str, bytes], subject: str, *, empty: bool = False) -> None:
        """Add entries under the study's prefix, and merge in every remote-tracking copy.

        With `empty`, a commit is made even if it adds nothing.
        """
        for attempts_left in reversed(range(_ATTEMPTS)):
            self._clear_stale_lock()
            try:
                self._advance(contents, subject, empty=empty)
                return
            except GitError:
                # A fetch, or the git process of a killed writer, may have moved the branch.
                if not attempts_left:
                    raise

    def _advance(self, contents: Mapping[str, bytes], subject: str, *, empty: bool) -> None:
        copies = self.copies()
        parents = self._independent([copy.commit for copy in copies])
        base = self._trees[parents[0]] if parents else {}
        merged = {key: blob for copy in copies for key, blob in copy.tree.items()}
        changes = [
            b"M 100644 %s %s\n" % (blob.encode(), _quoted(entry_path(*key)))
            for key, blob in merged.items()
            if key not in base
        ]
        for entry_id, content in contents.items():
            key = (self._location.prefix, entry_id)
            if base.get(key) != blob_name(content, self._location.hash_algorithm):
                path = _quoted(entry_path(*key))
                changes.append(b"M 100644 inline %s\n%s" % (path, _data(content)))
        if changes or empty or len(parents) > 1:
            self._import(self._commit_header(subject, parents), *changes)
        elif parents:
            self._import(f"reset {LOCAL_REF}\nfrom {parents[0]}\n".encode())

    def _independent(self, commits: list[str]) -> list[str]:
        """Drop each commit that another contains, and keep the order."""
        distinct = list(dict.fromkeys(commits))
        if len(distinct) < 2:
            return distinct
        kept = git_text(self._location.root, "merge-base", "--independent", *distinct).split()
        return [commit for commit in distinct if commit in kept]

    def _commit_header(self, subject: str, parents: list[str]) -> bytes:
        user = identity(self._location.root)
        committer = f"{user.name or user.email or NO_IDENTITY} <{user.email}>"
        opening = f"commit {LOCAL_REF}\ncommitter {committer} {int(time.time())} +0000\n"
        ancestry = [f"from {parent}\n" for parent in parents[:1]]
        ancestry += [f"merge {parent}\n" for parent in parents[1:]]
        message = _data(f"{SUBJECT_START}{subject}\n".encode())
        return os.fsencode(opening) + message + "".join(ancestry).encode()

    def _import(self, *commands: bytes) -> None:
        """Move the branch by compare-and-swap: forwards only, and only if all input arrives."""
        stream = b"".join([*commands, b"\ndone\n"])
        run_git(self._location.root, "fast-import", "--quiet", "--done", stdin=stream)

    def _clear_stale_lock(self) -> None:
        """Remove the lock of a git process that was killed. A live one holds it for an instant."""
        lock = self._location.git_folder / f"{LOCAL_REF}.lock"
        deadline = time.monotonic() + _STALE_LOCK_SECONDS
        try:
            while time.time() - lock.stat().st_mtime < _STALE_LOCK_SECONDS:
                if time.monotonic() > deadline:
                    break
                time.sleep(0.05)
            lock.unlink()
        except (FileNotFoundError, NotADirectoryError):
            return


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return os.fsencode(f'"{escaped}"')
