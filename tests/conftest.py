import contextlib
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from support import warm_start
from support.newcomers import desk as desk
from support.studies import PROJECT, StudyFolder, small_study

# The tests that take whole studies through the stages, DVC or a browser: those of these folders
# and files, those that take one of these fixtures, and single ones that carry the mark.
END_TO_END = (
    "audit/",
    "custody/",
    "docs/test_existing_repository.py",
    "docs/test_images.py",
    "docs/test_notebook.py",
    "docs/test_own_study.py",
    "docs/test_tutorial.py",
    "docs/test_worked_studies.py",
    "examples/",
    "imaging/test_files.py",
    "imaging/test_studies.py",
    "model_based/",
    "pipeline/",
    "report/test_browser.py",
    "report/test_changes_after_a_look.py",
    "report/test_pdf.py",
    "report/test_studies.py",
    "review/",
    "scaffold/",
    "stored/",
    "study/test_benchmark.py",
    "study/test_case_identity.py",
    "study/test_coefficients.py",
    "study/test_competing_study.py",
    "study/test_designs.py",
    "study/test_folder_copies.py",
    "study/test_freezing.py",
    "study/test_labels.py",
    "study/test_models.py",
    "study/test_named_paths.py",
    "study/test_pins.py",
    "study/test_protocol.py",
    "study/test_registration.py",
    "study/test_regression_study.py",
    "study/test_rehearsal.py",
    "study/test_results.py",
    "study/test_score_guard.py",
    "study/test_search.py",
    "study/test_seen_development.py",
    "study/test_untidy_columns.py",
    "study/test_workers.py",
    "study/test_wrapped_estimators.py",
    "trail/test_case_parts.py",
    "trail/test_location.py",
    "trail/test_remote.py",
)
FINISHED_STUDIES = {"_built", "heart", "multiclass", "survival"}

NO_REFERENCE = "the reference data (../shared/reference) is not beside this checkout"


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="fail if a test is skipped, unless that is for want of the reference data",
    )


def pytest_configure(config):
    """Keep the tests off the network, and away from the user's git and DVC settings."""
    if hasattr(config, "workerinput"):
        return  # A worker inherits all this.
    for name in [name for name in os.environ if name.startswith(("GIT_", "DVC_"))]:
        del os.environ[name]
    os.environ.update(
        DVC_NO_ANALYTICS="1",
        GIT_CONFIG_GLOBAL=str(PROJECT / "tests/support/gitconfig"),
        GIT_CONFIG_NOSYSTEM="1",
        GIT_TEMPLATE_DIR="",  # no sample hooks, which every copy of a study would copy
        GIT_TEST_FSYNC="0",
        OMP_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    )
    cleanup = contextlib.ExitStack()
    config.add_cleanup(cleanup.close)
    programs = cleanup.enter_context(warm_start.programs())
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"


def pytest_sessionstart():
    """A worker holds a million objects of libraries, among which a search for garbage is slow."""
    gc.set_threshold(200_000)


def pytest_collection_modifyitems(items):
    gone = [path for path in END_TO_END if not (PROJECT / "tests" / path).exists()]
    assert not gone, f"END_TO_END lists {gone}, which tests/ does not hold"
    for item in items:
        if _is_in_a_slow_file(item) or FINISHED_STUDIES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.end_to_end)
    # Workers take a file at a time. With the quick files last, they finish together.
    items.sort(key=_is_in_a_slow_file, reverse=True)


def _is_in_a_slow_file(item):
    return item.path.relative_to(PROJECT).as_posix().removeprefix("tests/").startswith(END_TO_END)


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workerinput") or not config.getoption("--fail-on-skip"):
        return
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    for report in terminal.stats.get("skipped", []):
        if NO_REFERENCE not in (reason := report.longrepr[2]):
            terminal.write_line(f"\n{report.nodeid} must run. {reason}", red=True)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _dvc_site_cache():
    """DVC's databases, in memory where that is possible: it flushes them dozens of times a call."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DVC_SITE_CACHE_DIR", f"{folder}/dvc")
        yield f"{folder}/dvc"


@pytest.fixture(autouse=True)
def _empty_dvc_site_cache(_dvc_site_cache):
    shutil.rmtree(_dvc_site_cache, ignore_errors=True)


@pytest.fixture
def cold_start(monkeypatch):
    """Run `dvc` and `sequester` as they are installed, each in a fresh interpreter."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture(scope="session")
def reference():
    """The folder of public data and values computed in R, which is kept outside the project."""
    folder = PROJECT.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip(NO_REFERENCE)
    return folder


@pytest.fixture(scope="session")
def task_case(reference):
    """Return a table of `reference/tasks`, and a check of numbers against its values from R."""
    import json

    import pandas as pd

    cases = json.loads((reference / "tasks/expected.json").read_text())

    def load(name):
        def agrees(key, *found, slack=1):
            entry = cases[name]["values"][key]
            wanted = [entry[each] for each in ("value", "low", "high") if each in entry]
            assert found == pytest.approx(wanted, abs=slack * entry["tolerance"]), key

        return pd.read_csv(reference / "tasks" / cases[name]["file"]), agrees

    return load


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Have one worker of this run call `make(folder)`, and give each its own copy of the folder."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def copy_of(name, make):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / name).exists():
                draft = tmp_path_factory.mktemp("draft") / name
                make(draft)
                draft.rename(shared / name)
        return shutil.copytree(shared / name, tmp_path_factory.mktemp("copy") / name, symlinks=True)

    return copy_of


@pytest.fixture(scope="session")
def _built(made_once):
    def make(root):
        study = small_study(root)
        study.run()
        study.commit("Build")

    return StudyFolder(made_once("built", make))


@pytest.fixture(scope="session")
def _looked(_built, made_once):
    def make(root):
        study = _built.copy(root)
        study.sequester("register", "test", "external")
        study.run()
        study.commit("Look")

    return StudyFolder(made_once("looked", make))


@pytest.fixture
def built(_built, tmp_path):
    """A small committed study that has run once: its sets are frozen and sealed."""
    return _built.copy(tmp_path / "study")


@pytest.fixture
def looked(_looked, tmp_path):
    """The same study after one pre-specified look at `test` and at the cohort `north`."""
    return _looked.copy(tmp_path / "study")
