import subprocess
from dataclasses import replace

import pytest

from sequester.cli.main import main
from sequester.errors import InputError, RefusedError
from sequester.trail.attest.signatures import (
    read_allowed_signers,
    sign,
    signatures,
    verify_signatures,
)
from sequester.trail.ledger.ledger import Ledger
from support.ledgers import append, by_hand, committed_study, file_of, git, kinds, plant


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


def line_for(key, email="signer@example.org", options='namespaces="sequester"'):
    return f"{email} {options} {key.with_suffix('.pub').read_text()}"


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return new_key(tmp_path_factory.mktemp("keys") / "signer")


@pytest.fixture
def study(tmp_path, key):
    folder = committed_study(tmp_path / "study")
    append(folder, "freeze")
    (folder / "ledger" / "allowed_signers").write_text(line_for(key))
    return folder


@pytest.fixture(scope="module")
def signed(tmp_path_factory, key):
    """A freeze, a result, a review of both, and a later disclosure."""
    folder = committed_study(tmp_path_factory.mktemp("signed"))
    ledger = Ledger.open(folder)
    ledger.append("freeze", {})
    ledger.append("result", {})
    (folder / "ledger" / "allowed_signers").write_text(line_for(key))
    sign(ledger, "review", key)
    ledger.append("disclosure", {})
    return ledger.entries()


def test_says_what_a_signature_covers_and_what_came_later(signed, key):
    freeze, result, _, disclosure = signed
    (found,) = signatures(signed, line_for(key))
    assert (found.status, found.covered) == ("trusted", (freeze.id, result.id))
    assert found.later == (disclosure.id,)

    (note,) = verify_signatures(signed, line_for(key)).notes
    listed = subprocess.run(["ssh-keygen", "-lf", key], capture_output=True, text=True).stdout
    assert listed.split()[1] in note
    assert "review by Test Signer <signer@example.org>" in note
    assert f"covers 2 entries. Later, and not covered: disclosure {disclosure.id[:8]}" in note


@pytest.mark.parametrize("change", ["parents", "time", "actor", "meaning", "summary", "signature"])
def test_a_moved_or_changed_signature_is_invalid(signed, key, change):
    freeze, result, genuine, _ = signed
    altered = {
        "parents": replace(genuine, parents=(freeze.id,)),
        "time": replace(genuine, time="2020-01-01T00:00:00.000000Z"),
        "actor": replace(genuine, actor="Another Name <signer@example.org>"),
        "meaning": genuine.with_body(genuine.body | {"meaning": "approval"}),
        "summary": genuine.with_body(genuine.body | {"summary": "Signed as approved"}),
        "signature": genuine.with_body(genuine.body | {"signature": None}),
    }[change]
    check = verify_signatures([freeze, result, altered], line_for(key))
    assert "is invalid" in check.problems[0]
    assert check.notes == []


def test_a_signature_copied_to_another_ledger_is_invalid(signed, study, key):
    (problem,) = verify_signatures(
        [*Ledger.open(study).entries(), signed[2]], line_for(key)
    ).problems
    assert "entries that this ledger lacks" in problem


def test_only_a_key_listed_for_that_signer_at_that_time_is_trusted(signed, key, tmp_path):
    distrusting = [
        "",
        "not a list of signers",
        line_for(new_key(tmp_path / "other")),
        line_for(key, email="other@example.org"),
        line_for(key, options='namespaces="git"'),
        line_for(key, options='valid-before="20200101"'),
    ]
    for allowed in distrusting:
        check = verify_signatures(signed, allowed)
        assert "is untrusted" in check.problems[0]
        assert check.notes == []
    assert verify_signatures(signed, line_for(key, options='valid-before="29990101"')).passed


def test_an_unlisted_key_is_refused_with_the_line_that_lists_it(study, tmp_path):
    other = new_key(tmp_path / "other")
    with pytest.raises(RefusedError, match="Nothing was signed") as refusal:
        sign(Ledger.open(study), "author", other)
    assert kinds(study) == ["freeze"]
    (study / "ledger" / "allowed_signers").write_text(str(refusal.value).splitlines()[-1])
    assert sign(Ledger.open(study), "author", other).kind == "signature"


def test_bad_input_says_what_to_do(study, key):
    ledger = Ledger.open(study)
    with pytest.raises(InputError, match="Did you mean 'approval'"):
        sign(ledger, "approve", key)
    with pytest.raises(InputError, match="give --key"):
        sign(ledger, "author")
    with pytest.raises(InputError, match="is not a file"):
        sign(ledger, "author", study / "absent")
    with pytest.raises(InputError, match="could not sign"):
        sign(ledger, "author", study / "params.yaml")
    git(study, "config", "--unset", "user.email")
    with pytest.raises(InputError, match="must say who made it"):
        sign(ledger, "author", key)


def test_an_empty_ledger_is_not_signed(tmp_path, key):
    with pytest.raises(RefusedError, match="would cover nothing"):
        sign(Ledger.open(committed_study(tmp_path)), "author", key)


def test_without_ssh_keygen_a_signature_does_not_pass(signed, key, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Install OpenSSH" in verify_signatures(signed, line_for(key)).problems[0]


def test_the_command_signs_from_a_subfolder_with_the_key_of_git(study, key, monkeypatch, capsys):
    git(study, "config", "gpg.format", "ssh")
    git(study, "config", "user.signingkey", key)
    monkeypatch.chdir(study / "ledger")
    with pytest.raises(SystemExit) as stop:
        main(["sign", "--meaning", "approval"])
    assert stop.value.code == 0
    assert "Signed as approved by Test Signer" in capsys.readouterr().out
    (found,) = signatures(Ledger.open(study).entries(), read_allowed_signers(study))
    assert (found.status, found.entry.body["meaning"]) == ("trusted", "approval")


def test_the_documented_check_by_hand_agrees(study, key):
    git(study, "config", "user.name", "Tëst 署名")
    path = file_of(study, sign(Ledger.open(study), "review", key))
    assert 'Good "sequester" signature' in by_hand("Check a signature by hand", study, path).stdout
    changed = plant(study, path.read_bytes().replace(b'"review"', b'"approval"'))
    assert by_hand("Check a signature by hand", study, changed).returncode != 0
