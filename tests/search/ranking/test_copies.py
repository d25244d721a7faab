"""Of old copies, translations and repeats, the current one comes first, and what no longer holds is flagged."""

import pytest

from goldenfish.formats.documents.notes import calls_itself_outdated

STEPS = "Download the signed package, open it once, and then allow the extension in the settings."


def follow(repo, pages):
    for path, text in pages.items():
        repo.write(path, text)
    memory = repo.open()
    memory.follow(*pages)
    return memory


@pytest.mark.parametrize(
    ("opening", "is_outdated"),
    [
        ("> [!WARNING]\n> This page is outdated. See the manual.", True),
        ("**Note:** this guide is no longer maintained.", True),
        ("**DEPRECATED**: use the new runbook.", True),
        ("# Deploying (obsolete)", True),
        ("status: archived", True),
        ("このドキュメントの内容は古くなっています。", True),
        ("The `--fast` option is deprecated.", False),
        ("This page lists outdated packages.", False),
        ("Deprecated options are listed below.", False),
    ],
)
def test_a_page_is_outdated_only_if_it_says_so_of_itself(opening, is_outdated):
    assert calls_itself_outdated(opening) == is_outdated


def test_every_section_of_an_outdated_page_is_flagged_and_comes_later(repo):
    old = "# Deploying\n\nThis page is out of date.\n\n## Deploy steps\n\nDeploy by FTP.\n"
    memory = follow(repo, {"docs/old.md": old, "docs/new.md": "# Shipping\n\n## Steps\n\nDeploy with the pipeline.\n"})
    hits = memory.recall("deploy steps").hits
    assert [(hit.path, hit.flags) for hit in hits[:2]] == [("docs/new.md", []), ("docs/old.md", ["outdated"])]


@pytest.mark.parametrize(
    ("current", "other"),
    [("docs/setup.md", "docs/archive/setup.md"), ("docs/v10/setup.md", "docs/v9/setup.md"), ("a.md", "a.de.md")],
)
def test_only_the_current_copy_of_a_page_is_given(repo, current, other):
    memory = follow(repo, {current: f"# Safari\n\n{STEPS} It is safe.\n", other: f"# Safari\n\n{STEPS}\n"})
    assert [hit.path for hit in memory.recall("Safari extension").hits] == [current]


def test_a_question_gets_the_page_in_its_own_language(repo):
    japanese = "# Safari\n\nSafari では署名済みのパッケージを開き、Safari の設定で拡張機能を許可します。\n"
    memory = follow(repo, {"docs/en/start.md": f"# Start\n\n{STEPS} Safari.\n", "docs/ja/start.md": japanese})
    firsts = [memory.recall(query).hits[0].path for query in ("Safari", "Safari について")]
    assert firsts == ["docs/en/start.md", "docs/ja/start.md"]


def test_a_repeated_turn_is_folded_and_a_repeated_lesson_is_not(project, memory):
    turns = [{"kind": "turn", "session": session, "text": f"{session}. {STEPS}"} for session in ("Done", "Summary")]
    memory.import_file(project.write("turns.jsonl", turns))
    assert len(memory.recall("signed package").hits) == 1
    lessons = {memory.learn.fact(f"{STEPS} Then wait {minutes} minutes.").id for minutes in (5, 50)}
    assert lessons <= {hit.id for hit in memory.recall("signed package").hits}


@pytest.mark.parametrize("by_hash", [True, False])
def test_a_commit_is_flagged_for_as_long_as_it_is_reverted(repo, by_hash):
    memory = follow(repo, {"README.md": "Shop\n"})
    repo.commit("Move orders to Kafka (#7)")
    first = repo.git("rev-parse", "HEAD")

    def flags():
        return next(hit.flags for hit in memory.recall("Kafka").hits if hit.origin.name == first)

    repo.commit(f"Go back\n\nThis reverts commit {first}." if by_hash else 'Revert "Move orders to Kafka" (#8)')
    assert flags() == ["reverted"]
    repo.commit(f"Try again\n\nThis reverts commit {repo.git('rev-parse', 'HEAD')}.")
    assert flags() == []


def test_a_table_of_contents_comes_after_the_section_that_explains(repo):
    topics = ("Signed package", "Extension settings", "Updates", "Help")
    links = "".join(f"- [{topic}](#{topic.lower().replace(' ', '-')})\n" for topic in topics)
    memory = follow(repo, {"guide.md": f"# Guide\n\n## Contents\n\n{links}\n## Installing\n\n{STEPS}\n"})
    hits = memory.recall("signed package extension settings").hits
    assert [hit.title.split()[-1] for hit in hits] == ["Installing", "Contents"]
