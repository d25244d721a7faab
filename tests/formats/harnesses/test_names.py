import os

import pytest

from goldenfish.agents.setup.harnesses import HARNESSES
from goldenfish.formats.harnesses import NAMES, harness_of_shell, user_folder
from goldenfish.formats.harnesses.payloads import event_of
from goldenfish.formats.harnesses.transcripts import READERS


@pytest.mark.parametrize("name", NAMES)
def test_each_job_knows_every_harness(name):
    assert (event_of(name, {}).harness, READERS[name].harness, HARNESSES[name].name) == (name, name, name)
    assert user_folder(name, "home", {}).startswith("home")


def test_a_harness_is_known_by_the_variables_of_its_shell(monkeypatch):
    assert harness_of_shell(os.environ) is None
    monkeypatch.setenv("CODEX_SESSION_ID", "1")
    assert harness_of_shell(os.environ) == "codex"
