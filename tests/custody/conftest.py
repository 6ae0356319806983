import pytest

from support.teams import Team

GOAL = {"evaluation.goals": [{"set": "test", "metric": "auc", "above": 0.6}]}


@pytest.fixture(scope="session")
def _registered(tmp_path_factory):
    team = Team.start(tmp_path_factory.mktemp("registered") / "team")
    team.register(GOAL)
    return team


@pytest.fixture(scope="session")
def _evaluated(_registered, tmp_path_factory):
    team = _registered.copy(tmp_path_factory.mktemp("evaluated") / "team")
    team.look()
    team.hand_back()
    team.developer.push()
    return team


@pytest.fixture(scope="session")
def _all_withheld(tmp_path_factory):
    team = Team.start(tmp_path_factory.mktemp("withheld") / "team", "--withhold", "all")
    team.developer.change_plan(GOAL)
    return team


@pytest.fixture
def registered(_registered, tmp_path):
    """A team whose test set, with its labels withheld, waits for the custodian."""
    return _registered.copy(tmp_path / "team")


@pytest.fixture
def evaluated(_evaluated, tmp_path):
    """The same team after the look, with the report pushed."""
    return _evaluated.copy(tmp_path / "team")


@pytest.fixture
def all_withheld(_all_withheld, tmp_path):
    """A team whose vault keeps the whole test set, and who have registered nothing."""
    return _all_withheld.copy(tmp_path / "team")
