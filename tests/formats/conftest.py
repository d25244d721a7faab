import json
import os

import pytest

from goldenfish.core.caller import Caller
from goldenfish.formats.source import Item, Skip
from goldenfish.formats.walk import read_path


class Folder:
    """A project folder in which to save files and read them back."""

    def __init__(self, path):
        self.path = path
        self.caller = Caller(environment={**os.environ, "HOME": str(path.parent)}, folder=str(path))

    def save(self, name, content):
        """Bytes and text are saved as they are, and a list as JSON Lines."""
        if isinstance(content, list):
            content = "".join(json.dumps(line) + "\n" for line in content)
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, path, format=None):
        found = list(read_path(str(path), format, str(self.path), self.caller))
        return [item.body for item in found if isinstance(item, Item)], [s for s in found if isinstance(s, Skip)]

    def bodies(self, name, content, format=None):
        bodies, skips = self.read(self.save(name, content), format)
        assert skips == []
        return bodies


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    return Folder(tmp_path / "project")
