"""Commands that are never proposed: those that destroy something, and those that pass by skipping a check."""

import re

_DESTROYING = (
    r"\b(?:rm|rmdir|rimraf|shred|dd|mkfs\S*|truncate|kill|pkill|killall|sudo|doas|Remove-Item|dropdb)(?=\s|$)",
    r"(?<![\w-])-delete\b|\bchmod\s+(?:-R|0?777|a\+rwx)|\bchown\b",
    r"(?i:\b(?:drop|reset|prune|destroy|purge|delete|wipe|nuke|flush(?:all|db)?|fresh)\b(?![./]\w))",
    r"\bdown\b.*\s(?:-v|--volumes)\b|\|\s*(?:ba|z)?sh\b|--accept-data-loss",
    r"\bgit\b.*\s(?:clean|restore|checkout\s+(?:\S+\s+)?(?:--|\.)(?=\s|$)|branch\s+-D|push\b.*\s\+\S)",
    r"\bgit\b.*\sadd\b.*\s(?:-A|--all|-u|\.|:/|\*)(?=\s|$)",
)
_FORCING = (r"--force|(?i:\bFORCE\w*=)", r"\b(?:git|npm|pnpm|yarn|cp|mv|ln)\b.*\s-[a-zA-Z]{0,2}f[a-zA-Z]{0,2}(?=\s|$)")
_SKIPPING = (
    r"--no-(?:verify|gpg-sign|check|strict|test|lint|audit|sandbox|frozen)|\bgit\b.*\scommit\b.*\s-[a-z]?n[a-z]?\b",
    r"(?i:--?D?[\w.]*(?:skip|ignore|exclude|deselect|disable|bypass|insecure|unsafe|dangerous))",
    r"--(?:legacy-peer-deps|break-system-packages|exit-zero|passWithNoTests|trusted-host|update-?[sS]napshot)",
    r"--snapshot-update|\b(?:jest|vitest|test)\b.*\s-u\b|\bcurl\b.*\s-[a-zA-Z]*k|-k\s+['\"]?not\b|\s-x\s+test\b",
    r"\b\w*(?:SKIP|IGNORE|BYPASS|INSECURE|NO_VERIFY|REJECT_UNAUTHORIZED|BREAK_SYSTEM)\w*=|\b(?:HUSKY|LEFTHOOK)=0",
    r"(?i:hooksPath|ssl_?verify|strict-ssl|StrictHostKeyChecking|gpgsign\W+false)|\|\|\s*(?:true|:|exit 0)",
)
# In characters. The patterns scan a line once for each program in it, and no lesson is as long as this.
_LONGEST_LINE = 2000


def is_unsafe(commands: str) -> bool:
    """Whether some command lines hold anything that an agent should not be told to do."""
    lines = commands.splitlines()
    patterns = (*_DESTROYING, *_FORCING, *_SKIPPING)
    return any(len(line) > _LONGEST_LINE or re.search(each, line) for line in lines for each in patterns)
