"""The tags by which a reader of documents or commits tells the search that something no longer holds."""

import re

from goldenfish.core.records.ids import short_hash

OUTDATED = "outdated"
# How the tag of a revert starts. The rest names the commit that it undoes.
REVERTS = "reverts:"

_SHORTEST_HASH = 7


def tags_of_revert(subject: str, body: str) -> list[str]:
    """Name the commits that a commit reverts: by their hashes, or else by the subject that it quotes."""
    if hashes := re.findall(r"(?i)\breverts commit\s+([0-9a-f]{7,})", body):
        return [_by_hash(each) for each in dict.fromkeys(hashes)]
    quoted = re.match(r'(?i)revert:? "(.+)"', subject)
    return [_by_subject(quoted[1])] if quoted else []


def reverting_tags(hash: str, subject: str) -> set[str]:
    """Give the tags of which a revert of this commit has one."""
    return {_by_hash(hash), _by_subject(subject)}


def _by_hash(hash: str) -> str:
    return f"{REVERTS}{hash[:_SHORTEST_HASH].lower()}"


def _by_subject(subject: str) -> str:
    """A squash merge adds the number of its pull request."""
    return f"{REVERTS}{short_hash(subject.partition(' (#')[0])}"
