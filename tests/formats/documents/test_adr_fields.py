"""A decision's status, date, number and links, wherever and however they are written."""

import pytest

from goldenfish.core.records.ids import id_for_ref

BODY = "\n## Context\n\nSlow.\n\n## Decision\n\nCache.\n\n## Consequences\n\nStale reads.\n"
PROSE = ("Slow.", "Cache.", "Stale reads.")
DAY = "2026-01-05T12:00:00Z"


def prose_of(body):
    return body.get("context"), body.get("decision"), body.get("consequences")


def with_status(folder, wording, name="0004-cache.md"):
    [body] = folder.bodies(name, f"# Cache\n\n## Status\n\n{wording}\n{BODY}")
    return body


@pytest.mark.parametrize(
    "opening",
    [
        "| Status | Date | Author(s) |\n|:--|:--|:--|\n| Rejected | 2026-01-05 | [@ops](https://example.com) |",
        "Date | Status\n---|---\n2026-01-05 | Rejected",
        "| | |\n|---|---|\n| **Date** | 5 Jan 2026 |\n| **Status** | Rejected |\n| Superseded by: | N/A |\n| PR | |",
        "| Field | Value |\n|---|---|\n| Status | Rejected |\n| Date | 2026-01-05 |",
        "| Status | Rejected |\n|---|---|\n| Date | 2026-01-05 |",
        "**Status:** Rejected · **Date:** 2026-01-05",
        "> Date: 2026-01-05 | Status: Rejected",
        "**Status**\n\nRejected\n\n**Date:**\n2026-01-05",
        "## Metadata\n\n- Status: Rejected\n- Date: 2026-01-05",
        "## Status\n\n### Rejected\n\n### Date\n\n2026-01-05",
        "## Status: Rejected\n\n## Date: 2026-01-05",
        "## Status\n\n**Status**: Rejected\n**Date**: 2026-01-05",
        "## Status\n\n| Date | Status |\n|--|--|\n| 2026-01-05 | Rejected |",
        "## Status\n\nRejected on the 5th of January 2026.",
        "## Status\n\n- [ ] Proposed\n- [ ] Accepted\n- [x] Rejected (January 5, 2026)",
        "State: rejected\nDecided: 2026-01-05, updated 2026-02-01",
    ],
)
def test_status_and_date_are_taken_out_of_tables_lines_and_subheadings(folder, opening):
    [body] = folder.bodies("a.md", f"# Cache\n\n{opening}\n{BODY}")
    assert (body["status"], body["created_at"], prose_of(body)) == ("rejected", DAY, PROSE)
    assert "Date" not in body.get("status_note", "")


@pytest.mark.parametrize(
    "text",
    [
        f"# Cache\n\nThis decision was rejected on 5 January 2026.\n{BODY}",
        f"# Cache\n\n*Rejected on 2026-01-05 by the team.*\n{BODY}",
        f"# Cache\n{BODY}\n**Status:** rejected\n**Date:** 2026-01-05\n",
        f"# 2026-01-05 - Cache (rejected)\n{BODY}",
        f"# Cache\n\n| Status | Date |\n|-|-|\n| Rejected | 2026-02-01 |\n| Proposed | 2026-01-05 |\n{BODY}",
    ],
)
def test_status_and_date_are_found_in_running_text(folder, text):
    [body] = folder.bodies("a.md", text)
    assert (body["status"], body["created_at"]) == ("rejected", DAY)


@pytest.mark.parametrize("page", ["# Cache\n\n{}\n" + BODY, "# Cache\n\n## Decision\n\nUse a cache. {}\n"])
@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("This was rejected on 2026-01-05. We keep the disk.", "rejected"),
        ("After a long debate, it was\nfinally declined.", "rejected"),
        ("The team rejected this proposal.", "rejected"),
        ("This ADR was not approved.", "rejected"),
        ("この案は却下された。", "rejected"),
        ("We decided not to adopt this.", "rejected"),
        ("The board has decided against this because it is slow.", "rejected"),
        ("We will not proceed with this proposal.", "rejected"),
        ("この案は採用しない。", "rejected"),
        ("We decided not to adopt Redis.", "accepted"),
        ("We looked at Memcached. We decided not to adopt this.", "accepted"),
        ("Accepted in May.\n\nThis has since been reverted.", "deprecated"),
        ("Read on.\n\nThis is still under discussion.", "proposed"),
        ("Read on.\n\nRejected on 2026-01-05 by the board.", "rejected"),
        ("The old one goes. It was deprecated on 2025-01-05.", "accepted"),
        ("We looked at Memcached. This was rejected as too slow.", "accepted"),
        ("A request needs a key. It is rejected otherwise.", "accepted"),
        ("We rejected Redis.", "accepted"),
    ],
)
def test_a_verdict_that_stands_only_in_prose_counts_unless_it_is_about_something_else(folder, page, sentence, status):
    [body] = folder.bodies("adr-0004-cache.md", page.format(sentence))
    assert body["status"] == status


def test_an_options_status_is_not_the_decisions(folder):
    [body] = folder.bodies("a.md", f"# Cache\n{BODY}\n## Alternatives\n\n### Disk\n\nStatus: rejected\n")
    assert body["status"] == "accepted"


@pytest.mark.parametrize(
    ("headings", "wording", "date"),
    [
        (("Status", "Datum", "Kontext", "Entscheidung", "Konsequenzen"), "Abgelehnt", "05.01.2026"),
        (("Status", "Datum", "Kontext", "Entscheidung", "Folgen"), "Nicht angenommen", "5. Januar 2026"),
        (("状态", "日期", "一、背景", "二、决策", "三、后果"), "已拒绝", "2026年1月5日"),
        (("狀態", "日期", "背景", "決策", "後果"), "不採用", "2026/1/5"),
        (("상태 (Status)", "날짜", "맥락 (Context)", "결정", "결과"), "기각됨", "2026년 1월 5일"),
        (("상태", "작성일", "배경", "결정 사항", "영향"), "채택되지 않음", "2026. 1. 5."),
        (("Estado", "Fecha", "Contexto", "Decisión", "Consecuencias"), "Rechazado", "2026-01-05"),
    ],
)
def test_other_languages_fill_the_same_fields(folder, headings, wording, date):
    sections = [f"## {heading}\n\n{text}\n" for heading, text in zip(headings, (wording, date, *PROSE), strict=True)]
    [body] = folder.bodies("a.md", "\n".join(["# Cache\n", *sections]))
    assert (body["status"], body["created_at"], prose_of(body)) == ("rejected", DAY, PROSE)


WORDINGS = {
    "accepted": [
        *("Angenommen", "已接受", "승인됨", "Superseded in part by ADR-9", "Partially superseded by ADR-9"),
        *("Accepted. ADR-2 is superseded by this one.", "Accepted; superseded by ADR-9 for images", "Ersetzt ADR-2"),
        *("Accepted\n\nSuperseded by: N/A", "ADR-0002 を置き換える", "已接受（取代 ADR-2）", "ADR-2를 대체함"),
        "Accepted\n\nBuilds on ADR-6, which was\nsuperseded by ADR-8.",
    ],
    "proposed": [
        *("", "Builds on ADR 6 (which superseded ADR 2)", "Extends ADR-3 (accepted)", "To be decided", "Undecided"),
        *("Not yet accepted", "Awaiting acceptance", "Accepted | Rejected | Deprecated", "Noch nicht entschieden"),
        *("待批准", "승인 대기", "Hyväksytty", "Proposed; supersedes ADR-2 once accepted", "Proposed, replaces ADR-2"),
    ],
    "rejected": ["Decided not to adopt", "Decided against", "Will not be adopted", "採用しない"],
    "deprecated": ["Veraltet", "已废弃", "폐기됨", "No longer active"],
    "superseded": [
        *("Accepted, later superseded by ADR-9", "~~Accepted~~ Superseded", "Superseded by Queues for printing"),
        *(
            "Ersetzt durch ADR-9",
            "Durch ADR-9 abgelöst",
            "已废弃（被 ADR-9 取代）",
            "ADR-9로 대체됨",
            "ADR-9 により置換",
        ),
        "Accepted\n\nSuperseded by [9. Partial updates](0009-x.md)",
    ],
}


@pytest.mark.parametrize(("wording", "status"), [(each, status) for status, all in WORDINGS.items() for each in all])
def test_a_status_is_about_its_own_record_and_an_unreadable_one_is_not_accepted(folder, wording, status):
    assert with_status(folder, wording)["status"] == status


@pytest.mark.parametrize("date", ["March, 2025", "Mar 2025", "2025-03", "2025年3月", "März 2025"])
def test_a_month_counts_from_its_first_day(folder, date):
    assert folder.bodies("a.md", f"# Cache\n\nDate: {date}\n{BODY}")[0]["created_at"] == "2025-03-01T12:00:00Z"


@pytest.mark.parametrize(
    "opening", ["Date: TBD", "Date:", "Status: Accepted 01/02/2026", "Supersedes ADR-2 (2020-01-01)"]
)
def test_a_record_with_no_date_of_its_own_is_undated(folder, opening):
    assert "created_at" not in folder.bodies("a.md", f"# Cache\n\n{opening}\n{BODY}")[0]


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("0007-cache.md", "7. Cache"),
        ("0007-cache.md", "3. Cache"),
        ("ACME-ADR-0007.md", "Cache"),
        ("a.md", "ADR-0007: Cache"),
    ],
)
def test_the_number_leaves_the_title_and_names_the_record(folder, name, title):
    [body] = folder.bodies(name, f"# {title}\n{BODY}")
    assert (body["title"], set(body["entities"])) == ("Cache", {"ADR-0007", "ADR-7"})


@pytest.mark.parametrize(
    ("wording", "field"),
    [
        ("Superseded by [Queues](./0009-queues.md)", "superseded_by"),
        ("Superseded, see ADR 9", "superseded_by"),
        ("Accepted\n\nSuperseded by: 0009", "superseded_by"),
        ("Accepted\n\nSupersedes [9. Queues for printing](0009-queues.md)", "supersedes"),
        ("Angenommen, ersetzt ADR-0009", "supersedes"),
        ("Accepted\n\nPartly supersedes ADR-9", None),
        ("Accepted\n\nSupersedes the retry section of ADR-9", None),
        ("Proposed\n\nSupersedes ADR-9", None),
        ("Superseded by ADR-12", None),
    ],
)
def test_a_link_leads_to_the_record_beside_it_in_the_right_direction(folder, wording, field):
    folder.save("adr/0009-queues.md", f"# Queues\n{BODY}")
    body = with_status(folder, wording, "adr/0004-cache.md")
    links = {name: body[name] for name in ("supersedes", "superseded_by") if name in body}
    assert links == ({field: id_for_ref("decision", "adr:adr/0009-queues.md")} if field else {})


@pytest.mark.parametrize(
    "opening",
    [
        "---\nstatus: accepted\nsuperseded_by: 9\n---\n# Cache\n",
        "# Cache\n\n| | |\n|-|-|\n| Status | Approved |\n| Superseded by | ADR-9 |\n",
        "# Cache\n\n> **Note:** This ADR has been superseded by ADR-9.\n\nStatus: accepted\n",
    ],
)
def test_a_successor_outweighs_a_status_that_was_left_in_place(folder, opening):
    [successor] = folder.bodies("../elsewhere/0009-queues.md", f"# Queues\n{BODY}")
    [body] = folder.bodies("../elsewhere/0004-cache.md", opening + BODY)
    assert (body["status"], body["superseded_by"]) == ("superseded", id_for_ref("decision", successor["ref"]))


def test_a_link_within_a_log_is_kept(folder):
    text = "## ADR-1: A\nStatus: Superseded by ADR-002\nDecision: A.\n## ADR-2: B\nDecision: B.\n"
    old, new = folder.bodies("log.md", text)
    assert old["superseded_by"] == id_for_ref("decision", new["ref"])


@pytest.mark.parametrize(
    "opening",
    [
        "## Decision: share it\n\n| Item | Value |\n|-|-|\n| **Status** | Rejected |\n| **Date** | 2026-01-05 |",
        "## Background\n\nOld.\n\n## Record\n\n| Date | Status | By |\n|-|-|-|\n| 2026-01-05 | Rejected | Ops |",
        "| Status | Rejected | Date | 2026-01-05 |\n|-|-|-|-|",
        "| Field | Value | Note |\n|-|-|-|\n| Status | Rejected | |\n| Date | 2026-01-05 | |",
        "<table>\n<tr><th>Status</th>\n<td>Rejected</td></tr>\n<tr><th>Date</th><td>2026-01-05</td></tr>\n</table>",
        "![Status](https://example.com/badge/status-rejected-red)\n\nDate: 2026-01-05",
        '{% adr status="rejected" date="2026-01-05" /%}',
        "**Status** Rejected\n**Date** 2026-01-05",
        "Status - Rejected\n\nDate - 5 January 2026",
        "```yaml\nstatus: rejected\ndate: 2026-01-05\n```",
        "2026-01-05 · Rejected",
        "## Approval\n\n| Name | Value |\n|-|-|\n| Decision | Rejected |\n| Decision date | 2026-01-05 |",
        "Outcome: Rejected\nDate: 2026-01-05",
    ],
)
def test_status_and_date_are_found_under_any_heading_and_in_any_markup(folder, opening):
    [body] = folder.bodies("0004-cache.md", f"# Cache\n\n{opening}\n{BODY}")
    assert (body["status"], body["created_at"]) == ("rejected", DAY)


@pytest.mark.parametrize(
    ("opening", "status"),
    [
        ("Status - Hylätty", "proposed"),
        ("## Decision: share it\n\n| | |\n|-|-|\n| Status | 🤷 |", "proposed"),
        ("Status: Reverted (was accepted)", "deprecated"),
        ("## Status & Date\n\nHylätty", "proposed"),
        ("## Decision: share it\n\n| | |\n|-|-|\n| Status | Accepted |\n| Superseded by | ADR-9 |", "superseded"),
        ("## Decision: orders\n\n| Field | Type |\n|-|-|\n| status | string |", "accepted"),
        ("Orders have a name, status, date and total.", "accepted"),
        pytest.param(" " * 200_000 + "Wide.", "accepted", id="a long run of spaces"),
        ("Status quo is slow, and orders with status rejected pile up.", "accepted"),
    ],
)
def test_a_status_that_is_there_but_unreadable_is_not_accepted(folder, opening, status):
    assert folder.bodies("0004-cache.md", f"# Cache\n\n{opening}\n{BODY}")[0]["status"] == status


@pytest.mark.parametrize(
    "opening",
    [
        "* Status: accepted\n* Tags: money, tax",
        "**Status:** Accepted · **Tags:** #money #tax",
        "| Status | Tags |\n|-|-|\n| Accepted | `money` `tax` |",
        "## Decision: round\n\n| | |\n|-|-|\n| Status | Accepted |\n| Labels | [money, tax] |",
        "## Tags\n\n- money\n- tax",
        "タグ: money、tax",
    ],
)
def test_tags_stand_beside_the_status(folder, opening):
    [body] = folder.bodies("0004-cache.md", f"# Cache\n\n{opening}\n{BODY}")
    assert (body["tags"], body["status"]) == (["money", "tax"], "accepted")


Y = "In the context of tills, facing outages, we decided for files, to achieve safety, accepting wear."


@pytest.mark.parametrize("sentence", ["We keep orders in files.", Y])
@pytest.mark.parametrize(
    "text",
    [
        "---\nstatus: rejected\ndate: 2026-01-05\ntags: [tax]\n---\n# Files\n\n{}",
        "# Files\n\n- Status: rejected\n- Date: 2026-01-05\n- Tags: tax\n\n{}",
        "# Files\n\n{}\n\nStatus: rejected\nDate: 2026-01-05\nTags: tax",
        "# Files\n\n{}\n\n## Status\n\nRejected on 2026-01-05.\n\nTags: tax",
        "# Files\n\nStatus: Rejected\nDate: 2026-01-05\nTags: tax\n\n## Decision\n\n{}",
        "# Files\n\nTags: tax\n\n{} (Rejected, 2026-01-05)",
        "# Files\n\n*Rejected, 2026-01-05.* {}\n\nTags: tax",
    ],
)
def test_a_decision_of_one_sentence_keeps_its_header(folder, text, sentence):
    [body] = folder.bodies("docs/adr/0004-files.md", text.format(sentence))
    assert (body["status"], body["created_at"], body["tags"]) == ("rejected", DAY, ["tax"])
    assert "files" in body["decision"]


def test_a_sentence_with_a_verdict_is_a_decision_in_any_folder_but_a_draft_is_none(folder):
    texts = (f"# Files\n\nStatus: {status}\n\nWe keep files.\n" for status in ("Rejected", "Draft"))
    assert [folder.bodies("a.md", text)[0].get("status") for text in texts] == ["rejected", None]
