"""A followed document is served as it is now, from where it is."""

import os
import random

import pytest

from goldenfish.core.secrets import own_patterns
from goldenfish.formats import documents
from goldenfish.search import following
from tests.agents.hooks.hooked import SECRET
from tests.project import fails, holders, ids, one

SETUP = "# Setup\n\nRead this first.\n\n## Packages\n\nInstall with npm.\n\n## Ports\n\nThe walrus listens on 8080.\n"
ADR = (
    "# 1. Use Postgres\n\nDate: 2021-04-05\n\n## Status\n\nAccepted\n\n## Context\n\nLocks.\n\n## Decision\n\nUse it.\n"
)


@pytest.fixture
def memory(repo):
    repo.write("docs/setup.md", SETUP)
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Add the guide", "--date", "2022-03-04T10:00:00Z")
    memory = repo.open()
    memory.follow("docs", no_commits=True)
    return memory


def places(memory, query):
    return [(hit.path, hit.line) for hit in memory.recall(query).hits]


def texts(memory, query):
    return [hit.text for hit in memory.recall(query).hits]


def test_an_edit_a_rename_a_checkout_and_a_deletion_show_in_the_next_command(repo, memory):
    assert places(memory, "walrus") == [("docs/setup.md", 9)]
    repo.commit()
    repo.git("checkout", "-qb", "change")
    repo.write("docs/setup.md", "\n\n" + SETUP.replace("npm", "uvx"))
    assert (places(memory, "walrus"), len(texts(memory, "uvx")), texts(memory, "npm")) == (
        [("docs/setup.md", 11)],
        1,
        [],
    )
    (repo.path / "docs/new").mkdir()
    assert places(memory, "walrus") == [("docs/setup.md", 11)]
    repo.git("mv", "docs/setup.md", "docs/new/手順　書.md")
    assert places(memory, "walrus") == [("docs/new/手順　書.md", 11)]
    repo.commit()
    repo.git("checkout", "-q", "main")
    assert (places(memory, "walrus"), texts(memory, "uvx")) == ([("docs/setup.md", 9)], [])
    repo.git("rm", "-rq", "docs")
    assert (places(memory, "walrus"), memory.warnings) == ([], [])


def test_a_record_has_the_date_that_it_states_or_that_of_its_last_commit_or_save(repo, memory):
    repo.write("docs/adr/0001-postgres.md", ADR)
    os.utime(repo.write("docs/draft.md", "# Draft\n\nNot committed.\n"), (1_500_000_000, 1_500_000_000))
    dates = {record.path: record.created_at[:10] for record in memory.list().records}
    assert dates == {
        "docs/setup.md": "2022-03-04",
        "docs/adr/0001-postgres.md": "2021-04-05",
        "docs/draft.md": "2017-07-14",
    }


def test_each_of_many_documents_has_the_date_of_its_own_last_commit(repo):
    for year in range(2010, 2022):
        repo.write(f"docs/{year}.md", f"Written in {year}.\n")
        repo.git("add", "-A")
        repo.git("commit", "-qm", "Add", "--date", f"{year}-06-01T00:00:00Z")
    memory = repo.open()
    memory.follow(no_commits=True)
    assert [(each.path[5:9], each.created_at[:4]) for each in memory.list().records] == [
        (str(year), str(year)) for year in range(2010, 2022)
    ]


def test_feedback_stays_with_its_section_through_edits_and_in_a_clone(repo, memory):
    (id,) = ids(memory.recall("walrus").hits)
    memory.feedback(id[:6], "worked")
    repo.write("docs/setup.md", SETUP.replace("## Packages", "## New\n\nMore.\n\n## Tools").replace("8080", "9090"))
    repo.commit()
    shown = one(repo.clone("clone").open(), id)
    assert ("9090" in shown.text, shown.worked, shown.path) == (True, 1, "docs/setup.md")


def test_a_followed_record_cannot_be_changed(repo, memory):
    (id,), before = ids(memory.recall("walrus").hits), repo.files()
    for change in (memory.forget, memory.restore, memory.erase, lambda id: memory.edit(id, {"text": "New"})):
        with fails("read_only", "docs/setup.md"):
            change(id)
    with fails("read_only", "docs/setup.md"):
        memory.learn.fact("It listens on 1", supersedes=id)
    assert repo.files() == before


def test_followed_records_are_no_part_of_the_store(repo, memory):
    (id,) = ids(memory.recall("walrus").hits)
    memory.feedback(id, "failed")
    repo.write("docs/again.md", SETUP)
    assert [record["kind"] for record in memory.export().records] == ["feedback"]
    assert ("walrus" in memory.diff().markdown, memory.consolidate().merged) == (False, [])
    (repo.path / "docs/setup.md").unlink()
    diagnosis = memory.doctor()
    assert (diagnosis.ok, "dangling_link" in [each.code for each in diagnosis.advice]) == (True, True)
    assert not any(b"walrus" in data for data in repo.files().values())


def test_a_document_that_was_also_imported_is_served_once_in_its_present_words(repo, memory):
    memory.import_file(repo.path / "docs")
    repo.write("docs/setup.md", SETUP.replace("npm", "uvx").replace("## Ports", "## Network"))
    assert (texts(memory, "npm"), places(memory, "uvx")) == ([], [("docs/setup.md", 5)])
    assert places(memory, "walrus") == [("docs/setup.md", 9)]
    assert [each.path for each in memory.list().records + memory.list(limit=9).records] == ["docs/setup.md"] * 6
    assert "uvx" in one(memory, memory.recall("uvx").hits[0].id).text
    memory.import_file(repo.path / "docs")
    assert places(memory, "uvx") == [("docs/setup.md", 5)]
    memory.unfollow("docs")
    assert [path for path, _ in places(memory, "uvx")] == ["castle/facts.jsonl"]


def test_an_imported_copy_that_was_changed_here_stays_in_force(repo, memory):
    memory.import_file(repo.path / "docs")
    first, packages, ports = ids(memory.list().records)
    memory.edit(packages, {"text": "Install with yarn."})
    memory.forget(first)
    memory.erase(ports)
    assert [each.text for each in memory.list(kind="fact").records] == ["Install with yarn."]


def test_no_secret_reaches_the_cache_and_a_new_pattern_applies_at_once(repo, memory):
    repo.write("docs/keys.md", f"# Keys\n\nThe narwhal uses {SECRET} and badge ACME-4711.\n")
    (text,) = texts(memory, "narwhal")
    assert (SECRET in text, "ACME-4711" in text, holders(repo, SECRET[4:].lower())) == (False, True, [])
    assert holders(repo, "4711")
    repo.replace("config.toml", "# patterns = []", "patterns = ['ACME-\\d+']")
    assert ("ACME-4711" in texts(memory, "narwhal")[0], texts(memory, "4711")) == (False, [])


def test_changed_readers_read_every_document_again(repo, memory, monkeypatch):
    before = set(repo.store.glob(".cache/documents/*/"))
    monkeypatch.setattr(following, "_READERS_VERSION", 0)
    assert places(memory, "walrus")
    assert before.isdisjoint(repo.store.glob(".cache/documents/*/"))


def test_an_unreadable_document_is_named_once_and_the_rest_is_served(repo, memory):
    repo.write("docs/old.md", "# 手順\n\n古い文書です。\n".encode("cp932"))
    repo.write("docs/huge.md", b"word\n" * 2_000_000)
    repo.write("docs/empty.md", "")
    result = memory.recall("walrus")
    assert len(result.hits) == 1
    assert [each.partition(" (")[0] for each in result.warnings] == [
        "docs/huge.md: the document is over the limit of 8 MB",
        "docs/old.md:1: not UTF-8",
    ]
    assert memory.recall("walrus").warnings == []
    diagnosis = memory.doctor()
    unread = [each.path for each in diagnosis.advice if each.code == "unread_document"]
    assert (diagnosis.ok, unread) == (True, ["docs/huge.md", "docs/old.md"])
    repo.write("docs/old.md", "# 手順\n\n古い文書です。\n".encode("utf-16"))
    repo.write("docs/huge.md", "Short.")
    repo.write("docs/empty.md", "Filled.")
    assert (places(memory, "古い文書"), memory.follow("docs").skipped) == ([("docs/old.md", 1)], [])


@pytest.mark.parametrize(
    "content",
    ["# 手順\n\n古い文書です。\n".encode("cp932"), "# ADR-1: Cache\n\nDate: 01/02/2026\n\n## Decision\n\nUse one.\n"],
)
def test_a_document_that_gives_nothing_is_named_once_and_not_counted(repo, memory, content):
    before = memory.follow("docs").documents
    repo.write("docs/old.md", content)
    after = memory.follow("docs")
    assert (after.documents, [each.path for each in after.skipped]) == (before, ["docs/old.md"])


def test_unreadable_documents_are_listed_by_path_whichever_was_read_last(repo, memory):
    for name in "bca":
        repo.write(f"docs/{name}.md", "古い文書です。\n".encode("cp932"))
        memory.recall("walrus")
    (repo.path / "docs/d.md").symlink_to("../elsewhere.md")
    paths = [f"docs/{name}.md" for name in "abcd"]
    assert [each.path for each in memory.doctor().advice if each.code == "unread_document"] == paths
    assert [each.path for each in memory.follow("docs").skipped] == paths


@pytest.mark.slow
def test_the_index_agrees_with_a_fresh_reading_whatever_happens_to_the_files(repo, memory):
    rng, names = random.Random(7), [f"docs/{folder}{name}.md" for folder in ("", "a/", "a/b/") for name in "xy"]
    for _ in range(25):
        path, other = (repo.path / name for name in rng.sample(names, 2))
        if rng.random() < 0.6 or not path.exists():
            sections = [f"## Part {n}\n\nwalrus w{rng.randrange(3)}\n" for n in rng.sample(range(5), rng.randrange(4))]
            repo.write(path, "\n".join(sections))
        elif other.parent.exists():
            path.replace(other)
        else:
            path.unlink()
        indexed, read = (memory.recall("walrus", limit=99, no_index=each).hits for each in (False, True))
        expected = sum(file.read_text().count("walrus") for file in repo.path.glob("docs/**/*.md"))
        assert len(indexed) == expected
        assert {(hit.id, hit.path, hit.line, hit.text) for hit in indexed} == {
            (hit.id, hit.path, hit.line, hit.text) for hit in read
        }


def test_a_pattern_that_never_ends_leaves_the_store_itself_served(repo, memory, monkeypatch):
    monkeypatch.setattr(own_patterns, "LIMIT_SECONDS", 0.05)
    id = memory.learn.fact("A stored walrus").id
    repo.write("docs/slow.md", "a" * 60 + "!\n")
    repo.replace("config.toml", "# patterns = []", "patterns = ['(a|aa)+$']")
    result = memory.recall("walrus")
    assert (ids(result.hits), "followed documents are left out" in result.warnings[0]) == ([id], True)


def test_a_reader_that_fails_costs_only_its_document(repo, memory, monkeypatch):
    repo.write("docs/guide.rst", "Guide\n=====\n\nThe narwhal.\n")
    assert places(memory, "narwhal") == [("docs/guide.rst", 1)]
    repo.write("docs/odd.md", "Odd.\n")
    monkeypatch.setattr(documents, "read", lambda *_: [][0])
    result = memory.recall("narwhal")
    assert (len(result.hits), result.warnings) == (1, ["docs/odd.md: goldenfish failed to read it (IndexError)"])
