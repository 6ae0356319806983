import contextlib
import gc
import os
import sys
from pathlib import Path

import pytest

from support import warm_start
from support.newcomers import desk as desk
from support.studies import PROJECT, small_study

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
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_CONFIG_NOSYSTEM="1",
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
        path = item.path.relative_to(PROJECT).as_posix().removeprefix("tests/")
        if path.startswith(END_TO_END) or FINISHED_STUDIES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.end_to_end)


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workerinput") or not config.getoption("--fail-on-skip"):
        return
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    for report in terminal.stats.get("skipped", []):
        if NO_REFERENCE not in (reason := report.longrepr[2]):
            terminal.write_line(f"\n{report.nodeid} must run. {reason}", red=True)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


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
def _built(tmp_path_factory):
    study = small_study(tmp_path_factory.mktemp("built") / "study")
    study.run()
    study.commit("Build")
    return study


@pytest.fixture(scope="session")
def _looked(_built, tmp_path_factory):
    study = _built.copy(tmp_path_factory.mktemp("looked") / "study")
    study.sequester("register", "test", "external")
    study.run()
    study.commit("Look")
    return study


@pytest.fixture
def built(_built, tmp_path):
    """A small committed study that has run once: its sets are frozen and sealed."""
    return _built.copy(tmp_path / "study")


@pytest.fixture
def looked(_looked, tmp_path):
    """The same study after one pre-specified look at `test` and at the cohort `north`."""
    return _looked.copy(tmp_path / "study")
