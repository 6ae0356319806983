"""The pins that a new study gets."""

import numpy as np
import pytest

from sequester import __version__
from sequester.scaffold.requirements import own_lines, source_url
from support.newcomers import FLAGS
from support.studies import StudyFolder

GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "url"),
    [
        ({"url": "https://token@example.org/s.git", **GIT}, "git+https://example.org/s.git@abc"),
        ({"url": "ssh://git:pw@example.org/s", **GIT}, "git+ssh://git@example.org/s@abc"),
        ({"url": "file:///s", "subdirectory": "x", **GIT}, "git+file:///s@abc#subdirectory=x"),
        (
            {"url": "https://example.org/s.whl?key=1", "archive_info": {}},
            "https://example.org/s.whl",
        ),
        ({"url": "file:///opt/s", "dir_info": {}}, "file:///opt/s"),
    ],
)
def test_the_source_is_what_the_installer_recorded_less_credentials(origin, url):
    assert source_url(origin) == url


def test_sequester_is_never_asked_for_by_name_alone():
    assert all(line.startswith("#") for line in own_lines(None))
    assert own_lines("git+file:///s@abc")[0] == "git+file:///s@abc"
    assert own_lines("git+https://example.org/s@abc") == [
        "sequester @ git+https://example.org/s@abc"
    ]


def test_a_checkout_is_named_by_its_remote_only_while_that_holds_the_same_code(tmp_path):
    checkout = StudyFolder(tmp_path)
    origin = {"url": tmp_path.as_uri(), "dir_info": {"editable": True}}
    checkout.git("init", "-q")
    checkout.git("remote", "add", "origin", "git@example.org:lab/sequester.git")
    checkout.commit()
    assert source_url(origin) == tmp_path.as_uri()

    checkout.git("update-ref", "refs/remotes/origin/main", "HEAD")
    commit = checkout.git("rev-parse", "HEAD").text.strip()
    assert source_url(origin) == f"git+ssh://git@example.org/lab/sequester.git@{commit}"

    (checkout / "dvc.yaml").write_text("edited")
    assert source_url(origin) == tmp_path.as_uri()


def test_versions_are_pinned_and_a_stage_warns_of_others(desk):
    study = desk.init(*FLAGS)
    text = (study / "requirements.txt").read_text()
    assert f"\nnumpy=={np.__version__}\n" in text
    assert all(" @ " in line for line in text.splitlines() if line.startswith("sequester"))
    assert "Warning" not in study.run("split").text

    (study / "requirements.txt").write_text(text.replace(f"sequester {__version__}", "sequester 9"))
    assert f"sequester {__version__} (pinned: 9)" in study.run("split").text
