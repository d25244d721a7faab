"""How help and the command reference arrange the commands, and an example of each. A test runs every example."""

ABOUT = "Memory for coding agents and the developers beside them, kept as plain files in the repository."

# The first word of each command, under its purpose, with the everyday ones first.
TOPICS = {
    "Every day": ("recall", "learn", "context", "status", "show", "list"),
    "Track the work": ("task", "backlog", "session", "note", "turn"),
    "Correct a memory": ("review", "feedback", "edit", "pin", "unpin", "forget", "restore", "erase"),
    "Set up": ("init", "follow", "unfollow", "setup", "import", "reflect"),
    "Organise": ("scope", "summary", "entity"),
    "Look after the store": ("doctor", "consolidate", "diff", "export"),
}
# Other programs call these. Help does not list them, but each still has its own --help.
PLUMBING = ("hook", "mcp", "merge-driver")

FIRST_STEPS = ("fish init", 'fish learn "Use uv, not pip"', 'fish recall "pip or uv"')

# A group of commands shows the first example of each of its members. The ids are the starts of made-up ones.
EXAMPLES = {
    "recall": (
        'fish recall "why did we pick postgres"',
        "pytest 2>&1 | fish recall --error -",
        "fish recall --file src/billing.py --kind decision",
    ),
    "learn fact": (
        'fish learn "Use uv, not pip"',
        'fish learn fact "Amounts are whole cents" --file src/billing.py --pin',
        "fish learn fact --subject api --relation hosted_on --object Fly --replace",
    ),
    "learn fix": (
        'fish learn fix "No yaml" --error "No module named \'yaml\'" --solution "uv add pyyaml"',
        'pytest 2>&1 | fish learn fix "The database is down" --error - --solution "make db"',
    ),
    "learn decision": ('fish learn decision "Use Postgres" --context "We need transactions"',),
    "learn recipe": ('fish learn recipe "Cut a release" --step "make test" --step "git tag"',),
    "reflect": ("fish reflect --history", "fish reflect --dry-run"),
    "review list": ("fish review", "fish review list --json"),
    "review each": ("fish review each",),
    "review accept": ("fish review accept b81d", 'fish review accept b81d --set solution="make db"'),
    "review reject": ("fish review reject b81d",),
    "context": ("fish context", 'fish context "invoice export" --changed --budget 800'),
    "status": ("fish status",),
    "show": ("fish show 7c41", "fish show 7c41 --history"),
    "list": ("fish list -n 10", "fish list --kind fix --since 7d", "fish list --flag stale"),
    "task add": ('fish task add "Export invoices" --priority 8', 'fish task add "Document it" --parent 5925'),
    "task list": ("fish task list",),
    "task next": ("fish task next --take",),
    "task start": ("fish task start 5925",),
    "task fail": ('pytest 2>&1 | fish task fail --error - --tried "pip install yaml"',),
    "task done": ('fish task done --result "Added pyyaml to the dependencies"',),
    "task drop": ("fish task drop 5925",),
    "task defer": ("fish task defer 5925",),
    "task take": ("fish task take 5925",),
    "backlog list": ("fish backlog",),
    "session save": ('fish session save --next "Write the tests" --share',),
    "session end": ('fish session end --done "The exporter works" --next "Document it"',),
    "session resume": ("fish session resume", "fish session resume --from reviewer"),
    "session list": ("fish session list",),
    "note add": ('fish note add "Staging is down until noon" --ttl 2h',),
    "note extend": ("fish note extend 3f2a --ttl 1h",),
    "note promote": ("fish note promote 3f2a --to castle",),
    "note drop": ("fish note drop 3f2a",),
    "turn add": ('fish turn add "I will start with the tests." --role assistant',),
    "feedback": ("fish feedback 7c41 worked", 'fish feedback 7c41 failed --note "Not on macOS"'),
    "edit": ('fish edit 7c41 --set solution="uv add pyyaml"',),
    "forget": (
        'fish forget 7c41 --reason "We no longer use YAML"',
        "fish forget --source notes/ --dry-run",
        "fish forget --source notes/ --yes",
    ),
    "pin": ("fish pin 7c41",),
    "unpin": ("fish unpin 7c41",),
    "restore": ("fish restore e308", "fish restore --source notes/ --yes"),
    "erase": ("fish erase 7c41 --yes",),
    "init": ("fish init", "fish init --trunk develop"),
    "setup": ("fish setup claude-code", "fish setup codex --mcp --dry-run"),
    "follow": ("fish follow", "fish follow docs CLAUDE.md --no-commits"),
    "unfollow": ("fish unfollow --commits",),
    "import": ("fish import docs/adr CLAUDE.md", "fish import . --format git --dry-run"),
    "scope new": ("fish scope new backend/login-bug",),
    "scope switch": ("fish scope switch backend",),
    "scope pause": ("fish scope pause backend",),
    "scope close": ("fish scope close backend",),
    "scope list": ("fish scope list",),
    "scope link": ("fish scope link backend billing",),
    "scope merge": ("fish scope merge billing backend",),
    "scope split": ("fish scope split backend backend/export 7c41",),
    "summary set": ('fish summary set "A billing service in Python" --for workspace',),
    "entity show": ("fish entity show checkout --hops 2",),
    "entity alias": ("fish entity alias checkout レジ",),
    "entity list": ("fish entity list",),
    "doctor": ("fish doctor", "fish doctor --fix"),
    "consolidate": ("fish consolidate --dry-run", "fish consolidate --fold"),
    "diff": ("fish diff", "fish diff HEAD~1"),
    "export": ("fish export > backup.jsonl", "fish export --kind fix --tag ci > fixes.jsonl"),
}
