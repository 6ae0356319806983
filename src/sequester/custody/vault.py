"""A vault's folder. docs/custody.md lists what it holds."""

import hashlib
import json
import tempfile
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from sequester.custody.policy import POLICY, read_policy
from sequester.errors import InputError, RefusedError, SequesterError, listing
from sequester.files import Json, remove_others, write_atomically
from sequester.plan.flat import flat_keys, under
from sequester.plan.plan import Plan
from sequester.schema.validation import validated
from sequester.schema.vault import Terms, VaultFile
from sequester.study.labels.vaulted import ChangedInVaultError, VaultTables
from sequester.study.sets.sources import file_columns, outcome_columns
from sequester.tables import column_key
from sequester.trail.attest.vault_signatures import is_signed_by, signed
from sequester.trail.ledger.entry import Entry, now, parse_entry, short
from sequester.trail.ledger.entry_files import entry_files, read_entry_files, write_entry_file

FORMAT = 1
PRIVATE = "private"
ABOUT, SECRET, KEY, TABLES = (
    f"{PRIVATE}/{name}" for name in ("vault.json", "secret", "key", "tables")
)
PUBLIC_KEY = "vault.pub"
SCRATCH = ".scratch"

_RESTORE = (
    "Restore the vault from its backup; if DVC tracks it, run `dvc pull` there. Results that are "
    "recorded stay valid without it, but no further look can be made."
)


class ShownError(RefusedError):
    """A refusal that quotes nothing from the vault's tables, so that any log may hold it."""


def is_vault(folder: Path) -> bool:
    """Tell whether a folder is a vault."""
    return (folder / ABOUT).is_file() and (folder / POLICY).is_file()


def terms_of(plan: Plan) -> Terms:
    """Return the plan's keys that decide what a vault releases."""
    assert plan.data.withhold is not None
    return {
        "withhold": plan.data.withhold,
        "id": column_key(plan.data.id),
        "subject": plan.data.subject and column_key(plan.data.subject),
        "outcome": outcome_columns(plan),
        "files": sorted(file_columns(plan)),
    }


def draw_of(plan: Plan) -> Json:
    """Return the rule that takes the test set from the development table, if one does."""
    is_drawn = "test" in plan.held_out and plan.split.test_file is None
    return under(flat_keys(plan), "split.test") if is_drawn else {}


class Vault:
    """A vault's folder, checked as it is opened."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        if not (self.folder / POLICY).is_file() and not (self.folder / PRIVATE).is_dir():
            raise InputError(f"{folder} is no vault. Check the path. If it is lost: {_RESTORE}")
        if lost := [n for n in (POLICY, ABOUT, SECRET, KEY) if not (self.folder / n).is_file()]:
            raise InputError(f"The vault {folder} lacks {listing(lost)}. {_RESTORE}")
        self.policy = read_policy(self.folder)
        try:
            about = json.loads((self.folder / ABOUT).read_bytes())
            if isinstance(about, dict) and about.get("format") != FORMAT:
                raise InputError(f"The vault {folder} has another format; upgrade Sequester.")
            self.about = validated(about, VaultFile)
            secret = bytes.fromhex((self.folder / SECRET).read_text())
            if hashlib.sha256(secret).hexdigest() != self.about["secret_digest"]:
                raise ValueError
        except InputError:
            raise
        except ValueError:
            raise InputError(f"In {folder}, {ABOUT} or {SECRET} is damaged. {_RESTORE}") from None
        self.key = self.about["key"]
        self.tables = VaultTables(self.folder / TABLES, self.policy.read_by_file, secret)
        self.looks = self.folder / PRIVATE / "looks"
        self._entries = self.folder / PRIVATE / "entries"
        self._runs = self.folder / PRIVATE / "runs"

    @contextmanager
    def locked(self) -> Iterator[Path]:
        """Keep out other commands, and yield an empty folder for work that is not kept."""
        scratch = self.folder / SCRATCH
        try:
            lock = FileLock(self.folder / ".lock").acquire(timeout=0)
        except Timeout:
            raise RefusedError("Another command is using the vault. Let it finish.") from None
        with lock:
            scratch.mkdir(mode=0o700, exist_ok=True)
            remove_others(scratch, keep=())
            with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
                yield Path(folder)

    def refuse_other_terms(self, plan: Plan) -> None:
        """Refuse a plan under which the vault would give away what it was made to keep."""
        if plan.data.withhold is None:
            raise RefusedError(
                "This study's plan has no data.withhold. If it was removed, put it back. A set "
                "that was frozen without a vault cannot move into one."
            )
        agreed, asked = dict(self.about["terms"]), dict(terms_of(plan))
        if other := [f"{key} {agreed[key]}" for key in asked if asked[key] != agreed[key]]:
            raise RefusedError(
                f"This vault was made for a plan with {listing(other)}, and the study's differs. "
                "Undo that change, or give the study's own vault."
            )
        if draw_of(plan) not in ({}, self.about["draw"]):
            raise RefusedError(
                "split.test is not the rule by which this vault drew its test set. Undo the "
                "change: developers have seen every other row, so none can be drawn now."
            )

    def entries(self) -> list[Entry]:
        """Return the vault's own copy of the ledger."""
        return [parse_entry(*pair) for pair in read_entry_files(self._entries).items()]

    def keep(self, entries: Iterable[Entry]) -> None:
        """Add entries, given parents first, to that copy."""
        kept = entry_files(self._entries)
        for entry in entries:
            if entry.id not in kept:
                write_entry_file(self._entries, entry.id, entry.content())

    def kept(self, registration: str) -> Path:
        """Return the folder with the inputs of a look that has begun."""
        if not (self.looks / registration).is_dir():
            raise ShownError(
                f"The vault lacks its copy of the look under {short(registration)}. Restore its "
                "newest backup; if DVC tracks it, run `dvc pull` there."
            )
        return self.looks / registration

    def note_run(self, registration: str) -> None:
        """Note that a registration's model is about to be given held-out cases."""
        write_atomically(self._runs / registration, f"{now()}\n")

    def runs(self) -> set[str]:
        """Return the registrations of which that was noted."""
        return {path.name for path in self._runs.glob("*")}

    def sign(self, draft: Entry) -> Entry:
        """Sign with a copy of the key, since ssh-keygen refuses the mode that DVC gives a file."""
        with tempfile.TemporaryDirectory(dir=self.folder / SCRATCH) as scratch:
            key = Path(scratch, "key")
            key.touch(mode=0o600)
            key.write_bytes((self.folder / KEY).read_bytes())
            entry = signed(draft, key)
        if not is_signed_by(entry, self.key):
            raise ShownError(f"The vault's {KEY} is not the one that it was made with. {_RESTORE}")
        return entry

    @cached_property
    def log(self) -> Path:
        """The file for all that this command must not print."""
        folder = self.folder / PRIVATE / "logs"
        folder.mkdir(exist_ok=True)
        return folder / f"{now().replace(':', '')}.log"

    @contextmanager
    def privately(self, failure: str) -> Iterator[TextIO]:
        """Send output and errors to the log, since developers may read what a CI job prints."""
        with self.log.open("a", encoding="utf-8", errors="backslashreplace", buffering=1) as log:
            try:
                with redirect_stdout(log), redirect_stderr(log):
                    yield log
            except (ShownError, ChangedInVaultError):
                raise
            except Exception as error:
                is_worded = isinstance(error, SequesterError)
                log.write(f"Error: {error}\n" if is_worded else traceback.format_exc())
                place = self.log.relative_to(self.folder).as_posix()
                raise ShownError(
                    f"{failure} Such errors can quote data, so the cause is in the vault's {place}."
                ) from None
