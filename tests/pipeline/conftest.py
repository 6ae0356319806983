import pytest

from support.studies import StudyFolder


@pytest.fixture(scope="session")
def _registered(_built, made_once):
    def make(root):
        study = _built.copy(root)
        study.dvc("commit", "--force")
        study.commit("Lock")
        study.sequester("register", "test")
        study.commit("Register")

    return StudyFolder(made_once("registered", make))


@pytest.fixture(scope="session")
def _evaluated(_registered, made_once):
    return StudyFolder(made_once("evaluated", lambda root: _registered.copy(root).dvc("repro")))


@pytest.fixture
def registered(_registered, tmp_path):
    """A committed study with a dvc.lock, whose next `dvc repro` is the look at `test`."""
    return _registered.copy(tmp_path / "study")


@pytest.fixture
def evaluated(_evaluated, tmp_path):
    """The same study after that `dvc repro`, with the look not yet committed."""
    return _evaluated.copy(tmp_path / "study")
