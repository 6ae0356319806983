"""Sharing the ledger's branch through a git remote."""

import pytest

from support.actions import Hub

WARNING = "has never fetched the branch evaluation-ledger"


@pytest.fixture
def hub(built, tmp_path):
    return Hub.of(built, tmp_path / "hub.git")


def test_a_fresh_clone_can_push_both_branches(built, hub, tmp_path):
    clone = hub.clone(tmp_path / "clone")
    assert "has every entry already" in hub.clone(tmp_path / "other").sequester("push").text
    clone.git("switch", "-qc", "work")
    clone.run("split")
    clone.git("push", "origin", "HEAD", "evaluation-ledger")

    built.sequester("disclose", "test", "--reason", "Seen")
    built.sequester("push")
    clone.git("fetch", "-q")
    clone.run("split")
    clone.git("push", "origin", "HEAD", "evaluation-ledger")
    assert WARNING not in clone.sequester("status").text


@pytest.mark.parametrize("option", ["--single-branch", "--depth=1"])
def test_a_clone_that_lacks_the_ledger_is_warned_before_a_look(hub, tmp_path, option):
    clone = hub.clone(tmp_path / "clone", option)
    clone.build()
    assert WARNING in clone.sequester("register", "test").text
    assert WARNING in clone.run("evaluate@test").text
    advice = clone.sequester("status").text.partition("`git ")[2].partition("`")[0]
    clone.git(*advice.split())
    assert WARNING not in clone.sequester("status").text


def test_push_merges_what_arrives_meanwhile(built, hub, tmp_path):
    clone = hub.clone(tmp_path / "clone", "--single-branch")
    for study in (built, clone):
        study.sequester("disclose", "test", "--reason", f"Seen in {study.root.name}")
    hook = clone / ".git/hooks/pre-push"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ngit -C '{built.root}' push -q origin evaluation-ledger\n")
    hook.chmod(0o755)
    assert "Pushed evaluation-ledger to origin." in clone.sequester("push").text
    assert hub.kinds().count("disclosure") == 2
    assert len(clone.entries("disclosure")) == 1


def test_push_names_a_remote_that_is_missing(built, hub):
    assert "no git remote 'hub'. Name origin." in built.sequester("push", "hub", expect=2).text
