"""Agents in separate clones of one repository."""

from tests.project import Clock


class Team:
    def __init__(self, repo, monkeypatch):
        self.repo, self.clock, self.tasks = repo, Clock(), []
        self._monkeypatch = monkeypatch
        self.configure("")

    def configure(self, settings, max_age="0s"):
        self.repo.configure(f'[live]\nmax_age = "{max_age}"\n{settings}')
        self.repo.commit()

    def add_tasks(self, count):
        lines = [{"kind": "task", "id": f"t{n:03}", "title": f"Task {n}"} for n in range(count)]
        self.repo.open().import_file(self.repo.write("tasks.jsonl", lines))
        self.tasks = [line["id"] for line in lines]
        self.repo.commit()

    def use(self, url, *keys):
        self._monkeypatch.setenv("GOLDENFISH_LIVE", url)
        self._monkeypatch.setenv("GOLDENFISH_LIVE_KEY", ",".join(keys))

    def member(self, name, branch=None, clock=None):
        """Give a `Memory`, with its clone as `project`."""
        project = self.repo.clone(name)
        if branch:
            project.git("switch", "-qc", branch)
        memory = project.open(agent=name, **({"clock": clock} if clock else {}))
        memory.project = project
        return memory


def pull(memory, other):
    other.project.commit()
    memory.project.git("pull", "-q", "--no-rebase", "--no-edit", other.project.path, "HEAD")
