"""What waits to be sent to the live store: a file for each write, beside the Bubbles, which git ignores."""

import os
import time

import orjson

from goldenfish.live.posts import Erasures, Post
from goldenfish.records.ids import new_id
from goldenfish.records.values import Json
from goldenfish.store import disk
from goldenfish.store.folder import OUTBOXES, Folder

_POSTS, _READS = ".posts", ".reads"


class Outbox:
    """A file's name starts with `project`, so that nothing meant for one project is ever sent to another."""

    def __init__(self, store: Folder, project: str) -> None:
        self._store = store
        self._project = project

    def add(self, posts: list[Post]) -> None:
        self._write(f"{self._project}-{time.time_ns()}-{new_id()}{_POSTS}", posts)

    def add_reads(self, names: list[str], at: str) -> None:
        token = new_id()
        body = orjson.dumps({"token": token, "names": names, "at": at})
        disk.replace(self._path(f"{self._project}-{token}{_READS}"), body, durable=False)

    @property
    def has_posts(self) -> bool:
        return bool(self._files(_POSTS))

    def count(self) -> int:
        return sum(map(len, self.posts().values()))

    def posts(self) -> dict[str, list[Post]]:
        """The posts in each file, oldest first."""
        return {file: self._posts_in(file) for file in self._files(_POSTS)}

    def reads(self) -> dict[str, Json | None]:
        return {file: _reads_from(disk.read(self._path(file))) for file in self._files(_READS)}

    def remove(self, files: list[str]) -> None:
        disk.remove_all(map(self._path, files))

    def scrub(self, erasures: Erasures) -> None:
        for file, posts in self.posts().items():
            if len(kept := [post for post in posts if not erasures.cover(post.record)]) < len(posts):
                self._write(file, kept)

    def _posts_in(self, file: str) -> list[Post]:
        try:
            return [Post.from_json(orjson.loads(line)) for line in (disk.read(self._path(file)) or b"").splitlines()]
        except ValueError:
            self._store.warn(f"{OUTBOXES}/{file} is damaged, so its records will reach others only through git")
            return []

    def _write(self, file: str, posts: list[Post]) -> None:
        disk.replace(self._path(file), b"".join(post.as_bytes() + b"\n" for post in posts))

    def _files(self, ending: str) -> list[str]:
        names = (entry.name for entry in self._store.entries(OUTBOXES))
        return [name for name in names if name.startswith(self._project) and name.endswith(ending)]

    def _path(self, file: str) -> str:
        return os.path.join(self._store.path(OUTBOXES), file)


def _reads_from(data: bytes | None) -> Json | None:
    try:
        body = orjson.loads(data or b"")
        return {"token": str(body["token"]), "names": [*map(str, body["names"])], "at": str(body["at"])}
    except (ValueError, LookupError, TypeError):
        return None
