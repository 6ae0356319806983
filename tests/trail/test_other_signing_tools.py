"""Signatures and timestamps, with tools and authorities other than the usual ones."""

import os
import shutil
import subprocess

import pytest
from asn1crypto import cms, tsp

from sequester.errors import RefusedError
from sequester.trail.attest.signatures import ALLOWED_SIGNERS, sign, verify_signatures
from sequester.trail.attest.timestamps import AUTHORITIES, timestamp, timestamps
from sequester.trail.ledger.ledger import Ledger
from support.authority import Authority, serving
from support.ledgers import append, committed_study


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = committed_study(tmp_path / "study")
    append(folder, "freeze")
    return folder


@pytest.fixture
def key(study, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (study / ALLOWED_SIGNERS).write_text(f"signer@example.org {(tmp_path / 'key.pub').read_text()}")
    return key


def stand_in(folder, monkeypatch, *, when, does):
    """Put an ssh-keygen on the path that does something more when its arguments hold a word."""
    real, script = shutil.which("ssh-keygen"), folder / "ssh-keygen"
    script.write_text(f'#!/bin/sh\ncase "$*" in *"{when}"*) {does};; esac\nexec {real} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("when", "says"),
    [
        ("-Y", "unknown option -- Y"),
        ("check-novalidate", "Unsupported operation for -Y: check-novalidate"),
        ("verify-time", "Invalid option verify-time"),
    ],
)
def test_an_old_ssh_keygen_is_the_cause_that_is_given(study, key, monkeypatch, when, says):
    ledger = Ledger.open(study)
    sign(ledger, "author", key)
    stand_in(key.parent, monkeypatch, when=when, does=f"echo '{says}' >&2; exit 1")
    check = verify_signatures(ledger.entries(), (study / ALLOWED_SIGNERS).read_text())
    assert check.problems == [
        "This ssh-keygen is too old to check signatures. Install OpenSSH 8.7 or newer."
    ]


def test_the_prompt_to_touch_a_key_reaches_the_user(study, key, monkeypatch, capfd):
    stand_in(key.parent, monkeypatch, when="-Y sign", does="echo 'Confirm user presence' >&2")
    sign(Ledger.open(study), "author", key)
    assert capfd.readouterr().err == "Confirm user presence\n"


@pytest.fixture
def authority(study, tmp_path):
    authority = Authority(tmp_path)
    (study / AUTHORITIES).write_bytes(authority.root)
    return authority


def test_a_token_that_is_granted_with_modifications_is_granted(study, authority):
    def answer(query):
        granted, with_modifications = b"\x30\x03\x02\x01\x00", b"\x30\x03\x02\x01\x01"
        reply = authority.reply(query).replace(granted, with_modifications, 1)
        assert tsp.TimeStampResp.load(reply)["status"]["status"].native == "granted_with_mods"
        return reply

    ledger = Ledger.open(study)
    with serving(answer) as url:
        timestamp(ledger, url)
    assert [each.status for each in timestamps(ledger.entries(), authority.root)] == ["trusted"]


def test_a_token_signed_with_rsa_pss_is_refused_for_that(study, authority):
    def openssl(words, stdin=None):
        command = ["openssl", *words.split()]
        options = {"cwd": authority.folder, "input": stdin, "capture_output": True}
        return subprocess.run(command, check=True, **options).stdout

    openssl(
        "req -x509 -config openssl.cnf -newkey rsa:2048 -nodes -keyout pss.key -out pss.pem "
        "-CA root.pem -CAkey root.key -subj /CN=PSS -extensions stamper"
    )

    def answer(query):
        response = tsp.TimeStampResp.load(authority.reply(query))
        info = response["time_stamp_token"]["content"]["encap_content_info"]["content"]
        token = openssl(
            "cms -sign -binary -nodetach -cades -outform DER -econtent_type id-smime-ct-TSTInfo "
            "-signer pss.pem -inkey pss.key -keyopt rsa_padding_mode:pss",
            stdin=bytes(info),
        )
        parts = {"status": response["status"], "time_stamp_token": cms.ContentInfo.load(token)}
        return tsp.TimeStampResp(parts).dump()

    with serving(answer) as url, pytest.raises(RefusedError, match="signed with RSA-PSS"):
        timestamp(Ledger.open(study), url)
