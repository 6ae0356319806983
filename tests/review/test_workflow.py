"""The GitHub Actions workflow, run against a local bare repository."""

import re
import shutil
import subprocess

import pytest
import yaml

from sequester.scaffold.template import filled_in, workflow_file
from support.actions import Hub
from support.audits import edit_json, entry_files
from support.studies import StudyFolder, small_study

SKIPPED = dict.fromkeys(("evaluate", "keep", "look", "comment"), "skipped")
ONLY_CHECKED = SKIPPED | {"evaluate": "success", "comment": "success"}
OPTED_IN = {"SEQUESTER_LOOK_IN_PULL_REQUESTS": "true"}


@pytest.fixture(scope="module")
def _study(tmp_path_factory):
    study = small_study(tmp_path_factory.mktemp("workflow") / "study", {"data.external": {}})
    study.run()
    study.commit()
    return study


@pytest.fixture
def study(_study, tmp_path):
    """A study whose data is in git, so that it needs no DVC remote."""
    return _study.copy(tmp_path / "study")


@pytest.fixture
def hub(study, tmp_path):
    return Hub.of(study, tmp_path / "hub.git")


def propose(study, branch="proposal"):
    study.commit()
    study.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")
    study.sequester("push")


def register(study, changes=None):
    study.change_plan(changes or {})
    study.build()
    study.sequester("register", "test", "--reason", "The plan is final")


def auc_of(reports):
    results = StudyFolder(reports).json("test/results.json")["sets"]["test"]
    return f"{results['metrics']['auc']['estimate']:.3f}"


def move_data_to_dvc(study):
    study.git("rm", "-rq", "--cached", "data/raw")
    study.dvc("add", "data/raw")


def test_a_look_on_another_branch_is_news_and_fails_nothing(study, hub, tmp_path):
    colleague = hub.clone(tmp_path / "colleague")
    register(colleague)
    colleague.look()
    propose(colleague, "unmerged")
    study.change_plan({"models.logistic.params.C": 0.01})
    study.run()
    propose(study)
    before = hub.tip("evaluation-ledger")

    assert hub.pull_request("proposal").finish().results() == ONLY_CHECKED
    [comment] = hub.comments()
    assert "No new registration, look or freeze." in comment
    assert "**Look**, `test`" in comment.partition("**Other branches have news:**")[2]
    assert "models.logistic.params.C changed from 1.0 to 0.01" in comment
    assert hub.tip("evaluation-ledger") == before


def test_one_comment_is_kept_up_to_date_also_after_a_failure(study, hub):
    quoted = {"id": 0, "user": {"login": "a-reviewer"}, "body": "<!-- SEQUESTER --> Quoted"}
    hub.change_api(comments=[quoted])
    edit_json(study / "reports/validation/metrics.json", "auc", 0.999)
    propose(study)
    assert hub.pull_request("proposal").finish().results()["evaluate"] == "failure"
    assert "**The check failed.**" in hub.comments()[1]
    assert "reports/validation/metrics.json" in hub.comments()[1]

    slow = hub.pull_request("proposal").until("Comment")
    study.git("revert", "--no-edit", "HEAD")
    propose(study)
    assert hub.pull_request("proposal").finish().results() == ONLY_CHECKED
    slow.finish()
    assert hub.comments()[0] == quoted["body"] and len(hub.comments()) == 2
    assert "failed" not in hub.comments()[1] and hub.tip("proposal") in hub.comments()[1]


def test_a_pull_request_makes_a_look_only_if_the_study_opts_in(study, hub):
    register(study)
    propose(study)
    run = hub.pull_request("proposal").finish()
    assert run.results() == ONLY_CHECKED
    assert StudyFolder(run.jobs["evaluate"].folder / "work").entries("attempt") == []
    assert "attempt" not in hub.kinds()
    assert "no look at it is committed" in hub.comments()[0]

    run = hub.pull_request("proposal", variables=OPTED_IN).finish()
    assert run.results() == ONLY_CHECKED | {"look": "success"}
    [comment] = hub.comments()
    assert "The primary goal was met." in comment and auc_of(run.artifacts["report"]) in comment
    assert hub.kinds().count("result") == 2  # the estimates, and their intervals


def test_entries_that_only_the_pull_request_holds_reach_the_ledgers_branch(study, hub):
    register(study)
    study.run()
    move_data_to_dvc(study)
    study.commit()
    study.git("push", "-q", "origin", "HEAD:refs/heads/proposal")
    assert hub.pull_request("proposal").finish().results() == ONLY_CHECKED | {"keep": "success"}
    assert hub.kinds().count("result") == 2
    assert f"**Result**, `test`: `AUC {auc_of(study / 'reports')} (" in hub.comments()[0]


def test_no_look_is_made_while_the_ledgers_branch_is_protected(study, hub):
    register(study)
    propose(study)
    hub.protect("evaluation-ledger")
    run = hub.by_hand("proposal").finish()
    assert run.results() == SKIPPED | {"look": "failure"}
    assert "protect it against force pushes and deletion only" in run.jobs["look"].summary
    assert StudyFolder(run.jobs["look"].folder / "work").entries("attempt") == []


def test_a_look_that_cannot_be_pushed_is_saved_and_not_shown(study, hub):
    register(study)
    propose(study)
    run = hub.by_hand("proposal").until("Push the record")
    hub.protect("evaluation-ledger")
    job = run.finish().jobs["look"]
    assert job.result == "failure" and "Its record was not pushed" in job.summary
    assert "AUC" not in job.log + job.summary and list(run.artifacts) == ["ledger-entries"]
    shutil.copytree(run.artifacts["ledger-entries"], study / "ledger/entries", dirs_exist_ok=True)
    assert study.status()["test"]["looks"] == 1


def test_two_overlapping_runs_keep_both_looks_and_the_later_tells_the_standing(study, hub):
    for branch, threshold in (("first", 0.3), ("second", 0.4)):
        register(study, {"evaluation.threshold": threshold})
        propose(study, branch)
    runs = [hub.by_hand(branch).until("Install") for branch in ("first", "second")]
    for run in runs:
        run.until("Push the record")
    assert [run.finish().results()["look"] for run in runs] == ["success", "success"]
    assert hub.kinds().count("result") == 4
    published = StudyFolder(runs[1].artifacts["report"]).json("test/results.json")
    assert published["sets"]["test"]["standing"] == "post hoc"


def test_a_fork_is_checked_with_no_data_and_writes_nothing(study, hub):
    move_data_to_dvc(study)
    register(study)
    propose(study)
    fork = {"source": "stranger/study", "variables": OPTED_IN}
    run = hub.pull_request("proposal", **fork).finish()
    assert run.results() == SKIPPED | {"evaluate": "success"}
    assert "since a fork is not given the data" in run.jobs["evaluate"].summary
    assert run.workflow["jobs"]["evaluate"]["permissions"] == {"contents": "read"}

    removed = entry_files(study)[-1]
    removed.unlink()
    propose(study)
    job = hub.pull_request("proposal", **fork).finish().jobs["evaluate"]
    assert job.result == "failure" and removed.stem[:8] in job.summary


def test_a_study_with_no_remote_is_told_so(study, hub):
    move_data_to_dvc(study)
    register(study)
    propose(study)
    assert hub.pull_request("proposal").finish().results() == ONLY_CHECKED
    assert "the study has no DVC remote. Add one" in hub.comments()[0]
    job = hub.by_hand("proposal").finish().jobs["look"]
    assert job.result == "failure" and "No look was made, since the study has no" in job.summary


@pytest.fixture
def bucket(monkeypatch):
    """The address of an S3 server on this machine, which has the bucket `study`."""
    import boto3
    from moto.server import ThreadedMotoServer

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    address = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
    client = boto3.client("s3", endpoint_url=address, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="study")
    yield address
    server.stop()


def test_the_look_is_started_by_hand_on_data_from_s3(study, hub, bucket):
    secret = "['remote \"store\"']\naccess_key_id = made-up\nsecret_access_key = made-up\n"
    (study / ".dvc/config.local").write_text(secret)
    with (study / ".dvc/config").open("a") as config:
        config.write("remote = store\n['remote \"store\"']\nurl = s3://study/data\n")
        config.write(f"endpointurl = {bucket}\n")
    move_data_to_dvc(study)
    study.dvc("commit", "--force")
    study.dvc("push")
    study.sequester("register", "test")
    propose(study)

    run = hub.by_hand("proposal", secrets={"DVC_CONFIG_LOCAL": secret}, real_processes=True)
    job = run.finish().jobs["look"]
    assert job.result == "success", job.log
    assert "install dvc[s3]" in (hub / "installed").read_text()
    assert "The primary goal was met." in job.summary
    assert auc_of(run.artifacts["report"]) in job.summary
    assert (run.artifacts["report"] / "report.html").is_file()
    study.git("fetch", "-q")
    assert study.status()["test"]["looks"] == 1


def test_the_plugin_of_each_remote_is_installed(study, hub):
    urls = ["gs://a/b", "azure://a/b", "ssh://a/b", "webdavs://a/b", "https://a/s3://", "../s3"]
    with (study / ".dvc/config").open("a") as config:
        config.writelines(f"['remote \"r{n}\"']\nurl = {url}\n" for n, url in enumerate(urls))
    propose(study)
    hub.pull_request("proposal").until("Fetch the data")
    assert (hub / "installed").read_text().splitlines() == [
        "install -r requirements.txt",
        *(f"install dvc[{name}]" for name in ("azure", "gs", "ssh", "webdav")),
    ]


def test_a_branch_that_pins_a_release_without_the_read_only_mode_runs_nothing(study, hub):
    propose(study)
    run = hub.pull_request("proposal")
    (run.root / "bin/sequester").write_text('#!/bin/sh\n[ "$1" != push ]\n')
    assert run.finish().results()["evaluate"] == "failure"
    assert "pins an older Sequester" in hub.comments()[0]
    assert not (run.jobs["evaluate"].folder / "work/data/predictions").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
@pytest.mark.parametrize("prefix", ["", "études/first #1/"])
def test_actionlint_finds_nothing(prefix):
    workflow = workflow_file(prefix, software="requirements.txt")[1]
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
    assert set(yaml.safe_load(workflow)["jobs"]) == ONLY_CHECKED.keys()


@pytest.mark.parametrize("name", ["workflow.yml", "look.yml"])
def test_no_action_runs_on_a_retired_node(name):
    first_on_24 = {"checkout": 5, "setup-python": 6, "upload-artifact": 6, "download-artifact": 7}
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", filled_in(name, ""))
    assert used and all(int(major) >= first_on_24[action] for action, major in used)
