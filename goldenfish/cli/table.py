"""Every command, in the order of `--help`. A new one needs its method and a row here."""


class Command:
    """The places are strings, so that a module is imported only when its command runs.

    `method` is under `goldenfish.commands`, unless it starts with `cli.` or `ui.`. `view` is the function under
    `cli.views` that prints the result. A plain write needs only a `verb`, which comes before the id.
    """

    def __init__(self, method: str, *, view: str = "writes.written", verb: str = "") -> None:
        self.method = method if method.startswith(("cli.", "ui.")) else f"commands.{method}"
        self.view, self.verb = view, verb


# Help does not list the commands under this topic, but each still has its own --help.
PLUMBING = "For other programs"

TOPICS = {
    "Every day": {
        "recall": Command("recall.RecallCommands.recall", view="recall.hits"),
        "learn rule": Command("learn.Learn.rule", verb="Learned"),
        "learn recipe": Command("learn.Learn.recipe", verb="Learned"),
        "learn fix": Command("learn.Learn.fix", verb="Learned"),
        "learn decision": Command("learn.Learn.decision", verb="Learned"),
        "learn fact": Command("learn.Learn.fact", verb="Learned"),
        "rules": Command("context.ContextCommands.rules", view="work.rules"),
        "context": Command("context.ContextCommands.brief", view="work.brief"),
        "why": Command("records.RecordCommands.why", view="records.why"),
        "log": Command("records.RecordCommands.log", view="records.log"),
        "status": Command("status.StatusCommands.status", view="work.status"),
        "show": Command("records.RecordCommands.show", view="records.whole"),
        "list": Command("records.RecordCommands.list", view="records.listing"),
        "ui": Command("ui.command.UiCommand.ui"),
    },
    "Track the work": {
        "task add": Command("tasks.Tasks.add", verb="Added"),
        "task list": Command("tasks.Tasks.list", view="work.tasks"),
        "task next": Command("tasks.Tasks.next", view="writes.next_task"),
        "task start": Command("tasks.Tasks.start", verb="Started"),
        "task fail": Command("tasks.Tasks.fail", verb="Recorded a failed attempt at"),
        "task done": Command("tasks.Tasks.done", verb="Finished"),
        "task drop": Command("tasks.Tasks.drop", verb="Dropped"),
        "task defer": Command("tasks.Tasks.defer", verb="Deferred"),
        "task take": Command("tasks.Tasks.take", verb="Took"),
        "backlog list": Command("tasks.Tasks.backlog", view="work.backlog"),
        "session save": Command("sessions.Sessions.save", verb="Saved"),
        "session end": Command("sessions.Sessions.end", verb="Ended the session with"),
        "session resume": Command("sessions.Sessions.resume", view="work.resumed"),
        "session list": Command("sessions.Sessions.list", view="work.sessions"),
        "note add": Command("sessions.Notes.add", verb="Added"),
        "note extend": Command("sessions.Notes.extend", verb="Extended"),
        "note promote": Command("sessions.Notes.promote", verb="Promoted"),
        "note drop": Command("sessions.Notes.drop", verb="Dropped"),
        "turn add": Command("sessions.Turns.add", verb="Added"),
    },
    "Correct a memory": {
        "review list": Command("review.Review.list", view="upkeep.proposals"),
        "review each": Command("cli.terminal.Terminal.review_each", view="upkeep.reviewed"),
        "review accept": Command("review.Review.accept", view="upkeep.reviewed"),
        "review reject": Command("review.Review.reject", view="upkeep.reviewed"),
        "keep": Command("review.KeepCommands.keep", verb="Kept"),
        "feedback": Command("editing.EditCommands.feedback", verb="Recorded"),
        "edit": Command("editing.EditCommands.edit", verb="Edited"),
        "pin": Command("corrections.CorrectionCommands.pin", view="writes.pinned"),
        "unpin": Command("corrections.CorrectionCommands.unpin", view="writes.unpinned"),
        "forget": Command("corrections.CorrectionCommands.forget", view="writes.forgot"),
        "restore": Command("corrections.CorrectionCommands.restore", view="writes.restored"),
        "erase": Command("corrections.CorrectionCommands.erase", verb="Erased"),
    },
    "Set up": {
        "init": Command("cli.terminal.Terminal.init", view="upkeep.initialised"),
        "follow": Command("following.FollowCommands.follow", view="upkeep.following"),
        "unfollow": Command("following.FollowCommands.unfollow", view="upkeep.following"),
        "setup": Command("installation.InstallationCommands.setup", view="upkeep.setup"),
        "off": Command("installation.InstallationCommands.off", view="upkeep.switched"),
        "on": Command("installation.InstallationCommands.on", view="upkeep.switched"),
        "uninstall": Command("cli.terminal.Terminal.uninstall", view="upkeep.uninstalled"),
        "import": Command("importing.ImportCommands.import_file", view="upkeep.imported"),
        "reflect": Command("installation.InstallationCommands.reflect", view="upkeep.reflected"),
        "live connect": Command("live.LiveCommands.connect", view="upkeep.live"),
        "live disconnect": Command("live.LiveCommands.disconnect", view="upkeep.disconnected"),
        "live status": Command("live.LiveCommands.status", view="upkeep.live"),
        "live sync": Command("live.LiveCommands.sync", view="upkeep.live"),
        "live key": Command("live.LiveCommands.key", view="upkeep.live_key"),
        "live acl": Command("live.LiveCommands.acl", view="upkeep.live_acl"),
    },
    "Organise": {
        "scope new": Command("scopes.Scopes.new", verb="Opened"),
        "scope switch": Command("scopes.Scopes.switch", verb="Switched to"),
        "scope pause": Command("scopes.Scopes.pause", verb="Paused"),
        "scope close": Command("scopes.Scopes.close", verb="Closed"),
        "scope list": Command("scopes.Scopes.list", view="work.scopes"),
        "scope link": Command("scopes.Scopes.link", verb="Linked"),
        "scope merge": Command("scopes.Scopes.merge", verb="Merged into"),
        "scope split": Command("scopes.Scopes.split", verb="Split off"),
        "summary set": Command("scopes.Summaries.set", verb="Set"),
        "entity show": Command("entities.Entities.show", view="work.entity"),
        "entity alias": Command("entities.Entities.alias", verb="Learned"),
        "entity list": Command("entities.Entities.list", view="work.entities"),
        "store add": Command("stores.Stores.add", view="upkeep.stores", verb="Linked"),
        "store remove": Command("stores.Stores.remove", view="upkeep.unlinked"),
        "store list": Command("stores.Stores.list", view="upkeep.stores"),
        "move": Command("stores.MoveCommands.move", view="writes.moved"),
    },
    "Look after the store": {
        "doctor": Command("doctor.DoctorCommands.doctor", view="upkeep.diagnosis"),
        "consolidate": Command("consolidation.ConsolidationCommands.consolidate", view="upkeep.consolidation"),
        "diff": Command("diff.DiffCommands.diff", view="upkeep.changes"),
        "export": Command("importing.ImportCommands.export"),
    },
    PLUMBING: {
        "hook": Command("cli.terminal.Terminal.hook"),
        "mcp": Command("cli.terminal.Terminal.mcp"),
        "merge-driver": Command("diff.MergeDriver.merge_driver"),
    },
}
COMMANDS = {name: command for commands in TOPICS.values() for name, command in commands.items()}
FIRST_WORDS = frozenset(name.partition(" ")[0] for name in COMMANDS)
