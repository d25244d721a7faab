"""Where projects usually keep what a newcomer, or an agent, has to know."""

import posixpath
import re

from goldenfish.catalog.following.paths import FollowedPaths, above, inside
from goldenfish.catalog.following.walk import Walk
from goldenfish.store.store import Store

# By the start of the name, at the top of the project or in `.github/`. So `README.ja.md` counts too.
_GUIDE = re.compile(
    r"(?i)(?:\.github/)?(?:readme|contributing|architecture|design|develop(?:ment|ing|ers?)?|hacking|testing|building"
    r"|install(?:ation)?|setup|releas(?:e|ing)|deploy(?:ment|ing)?|conventions|style(?:[-_]?guide)?|faq|runbook"
    r"|copilot-instructions)(?:[._-][^/]*)?\.\w+"
)
# By the whole name, in any folder.
_ANYWHERE = re.compile(
    r"(?:AGENTS?|CLAUDE|GEMINI)\.md|\.(?:cursor|windsurf|cline)rules"
    r"|(?i:troubleshoot(?:ing)?|known[-_]issues|decisions|decision[-_]?log|トラブルシューティング)(?:\.[\w-]+)+"
)
_FOLDER = re.compile(
    r"(?i)(?:.*/)?(?:docs?|documentation|adrs?|decisions|decision[-_]records|architecture[-_]decisions?|troubleshooting"
    r"|runbooks?|memory-bank|\.(?:claude|cursor|windsurf|roo|agents?)/rules|\.clinerules|\.github/instructions"
    r"|\.kiro/steering)"
)
# What lies in these is someone else's, or is only there to be tested with.
_NOT_OURS = re.compile(
    r"(?i)(?:^|/)(?:vendor(?:ed)?|third[-_]?party|external|tests?|__tests__|testdata|fixtures|examples?|templates?)/"
)


def usual_paths(store: Store) -> list[str]:
    """Find the project's usual documents. A folder of them is given whole, so that a new one is followed too."""
    top = posixpath.dirname(store.place_in_project) or "."  # in a monorepo, the store may be one package's
    documents = Walk(store, FollowedPaths([top])).listing().documents
    found = {_usual_path(document.removeprefix(f"{top}/")) for document in documents}
    return sorted((inside(top, path) for path in found if path), key=lambda path: (path.count("/"), path))


def _usual_path(document: str) -> str | None:
    """Give the path by which a document is followed, if it is one of the usual."""
    path = next((folder for folder in reversed(above(document)) if _FOLDER.fullmatch(folder)), None)
    if not path and (_GUIDE.fullmatch(document) or _ANYWHERE.fullmatch(posixpath.basename(document))):
        path = document
    return None if not path or _NOT_OURS.search(path) else path
