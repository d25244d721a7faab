"""A project says the same thing many times. Of old copies, translations and repeats, recall gives the current one."""

import re
from collections import Counter
from collections.abc import Iterable
from math import inf

from goldenfish.formats.tags import OUTDATED, REVERTS, reverting_tags
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry
from goldenfish.search.keys import key
from goldenfish.search.ranking.query import Query
from goldenfish.search.ranking.signals import Scored

# The factor for an outdated page, a reverted commit, and a page that has a more fitting edition.
_NOT_CURRENT = 0.5
# What tells one edition of a page from another, as a folder or at the end of a file's name.
_LANGUAGE = r"(?:en|ja|jp|zh|cn|tw|ko|kr|de|fr|es|pt|ru|it|tr|vi|pl|uk|ar|fa|nl)(?:[-_](?:[a-z]{2}|han[st]))?"
_VERSION = r"(?:v|version-?)\d[\d.x]*|\d+\.[\dx.]+"
_OLD = r"_?(?:old|archived?|archives|legacy|deprecated|obsolete|backup|bak)"
_EDITION = rf"(?<![^/])({_LANGUAGE}|{_VERSION}|{_OLD})/|[._-]({_LANGUAGE}|{_OLD})(?=\.\w+$)"
_HOLDS_EDITIONS = r"(?<![^/])(?:(?:versioned_)?docs?|i18n|locales?|translations?|docusaurus-[\w-]+|current|latest)/"
_UNSPACED_LANGUAGES = ("ja", "jp", "zh", "cn", "tw", "ko", "kr")
# A text repeats another if that has this share of its pairs of words. Shorter ones may agree by chance.
_REPEATED, _FEWEST_PAIRS = 0.8, 8


def favour_the_current(catalog: Catalog, query: Query, hits: list[Scored]) -> None:
    undone = reverted(catalog, [hit.entry for hit in hits])
    paths = {hit.entry.document for hit in hits} - {""}
    # Editions of a page start their file's name alike, and most searches find no two such.
    names = {path: re.split("[._-]", path.rpartition("/")[2])[0] for path in paths}
    counts = Counter(names.values())
    editions = {path: _edition_of(path, query) for path in paths if counts[names[path]] > 1}
    best = dict(sorted(editions.values()))
    for hit in hits:
        page, fitness = editions.get(hit.entry.document, ("", ()))
        if hit.entry.id in undone or OUTDATED in hit.entry.record.tags or fitness < best.get(page, ()):
            hit.factors["current"] = _NOT_CURRENT


def _edition_of(path: str, query: Query) -> tuple[str, tuple[float, ...]]:
    """Name the page that a path is an edition of, and rank the edition: by its language, and then by its version."""
    path = path.lower()
    language = "en"
    version: tuple[float, ...] = (inf,)
    for mark in map("".join, re.findall(_EDITION, path)):
        if re.fullmatch(_LANGUAGE, mark):
            language = mark[:2]
        else:
            version = tuple(map(float, re.findall(r"\d+", mark))) or (-1.0,)
    # A query in another language than English finds its own pages by their words, even at half the score.
    fits = language == "en" if query.first_line.isascii() else language in _UNSPACED_LANGUAGES
    return re.sub(_HOLDS_EDITIONS, "", re.sub(_EDITION, "", path)), (fits, *version)


def reverted(catalog: Catalog, entries: list[Entry]) -> set[str]:
    """Find the commits among the entries that a later one reverts, unless that one was reverted in its turn."""
    commits = {
        entry: reverting_tags(entry.record.commit or "", entry.record.headline())
        for entry in entries
        if entry.source == "commit"
    }
    if commits and REVERTS not in catalog.remembered:  # few commits are reverts, and one look finds them all
        catalog.remembered[REVERTS] = set(catalog.values("tag", starting=REVERTS))
    named = (tag for tags in commits.values() for tag in tags if tag in catalog.remembered[REVERTS])
    reverts = catalog.having(*(key("tag", tag) for tag in named))
    undone = set()
    for entry, tags in commits.items():
        later = [
            each for each in reverts if each.millisecond >= entry.millisecond and not tags.isdisjoint(each.record.tags)
        ]
        if later and len(reverted(catalog, later)) < len(later):
            undone.add(entry.id)
    return undone


def repeats(entry: Entry, others: Iterable[Entry]) -> bool:
    """Tell whether a section, a commit or a turn says only what one of the others does. A stored lesson never does."""
    if not entry.source or len(entry.word_pairs) < _FEWEST_PAIRS:
        return False
    return any(len(entry.word_pairs & other.word_pairs) >= _REPEATED * len(entry.word_pairs) for other in others)
