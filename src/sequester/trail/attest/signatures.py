"""Signing the ledger's heads with an SSH key, and checking such signatures, by `ssh-keygen -Y`."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sequester.errors import InputError, RefusedError, suggestion
from sequester.trail.attest.attestations import (
    Attestation,
    Credibility,
    as_check,
    attestation,
    draft_over_heads,
    statement,
)
from sequester.trail.attest.openssh import OPENSSH, ssh_keygen
from sequester.trail.checks import Check
from sequester.trail.git import identity, setting
from sequester.trail.ledger.entry import Entry
from sequester.trail.ledger.ledger import Ledger

ALLOWED_SIGNERS = "ledger/allowed_signers"
NAMESPACE = "sequester"

_EMAIL = re.compile(r"<([^<>]+)>$")
_FINGERPRINT = re.compile(r"SHA256:\S+")
_SUMMARIES = {
    "author": "Signed as author",
    "review": "Signed as reviewed",
    "approval": "Signed as approved",
}


def read_allowed_signers(study: Path) -> str:
    """Return the study's list of trusted keys. With no file, no key is trusted."""
    path = study / ALLOWED_SIGNERS
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def sign(ledger: Ledger, meaning: str, key: Path | None = None) -> Entry:
    """Record a signature over the whole ledger. One that would not verify is refused."""
    if meaning not in _SUMMARIES:
        raise InputError(f"{meaning!r} is not a meaning. {suggestion(meaning, _SUMMARIES)}")
    user = identity(ledger.study)
    if not (user.name and user.email):
        raise InputError(
            "A signature must say who made it. Set `git config user.name` and "
            "`git config user.email`, then sign again."
        )
    body = {"meaning": meaning, "summary": _SUMMARIES[meaning]}
    draft = draft_over_heads(ledger, "signature", body)
    # The ledger is not locked meanwhile: ssh-keygen may be waiting for a passphrase.
    with tempfile.TemporaryDirectory() as scratch:
        key = key or _configured_key(ledger, Path(scratch))
        signature = _signature(draft.content(), key, Path(scratch))
        line = f'{user.email} namespaces="{NAMESPACE}" {_public_key(key)}'
    signed = draft.with_body(body | {"signature": signature})
    verdict = _verdict(signed, read_allowed_signers(ledger.study))
    if verdict.status != "trusted":
        raise RefusedError(
            f"Nothing was signed, as the signature would be {verdict.status}: {verdict.text}. "
            f"The line to add and commit is:\n{line}"
        )
    return ledger.record(signed)


def signatures(entries: Sequence[Entry], allowed_signers: str) -> list[Attestation]:
    """Check each signature against the text of an allowed-signers file."""
    signed = [entry for entry in entries if entry.kind == "signature"]
    return [attestation(entry, _verdict(entry, allowed_signers), entries) for entry in signed]


def verify_signatures(entries: Sequence[Entry], allowed_signers: str) -> Check:
    """Say what each signature covers, and name each that is invalid or untrusted."""
    try:
        return as_check("signatures", signatures(entries, allowed_signers), entries)
    except RefusedError as error:
        return Check("signatures", [str(error)])


def _configured_key(ledger: Ledger, scratch: Path) -> Path:
    """Return the key with which git would sign a commit, if that is an SSH key."""
    configured = setting(ledger.study, "user.signingkey")
    if not configured or setting(ledger.study, "gpg.format") != "ssh":
        raise InputError(
            "Say which SSH key signs: give --key FILE, or set git's gpg.format to ssh and "
            "user.signingkey to the key."
        )
    if not configured.startswith(("key::", "ssh-")):
        return ledger.location.root / Path(configured).expanduser()
    public = scratch / "key.pub"
    public.write_text(configured.removeprefix("key::") + "\n")
    return public


def _signature(content: bytes, key: Path, scratch: Path) -> str:
    if not key.is_file():
        raise InputError(f"The key {key} is not a file. Give an SSH key with --key.")
    message = scratch / "statement"
    message.write_bytes(content)
    # What it says goes straight to the user, who may have to touch a hardware key.
    if _in_namespace("sign", "-q", "-f", str(key), str(message), stderr=None).returncode:
        raise InputError(
            f"ssh-keygen could not sign with {key}, and says why above. Give a private SSH key, or "
            f"a public one whose private half is in ssh-agent. It takes {OPENSSH}."
        )
    return message.with_suffix(".sig").read_text()


def _public_key(key: Path) -> str:
    public = key if key.suffix == ".pub" else Path(f"{key}.pub")
    if not public.is_file():
        return "KEY-TYPE PUBLIC-KEY"
    return " ".join(public.read_text(errors="replace").split()[:2])


def _verdict(entry: Entry, allowed_signers: str) -> Credibility:
    signature, meaning = entry.body.get("signature"), entry.body.get("meaning")
    email = _EMAIL.search(entry.actor)
    if not (isinstance(signature, str) and isinstance(meaning, str) and email):
        return Credibility(
            "invalid", "it lacks a signature, a meaning or the signer's email address"
        )
    content = statement(entry, "signature")
    with tempfile.TemporaryDirectory() as scratch:
        proof, signers = Path(scratch, "signature"), Path(scratch, "allowed_signers")
        proof.write_bytes(signature.encode(errors="replace"))
        signers.write_bytes(allowed_signers.encode(errors="replace"))
        sound = _in_namespace("check-novalidate", "-s", str(proof), stdin=content)
        fingerprint = _FINGERPRINT.search(sound.stdout.decode(errors="replace"))
        if sound.returncode or not fingerprint:
            return Credibility(
                "invalid",
                "it was not made over these heads, name, time and meaning, so it was moved from "
                "another record, or this one was changed",
            )
        # A key is judged as of the signing, so that to retire it does not undo what it signed.
        when = "-Overify-time=" + re.sub(r"\D", "", entry.time)[:14]
        trust = ["-f", str(signers), "-I", email[1].replace("\0", " "), when]
        is_trusted = not _in_namespace("verify", "-s", str(proof), *trust, stdin=content).returncode
    if not is_trusted:
        return Credibility(
            "untrusted",
            f"{ALLOWED_SIGNERS} does not allow the key {fingerprint[0]} for {email[1]} at that "
            "time. Add it there only if you know that it is theirs",
        )
    return Credibility(
        "trusted",
        f"{meaning} by {entry.actor} at {entry.time[:19]}Z by their own clock, with the allowed "
        f"key {fingerprint[0]}",
    )


def _in_namespace(
    action: str, *arguments: str, stdin: bytes | None = None, stderr: int | None = subprocess.PIPE
) -> subprocess.CompletedProcess[bytes]:
    return ssh_keygen("-Y", action, "-n", NAMESPACE, *arguments, stdin=stdin, stderr=stderr)
