import os
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parent.parent


def pytest_configure():
    """Keep the tests off the network, and away from the user's git and DVC settings."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "DVC_"))]:
        del os.environ[name]
    os.environ.update(
        DVC_NO_ANALYTICS="1",
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_CONFIG_NOSYSTEM="1",
        OMP_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
    )


@pytest.fixture(scope="session")
def reference():
    """The folder of public data and values computed in R, which is kept outside the project."""
    folder = PROJECT.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the reference data (../shared/reference) is not beside this checkout")
    return folder
