import pytest

from tests.project import Project


@pytest.fixture
def team(tmp_path, repo):
    """A repository of lessons, which every project sees as `team`."""
    team = Project(tmp_path / "lessons")
    team.git("init", "-q")
    team.init().commit()
    repo.open().stores.add("team", team.path)
    return team
