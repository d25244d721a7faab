"""Text in the decision log that is part of no decision, and rewriting a file one block at a time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.records.kinds import FILES, Decision, Task
from goldenfish.records.revisions import Revision
from goldenfish.store import formats
from goldenfish.store.blocks import Cutter
from goldenfish.store.splicing import with_added, with_added_to_whole
from tests.project import found, one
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
