"""A study's ledger as its vault reads and writes it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path

from sequester.custody.forgeries import forgeries
from sequester.custody.vault import Vault
from sequester.errors import InputError, RefusedError
from sequester.schema.entries import AttemptCustody
from sequester.study.labels.released import refuse_other_custody
from sequester.study.study import Study
from sequester.trail.attest.vault_signatures import fingerprint
from sequester.trail.ledger.copies import find_ledger_copies
from sequester.trail.ledger.entry import Entry, entry_count, in_order, parse_entry
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.location import Location, locate
from sequester.trail.records.history import History
from sequester.trail.records.order import verify_order

_NOT_THE_STUDYS_OWN = {".git", ".venv"}


class VaultLedger(Ledger):
    """Signs each entry, and puts it in the vault before the study has it."""

    def __init__(self, location: Location, vault: Vault) -> None:
        super().__init__(location)
        self._vault = vault
        self.statement: AttemptCustody | None = None
        """What the next attempts say of their look."""

    def append(self, kind: str, body: Mapping[str, object], *, format: int = 2) -> Entry:
        if kind == "attempt":
            assert self.statement is not None
            body = {**body, "custody": self.statement}
        with self.locked():
            entry = self._vault.sign(self.draft(kind, body, format=max(format, 2)))
            self._vault.keep([*self.entries(), entry])
            return self.record(entry)

    def joint_history(self, *, may_be_empty: bool = False) -> History:
        """Read the study's entries with the vault's, and refuse any that is forged.

        Only `may_be_empty` lets a study that knows nothing of this vault be given its entries.
        """
        theirs = [
            parse_entry(*pair) for pair in find_ledger_copies(self.location).originals.items()
        ]
        ours = self._vault.entries()
        _refuse_wrong_vault(theirs, self._vault, has_entries=bool(ours) and not may_be_empty)
        entries = in_order({entry.id: entry for entry in (*theirs, *ours)}.values())
        for problem in verify_order(entries).problems:
            raise RefusedError(problem)
        history = History(entries)
        for problem in forgeries(history, self._vault.key):
            raise RefusedError(problem)
        return history

    def reconcile(self, history: History) -> None:
        """Give the vault and the study each what the other has."""
        self._vault.keep(history.entries)
        if lacking := len({entry.id for entry in history.entries} - self.in_files()):
            self.include(history.entries)
            print(f"Restored {entry_count(lacking)} that ledger/entries lacked.")


def _refuse_wrong_vault(theirs: list[Entry], vault: Vault, *, has_entries: bool) -> None:
    said = [entry.body.get("custody") for entry in theirs if entry.kind == "freeze"]
    keys = {str(each.get("key")) for each in said if isinstance(each, dict)}
    if keys and vault.key not in keys:
        raise InputError(
            f"{vault.folder} is not this study's vault: its key is {fingerprint(vault.key)}, and "
            f"the ledger's freezes name {fingerprint(min(keys))}. Give the study's own vault."
        )
    if said and not keys:
        raise RefusedError(
            "This study's sets were frozen without a vault, so they cannot move into one. Make a "
            "new study of new cases with `sequester init --vault`."
        )
    if has_entries and not keys:
        raise InputError(
            f"This study's ledger has no freeze by the vault {vault.folder}. If it is the right "
            "vault, the ledger was removed: `sequester sync --vault DIR` restores it."
        )


@contextmanager
def in_custody(root: Path, vault: Vault) -> Iterator[tuple[Study, VaultLedger, Path]]:
    """Open a study for its custodian, and yield it with its ledger and a scratch folder.

    The work is done from that folder, since Python's child processes import from the current one.
    """
    root = root.resolve()
    refuse_links(root, vault)
    study = Study(root)
    study.file_cache = None
    study.ledger = ledger = VaultLedger(locate(root), vault)
    if vault.folder.is_relative_to(ledger.location.root):
        raise RefusedError("The vault lies inside the study's repository. Move it out of there.")
    with vault.locked() as scratch, chdir(scratch), ledger.locked():
        yield study, ledger, scratch


def checked_history(study: Study, ledger: VaultLedger, vault: Vault) -> History:
    """Return the joint history of a study whose plan keeps to the vault's terms."""
    history = ledger.joint_history()
    vault.refuse_other_terms(study.plan)
    refuse_other_custody(study.plan, history)
    return history


def restore_from_vault(root: Path, vault: Vault) -> None:
    """Give a study every entry that its vault has seen."""
    with in_custody(root, vault) as (study, ledger, _):
        vault.refuse_other_terms(study.plan)
        ledger.reconcile(ledger.joint_history(may_be_empty=True))


def refuse_links(root: Path, vault: Vault) -> None:
    """A link that a developer commits could make the custodian read, write or publish the vault."""
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if not path.is_symlink():
                continue
            target = Path(os.path.realpath(path))
            leaves = path.is_dir() and not target.is_relative_to(root)
            is_written = path.relative_to(root).parts[0] in ("data", "ledger")
            if target.is_relative_to(vault.folder) or (leaves and is_written):
                raise RefusedError(
                    f"{path.relative_to(root)} is a link into the vault or out of the study. "
                    "Remove it, and find who added it with `git log`."
                )
        if Path(folder) == root:
            folders[:] = [name for name in folders if name not in _NOT_THE_STUDYS_OWN]
