"""What `init` finds out before the first freeze: of git, and of who is in the table."""

import os
import shutil

import numpy as np

from support.newcomers import FLAGS, cases


def test_people_on_both_sides_of_the_split_are_named_before_the_freeze(desk):
    desk.save("cases.csv", cases().assign(patient=np.arange(120) % 30))
    study = desk.init(*FLAGS, "--subject", "id")
    assert "'patient' looks like an id" in desk.said
    assert "'patient' looks like an id" in study.run("split").text
    desk.init(*FLAGS, "--subject", "patient", folder="by-patient")
    assert "looks like an id" not in desk.said


def test_a_new_repository_has_the_formats_that_dvc_reads(desk, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    study = desk.init(*FLAGS)
    assert study.git("rev-parse", "--show-object-format").text == "sha1\n"
    assert not (study / ".git/reftable").exists()


def test_a_repository_that_dvc_cannot_read_is_named_by_init_and_by_diff(desk):
    desk.git("init", "-q", "--object-format=sha256")
    study = desk.init(*FLAGS)
    assert "extensions.objectFormat = sha256" in desk.said
    study.commit()
    assert "extensions.objectFormat = sha256" in study.sequester("diff", "HEAD", "HEAD").text


def test_an_old_git_is_refused_with_the_version_that_is_needed(desk, tmp_path, monkeypatch):
    old = tmp_path / "git"
    answer = 'case "$*" in *" version") echo "git version 2.25.1";;'
    old.write_text(f'#!/bin/sh\n{answer} *) exec {shutil.which("git")} "$@";; esac\n')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    study = desk.init(*FLAGS, expect=1)
    assert "git version 2.25.1, and Sequester needs 2.28 or newer" in desk.said
    assert not study.root.exists()
