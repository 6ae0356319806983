import base64
import socket
import subprocess
from dataclasses import replace

import pytest

from sequester.cli.main import main
from sequester.errors import InputError, RefusedError
from sequester.trail.attest.timestamps import AUTHORITIES, timestamp, timestamps, verify_timestamps
from sequester.trail.ledger.ledger import Ledger
from support.authority import Authority, serving
from support.ledgers import append, by_hand, committed_study, file_of, kinds, plant


@pytest.fixture(scope="module", autouse=True)
def no_proxy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        yield


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """Another authority, whose certificates bear the same names."""
    return Authority(tmp_path_factory.mktemp("stranger"))


def trusting_study(folder, authority):
    append(committed_study(folder), "freeze")
    (folder / AUTHORITIES).write_bytes(authority.root)
    return folder


@pytest.fixture
def study(tmp_path, authority):
    return trusting_study(tmp_path, authority)


@pytest.fixture(scope="module")
def stamped(tmp_path_factory, authority):
    """A freeze, a timestamp of it, and a later result."""
    ledger = Ledger.open(trusting_study(tmp_path_factory.mktemp("stamped"), authority))
    with serving(authority.reply) as url:
        timestamp(ledger, f"{url}/secret-account")
    ledger.append("result", {})
    return ledger.entries()


def query_for_other_data(digest):
    command = ["openssl", "ts", "-query", "-data", __file__, "-cert", f"-{digest}"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def test_says_what_a_token_covers_and_what_came_later(stamped, authority, stranger):
    freeze, stamp, result = stamped
    (found,) = timestamps(stamped, stranger.root + authority.root)
    assert (found.status, found.covered, found.later) == ("trusted", (freeze.id,), (result.id,))
    assert "CN=Test stamper" in found.text
    assert b"secret-account" not in stamp.content()


def test_only_a_listed_authority_is_trusted(stamped, stranger):
    for roots in (b"", stranger.root):
        check = verify_timestamps(stamped, roots)
        assert "is untrusted" in check.problems[0]
        assert check.notes == []
    assert "PEM form" in verify_timestamps(stamped, b"not a certificate").problems[0]


def test_a_moved_token_is_invalid(stamped, authority):
    freeze, stamp, result = stamped
    moved = replace(stamp, parents=(result.id,))
    (problem,) = verify_timestamps([freeze, moved, result], authority.root).problems
    assert "moved from another record" in problem


def test_a_token_whose_time_was_changed_is_not_trusted(stamped, authority):
    freeze, stamp, _ = stamped
    response = bytearray(base64.b64decode(stamp.body["response"]))
    last_digit = response.index(b"\x18\x0f20") + 15  # of the first GeneralizedTime
    response[last_digit] ^= 1
    changed = stamp.with_body(stamp.body | {"response": base64.b64encode(response).decode()})
    assert not verify_timestamps([freeze, changed], authority.root).passed


@pytest.mark.parametrize("response", [None, "", "é", "AAAA"])
def test_an_unreadable_token_is_invalid(stamped, authority, response):
    freeze, stamp, _ = stamped
    broken = stamp.with_body(stamp.body | {"response": response})
    assert "is invalid" in verify_timestamps([freeze, broken], authority.root).problems[0]


def test_a_bad_answer_records_nothing(study, authority, stranger):
    sends_its_root = ["-chain", "whole.pem"]
    intermediate = (stranger.folder / "intermediate.pem").read_bytes()
    (stranger.folder / "whole.pem").write_bytes(intermediate + stranger.root)
    answers = [
        (lambda query: stranger.reply(query, *sends_its_root), 200, "would be untrusted"),
        (lambda _: authority.reply(query_for_other_data("sha256")), 200, "another request"),
        (lambda _: authority.reply(query_for_other_data("sha512")), 200, "declined"),
        (lambda _: b"<html>", 200, "did not answer with an RFC 3161 response"),
        (lambda _: b"", 503, "HTTP status 503"),
        (lambda _: b"", 302, "HTTP status 302"),
    ]
    for answer, status, message in answers:
        with serving(answer, status) as url, pytest.raises(RefusedError, match=message):
            timestamp(Ledger.open(study), url)
    assert kinds(study) == ["freeze"]


def test_a_failed_connection_does_not_show_the_secret_in_the_address(study):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(RefusedError, match="gave no timestamp") as refusal:
            timestamp(Ledger.open(study), f"http://127.0.0.1:{deaf.getsockname()[1]}/secret")
    assert "secret" not in str(refusal.value)


def test_bad_input_is_refused_before_anything_is_sent(study):
    queries = []
    with serving(queries.append) as url:
        for wrong in (url.removeprefix("http://"), url.replace("//", "//user:word@"), f"{url}x"):
            with pytest.raises(InputError, match="--tsa must be"):
                timestamp(Ledger.open(study), wrong)
        (study / AUTHORITIES).unlink()
        with pytest.raises(InputError, match="No timestamp authority is trusted"):
            timestamp(Ledger.open(study), url)
    assert queries == []


def test_the_command_and_the_documented_check_by_hand_agree(study, authority, monkeypatch, capsys):
    monkeypatch.chdir(study)
    with serving(authority.reply) as url, pytest.raises(SystemExit) as stop:
        main(["timestamp", "--tsa", url])
    assert stop.value.code == 0

    path = file_of(study, Ledger.open(study).entries()[-1])
    checked = by_hand("Check a timestamp by hand", study, path).stdout
    assert "Verification: OK" in checked
    time_of_day = checked.split()[-3]
    assert f"T{time_of_day}Z, on the word of" in capsys.readouterr().out
    changed = plant(study, path.read_bytes().replace(b"Test Signer", b"Another Name"))
    assert by_hand("Check a timestamp by hand", study, changed).returncode != 0
