"""What the reason for closing an issue says: nothing, that the work was done, or that it never was."""

import re

_EMPTY = ("", "closed", "done", "completed", "complete", "fixed", "resolved")

_LEAD = r"\W*(?:(?:clos(?:ed|ing)|marked|resolved)\W+(?:as\W+)?)?(?:(?:this|it)(?: is|'s| was) )?(?:an? )?"
# Each of these is a verdict only if the clause ends there: "Duplicate of bd-4", but not "Duplicate rows are gone".
_VERDICT = (
    r"dup(?:e|licated?)?|obsolete[d]?|outdated|stale|invalid|rejected|declined|cancell?ed|abandoned|dropped|skipped"
    r"|withdrawn|descoped|deferred|postponed|super[sc]eded|unnecessary|mistake|false (?:positive|alarm)|test issue"
)
_CLAUSE_END = r"\s*(?:$|[.,:;(—–#]|-\s)| (?:of|by|to|until|because|since|as|for now|in favou?r|per)\b| \w+-[\w.]*\d"
_PHRASE = (
    r"(?:won'?t|will not)[ _-]?(?:be )?(?:fix|do|implement)|not (?:going to |be )?(?:doing|do|fixing|implementing)\b"
    r"|(?:not|no longer)[ _-](?:planned|needed|required|relevant|applicable|necessary|pursuing)|not (?:a bug|an issue)"
    r"|(?:can'?t|can ?not|could(?:n'?t| not)|unable to) repro|not reproducible|out[ -]of[ -]scope|by design"
    r"|work(?:s|ing) as (?:intended|designed)|decided (?:against|not to)"
    r"|(?:created|filed|opened) (?:by mistake|in error)"
    r"|not (?:implemented|done|started)|(?:moved|merged|folded|split) (?:in)?to \w+-[\w.]*\d|tracked (?:in|by)\b"
)
_JAPANESE = (
    r"(?:対応|実装|修正|実施|再現)(?:しない|しません|せず|不要|できず|できない)"
    r"|(?:重複|不要|中止|却下|見送り|取り下げ|延期|保留|対象外|スコープ外|仕様(?:通り|どおり))"
    r"(?:$|[。、:：（( ]|のため|につき|です|(?:と|に)(?:なっ|なり|する|し))"
)
_NOT_DONE = re.compile(rf"(?i){_LEAD}(?:(?:{_VERDICT})(?:{_CLAUSE_END})|{_PHRASE})")
_NOT_DONE_IN_JAPANESE = re.compile(_JAPANESE)
_JUDGED_LENGTH = 200


def says_nothing(reason: str) -> bool:
    return reason.lower().rstrip(".") in _EMPTY


def says_not_done(reason: str) -> bool:
    """Judge by the reason's opening. Japanese gives its verdict at the end of a clause, so the first is searched."""
    opening = reason[:_JUDGED_LENGTH].partition("\n")[0].replace("’", "'").strip()
    first_clause = re.split("[。、]", opening)[0]
    return bool(_NOT_DONE.match(opening) or _NOT_DONE_IN_JAPANESE.search(first_clause))
