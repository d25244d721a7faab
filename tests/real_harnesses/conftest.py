"""These tests start real harnesses, so they run only where `make test-harnesses` puts them: with no network."""

import os

import pytest

from tests.real_harnesses.drivers import DRIVERS
from tests.real_harnesses.model import Model
from tests.real_harnesses.namespace import MARK, require_loopback_only

collect_ignore_glob = [] if os.environ.get(MARK) else ["*"]


@pytest.fixture
def agent(request, tmp_path):
    """A harness with a home of its own and a scripted model, in a project that has a store but no setup."""
    require_loopback_only()
    with Model() as model:
        driver = DRIVERS[request.param](tmp_path, model)
        yield driver
        driver.stop()
