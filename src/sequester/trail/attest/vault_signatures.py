"""The signature that a vault puts on each entry that it writes.

It covers the whole entry, parents included, so the entry cannot be changed or moved.
"""

import base64
import hashlib
import re
import tempfile
from pathlib import Path

from sequester.errors import RefusedError
from sequester.trail.attest.attestations import statement
from sequester.trail.attest.openssh import ssh_keygen
from sequester.trail.ledger.entry import Entry

PROOF = "vault_signature"
NAMESPACE = "sequester-vault"

_PUBLIC_KEY = re.compile(r"\bssh-ed25519 [A-Za-z0-9+/]{68}(?!\S)")


def new_key(path: Path) -> str:
    """Write a private key, with its public half beside it, and return that half."""
    if ssh_keygen("-q", "-t", "ed25519", "-N", "", "-C", "vault", "-f", str(path)).returncode:
        raise RefusedError(f"ssh-keygen could not make a key in {path.parent}.")
    return public_keys(Path(f"{path}.pub").read_text())[0]


def public_keys(text: str) -> list[str]:
    """Find the keys, of the kind that vaults have, in a `.pub` file or a list of signers."""
    return _PUBLIC_KEY.findall(text)


def fingerprint(key: str) -> str:
    """Return a public key's fingerprint, as `ssh-keygen -l` prints it."""
    blobs = [base64.b64decode(found.split()[1]) for found in public_keys(key)]
    digest = hashlib.sha256(b"".join(blobs)).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def signed(draft: Entry, private_key: Path) -> Entry:
    """Return the entry with its signature."""
    arguments = ("-Y", "sign", "-q", "-n", NAMESPACE, "-f", str(private_key))
    done = ssh_keygen(*arguments, stdin=draft.content())
    if done.returncode:
        raise RefusedError("The vault's key is damaged. Restore the vault from its backup.")
    return draft.with_body({**draft.body, PROOF: done.stdout.decode()})


def is_signed_by(entry: Entry, key: str) -> bool:
    """Tell whether an entry bears a sound signature by this key."""
    signature = entry.body.get(PROOF)
    if not isinstance(signature, str) or public_keys(key) != [key]:
        return False
    with tempfile.TemporaryDirectory() as scratch:
        proof, signers = Path(scratch, "signature"), Path(scratch, "signers")
        proof.write_bytes(signature.encode(errors="replace"))
        signers.write_text(f"vault {key}\n")
        arguments = ("-n", NAMESPACE, "-s", str(proof), "-f", str(signers), "-I", "vault")
        return not ssh_keygen("-Y", "verify", *arguments, stdin=statement(entry, PROOF)).returncode
