"""reStructuredText and AsciiDoc give what Markdown gives."""

import random
from string import punctuation

import pytest

from goldenfish.core.errors import GoldenfishError
from goldenfish.formats.documents import markups
from goldenfish.formats.source import Item
from goldenfish.formats.walk import read_path

RST = """\
.. _top:

=======
 Tides
=======

Daily.

.. _limits:

:mod:`feed` の制限
------------------

Run this::

    Not a title
    -----------

* a list

Retries
~~~~~~~

.. note:: Three.

Contents
--------

.. toctree::

   other
"""
ASCIIDOC = """\
// A comment.
= Tides
:toc:

Daily.

[[limits]]
== :mod:`feed` の制限

[source,sh]
----
== Not a title
----

Retries
~~~~~~~

NOTE: Three.

== Contents

include::other.adoc[]
"""


def items(folder, name, text, format=None):
    found = read_path(str(folder.save(name, text)), format, str(folder.path), folder.caller)
    return [item for item in found if isinstance(item, Item)]


@pytest.mark.parametrize(
    ("name", "text", "lines", "code"),
    [
        ("a.rst", RST, [3, 11, 21], "Run this::\n\n    Not a title\n    -----------\n\n* a list"),
        ("a.adoc", ASCIIDOC, [2, 8, 15], "[source,sh]\n----\n== Not a title\n----"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_sections_keep_their_path_their_text_and_their_line(folder, name, text, lines, code, line_end):
    found = items(folder, name, text.replace("\n", line_end))
    paths, _, texts = zip(*(item.body["text"].partition("\n\n") for item in found), strict=True)
    assert paths == ("Tides", "Tides > :mod:`feed` の制限", "Tides > :mod:`feed` の制限 > Retries")
    assert (texts[:2], [item.line for item in found]) == (("Daily.", code), lines)


RST_BODY = "\n\nContext\n-------\n\nSlow.\n\nDecision\n--------\n\nCache.\n"
ASCIIDOC_BODY = "\n\n== Context\n\nSlow.\n\n== Decision\n\nCache.\n"
RST_FIELDS = [
    ":Status: Rejected\n:Date: 2026-01-05",
    "Status\n------\n\n**Rejected** *2026-01-05*",
    "+--------+------------+\n| Status | Rejected   |\n"
    "+--------+------------+\n| Date   | 2026-01-05 |\n+--------+------------+",
    "======  ==========\nStatus  Rejected\nDate    2026-01-05\n======  ==========",
    ".. list-table::\n   :widths: 25 75\n\n   * - Status\n     - Rejected\n   * - Date\n     - 2026-01-05",
]
ASCIIDOC_FIELDS = [
    ":status: rejected\n:revdate: 2026-01-05",
    "\nStatus:: Rejected\nDate:: 2026-01-05",
    "\n*Status:* Rejected +\n*Date:* 2026-01-05 +",
    '\n[cols="1,3"]\n|===\n| Status | Rejected\n| Date | 2026-01-05\n|===',
    "\n|===\nh|Status\n|Rejected\n\nh|Date\n|2026-01-05\n|===",
]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.rst", f"3. Cache\n========\n\n{fields}{RST_BODY}") for fields in RST_FIELDS]
    + [("a.adoc", f"= 3. Cache\n{fields}{ASCIIDOC_BODY}") for fields in ASCIIDOC_FIELDS],
)
def test_a_decision_is_read_in_each_markup(folder, name, text):
    [body] = folder.bodies(name, text)
    assert (body["title"], body["status"], body["created_at"][:10]) == ("Cache", "rejected", "2026-01-05")
    assert (body["context"], body["decision"]) == ("Slow.", "Cache.")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", ".. meta::\n   :description: The feed\n   :keywords: sea, ops\n\nTides\n=====\n\nDaily.\n"),
        ("a.adoc", "= Tides\n:description: The feed\n:keywords: sea, ops\n\nDaily.\n"),
    ],
)
def test_a_header_is_front_matter(folder, name, text):
    [body] = folder.bodies(name, text)
    assert (body["text"], body["tags"]) == ("Tides — The feed\n\nDaily.", ["sea", "ops"])


@pytest.mark.parametrize("directive", [".. include:: {}", ".. raw:: html\n   :file: {}", "1. .. include:: {}"])
def test_a_directive_reads_no_other_file(folder, directive):
    other = folder.save("other.inc", "Private\n=======\n\nwords\n")
    [body] = folder.bodies("a.rst", f"Tides\n=====\n\nDaily.\n\n{directive.format(other)}\n")
    assert body["text"] == f"Tides\n\nDaily.\n\n{directive.format(other)}"


@pytest.mark.parametrize(("format", "text"), [("rst", "Tides\n=====\n\nDaily.\n"), ("asciidoc", "= Tides\n\nDaily.\n")])
def test_the_format_names_the_markup_of_text_files(folder, format, text):
    folder.save("a.txt", text)
    assert [body["text"] for body in folder.read(folder.path, format)[0]] == ["Tides\n\nDaily."]


@pytest.mark.parametrize("line", ["* item", "| verse", ":field: value", "  quoted"])
def test_an_underline_does_not_overline_what_follows_it(line):
    sections = markups.parse(["Tides", "=" * 20, line, "=" * 20], "rst", "a.rst").sections
    assert [section.heading for section in sections] == ["", "Tides"]


def test_the_deepest_sections_and_lists_are_read():
    lines = [line for mark in punctuation for line in ("Title", mark * 5, "")]
    lines += [line for mark in punctuation for line in (mark * 5, "Title", mark * 5, "")]
    lines += ["1. " * 500 + "item", "", "- " * 500 + "item", "", *(" " * depth + "* item" for depth in range(500))]
    assert [section.level for section in markups.parse(lines, "rst", "a.rst").sections] == list(range(65))


def test_too_long_a_document_is_refused_by_name(folder, monkeypatch):
    monkeypatch.setattr(markups, "MOST_RST_LINES", 10)
    with pytest.raises(GoldenfishError, match=r"big\.rst is over the limit of 10 lines"):
        folder.read(folder.save("big.rst", "line\n" * 20))


PIECES = [
    *("", "", "", "# Decision Log", "## Decision", "## Status", "## Troubleshooting", "### Solution", "== Context"),
    *("=======", "-------", "~~~~", "----", "---", "```", "|===", "| Date | Decision |", "|-|-|", "| a |", "|", "||"),
    *("Status:", "**Problem:** x", "**Fix**", "[2026-01-05] - x", "* 2026-01-05", ".. list-table::", "   * - a", "x::"),
    *("Title", "  indented", "1. item", ":field: x", "a\x0cb", "Superseded by ADR-1", "== ==", "| Error | Fix |"),
]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["decisions.md", "troubleshooting.md", "adr-1.md", "a.rst", "decisions.adoc"])
def test_any_jumble_of_markup_is_read_with_distinct_refs_and_real_lines(folder, name):
    generator = random.Random(1)
    for _ in range(150):
        lines = ["Words.", *generator.choices(PIECES, k=25)]
        found = items(folder, name, "\n".join(lines))
        assert len({item.body["ref"] for item in found}) == len(found)
        assert all(1 <= item.line <= len(lines) for item in found)
