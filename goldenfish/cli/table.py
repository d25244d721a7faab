"""Every command, in the order of `--help`. A new one needs its method and a row here."""


class Command:
    """The places are strings, so that a module is imported only when its command runs.

    `method` is under `goldenfish.commands`, unless it starts with `cli.`. `view` is the function under `cli.views` that
    prints the result. A plain write needs only a `verb`, which comes before the id. A test runs each of the
    `examples`, and the help of a group shows the first. Their ids are the starts of made-up ones.
    """

    def __init__(self, method: str, *examples: str, view: str = "writes.written", verb: str = "") -> None:
        self.method = method if method.startswith("cli.") else f"commands.{method}"
        self.examples, self.view, self.verb = examples, view, verb


# Help does not list the commands under this topic, but each still has its own --help.
PLUMBING = "For other programs"

TOPICS = {
    "Every day": {
        "recall": Command(
            "recall.RecallCommands.recall",
            'fish recall why did we pick postgres --also "database decision"',
            "pytest 2>&1 | fish recall --error -",
            "fish recall --file src/billing.py --kind decision",
            view="recall.hits",
        ),
        "learn rule": Command(
            "learn.Learn.rule",
            'fish learn rule "Run make lint first: CI rejects unformatted code" --before "git commit"',
            'fish learn rule "Never edit a merged migration: add a new one" --file "db/migrations/**"',
            'fish learn rule "Answer in Japanese" --store personal',
            verb="Learned",
        ),
        "learn recipe": Command(
            "learn.Learn.recipe",
            'fish learn recipe "Cut a release" --step "make test" --step "git tag"',
            verb="Learned",
        ),
        "learn fix": Command(
            "learn.Learn.fix",
            'fish learn fix "No yaml" --error "No module named \'yaml\'" --solution "uv add pyyaml"',
            'pytest 2>&1 | fish learn fix "The database is down" --error - --solution "make db"',
            verb="Learned",
        ),
        "learn decision": Command(
            "learn.Learn.decision",
            'fish learn decision "Use Postgres" --context "We need transactions"',
            verb="Learned",
        ),
        "learn fact": Command(
            "learn.Learn.fact",
            'fish learn "Use uv, not pip"',
            'fish learn fact "Amounts are whole cents" --file src/billing.py',
            "fish learn fact --subject api --relation hosted_on --object Fly --replace",
            verb="Learned",
        ),
        "rules": Command("context.ContextCommands.rules", "fish rules", view="work.rules"),
        "context": Command(
            "context.ContextCommands.brief",
            "fish context",
            'fish context "invoice export" --changed --budget 800',
            view="work.brief",
        ),
        "why": Command(
            "records.RecordCommands.why", "fish why src/billing.py:1", "fish why src/billing.py", view="records.why"
        ),
        "log": Command(
            "records.RecordCommands.log",
            'fish log --since "last week"',
            "fish log --file src -n 5",
            view="records.log",
        ),
        "status": Command("status.StatusCommands.status", "fish status", view="work.status"),
        "show": Command(
            "records.RecordCommands.show", "fish show 7c41", "fish show 7c41 --history", view="records.whole"
        ),
        "list": Command(
            "records.RecordCommands.list",
            "fish list -n 10",
            "fish list --kind fix --since 7d",
            "fish list --flag stale",
            view="records.listing",
        ),
        "ui": Command("cli.terminal.Terminal.ui", "fish ui", 'fish ui "source:notes.md"'),
    },
    "Track the work": {
        "task add": Command(
            "tasks.Tasks.add",
            'fish task add "Export invoices" --priority 8',
            'fish task add "Document it" --parent 5925',
            verb="Added",
        ),
        "task list": Command("tasks.Tasks.list", "fish task list", view="work.tasks"),
        "task next": Command("tasks.Tasks.next", "fish task next --take", view="writes.next_task"),
        "task start": Command("tasks.Tasks.start", "fish task start 5925", verb="Started"),
        "task fail": Command(
            "tasks.Tasks.fail",
            'pytest 2>&1 | fish task fail --error - --tried "pip install yaml"',
            verb="Recorded a failed attempt at",
        ),
        "task done": Command(
            "tasks.Tasks.done", 'fish task done --result "Added pyyaml to the dependencies"', verb="Finished"
        ),
        "task drop": Command("tasks.Tasks.drop", "fish task drop 5925", verb="Dropped"),
        "task defer": Command("tasks.Tasks.defer", "fish task defer 5925", verb="Deferred"),
        "task take": Command("tasks.Tasks.take", "fish task take 5925", verb="Took"),
        "backlog list": Command("tasks.Tasks.backlog", "fish backlog", view="work.backlog"),
        "session save": Command(
            "sessions.Sessions.save", 'fish session save --next "Write the tests" --share', verb="Saved"
        ),
        "session end": Command(
            "sessions.Sessions.end",
            'fish session end --done "The exporter works" --next "Document it"',
            verb="Ended the session with",
        ),
        "session resume": Command(
            "sessions.Sessions.resume",
            "fish session resume",
            "fish session resume --from reviewer",
            view="work.resumed",
        ),
        "session list": Command("sessions.Sessions.list", "fish session list", view="work.sessions"),
        "note add": Command("sessions.Notes.add", 'fish note add "Staging is down until noon" --ttl 2h', verb="Added"),
        "note extend": Command("sessions.Notes.extend", "fish note extend 3f2a --ttl 1h", verb="Extended"),
        "note promote": Command("sessions.Notes.promote", "fish note promote 3f2a --to castle", verb="Promoted"),
        "note drop": Command("sessions.Notes.drop", "fish note drop 3f2a", verb="Dropped"),
        "turn add": Command(
            "sessions.Turns.add", 'fish turn add "I will start with the tests." --role assistant', verb="Added"
        ),
    },
    "Correct a memory": {
        "review list": Command("review.Review.list", "fish review", "fish review list --json", view="upkeep.proposals"),
        "review each": Command("cli.terminal.Terminal.review_each", "fish review each", view="upkeep.reviewed"),
        "review accept": Command(
            "review.Review.accept",
            "fish review accept b81d",
            'fish review accept b81d --set solution="make db"',
            view="upkeep.reviewed",
        ),
        "review reject": Command("review.Review.reject", "fish review reject b81d", view="upkeep.reviewed"),
        "keep": Command("review.KeepCommands.keep", 'fish keep 3f2a --text "Staging resets at noon"', verb="Kept"),
        "feedback": Command(
            "editing.EditCommands.feedback",
            "fish feedback 7c41 worked",
            'fish feedback 7c41 failed --note "Not on macOS"',
            verb="Recorded",
        ),
        "edit": Command("editing.EditCommands.edit", 'fish edit 7c41 --set solution="uv add pyyaml"', verb="Edited"),
        "pin": Command("corrections.CorrectionCommands.pin", "fish pin 7c41", view="writes.pinned"),
        "unpin": Command("corrections.CorrectionCommands.unpin", "fish unpin 7c41", view="writes.unpinned"),
        "forget": Command(
            "corrections.CorrectionCommands.forget",
            'fish forget 7c41 --reason "We no longer use YAML"',
            "fish forget --source notes/ --dry-run",
            "fish forget --source notes/ --yes",
            view="writes.forgot",
        ),
        "restore": Command(
            "corrections.CorrectionCommands.restore",
            "fish restore e308",
            "fish restore --source notes/ --yes",
            view="writes.restored",
        ),
        "erase": Command("corrections.CorrectionCommands.erase", "fish erase 7c41 --yes", verb="Erased"),
    },
    "Set up": {
        "init": Command(
            "cli.terminal.Terminal.init",
            "fish init",
            "fish init --all --private",
            "fish init --trunk develop",
            view="upkeep.initialised",
        ),
        "follow": Command(
            "importing.ImportCommands.follow",
            "fish follow",
            "fish follow docs CLAUDE.md --no-commits",
            view="upkeep.following",
        ),
        "unfollow": Command("importing.ImportCommands.unfollow", "fish unfollow --commits", view="upkeep.following"),
        "setup": Command(
            "installation.InstallationCommands.setup",
            "fish setup claude-code",
            "fish setup codex --mcp --dry-run",
            view="upkeep.setup",
        ),
        "off": Command("installation.InstallationCommands.off", "fish off", view="upkeep.switched"),
        "on": Command("installation.InstallationCommands.on", "fish on", view="upkeep.switched"),
        "uninstall": Command(
            "cli.terminal.Terminal.uninstall",
            "fish uninstall --dry-run",
            "fish uninstall --store --yes",
            view="upkeep.uninstalled",
        ),
        "import": Command(
            "importing.ImportCommands.import_file",
            "fish import docs/adr CLAUDE.md",
            "fish import . --format git --dry-run",
            view="upkeep.imported",
        ),
        "reflect": Command(
            "installation.InstallationCommands.reflect",
            "fish reflect --history",
            "fish reflect --dry-run",
            view="upkeep.reflected",
        ),
        "live connect": Command(
            "live.LiveCommands.connect", 'fish live connect "redis://127.0.0.1:6379/0?project=shop"', view="upkeep.live"
        ),
        "live disconnect": Command("live.LiveCommands.disconnect", "fish live disconnect", view="upkeep.disconnected"),
        "live status": Command("live.LiveCommands.status", "fish live status", view="upkeep.live"),
        "live sync": Command("live.LiveCommands.sync", "fish live sync", view="upkeep.live"),
        "live key": Command("live.LiveCommands.key", "fish live key", view="upkeep.live_key"),
        "live acl": Command("live.LiveCommands.acl", "fish live acl ci --role writer", view="upkeep.live_acl"),
    },
    "Organise": {
        "scope new": Command("scopes.Scopes.new", "fish scope new backend/login-bug", verb="Opened"),
        "scope switch": Command("scopes.Scopes.switch", "fish scope switch backend", verb="Switched to"),
        "scope pause": Command("scopes.Scopes.pause", "fish scope pause backend", verb="Paused"),
        "scope close": Command("scopes.Scopes.close", "fish scope close backend", verb="Closed"),
        "scope list": Command("scopes.Scopes.list", "fish scope list", view="work.scopes"),
        "scope link": Command("scopes.Scopes.link", "fish scope link backend billing", verb="Linked"),
        "scope merge": Command("scopes.Scopes.merge", "fish scope merge billing backend", verb="Merged into"),
        "scope split": Command("scopes.Scopes.split", "fish scope split backend backend/export 7c41", verb="Split off"),
        "summary set": Command(
            "scopes.Summaries.set", 'fish summary set "A billing service in Python" --for workspace', verb="Set"
        ),
        "entity show": Command("entities.Entities.show", "fish entity show checkout --hops 2", view="work.entity"),
        "entity alias": Command("entities.Entities.alias", "fish entity alias checkout レジ", verb="Learned"),
        "entity list": Command("entities.Entities.list", "fish entity list", view="work.entities"),
        "store add": Command(
            "stores.Stores.add",
            "fish store add team ../lessons",
            "fish store add team ../lessons --read-only --for ..",
            view="upkeep.stores",
            verb="Linked",
        ),
        "store remove": Command("stores.Stores.remove", "fish store remove api", view="upkeep.unlinked"),
        "store list": Command("stores.Stores.list", "fish store list", view="upkeep.stores"),
        "move": Command("stores.MoveCommands.move", "fish move 7c41 --store personal", view="writes.moved"),
    },
    "Look after the store": {
        "doctor": Command("doctor.DoctorCommands.doctor", "fish doctor", "fish doctor --fix", view="upkeep.diagnosis"),
        "consolidate": Command(
            "consolidation.ConsolidationCommands.consolidate",
            "fish consolidate --dry-run",
            "fish consolidate --fold",
            view="upkeep.consolidation",
        ),
        "diff": Command(
            "diff.DiffCommands.diff",
            "fish diff",
            "fish diff HEAD~1",
            "fish diff HEAD~1..HEAD",
            view="upkeep.changes",
        ),
        "export": Command(
            "importing.ImportCommands.export",
            "fish export > backup.jsonl",
            "fish export --kind fix --tag ci > fixes.jsonl",
        ),
    },
    PLUMBING: {
        "hook": Command("cli.terminal.Terminal.hook"),
        "mcp": Command("cli.terminal.Terminal.mcp"),
        "merge-driver": Command("diff.MergeDriver.merge_driver"),
    },
}
COMMANDS = {name: command for commands in TOPICS.values() for name, command in commands.items()}
FIRST_WORDS = frozenset(name.partition(" ")[0] for name in COMMANDS)
