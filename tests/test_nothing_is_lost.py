"""Two clones write, run hooks, clean, pull, merge and consolidate in a seeded random order."""

import json
import random
import shutil

import pytest

from tests.project import found, ids


class Team:
    def __init__(self, repo, seed):
        self.random = random.Random(seed)
        self.clones = [repo, repo.clone("mate").init()]
        # For each acknowledged write, a word that only it has, and the clones that have it.
        self.words = {}
        # Hooks' dialogue is not tracked, so `git clean` takes it away by right.
        self.dialogue = {clone: [] for clone in self.clones}
        self.count = 0

    def word(self):
        self.count += 1
        return f"w{self.count}x{self.count}"

    def write(self, clone):
        memory, word = clone.open(), self.word()
        learn = self.random.choice([memory.learn.fact, memory.learn.decision, memory.learn.fix, None])
        learn(f"About {word}") if learn else memory.tasks.add(f"About {word}", backlog=True)
        self.words[word] = {clone}

    def repeat(self, clone):
        """Near-duplicates that both clones have, and of which each prefers another."""
        word = self.word()
        pair = [clone.open().learn.fact(text).id for text in (f"Run the {word} first.", f"run {word} first")]
        self.words[word] = {clone}
        self.pull(self.other(clone))
        for each, preferred in zip(self.clones, pair, strict=True):
            each.open().feedback(preferred, "worked")

    def edit(self, clone):
        if records := clone.open().list(kind=["fact", "decision", "task"]).records:
            clone.open().edit(self.random.choice(records).id, {"tags": [f"t{self.random.randrange(9)}"]})

    def branch_and_merge(self, clone):
        clone.commit()
        clone.git("switch", "-qC", "topic")
        self.random.choice([self.write, self.edit, lambda each: each.open().consolidate()])(clone)
        clone.commit()
        clone.git("switch", "-q", "main")
        self.random.choice([self.write, lambda each: each.open().consolidate()])(clone)
        clone.commit()
        clone.git("merge", "-q", "--no-edit", "topic")

    def session(self, clone):
        word = self.word()
        transcript = clone.path.parent / f"{word}.jsonl"
        line = {"type": "user", "uuid": word, "sessionId": word, "message": {"role": "user", "content": f"Said {word}"}}
        transcript.write_text(json.dumps(line) + "\n")
        for event in ("SessionStart", "SessionEnd"):
            payload = {"hook_event_name": event, "session_id": word, "transcript_path": str(transcript)}
            clone.run("hook", "claude-code", feed=json.dumps(payload))
        self.dialogue[clone].append(word)

    def clean(self, clone):
        clone.commit()
        clone.git("clean", "-fdxq")
        self.dialogue[clone] = []

    def delete_cache(self, clone):
        shutil.rmtree(clone.store / ".cache", ignore_errors=True)

    def consolidate(self, clone):
        clone.open().consolidate(fold=self.random.random() < 0.5)

    def other(self, clone):
        return self.clones[clone is self.clones[0]]

    def pull(self, clone):
        other = self.other(clone)
        for each in (other, clone):
            each.commit()
        clone.git("pull", "-q", "--no-rebase", "--no-edit", other.path, "main")
        for having in self.words.values():
            if other in having:
                having.add(clone)

    def check(self, clone):
        memory = clone.open()
        records = memory.list().records
        assert (len(set(ids(records))), memory.warnings) == (len(records), [])
        served = " ".join(record.headline() for record in records if record.kind not in ("summary", "page", "snapshot"))
        words = [word for word, having in self.words.items() if clone in having] + self.dialogue[clone]
        assert [word for word in words if word not in served] == []
        assert all(found(memory, word) for word in words[-2:])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_acknowledged_record_is_lost_or_hidden(repo, seed):
    team = Team(repo, seed)
    steps = [team.repeat, team.edit, team.branch_and_merge, team.session, team.clean, team.delete_cache]
    steps = 2 * [*steps, *(2 * [team.write, team.consolidate, team.pull])]
    team.random.shuffle(steps)
    for step in steps:
        clone = team.random.choice(team.clones)
        step(clone)
        team.check(clone)
    for clone in team.clones:
        clone.open().consolidate()
    for clone in team.clones:
        team.pull(clone)
        team.check(clone)
    assert all(len(having) == 2 for having in team.words.values())
