"""The ledger of a study: read from every copy, and appended to both files and branch."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sequester.errors import RefusedError
from sequester.trail.git import GitError, blob_name, commit_of, identity, read_blobs
from sequester.trail.ledger.branch import BRANCH, LOCAL_REF, Branch, Copy, ids_by_prefix
from sequester.trail.ledger.entry import (
    ENTRIES_FOLDER,
    EditedEntryError,
    Entry,
    heads,
    id_of,
    in_order,
    now,
    parse_entry,
    short,
)
from sequester.trail.ledger.entry_files import entries_at, entry_files, unreadable, write_entry_file
from sequester.trail.ledger.folders import own_prefixes
from sequester.trail.ledger.location import Location, locate
from sequester.trail.ledger.read_only import is_read_only, refuse_if_read_only

_LOCK_NAME = "sequester-ledger.lock"
_LOCK_SECONDS = 600


class Ledger:
    """An append-only record, kept as files in the study and on a branch of its repository."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.study = location.study
        self._branch = Branch(location)
        self._parsed: dict[str, Entry] = {}
        self._sound_files: dict[str, tuple[int, int]] = {}
        self._sound_blobs: set[tuple[str, str]] = set()

    @classmethod
    def open(cls, study: Path) -> "Ledger":
        """Open a study's ledger. From a temporary experiment, open the original study's."""
        return cls(locate(study))

    def entries(self) -> list[Entry]:
        """Return the entries of files, branch and remote-tracking copies, parents first."""
        return self._read()[0]

    def entries_at(self, revision: str) -> list[Entry]:
        """Return the entries that a git revision holds as files, by time."""
        return entries_at(self.location, revision)

    def neighbours(self, *, copies_only: bool) -> dict[str, list[Entry]]:
        """Return the entries of the repository's other studies, by folder, parents first.

        A copy of this study's folder is one that shares an entry with it.
        """
        copies = self._branch.copies()
        held = ids_by_prefix(key for copy in copies for key in copy.tree)
        if held.keys() <= {self.location.prefix}:
            return {}
        ours = {entry.id for entry in self.entries()}
        others = held.keys() - own_prefixes(self.location, held, ours)
        others = {
            prefix for prefix in others if not (copies_only and ours.isdisjoint(held[prefix]))
        }
        self._read_copies(copies, others)
        return {
            prefix or "./": in_order([self._parsed[key] for key in held[prefix]])
            for prefix in sorted(others)
        }

    def in_files(self) -> set[str]:
        """Return the ids of the entries that the work tree holds."""
        return set(entry_files(self.location.entries_folder))

    def actor(self) -> str:
        """Return the name under which the next entry will be recorded."""
        return str(identity(self.location.root))

    def append(self, kind: str, body: Mapping[str, object], *, format: int = 1) -> Entry:
        """Record an entry in both a file and the branch, or refuse."""
        with self.locked():
            entries, on_branch = self._read()
            entry = self._next(kind, body, entries, format)
            self._write(entry, [each for each in entries if each.id not in on_branch])
            return entry

    def draft(self, kind: str, body: Mapping[str, object], *, format: int = 1) -> Entry:
        """Return the entry that would come next, unrecorded, so that it can be signed first."""
        return self._next(kind, body, self.entries(), format)

    def record(self, draft: Entry) -> Entry:
        """Append a draft. It is refused if it does not follow every entry that now exists."""
        with self.locked():
            entries, on_branch = self._read()
            if list(draft.parents) != heads(entries):
                raise RefusedError(
                    f"The ledger changed while this {draft.kind} was being made, so it was not "
                    "recorded. See `sequester log`, then run the command again."
                )
            self._write(draft, [each for each in entries if each.id not in on_branch])
            return draft

    def include(self, made_elsewhere: Iterable[Entry]) -> None:
        """Add entries, given parents first, that the work tree lacks."""
        refuse_if_read_only("The ledger is to be restored")
        with self.locked():
            present = self.in_files()
            for entry in made_elsewhere:
                if entry.id not in present:
                    self._write(entry, [])

    def update_branch(self, *, even_if_unchanged: bool = False) -> None:
        """Give the local branch every entry, and all that its remote-tracking copies hold."""
        with self.locked():
            entries, on_branch = self._read()
            contents = {each.id: _stored(each) for each in entries if each.id not in on_branch}
            self._branch.store(contents, "update", empty=even_if_unchanged)

    def follow_remotes(self) -> None:
        """Make or advance the local branch after a clone or a fetch, so that git can push it."""
        tips = {copy.ref: copy.commit for copy in self._branch.copies()}
        if set(tips.values()) - {tips.get(LOCAL_REF)} and not is_read_only():
            # Nothing is lost if this fails, and the next write would say why.
            with self.locked(), suppress(GitError):
                self._branch.store({}, "merge")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out other writers, in any worktree. Re-entrant, and released if we are killed."""
        path = self.location.git_folder / _LOCK_NAME
        lock = FileLock(path, is_singleton=True)
        try:
            lock.acquire(timeout=_LOCK_SECONDS)
        except Timeout as error:
            raise RefusedError(
                f"Another process has held the ledger for {_LOCK_SECONDS // 60} minutes. "
                "Let it finish or stop it, then try again."
            ) from error
        except OSError as error:
            raise unwritable(f"its lock, {path}", error) from error
        try:
            yield
        finally:
            lock.release()

    def _next(
        self, kind: str, body: Mapping[str, object], entries: list[Entry], format: int
    ) -> Entry:
        refuse_if_read_only(f"The ledger needs a new {kind} entry")
        commit, parents = commit_of(self.location.checkout), tuple(heads(entries))
        return Entry("", kind, now(), self.actor(), commit, parents, {}, format).with_body(body)

    def _write(self, entry: Entry, off_branch: list[Entry]) -> None:
        contents = {each.id: _stored(each) for each in [*off_branch, entry]}
        try:
            path = write_entry_file(self.location.entries_folder, entry.id, contents[entry.id])
        except OSError as error:
            raise unwritable(ENTRIES_FOLDER, error) from error
        try:
            self._branch.store(contents, f"record {entry.kind} {short(entry.id)}")
        except (GitError, OSError) as error:
            # The caller is told that the act did not happen, so no file may say that it did.
            with suppress(OSError):
                path.unlink()
            raise unwritable(f"the branch {BRANCH}", error) from error

    def _read(self) -> tuple[list[Entry], set[str]]:
        """Return all entries, and the ids that the local branch holds under the study's path."""
        # Files first: a parent written while we list them is on the branch before its child exists.
        ids = self._read_files()
        copies = self._branch.copies()
        held = ids_by_prefix(key for copy in copies for key in copy.tree)
        own = own_prefixes(self.location, held, ids)
        self._read_copies(copies, own)
        ids.update(*(held.get(prefix, ()) for prefix in own))
        local = next((copy.tree for copy in copies if copy.ref == LOCAL_REF), {})
        on_branch = {entry_id for prefix, entry_id in local if prefix == self.location.prefix}
        return in_order([self._parsed[entry_id] for entry_id in ids]), on_branch

    def _read_files(self) -> set[str]:
        ids = set()
        for entry_id, path in entry_files(self.location.entries_folder).items():
            try:
                self._read_file(entry_id, path)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise unreadable(path, error) from error
            ids.add(entry_id)
        return ids

    def _read_file(self, entry_id: str, path: Path) -> None:
        status = path.stat()
        stamp = (status.st_size, status.st_ctime_ns)
        if self._sound_files.get(entry_id) == stamp:
            return
        content = path.read_bytes()
        try:
            self._parsed[entry_id] = parse_entry(entry_id, content)
        except EditedEntryError as error:
            raise EditedEntryError(edited_file(entry_id)) from error
        self._sound_files[entry_id] = stamp
        self._sound_blobs.add((entry_id, blob_name(content, self.location.hash_algorithm)))

    def _read_copies(self, copies: list[Copy], own: set[str]) -> None:
        unread = {
            (entry_id, blob): copy
            for copy in copies
            for (prefix, entry_id), blob in copy.tree.items()
            if prefix in own and (entry_id, blob) not in self._sound_blobs
        }
        contents = read_blobs(self.location.root, (blob for _, blob in unread))
        for (entry_id, blob), copy in unread.items():
            try:
                self._parsed[entry_id] = parse_entry(entry_id, contents[blob])
            except EditedEntryError as error:
                raise EditedEntryError(edited_copy(entry_id, copy.name)) from error
            self._sound_blobs.add((entry_id, blob))


def edited_file(entry_id: str) -> str:
    """Say that an entry's file was edited, and how to get the original back."""
    return (
        f"The ledger entry {ENTRIES_FOLDER}/{entry_id}.json was edited: its SHA-256 is not its "
        "name. Move the file out of the study, then run `sequester sync` to restore the original."
    )


def edited_copy(entry_id: str, branch: str) -> str:
    """Say that an entry was edited on a branch, and how to get the original back."""
    return (
        f"The ledger entry {short(entry_id)} was edited on the branch {branch}: its SHA-256 is "
        f"not its name. Find the commit with `git log {branch} -- ':/*{entry_id}.json'`, "
        f"revert it on {BRANCH}, and push that branch."
    )


def _stored(entry: Entry) -> bytes:
    content = entry.content()
    if id_of(content) != entry.id:
        raise RefusedError(
            f"Ledger entry {short(entry.id)} is not in canonical form, so Sequester did not "
            "write it. Run `sequester verify`."
        )
    return content


def unwritable(place: str, error: Exception) -> RefusedError:
    """Return the error for a part of the ledger that cannot be written."""
    return RefusedError(
        f"The ledger cannot be written to {place} ({error}). Nothing may go unrecorded, so the "
        "command stops here. Fix that, then run it again."
    )
