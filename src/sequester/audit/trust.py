"""Signatures and timestamps, judged by keys whose source is said."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sequester.errors import InputError
from sequester.trail.attest.signatures import ALLOWED_SIGNERS, verify_signatures
from sequester.trail.attest.timestamps import AUTHORITIES, verify_timestamps
from sequester.trail.attest.vault_signatures import public_keys
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import Entry

TRUST_FILES = (ALLOWED_SIGNERS, AUTHORITIES)

_OPTIONS = {ALLOWED_SIGNERS: "--allowed-signers", AUTHORITIES: "--authorities"}


@dataclass(frozen=True)
class Trust:
    """The verifier's own keys and certificates, which replace those of a study or an archive."""

    own: dict[str, bytes]
    vault_keys: list[str] | None = None

    @classmethod
    def read(
        cls,
        allowed_signers: Path | None = None,
        authorities: Path | None = None,
        vault_key: Path | None = None,
    ) -> "Trust":
        """Read the files that the verifier names."""
        paths = zip(TRUST_FILES, (allowed_signers, authorities), strict=True)
        own = {name: _content(path, _OPTIONS[name]) for name, path in paths if path is not None}
        if vault_key is None:
            return cls(own)
        keys = public_keys(_content(vault_key, "--vault-key").decode(errors="replace"))
        if not keys:
            raise InputError(f"--vault-key {vault_key} holds no key. Give the vault's vault.pub.")
        return cls(own, keys)

    def checks(
        self, entries: Sequence[Entry], shipped: dict[str, bytes], *, is_archive: bool
    ) -> list[Check]:
        """Check both kinds of proof. An archive cannot vouch for its own keys."""
        files = shipped | self.own
        signers = files.get(ALLOWED_SIGNERS, b"").decode("utf-8-sig", errors="replace")
        found = {
            ("signature", ALLOWED_SIGNERS): verify_signatures(entries, signers),
            ("timestamp", AUTHORITIES): verify_timestamps(entries, files.get(AUTHORITIES, b"")),
        }
        kinds = {entry.kind for entry in entries}
        return [
            _self_vouched(check, name)
            if is_archive and kind in kinds and name not in self.own
            else check
            for (kind, name), check in found.items()
        ]


def _content(path: Path, flag: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{flag} {path}: {error.strerror}.") from None


def trust_files(study: Path) -> dict[str, bytes]:
    """Return the lists of trusted keys and certificates that a study has."""
    return {name: (study / name).read_bytes() for name in TRUST_FILES if (study / name).is_file()}


def _self_vouched(check: Check, name: str) -> Check:
    doubt = (
        f"Who made the {check.name} was not checked: only the archive's own {name} vouches for "
        f"them, and anyone can write that. Get the file from its owner, and give {_OPTIONS[name]}."
    )
    claims = [f"By the archive's own word: {note}" for note in check.notes]
    return Check(check.name, check.problems, claims, [doubt])
