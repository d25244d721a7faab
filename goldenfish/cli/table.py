"""Where each command is declared. A module is imported only when its command runs."""

# name: (module under goldenfish, class, method). `cli.terminal` adds what only a command line has.
COMMANDS = {
    "init": ("cli.terminal", "Terminal", "init"),
    "status": ("commands.status", "StatusCommands", "status"),
    "recall": ("commands.recall", "RecallCommands", "recall"),
    "context": ("commands.context", "ContextCommands", "brief"),
    **{
        name: ("commands.records", "RecordCommands", name) for name in ("list", "show", "feedback", "forget", "restore")
    },
    **{name: ("cli.terminal", "Terminal", name) for name in ("edit", "erase")},
    **{f"learn {name}": ("commands.learn", "Learn", name) for name in ("recipe", "fix", "decision", "fact")},
    **{
        f"task {name}": ("commands.tasks", "Tasks", name)
        for name in ("add", "list", "next", "start", "fail", "done", "drop", "defer", "take")
    },
    "backlog list": ("commands.tasks", "Tasks", "backlog"),
    "turn add": ("commands.turns", "Turns", "add"),
    **{f"session {name}": ("commands.sessions", "Sessions", name) for name in ("save", "end", "resume", "list")},
    **{f"note {name}": ("commands.notes", "Notes", name) for name in ("add", "extend", "promote", "drop")},
    **{
        f"scope {name}": ("commands.scopes", "Scopes", name)
        for name in ("new", "switch", "pause", "close", "list", "link", "merge", "split")
    },
    "summary set": ("commands.summaries", "Summaries", "set"),
    **{f"entity {name}": ("commands.entities", "Entities", name) for name in ("show", "alias", "list")},
    "import": ("cli.terminal", "Terminal", "import_files"),
    **{
        name: ("commands.upkeep", "UpkeepCommands", name)
        for name in ("export", "diff", "consolidate", "doctor", "setup")
    },
    **{name: ("cli.terminal", "Terminal", name.replace("-", "_")) for name in ("hook", "mcp", "merge-driver")},
}
FIRST_WORDS = frozenset(name.partition(" ")[0] for name in COMMANDS)
