"""The tags by which a reader of documents or commits tells the search that something no longer holds."""

import re

from goldenfish.core.records.ids import short_hash

OUTDATED = "outdated"
# How the tag of a revert starts. The rest names the commit that it undoes.
REVERTS = "reverts:"

_SHORTEST_HASH = 7
_NOT_CURRENT = r"out[- ]?dated|out[- ]of[- ]date|deprecated|obsolete|superseded|archived|unmaintained"
# A page must say so of itself. That a function or an option is deprecated is ordinary news.
_CALLS_ITSELF_OUTDATED = (
    r"(?im)\b(?:this|these) (?:\w+ )?(?:page|doc|document|documentation|docs|guide|article|file|readme|tutorial|notes"
    rf"|instructions|content|information|design|spec|plan|runbook)\** (?:is|are|has been|have been) "
    rf"\W*(?:now |largely )?(?:{_NOT_CURRENT}|no longer (?:maintained|updated|accurate|current|valid|up))"
    rf"|^\W*(?:(?:status|warning|note)\W+)?(?:{_NOT_CURRENT})(?:\W*$|\W*(?:[:.!—]|- )\W*(?:see|use|please|this|moved))"
    rf"|^#.*[(\[](?:{_NOT_CURRENT})[)\]]|^(?:{_NOT_CURRENT}): true"
    r"|(?:この|本)(?:ページ|ドキュメント|文書|記事|手順書?|資料|ガイド)(?:の(?:内容|情報))?は[^。\n]{0,20}"
    r"(?:古い|古く|廃止|非推奨|(?:更新|保守|メンテナンス)されていません)"
)


def calls_itself_outdated(opening: str) -> bool:
    return bool(re.search(_CALLS_ITSELF_OUTDATED, opening))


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
