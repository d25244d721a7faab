"""Connecting a project to a live store, and looking after it."""

import os
from typing import Annotated, get_args

from goldenfish.commands.base import Commands, command
from goldenfish.core.records.decode import choice
from goldenfish.core.records.results import Presence
from goldenfish.core.records.values import Result
from goldenfish.live import LIVE, VARIABLE, client, project_folder
from goldenfish.live.access import Address, Role, new_key, setuser_command
from goldenfish.live.cache import INDEXES
from goldenfish.live.client import Live
from goldenfish.protocol.live_store import not_connected
from goldenfish.store import disk
from goldenfish.store.config import changing_user_config, read_user_config, table_in
from goldenfish.store.renewals import RENEWALS
from goldenfish.store.state import CACHE


class LiveStatus(Result):
    """`connected` says whether the server answered just now. If it did not, `agents` are as they were last seen.

    `url` has no password, and is None where the project has no live store. `outbox` counts the records that wait.
    """

    connected: bool = False
    url: str | None = None
    encrypted: bool = False
    agents: list[Presence] = []
    outbox: int = 0


class LiveKey(Result):
    key: str


class LiveAcl(Result):
    command: str


class LiveCommands(Commands):
    """Share takes, lessons, handoffs and notes with agents on other machines, through Redis or Valkey."""

    @command('fish live connect "redis://127.0.0.1:6379/0?project=shop"')
    def connect(self, url: Annotated[str, "Such as redis://host:6379/0?project=shop; - reads it."]) -> LiveStatus:
        """Use a live store for this project. The URL is kept in your own config, and never in the project."""
        Address(url)
        workspace = self._workspace_as_it_is()
        workspace.live = live = Live(workspace.store, url.strip(), is_joining=True)
        live.sync(workspace)
        with changing_user_config(self._caller.environment, is_secret=True) as config:
            table_in(config, LIVE, self._caller.environment)[project_folder(workspace.store)] = live.url
        if self._caller.environment.get(VARIABLE, live.url) not in ("", live.url):
            workspace.warn(f"{VARIABLE} is set, and is used in place of this URL for as long as it is")
        return _status_of(live)

    @command("fish live disconnect")
    def disconnect(self) -> LiveStatus:
        """Stop using the live store, and delete its cache. What waits in the outbox stays there."""
        workspace = self._workspace_as_it_is()
        if not isinstance(workspace.live, Live):
            return LiveStatus()
        environment, project = self._caller.environment, project_folder(workspace.store)
        if project in table_in(read_user_config(environment), LIVE, environment):
            with changing_user_config(environment) as config:
                del config[LIVE][project]
        for folder in (workspace.live.cache.folder, RENEWALS, *(f"{CACHE}/{name}" for name in INDEXES.values())):
            if os.path.isdir(path := workspace.store.path(folder)):
                disk.remove_folder(path)
        if self._caller.environment.get(VARIABLE):
            workspace.warn(f"{VARIABLE} is set, so commands will go on using the live store until it is unset")
        return LiveStatus(outbox=workspace.live.outbox.count())

    @command("fish live status")
    def status(self) -> LiveStatus:
        """Show who works on what, and what waits to be sent."""
        workspace = self._workspace_as_it_is()
        if not isinstance(workspace.live, Live):
            return LiveStatus()
        workspace.live.try_to_sync(workspace, client.WRITE_SECONDS, "nobody")
        workspace.live.raise_any_misconfiguration()
        return _status_of(workspace.live)

    @command("fish live sync")
    def sync(self) -> LiveStatus:
        """Deliver the outbox and bring the cache up to date, now. Run it last in a job that is about to be deleted."""
        workspace = self._workspace_as_it_is()
        if not isinstance(workspace.live, Live):
            raise not_connected()
        workspace.live.sync(workspace)
        return _status_of(workspace.live)

    @command("fish live key")
    def key(self) -> LiveKey:
        """Make a random key for GOLDENFISH_LIVE_KEY. It is stored nowhere."""
        return LiveKey(key=new_key())

    @command("fish live acl ci --role writer")
    def acl(
        self, name: Annotated[str, "The user's name."], *, role: Annotated[Role, "What the user may do."]
    ) -> LiveAcl:
        """Print the server command that makes a user for this project alone. An administrator adds >PASSWORD to it."""
        choice(get_args(Role), "role", role)
        live = self._workspace_as_it_is().live
        if not isinstance(live, Live):
            raise not_connected()
        return LiveAcl(command=setuser_command(Address(live.url), name, role))


def _status_of(live: Live) -> LiveStatus:
    return LiveStatus(
        connected=not live.contact.problem,
        url=str(Address(live.url)),
        encrypted=live.cache.state.is_encrypted,
        agents=live.agents_at_work(),
        outbox=live.outbox.count(),
    )
