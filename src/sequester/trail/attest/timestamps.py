"""RFC 3161 timestamps: an outside authority's word that the ledger existed by a certain time."""

import base64
import hashlib
import ssl
import urllib.parse
from collections.abc import Iterable, Sequence
from pathlib import Path

from asn1crypto import cms, tsp  # type: ignore[import-untyped]
from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    PKIStatus,
    TimestampRequestBuilder,
    TimeStampResponse,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from sequester.errors import InputError, RefusedError
from sequester.trail.attest.attestations import (
    Attestation,
    Credibility,
    as_check,
    attestation,
    draft_over_heads,
    statement,
)
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import Entry
from sequester.trail.ledger.ledger import Ledger

AUTHORITIES = "ledger/timestamp_authorities.pem"

_TIMEOUT_SECONDS = 30
_MAX_REPLY_BYTES = 1_000_000
_GRANTED = tsp.PKIStatus("granted").dump()


def read_authorities(study: Path) -> bytes:
    """Return the study's trusted certificates, as PEM. With no file, no authority is trusted."""
    path = study / AUTHORITIES
    return path.read_bytes() if path.is_file() else b""


def timestamp(ledger: Ledger, url: str) -> Entry:
    """Record a token over the whole ledger. The authority is sent a digest and nothing else."""
    host = _host_of(url)
    roots = _certificates(read_authorities(ledger.study))
    if not roots:
        raise InputError(
            f"No timestamp authority is trusted yet. Get the root certificate of {host} from its "
            f"operator, and commit it as {AUTHORITIES} (PEM)."
        )
    body = {"summary": f"Timestamp from {host}"}
    draft = draft_over_heads(ledger, "timestamp", body)
    request = TimestampRequestBuilder(draft.content(), HashAlgorithm.SHA256).build()
    reply = _post(url, request.as_bytes())
    if _granted(reply, host).tst_info.nonce != request.nonce:
        raise RefusedError(f"{host} answered another request than ours. Nothing was recorded.")
    stamped = draft.with_body(body | {"response": base64.b64encode(reply).decode()})
    verdict = _verdict(stamped, roots)
    if verdict.status != "trusted":
        raise RefusedError(
            f"Nothing was recorded, as the timestamp would be {verdict.status}: {verdict.text}."
        )
    return ledger.record(stamped)


def timestamps(entries: Sequence[Entry], authorities: bytes) -> list[Attestation]:
    """Check each token against trusted certificates, given as PEM."""
    stamped = [entry for entry in entries if entry.kind == "timestamp"]
    roots = _certificates(authorities) if stamped else []
    return [attestation(entry, _verdict(entry, roots), entries) for entry in stamped]


def verify_timestamps(entries: Sequence[Entry], authorities: bytes) -> Check:
    """Say what each token covers, and name each that is invalid or untrusted."""
    try:
        return as_check("timestamps", timestamps(entries, authorities), entries)
    except InputError as error:
        return Check("timestamps", [str(error)])


def _host_of(url: str) -> str:
    """Return the host alone: the rest of an address may hold an account's secret."""
    advice = "--tsa must be an http:// or https:// address, with no user name or password."
    try:
        parts = urllib.parse.urlsplit(url)
        is_usable = (
            parts.scheme in ("http", "https") and parts.port != 0 and "@" not in parts.netloc
        )
    except ValueError as error:
        raise InputError(f"{advice} ({error})") from error
    if not (is_usable and parts.hostname):
        raise InputError(advice)
    return parts.hostname


def _certificates(pem: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem) if pem.strip() else []
    except ValueError as error:
        raise InputError(
            f"{AUTHORITIES} does not hold certificates in PEM form. Convert a DER file with "
            "`openssl x509 -inform der -in FILE`."
        ) from error


def _post(url: str, query: bytes) -> bytes:
    import requests

    def close_unless_ok(answer: requests.Response, **_: object) -> None:
        if answer.status_code != requests.codes.ok:
            answer.close()  # or the body of a redirect is read, however long it is

    trusted = ssl.get_default_verify_paths()
    try:
        with requests.post(
            url,
            data=query,
            headers={"Content-Type": "application/timestamp-query"},
            auth=lambda request: request,  # no password from ~/.netrc
            allow_redirects=False,  # the digest goes to the address that the user gave alone
            verify=trusted.cafile or trusted.capath or True,
            hooks={"response": close_unless_ok},
            timeout=_TIMEOUT_SECONDS,
            stream=True,
        ) as answer:
            if answer.status_code == requests.codes.ok:
                return _start_of(answer.iter_content(_MAX_REPLY_BYTES))
            cause = f"HTTP status {answer.status_code}"
    except (OSError, ValueError) as error:
        cause = _first_cause(error)
    raise RefusedError(
        f"{_host_of(url)} gave no timestamp ({cause}). Nothing was recorded. Check --tsa, or try "
        "again later."
    )


def _start_of(chunks: Iterable[bytes]) -> bytes:
    reply = bytearray()
    for chunk in chunks:
        reply += chunk
        if len(reply) >= _MAX_REPLY_BYTES:
            break
    return bytes(reply[:_MAX_REPLY_BYTES])


def _first_cause(error: BaseException) -> str:
    """Return the error underneath: those that wrap it quote the whole address."""
    return _first_cause(error.__context__) if error.__context__ else str(error)


def _decode(reply: bytes) -> TimeStampResponse:
    """Read a response, whatever the order of its certificates.

    The library wants them sorted, as DER asks, but OpenSSL sends them in the order of the chain.
    It also refuses a token that was granted with modifications, which RFC 3161 counts as granted.
    The token's signature covers neither that order nor the status.
    """
    try:
        response = tsp.TimeStampResp.load(reply)
        token, status = response["time_stamp_token"], response["status"]
        chain = [certificate.dump() for certificate in token["content"]["certificates"]]
        if status["status"].native == "granted_with_mods":
            granted = status.dump().replace(status["status"].dump(), _GRANTED, 1)
            reply = reply.replace(status.dump(), granted, 1)
    except (KeyError, TypeError, ValueError):
        chain = []  # A refusal holds no token, and the library will judge anything else.
    return decode_timestamp_response(reply.replace(b"".join(chain), b"".join(sorted(chain))))


def _granted(reply: bytes, host: str) -> TimeStampResponse:
    try:
        response = _decode(reply)
    except ValueError as error:
        raise RefusedError(
            f"{host} did not answer with an RFC 3161 response. Nothing was recorded. Check --tsa."
        ) from error
    if response.status != PKIStatus.GRANTED:
        reason = "; ".join(response.status_string) or f"status {response.status}"
        raise RefusedError(f"{host} declined to give a timestamp ({reason}). Nothing was recorded.")
    return response


def _verdict(entry: Entry, roots: list[x509.Certificate]) -> Credibility:
    try:
        response = _decode(base64.b64decode(entry.body["response"]))
        stamped_digest = response.tst_info.message_imprint.message
        authority = _authority(response)
    except (KeyError, TypeError, ValueError):
        return Credibility("invalid", "it holds no readable RFC 3161 token with its certificate")
    digest = hashlib.sha256(statement(entry, "response")).digest()
    if stamped_digest != digest:
        return Credibility(
            "invalid",
            "its token was not made over this entry and its heads, so it was moved from another "
            "record, or this one was changed",
        )
    if not _is_vouched_for(response, digest, roots):
        if _is_signed_with_pss(response):
            return Credibility(
                "untrusted",
                f"its token, which claims to come from {authority}, is signed with RSA-PSS, which "
                "Sequester cannot check. Use an authority that signs with ECDSA or plain RSA",
            )
        return Credibility(
            "untrusted",
            f"no certificate in {AUTHORITIES} vouches for its token, which claims to come from "
            f"{authority}. Add that authority's root only if you trust it",
        )
    time = response.tst_info.gen_time.strftime("%Y-%m-%dT%H:%M:%SZ")
    return Credibility(
        "trusted", f"existed by {time}, on the word of the trusted authority {authority}"
    )


def _is_vouched_for(
    response: TimeStampResponse, digest: bytes, roots: list[x509.Certificate]
) -> bool:
    try:
        return bool(roots) and VerifierBuilder(roots=roots).build().verify(response, digest)
    except VerificationError:
        return False


def _is_signed_with_pss(response: TimeStampResponse) -> bool:
    (signer,) = cms.ContentInfo.load(response.time_stamp_token())["content"]["signer_infos"]
    return bool(signer["signature_algorithm"]["algorithm"].native == "rsassa_pss")


def _authority(response: TimeStampResponse) -> str:
    """Return the subject of the certificate that signed the token."""
    (signer,) = response.signed_data.signer_infos
    certificates = map(x509.load_der_x509_certificate, response.signed_data.certificates)
    (certificate,) = (
        each
        for each in certificates
        if (each.issuer, each.serial_number) == (signer.issuer, signer.serial_number)
    )
    return certificate.subject.rfc4514_string()
