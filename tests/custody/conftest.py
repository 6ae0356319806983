import pytest

from support.teams import Team

GOAL = {"evaluation.goals": [{"set": "test", "metric": "auc", "above": 0.6}]}


@pytest.fixture(scope="session")
def _registered(made_once):
    return Team(made_once("registered-team", lambda root: Team.start(root).register(GOAL)))


@pytest.fixture(scope="session")
def _evaluated(_registered, made_once):
    def make(root):
        team = _registered.copy(root)
        team.look()
        team.hand_back(report=True)
        team.developer.push()

    return Team(made_once("evaluated-team", make))


@pytest.fixture(scope="session")
def _all_withheld(made_once):
    def make(root):
        Team.start(root, "--withhold", "all").developer.change_plan(GOAL)

    return Team(made_once("withheld-team", make))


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
