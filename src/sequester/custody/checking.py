"""`verify --vault`: what only the holder of the data can check."""

from collections.abc import Iterator
from pathlib import Path

from sequester.custody.ledger import VaultLedger, checked_history, in_custody
from sequester.custody.looking import kept_workspace
from sequester.custody.vault import Vault
from sequester.errors import listing
from sequester.study.evaluation.held_out import replayed
from sequester.study.labels.freezing import changes_in_words
from sequester.study.study import Study
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import entry_count, short
from sequester.trail.records.history import History
from sequester.trail.records.looks import STAGES, Look


def verify_vault(root: Path, vault: Vault, *, replay: list[str]) -> Check:
    """Compare ledger and freezes with the vault, and replay the looks under some registrations."""
    with in_custody(root, vault) as (study, ledger, scratch):
        history = checked_history(study, ledger, vault)
        problems = [*_lost_entries(history, ledger), *_changed_tables(study, vault, history)]
        notes = [
            "The ledger has all that the vault has seen, and the vault's tables are as frozen."
        ]
        looks = [history.look_of[key] for key in replay if key in history.look_of]
        if looks and not problems:
            ledger.reconcile(history)
            problems = [each for look in looks for each in _replay(vault, ledger, look, scratch)]
            study.refresh_state()
            names = listing((look.registration.set for look in looks), most=20)
            notes.append(f"Replayed {names}, which spends no look. Commit the new entries.")
    return Check("vault", problems, [] if problems else notes)


def _lost_entries(history: History, ledger: VaultLedger) -> Iterator[str]:
    if lost := {entry.id for entry in history.entries} - ledger.in_files():
        yield (
            f"ledger/entries lacks {entry_count(len(lost))}. Run `sequester sync --vault DIR`, and "
            "find out whether they were removed."
        )


def _changed_tables(study: Study, vault: Vault, history: History) -> Iterator[str]:
    for name in study.plan.held_out:
        for freeze in filter(lambda each: each.n, history.freezes_in_force(name, checked_out=())):
            with vault.privately(f"The vault's table of {name} cannot be read."):
                changes = vault.tables.changes(study.plan, freeze)
            if changes:
                yield " ".join(changes_in_words({name: changes}, study.plan).splitlines())


def _replay(vault: Vault, ledger: VaultLedger, look: Look, scratch: Path) -> Iterator[str]:
    workspace, name = kept_workspace(vault, ledger, look, scratch), look.registration.set
    ledger.statement = look.attempts[0].body["custody"]
    for stage in STAGES:
        with vault.privately(f"The replay of {name} failed."):
            results = replayed(workspace, name, stage=stage)
        if results["state"] != "open":
            yield f"{name} could not be replayed. {results['reason']}"
        elif "diverged_from" in results:
            yield (
                f"The replay of {name} diverged from its look; entry {short(results['record'])} "
                "holds it. Compare the software versions in the ledger."
            )
