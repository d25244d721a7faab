"""The Python API. Its methods are the commands themselves: see `goldenfish.commands`."""

import builtins
import os
from typing import Self, Unpack

from goldenfish.commands.consolidation import ConsolidationCommands
from goldenfish.commands.context import ContextCommands
from goldenfish.commands.corrections import CorrectionCommands
from goldenfish.commands.diff import DiffCommands
from goldenfish.commands.doctor import DoctorCommands
from goldenfish.commands.editing import EditCommands
from goldenfish.commands.entities import Entities
from goldenfish.commands.following import FollowCommands
from goldenfish.commands.importing import ImportCommands
from goldenfish.commands.installation import InitOptions, InstallationCommands, start
from goldenfish.commands.learn import Learn
from goldenfish.commands.live import LiveCommands
from goldenfish.commands.recall import RecallCommands
from goldenfish.commands.records import RecordCommands
from goldenfish.commands.review import KeepCommands, Review
from goldenfish.commands.scopes import Scopes, Summaries
from goldenfish.commands.sessions import Notes, Sessions, Turns
from goldenfish.commands.status import StatusCommands
from goldenfish.commands.stores import MoveCommands, Stores
from goldenfish.commands.tasks import Tasks
from goldenfish.core.caller import Caller
from goldenfish.core.records.time import Clock, system_clock
from goldenfish.store.places import inside_project, is_named_store, store_of
from goldenfish.store.state import STORE_NAME


class Memory(
    RecallCommands,
    ContextCommands,
    RecordCommands,
    StatusCommands,
    KeepCommands,
    EditCommands,
    CorrectionCommands,
    MoveCommands,
    ImportCommands,
    FollowCommands,
    DiffCommands,
    ConsolidationCommands,
    DoctorCommands,
    InstallationCommands,
):
    """One agent's handle on a store. Get one from `Memory.init` or `Memory.open`; it holds nothing open."""

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.learn = Learn(caller)
        self.review = Review(caller)
        self.tasks = Tasks(caller)
        self.turns = Turns(caller)
        self.sessions = Sessions(caller)
        self.notes = Notes(caller)
        self.scopes = Scopes(caller)
        self.stores = Stores(caller)
        self.live = LiveCommands(caller)
        self.summaries = Summaries(caller)
        self.entities = Entities(caller)

    @classmethod
    def init(
        cls,
        project_folder: str | os.PathLike[str] = ".",
        *,
        agent: str | None = None,
        clock: Clock = system_clock,
        **options: Unpack[InitOptions],
    ) -> Self:
        """Make `.memory/` in a folder, or complete the one that is there."""
        root = inside_project(os.path.join(os.path.realpath(project_folder), STORE_NAME))
        caller = Caller(clock=clock)
        cls(caller)._run(lambda: start(root, caller, options))
        memory = cls.open(root, agent=agent, clock=clock)
        memory._caller.warnings = caller.warnings
        return memory

    @classmethod
    def open(
        cls, folder: str | os.PathLike[str] | None = None, *, agent: str | None = None, clock: Clock = system_clock
    ) -> Self:
        """Open the store that a folder is, or the nearest above it. With none, find it as a command does."""
        path = None if folder is None else os.fspath(folder)
        if path and not is_named_store(path):
            path = store_of(Caller(folder=path, environment={**os.environ, "GOLDENFISH_DIR": ""}))
        memory = cls(Caller(path, agent, clock))
        # A missing store, a bad config or a newer format is refused here and now.
        memory._caller.directory = memory._run(memory._workspace_as_it_is).store.root
        return memory

    @property
    def path(self) -> str:
        """The store's folder."""
        return store_of(self._caller)

    @property
    def warnings(self) -> builtins.list[str]:
        """What the last call would have printed to standard error."""
        return self._caller.warnings
