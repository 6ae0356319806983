import pytest


@pytest.fixture(scope="session")
def _registered(_built, tmp_path_factory):
    study = _built.copy(tmp_path_factory.mktemp("registered") / "study")
    study.dvc("commit", "--force")
    study.commit("Lock")
    study.sequester("register", "test")
    study.commit("Register")
    return study


@pytest.fixture(scope="session")
def _evaluated(_registered, tmp_path_factory):
    study = _registered.copy(tmp_path_factory.mktemp("evaluated") / "study")
    study.dvc("repro")
    return study


@pytest.fixture
def registered(_registered, tmp_path):
    """A committed study with a dvc.lock, whose next `dvc repro` is the look at `test`."""
    return _registered.copy(tmp_path / "study")


@pytest.fixture
def evaluated(_evaluated, tmp_path):
    """The same study after that `dvc repro`, with the look not yet committed."""
    return _evaluated.copy(tmp_path / "study")
