"""Whatever is done in whatever order, the Bubble keeps to its caps, and no task or turn is lost or shown twice."""

import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from goldenfish import GoldenfishError
from goldenfish.store import disk
from tests.project import Clock, Project, ids

CAPACITY, DIALOGUE = 3, 60
ANY = st.integers(0, 1000)


class BubbleMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.project = Project(tempfile.mkdtemp()).init()
        self.project.configure(f"[bubble]\ncapacity = {CAPACITY}\ndialogue_tokens = {DIALOGUE}")
        self.memory = self.project.open(clock=Clock())
        self.open_tasks, self.turns, self.snapshots = [], {}, []

    def teardown(self):
        disk.remove_folder(self.project.path)

    def pick(self, number):
        return self.open_tasks[number % len(self.open_tasks)]

    def attempt(self, move):
        before = self.project.files()
        try:
            return move()
        except GoldenfishError as error:
            assert error.code == "refused"
            assert self.project.files() == before

    @rule(priority=st.integers(1, 10), parent=st.none() | ANY, after=st.none() | ANY, backlog=st.booleans())
    def add(self, priority, parent, after, backlog):
        parent, after = (None if n is None or not self.open_tasks else self.pick(n) for n in (parent, after))
        if added := self.attempt(
            lambda: self.memory.tasks.add(
                "Task", priority=priority, parent=parent, after=[after] if after else [], backlog=backlog
            )
        ):
            self.open_tasks.append(added.id)

    @precondition(lambda self: self.open_tasks)
    @rule(verb=st.sampled_from(["start", "take", "defer", "done", "drop"]), number=ANY)
    def move(self, verb, number):
        change = self.attempt(lambda: getattr(self.memory.tasks, verb)(self.pick(number)))
        if change and verb in ("done", "drop"):
            self.open_tasks = [id for id in self.open_tasks if id not in (change.id, *change.moved)]

    @rule()
    def take_next(self):
        self.attempt(lambda: self.memory.tasks.next(take=True))

    @rule(words=st.integers(1, 60))
    def talk(self, words):
        self.turns[self.memory.turns.add("word " * words).id] = "word " * words

    @rule(verb=st.sampled_from(["save", "end"]))
    def save(self, verb):
        self.snapshots.append(getattr(self.memory.sessions, verb)().id)

    @precondition(lambda self: self.snapshots)
    @rule(number=ANY)
    def resume(self, number):
        self.attempt(lambda: self.memory.sessions.resume(self.snapshots[-10:][number % len(self.snapshots[-10:])]))

    @invariant()
    def holds(self):
        bubble = self.memory.status().bubble
        held = [task.id for task in bubble.tasks if task.status in ("pending", "active")]
        assert len(held) <= CAPACITY
        assert bubble.dialogue_tokens <= DIALOGUE
        assert bubble.current in (None, *held)
        assert sorted(held + ids(self.memory.tasks.backlog().tasks)) == sorted(self.open_tasks)
        assert sorted((turn.id, turn.text) for turn in self.memory.list(kind="turn").records) == sorted(
            self.turns.items()
        )


TestBubble = pytest.mark.slow(BubbleMachine.TestCase)
TestBubble.settings = settings(max_examples=30, stateful_step_count=25)
