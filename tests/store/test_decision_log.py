"""Text in the decision log that is part of no decision, and rewriting a file one block at a time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.core.records.kinds import FILES, Decision, Task
from goldenfish.core.records.revisions import Revision
from goldenfish.store import formats
from goldenfish.store.formats import Cutter, with_added, with_added_to_whole
from tests.project import found, holders, one
from tests.store.test_formats import TEXT

LOG = FILES["decision"]
APPENDIX = "# Appendix\n\nSee the quokka diagrams.\n"


@pytest.mark.parametrize("gap", ["\n", ""])
def test_an_appendix_joins_no_decision_and_stays_last_through_every_rewrite(project, memory, gap):
    first = memory.learn.decision("Use Postgres", decision="It has transactions.").id
    project.append(LOG, gap + APPENDIX)
    assert (one(memory, first).decision, one(memory, first).rev) == ("It has transactions.", 1)
    second = memory.learn.decision("Use Redis").id
    memory.edit(second, {"context": "Speed"})
    memory.erase(first)
    assert (project.store / LOG).read_text().endswith(f"Speed\n\n{APPENDIX}")
    assert (found(memory, "quokka"), memory.warnings) == ([], [])


def test_a_top_heading_between_hand_written_decisions_keeps_its_place(project, memory):
    project.append(LOG, "\n## One\n\nFirst.\n\n# 2027\n\n## Two\n\n```sh\n\n# a comment\n```\n")
    records = {record.title: record for record in memory.list().records}
    assert [record.decision for record in records.values()] == ["First.", "```sh\n\n# a comment\n```"]
    memory.edit(records["One"].id, {"decision": "Still first."})
    assert "Still first.\n\n# 2027\n\n## Two" in (project.store / LOG).read_text()


def test_a_top_heading_in_a_decisions_own_text_stays_part_of_it(project, memory):
    text = "Run this:\n\n# Install\n\nmake"
    id = memory.learn.decision("Build with make", decision=text).id
    project.append(LOG, "\n" + APPENDIX)
    assert (one(memory, id).decision, one(memory, id).rev) == (text, 1)


OWN_HEADING = "Run this:\n\n# install zebrafrob first\nthen quuxify the ledger carefully"
NOTE = ',"fish:exact":{"top_headings":[null,1]}'


@pytest.mark.parametrize("appendix", ["", "\n" + APPENDIX])
@pytest.mark.parametrize("edit", [("accepted", "proposed"), ("Run this", "Do this"), ("first", "now")])
@pytest.mark.parametrize("is_by_0_1", [False, True])
def test_a_hand_edit_hides_no_part_of_a_decision(project, memory, is_by_0_1, edit, appendix):
    id = memory.learn.decision("Install method", decision=OWN_HEADING).id
    if is_by_0_1:
        project.replace(LOG, NOTE, "")
    project.append(LOG, appendix)
    project.replace(LOG, *edit)
    assert found(memory, "quuxify") == [id]
    if not is_by_0_1 or edit[0] == "accepted":  # or else nothing tells where the decision ends
        assert one(memory, id).decision == OWN_HEADING.replace(*edit)
    memory.erase(id)
    assert holders(project, "quuxify") == []


@pytest.mark.parametrize("below", ["", "\n## Another\n"])
def test_erase_names_the_text_that_stood_below_a_decision(project, memory, below):
    id = memory.learn.decision("Use Postgres", decision="It has transactions.").id
    project.append(LOG, f"\n{APPENDIX}{below}")
    memory.erase(id)
    assert ("'# Appendix'" in memory.warnings[0], holders(project, "quokka")) == (True, [LOG])


def test_a_hand_written_decision_keeps_its_id_when_a_new_one_parts_it_from_the_appendix(project, memory):
    project.append(LOG, f"\n## Use Postgres\n\nIt has transactions.\n\n\n{APPENDIX}")
    (id,) = found(memory, "postgres")
    memory.learn.decision("Use Redis")
    assert (found(memory, "postgres"), one(memory, id).decision) == ([id], "It has transactions.")
    assert (project.store / LOG).read_text().endswith(APPENDIX)


def test_a_log_with_crlf_keeps_its_line_ends_and_the_bytes_of_its_other_decisions(project, memory):
    memory.learn.decision("Use Postgres", decision="It has\ntransactions.")
    before = (project.store / LOG).read_bytes().replace(b"\n", b"\r\n")
    (project.store / LOG).write_bytes(before)
    id = memory.learn.decision("Use Redis", decision="It is\nfast.").id
    after = (project.store / LOG).read_bytes()
    assert (after.startswith(before), after.count(b"\n")) == (True, after.count(b"\r\n"))
    assert (one(memory, id).decision, one(memory, id).rev) == ("It is\nfast.", 1)


def test_a_merge_keeps_an_appendix_that_one_side_added(repo):
    repo.open().learn.decision("First")
    repo.commit()
    mate = repo.clone("mate")
    mate.append(LOG, "\n" + APPENDIX)
    mate.commit()
    repo.open().learn.decision("Second")
    repo.commit()
    repo.git("pull", "-q", "--no-rebase", "--no-edit", mate.path)
    assert (repo.store / LOG).read_text().endswith(APPENDIX)
    assert [record.title for record in repo.open().list().records] == ["First", "Second"]


@settings(max_examples=100)
@given(st.sampled_from([LOG, FILES["task"]]), st.lists(st.tuples(st.integers(0, 4), TEXT), min_size=1, max_size=8))
def test_splicing_gives_the_same_bytes_as_a_whole_rewrite_and_each_block_reads_alone(path, writes):
    data, latest = b"# Decisions\n" if path == LOG else b"[\n]\n", {}
    for number, text in writes:
        id = f"r{number}"
        # Each record mentions another's id, which must not be taken for that record.
        record = (
            Decision(id=id, title="About r1", decision=text) if path == LOG else Task(id=id, title=text, parent="r1")
        )
        latest[id] = Revision.of(record, [latest[id]] if id in latest else [])
        whole = with_added_to_whole(path, data, [latest[id]])
        data = with_added(path, data, [latest[id]])
        assert data == whole
    in_blocks = [each.key for block in Cutter(path, data).blocks() for each in formats.parse(path, block).revisions]
    assert in_blocks == [each.key for each in formats.parse(path, data).revisions]
